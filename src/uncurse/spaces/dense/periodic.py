"""Euclidean and Manhattan distances between coordinates that wrap around: angles, or a simulation's box."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper
from uncurse._native.simd import Code, Memory, Value, emitted
from uncurse._native.threads import Team
from uncurse.spaces.base import Geometry, require
from uncurse.spaces.dense.euclidean import EuclideanVectors
from uncurse.spaces.dense.minkowski import ManhattanVectors
from uncurse.spaces.dense.rows import LONGEST, Rows, pairwise, row_sum
from uncurse.spaces.dense.vectors import Transformed, Vectors

_ROUNDOFF = 2.0**-51  # of a period, in one coordinate's gap


def shorter_way(gap: Value, period: Value) -> Value:
    """Return the length of the shorter way round, between two coordinates within one period."""
    return gap.abs().min(-gap.abs() + period)


def _kernel(power: int) -> Any:
    @emitted("float64")
    def total(code: Code, query: Memory, items: Any, item: Value, periods: Memory) -> Value:
        def term(values: Value, at: Value) -> Value:
            gap = shorter_way(values - query.load(at, values.lanes), periods.load(at, values.lanes))
            return gap * gap if power == 2 else gap

        return row_sum(code, items, item, query.shape[0], term)

    def distance(query: Array, factor: float, items: Rows, item: int, periods: Array) -> float:
        found = total(query, items, item, periods)
        return math.sqrt(found) if power == 2 else found

    distance.__name__ = distance.__qualname__ = f"_by_power_{power}"
    return staticmethod(pairwise(helper(distance)))


class PeriodicVectors(Transformed):
    """Rows are kept within [0, period]. A column that doesn't wrap has an infinite period."""

    _settings = (*Transformed._settings, "periods")
    coordinate_cost = 1 / 10

    def __init__(self, data: Any, team: Team, period: Any) -> None:
        self._period = period
        super().__init__(data, team)

    def _fit(self, items: Rows) -> None:
        given = np.asarray(self._period)
        if given.dtype == object and given.ndim == 1:
            given = np.array([0 if each is None else each for each in given])
        if given.dtype.kind not in "iuf" or given.shape not in ((), (self.width,)) or not (given >= 0).all():
            raise ValueError(
                f"period must be a positive number, or one for each of the {self.width:,} columns with 0 for "
                f"any that doesn't wrap, not {self._period!r}."
            )
        self.periods = np.where((given > 0) & (given < LONGEST), given, np.inf) * np.ones(self.width)

    def _map(self, values: Array, first_row: int, role: str) -> Array:
        return np.mod(values, self.periods, where=self.periods < np.inf, out=values.copy())

    def _hold(self, items: Rows) -> None:
        require(
            self.periods.shape == (self.width,)
            and self.periods.dtype == np.float64
            and (self.periods > 0).all()
        )
        self.parameter = self.periods = self.periods.copy()
        self.geometry = Geometry(slack=1e-150 + _ROUNDOFF * float(self.periods[self.periods < np.inf].sum()))
        super()._hold(items)


class PeriodicEuclidean(PeriodicVectors):
    metric, power, kernel = "periodic euclidean", 2.0, _kernel(2)


class PeriodicManhattan(PeriodicVectors):
    metric, power, kernel = "periodic manhattan", 1.0, _kernel(1)


def _or_periodic(plain: type[Vectors], periodic: type[PeriodicVectors]) -> Callable[..., Vectors]:
    def make(data: Any, team: Team, *, period: Any = None) -> Vectors:
        return plain(data, team) if period is None else periodic(data, team, period)

    return make


euclidean = _or_periodic(EuclideanVectors, PeriodicEuclidean)
manhattan = _or_periodic(ManhattanVectors, PeriodicManhattan)
