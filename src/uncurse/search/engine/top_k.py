"""Keeps each query's k nearest items in order, as measured pairs come in.

A new entry displaces up to k others. So where k is large, new entries are pending until there are k/8 of
them, and are merged in together; until then the threshold is a little looser than it might be.
"""

from typing import NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper, kernel
from uncurse._native.simd import Code, Memory, Value, emitted
from uncurse.search.engine.ranking import (
    SCRATCH_ROWS,
    comes_before,
    scratch_for,
    sort,
    to_distance,
    to_ordinal,
)

NO_ITEM = np.iinfo(np.int64).max
FILLED, WAITING, CUTOFF = range(3)
_MERGED_AT_ONCE = 64  # up to this k
_AHEAD = 48  # pairs


class Lists(NamedTuple):
    ordinals: Array  # (queries, k)
    ids: Array
    pending: Array  # (queries, 2, capacity): the ordinals and ids that wait
    states: Array  # (queries, 3): how many are filled, how many wait, and the last id once all k are filled


def empty_lists(queries: int, k: int, *, may_wait: bool = True) -> Lists:
    states = np.zeros((queries, 3), np.int64)
    states[:, CUTOFF] = NO_ITEM
    return Lists(
        np.empty((queries, k), np.int64),
        np.empty((queries, k), np.int64),
        np.empty((queries, 2, k // 8 if may_wait and k > _MERGED_AT_ONCE else 0), np.int64),
        states,
    )


def admit(
    lists: Lists, rows: Array, ids: Array, distances: Array, thresholds: Array, *, settling: bool = False
) -> None:
    """Insert the pairs within their thresholds. If `settling`, no entry of these rows is left pending."""
    insert(lists, rows, ids, distances, thresholds, settling, insertion_scratch(lists, len(rows)))


def insertion_scratch(lists: Lists, pairs: int) -> Array:
    k = lists.ids.shape[1]
    return scratch_for(min(pairs, k + k // 2 + 4) + lists.pending.shape[2], 2)


@emitted()
def _prefetch(
    code: Code, ordinals: Memory, ids: Memory, states: Memory, thresholds: Memory, row: Value
) -> None:
    for column in (ordinals[row], ids[row]):
        column.prefetch(0)
        column.prefetch(column.shape[0] - 1)
    states[row].prefetch(0)
    thresholds.prefetch(row)


@helper
def _merge(ordinals: Array, ids: Array, filled: int, new_ordinals: Array, new_ids: Array) -> int:
    """Merge sorted entries into a list, from the back, and return its new length."""
    one, k = np.uint64(1), np.uint64(ids.size)
    old = np.uint64(filled)
    for new in range(new_ids.size - 1, -1, -1):
        ordinal, item, ahead = new_ordinals[new], new_ids[new], np.uint64(new)
        while old and comes_before(ordinal, item, ordinals[old - one], ids[old - one]):
            if old + ahead < k:
                ordinals[old + ahead], ids[old + ahead] = ordinals[old - one], ids[old - one]
            old -= one
        if old + ahead < k:
            ordinals[old + ahead], ids[old + ahead] = ordinal, item
    return min(filled + new_ids.size, ids.size)


@kernel
def insert(
    lists: Lists,
    rows: Array,
    ids: Array,
    distances: Array,
    thresholds: Array,
    settling: bool,
    scratch: Array,
) -> None:
    k, may_wait, pair = lists.ids.shape[1], lists.pending.shape[2], 0
    new_ordinals, new_ids = scratch[SCRATCH_ROWS], scratch[SCRATCH_ROWS + 1]
    while pair < rows.size:
        row = np.uint64(rows[pair])
        if not (settling or distances[pair] <= thresholds[row]):
            pair += 1
            continue
        _prefetch(
            lists.ordinals,
            lists.ids,
            lists.states,
            thresholds,
            np.int64(rows[min(pair + _AHEAD, rows.size - 1)]),
        )
        state, pending, count = lists.states[row], lists.pending[row], np.uint64(0)
        threshold, cutoff, waiting = thresholds[row], state[CUTOFF], state[WAITING]
        while pair < rows.size and rows[pair] == row and count < new_ids.size - may_wait:
            distance, item = distances[np.uint64(pair)], ids[np.uint64(pair)]
            if distance <= threshold:
                new_ordinals[count], new_ids[count] = to_ordinal(distance), item
                count += np.uint64((distance < threshold) | (item < cutoff))
            pair += 1
        total = waiting + np.int64(count)
        if total <= may_wait and not (settling or state[FILLED] < k <= state[FILLED] + total):
            for place in range(total - waiting):
                pending[0, waiting + place] = new_ordinals[place]
                pending[1, waiting + place] = new_ids[place]
            state[WAITING] = total
            continue
        for place in range(waiting):
            new_ordinals[total - waiting + place] = pending[0, place]
            new_ids[total - waiting + place] = pending[1, place]
        sort(new_ordinals[:total], new_ids[:total], scratch)
        kept = min(total, k)
        filled = _merge(
            lists.ordinals[row], lists.ids[row], state[FILLED], new_ordinals[:kept], new_ids[:kept]
        )
        state[FILLED], state[WAITING] = filled, 0
        if filled == k:
            thresholds[row], state[CUTOFF] = to_distance(lists.ordinals[row, k - 1]), lists.ids[row, k - 1]
