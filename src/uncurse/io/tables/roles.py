"""Decides which columns are compared, which names the rows, and which is the target."""

from collections.abc import Sequence
from typing import NamedTuple

from uncurse.io.request import Request
from uncurse.io.source import FileError
from uncurse.io.tables.cells import matches
from uncurse.io.tables.columns import CODES, EMPTY, NUMBERS, SETS, TEXT, VECTORS, Column
from uncurse.io.tables.names import folded, is_id, is_tally, is_target, listed

_SCALARS = (NUMBERS, CODES, TEXT)


class Roles(NamedTuple):
    features: list[Column]
    ids: list[Column]  # There are several only for the levels of a pandas MultiIndex.
    target: Column | None
    groups: Column | None


def assign(columns: list[Column], request: Request, *, has_header: bool, index: Sequence[str]) -> Roles:
    """`index` names the columns that the file declares to be its index."""
    by_name: dict[str, list[Column]] = {}
    for column in columns:
        by_name.setdefault(folded(column.name), []).append(column)

    def named(name: str) -> Column:
        found = by_name.get(folded(name), [])
        found = [column for column in found if column.name == name] or found
        if len(found) > 1:
            raise FileError(f"it has {len(found)} columns named {name!r}")
        if not found:
            raise FileError(f"it has no column {name!r}. It has: {listed([each.name for each in columns])}")
        return found[0]

    def spanned(name: str) -> list[Column]:
        first, colon, last = name.partition(":")
        if not colon or folded(name) in by_name:
            return [named(name)]
        return columns[
            columns.index(named(first)) if first else 0 : columns.index(named(last)) + 1 if last else None
        ]

    # Queries need not have the items' id, target and groups.
    key, target, groups = (
        named(name) if name and (request.like is None or folded(name) in by_name) else None
        for name in (request.id, request.target, request.groups)
    )
    wanted = request.like.columns if request.like and has_header else None
    if wanted:
        features = [named(name) for name in wanted]
    elif request.columns and (has_header or request.like is None):
        features = [column for name in request.columns for column in spanned(name)]
    else:
        features = []
    levels = [column for column in columns if column.name in index and column.kind != EMPTY]
    taken = {*features, *levels, key, target, groups}
    rest = [column for column in columns if column not in taken and column.kind != EMPTY]
    ids = [
        column
        for column in rest
        if (is_id(column.name) and (column.kind == TEXT or column.is_whole))
        or (column is columns[0] and len(rest) > 1 and not levels and column.counts_rows)
    ]
    rest = [column for column in rest if column not in ids]
    if request.target is None and len(rest) + len(features) > 1:
        target = next((each for each in rest if is_target(each.name) and each.kind in _SCALARS), None)
        rest = [column for column in rest if column is not target]
    if request.mixed and not any(each.kind == VECTORS for each in rest):
        # A text that differs in every row names the rows.
        features = features or [
            each
            for each in rest
            if each.kind == NUMBERS or each.is_time or (each.kind in _SCALARS and not each.is_unique)
        ]
    features = features or (_hashes(rest) if request.bits else _comparable(rest, request.text))
    if request.id is not None:
        return Roles(features, [key] if key else [], target, groups)
    # An index that has no name yields to a column that is called an id.
    if levels and not (levels[0].name.startswith("__") and any(is_id(each.name) for each in ids)):
        levels = [each for each in levels if each.name != "__null_dask_index__"]
        return Roles(features, levels, target, groups)
    texts = [] if ids else [each for each in rest if each.kind in (TEXT, CODES) and each not in features]
    keys = [each for each in ids + texts if each.is_unique] or [each for each in ids if each.is_nearly_unique]
    return Roles(features, keys[:1], target, groups)


def _comparable(columns: list[Column], wants_text: bool | None) -> list[Column]:
    by_kind = {kind: [each for each in columns if each.kind == kind] for kind in (VECTORS, SETS, *_SCALARS)}
    numeric, texts = by_kind[NUMBERS], by_kind[TEXT]
    if wants_text:
        return _only(texts or [column for column in columns if column.is_text], "text")
    if by_kind[VECTORS]:
        return _only(by_kind[VECTORS], VECTORS)
    # One number beside text, or mere counts, describe the text as plausibly as the text names them.
    is_slight = all(
        is_tally(each.name) or (len(numeric) == 1 and not is_target(each.name)) for each in numeric
    )
    if numeric and is_slight and (rivals := by_kind[SETS] + (texts if wants_text is None else [])):
        raise FileError(
            f"either {listed([each.name for each in rivals])} or {listed([each.name for each in numeric])} "
            "could be what to compare. Choose with --columns"
        )
    if numeric or not (by_kind[SETS] or (texts and wants_text is None)):
        return numeric or by_kind[CODES] or _only([], NUMBERS)
    return _only(by_kind[SETS], SETS) if by_kind[SETS] else _only(texts, TEXT)


def _hashes(columns: list[Column]) -> list[Column]:
    """Return the column of packed bits. One that could hold 64 bits goes before shorter ones."""

    def has(column: Column, pattern: str) -> bool:
        is_scalar = column.kind in _SCALARS
        return is_scalar and bool(matches(column.cells[:100].cast("string"), rf"(?i)\s*{pattern}\s*").any())

    wide = [each for each in columns if each.kind == VECTORS or "binary" in str(each.cells.type)]
    wide += [column for column in columns if has(column, "(-|0x)?[0-9a-f]{16,}")]
    short = [column for column in columns if column.kind == TEXT and has(column, "(0x)?[0-9a-f]{4,}")]
    return _only(wide or short or [each for each in columns if each.is_whole] or columns, "hashes")


def _only(found: list[Column], kind: str) -> list[Column]:
    if len(found) > 1:
        names = listed([each.name for each in found])
        raise FileError(f"it has {len(found)} columns of {kind}: {names}. Choose one with --columns")
    if not found:
        raise FileError(f"it has no column of {kind} to compare")
    return found
