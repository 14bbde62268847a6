"""Converts between a space's distances and a filter's, always to the safe side."""

import math
from typing import NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper, kernel
from uncurse.spaces.base import Geometry

_SAFETY = 2.0**-20  # outweighs a few float32 roundings
_FURTHEST = 2.0**55  # beyond any two points, yet its square is a float32


class Units(NamedTuple):
    """Units convert a space's distances to those of its true metric, as a filter has scaled them."""

    squared: bool
    slack: float
    scale: float

    @classmethod
    def of(cls, geometry: Geometry, scale: float = 1.0) -> "Units":
        return cls(geometry.squared, geometry.slack, scale * (1 + 2 * geometry.rtol))

    def scaled_radii(self, thresholds: Array) -> Array:
        _fill_scaled_radii(thresholds, self, scaled_radii := np.empty(len(thresholds)))
        return scaled_radii


@helper
def to_scaled_radius(threshold: float, units: Units) -> float:
    """Return the filter's distance beyond which no item is within the threshold."""
    distance = max(threshold, 0.0) + units.slack
    return (math.sqrt(2 * distance) if units.squared else distance) * units.scale * (1 + _SAFETY)


@helper
def to_short_radius(threshold: float, units: Units) -> np.float32:
    """Return the scaled radius as a float32, for filters whose points are."""
    return np.float32(min(to_scaled_radius(threshold, units), _FURTHEST))


@helper
def to_bound(filtered: float, units: Units) -> float:
    """Return a lower bound on the space's distance to an item that is this far away for the filter."""
    distance = max(filtered * ((1 - _SAFETY) / units.scale), 0.0)
    return max((distance * distance / 2 if units.squared else distance) - units.slack, 0.0)


@kernel
def _fill_scaled_radii(thresholds: Array, units: Units, out: Array) -> None:
    for place in range(out.size):
        out[place] = to_scaled_radius(thresholds[place], units)
