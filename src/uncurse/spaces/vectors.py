"""What all metrics on dense vectors share: admitting, validating and keeping the rows."""

import contextlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.spaces import arrays
from uncurse.spaces.base import Space
from uncurse.spaces.rows import NO_FACTORS, Rows, as_matrix, as_rows, squared_lengths, stored_type

# Past these lengths, squares leave the range in which float64 keeps its precision.
LONGEST, SHORTEST = 1e150, 1e-140
_PIECE_BYTES = 1 << 19  # copied and then checked while still in the cache
_NARROW_TYPES = [np.dtype(name) for name in ("u1", "i1", "f4")]


class Vectors(Space[Rows]):
    metric: str
    kernel: Callable[..., None]  # made by `pairwise`
    parameter = 0.0  # handed to the kernel
    coordinate_cost = 1 / 17

    def __init__(self, data: Any, team: Team) -> None:
        array = arrays.as_numbers(data, "data")
        self._item_shape, self._columns = array.shape[1:], arrays.column_names(data)
        self.width = math.prod(self._item_shape)
        if self.width == 0:
            raise ValueError(f"The data has shape {array.shape}, so its rows hold no values to compare.")
        self.items = self._admit(array, "data", team, copy=not arrays.is_read_only_map(data))
        self.nbytes = self.items.bytes.nbytes + self.items.factors.nbytes
        self.description = f"{len(array):,} vectors of {self.width:,} {array.dtype.name}, {self.metric}"
        self.cost = 3.5 + self.width * self.coordinate_cost

    def size(self, batch: Rows) -> int:
        return len(batch.bytes)

    def admit(self, queries: Any, team: Team) -> Rows:
        array = arrays.as_queries(queries, self._item_shape, self._columns)
        return self._admit(array, "queries", team, copy=False)

    def take(self, batch: Rows, rows: Array | slice) -> Rows:
        return as_rows(as_matrix(batch)[rows], batch.factors[rows] if batch.factors.size else NO_FACTORS)

    def measure(self, queries: Rows, rows: Array, ids: Array) -> Array:
        distances = np.empty(len(ids))
        self.kernel(queries, rows, self.items, ids, self.parameter, np.empty(self.width), distances)
        return distances

    def _finish(self, matrix: Array, squares: Array, role: str) -> Rows:
        """Apply the metric's own rules to finite rows of these squared lengths."""
        return as_rows(matrix)

    def _admit(self, array: Array, role: str, team: Team, *, copy: bool) -> Rows:
        for dtype in _narrower_types(array) if copy else []:
            with contextlib.suppress(_InexactError):
                return self._admit_as(array, dtype, role, Team(team.size), copy=True)
        return self._admit_as(array, stored_type(array.dtype), role, team, copy=copy)

    def _admit_as(self, array: Array, dtype: np.dtype[Any], role: str, team: Team, *, copy: bool) -> Rows:
        copy = copy or array.dtype != dtype or not array.flags.c_contiguous
        is_narrowed = dtype != stored_type(array.dtype)
        kept = np.empty(array.shape, dtype) if copy else array
        matrix = kept.reshape(len(array), self.width)
        squares = np.empty(len(array))
        piece_rows = max(_PIECE_BYTES // (self.width * array.itemsize), 16)

        def check(part: slice) -> None:
            for start in range(part.start, part.stop, piece_rows):
                piece = slice(start, min(start + piece_rows, part.stop))
                if is_narrowed and not _copies_exactly(array[piece], kept[piece]):
                    raise _InexactError
                if copy and not is_narrowed:
                    kept[piece] = array[piece]
                squared_lengths(as_rows(matrix[piece]), self.width, squares[piece])

        if len(array) <= piece_rows:
            check(slice(0, len(array)))
        else:
            team.run(check, team.split(len(array), most=32 * piece_rows, least=8 * piece_rows))
        if len(array) and not squares[squares.argmax()] <= LONGEST**2:  # NaN counts as the largest
            _refuse_row(matrix, int(np.argmin(squares <= LONGEST**2)), role)
        return self._finish(matrix, squares, role)


class _InexactError(Exception):
    """The values do not all fit a narrower type."""


def _narrower_types(array: Array) -> list[np.dtype[Any]]:
    """Smaller types that a few rows fit exactly: pixels and counts often come as floats, float32 as float64.

    Measuring a candidate costs what its row takes to load.
    """
    if array.nbytes <= _PIECE_BYTES:
        return []
    sample = array[:: max(len(array) // 16, 1)]
    smaller = (dtype for dtype in _NARROW_TYPES if dtype.itemsize < stored_type(array.dtype).itemsize)
    return [dtype for dtype in smaller if _copies_exactly(sample, np.empty(sample.shape, dtype))]


def _copies_exactly(source: Array, target: Array) -> bool:
    with np.errstate(all="ignore"):
        target[...] = source
    return bool((target == source).all())


def _refuse_row(matrix: Array, row: int, role: str) -> None:
    column = int(np.argmax(np.abs(matrix[row])))  # NaN counts as the largest
    value = float(matrix[row, column])
    if math.isnan(value):
        fault, remedy = "NaN", "Drop or fill missing values before searching."
    elif math.isinf(value):
        fault, remedy = "infinity", "Drop or replace infinite values before searching."
    else:
        fault, remedy = f"{value:g}", f"A row's length may be at most {LONGEST:g}: rescale the values."
    raise ValueError(f"Found {fault} in row {row}, column {column} of the {role}. {remedy}")
