"""Turns what users hold (arrays, lists, data frames, stacks of images) into a matrix of numbers."""

import math
from collections.abc import Iterator, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from uncurse import _mapped
from uncurse._native import Array
from uncurse.spaces.inputs import bare, is_sparse, require_collection, unwrapped

_LARGEST_EXACT = 2**53  # float64 holds every whole number up to this


def column_names(values: Any) -> list[Any] | None:
    """Return the columns of a data frame, whichever library made it."""
    columns = getattr(values, "column_names", getattr(values, "columns", None))
    return None if columns is None else list(columns)


class Borrowed(np.ndarray[Any, Any]):
    """A view of a caller's array, for an index that does not outlive the call."""


def needs_copy(values: Any) -> bool:
    """Tell whether someone could change these values while an index relies on them."""
    values = bare(values)
    is_mapped = isinstance(values, np.memmap) and values.mode == "r"
    return not (is_mapped or isinstance(values, Borrowed) or _mapped.is_frozen(values))


def as_numbers(values: Any, role: str) -> Array:
    """Return `values` as an array of real numbers, uncopied where possible. `role` names it in errors."""
    if type(values) is np.ndarray and values.dtype.kind == "f" and values.ndim:
        return values
    given = bare(unwrapped(values))
    if is_sparse(given):
        if role == "data":
            raise TypeError("This metric takes no sparse matrix. Make it dense with .toarray().")
        given = given.toarray()
    elif isinstance(given, np.ma.MaskedArray):
        given = np.where(given.mask, np.nan, given.data) if np.ma.is_masked(given) else given.data
    array = _stack(given, role)
    if array.ndim == 0:
        raise TypeError(f"Expected rows of numbers as the {role}, not a lone {type(values).__name__}.")
    if array.dtype == object:
        if array.ndim == 1 and array.size and np.ndim(array[0]):  # a column with a vector in each cell
            return as_numbers(list(array), role)
        array = _unbox(array, column_names(values), role)
    elif array.dtype.kind == "V" and np.can_cast(array.dtype, np.float32):  # such as JAX's bfloat16
        array = array.astype(np.float32)
    elif array.dtype.kind not in "biuf":
        held = "text" if array.dtype.kind in "STU" else f"values of type {array.dtype}"
        raise TypeError(f"Expected real numbers in the {role}, but found {held}.")
    for place, value in rounded_integers(given, array):
        raise rounding_error(value, *_cell(place, array, column_names(values)), role)
    return array


def declared_types(values: Any) -> set[str]:
    """Return the name of an array's type, or those of a frame's columns, in lower case."""
    is_frame = hasattr(values, "columns") and not hasattr(values, "dtype")
    types = getattr(values, "dtypes", [None]) if is_frame else [getattr(values, "dtype", None)]
    return {str(each).lower() for each in types}


def with_column_names(values: Any) -> Any:
    """Return the data of a `Dataset`, unless a space needs the whole for the names of its columns."""
    return values if column_names(values) else bare(values)


def rounded_integers(given: Any, array: Array) -> Iterator[tuple[int, int]]:
    """Yield the flat place and the value of each whole number that float64 can't hold.

    `array` was made from `given`, and has lost those digits already if it is of floats.
    """
    if array.itemsize < 8 or all("float" in each for each in declared_types(given)):
        return
    if array.min(initial=0) > -_LARGEST_EXACT and array.max(initial=0) < _LARGEST_EXACT:
        return
    if array.dtype.kind != "f":
        cells = array
    elif hasattr(given, "iloc"):
        cells = given.astype(object).to_numpy()
    elif (names := column_names(given)) is None:
        cells = np.array(given, object)
    else:  # frames convert to one type before they convert to objects
        cells = np.column_stack([np.asarray(given[name]).astype(object) for name in names])
    for place in np.flatnonzero((array >= _LARGEST_EXACT) | (array <= -_LARGEST_EXACT)):
        if isinstance(value := cells.flat[place], Integral) and int(value) != float(int(value)):
            yield int(place), int(value)


def rounding_error(value: int, row: int, column: Any, role: str) -> ValueError:
    return ValueError(
        f"Row {row}, column {column!r} of the {role} holds {value}, which has more digits than distances "
        "keep. Subtract a common offset from times and counts. Wrap 64-bit hashes in uncurse.Bits."
    )


def _cell(place: int, array: Array, columns: Sequence[Any] | None) -> tuple[int, Any]:
    row, column = divmod(place, math.prod(array.shape[1:]))
    return row, column if columns is None else columns[column]


def _stack(rows: Any, role: str) -> Array:
    if isinstance(rows, list | tuple) and rows and hasattr(rows[0], "requires_grad"):
        rows = list(map(unwrapped, rows))
    require_collection(rows, role)
    try:
        return np.asarray(rows)
    except ValueError:
        for number, row in enumerate(rows):
            if np.shape(row) != np.shape(rows[0]):
                raise ValueError(
                    f"Row {number} of the {role} has shape {np.shape(row)}, but row 0 has shape "
                    f"{np.shape(rows[0])}. All rows must have the same shape, "
                    'unless they are series under metric="dtw".'
                ) from None
        raise


def _unbox(array: Array, columns: Sequence[Any] | None, role: str) -> Array:
    kinds = set(map(type, array.flat))
    odd = {
        kind for kind in kinds if issubclass(kind, str | bytes | np.ndarray) or not hasattr(kind, "__float__")
    }
    if not odd:
        return array.astype(np.float64)
    place, value = next((place, value) for place, value in enumerate(array.flat) if type(value) in odd)
    row, column = _cell(place, array, columns)
    raise TypeError(
        f"Row {row}, column {column!r} of the {role} holds "
        f"{value!r}, which is not a number. Keep only numeric columns, and drop or fill missing values; "
        'or compare the table as it is, with metric="gower".'
    )


def as_queries(
    values: Any, item_shape: tuple[int, ...], item_columns: list[Any] | None, role: str = "queries"
) -> Array:
    """Queries with one per row. A lone item becomes a batch of one."""
    width = math.prod(item_shape)
    array = as_numbers([values] if width == 1 and np.isscalar(values) else values, role)
    if array.shape[1:] not in (item_shape, (width,)):
        if array.shape in (item_shape, (width,)):
            names = list(values.keys()) if hasattr(values, "keys") else []  # one row of a data frame
            if item_columns is not None and names not in ([], item_columns, list(range(width))):
                array = array[_match_columns(names, item_columns, role)]
            return array[np.newaxis]
        if array.shape == (0,) or (array.ndim == 1 and width == 1):
            return array.reshape(-1, width)
        found = array.shape[1:] or array.shape
        raise ValueError(
            f"Each of the {role} must have the items' shape, {_dimensions(item_shape or (1,))} values, "
            f"but these have {_dimensions(found)}."
        )
    return in_order(array, column_names(values), item_columns, role)


def without_others(table: Any, wanted: list[Any] | None) -> Any:
    """Drop a data frame's further columns, such as its target, if it has all the wanted ones."""
    columns = column_names(table) if hasattr(table, "__getitem__") else None
    if wanted is None or columns is None or len(columns) <= len(wanted) or not set(wanted) < set(columns):
        return table
    return table.select(wanted) if hasattr(type(table), "select") else table[wanted]


def in_order(matrix: Any, columns: list[Any] | None, wanted: list[Any] | None, role: str) -> Any:
    """Return a dense or sparse matrix with its columns in the wanted order, if both sides name them."""
    if wanted is None or columns is None or columns == wanted:
        return matrix
    return matrix[:, _match_columns(columns, wanted, role)]


def _dimensions(shape: tuple[int, ...]) -> str:
    return "×".join(map(str, shape))


def _match_columns(columns: Any, wanted: list[Any], role: str) -> list[int]:
    places = {name: place for place, name in enumerate(columns)}
    if len(places) < len(columns) or set(places) != set(wanted) or len(places) < len(wanted):
        remedy = "Rename the columns, or pass .to_numpy() to match by position."
        for name in (name for name in wanted if name not in places):
            raise ValueError(f"The {role} lack the data's column {name!r}. {remedy}")
        for name in sorted(places.keys() - set(wanted), key=places.__getitem__):
            raise ValueError(f"The {role} have the further column {name!r}. Drop it.")
        raise ValueError(f"The {role} have repeated columns. {remedy}")
    return [places[name] for name in wanted]


def gather(values: Array, starts: Array, lengths: Array) -> Array:
    """Some runs of the values, end to end; a view, if they lie so already."""
    shifts = starts - (lengths.cumsum() - lengths)
    if not shifts.any():
        return values[: lengths.sum()]
    places = shifts.repeat(lengths)
    places += np.arange(len(places))
    return values[places]
