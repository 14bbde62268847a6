"""From a table's cells to items."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse.datasets import Dataset
from uncurse.datasets.dataset import Layout
from uncurse.io.request import Request
from uncurse.io.source import FileError
from uncurse.io.tables.columns import EMPTY, NUMBERS, OTHER, SETS, TEXT, VECTORS, Column
from uncurse.io.tables.names import listed
from uncurse.io.tables.roles import Roles, assign


class Cells(NamedTuple):
    columns: list[Any]  # Arrow's
    names: list[str]
    has_header: bool = True
    decimal_mark: str | None = None  # None where the file has types of its own
    locate: Callable[[int], str] = "row {}".format


def interpret(name: str, cells: Cells, request: Request) -> Dataset:
    columns = [Column(*column, cells.decimal_mark) for column in zip(cells.names, cells.columns, strict=True)]
    if not columns or not len(cells.columns[0]):
        raise FileError("it has no rows of data")
    roles = assign(columns, request, has_header=cells.has_header)
    as_text = len(roles.features) == 1 and (roles.features[0].kind == TEXT or bool(request.text))
    if cells.decimal_mark is not None:
        _refuse_total(columns, cells)
    checked = [] if as_text else roles.features
    for column in checked:
        _refuse_odd(column, cells, alone=len(checked) == 1)

    needed = roles.features + ([roles.target] if roles.target and request.target else [])
    is_missing = np.zeros(len(cells.columns[0]), bool)
    for column in needed:
        if not (as_text and column.kind == NUMBERS) and (
            column.values.null_count or column.kind in (TEXT, NUMBERS)
        ):
            is_missing |= column.missing
    if is_missing.any() and not request.drop_missing:
        row = int(is_missing.argmax())
        column = next(column for column in needed if column.missing[row])
        raise FileError(
            f"{cells.locate(row)}, column {column.name!r} has no value. Fill it, "
            "leave the column out with --columns, "
            f"or drop such rows ({is_missing.sum():,}) with --drop-missing"
        )
    kept = np.flatnonzero(~is_missing)
    labels = roles.id.labels()[kept] if roles.id else kept if is_missing.any() else None
    has_target = roles.target and not roles.target.missing[kept].any() and not roles.target.odd.any()
    if roles.target and request.target:
        _refuse_odd(roles.target, cells, alone=True)
    return Dataset(
        name,
        _items(roles.features, kept, as_text, cells),
        target=roles.target.target()[kept] if roles.target and has_target else None,
        labels=labels,
        layout=Layout(
            columns=[column.name for column in roles.features] if cells.has_header else None, is_table=True
        ),
        notes=[note(name, columns, roles, int(is_missing.sum()))],
    )


def _refuse_total(columns: list[Column], cells: Cells) -> None:
    for column in columns:
        last = column.cells[-1].as_py()
        if (
            column.is_text
            and re.fullmatch(r"(grand )?(totals?|sum):?", last.strip(), re.IGNORECASE)
            and any(each.kind == NUMBERS for each in columns)
        ):
            raise FileError(
                f"{cells.locate(len(column.cells) - 1)} is a row of totals ({last!r}), not an item. Remove it"
            )


def _refuse_odd(column: Column, cells: Cells, *, alone: bool) -> None:
    if column.kind == OTHER or (column.kind not in (NUMBERS, EMPTY) and not alone):
        raise FileError(
            f"column {column.name!r} holds {column.cells.type if column.kind == OTHER else column.kind}, "
            "which can't be compared as one of several numbers"
        )
    for row in np.flatnonzero(column.odd)[:1]:
        raise FileError(
            f"{cells.locate(row)}, column {column.name!r} holds {column.cells[row].as_py()[:40]!r}, "
            "which is not a plain "
            "number. Correct it, or leave the column out with --columns"
        )


def _items(features: list[Column], kept: Array, as_text: bool, cells: Cells) -> Any:
    import pyarrow.compute as pc

    first, is_all = features[0], len(kept) == len(features[0].cells)
    if as_text:
        return np.array(first.texts(), object)[kept].tolist()
    if first.kind == SETS:
        return list(map(set, first.cells.take(kept).to_pylist()))
    if first.kind == VECTORS:
        vectors = first.cells if is_all else first.cells.take(kept)
        widths = pc.list_value_length(vectors).to_numpy()
        for row in np.flatnonzero(widths != widths[:1])[:1]:
            raise FileError(
                f"{cells.locate(kept[row])}, column {first.name!r} has {widths[row]} values, "
                f"but the first has {widths[0]}"
            )
        return pc.list_flatten(vectors).to_numpy().reshape(len(kept), widths.max(initial=0))
    types = {column.values[:0].to_numpy().dtype if column.kind == NUMBERS else float for column in features}
    matrix = np.empty(
        (len(kept), len(features)),
        np.result_type(*types, *[float] * (cells.decimal_mark is not None)),
        order="F",
    )
    for place, column in enumerate(features):
        values = column.values if is_all else column.values.take(kept)
        np.concatenate(
            [chunk.to_numpy(zero_copy_only=False) for chunk in values.chunks] or [[]],
            out=matrix[:, place],
            casting="unsafe",
        )
    return matrix


def note(name: str, columns: list[Column], roles: Roles, dropped: int) -> str:
    used = [column.name for column in roles.features]
    parts = [
        f"{name}: comparing {f'{len(used):,} columns:' if len(used) > 1 else 'the column'} {listed(used)}"
    ]
    parts += [
        f"{role} {listed([column.name])}"
        for role, column in (("rows named by", roles.id), ("target", roles.target))
        if column
    ]
    taken = {id(column) for column in (*roles.features, roles.id, roles.target)}
    if rest := [
        column.name for column in columns if id(column) not in taken and (column.name or column.kind != EMPTY)
    ]:
        parts.append(f"left out {listed(rest)}")
    return "; ".join(parts) + "." + (f" Dropped {dropped:,} rows with missing values." if dropped else "")
