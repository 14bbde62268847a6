"""Levina and Bickel's likelihood, pooled over the items: MacKay and Ghahramani (2005), "Comments on
'Maximum likelihood estimation of intrinsic dimension'"."""

import numpy as np

from uncurse._native import Array
from uncurse.measures.dimension.neighborhoods import Neighborhoods


def _inverses(near: Neighborhoods, k: int) -> Array:
    distances = near.distances(k)
    return np.log(distances[:, -1:] / distances[:, :-1]).mean(axis=1)


def estimate(near: Neighborhoods, *, k: int = 20) -> float:
    return 1 / _inverses(near, k).mean()


def local(near: Neighborhoods, *, k: int = 20) -> Array:
    """Pool the likelihood over each item and its neighbours, which about halves an estimate's scatter."""
    inverses = _inverses(near, k)
    return (k + 1) / (inverses + inverses[near.graph.ids[:, :k]].sum(axis=1))
