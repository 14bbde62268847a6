"""`deduplicate`: keeps one of each set of copies, and finds leaks from another set."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import kernel
from uncurse._text import plural
from uncurse.datasets.dataset import Dataset
from uncurse.measures.duplicates import take_census
from uncurse.measures.frames import set_aside
from uncurse.measures.results import Result, figure
from uncurse.measures.subject import MetricChoice, Subject
from uncurse.measures.targets import checked_column
from uncurse.search import arguments
from uncurse.search.api import joins, promise
from uncurse.search.index import Index
from uncurse.search.planning.request import Request
from uncurse.search.results import Matches, ResultTooLargeError
from uncurse.search.store.snapshot import Snapshot
from uncurse.spaces.tables.coding import as_numbers
from uncurse.tasks.gap import NEIGHBORS, gap_in
from uncurse.tasks.items import items_of, names_of
from uncurse.tasks.results import ByItem

NONE = -1
_SHOWN = 3  # pairs on each side of the radius
_MOST_PROBED = 20_000  # items
_PAIRS_EACH, _PAIRS_ANYWAY = 16, 1 << 18


@dataclass(frozen=True, repr=False)
class Pair(Result):
    """Two items, and how far apart they are.

    Attributes:
        left: The id of one.
        right: The id of the other.
        distance: Their distance.
    """

    left: int
    right: int
    distance: float

    def __str__(self) -> str:
        return f"{self.left} and {self.right}, {figure(self.distance)} apart"


@dataclass(frozen=True, repr=False, eq=False)
class Deduplication(ByItem):
    """What `deduplicate` decided. Arrays other than `kept` have a value for each item, in the order of `ids`.

    Attributes:
        ids: The ids of the items.
        names: Their labels, or None.
        kept: The ids of the items to keep, ascending. No two of them lie within the radius.
        duplicate_of: For a dropped item, the id of the nearest kept one; otherwise −1.
        leak_of: For an item that was dropped as a leak, the id of its nearest in `against`; otherwise −1.
        distances: A dropped item's distance to that one; otherwise NaN.
        radius: The largest distance between duplicates.
        radius_from: "given"; "gap" if it was proposed; or "no gap", which leaves exact copies alone to drop.
        inside: Where no radius was given, the farthest few `Pair`s within it.
        outside: And the nearest few beyond it.
        conflicts: The ids of the dropped copies whose target differs from that of the item that was kept.
    """

    kept: Array
    duplicate_of: Array
    leak_of: Array
    distances: Array
    radius: float
    radius_from: str
    inside: list[Pair]
    outside: list[Pair]
    conflicts: Array

    @property
    def dropped(self) -> Array:
        """The ids of the items that are not kept, ascending."""
        return self.ids[~np.isnan(self.distances)]

    def __str__(self) -> str:
        copies, leaks = (int(np.sum(each != NONE)) for each in (self.duplicate_of, self.leak_of))
        dropped = plural(copies, "duplicate") + f" and {plural(leaks, 'leak')}" * bool(leaks)
        reason = {
            "given": f"The radius is {self.radius:g}.",
            "gap": f"The radius, {figure(self.radius)}, lies in a gap that chance would not leave.",
            "no gap": "No gap sets near copies apart from the rest, so only exact copies are dropped.",
        }
        lines = [
            f"Kept {len(self.kept):,} of {len(self.ids):,} items, and dropped {dropped}.",
            reason[self.radius_from],
        ]
        if len(self.conflicts):
            whose = f"For {len(self.conflicts):,} of the duplicates, the kept item has another target"
            lines.insert(1, f"{whose}, which may be the wrong one: {self._listed(self.conflicts)}")
        for side, pairs in (("Just within it", self.inside), ("Just beyond it", self.outside)):
            lines += [
                f"{side}: {self._listed(np.array([each.left, each.right]))} ({figure(each.distance)})"
                for each in pairs
            ]
        return "\n".join(lines)

    def columns(self, entries: Array) -> dict[str, Array]:
        places = np.where(
            self.duplicate_of[entries] == NONE, entries, self.ids.searchsorted(self.duplicate_of[entries])
        )
        status = np.select([self.leak_of[entries] != NONE, places != entries], ["leak", "duplicate"], "kept")
        distances = np.nan_to_num(self.distances[entries], posinf=np.inf)
        return {
            "item": self._items(entries),
            "status": status,
            "original": self._items(places),
            "distance": distances,
        }


def deduplicate(
    data: Any,
    radius: float | None = None,
    metric: MetricChoice = None,
    keep: Any = None,
    against: Any = None,
    target: Any = None,
    *,
    recall: float = 1,
    metric_params: Mapping[str, Any] | None = None,
    workers: int = -1,
) -> Deduplication:
    """Drop each item that lies within a radius of one that is kept. No chain of copies drops any more.

    Args:
        data: Whatever `Index` takes, or an `Index`, which brings its own metric and threads.
        radius: The largest distance between duplicates. By default one is proposed from a gap in the
            distances; and if there is none, only exact copies are dropped.
        metric: A metric, as `Index` takes it; by default the usual one for the data.
        keep: Which copy to keep: "first", which is the default, or "last"; or the one with the highest of a
            number for each item, which may be given as the name of a data frame's column.
        against: Another set, such as the training set, or an `Index` of it under the same metric. Items
            within the radius of one of those are dropped first, as leaks.
        target: A value for each item, or the name of that column of a data frame; by default a `Dataset`'s.
            It only serves to report the copies that disagree on it.
        recall: Below 1, pairs are found approximately, so that a few copies may be left.
        metric_params: Keyword arguments of the metric.
        workers: The number of threads; -1 means every core that is allowed.

    Returns:
        A `Deduplication`.

    Raises:
        ValueError: An argument is invalid, or the data holds values that the metric cannot measure.

    Example:
        >>> import uncurse
        >>> result = uncurse.deduplicate([0, 1, 2, 9], radius=1)
        >>> result.kept, result.duplicate_of
        (array([0, 2, 3]), array([-1,  0, -1, -1]))
    """
    is_order = keep is None or (isinstance(keep, str) and keep in ("first", "last"))
    target = data.target if target is None and isinstance(data, Dataset) else target
    data, scores, target = set_aside(data, keep=None if is_order else keep, target=target)
    subject, recall = items_of(data, metric, metric_params, workers), arguments.recall(recall)
    subject = subject if radius else subject.for_finding_copies()
    order = np.arange(len(subject))[:: -1 if is_order and keep == "last" else 1]
    if scores is not None:
        given = checked_column(scores, subject.labels, "keep")
        if (scores := given if given.dtype.kind in "iuMm" else as_numbers(given)) is None:
            raise TypeError(f'keep must be "first", "last" or a number for each item, not {given[0]!r}.')
        order = len(order) - 1 - np.argsort(scores[::-1], kind="stable")[::-1]
    target = None if target is None else checked_column(target, subject.labels)
    others = None if against is None else _other_set(subject, against)
    ids, names = names_of(subject)
    source, inside, outside = "given", list[Pair](), list[Pair]()
    if radius is None:
        radius, source, inside, outside = propose(subject, others, recall)
    threshold = arguments.join_threshold(radius, subject.space, inclusive=True)

    duplicate_of = np.full(len(ids), NONE)
    leak_of = np.full(len(ids), NONE)
    distances = np.full(len(ids), np.nan)
    if others is not None and len(others):
        found = _nearest(others._state, subject.space, order, threshold, recall)
        is_leak = np.diff(found.offsets) > 0
        leak_of[order[is_leak]], distances[order[is_leak]] = others.own_ids(found.indices), found.distances
        order = order[~is_leak]
    kept, conflicts = np.sort(_kept(subject._state, order, threshold, recall)), ids[:0]
    if len(dropped := np.setdiff1d(order, kept)):
        found = _nearest(subject._state.part(kept), subject.space, dropped, threshold, 1)
        duplicate_of[dropped], distances[dropped] = ids[kept[found.indices]], found.distances
        if target is not None:
            conflicts = ids[dropped[target[dropped] != target[kept[found.indices]]]]
    return Deduplication(
        ids,
        names,
        ids[kept],
        duplicate_of,
        leak_of,
        distances,
        float(radius),
        source,
        inside,
        outside,
        conflicts,
    )


def _other_set(subject: Subject, against: Any) -> Subject:
    if not isinstance(against, Index):
        return subject.of_queries(against)
    if (other := Subject(against)).space.metric != subject.space.metric:
        raise ValueError(
            f"against is an index under {other.space.metric}, but the data is under {subject.space.metric}."
        )
    if against._treatment is not None:
        from joblib import hash as digest

        own, theirs = subject.index._treatment, against._treatment
        if own is None or digest(own.saved(), coerce_mmap=True) != digest(theirs.saved(), coerce_mmap=True):
            raise ValueError("against is an index through another treatment than the data's. Give its rows.")
        subject = Subject(subject.index._over(subject.space))
        subject.index._treatment = None  # the other index's rows have been treated already
    alike = subject.of_queries(other.space.originals())
    alike._ids = other._ids
    return alike


def _nearest(state: Snapshot, space: Any, places: Array, radius: float, recall: float) -> Matches:
    queries, radii = space.take(space.items, places), np.full(len(places), radius)
    return promise.matches(state, Request.of("knn", space, queries, k=1, radii=radii, recall=recall))


def _kept(whole: Snapshot, order: Array, threshold: float, recall: float) -> Array:
    """Go through the items in this order, and keep each that has no kept one within the threshold."""
    places = np.sort(order)
    part = whole if len(order) == whole.size else whole.part(places)
    ranks = np.empty(len(order), np.int64)
    ranks[places.searchsorted(order)] = np.arange(len(order))
    firsts = np.unique(joins.originals_within(part, 0)[ranks.argsort()], return_index=True)[1]
    if len(firsts) < len(order):
        return _kept(whole, order[np.sort(firsts)], threshold, recall)
    try:
        pairs = joins.pairs(part, threshold, _PAIRS_EACH * len(order) + _PAIRS_ANYWAY, recall)
    except ResultTooLargeError:  # so settle a few, and drop at once all that those cover
        first, rest = np.split(order, [len(order) // 4])
        first = _kept(whole, first, threshold, recall)
        found = _nearest(whole.part(np.sort(first)), whole.newest, rest, threshold, recall)
        return np.r_[first, _kept(whole, rest[np.diff(found.offsets) == 0], threshold, recall)]
    earlier, later = np.sort([ranks[pairs.left], ranks[pairs.right]], axis=0)
    by_earlier, is_kept = earlier.argsort(), np.ones(len(order), bool)
    _drop(earlier[by_earlier], later[by_earlier], is_kept)
    return order[is_kept]


@kernel
def _drop(earlier: Array, later: Array, is_kept: Array) -> None:
    for pair in range(earlier.size):
        if is_kept[earlier[pair]]:
            is_kept[later[pair]] = False


def propose(
    subject: Subject, others: Subject | None, recall: float
) -> tuple[float, str, list[Pair], list[Pair]]:
    """Return a radius, where it is from, and pairs on both sides of it."""
    rng, reported = np.random.default_rng(0), subject.geometry.reported
    census = take_census(subject, rng)
    copies = np.flatnonzero(census.originals != np.arange(len(subject)))
    # Rounding may have parted copies a little, as it does under cosine.
    exact = float(reported(subject.distances(census.originals[copies], copies)).max(initial=0))
    distinct = subject.subset(census.distinct)
    if len(distinct) < 2:
        return exact, "no gap", [], []
    graph = distinct.graph(NEIGHBORS, distinct.sample(distinct.afford(_MOST_PROBED, 1000), rng), recall)
    distances = graph.distances[:, :NEIGHBORS]
    if others is not None and len(others):
        theirs = distinct.subset(graph.centers).nearest_in(others, min(NEIGHBORS, len(others)))
        distances = np.sort(np.hstack([distances, theirs]), axis=1)[:, :NEIGHBORS]
    gap = gap_in(distances)
    radius = exact if gap is None else max(float(reported(gap)), exact)

    ids, lengths = subject.own_ids(census.distinct), reported(graph.distances[:, 0])
    ends = np.sort([ids[graph.centers], ids[graph.ids[:, 0]]], axis=0)
    order = np.argsort(lengths, kind="stable")
    cut = int(lengths[order].searchsorted(radius, "right"))
    inside, outside = (
        list(dict.fromkeys(Pair(*ends[:, row].tolist(), float(lengths[row])) for row in rows))[:_SHOWN]  # type: ignore[call-arg]
        for rows in (order[:cut][::-1][: 2 * _SHOWN], order[cut : cut + 2 * _SHOWN])
    )
    return radius, "no gap" if gap is None else "gap", inside, outside
