"""DBSCAN (Ester et al. 1996) in linear memory."""

import numpy as np

from uncurse._native import Array
from uncurse.search import arguments
from uncurse.search.api import chunks, promise, spanning
from uncurse.search.index import Index
from uncurse.search.planning.request import Request
from uncurse.tasks.hierarchy import NOISE

_AT_ONCE = 1 << 21  # matches
_LONGEST_LIST = 128


def dbscan(
    index: Index, radius: float, min_samples: int, weights: Array | None, recall: float
) -> tuple[Array, Array]:
    """Return each item's cluster, and the core items. A border item joins the first cluster in reach."""
    whole, recall = index._whole(), arguments.recall(recall)
    space, count = whole.newest, whole.size
    threshold, labels = arguments.join_threshold(radius, space, inclusive=True), np.full(count, NOISE)
    sizes, k = chunks.Sizes(_AT_ONCE), min(min_samples, count) - 1
    if weights is None and 0 < k <= _LONGEST_LIST:  # a core item is known by its first few neighbours
        totals = 1 + np.diff(
            promise.matches(whole, Request.join("knn", space, threshold, k=k, recall=recall)).offsets
        )
    elif weights is None and not k:
        totals = np.ones(count)
    else:
        totals, weights = np.zeros(count), np.ones(count) if weights is None else weights
        for first, found in chunks.matches(
            whole, Request.of("range", space, space.items, radii=np.full(count, threshold)), sizes
        ):
            rows = np.arange(len(found)).repeat(np.diff(found.offsets))
            totals[first : first + len(found)] = np.bincount(rows, weights[found.indices], len(found))
    cores = np.flatnonzero(totals >= min_samples)
    if not len(cores):
        return labels, cores
    dense = whole if len(cores) == count else whole.part(cores)
    labels[cores] = groups = spanning.groups(dense, threshold)
    others = np.flatnonzero((totals < min_samples) & ((totals > 1) | (weights is not None)))
    request = Request.of(
        "range", space, space.take(space.items, others), radii=np.full(len(others), threshold)
    )
    for first, found in chunks.matches(dense, request, sizes):
        if len(rows := np.flatnonzero(np.diff(found.offsets))):
            labels[others[first + rows]] = np.minimum.reduceat(groups[found.indices], found.offsets[rows])
    return labels, cores
