"""Picks the pivots that a query should take next from a classic table.

The items that its bounds leave surround the query, so their distances to a pivot foretell its own, and
thus which of them that pivot would discard.
"""

from typing import NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper, kernel
from uncurse._native.simd import lowest_bit
from uncurse.search.methods.pivots.bound_matrix import BLOCK, BoundMatrix, mask_within

_SAMPLE = 192  # of the items left
_MOST_SURVIVORS = 2000  # so many are spread too widely to foretell anything


class _Scratch(NamedTuple):
    ids: Array
    guesses: Array  # (pivots,)
    gains: Array  # (pivots,)
    discards: Array  # (sample, pivots)


def most_promising(
    rows: Array,
    slack: float,
    matrix: BoundMatrix,
    scaled_radii: Array,
    left: Array,
    is_taken: Array,
    is_effective: Array,
    most: int,
) -> Array:
    """Choose, for each query, up to `most` pivots that each should discard an item or more; then −1.

    `rows` is the table by item, and `left` counts the items within each query's scaled radius. A query whose
    last stage was effective is topped up with pivots in the table's order.
    """
    pivots, chosen = rows.shape[1], np.full((len(left), most), -1, np.int32)
    scratch = _Scratch(
        np.empty(_SAMPLE, np.int64),
        np.empty(pivots, np.float32),
        np.empty(pivots, np.int16),
        np.empty((_SAMPLE, pivots), np.int16),
    )
    _choose(rows, np.float32(slack), matrix, scaled_radii, left, is_taken, is_effective, scratch, chosen)
    return chosen


@helper
def _sample(matrix: BoundMatrix, slot: int, scaled_radius: np.float32, stride: int, ids: Array) -> int:
    count, wait = 0, 0
    for block in range(matrix.minima.shape[1]):
        mask = mask_within(matrix.bounds[slot], block * BLOCK, scaled_radius)
        while mask:
            if wait == 0:
                ids[count], count, wait = block * BLOCK + lowest_bit(mask), count + 1, stride
            mask, wait = mask & mask - 1, wait - 1
    return count


@helper
def _fill_in_order(is_taken: Array, chosen: Array) -> None:
    pivot = 0
    for turn in range(chosen.size):
        while pivot < is_taken.size and is_taken[pivot]:
            pivot += 1
        if chosen[turn] < 0 and pivot < is_taken.size:
            chosen[turn], pivot = pivot, pivot + 1


@kernel
def _choose(
    rows: Array,
    slack: np.float32,
    matrix: BoundMatrix,
    scaled_radii: Array,
    left: Array,
    is_taken: Array,
    is_effective: Array,
    scratch: _Scratch,
    chosen: Array,
) -> None:
    ids, guesses, gains, discards = scratch
    for slot in range(left.size):
        if left[slot] > _MOST_SURVIVORS:
            _fill_in_order(is_taken[slot], chosen[slot])
        if not 2 <= left[slot] <= _MOST_SURVIVORS:
            continue
        scaled_radius = min(scaled_radii[slot], np.float32(2**17))
        count = _sample(matrix, slot, scaled_radius, (left[slot] + _SAMPLE - 1) // _SAMPLE, ids)
        for pivot in range(guesses.size):
            guesses[pivot], gains[pivot] = 0, 0
        total = np.float32(0)
        for place in range(count):
            row = rows[ids[place]]
            weight = (scaled_radius - matrix.bounds[slot, ids[place]] + np.float32(1)) ** 2
            total += weight
            for pivot in range(guesses.size):
                guesses[pivot] += weight * row[pivot]
        for place in range(count):
            row, marks, share = rows[ids[place]], discards[place], np.float32(1) / total
            for pivot in range(guesses.size):
                marks[pivot] = abs(row[pivot] - guesses[pivot] * share) > scaled_radius + slack
            for pivot in range(guesses.size):
                gains[pivot] += marks[pivot]

        for turn in range(chosen.shape[1]):
            best, most = 0, 0
            for pivot in range(guesses.size):
                if gains[pivot] > most and not is_taken[slot, pivot]:
                    best, most = pivot, gains[pivot]
            if most * left[slot] <= count:
                break
            chosen[slot, turn], is_taken[slot, best] = best, True
            for place in range(count):
                marks = discards[place]
                for pivot in range(guesses.size if marks[best] else 0):
                    gains[pivot], marks[pivot] = gains[pivot] - marks[pivot], 0
        if is_effective[slot]:
            _fill_in_order(is_taken[slot], chosen[slot])
