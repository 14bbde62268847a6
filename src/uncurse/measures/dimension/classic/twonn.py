"""Facco, d'Errico, Rodriguez and Laio (2017), "Estimating the intrinsic dimension of datasets by a minimal
neighborhood information", Scientific Reports 7."""

import numpy as np

from uncurse.measures.dimension.neighborhoods import Neighborhoods


def estimate(near: Neighborhoods, *, discard: float = 0.1) -> float:
    """Fit the slope of −log(1 − F) on log(r₂/r₁), without the largest share `discard` of the ratios."""
    first, second = near.distances(2).T
    kept = min(int(len(first) * (1 - discard)), len(first) - 1)
    logs = np.sort(np.log(second / first))[:kept]
    return -logs @ np.log1p(-np.arange(1, kept + 1) / len(first)) / (logs @ logs)
