"""Where the volume is, and what it takes to fill it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, xlog1py

from uncurse._native import Array
from uncurse.theory.values import from_log, power, within


def cell_count(values: ArrayLike, d: ArrayLike, *, log10: bool = False) -> Any:
    """The cells of a grid with so many values along each axis: vᵈ."""
    return power(within(values, "values", 1), within(d, "d", 1), log10)


def edge_length(share: ArrayLike, d: ArrayLike) -> Any:
    """The edge of a cube that holds this share of the unit cube: share^(1/d)."""
    return within(share, "share", 0, 1) ** (1 / within(d, "d", 1))


def ball_volume(d: ArrayLike, *, log10: bool = False) -> Any:
    """Of the unit ball: π^(d/2) / Γ(d/2 + 1)."""
    return from_log(_log_volume(within(d, "d", 1)), log10)


def ball_share(d: ArrayLike, *, log10: bool = False) -> Any:
    """The share of a cube that the largest ball inside it fills."""
    d = within(d, "d", 1)
    return from_log(_log_volume(d) - d * np.log(2), log10)


def core_share(radius: ArrayLike, d: ArrayLike, *, log10: bool = False) -> Any:
    """The share of the unit ball that lies within this radius: radiusᵈ."""
    return power(within(radius, "radius", 0, 1), within(d, "d", 1), log10)


def shell_share(thickness: ArrayLike, d: ArrayLike) -> Any:
    """The share of the unit ball in its outer shell: 1 − (1 − ε)ᵈ."""
    return -np.expm1(xlog1py(within(d, "d", 1), -within(thickness, "thickness", 0, 1)))


def shell_share_bound(thickness: ArrayLike, d: ArrayLike) -> Any:
    """A lower bound on `shell_share`: 1 − exp(−εd)."""
    return -np.expm1(-within(thickness, "thickness", 0, 1) * within(d, "d", 1))


def neighbor_radius(k: ArrayLike, n: ArrayLike, d: ArrayLike, *, density: ArrayLike = 1) -> Any:
    """The distance T to the k-th of n points, away from any boundary: k/n = density · V(d) · Tᵈ."""
    k, n, d = within(k, "k", 1), within(n, "n", 1), within(d, "d", 1)
    return np.exp((np.log(k / n / within(density, "density", 0, ends=False)) - _log_volume(d)) / d)


def data_factor(d: ArrayLike, shrink: ArrayLike = 2, *, log10: bool = False) -> Any:
    """How many times the data it takes to bring neighbours `shrink` times nearer: shrinkᵈ."""
    return power(within(shrink, "shrink", 0, ends=False), within(d, "d", 0), log10)


def _log_volume(d: Array) -> Array:
    return d / 2 * np.log(np.pi) - gammaln(d / 2 + 1)
