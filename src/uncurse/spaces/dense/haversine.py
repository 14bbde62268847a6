"""Great-circle distance between latitudes and longitudes. A chord is never longer than its arc."""

import math
from numbers import Real
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper
from uncurse._native.simd import Code, Memory, Value, emitted
from uncurse._native.threads import Team
from uncurse.spaces.base import Geometry
from uncurse.spaces.dense.rows import Rows, difference_sum, pairwise
from uncurse.spaces.dense.vectors import EuclideanSpace, Mapped

EARTH_RADIUS = 6371.0088  # kilometres: the mean radius
_LIMITS = {"latitude": 90, "longitude": 180}


@emitted("float64")
def _chord(code: Code, query: Memory, items: Any, item: Value) -> Value:
    return difference_sum(code, query, items, item, lambda gap: gap * gap).sqrt()


@helper
def _distance(query: Array, factor: float, items: Rows, item: int, radius: float) -> float:
    sine = _chord(query, items, item) / (2 * radius)
    if sine < 0.7:
        return 2 * radius * math.asin(sine)
    # Near the antipode the chord hardly changes, so measure from there.
    for axis in range(3):
        query[axis] = -query[axis]
    cosine = _chord(query, items, item) / (2 * radius)
    for axis in range(3):
        query[axis] = -query[axis]
    return 2 * radius * math.atan2(sine, cosine)


class HaversineVectors(Mapped, EuclideanSpace):
    metric, keeps_columns, coordinate_cost = "haversine", False, 4
    _radius: float
    _settings = (*Mapped._settings, "_radius")
    kernel = staticmethod(pairwise(_distance))

    def __init__(self, data: Any, team: Team, *, radius: float = EARTH_RADIUS) -> None:
        if not isinstance(radius, Real) or not 1e-100 < float(radius) < 1e100:
            raise ValueError(f"The radius of haversine must be a number above 0, not {radius!r}.")
        self._radius = float(radius)
        super().__init__(data, team)

    def _hold(self, items: Rows) -> None:
        self.parameter, self.geometry = self._radius, Geometry(slack=1e-15 * self._radius)
        super()._hold(items)

    def _fit(self, items: Rows) -> None:
        if self.width != 2:
            raise ValueError(
                f"Under haversine a row is a latitude and a longitude, not {self.width:,} values."
            )
        self.width = 3

    def _map(self, values: Array, first_row: int, role: str) -> Array:
        from scipy.special import cosdg, sindg  # exact at the poles and the date line

        for row, column in np.argwhere(np.abs(values) > list(_LIMITS.values()))[:1]:
            name, limit = list(_LIMITS.items())[column]
            raise ValueError(
                f"Row {first_row + row} of the {role} has a {name} of {values[row, column]:g}, outside "
                f"±{limit}. Give degrees, with the latitude first."
            )
        latitudes, longitudes = values.T
        across = cosdg(latitudes)
        axes = [across * cosdg(longitudes), across * sindg(longitudes), sindg(latitudes)]
        return self._radius * np.column_stack(axes)
