"""Levina and Bickel (2004), "Maximum likelihood estimation of intrinsic dimension", NIPS 17."""

import numpy as np

from uncurse._native import Array
from uncurse.measures.dimension.neighborhoods import Neighborhoods


def local(near: Neighborhoods, *, k: int | tuple[int, int] = (10, 20), unbiased: bool = False) -> Array:
    """Average the estimates over the range `k`, ends included. `unbiased` puts k − 2 for k − 1."""
    ranks = np.arange(np.min(k), np.max(k) + 1)
    if unbiased and ranks[0] < 3:
        raise ValueError(f"k must be at least 3 with unbiased=True, not {ranks[0]}.")
    distances = near.distances(ranks[-1])
    logs = np.log(distances / distances[:, -1:])
    sums = ranks * logs[:, ranks - 1] - logs.cumsum(axis=1)[:, ranks - 1]
    return np.mean((ranks - 1 - unbiased) / sums, axis=1)
