"""Binary max-heaps over two parallel arrays, ordered by (key, tie-break)."""

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper, kernel


@helper
def comes_before(key: float, tie: float, other_key: float, other_tie: float) -> bool:
    return (key < other_key) | ((key == other_key) & (tie < other_tie))


@helper
def sink(keys: Array, ties: Array, start: int, size: int, place: int, key: float, tie: float) -> None:
    """Put an entry at `place` of the heap that begins at `start`, and let it sink to where it belongs."""
    # Unsigned places spare each access Numba's test for a negative index.
    top, here, last, one = (
        np.uint64(start),
        np.uint64(start + place),
        np.uint64(start + size - 1),
        np.uint64(1),
    )
    while here + (here - top) < last:
        left = here + (here - top) + one
        right = min(left + one, last)
        child = left + np.uint64(keys[left] < keys[right])
        if keys[left] == keys[right] and ties[left] < ties[right]:
            child = right
        if not comes_before(key, tie, keys[child], ties[child]):
            break
        keys[here], ties[here], here = keys[child], ties[child], child
    keys[here], ties[here] = key, tie


@helper
def _descends(keys: Array, ties: Array, start: int, size: int) -> bool:
    for place in range(start + 1, start + size):
        if not comes_before(keys[place], ties[place], keys[place - 1], ties[place - 1]):
            return False
    return True


@kernel
def sort_runs(keys: Array, ties: Array, offsets: Array) -> None:
    """Sort each run `offsets[i]:offsets[i + 1]` in place."""
    for run in range(offsets.size - 1):
        start, size = offsets[run], offsets[run + 1] - offsets[run]
        if _descends(keys, ties, start, size):  # as does a heap that was filled at once
            for low in range(start, start + size // 2):
                high = 2 * start + size - 1 - low
                keys[low], keys[high], ties[low], ties[high] = keys[high], keys[low], ties[high], ties[low]
            continue
        for place in range(size // 2 - 1, -1, -1):
            sink(keys, ties, start, size, place, keys[start + place], ties[start + place])
        for last in range(size - 1, 0, -1):
            key, tie = keys[start + last], ties[start + last]
            keys[start + last], ties[start + last] = keys[start], ties[start]
            sink(keys, ties, start, last, 0, key, tie)
