"""Concentration of measure."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincc, betaln, poch

from uncurse.theory.values import from_log, within


def sphere_concentration(epsilon: ArrayLike, d: ArrayLike, *, log10: bool = False) -> Any:
    """Compute the share of the sphere Sᵈ that lies beyond an angle ε from a hemisphere.

    This is the concentration function: no set of measure ½ leaves more.

    Args:
        epsilon: The angle ε in radians, at least 0.
        d: The dimension of the sphere, at least 1. It lies in d + 1 coordinates.
        log10: Whether to return the base-10 logarithm, which stays finite where the value would not.

    Returns:
        The share, α(ε) = ½·I(cos²ε; d/2, ½), where I is the regularised incomplete beta function.

    Raises:
        ValueError: An argument is outside its range.

    Example:
        >>> from uncurse import theory
        >>> print(theory.sphere_concentration(0.2, 100).round(4))
        0.0227
    """
    angle, half = np.minimum(within(epsilon, "epsilon", 0), np.pi / 2), within(d, "d", 1) / 2
    share = betaincc(0.5, half, np.sin(angle) ** 2) / 2
    if not log10:
        return share
    # Where that underflows: with x = cos²ε·exp(−t/half), the integral is of exp(−t) times a smooth function.
    nodes, weights = np.polynomial.laguerre.laggauss(24)
    with np.errstate(divide="ignore"):
        log_x = np.log1p(-(np.sin(angle) ** 2))
        integral = (-np.expm1(log_x[..., np.newaxis] - nodes / half[..., np.newaxis])) ** -0.5 @ weights
        far_out = half * log_x + np.log(integral / (2 * half)) - betaln(half, 0.5)
        return from_log(np.where(share > 1e-200, np.log(share), far_out), True)


def sphere_concentration_bound(epsilon: ArrayLike, d: ArrayLike, *, log10: bool = False) -> Any:
    """Bound `sphere_concentration` from above, by a normal tail.

    Args:
        epsilon: The angle ε in radians, at least 0.
        d: The dimension of the sphere, at least 1. It lies in d + 1 coordinates.
        log10: Whether to return the base-10 logarithm, which stays finite where the value would not.

    Returns:
        The bound, ½·exp(−(d − 1)·ε²/2).

    Raises:
        ValueError: An argument is outside its range.

    Example:
        >>> from uncurse import theory
        >>> print(theory.sphere_concentration_bound(0.2, 100).round(4))
        0.069
    """
    return from_log(-(within(d, "d", 1) - 1) * within(epsilon, "epsilon", 0) ** 2 / 2 - np.log(2), log10)


def mean_sphere_distance(coordinates: ArrayLike, *, projected_to: ArrayLike | None = None) -> Any:
    """Compute the mean distance between two uniform points of the unit sphere.

    Args:
        coordinates: The number of coordinates that the sphere lies in, at least 1.
        projected_to: How many of the first coordinates to measure, at least 1; by default all.

    Returns:
        The mean Euclidean distance, which tends to √2 if every coordinate is kept.

    Raises:
        ValueError: An argument is outside its range.

    Example:
        >>> from uncurse import theory
        >>> print(theory.mean_sphere_distance(3).round(4))
        1.3333
    """
    half = within(coordinates, "coordinates", 1) / 2
    kept = half if projected_to is None else np.minimum(within(projected_to, "projected_to", 1) / 2, half)
    return np.sqrt(2) * poch(half - 0.25, 0.25) / poch(half, 0.25) * poch(kept, 0.5) / poch(half, 0.5)


def near_orthogonality(n: ArrayLike, d: ArrayLike) -> tuple[Any, Any]:
    """Bound the lengths and inner products of n uniform points of the unit ball.

    The bounds hold with probability 1 − O(1/n) (Blum, Hopcroft and Kannan, Foundations of Data Science,
    Theorem 2.8).

    Args:
        n: The number of points, at least 1.
        d: The dimension, at least 2.

    Returns:
        The least length, 1 − 2·ln(n)/d, and the largest size of an inner product, √(6·ln(n)/(d − 1)).

    Raises:
        ValueError: An argument is outside its range.

    Example:
        >>> from uncurse import theory
        >>> length, product = theory.near_orthogonality(100, 1000)
        >>> print(f"{length:.3f} {product:.3f}")
        0.991 0.166
    """
    log, d = np.log(within(n, "n", 1)), within(d, "d", 2)
    return 1 - 2 * log / d, np.sqrt(6 * log / (d - 1))


def particles_needed(variance: ArrayLike, *, log10: bool = False) -> Any:
    """Estimate how many importance samples keep one weight from taking over.

    Args:
        variance: The variance of the log-likelihood, which is taken to be normal; at least 0.
        log10: Whether to return the base-10 logarithm, which stays finite where the value would not.

    Returns:
        The number of samples, exp(variance / 2).

    Raises:
        ValueError: An argument is outside its range.

    Example:
        >>> from uncurse import theory
        >>> print(theory.particles_needed(10).round(4))
        148.4132
    """
    return from_log(within(variance, "variance", 0) / 2, log10)
