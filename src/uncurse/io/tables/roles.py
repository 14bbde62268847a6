"""Decides which columns are compared, which names the rows, and which is the target."""

from typing import NamedTuple

from uncurse.io.request import Request
from uncurse.io.source import FileError
from uncurse.io.tables.columns import EMPTY, NUMBERS, SETS, TEXT, VECTORS, Column
from uncurse.io.tables.names import folded, is_id, is_target, listed


class Roles(NamedTuple):
    features: list[Column]
    id: Column | None
    target: Column | None


def assign(columns: list[Column], request: Request, *, has_header: bool) -> Roles:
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

    # Queries need not have the items' id and target.
    key, target = (
        named(name) if name and (request.like is None or folded(name) in by_name) else None
        for name in (request.id, request.target)
    )
    wanted = request.like.columns if request.like and has_header else None
    if wanted:
        features = [named(name) for name in wanted]
    elif request.columns and (has_header or request.like is None):
        features = [column for name in request.columns for column in spanned(name)]
    else:
        features = []
    taken = {id(column) for column in (*features, key, target)}
    rest = [column for column in columns if id(column) not in taken and column.kind != EMPTY]
    ids = [
        column
        for column in rest
        if (is_id(column.name) and (column.kind == TEXT or column.is_whole))
        or (column is columns[0] and len(rest) > 1 and column.counts_rows)
    ]
    rest = [column for column in rest if column not in ids]
    if request.target is None and len(rest) + len(features) > 1:
        target = next(
            (column for column in rest if is_target(column.name) and column.kind in (TEXT, NUMBERS)), None
        )
        rest = [column for column in rest if column is not target]
    features = features or _comparable(rest, request.text)
    if request.id is None:
        texts = (column for column in rest if column.kind == TEXT and column not in features)
        key = next((column for column in ids if column.is_unique), None) or next(iter(ids), None)
        key = key or next((column for column in texts if column.is_unique), None)
    return Roles(features, key, target)


def _comparable(columns: list[Column], wants_text: bool | None) -> list[Column]:
    for kind in (
        (TEXT,)
        if wants_text
        else (VECTORS, NUMBERS, SETS)
        if wants_text is False
        else (VECTORS, NUMBERS, SETS, TEXT)
    ):
        found = [column for column in columns if column.kind == kind]
        if len(found) > 1 and kind != NUMBERS:
            raise FileError(
                f"it has {len(found)} columns of {kind}: {listed([each.name for each in found])}. "
                "Choose one with --columns"
            )
        if found:
            return found
    raise FileError(f"it has no column of {'text' if wants_text else 'numbers'} to compare")
