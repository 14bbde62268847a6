"""Sorts the items by each of their keys, and measures the pairs whose keys collide."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper, kernel
from uncurse.search.engine.job import Job
from uncurse.search.planning.machine import MACHINE, Machine
from uncurse.spaces.base import Space

ID_BITS = 31
_ID = (1 << ID_BITS) - 1
_PAIRS_AT_ONCE = 1 << 22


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


def join_cost(space: Space[Any], entries: Any, collisions: Any, machine: Machine) -> Any:
    return machine.join_entry * entries + (machine.join_collision + space.cost) * collisions


class HashJoin:
    """It serves only a join within the radius of its keys."""

    def __init__(self, space: Space[Any], keys: Keys, sample: Array) -> None:
        """The size and the cost of each table are foretold from a `sample` of the items."""
        self._keys, scale, sizes = keys, len(space) / len(sample), []
        for table in keys.tables:
            entries = np.sort(keys.entries(table, sample))
            sizes.append((len(entries), _count_collisions(entries[: _drop_singletons(entries)], entries[:0])))
        self.entries, collisions = np.transpose(sizes) * [[scale], [scale**2]]
        self.costs = join_cost(space, self.entries, collisions, MACHINE)

    def join(self, job: Job) -> None:
        all_ids = np.arange(len(job), dtype=np.int32)

        def join_table(place: int) -> None:
            _join_table(job, self._keys, self._keys.tables[place], all_ids)
            job.team.advance(1 / len(self.costs))

        job.team.run(join_table, np.argsort(-self.costs))

    search = join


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
