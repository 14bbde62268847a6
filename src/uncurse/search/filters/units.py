"""Converts between a metric's distances and Euclidean ones, always to the safe side."""

import math
from typing import NamedTuple

from uncurse._native.jit import helper

_SAFETY = 2.0**-20  # outweighs the rounding of a true distance, and a few float32 roundings after it


class Units(NamedTuple):
    """A space's `Gauge`, and the factor by which a filter has scaled the coordinates."""

    squared: bool
    slack: float
    scale: float = 1.0


@helper
def to_reach(threshold: float, units: Units) -> float:
    """No item within the threshold has coordinates further away than this."""
    distance = max(threshold, 0.0) + units.slack
    return (math.sqrt(2 * distance) if units.squared else distance) * units.scale * (1 + _SAFETY)


@helper
def to_bound(euclidean: float, units: Units) -> float:
    """No item whose coordinates are this far away is nearer than this in the metric."""
    distance = max(euclidean * ((1 - _SAFETY) / units.scale), 0.0)
    return max((distance * distance / 2 if units.squared else distance) - units.slack, 0.0)
