"""The other Lp distances between dense vectors: Manhattan, Chebyshev, and any p."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any

from uncurse._native import Array
from uncurse._native.jit import helper
from uncurse._native.power import half_integer_power, power
from uncurse._native.simd import Code, Memory, Value, emitted
from uncurse._native.threads import Team
from uncurse.spaces.base import Geometry
from uncurse.spaces.dense.euclidean import EuclideanVectors
from uncurse.spaces.dense.rows import LONGEST, Rows, difference_sum, pairwise
from uncurse.spaces.dense.sums import summing
from uncurse.spaces.dense.vectors import Vectors

_LARGEST_MULTIPLIED = 12


def gap(item: Value, query: Value) -> Value:
    return (item - query).abs()


@emitted("float64")
def _largest_difference(code: Code, query: Memory, items: Any, item: Value) -> Value:
    return difference_sum(code, query, items, item, Value.abs, Value.max)


class ManhattanVectors(Vectors):
    metric, power = "manhattan", 1.0
    geometry = Geometry()
    kernel, block_kernel = summing(gap)


class ChebyshevVectors(Vectors):
    metric, power = "chebyshev", math.inf
    geometry = Geometry()
    kernel, block_kernel = summing(gap, add=Value.max)


def _minkowski_kernel(raised: Callable[[Value, Value], Value]) -> Callable[..., None]:
    @emitted("float64")
    def sum_of_powers(code: Code, query: Memory, items: Any, item: Value, p: Value, scale: Value) -> Value:
        return difference_sum(
            code, query, items, item, lambda difference: raised(difference.abs() * scale, p)
        )

    def distance(query: Array, factor: float, items: Rows, item: int, p: float) -> float:
        scale = 1.0
        for attempt in range(2):
            total = sum_of_powers(query, items, item, p, scale)
            if attempt or 1e-250 < total < 1e300:
                break
            # The powers left float64's range, so try again with the largest difference scaled to 1.
            scale = min(1 / _largest_difference(query, items, item), 1e300)
        return total ** (1 / p) / scale

    distance.__name__ = distance.__qualname__ = f"_by_{raised.__name__}"
    return pairwise(helper(distance))


_BY_MULTIPLYING, _BY_LOGARITHM = _minkowski_kernel(half_integer_power), _minkowski_kernel(power)


class MinkowskiVectors(Vectors):
    metric, _settings = "minkowski", (*Vectors._settings, "power")

    def __init__(self, data: Any, team: Team, p: float) -> None:
        self.power = p
        super().__init__(data, team)
        if math.log(self.width) / p > math.log(LONGEST):
            raise ValueError(
                f"p = {p:g} is too small for {self.width:,} coordinates: distances would overflow."
            )

    @property
    def kind(self) -> str:
        return f"{super().kind} with p = {self.power:g}"

    def _hold(self, items: Rows) -> None:
        self.parameter = p = float(self.power)
        self.geometry = Geometry() if p >= 1 else None  # below 1, a detour can be shorter
        multiplies = p <= _LARGEST_MULTIPLIED and (2 * p).is_integer()
        self.kernel, self.coordinate_cost = (_BY_MULTIPLYING, 0.2) if multiplies else (_BY_LOGARITHM, 1.0)
        super()._hold(items)
        self.cost += 15  # the root


def minkowski(data: Any, team: Team, *, p: float = 2) -> Vectors:
    if not isinstance(p, Real) or not p > 0:
        raise ValueError(f"The p of minkowski must be a number above 0, not {p!r}.")
    named = {1.0: ManhattanVectors, 2.0: EuclideanVectors, math.inf: ChebyshevVectors}.get(float(p))
    return MinkowskiVectors(data, team, float(p)) if named is None else named(data, team)
