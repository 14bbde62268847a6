"""Distances between rows that are distributions: each is first scaled to sum to 1."""

import math
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper
from uncurse._native.power import log2, polynomial
from uncurse._native.simd import Code, Memory, Value, emitted
from uncurse.spaces.base import Geometry
from uncurse.spaces.dense.euclidean import EuclideanVectors
from uncurse.spaces.dense.rows import Rows, pairwise, row_sum
from uncurse.spaces.dense.vectors import EuclideanSpace, Transformed

_SERIES_REACH = 0.25
_SERIES = [1 / (n * (2 * n - 1) * math.log(2)) for n in range(1, 13)]


class _Roots(Transformed):
    """Keeps √(weight · p)."""

    _weight: float

    def _map(self, values: Array, first_row: int, role: str) -> Array:
        for row, column in np.argwhere(values < 0)[:1]:
            raise ValueError(
                f"Found {values[row, column]:g} in row {first_row + row}, column {column} of the {role}. "
                f"Under {self.metric} a row holds counts or probabilities, so none may be negative."
            )
        totals = values.sum(axis=1, keepdims=True)
        for row in np.flatnonzero(totals == 0)[:1]:
            raise ValueError(
                f"Row {first_row + row} of the {role} has only zeros, so it is no distribution. Drop it."
            )
        return np.sqrt(values / totals * self._weight)


class HellingerVectors(_Roots, EuclideanVectors):
    metric, _weight = "hellinger", 0.5


@emitted("float64")
def _divergence(code: Code, query: Memory, items: Any, item: Value) -> Value:
    """With t = (p − q)/(p + q), a column adds (p + q)/4 · [(1 + t)·ln(1 + t) + (1 − t)·ln(1 − t)]."""

    def term(root: Value, column: Value) -> Value:
        other = query.load(column, root.lanes)
        p, q = root * root, other * other
        mean = ((p + q) * 0.5).max(1e-300)
        t = (root - other) * (root + other) * 0.5 / mean
        near = mean * t * t * polynomial(t * t, _SERIES)  # the logarithms would cancel
        return near.where(t.abs().compare("<", _SERIES_REACH), p * log2(p / mean) + q * log2(q / mean))

    return row_sum(code, items, item, query.shape[0], term)


@helper
def _distance(query: Array, factor: float, items: Rows, item: int, _: float) -> float:
    return math.sqrt(_divergence(query, items, item))


class JensenShannonVectors(_Roots, EuclideanSpace):
    """In nats. It is at least √(ln 2) times the Hellinger distance, which its coordinates give."""

    metric, _weight, coordinate_cost = "jensenshannon", math.log(2) / 2, 1.0
    geometry = Geometry(slack=1e-140, hilbert=True)
    kernel = staticmethod(pairwise(_distance))
