"""Euclidean distance between dense vectors."""

import math
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import kernel
from uncurse._native.simd import Code, Memory, Value, emitted
from uncurse.spaces.coordinates import Gauge
from uncurse.spaces.rows import Rows, as_rows, prefetch_ahead, row_sum, widen
from uncurse.spaces.vectors import SHORTEST, Vectors


class EuclideanVectors(Vectors):
    metric = "euclidean"
    gauge = Gauge(squared=False, slack=1e-150)  # differences under this may underflow when squared

    def measure(self, queries: Rows, rows: Array, ids: Array) -> Array:
        distances = np.empty(len(ids))
        _measure(queries, rows, self.items, ids, np.empty(self.width), distances)
        return distances

    def _finish(self, matrix: Array, squares: Array, role: str) -> Rows:
        if role == "data" and squares.max(initial=0) < SHORTEST**2 and matrix.any():
            raise ValueError(
                f"Every row of the data is shorter than {SHORTEST:g}, so its distances would round to 0. "
                "Rescale the values."
            )
        return as_rows(matrix)


@emitted("float64")
def _squared_distance(code: Code, query: Memory, items: Any, item: Value) -> Value:
    def square(values: Value, column: Value) -> Value:
        difference = values - query.load(column, values.lanes)
        return difference * difference

    return row_sum(code, items, item, query.shape[0], square)


@kernel
def _measure(queries: Rows, rows: Array, items: Rows, ids: Array, query: Array, out: Array) -> None:
    for pair in range(ids.size):
        prefetch_ahead(items, ids, pair)
        if pair == 0 or rows[pair] != rows[pair - 1]:
            widen(queries, rows[pair], 1.0, query)
        out[pair] = math.sqrt(_squared_distance(query, items, ids[pair]))
