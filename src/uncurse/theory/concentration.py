"""Concentration of measure."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betaincc, betaln, poch

from uncurse.theory.values import from_log, within


def sphere_concentration(epsilon: ArrayLike, d: ArrayLike, *, log10: bool = False) -> Any:
    """The share of the sphere Sᵈ, in d + 1 coordinates, beyond an angle ε from a hemisphere.

    No set of measure ½ leaves more: α(ε) = ½·I(cos²ε; d/2, ½).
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
    """The normal bound on `sphere_concentration`: ½·exp(−(d − 1)·ε²/2)."""
    return from_log(-(within(d, "d", 1) - 1) * within(epsilon, "epsilon", 0) ** 2 / 2 - np.log(2), log10)


def mean_sphere_distance(coordinates: ArrayLike, *, projected_to: ArrayLike | None = None) -> Any:
    """Between uniform points of the unit sphere in so many coordinates; or between their first few."""
    half = within(coordinates, "coordinates", 1) / 2
    kept = half if projected_to is None else np.minimum(within(projected_to, "projected_to", 1) / 2, half)
    return np.sqrt(2) * poch(half - 0.25, 0.25) / poch(half, 0.25) * poch(kept, 0.5) / poch(half, 0.5)


def near_orthogonality(n: ArrayLike, d: ArrayLike) -> tuple[Any, Any]:
    """The least length of n uniform points of the unit ball, and the largest size of their inner products.

    They are 1 − 2·ln(n)/d and √(6·ln(n)/(d − 1)), with probability 1 − O(1/n) (Blum, Hopcroft and Kannan,
    Foundations of Data Science, Theorem 2.8).
    """
    log, d = np.log(within(n, "n", 1)), within(d, "d", 2)
    return 1 - 2 * log / d, np.sqrt(6 * log / (d - 1))


def particles_needed(variance: ArrayLike, *, log10: bool = False) -> Any:
    """About how many importance samples keep one weight from taking over: exp(variance / 2).

    `variance` is that of the log-likelihood, which is taken to be normal.
    """
    return from_log(within(variance, "variance", 0) / 2, log10)
