"""Dimension against scale."""

from typing import Any

import numpy as np
from scipy.special import betaincinv, digamma

from uncurse._native import Array
from uncurse.measures.dimension.neighborhoods import Neighborhoods
from uncurse.measures.dimension.result import Profile

_SPHERES = np.geomspace(0.25, 16_384, 49)


def profile_of(searches: list[Neighborhoods]) -> Profile:
    """Estimate the dimension at each scale from the distances at ranks 2j and j, as Gride does."""
    items = len(searches[0].subject)
    columns: list[tuple[Any, ...]] = []
    for search in searches:
        size, distances = len(search.subject), search.distances(search.k)
        for rank in (2**power for power in range(search.k.bit_length() - 1)):
            neighbors = rank * items / size
            if (columns and neighbors < 1.4 * columns[-1][1]) or (rank > 1 and 4 * rank > size):
                continue
            inner, outer = np.log(np.maximum(distances[:, [rank - 1, 2 * rank - 1]], 1e-300)).T
            step = max(np.mean(outer - inner), 1e-9)
            growth = (digamma(2 * rank) - digamma(rank)) / step
            columns.append((np.exp(np.median(inner)), neighbors, growth, _as_on_a_sphere(step, rank, size)))
    return Profile(*np.array(columns).T)


def _as_on_a_sphere(step: float, rank: int, size: int) -> Array:
    """A squared chord of the d-sphere follows Beta(d/2, d/2), so its neighbour distances are known."""
    shares = np.exp(digamma([[rank], [2 * rank]]) - digamma(size))
    inner, outer = np.log(betaincinv(_SPHERES / 2, _SPHERES / 2, shares)) / 2
    return np.exp(np.interp(-np.log(step), -np.log(outer - inner), np.log(_SPHERES)))
