"""Turns the cells of a table into numbers: a category becomes its place in a list, and a gap becomes NaN."""

import math
import re
from collections.abc import Mapping
from datetime import date, datetime, timedelta
from numbers import Number
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse.spaces import arrays
from uncurse.spaces.base import require
from uncurse.spaces.dense.rows import LONGEST
from uncurse.spaces.dense.vectors import refuse_value
from uncurse.spaces.inputs import bare, is_sparse, unwrapped

UNKNOWN = -1  # the code of a category that the data did not have
_CATEGORICAL = ("categor", "dictionary", "enum")
_BOOLEANS = {"true": True, "false": False}
ISO_DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"


class Coding(NamedTuple):
    names: list[Any] | None
    levels: list[list[str] | None]  # each column's categories, or None for a column of numbers

    @classmethod
    def of(cls, table: Any) -> tuple["Coding", Array]:
        """Find what kind each column is, and return the table's codes too."""
        columns, declared = _columns(table, None, "data")
        if not columns:
            raise ValueError("The data has no columns to compare.")
        is_category = [
            each or as_numbers(column) is None for column, each in zip(columns, declared, strict=True)
        ]
        coding = cls(arrays.column_names(table), [[] if each else None for each in is_category])
        return coding._coded(columns, "data", grow=True)

    @classmethod
    def restored(cls, saved: Mapping[str, Any]) -> "Coding":
        names, levels = saved["names"], saved["levels"]
        require(names is None or len(names) == len(levels))
        return cls(names, [None if each is None else list(map(str, each)) for each in levels])

    @property
    def is_category(self) -> Array:
        return np.array([each is not None for each in self.levels])

    def codes(self, table: Any, role: str, *, grow: bool = False) -> tuple["Coding", Array]:
        """Code further rows. With `grow`, new categories join the coding that is returned."""
        return self._coded(_columns(table, self, role)[0], role, grow=grow)

    def cells(self, codes: Array) -> Array:
        """Turn codes back into cells. Categories come back as text, and their gaps as None."""
        cells = codes.astype(object if self.is_category.any() else float)
        for place, levels in enumerate(self.levels):
            if levels is not None:
                cells[:, place] = np.array([*levels, None], object)[
                    np.nan_to_num(codes[:, place], nan=-1).astype(int)
                ]
        return cells

    def _coded(self, columns: list[Array], role: str, *, grow: bool) -> tuple["Coding", Array]:
        codes, grown = np.empty((len(columns[0]), len(columns))), []
        for place, (column, levels) in enumerate(zip(columns, self.levels, strict=True)):
            name = place if self.names is None else self.names[place]
            if levels is not None:
                codes[:, place], levels = _categories(column, levels, grow=grow)
            elif (numbers := as_numbers(column)) is None:
                row = next(row for row in range(len(column)) if as_numbers(column[row : row + 1]) is None)
                raise TypeError(
                    f"Row {row}, column {name!r} of the {role} holds {column[row]!r}, "
                    "but that column of the data holds numbers."
                )
            else:
                for row, value in (
                    arrays.rounded_integers(column, column) if column.dtype.kind in "iu" else ()
                ):
                    raise arrays.rounding_error(value, row, name, role)
                for row in np.flatnonzero(np.abs(numbers) > LONGEST)[:1].tolist():
                    refuse_value(numbers[row], row, name, role)
                codes[:, place] = numbers
            grown.append(levels)
        return self._replace(levels=grown), codes


def _columns(table: Any, like: Coding | None, role: str) -> tuple[list[Array], list[bool]]:
    """Return the columns, in the data's order, and whether each is declared to hold categories."""
    table = unwrapped(table) if like is None else arrays.without_others(unwrapped(table), like.names)
    names, values = arrays.column_names(table), bare(table)
    if is_sparse(values):
        raise TypeError(
            f"Expected a table as the {role}, not a sparse matrix. Make it dense with .toarray()."
        )
    if arrays.column_names(values) is not None:
        found = (
            [each for _, each in values.items()]
            if hasattr(values, "iloc")
            else [values[name] for name in names or []]
        )
        kinds = [str(getattr(each, "dtype", None) or each.type).lower() for each in found]
        declared = [kind.startswith(_CATEGORICAL) for kind in kinds]
        # Arrow's own conversion loses the gaps of a dictionary.
        columns = [
            np.array(each.to_pylist(), object)
            if kind.startswith("dictionary") and hasattr(each, "to_pylist")
            else np.asarray(each)
            for each, kind in zip(found, kinds, strict=True)
        ]
    else:
        if like is not None and hasattr(values, "keys"):  # one row of a frame, or a dictionary
            names = [name for name in values.keys() if like.names is None or name in like.names]  # noqa: SIM118
            values = [values[name] for name in names]
        if isinstance(values, np.ma.MaskedArray):
            values = np.where(np.ma.getmaskarray(values), np.array(None), values.data)
        cells = values if isinstance(values, np.ndarray) else np.array(values, object)
        width = 1 if like is None else len(like.levels)
        if cells.ndim < 2 and (width == 1 or cells.size in (0, width)):
            cells = cells.reshape(-1, width)
        if cells.ndim != 2 or (cells.size and isinstance(cells.flat[0], list | tuple | np.ndarray)):
            raise ValueError(f"The {role} must be rows of equally many cells, but have shape {cells.shape}.")
        columns, declared = list(cells.T), [False] * cells.shape[1]
    if like is None:
        return columns, declared
    places = arrays.in_order(np.arange(len(columns))[np.newaxis], names, like.names, role)[0]
    if len(places) != len(like.levels):
        raise ValueError(
            f"The {role} must have the data's {len(like.levels):,} columns, not {len(places):,}."
        )
    return [columns[place] for place in places], declared


def _is_missing(cell: Any) -> bool:
    # NaN is unequal to itself, and pandas's NA is neither equal nor unequal.
    return cell is None or str(cell == cell) != "True" or (isinstance(cell, str) and not cell)


def as_numbers(column: Array) -> Array | None:
    """Return a column as numbers, with times in seconds; or None if it holds anything else."""
    if column.dtype.kind in "Mm":
        origin = np.zeros((), column.dtype)
        return (column - origin) / np.timedelta64(1, "s")
    if column.dtype.kind in "biuf":
        return column.astype(np.float64)
    numbers = np.empty(len(column))
    for row, cell in enumerate(column.tolist()):
        if (number := _number(cell)) is None:
            return None
        numbers[row] = number
    return numbers


def _number(cell: Any) -> float | None:
    if _is_missing(cell):
        return math.nan
    if isinstance(cell, str):  # a file of text has no types, so its booleans and times are spelled out
        cell = _BOOLEANS.get(cell.lower(), _time_in(cell))
    if isinstance(cell, Number | np.bool_):
        return float(cell)  # type: ignore[arg-type]
    if isinstance(cell, timedelta):
        return cell.total_seconds()
    if isinstance(cell, datetime) and cell.tzinfo:
        return cell.timestamp()
    return np.datetime64(cell, "us").astype(np.int64) / 1e6 if isinstance(cell, date) else None


def _time_in(text: str) -> datetime | None:
    try:
        return datetime.fromisoformat(text) if re.match(ISO_DATE, text) else None
    except ValueError:
        return None


def _categories(column: Array, levels: list[str], *, grow: bool) -> tuple[Array, list[str]]:
    places = {level: place for place, level in enumerate(levels)}

    def code(cell: Any) -> float:
        if _is_missing(cell):
            return math.nan
        # A column of whole numbers becomes one of floats as soon as it has a gap.
        level = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
        return places.setdefault(level, len(places)) if grow else places.get(level, UNKNOWN)

    return np.fromiter(map(code, column.tolist()), float, len(column)), list(places)
