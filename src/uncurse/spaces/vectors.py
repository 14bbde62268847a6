"""What all metrics on dense vectors share: admitting, validating and measuring the rows."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.spaces import arrays
from uncurse.spaces.base import Space
from uncurse.spaces.rows import Rows, take_rows
from uncurse.spaces.storage import store

# Past these lengths, squares leave the range in which float64 keeps its precision.
LONGEST, SHORTEST = 1e150, 1e-140


class Vectors(Space[Rows]):
    metric: str
    kernel: Callable[..., None]  # made by `pairwise`
    power = 2.0  # the p of the Lp distance between its coordinates; handed to the kernel
    coordinate_cost = 1 / 17

    def __init__(self, data: Any, team: Team) -> None:
        array = arrays.as_numbers(data, "data")
        self.item_shape, self.columns = array.shape[1:], arrays.column_names(data)
        self.width = math.prod(self.item_shape)
        if self.width == 0:
            raise ValueError(f"The data has shape {array.shape}, so its rows hold no values to compare.")
        self.items = self._admit(array, "data", team, copy=arrays.needs_copy(data))
        self.nbytes = self.items.nbytes
        self.description = f"{len(array):,} vectors of {self.width:,} {array.dtype.name}, {self.metric}"
        self.cost = 3.5 + self.width * self.coordinate_cost

    def size(self, batch: Rows) -> int:
        return len(batch.bytes)

    def admit(self, queries: Any, team: Team) -> Rows:
        array = arrays.as_queries(queries, self.item_shape, self.columns)
        return self._admit(array, "queries", team, copy=False)

    def take(self, batch: Rows, rows: Array | slice) -> Rows:
        return take_rows(batch, rows)

    def measure(self, queries: Rows, rows: Array, ids: Array) -> Array:
        distances = np.empty(len(ids))
        self.kernel(queries, rows, self.items, ids, self.power, np.empty(self.width), distances)
        return distances

    def _finish(self, rows: Rows, squares: Array, array: Array, role: str) -> Rows:
        """Apply the metric's own rules to the finite rows of `array`, which have these squared lengths."""
        return rows

    def _admit(self, array: Array, role: str, team: Team, *, copy: bool) -> Rows:
        rows, squares = store(array, self.width, team, copy=copy)
        if len(array) and not squares[squares.argmax()] <= LONGEST**2:  # NaN counts as the largest
            row = int(np.argmin(squares <= LONGEST**2))
            _refuse_row(np.ravel(array[row]), row, role)
        return self._finish(rows, squares, array, role)


def _refuse_row(values: Array, row: int, role: str) -> None:
    column = int(np.argmax(np.abs(values)))  # NaN counts as the largest
    value = float(values[column])
    if math.isnan(value):
        fault, remedy = "NaN", "Drop or fill missing values before searching."
    elif math.isinf(value):
        fault, remedy = "infinity", "Drop or replace infinite values before searching."
    else:
        fault, remedy = f"{value:g}", f"A row's length may be at most {LONGEST:g}: rescale the values."
    raise ValueError(f"Found {fault} in row {row}, column {column} of the {role}. {remedy}")
