"""Why pivots fail in high dimension (Volnyansky and Pestov, SISAP 2009)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from uncurse.theory.values import from_log, within


def query_cost(pivots: ArrayLike, n: ArrayLike, discarded: ArrayLike) -> Any:
    """Count the distances that a query of a pivot index computes.

    Args:
        pivots: The number of pivots k, at least 0.
        n: The number of items, at least 0.
        discarded: The number of items that the pivots rule out, at least 0.

    Returns:
        The count, k + n − discarded.

    Raises:
        ValueError: An argument is outside its range.

    Example:
        >>> from uncurse import theory
        >>> print(theory.query_cost(16, 1000, 900).round(4))
        116.0
    """
    return within(pivots, "pivots", 0) + within(n, "n", 0) - within(discarded, "discarded", 0)


def discard_bound(
    pivots: ArrayLike,
    radius: ArrayLike,
    d: ArrayLike,
    *,
    factor: float = 1,
    rate: float = 0.5,
    log10: bool = False,
) -> Any:
    """Bound the mean share of the items that k pivots discard.

    The constants are those of the space's concentration, μ{|f − M| > ε} < C·exp(−c·ε²·d). The defaults hold
    for the unit sphere in d + 2 coordinates. The Hamming cube, with distance as a share of its bits, has C =
    2 and c = 2.

    Args:
        pivots: The number of pivots k, at least 1.
        radius: The radius r of the query, at least 0.
        d: The dimension, at least 1.
        factor: The constant C, above 0.
        rate: The constant c, at least 0.
        log10: Whether to return the base-10 logarithm, which stays finite where the value would not.

    Returns:
        The bound, 2kC·exp(−c·r²·d/4), or 1 if that is less.

    Raises:
        ValueError: An argument is outside its range.

    Example:
        >>> from uncurse import theory
        >>> print(theory.discard_bound(16, 0.5, 200).round(4))
        0.0618
    """
    k, r, d = within(pivots, "pivots", 1), within(radius, "radius", 0), within(d, "d", 1)
    scale, decay = within(factor, "factor", 0, ends=False), within(rate, "rate", 0)
    return from_log(np.minimum(np.log(2 * k * scale) - decay * r**2 * d / 4, 0), log10)


def vc_dimension(family: str, d: ArrayLike) -> Any:
    """Give the Vapnik–Chervonenkis dimension of a family of sets in d coordinates.

    Args:
        family: "half-spaces", "balls", or "boxes", which are aligned with the axes.
        d: The dimension, at least 1.

    Returns:
        The VC dimension: d + 1, or 2d for boxes.

    Raises:
        ValueError: The family is unknown, or d is below 1.

    Example:
        >>> from uncurse import theory
        >>> print(theory.vc_dimension("balls", 10).round(4))
        11.0
    """
    d = within(d, "d", 1)
    return _choose({"half-spaces": d + 1, "balls": d + 1, "boxes": 2 * d}, family)


def pivot_vc_dimension(metric: str, d: ArrayLike, pivots: ArrayLike) -> Any:
    """Bound the VC dimension of the sets of items that k pivots discard.

    Args:
        metric: "euclidean", "chebyshev" or "hamming".
        d: The dimension, at least 1.
        pivots: The number of pivots k, at least 1.

    Returns:
        The upper bound, which grows as k·d·ln(6k).

    Raises:
        ValueError: The metric is unknown, or an argument is outside its range.

    Example:
        >>> from uncurse import theory
        >>> print(theory.pivot_vc_dimension("euclidean", 10, 4).round(4))
        1169.5238
    """
    d, k = within(d, "d", 1), within(pivots, "pivots", 1)
    each = {"euclidean": 8 * d + 12, "chebyshev": 16 * d + 4, "hamming": 8 * d + 8 * np.log2(d) + 4}
    return k * _choose(each, metric) * np.log(6 * k)


def deviation_probability(n: ArrayLike, vc: ArrayLike, epsilon: ArrayLike, *, log10: bool = False) -> Any:
    """Bound the chance that some set's share of n points is off its measure by more than ε.

    Args:
        n: The number of points, at least 1.
        vc: The VC dimension Δ of the family of sets, at least 1.
        epsilon: The deviation ε, at least 0.
        log10: Whether to return the base-10 logarithm, which stays finite where the value would not.

    Returns:
        The bound, 4·(2en/Δ)^Δ·exp(−n·ε²/8), or 1 if that is less.

    Raises:
        ValueError: An argument is outside its range.

    Example:
        >>> from uncurse import theory
        >>> print(theory.deviation_probability(90_000, 10, 0.1).round(4))
        0.0436
    """
    n, epsilon = within(n, "n", 1), within(epsilon, "epsilon", 0)
    shattered = np.minimum(within(vc, "vc", 1), 2 * n)  # Sauer's lemma holds only this far
    log = np.log(4) + shattered * (1 + np.log(2 * n / shattered)) - n * epsilon**2 / 8
    return from_log(np.minimum(log, 0), log10)


def _choose(values: dict[str, Any], name: str) -> Any:
    if name not in values:
        raise ValueError(f"There is no formula for {name!r}. Choose from: {', '.join(values)}.")
    return values[name]
