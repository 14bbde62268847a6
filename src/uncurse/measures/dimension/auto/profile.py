"""Dimension against scale."""

from typing import Any

import numpy as np
from scipy.special import betaincinv, digamma

from uncurse._native import Array
from uncurse.measures.dimension.neighborhoods import Neighborhoods
from uncurse.measures.dimension.result import Profile

_SPHERES = np.geomspace(0.25, 16_384, 49)


def profile_of(levels: list[Neighborhoods]) -> Profile:
    """Estimate the dimension at each scale from the distances at ranks 2j and j, as Gride does."""
    items = len(levels[0].subject)
    columns: list[tuple[Any, ...]] = []
    for level in levels:
        size = len(level.subject)
        logs = np.log(np.maximum(level.distances(level.k), 1e-300))
        for rank in (2**power for power in range(level.k.bit_length() - 1)):
            neighbors = rank * items / size
            if (columns and neighbors < 1.4 * columns[-1][1]) or (rank > 1 and 4 * rank > size):
                continue
            step = max(np.mean(logs[:, 2 * rank - 1] - logs[:, rank - 1]), 1e-9)
            radius = np.exp(np.median(logs[:, rank - 1]))
            growth = (digamma(2 * rank) - digamma(rank)) / step
            columns.append((radius, neighbors, growth, _as_on_a_sphere(step, rank, size)))
    return Profile(*np.array(columns).T)


def _as_on_a_sphere(step: float, rank: int, size: int) -> Array:
    """A squared chord of the d-sphere follows Beta(d/2, d/2), so its neighbour distances are known."""
    shares = np.exp(digamma([[rank], [2 * rank]]) - digamma(size))
    inner, outer = np.log(betaincinv(_SPHERES / 2, _SPHERES / 2, shares)) / 2
    return np.exp(np.interp(-np.log(step), -np.log(outer - inner), np.log(_SPHERES)))
