"""Finds whole numbers that float64 would round."""

from typing import Any

import numpy as np

EXACT = 2**53  # Up to here, float64 holds every whole number.


def reaches_limit(values: Any) -> bool:
    """Tell whether any of Arrow's numbers is so large that a whole number may have been rounded to it."""
    numbers = np.asarray(values)  # NumPy finds the ends several times faster than Arrow.
    return bool(np.fmax.reduce(numbers, initial=0) >= EXACT or np.fmin.reduce(numbers, initial=0) <= -EXACT)


def is_rounded(values: Any) -> Any:
    """Tell which of NumPy's whole numbers lie beyond the range that float64 holds exactly."""
    return (values > EXACT) | (values < -EXACT)
