"""The method of moments: Amsaleg et al. (2018), "Extreme-value-theoretic estimation of local intrinsic
dimensionality", Data Mining and Knowledge Discovery 32."""

from uncurse._native import Array
from uncurse.measures.dimension.neighborhoods import Neighborhoods


def local(near: Neighborhoods, *, k: int = 100) -> Array:
    distances = near.distances(k)
    means = distances.mean(axis=1)
    return means / (distances[:, -1] - means)
