"""Arguments in, and results out."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from uncurse._native import Array


def within(value: ArrayLike, name: str, least: float, most: float = np.inf, *, ends: bool = True) -> Array:
    """Convert an argument to float64, and refuse it outside a range. `ends` includes the limits."""
    values = np.asarray(value, np.float64)
    is_valid = (least <= values) & (values <= most) if ends else (least < values) & (values < most)
    if not is_valid.all():
        low, high = ("at least", "at most") if ends else ("above", "below")
        span = f"{low} {least:g}" + f" and {high} {most:g}" * (most < np.inf)
        raise ValueError(f"{name} must be {span}, not {values[~is_valid].flat[0]:g}.")
    return values


def from_log(log: Array, log10: bool) -> Any:
    with np.errstate(over="ignore"):
        return log / np.log(10) if log10 else np.exp(log)


def power(base: Array, exponent: Array, log10: bool) -> Any:
    with np.errstate(over="ignore", divide="ignore"):
        return exponent * np.log10(base) if log10 else base**exponent
