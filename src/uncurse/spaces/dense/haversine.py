"""Great-circle distance between latitudes and longitudes. A chord is never longer than its arc."""

import math
import re
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper
from uncurse._native.simd import Code, Memory, Value, emitted
from uncurse._native.threads import Team
from uncurse.spaces.base import Geometry
from uncurse.spaces.dense.rows import Rows, as_float64, as_rows, difference_sum, pairwise
from uncurse.spaces.dense.vectors import EuclideanSpace, Transformed

EARTH_RADIUS = 6371.0088  # kilometres: the mean radius
_LIMITS = {"latitude": 90, "longitude": 180}
_SPELLINGS = {"latitude": r"lat(itude)?s?", "longitude": r"(lon|long|lng|longitude)s?"}


def is_longitude_first(columns: Sequence[Any] | None) -> bool | None:
    """Tell from the names of two columns, such as `pickup_lng` or `decimalLatitude`, which is which.

    Returns None if they don't say.
    """
    if columns is None or len(columns) != 2:
        return None
    first, second = (_coordinate_named(str(column)) for column in columns)
    if first is not None and first == second:
        raise ValueError(
            f"Under haversine a row is a latitude and a longitude, but both {columns[0]!r} and "
            f"{columns[1]!r} name a {first}."
        )
    return None if first is second is None else first == "longitude" or second == "latitude"


def _coordinate_named(name: str) -> str | None:
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    for coordinate, spelling in _SPELLINGS.items():
        if any(re.fullmatch(spelling, word) or coordinate in word for word in words):
            return coordinate
    return "longitude" if "x" in words else "latitude" if "y" in words else None  # as maps have them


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


class HaversineVectors(Transformed, EuclideanSpace):
    metric, keeps_columns, coordinate_cost = "haversine", False, 4
    _radius: float
    _settings = (*Transformed._settings, "_radius")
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

    def _restored_items(self, saved: Mapping[str, Any]) -> Rows:
        items = super()._restored_items(saved)
        if "given" in saved or not is_longitude_first(self.columns):
            return items
        # Format 1 took the first column for the latitude, whatever its name.
        x, y, z = as_float64(items, slice(None)).T
        angles = np.degrees(np.column_stack([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)]))
        return as_rows(self._map(angles, 0, "saved items"))

    def _map(self, values: Array, first_row: int, role: str) -> Array:
        from scipy.special import cosdg, sindg  # exact at the poles and the date line

        values = values[:, ::-1] if is_longitude_first(self.columns) else values
        for row, column in np.argwhere(np.abs(values) > list(_LIMITS.values()))[:1]:
            name, limit = list(_LIMITS.items())[column]
            raise ValueError(
                f"Row {first_row + row} of the {role} has a {name} of {values[row, column]:g}, outside "
                f"±{limit}. Give degrees, with the latitude first unless the data's columns are named."
            )
        latitudes, longitudes = values.T
        across = cosdg(latitudes)
        axes = [across * cosdg(longitudes), across * sindg(longitudes), sindg(latitudes)]
        return self._radius * np.column_stack(axes)
