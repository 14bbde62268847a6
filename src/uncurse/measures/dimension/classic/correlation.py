"""Grassberger and Procaccia (1983), "Measuring the strangeness of strange attractors", Physica D 9."""

import numpy as np

from uncurse.measures.dimension.neighborhoods import Neighborhoods


def estimate(near: Neighborhoods, *, k: tuple[int, int] = (10, 20)) -> float:
    """Measure how the count of close pairs grows between the median distances at two ranks."""
    radii = np.median(near.graph.distances[:, np.array(k) - 1], axis=0)
    if near.edges is not None:  # counts jump at each tied value, and are true halfway between
        inner, outer = np.searchsorted(near.edges, radii)
        inner = min(inner, outer - 1)
        radii = near.edges[[inner, outer]]
    inner_pairs, outer_pairs = (near.subject.count(near.centers, radius).sum() for radius in radii)
    return np.log(outer_pairs / inner_pairs) / np.log(radii[1] / radii[0])
