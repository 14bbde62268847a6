"""Why pivots fail in high dimension (Volnyansky and Pestov, SISAP 2009)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from uncurse.theory.values import from_log, within


def query_cost(pivots: ArrayLike, n: ArrayLike, discarded: ArrayLike) -> Any:
    """The distances that a query computes: k + n − discarded."""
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
    """The largest share of the items that k pivots discard, on average: 2kC·exp(−c·r²·d/4), or 1.

    `factor` C and `rate` c are those of the space's concentration, μ{|f − M| > ε} < C·exp(−c·ε²·d). The
    defaults hold for the unit sphere in d + 2 coordinates. The Hamming cube, with distance as a
    share of its bits, has C = 2 and c = 2.
    """
    k, r, d = within(pivots, "pivots", 1), within(radius, "radius", 0), within(d, "d", 1)
    scale, decay = within(factor, "factor", 0, ends=False), within(rate, "rate", 0)
    return from_log(np.minimum(np.log(2 * k * scale) - decay * r**2 * d / 4, 0), log10)


def vc_dimension(family: str, d: ArrayLike) -> Any:
    """Of "half-spaces", "balls" or axis-aligned "boxes" in d coordinates."""
    d = within(d, "d", 1)
    return _choose({"half-spaces": d + 1, "balls": d + 1, "boxes": 2 * d}, family)


def pivot_vc_dimension(metric: str, d: ArrayLike, pivots: ArrayLike) -> Any:
    """An upper bound for the sets that k pivots discard, under "euclidean", "chebyshev" or "hamming"."""
    d, k = within(d, "d", 1), within(pivots, "pivots", 1)
    each = {"euclidean": 8 * d + 12, "chebyshev": 16 * d + 4, "hamming": 8 * d + 8 * np.log2(d) + 4}
    return k * _choose(each, metric) * np.log(6 * k)


def deviation_probability(n: ArrayLike, vc: ArrayLike, epsilon: ArrayLike, *, log10: bool = False) -> Any:
    """A bound on the chance that some set's share of n points is off its measure by more than ε.

    It is 4·(2en/Δ)^Δ·exp(−n·ε²/8) for a family of VC dimension Δ, or 1.
    """
    n, epsilon = within(n, "n", 1), within(epsilon, "epsilon", 0)
    shattered = np.minimum(within(vc, "vc", 1), 2 * n)  # Sauer's lemma holds only this far
    log = np.log(4) + shattered * (1 + np.log(2 * n / shattered)) - n * epsilon**2 / 8
    return from_log(np.minimum(log, 0), log10)


def _choose(values: dict[str, Any], name: str) -> Any:
    if name not in values:
        raise ValueError(f"There is no formula for {name!r}. Choose from: {', '.join(values)}.")
    return values[name]
