"""Euclidean distance between dense vectors."""

import math
from typing import Any

from uncurse._native import Array
from uncurse._native.jit import helper
from uncurse._native.simd import Code, Memory, Value, emitted
from uncurse.spaces.base import Geometry
from uncurse.spaces.rows import Rows, difference_sum, pairwise
from uncurse.spaces.vectors import SHORTEST, EuclideanSpace


@emitted("float64")
def squared_distance(code: Code, query: Memory, items: Any, item: Value) -> Value:
    return difference_sum(code, query, items, item, lambda difference: difference * difference)


@helper
def _distance(query: Array, factor: float, items: Rows, item: int, _: float) -> float:
    return math.sqrt(squared_distance(query, items, item))


class EuclideanVectors(EuclideanSpace):
    metric = "euclidean"
    geometry = Geometry(slack=1e-150, hilbert=True)  # smaller differences may underflow when squared
    kernel = staticmethod(pairwise(_distance))

    def _finish(self, rows: Rows, squares: Array, array: Array, role: str) -> Rows:
        if role == "data" and squares.max(initial=0) < SHORTEST**2 and array.any():
            raise ValueError(
                f"Every row of the data is shorter than {SHORTEST:g}, so its distances would round to 0. "
                "Rescale the values."
            )
        return rows
