"""Fukunaga and Olsen (1971), "An algorithm for finding intrinsic dimensionality of data", IEEE Transactions
on Computers 20."""

import numpy as np

from uncurse._native import Array
from uncurse.measures.components import principal_variances
from uncurse.measures.dimension.neighborhoods import Neighborhoods, centered_products


def estimate(near: Neighborhoods, *, threshold: float = 0.05) -> float:
    """Count the principal variances of the whole data that exceed `threshold` of the largest."""
    near.subject.require_coordinates("lpca")
    variances = principal_variances(near.subject, near.centers)
    return float(np.sum(variances > threshold * variances[0]))


def local(near: Neighborhoods, *, k: int = 100, threshold: float = 0.05) -> Array:
    def count(radii: Array, between: Array) -> Array:
        variances = np.linalg.eigvalsh(centered_products(between))
        return np.sum(variances > threshold * variances[:, -1:], axis=1, dtype=float)

    return near.map(count, k)
