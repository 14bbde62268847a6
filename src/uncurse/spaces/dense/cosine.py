"""Cosine and correlation distances between dense vectors: 1 − similarity, which is half the squared chord."""

from collections.abc import Callable
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper
from uncurse._native.simd import Code, Memory, Value, emitted
from uncurse.spaces.base import Geometry, warn
from uncurse.spaces.dense.rows import SHORTEST, Rows, row_sum
from uncurse.spaces.dense.sums import summing
from uncurse.spaces.dense.vectors import EuclideanSpace, Transformed

# The dot product gives orthogonal rows exactly 1, but below this distance it cancels too many digits.
NEAR = 2.0**-7
# Scaling two parallel rows to length 1 leaves them about this far apart.
_ROUNDING = 2.0**-100


def product(item: Value, query: Value) -> Value:
    return item * query


@emitted("float64")
def _squared_chord(code: Code, query: Memory, factor: Value, items: Any, item: Value) -> Value:
    item_factor = items.factors.load(item)

    def square(values: Value, column: Value) -> Value:
        difference = values * item_factor - query.load(column, values.lanes) * factor
        return difference * difference

    return row_sum(code, items, item, query.shape[0], square)


@helper
def settled(distance: float) -> float:
    return 0.0 if distance < _ROUNDING else min(distance, 2.0)


@helper
def _from_dot(dot: float, query: Array, factor: float, items: Rows, item: int) -> float:
    distance = 1 - dot * (factor * items.factors[item])
    if distance < NEAR:
        distance = _squared_chord(query, factor, items, item) / 2
    return settled(distance)


class CosineVectors(EuclideanSpace):
    metric = "cosine"
    geometry = Geometry(slack=_ROUNDING, squared=True, hilbert=True)
    _has_factors = True
    _blank = "only zeros"  # a row without a direction
    kernel, block_kernel = summing(product, _from_dot)
    block_speedup = 3.0

    def _finish(self, rows: Rows, squares: Array, array: Array, role: str) -> Rows:
        def has_values(short: Array) -> Any:
            return array[short].reshape(len(short), -1).any(axis=1)

        check_directions(squares, has_values, role, self._blank, self.metric)
        return rows._replace(factors=inverse_lengths(squares))


class CorrelationVectors(Transformed, CosineVectors):
    metric, _blank = "correlation", "equal values"

    def _map(self, values: Array, first_row: int, role: str) -> Array:
        values = values - values[:, :1]  # so that equal values give exact zeros
        return values - values.mean(axis=1, keepdims=True)


def inverse_lengths(squares: Array) -> Array:
    """Return 1 over each root. A row of zeros gets 0, and so lies at the origin, where bounds hold."""
    return 1 / np.sqrt(np.where(squares < SHORTEST**2, np.inf, squares))


def check_directions(
    squares: Array, has_values: Callable[[Array], Array], role: str, blank: str, metric: str
) -> None:
    """Refuse rows that are too short to scale, and warn of those that have no direction at all."""
    if squares.min(initial=1) < SHORTEST**2:
        short = np.flatnonzero(squares < SHORTEST**2)
        if (nonzero := has_values(short)).any():
            raise ValueError(
                f"Cannot find the direction of row {short[nonzero][0]} of the {role}: "
                f"it is shorter than {SHORTEST:g}. Rescale the values."
            )
        others = f" (and {len(short) - 1:,} more)" if len(short) > 1 else ""
        warn(
            f"Found {blank} in row {short[0]}{others} of the {role}. "
            f"Such a row has no direction, so its {metric} distance from every row is 1."
        )
