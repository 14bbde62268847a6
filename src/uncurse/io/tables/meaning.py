"""From a table's cells to items."""

import contextlib
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse.datasets import Dataset
from uncurse.datasets.dataset import Layout
from uncurse.io import arrow_types
from uncurse.io.integers import is_rounded, reaches_limit
from uncurse.io.request import Request
from uncurse.io.source import FileError
from uncurse.io.tables import lists
from uncurse.io.tables.columns import CODES, EMPTY, NUMBERS, OTHER, SETS, TEXT, VECTORS, Column
from uncurse.io.tables.names import listed, on_the_globe
from uncurse.io.tables.roles import Roles, assign

_ROUNDED = "would lose digits as a float"
_WAY_OUT = "or leave the column out with --columns"


class Cells(NamedTuple):
    columns: list[Any]  # Arrow's
    names: list[str]
    has_header: bool = True
    decimal_mark: str | None = None  # None where the file has types of its own
    locate: Callable[[int], str] = "row {}".format
    index_names: Sequence[str] = ()  # the columns that the file declares to be its index

    def place(self, column: Column, row: int) -> str:
        return f"{self.locate(row)}, column {column.name!r}"


def interpret(name: str, cells: Cells, request: Request) -> Dataset:
    if not cells.columns or not len(cells.columns[0]):
        raise FileError("it has no rows of data")
    columns = [Column(*column, cells.decimal_mark) for column in zip(cells.names, cells.columns, strict=True)]
    roles = assign(columns, request, has_header=cells.has_header, index=cells.index_names)
    if cells.decimal_mark is not None and cells.has_header and any(each.kind == NUMBERS for each in columns):
        for last in (column.cells[-1].as_py().strip() for column in columns if column.is_text):
            if re.fullmatch(r"(grand )?(totals?|sum):?", last, re.IGNORECASE):
                place = cells.locate(len(cells.columns[0]) - 1)
                raise FileError(f"{place} is a row of totals ({last!r}), not an item. Remove it")
    items = extract(name, roles, cells, request)
    return replace(items, notes=[note(name, columns, roles, len(cells.columns[0]) - len(items), request)])


def extract(name: str, roles: Roles, cells: Cells, request: Request) -> Dataset:
    """Return the items, labels and target of columns whose roles are settled."""
    features, ids, target, groups = roles
    if len(features) == 1 and _is_read_as_text(first := features[0], request):
        features = [Column(first.name, first.cells.cast("large_string"), None, TEXT)]
    is_mixed = request.takes_gaps and all(
        each.kind in (NUMBERS, CODES, TEXT, EMPTY) or each.is_time for each in features
    )
    for column in features:
        is_bytes = request.bits and "binary" in str(column.cells.type)
        if not is_bytes and not (is_mixed and column.is_time):
            _refuse_odd(column, cells, alone=len(features) == 1 or is_mixed)
    asked_for = [each for each in (target if request.target else None, groups) if each]
    for column in asked_for:
        _refuse_odd(column, cells, alone=True)
    # A series that is shorter than the others is padded with empty cells.
    has_gaps = (request.metric == "dtw" and len(features) > 1) or (is_mixed and not request.drop_missing)
    needed = ([] if has_gaps else features) + asked_for
    is_missing = np.zeros(len(features[0].cells), bool)
    for column in needed:
        is_missing |= column.missing
    if is_missing.any() and not request.drop_missing:
        row = int(is_missing.argmax())
        place = cells.place(next(column for column in needed if column.missing[row]), row)
        can_stay = len(features) > 1 and not any(column.missing.any() for column in asked_for)
        raise FileError(
            f"{place} has no value. Fill it, leave the column out with --columns, "
            f"or drop such rows ({is_missing.sum():,}) with --drop-missing"
            + ". To compare rows by the cells that they have, give --metric gower"
            * can_stay
        )
    kept, levels = np.flatnonzero(~is_missing), [column.labels() for column in ids]
    if len(levels) > 1:
        levels = [np.fromiter(zip(*(level.tolist() for level in levels), strict=True), object)]
    has_target = target and not target.missing[kept].any() and not target.odd.any()
    return Dataset(
        name,
        np.column_stack([each.cells_as_they_are()[kept] for each in features])
        if is_mixed
        else _items(features, kept, cells, request),
        target=target.target()[kept] if target and has_target else None,
        labels=levels[0][kept] if levels else kept if is_missing.any() else None,
        groups=groups.labels()[kept] if groups else None,
        layout=Layout(
            columns=[each.name for each in features] if cells.has_header else None,
            is_table=True,
            is_mixed=is_mixed,
        ),
    )


def _is_read_as_text(column: Column, request: Request) -> bool:
    if request.bits:
        return column.is_text and column.kind != VECTORS
    if request.text is None:
        return column.kind == CODES and column.is_padded
    return request.text and (column.is_text or column.kind in (NUMBERS, CODES))


def _refuse_odd(column: Column, cells: Cells, *, alone: bool) -> None:
    if column.kind == OTHER or (column.kind not in (NUMBERS, CODES, EMPTY) and not alone):
        raise FileError(
            f"column {column.name!r} holds {column.cells.type if column.kind == OTHER else column.kind}, "
            "which can't be compared as one of several numbers"
        )
    for row in np.flatnonzero(column.odd)[:1]:
        cell = str(column.cells[row].as_py())
        fault = "is not a whole list" if column.kind in (VECTORS, SETS) else "is not a plain number"
        fault = _ROUNDED if re.search(r"(?<![.0-9])[0-9]{16}", cell) else fault
        fault = "was cut short when it was printed" if column.kind == VECTORS and "..." in cell else fault
        raise FileError(
            f"{cells.place(column, row)} holds {cell[:40]!r}, which {fault}. Correct it, {_WAY_OUT}"
        )


def _items(features: list[Column], kept: Array, cells: Cells, request: Request) -> Any:
    first = features[0]
    if first.kind == TEXT:
        return np.array(first.texts(), object)[kept].tolist()
    columns = [each.values if len(kept) == len(first.cells) else each.values.take(kept) for each in features]
    if first.kind == OTHER:
        return columns[0].to_pylist()
    if first.kind == SETS:
        return list(map(lists.members if first.is_text else set, columns[0].to_pylist()))
    if first.kind == VECTORS and request.metric == "dtw":
        return arrow_types.each_stacked(columns[0], lambda row: cells.place(first, kept[row]))
    if first.kind == VECTORS:
        return arrow_types.stacked(columns[0], lambda row: cells.place(first, kept[row]))
    types = {
        kind.to_pandas_dtype() for kind in {each.type for each in columns} if arrow_types.is_numeric(kind)
    }
    dtype = np.result_type(*types, bool if cells.decimal_mark is None else float)
    for column, values in zip(features, columns, strict=True):
        if dtype.kind == "f" and str(values.type).endswith("int64") and reaches_limit(values):
            for whole in ("int64", "uint64") if cells.decimal_mark is not None else ():
                with contextlib.suppress(ValueError):
                    return np.column_stack([each.cast(whole).to_numpy() for each in columns])
            for row in np.flatnonzero(is_rounded(values.to_numpy()))[:1]:
                raise FileError(
                    f"{cells.place(column, kept[row])} holds {values[row]}, which {_ROUNDED} beside "
                    f"the other columns. Give it to --id, {_WAY_OUT}"
                )
    return arrow_types.side_by_side(columns, dtype)


def note(name: str, columns: list[Column], roles: Roles, dropped: int, request: Request) -> str:
    used = [column.name for column in roles.features]
    taken = {*roles.features, *roles.ids, roles.target, roles.groups}
    groups = {
        f"comparing {len(used):,} columns:" if len(used) > 1 else "comparing the column": roles.features,
        "rows named by": roles.ids,
        "target": [roles.target] if roles.target else [],
        "groups": [roles.groups] if roles.groups else [],
        "left out": [each for each in columns if each not in taken and (each.name or each.kind != EMPTY)],
    }
    parts = [f"{role} {listed([each.name for each in group])}" for role, group in groups.items() if group]
    text = f"{name}: {'; '.join(parts)}." + (
        f" Dropped {dropped:,} rows with missing values." if dropped else ""
    )
    if request.metric is None and request.like is None and (axes := on_the_globe(used)):
        choice = f"--columns {','.join(axes)} " if len(used) > 2 else ""
        text += f" For distances on the globe, give {choice}--metric haversine."
    return text
