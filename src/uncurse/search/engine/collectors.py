"""Collectors hold the results of one call, and expose each query's threshold."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import kernel
from uncurse._native.threads import UNINTERRUPTED, Team
from uncurse.search.engine import top_k, union_find
from uncurse.search.engine.ranking import scratch_for, sort_runs, to_distance, to_ordinal
from uncurse.search.engine.shortlist import SKIP_ITSELF, SKIP_NONE, SKIP_UP_TO_ITSELF
from uncurse.search.results import Matches, Pairs

_SORTED_AT_ONCE = 1 << 16


class Collector(ABC):
    """A collector holds the answer. Threads may offer to it at once for different queries.

    They may read any threshold, since a stale one is only looser.
    """

    k: int | None = None  # offers that can lower a threshold, if any can
    heaviest = 0  # the most evaluations of a query in a recent offer, where thresholds can fall
    skip_in_join = SKIP_ITSELF
    patience = UNINTERRUPTED  # nanoseconds of measuring between two offers

    def __init__(self, thresholds: Array) -> None:
        self.thresholds = thresholds  # no item beyond its query's threshold can enter the answer
        self.evaluations = np.zeros(len(thresholds), np.int64)

    @abstractmethod
    def offer(self, rows: Array, ids: Array, distances: Array, mutual: bool) -> None:
        """Take measured pairs, and the arrays with them. A mutual pair counts for both its ends."""

    def worth_measuring(self, rows: Array, ids: Array) -> tuple[Array, Array]:
        """Return those of these pairs whose distance could change the answer."""
        return rows, ids

    def cutoffs(self, rows: Array) -> Array:
        """Return, for each row, the last id that can still enter at exactly its threshold."""
        return np.full(len(rows), top_k.NO_ITEM)

    def skip(self, *, joining: bool, mutual: bool) -> int:
        return self.skip_in_join if joining and not mutual else SKIP_NONE


class Nearest(Collector):
    """The k nearest items of each query, none beyond its first threshold."""

    k: int

    def __init__(self, thresholds: Array, k: int) -> None:
        super().__init__(thresholds)
        self.k, self._lists = k, top_k.empty_lists(len(thresholds), k)

    def offer(self, rows: Array, ids: Array, distances: Array, mutual: bool) -> None:
        self.heaviest = _tally(rows, self.evaluations)
        top_k.admit(self._lists, rows, ids, distances, self.thresholds)
        if mutual:
            top_k.admit(self._lists, ids, rows, distances, self.thresholds)

    def cutoffs(self, rows: Array) -> Array:
        return self._lists.states[rows, top_k.CUTOFF]

    def restart(self, rows: Array, thresholds: Array) -> None:
        self._lists.states[rows], self.thresholds[rows] = top_k.empty_lists(1, 1).states, thresholds

    def rows(self, team: Team) -> tuple[Array, Array]:
        """Return the ids and distances of each query's k nearest, where there was no first threshold."""
        ids, distances = self._sorted(team)
        if ids.size and self._lists.states[:, top_k.FILLED].min() < ids.shape[1]:
            raise ValueError("Some distances are NaN: the file that holds the data has been altered.")
        return ids, distances

    def _sorted(self, team: Team) -> tuple[Array, Array]:
        """Return the sorted ids and distances. Where a row is not full, the rest of it is undefined."""
        lists = self._lists
        if lists.pending.size:
            rows = np.flatnonzero(lists.states[:, top_k.WAITING]).astype(np.int32)

            def settle(part: slice) -> None:
                nothing = np.full(part.stop - part.start, np.nan)
                top_k.admit(lists, rows[part], rows[part], nothing, self.thresholds, settling=True)

            team.run(settle, team.share_out(len(rows), 3 * lists.ids.shape[1]))
        return lists.ids, _as_distances(lists.ordinals, lists.ordinals[:, :1])

    def matches(self, team: Team) -> Matches:
        ids, distances = self._sorted(team)
        counts = self._lists.states[:, top_k.FILLED]
        found = np.arange(ids.shape[1]) < counts[:, np.newaxis]
        return Matches(_offsets(counts), ids[found], distances[found], self.evaluations)


class Count(Collector):
    """How many items lie within each query's threshold."""

    def __init__(self, thresholds: Array) -> None:
        super().__init__(thresholds)
        self.counts = np.zeros(len(thresholds), np.int64)

    def offer(self, rows: Array, ids: Array, distances: Array, mutual: bool) -> None:
        kept = _keep_within(rows, ids, distances, mutual, self.thresholds, self.counts, self.evaluations)
        self._keep(rows[:kept], ids[:kept], distances[:kept])

    def _keep(self, rows: Array, ids: Array, distances: Array) -> None:
        """A count keeps nothing, so its memory is constant."""


class Linked(Count):
    """This collector finds the groups that a join's pairs connect, and keeps no pair."""

    skip_in_join = SKIP_UP_TO_ITSELF
    patience = 1e6  # each offer may spare the pairs that wait

    def __init__(self, thresholds: Array) -> None:
        super().__init__(thresholds)
        self.parents, self._lock = union_find.unlinked(len(thresholds)), threading.Lock()

    def worth_measuring(self, rows: Array, ids: Array) -> tuple[Array, Array]:
        rows, ids = rows.copy(), ids.copy()
        kept = union_find.keep_unlinked(self.parents, rows, ids)
        return rows[:kept], ids[:kept]

    def _keep(self, rows: Array, ids: Array, distances: Array) -> None:
        with self._lock:
            union_find.link(self.parents, rows, ids)


class Within(Count):
    """The items within each query's threshold. In a join, each pair once, under its smaller id."""

    skip_in_join = SKIP_UP_TO_ITSELF

    def __init__(self, thresholds: Array, check_size: Callable[[int], None]) -> None:
        super().__init__(thresholds)
        self._parts: list[tuple[Array, Array, Array]] = []
        self._size = 0
        self._lock = threading.Lock()
        self.check_size = check_size

    def _keep(self, rows: Array, ids: Array, distances: Array) -> None:
        if len(rows):
            with self._lock:
                self._size += len(rows)
                self.check_size(self._size)
            self._parts.append((rows.copy(), ids.copy(), distances.copy()))

    def mirrored(self) -> "Within":
        """List each pair of a finished join under both its ids."""
        for rows, ids, distances in self._parts.copy():
            np.add.at(self.counts, ids, 1)
            self._parts.append((ids, rows, distances))
        self._size *= 2
        return self

    def _gather(self) -> tuple[Array, Array, Array]:
        offsets = _offsets(self.counts)
        ends, ids, ordinals = offsets[:-1].copy(), *(np.empty(self._size, np.int64) for _ in range(2))
        while self._parts:
            _scatter(*self._parts.pop(), ends, ids, ordinals)
        return offsets, ids, ordinals

    def matches(self, team: Team) -> Matches:
        offsets, ids, ordinals = self._gather()
        _sort(ordinals, ids, offsets, team)
        return Matches(offsets, ids, _as_distances(ordinals, ordinals), self.evaluations)

    def pairs(self, team: Team) -> Pairs:
        offsets, right, ordinals = self._gather()
        _sort(right, ordinals, offsets, team)
        distances = _as_distances(ordinals, ordinals)
        left = np.repeat(np.arange(len(self.counts), dtype=np.int64), self.counts)
        return Pairs(left, right, distances, int(self.evaluations.sum()), len(self.counts))


def _offsets(counts: Array) -> Array:
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def _sort(keys: Array, ties: Array, offsets: Array, team: Team) -> None:
    def sort(cuts: Sequence[int]) -> None:
        some = offsets[cuts[0] : cuts[1] + 1]
        sort_runs(keys, ties, some, scratch_for(int((some[1:] - some[:-1]).max(initial=0))))

    if len(keys) <= _SORTED_AT_ONCE // 8:
        sort([0, len(offsets)])
        return
    cuts = np.searchsorted(offsets, [part.start for part in team.split(len(keys), most=_SORTED_AT_ONCE)])
    team.run(sort, pairwise([*cuts, len(offsets)]))


def _as_distances(ordinals: Array, least: Array) -> Array:
    """Turn ordinals into distances in place. `least` are some of them, and include the lowest."""
    if least.size and least.min() < 0:
        _restore_distances(ordinals.ravel(), ordinals.ravel().view(np.float64))
    return ordinals.view(np.float64)


@kernel
def _restore_distances(ordinals: Array, out: Array) -> None:
    for place in range(out.size):
        out[place] = to_distance(ordinals[place])


@kernel
def _tally(rows: Array, counts: Array) -> int:
    start = most = 0
    for pair in range(1, rows.size + 1):
        if pair == rows.size or rows[pair] != rows[pair - 1]:
            counts[rows[start]] += pair - start
            start, most = pair, max(most, counts[rows[start]])
    return most


@kernel
def _keep_within(
    rows: Array,
    ids: Array,
    distances: Array,
    mutual: bool,
    thresholds: Array,
    counts: Array,
    evaluations: Array,
) -> int:
    """Move the pairs within their threshold to the front, and return how many they are."""
    kept = 0
    for pair in range(rows.size):
        row, item, distance = rows[pair], ids[pair], distances[pair]
        evaluations[row] += 1
        if mutual and item < row:
            row, item = item, row
        within = distance <= thresholds[row]
        rows[kept], ids[kept], distances[kept] = row, item, distance
        counts[row] += within
        kept += within
    return kept


@kernel
def _scatter(rows: Array, ids: Array, distances: Array, ends: Array, all_ids: Array, ordinals: Array) -> None:
    for pair in range(rows.size):
        place = ends[rows[pair]]
        all_ids[place], ordinals[place] = ids[pair], to_ordinal(distances[pair])
        ends[rows[pair]] = place + 1
