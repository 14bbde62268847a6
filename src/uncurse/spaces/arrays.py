"""Turns what users hold (arrays, lists, data frames, stacks of images) into a matrix of numbers."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse.datasets.dataset import Dataset


def column_names(values: Any) -> list[Any] | None:
    """The columns of a data frame, whichever library made it."""
    columns = getattr(values, "column_names", getattr(values, "columns", None))
    return None if columns is None else list(columns)


class Borrowed(np.ndarray[Any, Any]):
    """A view of a caller's array, for an index that does not outlive the call."""


def needs_copy(values: Any) -> bool:
    """Whether someone could change these values while an index relies on them."""
    values = values.data if isinstance(values, Dataset) else values
    return not (isinstance(values, Borrowed) or (isinstance(values, np.memmap) and values.mode == "r"))


def as_numbers(values: Any, role: str) -> Array:
    """`values` as an array of real numbers, uncopied where possible. `role` names it in errors."""
    if type(values) is np.ndarray:
        array = values
    elif hasattr(values, "toarray"):
        if role == "data":
            raise TypeError("This metric takes no sparse matrix. Make it dense with .toarray().")
        array = values.toarray()
    elif isinstance(values, np.ma.MaskedArray):
        array = np.where(values.mask, np.nan, values.data) if np.ma.is_masked(values) else values.data
    else:
        array = _stack(values, role)
    if array.ndim == 0:
        raise TypeError(f"Expected rows of numbers as the {role}, not a lone {type(values).__name__}.")
    if array.dtype == object:
        return _unbox(array, column_names(values), role)
    if array.dtype.kind not in "biuf":
        held = "text" if array.dtype.kind in "STU" else f"values of type {array.dtype}"
        raise TypeError(f"Expected real numbers in the {role}, but found {held}.")
    return array


def _stack(rows: Any, role: str) -> Array:
    try:
        return np.asarray(rows)
    except ValueError:
        for number, row in enumerate(rows):
            if np.shape(row) != np.shape(rows[0]):
                raise ValueError(
                    f"Row {number} of the {role} has shape {np.shape(row)}, but row 0 has shape "
                    f"{np.shape(rows[0])}. All rows must have the same shape."
                ) from None
        raise


def _unbox(array: Array, columns: Sequence[Any] | None, role: str) -> Array:
    if array.ndim == 1 and array.size and np.ndim(array[0]):  # a column that holds a vector in each cell
        return as_numbers(list(array), role)
    kinds = set(map(type, array.flat))
    odd = {
        kind for kind in kinds if issubclass(kind, str | bytes | np.ndarray) or not hasattr(kind, "__float__")
    }
    if not odd:
        return array.astype(np.float64)
    place, value = next((place, value) for place, value in enumerate(array.flat) if type(value) in odd)
    row, column = divmod(place, math.prod(array.shape[1:]))
    raise TypeError(
        f"Row {row}, column {column if columns is None else columns[column]!r} of the {role} holds "
        f"{value!r}, which is not a number. Keep only numeric columns, and drop or fill missing values."
    )


def as_queries(
    values: Any, item_shape: tuple[int, ...], item_columns: list[Any] | None, role: str = "queries"
) -> Array:
    """Queries with one per row. A lone item becomes a batch of one."""
    width = math.prod(item_shape)
    array = as_numbers([values] if width == 1 and np.isscalar(values) else values, role)
    if array.shape[1:] not in (item_shape, (width,)):
        if array.shape in (item_shape, (width,)):
            names = list(values.keys()) if hasattr(values, "keys") else []
            if item_columns is not None and names != item_columns and set(names) == set(item_columns):
                array = array[_match_columns(names, item_columns, role)]  # one row of a data frame
            return array[np.newaxis]
        if array.shape == (0,) or (array.ndim == 1 and width == 1):
            return array.reshape(-1, width)
        found = array.shape[1:] or array.shape
        raise ValueError(
            f"Each of the {role} must have the items' shape, {_dimensions(item_shape or (1,))} values, "
            f"but these have {_dimensions(found)}."
        )
    if item_columns is not None and (columns := column_names(values)) not in (None, item_columns):
        return array[:, _match_columns(columns, item_columns, role)]
    return array


def _dimensions(shape: tuple[int, ...]) -> str:
    return "×".join(map(str, shape))


def _match_columns(columns: Any, wanted: list[Any], role: str) -> list[int]:
    places = {name: place for place, name in enumerate(columns)}
    if len(places) < len(wanted) or set(places) != set(wanted):
        missing = [name for name in wanted if name not in places]
        cause = f"lack the data's column {missing[0]!r}" if missing else "have repeated column names"
        raise ValueError(f"The {role} {cause}. Rename the columns, or pass .to_numpy() to match by position.")
    return [places[name] for name in wanted]


def gather(values: Array, starts: Array, lengths: Array) -> Array:
    """Some runs of the values, end to end; a view, if they lie so already."""
    shifts = starts - (lengths.cumsum() - lengths)
    if not shifts.any():
        return values[: lengths.sum()]
    places = shifts.repeat(lengths)
    places += np.arange(len(places))
    return values[places]
