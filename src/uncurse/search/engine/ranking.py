"""Sorting and selection without a branch for each comparison, which would be mispredicted half the time.

Distances are sorted as *ordinals*: int64 values in the same order, which are their own bits unless negative.
"""

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper, kernel
from uncurse._native.simd import F64, I64, Code, Memory, Value, Variable, emitted

LANES = 32  # values read at once, so as many NaN must follow the last
_HALVINGS = 48
_INSERTED = 16  # entries: no more than these are quickest sorted by insertion
_MOST_BUCKETS = 1 << 12
# The scratch has rows for the distributed entries, the end of each bucket, and the buckets still unsorted.
_KEYS, _TIES, _ENDS, _UNSORTED, SCRATCH_ROWS = range(5)


def _flipped(bits: Value) -> Value:
    return bits ^ (bits >> 63).shift_right(1)


@emitted("int64")
def to_ordinal(code: Code, distance: Value) -> Value:
    return _flipped((distance + 0.0).view(I64))  # which makes −0 into 0


@emitted("float64")
def to_distance(code: Code, ordinal: Value) -> Value:
    return _flipped(ordinal).view(F64)


@helper
def comes_before(key: int, tie: int, other_key: int, other_tie: int) -> bool:
    return (key < other_key) | ((key == other_key) & (tie < other_tie))


def scratch_for(entries: int, spare_rows: int = 0) -> Array:
    """Allocate scratch for sorting. The rows beyond SCRATCH_ROWS are the caller's."""
    return np.empty((SCRATCH_ROWS + spare_rows, entries + 1), np.int64)


@helper
def _is_sorted(keys: Array, ties: Array) -> bool:
    for place in range(1, keys.size):
        if comes_before(keys[place], ties[place], keys[place - 1], ties[place - 1]):
            return False
    return True


@helper
def _distribute(keys: Array, ties: Array, scratch: Array) -> int:
    """Put the entries in order of their leading digits, and return how many buckets that makes."""
    low, high, digits = keys[0], keys[0], keys
    for _ in range(2):
        for place in range(digits.size):
            low, high = min(low, digits[place]), max(high, digits[place])
        if low < high:
            break
        low, high, digits = ties[0], ties[0], ties
    span, shift = np.uint64(high - low), np.uint64(0)
    while span >> shift >= np.uint64(min(keys.size, _MOST_BUCKETS)):
        shift += np.uint64(1)
    buckets, ends = int(np.int64(span >> shift)) + 1, scratch[_ENDS]
    for bucket in range(buckets + 1):
        ends[bucket] = 0
    for place in range(keys.size):
        ends[(np.uint64(digits[place] - low) >> shift) + np.uint64(1)] += 1
    for bucket in range(buckets):
        ends[bucket + 1] += ends[bucket]
    for place in range(keys.size):
        digit = np.uint64(digits[place] - low) >> shift
        target = np.uint64(ends[digit])
        scratch[_KEYS, target] = keys[place]
        scratch[_TIES, target] = ties[place]
        ends[digit] = ends[digit] + 1
    for place in range(keys.size):
        keys[place] = scratch[_KEYS, place]
    for place in range(keys.size):
        ties[place] = scratch[_TIES, place]
    return buckets


@kernel
def sort_runs(keys: Array, ties: Array, offsets: Array, scratch: Array) -> None:
    """Sort each run `offsets[i]:offsets[i + 1]` by key, and then by tie. Both are int64."""
    for run in range(offsets.size - 1):
        sort(keys[offsets[run] : offsets[run + 1]], ties[offsets[run] : offsets[run + 1]], scratch)


@helper
def sort(keys: Array, ties: Array, scratch: Array) -> None:
    waiting, start, stop = 0, 0, keys.size
    while stop - start > _INSERTED:
        if not _is_sorted(keys[start:stop], ties[start:stop]):
            first = start
            for bucket in range(_distribute(keys[start:stop], ties[start:stop], scratch)):
                last = start + scratch[_ENDS, bucket]
                scratch[_UNSORTED, waiting], scratch[_UNSORTED, waiting + 1] = first, last
                waiting, first = waiting + 2 * (last - first > _INSERTED), last
        if not waiting:
            break
        waiting -= 2
        start, stop = scratch[_UNSORTED, waiting], scratch[_UNSORTED, waiting + 1]
    one = np.uint64(1)  # unsigned places spare each access Numba's test for a negative index
    for place in range(1, keys.size):
        key, tie, hole = keys[place], ties[place], np.uint64(place)
        while hole and comes_before(key, tie, keys[hole - one], ties[hole - one]):
            keys[hole], ties[hole], hole = keys[hole - one], ties[hole - one], hole - one
        keys[hole], ties[hole] = key, tie


@emitted("int64")
def count_up_to(code: Code, values: Memory, length: Value, limit: Value) -> Value:
    counts = Variable(code.constant(0, I64, LANES))
    for start in code.range(0, length, LANES):
        counts.value -= values.load(start, LANES).compare("<=", limit).to(I64)  # <= keeps ties
    return counts.value.reduce()


@emitted("float64")
def _extreme(code: Code, values: Memory, length: Value, sign: Value, limit: Value) -> Value:
    """Find the greatest of sign · value that does not exceed the limit."""
    best = Variable(code.constant(-np.inf, F64, LANES))
    for start in code.range(0, length, LANES):
        signed = values.load(start, LANES) * sign
        best.value = signed.where(signed.compare("<=", limit), -np.inf).max(best.value)
    return best.value.reduce(Value.max)


@helper
def cut(values: Array, length: int, fewest: int, most: int, high: float) -> float:
    """Find a limit that `fewest` to `most` of the values do not exceed, or more if they tie.

    No value may be negative.
    """
    low = 0.0
    for halving in range(_HALVINGS):
        if halving % 6 == 0:  # close in on the values, which may be few, or all near one
            low, high = -_extreme(values, length, -1.0, -low), _extreme(values, length, 1.0, high)
            if low >= high:
                break
        middle = low + (high - low) / 2
        below = count_up_to(values, length, middle)
        if fewest <= below <= most:
            return middle
        low, high = (middle, high) if below < fewest else (low, middle)
    return high
