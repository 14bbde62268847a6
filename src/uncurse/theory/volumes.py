"""Where the volume is, and what it takes to fill it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, xlog1py

from uncurse._native import Array
from uncurse.theory.values import from_log, power, within


def cell_count(values: ArrayLike, d: ArrayLike, *, log10: bool = False) -> Any:
    """Count the cells of a grid that has v values along each of d axes.

    Args:
        values: The number of values v along an axis, at least 1.
        d: The dimension, at least 1.
        log10: Whether to return the base-10 logarithm, which stays finite where the value would not.

    Returns:
        The count, vᵈ.

    Raises:
        ValueError: An argument is outside its range.

    Example:
        >>> from uncurse import theory
        >>> print(theory.cell_count(10, 3).round(4))
        1000.0
    """
    return power(within(values, "values", 1), within(d, "d", 1), log10)


def edge_length(share: ArrayLike, d: ArrayLike) -> Any:
    """Find the edge of a cube that holds a given share of the unit cube.

    Args:
        share: The share of the volume, from 0 to 1.
        d: The dimension, at least 1.

    Returns:
        The length, share^(1/d).

    Raises:
        ValueError: An argument is outside its range.

    Example:
        >>> from uncurse import theory
        >>> print(theory.edge_length(0.01, 10).round(4))
        0.631
    """
    return within(share, "share", 0, 1) ** (1 / within(d, "d", 1))


def ball_volume(d: ArrayLike, *, log10: bool = False) -> Any:
    """Compute the volume of the unit ball.

    Args:
        d: The dimension, at least 1.
        log10: Whether to return the base-10 logarithm, which stays finite where the value would not.

    Returns:
        The volume, π^(d/2) / Γ(d/2 + 1).

    Raises:
        ValueError: An argument is outside its range.

    Example:
        >>> from uncurse import theory
        >>> print(theory.ball_volume(3).round(4))
        4.1888
    """
    return from_log(_log_volume(within(d, "d", 1)), log10)


def ball_share(d: ArrayLike, *, log10: bool = False) -> Any:
    """Compute the share of a cube that the largest ball inside it fills.

    Args:
        d: The dimension, at least 1.
        log10: Whether to return the base-10 logarithm, which stays finite where the value would not.

    Returns:
        The share, `ball_volume(d)` / 2ᵈ.

    Raises:
        ValueError: An argument is outside its range.

    Example:
        >>> from uncurse import theory
        >>> print(theory.ball_share(10).round(4))
        0.0025
    """
    d = within(d, "d", 1)
    return from_log(_log_volume(d) - d * np.log(2), log10)


def core_share(radius: ArrayLike, d: ArrayLike, *, log10: bool = False) -> Any:
    """Compute the share of the unit ball that lies within a radius of its centre.

    Args:
        radius: The radius, from 0 to 1.
        d: The dimension, at least 1.
        log10: Whether to return the base-10 logarithm, which stays finite where the value would not.

    Returns:
        The share, radiusᵈ.

    Raises:
        ValueError: An argument is outside its range.

    Example:
        >>> from uncurse import theory
        >>> print(theory.core_share(0.9, 20).round(4))
        0.1216
    """
    return power(within(radius, "radius", 0, 1), within(d, "d", 1), log10)


def shell_share(thickness: ArrayLike, d: ArrayLike) -> Any:
    """Compute the share of the unit ball that lies in its outer shell.

    Args:
        thickness: The thickness ε of the shell, from 0 to 1.
        d: The dimension, at least 1.

    Returns:
        The share, 1 − (1 − ε)ᵈ.

    Raises:
        ValueError: An argument is outside its range.

    Example:
        >>> from uncurse import theory
        >>> print(theory.shell_share(0.01, 100).round(4))
        0.634
    """
    return -np.expm1(xlog1py(within(d, "d", 1), -within(thickness, "thickness", 0, 1)))


def shell_share_bound(thickness: ArrayLike, d: ArrayLike) -> Any:
    """Bound `shell_share` from below.

    Args:
        thickness: The thickness ε of the shell, from 0 to 1.
        d: The dimension, at least 1.

    Returns:
        The bound, 1 − exp(−εd).

    Raises:
        ValueError: An argument is outside its range.

    Example:
        >>> from uncurse import theory
        >>> print(theory.shell_share_bound(0.01, 100).round(4))
        0.6321
    """
    return -np.expm1(-within(thickness, "thickness", 0, 1) * within(d, "d", 1))


def neighbor_radius(k: ArrayLike, n: ArrayLike, d: ArrayLike, *, density: ArrayLike = 1) -> Any:
    """Estimate the distance to the k-th nearest of n points, away from any boundary.

    Args:
        k: The rank of the neighbour, at least 1.
        n: The number of points, at least 1.
        d: The dimension, at least 1.
        density: The probability density around the query, above 0.

    Returns:
        The distance T at which k/n = density · V(d) · Tᵈ, where V is `ball_volume`.

    Raises:
        ValueError: An argument is outside its range.

    Example:
        >>> from uncurse import theory
        >>> print(theory.neighbor_radius(1, 1000, 10).round(4))
        0.4564
    """
    k, n, d = within(k, "k", 1), within(n, "n", 1), within(d, "d", 1)
    return np.exp((np.log(k / n / within(density, "density", 0, ends=False)) - _log_volume(d)) / d)


def data_factor(d: ArrayLike, shrink: ArrayLike = 2, *, log10: bool = False) -> Any:
    """Compute how many times as much data it takes to bring neighbours nearer.

    Args:
        d: The intrinsic dimension, at least 0.
        shrink: How many times nearer they are to be, above 0.
        log10: Whether to return the base-10 logarithm, which stays finite where the value would not.

    Returns:
        The factor, shrinkᵈ.

    Raises:
        ValueError: An argument is outside its range.

    Example:
        >>> from uncurse import theory
        >>> print(theory.data_factor(10).round(4))
        1024.0
    """
    return power(within(shrink, "shrink", 0, ends=False), within(d, "d", 0), log10)


def _log_volume(d: Array) -> Array:
    return d / 2 * np.log(np.pi) - gammaln(d / 2 + 1)
