"""Finds whole numbers that float64 would round."""

from typing import Any

EXACT = 2**53  # Up to here, float64 holds every whole number.


def reaches_limit(values: Any) -> bool:
    """Tell whether any of Arrow's numbers is so large that a whole number may have been rounded to it."""
    import pyarrow.compute as pc

    ends = pc.min_max(values).as_py()
    return ends["min"] is not None and max(-ends["min"], ends["max"]) >= EXACT


def is_rounded(values: Any) -> Any:
    """Tell which of NumPy's whole numbers lie beyond the range that float64 holds exactly."""
    return (values > EXACT) | (values < -EXACT)
