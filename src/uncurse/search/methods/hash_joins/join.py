"""Sorts the items by each of their keys, and measures the pairs whose keys collide."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper, kernel
from uncurse.search.engine.job import Job
from uncurse.search.planning import costs

ID_BITS = 31
_ID = (1 << ID_BITS) - 1
_PAIRS_AT_ONCE = 1 << 22
_SAMPLE = 64  # the cost is judged on one item in so many,
_LEAST_SAMPLE = 500  # or on this many
_MOST_ENTRIES = 1 << 27  # of a table


class Keys(Protocol):
    """Each pair within the radius belongs to exactly one table, and shares a key in it."""

    @property
    def tables(self) -> Sequence[Any]: ...

    def entries(self, table: Any, ids: Array) -> Array:
        """Return the entries, made by `entry`, of those of these items that the table has."""

    def owns(self, table: Any, left: Array, right: Array) -> Array:
        """Tell which of the pairs that collided in this table are its to measure."""


@helper
def entry(key: int, item: int) -> int:
    """Pack a hash of the key above the id. A false collision only costs a measurement."""
    return (key ^ key >> 29) * -0x61C8864680B583EB >> ID_BITS << ID_BITS | item


def joined_by_keys(job: Job, keys_for: Callable[[int], Keys], rival_cost: float) -> bool:
    """Do the join, unless it is no join at one small radius or would cost more than its rival."""
    radius = float(job.collector.thresholds[0])
    if job.collector.k is not None or not 0 <= radius <= 64:
        return False
    keys, all_ids = keys_for(math.floor(radius)), np.arange(len(job), dtype=np.int32)
    count = min(max(len(job) // _SAMPLE, _LEAST_SAMPLE), len(job))
    sample, scale = np.random.default_rng(0).choice(all_ids, count, replace=False), len(job) / count
    sizes = []
    for table in keys.tables:
        entries = np.sort(keys.entries(table, sample))
        count = len(entries)
        sizes.append(
            (count * scale, _count_collisions(entries[: _drop_singletons(entries)], entries[:0]) * scale**2)
        )
    entries, pairs = np.reshape(sizes, (-1, 2)).T
    if (
        not sizes
        or entries.max() > _MOST_ENTRIES
        or costs.keyed_join(job.space, entries.sum(), pairs.sum()) > rival_cost
    ):
        return False

    def join(place: int) -> None:
        _join_table(job, keys, keys.tables[place], all_ids)
        job.team.advance(1 / len(sizes))

    job.team.run(join, np.argsort(-costs.keyed_join(job.space, entries, pairs)))
    return True


def _join_table(job: Job, keys: Keys, table: Any, all_ids: Array) -> None:
    entries = keys.entries(table, all_ids)
    entries.sort()
    entries, loads = entries[: _drop_singletons(entries)], np.zeros(len(all_ids), np.int64)
    _count_collisions(entries, loads)
    # A pair may collide many times, so each pass takes all the collisions of some items.
    totals, first = loads.cumsum(), 0
    while first < len(all_ids):
        job.team.check()
        before = totals[first] - loads[first]
        stop = max(int(np.searchsorted(totals, before + _PAIRS_AT_ONCE, side="right")), first + 1)
        pairs = np.empty(totals[stop - 1] - before, np.int64)
        _list_collisions(entries, first, stop, pairs)
        pairs.sort()
        left, right = np.empty((2, len(pairs)), np.int32)
        count = _split_distinct(pairs, left, right)
        is_owned = keys.owns(table, left[:count], right[:count])
        job.evaluate(left[:count][is_owned], right[:count][is_owned], mutual=True)
        first = stop


@kernel
def _drop_singletons(entries: Array) -> int:
    """Keep, once each, the entries whose key some other entry has."""
    kept, before = 0, ~entries[0] if entries.size else 0
    for place in range(entries.size):
        here, after = entries[place], entries[place + 1] if place + 1 < entries.size else ~entries[place]
        entries[kept] = here
        kept += (here != before) & (((here ^ before) >> ID_BITS == 0) | ((here ^ after) >> ID_BITS == 0))
        before = here
    return kept


@kernel
def _count_collisions(entries: Array, loads: Array) -> int:
    """Count the pairs of entries that share a key. Each adds to its smaller id's load, if given."""
    total = later = 0
    for place in range(entries.size - 2, -1, -1):
        later = later + 1 if (entries[place] ^ entries[place + 1]) >> ID_BITS == 0 else 0
        total += later
        if loads.size:
            loads[entries[place] & _ID] += later
    return total


@kernel
def _list_collisions(entries: Array, first: int, stop: int, out: Array) -> None:
    listed = later = 0
    for place in range(entries.size - 2, -1, -1):
        later = later + 1 if (entries[place] ^ entries[place + 1]) >> ID_BITS == 0 else 0
        item = entries[place] & _ID
        if first <= item < stop:
            for step in range(later):
                out[np.uint64(listed + step)] = item << ID_BITS | entries[np.uint64(place + 1 + step)] & _ID
            listed += later


@kernel
def _split_distinct(pairs: Array, left: Array, right: Array) -> int:
    count, before = 0, -1
    for pair in pairs:
        left[count], right[count] = pair >> ID_BITS, pair & _ID
        count, before = count + (pair != before), pair
    return count
