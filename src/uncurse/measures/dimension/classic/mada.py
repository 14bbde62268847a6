"""Farahmand, Szepesvári and Audibert (2007), "Manifold-adaptive dimension estimation", ICML."""

import numpy as np

from uncurse._native import Array
from uncurse.measures.dimension.neighborhoods import Neighborhoods


def local(near: Neighborhoods, *, k: int = 20) -> Array:
    distances = near.distances(k)
    return np.log(k / (k // 2)) / np.log(distances[:, -1] / distances[:, k // 2 - 1])
