"""Albergante, Bac and Zinovyev (2019), "Estimating the effective dimension of large biological datasets
using Fisher separability analysis", IJCNN."""

import numpy as np
from scipy.special import lambertw

from uncurse.measures.components import principal_components
from uncurse.measures.dimension.neighborhoods import Neighborhoods
from uncurse.measures.subject import NotApplicableError

_COSINES = np.arange(0.6, 1, 0.02)


def estimate(near: Neighborhoods, *, threshold: float = 0.1) -> float:
    """Find the dimension of the sphere whose points are as often within a narrow angle of each other.

    The data is first whitened on the components whose variance exceeds `threshold` of the largest.
    """
    near.subject.require_coordinates("fisher")
    components = principal_components(near.subject, near.centers)
    width = int(np.sum(components.variances > threshold * components.variances[0]))
    points = components.project(near.subject, near.centers, width) / np.sqrt(components.variances[:width])
    points = points[points.any(axis=1)]
    sphere = near.subject.of_points(points / np.linalg.norm(points, axis=1, keepdims=True))
    everyone = np.arange(len(points))

    reached = _COSINES[1 - sphere.graph(1, everyone).distances.min() ** 2 / 2 >= _COSINES]
    if not len(reached):
        raise NotApplicableError("fisher finds every item separable from all others, so it needs more items.")
    cosine = reached[np.argmin(np.abs(reached - 0.9 * reached[-1]))]
    share = sphere.count(everyone, np.sqrt(2 - 2 * cosine)).mean() / (len(points) - 1)
    decay = -np.log1p(-(cosine**2))
    return lambertw(decay / (2 * np.pi * share**2 * cosine**2 * (1 - cosine**2))).real / decay
