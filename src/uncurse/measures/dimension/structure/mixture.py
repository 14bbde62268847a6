"""Proposes how to divide items into parts that may differ in dimension. Their own estimates then decide."""

import itertools

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from uncurse._native import Array
from uncurse.measures.dimension.neighborhoods import Neighborhoods

LEAST_SHARE, FEWEST_MEMBERS = 0.04, 50
_MOST_PARTS = 6
_RANK, _LINKS, _ROUNDS = 24, 16, 12
_BANDWIDTH = 0.02  # in the logarithm of the dimension, as the next is
_APART = 0.08
_PEAK = 0.125  # half its width
_VALLEY = 0.45  # of the lower peak


def by_local_dimension(near: Neighborhoods) -> list[Array]:
    """Divide the items at the valleys of their local dimensions. The search must be around every item."""
    logs = np.log(np.maximum(near.distances(_RANK), 1e-300))
    local = -np.log(np.maximum((logs[:, -1:] - logs[:, :-1]).mean(axis=1), 1e-3))

    # Where two parts meet they differ in density, so a neighbour counts for less as its radius differs.
    ids, radii = near.graph.ids[:, :_LINKS], logs[:, _LINKS - 1]
    weights = np.exp(-3 * np.abs(radii[ids] - radii[:, np.newaxis]))
    for _ in range(_ROUNDS):
        local = (local + (weights * local[ids]).sum(axis=1)) / (1 + weights.sum(axis=1))
    return _large(np.searchsorted(_valleys(local), local))


def by_component(near: Neighborhoods) -> list[Array]:
    """Divide the items where no neighbours join them, which noise does not hide."""
    ids = near.graph.ids[:, :_LINKS]
    links = csr_array(
        (np.ones(ids.size), ids.ravel(), np.arange(len(ids) + 1) * ids.shape[1]), (len(ids),) * 2
    )
    return _large(connected_components(links, directed=False)[1])


def _valleys(values: Array) -> Array:
    from scipy.ndimage import gaussian_filter1d

    edges = np.arange(values.min() - 0.2, values.max() + 0.2, _BANDWIDTH / 4)
    density = gaussian_filter1d(np.histogram(values, edges)[0].astype(float), 4)
    is_peak = np.r_[False, (density[1:-1] > density[:-2]) & (density[1:-1] >= density[2:]), False]
    peaks: list[int] = []
    for peak in sorted(np.flatnonzero(is_peak).tolist(), key=lambda place: -density[place]):
        if np.mean(np.abs(values - edges[peak]) < _PEAK) > LEAST_SHARE / 2 and all(
            abs(edges[peak] - edges[other]) > _APART
            and density[min(peak, other) : max(peak, other)].min() < _VALLEY * density[peak]
            for other in peaks
        ):
            peaks.append(peak)
    return np.array([edges[a + density[a:b].argmin()] for a, b in itertools.pairwise(sorted(peaks))])


def _large(labels: Array) -> list[Array]:
    """List the members of the parts that are large enough to measure, if those hold most of the items."""
    sizes = np.bincount(labels)
    large = np.flatnonzero(sizes >= max(FEWEST_MEMBERS, LEAST_SHARE * len(labels)))
    if not 2 <= len(large) <= _MOST_PARTS or sizes[large].sum() < 0.8 * len(labels):
        return []
    return [np.flatnonzero(labels == label) for label in large]
