"""The graph in which no item finds one of its own group, or one near it in the order of ids.

The search itself passes over excluded pairs. Where each item has very many, listing them would cost more than
the search; so the items are halved, each half is joined by itself, and then searches the other.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse.search import arguments
from uncurse.search.api import promise, searching
from uncurse.search.engine.collectors import Nearest
from uncurse.search.engine.exclusions import GROUP, TIME, Exclusions
from uncurse.search.plan import pooled
from uncurse.search.planning.request import Request
from uncurse.search.results import Matches, Neighbors
from uncurse.search.store.labels import Labels
from uncurse.search.store.snapshot import Snapshot

_MOST_PASSED_OVER = 512  # excluded items for each query, on average


def exclusions_of(whole: Snapshot, groups: Any, window: Any) -> Exclusions | None:
    """Check `exclude_same` and `exclude_within`, and return None if neither was given."""
    return (
        None
        if groups is None and window is None
        else exclusions_among(whole.labels, whole.ids(), groups, window)
    )


def exclusions_among(labels: Labels, ids: Array, groups: Any, window: Any) -> Exclusions | None:
    if groups is None and window is None:
        return None
    window = 0 if window is None else arguments.whole_number(window, "exclude_within", least=0)
    numbers = ids if groups is None else _numbered(labels.of_each(groups, "exclude_same", ids), ids)
    keys = np.column_stack([numbers, ids]).astype(np.int32)
    return Exclusions(keys, keys, min(window, arguments.MAX_ITEMS))


def _numbered(groups: Array, ids: Array) -> Array:
    values = groups.tolist()
    for item, value in zip(ids.tolist(), values, strict=True):
        if value is None or (value == value) is not True:  # pandas's NA is equal to nothing, and NaN unequal
            raise ValueError(f"exclude_same has no group for item {item}. Give it one, or one of its own.")
    numbers: dict[Any, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values], np.int64)


def most_neighbors(exclusions: Exclusions) -> int:
    """Return how many items are left for the item that has the fewest."""
    return int((len(exclusions.items) - _excluded_counts(exclusions)).min(initial=len(exclusions.items)))


def _excluded_counts(exclusions: Exclusions) -> Array:
    """Count, for each item, those that it excludes, itself included."""
    groups, times = exclusions.items.astype(np.int64).T

    def near(keys: Array, window: int) -> Array:
        ordered = np.sort(keys)
        return ordered.searchsorted(keys + window, "right") - ordered.searchsorted(keys - window)

    return near(groups, 0) + near(times, exclusions.window) - near(groups << 33 | times, exclusions.window)


def graph(whole: Snapshot, k: int, exclusions: Exclusions, places: Array | None, recall: float) -> Neighbors:
    """Find the k nearest permitted items of the items at these places, or of all. Each must have so many."""
    space, ids = whole.newest, whole.ids()
    if places is not None:
        queries, own = space.take(space.items, places), places.astype(np.int32)
        request = Request.of(
            "knn", space, queries, k=k, recall=recall, own=own, exclusions=exclusions.of_queries(places)
        )
        return replace(promise.neighbors(whole, request), query_ids=ids[places])
    found = _joined_without_surplus(whole, k, exclusions, recall)
    indices, distances = (each.reshape(whole.size, k) for each in (ids[found.indices], found.distances))
    return Neighbors(
        indices, distances, found.evaluations, ids, whole.next_id, plan=found.plan, recall=found.recall
    )


def _joined_without_surplus(whole: Snapshot, k: int, exclusions: Exclusions, recall: float) -> Matches:
    """Join the items that someone may find. The later copies of a common item only search those."""
    space, keys, originals = whole.newest, exclusions.items, whole.segments[0].duplicates.originals
    if originals is None or space.opaque or not k:
        return _joined(whole, k, exclusions, recall)
    # Ties go to the lower id. So many copies are enough, whichever window and group are excluded.
    enough = k + 2 * exclusions.window + 1
    kept = np.flatnonzero(_earlier_equals(originals.astype(np.int64) << 32 | keys[:, GROUP]) < enough)
    kept = kept[_earlier_equals(originals[kept]) < 2 * enough]
    if not len(surplus := np.setdiff1d(np.arange(whole.size), kept)):
        return _joined(whole, k, exclusions, recall)
    part, between = whole.part(kept), Exclusions(keys[kept], keys[surplus], exclusions.window)
    request = Request.of(
        "knn", space, space.take(space.items, surplus), k=k, recall=recall, exclusions=between
    )
    merger = _Merger(whole, k)
    merger.take(_joined(part, k, between._replace(queries=between.items), recall), kept, kept)
    merger.take(promise.matches(part, request), surplus, kept)
    return merger.matches()


def _earlier_equals(values: Array) -> Array:
    order, counts = np.argsort(values, kind="stable"), np.empty(len(values), np.int64)
    counts[order] = np.arange(len(values)) - values[order].searchsorted(values[order])
    return counts


class _Merger:
    """Keeps each item's k nearest, from searches between parts of the items."""

    def __init__(self, whole: Snapshot, k: int) -> None:
        self._whole = whole
        self.collector = Nearest(np.full(whole.size, np.inf), k)
        self._parts = list[Matches]()

    def take(self, found: Matches, rows: Array, places: Array) -> None:
        owners = rows.repeat(np.diff(found.offsets)).astype(np.int32)
        self.collector.offer(owners, places[found.indices].astype(np.int32), found.distances, False)
        self.collector.evaluations[rows] += found.evaluations - np.diff(found.offsets)
        self._parts += [found] * bool(found.entries)

    def matches(self) -> Matches:
        parts = self._parts
        return replace(
            self.collector.matches(self._whole.unwatched().preferences.new_team("")),
            plan=searching.combined([each.plan for each in parts[::-1]]),
            recall=pooled([each.recall for each in parts], [each.entries for each in parts]),
        )


def _joined(whole: Snapshot, k: int, exclusions: Exclusions, recall: float) -> Matches:
    """Return, in places, at most k for each item."""
    counts, space = _excluded_counts(exclusions), whole.newest
    if not k or (counts == whole.size).all():
        return Matches(np.zeros(whole.size + 1, np.int64), counts[:0], np.empty(0), np.zeros_like(counts))
    # A user's function is never called for an excluded pair, and each half would need pivots of its own.
    if counts.mean() <= _MOST_PASSED_OVER or space.opaque or not whole.segments[0].planner.is_free:
        request = Request.join("knn", space, k=min(k, whole.size - 1), recall=recall, exclusions=exclusions)
        return promise.matches(whole, request)
    merger = _Merger(whole, k)
    halves = [(places, whole.part(places), exclusions.items[places]) for places in _halves(exclusions)]
    for places, half, keys in halves:
        merger.take(_joined(half, k, Exclusions(keys, keys, exclusions.window), recall), places, places)
    for (rows, own, queries), (places, other, keys) in (halves, halves[::-1]):
        radii, between = merger.collector.thresholds[rows], Exclusions(keys, queries, exclusions.window)
        request = Request.of(
            "knn",
            space,
            own.newest.items,
            k=min(k, other.size),
            radii=radii,
            recall=recall,
            exclusions=between,
        )
        merger.take(promise.matches(other, request), rows, places)
    return merger.matches()


def _halves(exclusions: Exclusions) -> tuple[Array, Array]:
    """Halve the items between two groups, if those are what excludes most; or else by their order."""
    groups = exclusions.items[:, GROUP]
    sizes = np.bincount(np.unique(groups, return_inverse=True)[1])
    if sizes @ sizes / len(groups) > 2 * exclusions.window:
        last = np.unique(groups)[np.abs(sizes.cumsum()[:-1] - len(groups) / 2).argmin()]
        is_first = groups <= last
    else:
        is_first = exclusions.items[:, TIME] < exclusions.items[len(groups) // 2, TIME]
    return np.flatnonzero(is_first), np.flatnonzero(~is_first)
