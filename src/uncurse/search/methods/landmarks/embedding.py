"""Gives each item a point, by its distances to a few landmarks. Near items have near points."""

from typing import Any, NamedTuple

import numpy as np

from uncurse import _pca
from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.search.engine.job import measure_together
from uncurse.spaces.base import Space

_WHITENING = 0.6  # the share of the way to equal variances: the first axes would drown the rest
_LEAST_VARIANCE = 1e-4  # of the largest, beyond which an axis is not stretched further


class Embedding(NamedTuple):
    landmarks: Array  # int32
    distances: Array  # (items, landmarks)
    largest: float  # distances are cut off here, as some may be infinite
    mean: Array
    axes: Array

    def points(self, distances: Array) -> Array:
        return np.einsum(
            "ij,jk->ik", np.minimum(distances, self.largest) / self.largest - self.mean, self.axes
        )


def to_landmarks(space: Space[Any], queries: Any, landmarks: Array, team: Team, share: float = 0) -> Array:
    """Measure every query against each of the landmarks."""
    rows = np.arange(space.size(queries), dtype=np.int32)
    if space.symmetric and queries is space.items:  # long runs of one item suit a batch function
        found = measure_together(
            space, queries, landmarks.repeat(len(rows)), np.tile(rows, len(landmarks)), team, share
        )
        return found.reshape(len(landmarks), len(rows)).T
    found = measure_together(
        space, queries, rows.repeat(len(landmarks)), np.tile(landmarks, len(rows)), team, share
    )
    return found.reshape(len(rows), len(landmarks))


def embedded(space: Space[Any], count: int, team: Team, rng: np.random.Generator, share: float) -> Embedding:
    """Draw each landmark in proportion to its distance from the earlier ones, so that they spread out."""
    landmarks, distances = np.empty(count, np.int32), np.empty((len(space), count))
    chances = np.ones(len(space))
    for number in range(count):
        landmarks[number] = rng.choice(len(space), p=chances / chances.sum())
        distances[:, [number]] = to_landmarks(space, space.items, landmarks[[number]], team, share / count)
        usable = distances[:, : number + 1][distances[:, : number + 1] < np.inf]
        largest = 2 * float(np.quantile(usable, 0.99)) or 1.0 if usable.size else 1.0
        chances = (distances[:, : number + 1].min(axis=1).clip(0, largest) / largest) ** 2 + 1e-12
        chances[landmarks[: number + 1]] = 0
    scaled = np.minimum(distances, largest) / largest
    squares, axes = _pca.from_scatter(_pca.scatter([scaled - scaled.mean(axis=0)]))
    stretch = (squares / (squares[0] or 1) + _LEAST_VARIANCE) ** (-_WHITENING / 2)
    return Embedding(landmarks, distances, largest, scaled.mean(axis=0), axes * stretch)
