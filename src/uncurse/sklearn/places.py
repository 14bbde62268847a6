"""Converts the radians of scikit-learn's haversine to the degrees that an index takes."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from uncurse._native import Array

_LIMITS = {"latitude": (np.pi / 2, "±π/2"), "longitude": (2 * np.pi, "±2π")}
_ROUNDING = 1 + 1e-6  # float32 rounds π up


def in_degrees(places: Any) -> Array:
    """Convert rows of a latitude and a longitude. Values that can only be degrees are refused."""
    radians = np.asarray(places.toarray() if issparse(places) else places, np.float64)
    if radians.shape[1] != 2:
        raise ValueError(
            f"Under haversine a row is a latitude and a longitude, not {radians.shape[1]:,} values."
        )
    for values, (name, (limit, span)) in zip(radians.T, _LIMITS.items(), strict=True):
        for row in np.flatnonzero(np.abs(values) > limit * _ROUNDING)[:1]:
            raise ValueError(
                f"Row {row} of X has a {name} of {values[row]:g}, outside {span}. The estimators take "
                "radians, with the latitude first: pass numpy.radians(X)."
            )
    latitudes, longitudes = np.degrees(radians).T
    longitudes = np.where(np.abs(longitudes) > 180, (longitudes + 180) % 360 - 180, longitudes)
    return np.column_stack([latitudes.clip(-90, 90), longitudes])
