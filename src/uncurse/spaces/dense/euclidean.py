"""Euclidean distance between dense vectors."""

import math

from uncurse._native import Array
from uncurse._native.jit import helper
from uncurse._native.simd import Value
from uncurse.spaces.base import Geometry
from uncurse.spaces.dense.rows import Rows
from uncurse.spaces.dense.sums import summing
from uncurse.spaces.dense.vectors import EuclideanSpace, refuse_short_rows


def squared_gap(item: Value, query: Value) -> Value:
    return (item - query) * (item - query)


@helper
def _root(total: float, query: Array, factor: float, items: Rows, item: int) -> float:
    return math.sqrt(total)


class EuclideanVectors(EuclideanSpace):
    metric = "euclidean"
    geometry = Geometry(slack=1e-150, hilbert=True)  # smaller differences may underflow when squared
    kernel, block_kernel = summing(squared_gap, _root)

    def _finish(self, rows: Rows, squares: Array, array: Array, role: str) -> Rows:
        refuse_short_rows(self, squares, array, role)
        return rows
