"""DBSCAN (Ester et al. 1996) in linear memory."""

from collections.abc import Iterator

import numpy as np

from uncurse._native import Array
from uncurse.search import arguments
from uncurse.search.api import chunks, promise, spanning
from uncurse.search.index import Index
from uncurse.search.planning.request import Request
from uncurse.search.results import Matches
from uncurse.search.store.snapshot import Snapshot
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
    totals = _totals(whole, threshold, min_samples, weights, recall)
    cores = np.flatnonzero(totals >= min_samples)
    if not len(cores):
        return labels, cores
    dense = whole if len(cores) == count else whole.part(cores)
    labels[cores] = groups = spanning.groups(dense, threshold)
    others = np.flatnonzero((totals < min_samples) & ((totals > 1) | (weights is not None)))
    request = Request.of(
        "range", space, space.take(space.items, others), radii=np.full(len(others), threshold)
    )
    for first, found in chunks.matches(dense, request, chunks.Sizes(_AT_ONCE)):
        if len(rows := np.flatnonzero(np.diff(found.offsets))):
            labels[others[first + rows]] = np.minimum.reduceat(groups[found.indices], found.offsets[rows])
    return labels, cores


def _totals(whole: Snapshot, threshold: float, enough: int, weights: Array | None, recall: float) -> Array:
    """Add up the weights within the threshold of each item, but only until they are sure to be `enough`."""
    space, count, k = whole.newest, whole.size, min(enough, whole.size)
    if weights is not None:
        return _weighted_totals(whole, threshold, enough, weights)
    if k == 1:
        return np.ones(count)
    # A join measures each pair once, but only queries pass over masses of duplicates.
    if k <= _LONGEST_LIST and whole.segments[0].duplicates.originals is None:
        request = Request.join("knn", space, threshold, k=k - 1, recall=recall)
        return 1 + np.diff(promise.matches(whole, request).offsets)
    pieces = _nearest_within(whole, np.arange(count), threshold, k, recall)
    return np.maximum(np.concatenate([np.diff(found.offsets) for _, found in pieces]), 1)


def _weighted_totals(whole: Snapshot, threshold: float, enough: int, weights: Array) -> Array:
    """List ever more neighbours of the items that are still unsure."""
    totals, unsure = np.zeros(whole.size), np.arange(whole.size)
    sure = enough - weights[weights < 0].sum()  # every negative weight may yet come
    k = min(enough, _LONGEST_LIST)
    while len(unsure):
        k, left = min(k, whole.size), []
        for rows, found in _nearest_within(whole, unsure, threshold, k, 1):
            sizes = np.diff(found.offsets)
            totals[rows] = np.bincount(np.arange(len(rows)).repeat(sizes), weights[found.indices], len(rows))
            left.append(rows[(sizes == k) & (totals[rows] < sure) & (k < whole.size)])
        unsure, k = np.concatenate(left), 4 * k
    return totals


def _nearest_within(
    whole: Snapshot, items: Array, threshold: float, k: int, recall: float
) -> Iterator[tuple[Array, Matches]]:
    space = whole.newest
    for rows in np.array_split(items, min(-(-len(items) * k // _AT_ONCE), len(items))):
        queries, radii = space.take(space.items, rows), np.full(len(rows), threshold)
        yield rows, promise.matches(whole, Request.of("knn", space, queries, k=k, radii=radii, recall=recall))
