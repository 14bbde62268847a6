"""Draws the points on which a projection, cells or codes are fitted."""

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.search.engine.projection import Projection, padded
from uncurse.spaces.dense.rows import spaced_sample
from uncurse.spaces.dense.vectors import EuclideanSpace

_FRAME_SAMPLE = 127


def choose_frame(space: EuclideanSpace) -> Projection:
    """Choose an origin amid the data and a scale that makes its spread 1, by robust medians."""
    count = min(len(space), _FRAME_SAMPLE // (1 if space.width < 512 else 4))
    sample = spaced_sample(space.items, count)
    origin = np.partition(sample, count // 2, axis=0)[count // 2].copy()
    lengths = np.sort(np.linalg.norm(sample - origin, axis=1))
    lengths = lengths[lengths > 0]
    spread = lengths[(len(lengths) - 1) // 2] if len(lengths) else np.linalg.norm(origin)
    return Projection(space, origin, 1 / float(spread or 1))


def draw(projection: Projection, count: int, team: Team, rng: np.random.Generator) -> Array:
    """Return the points of random items, in random order."""
    space = projection.space
    ids = rng.choice(len(space), min(count, len(space)), replace=False).astype(np.int32)
    points = np.empty((len(ids), padded(projection.width)), np.float32)

    def fill(part: slice) -> None:
        points[part] = projection(space.items, ids[part])[0]

    team.run(fill, team.split(len(ids), most=projection.rows_at_once, least=256))
    return points


def clip_outliers(points: Array) -> Array:
    """Pull far outliers in towards the origin, so that they steer no mean and no axis."""
    lengths = np.sqrt(np.einsum("ij,ij->i", points, points))
    limit = 2 * np.quantile(lengths, 0.95, method="lower")
    far = lengths > limit
    points[far] *= (limit / lengths[far])[:, np.newaxis]
    return points
