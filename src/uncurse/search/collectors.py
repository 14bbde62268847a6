"""Collectors hold the results of one call, and expose each query's threshold."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper, kernel
from uncurse._native.simd import Code, Memory, Value, emitted
from uncurse._native.threads import Team
from uncurse.search.heaps import comes_before, sink, sort_runs
from uncurse.search.results import Matches, Pairs
from uncurse.search.shortlist import SKIP_ITSELF, SKIP_NONE, SKIP_UP_TO_ITSELF

_NO_ITEM = np.iinfo(np.int64).max
_AHEAD = 8  # queries
_SORTED_AT_ONCE = 1 << 16


class Collector(ABC):
    """Threads may offer at once for different queries, and read any threshold: a stale one is only looser."""

    wanted: int | None = None  # offers that can lower a threshold, if any can
    skip_in_join = SKIP_ITSELF

    def __init__(self, thresholds: Array) -> None:
        self.thresholds = thresholds  # no item beyond its query's threshold can enter the answer
        self.evaluations = np.zeros(len(thresholds), np.int64)

    @abstractmethod
    def offer(self, rows: Array, ids: Array, distances: Array, mutual: bool) -> None:
        """Take measured pairs, and the arrays with them. A mutual pair counts for both its ends."""

    def cutoffs(self, rows: Array) -> Array:
        """For each row, the last id that can still enter at exactly its threshold."""
        return np.full(len(rows), _NO_ITEM)

    def skip(self, *, joining: bool, mutual: bool) -> int:
        return self.skip_in_join if joining and not mutual else SKIP_NONE


class Nearest(Collector):
    """The k nearest items of each query, none beyond its first threshold."""

    def __init__(self, thresholds: Array, k: int) -> None:
        super().__init__(thresholds)
        self.wanted = self._k = k
        self._distances = np.full(len(thresholds) * k, np.inf)
        self._ids = np.full(len(thresholds) * k, _NO_ITEM)

    def offer(self, rows: Array, ids: Array, distances: Array, mutual: bool) -> None:
        heaps = self._k, self._distances, self._ids
        _keep_nearest(rows, ids, distances, mutual, *heaps, self.thresholds, self.evaluations)

    def cutoffs(self, rows: Array) -> Array:
        return self._ids[:: self._k][rows]

    def sorted(self, team: Team) -> tuple[Array, Array]:
        """Ids and distances, a row for each query."""
        shape = (len(self.thresholds), self._k)
        _sort(self._distances, self._ids, np.arange(shape[0] + 1) * self._k, team)
        return self._ids.reshape(shape), self._distances.reshape(shape)

    def matches(self, team: Team) -> Matches:
        ids, distances = self.sorted(team)
        found = ids != _NO_ITEM
        return Matches(_offsets(found.sum(axis=1)), ids[found], distances[found], self.evaluations)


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


class Within(Count):
    """The items within each query's threshold. In a join, each pair once, under its smaller id."""

    skip_in_join = SKIP_UP_TO_ITSELF

    def __init__(self, thresholds: Array, check_size: Callable[[int], None]) -> None:
        super().__init__(thresholds)
        self._parts: list[tuple[Array, Array, Array]] = []
        self._size = 0
        self._lock = threading.Lock()
        self._check_size = check_size

    def _keep(self, rows: Array, ids: Array, distances: Array) -> None:
        if len(rows):
            with self._lock:
                self._size += len(rows)
                self._check_size(self._size)
            self._parts.append((rows.copy(), ids.copy(), distances.copy()))

    def mirrored(self) -> "Within":
        """After a join: each pair under both its ids."""
        for rows, ids, distances in self._parts.copy():
            np.add.at(self.counts, ids, 1)
            self._parts.append((ids, rows, distances))
        self._size *= 2
        return self

    def _gather(self) -> tuple[Array, Array, Array]:
        offsets = _offsets(self.counts)
        ends, ids, distances = offsets[:-1].copy(), np.empty(self._size, np.int64), np.empty(self._size)
        while self._parts:
            _scatter(*self._parts.pop(), ends, ids, distances)
        return offsets, ids, distances

    def matches(self, team: Team) -> Matches:
        offsets, ids, distances = self._gather()
        _sort(distances, ids, offsets, team)
        return Matches(offsets, ids, distances, self.evaluations)

    def pairs(self, team: Team) -> Pairs:
        offsets, right, distances = self._gather()
        _sort(right, distances, offsets, team)
        left = np.repeat(np.arange(len(self.counts), dtype=np.int64), self.counts)
        return Pairs(left, right, distances, int(self.evaluations.sum()), len(self.counts))


def _offsets(counts: Array) -> Array:
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def _sort(keys: Array, ties: Array, offsets: Array, team: Team) -> None:
    if len(keys) <= _SORTED_AT_ONCE // 8:
        sort_runs(keys, ties, offsets)
        return
    cuts = np.searchsorted(offsets, [part.start for part in team.split(len(keys), most=_SORTED_AT_ONCE)])
    team.run(lambda run: sort_runs(keys, ties, offsets[run[0] : run[1] + 1]), pairwise([*cuts, len(offsets)]))


@helper
def _fills_heap(
    rows: Array, ids: Array, distances: Array, first: int, k: int, heap_ids: Array, threshold: float
) -> bool:
    """Whether the next k pairs are one query's first, and in order: reversed, they are its heap."""
    row, last = rows[first], first + k - 1
    if (
        last >= rows.size
        or rows[last] != row
        or not distances[last] <= threshold
        or heap_ids[row * k + k - 1] != _NO_ITEM
    ):
        return False
    for pair in range(first, last):
        is_next = comes_before(distances[pair], ids[pair], distances[pair + 1], ids[pair + 1])
        if not ((rows[pair] == row) & is_next & (heap_ids[row * k + pair - first] == _NO_ITEM)):
            return False
    return True


@emitted()
def _prefetch(
    code: Code,
    distances: Memory,
    ids: Memory,
    top: Value,
    k: Value,
    thresholds: Memory,
    evaluations: Memory,
    row: Value,
) -> None:
    for heap in (distances, ids):
        heap.prefetch(top)
        heap.prefetch(top + k - 1)
    thresholds.prefetch(row)
    evaluations.prefetch(row)


@kernel
def _keep_nearest(
    rows: Array,
    ids: Array,
    distances: Array,
    mutual: bool,
    k: int,
    heap_distances: Array,
    heap_ids: Array,
    thresholds: Array,
    evaluations: Array,
) -> None:
    pair = 0
    while pair < rows.size:
        row, item, distance = rows[pair], ids[pair], distances[pair]
        if not mutual and _fills_heap(rows, ids, distances, pair, k, heap_ids, thresholds[row]):
            later = rows[min(pair + _AHEAD * k, rows.size - 1)]
            _prefetch(heap_distances, heap_ids, later * k, k, thresholds, evaluations, later)
            for place in range(k):
                heap_distances[row * k + place], heap_ids[row * k + place] = (
                    distances[pair + k - 1 - place],
                    ids[pair + k - 1 - place],
                )
            thresholds[row], evaluations[row], pair = heap_distances[row * k], evaluations[row] + k, pair + k
            continue
        evaluations[row] += 1
        pair += 1
        for _ in range(1 + mutual):
            top = row * k
            if distance <= thresholds[row] and comes_before(
                distance, item, heap_distances[top], heap_ids[top]
            ):
                sink(heap_distances, heap_ids, top, k, 0, distance, item)
                thresholds[row] = min(thresholds[row], heap_distances[top])
            row, item = item, row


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
def _scatter(
    rows: Array, ids: Array, distances: Array, ends: Array, all_ids: Array, all_distances: Array
) -> None:
    for pair in range(rows.size):
        place = ends[rows[pair]]
        all_ids[place], all_distances[place] = ids[pair], distances[pair]
        ends[rows[pair]] = place + 1
