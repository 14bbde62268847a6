"""Remembers the distances that a user's function has given, within a budget of memory.

Each item has a serial number, and a pair of those is a key in a hash table. A distance that is only known to
exceed some limit is held as that limit, negated.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import xxhash

from uncurse._native import Array
from uncurse._native.jit import helper, kernel
from uncurse._native.threads import ForkSafeLock

UNNAMED = -1  # the serial of an item whose distances are not kept
_SLOT_BYTES, _NAME_BYTES = 16, 160
_FEWEST_SLOTS, _FULLEST = 1 << 10, 0.7
_PROBES = 32  # slots in which a pair may lie
_EMPTY = -1
_PLAIN = (str, bytes, int, float, bool)


def digest(item: Any, *, of_any_object: bool) -> bytes | None:
    """Hash an item's content. Unless told to, that is not done for objects, which may differ unseen."""
    if type(item) is np.ndarray and item.dtype != object:
        return xxhash.xxh3_128_digest(f"{item.dtype}{item.shape}".encode() + item.tobytes())
    if type(item) in _PLAIN or isinstance(item, np.number):
        return xxhash.xxh3_128_digest(f"{type(item)}{item!a}".encode())
    if not of_any_object:
        return None
    import joblib

    return bytes.fromhex(joblib.hash(item))


class Memory:
    """Threads may share one. Once it is full, a new pair takes the place of some old one."""

    def __init__(self, budget: float, *, is_symmetric: bool) -> None:
        self._most_slots = 1 << max(int(min(budget, 2**50) // _SLOT_BYTES).bit_length() - 1, 6)
        self._most_names, self._is_symmetric = min(budget / _NAME_BYTES, 2**30), is_symmetric
        self._keys, self._values = _table(min(_FEWEST_SLOTS, self._most_slots))
        self._serials: dict[bytes, int] = {}
        self.digests: list[bytes | None] = []  # by serial
        self._count, self._lock = 0, ForkSafeLock()

    def serials_of(self, digests: Iterable[bytes | None], *, are_items: bool) -> Array:
        """Name items by their digests. An index's own item without one is like no other."""

        def serial_of(own: bytes | None) -> int:
            if own is not None and (known := self._serials.get(own)) is not None:
                return known
            if not are_items and (own is None or len(self.digests) >= self._most_names):
                return UNNAMED
            if own is not None:
                self._serials[own] = len(self.digests)
            self.digests.append(own)
            return len(self.digests) - 1

        with self._lock:
            return np.fromiter(map(serial_of, digests), np.int64)

    def recalled(self, left: Array, right: Array, limits: Array | None = None) -> Array:
        """Return each pair's distance, or infinity if it is known to exceed its limit, or else NaN."""
        out = np.full(len(left), np.inf) if limits is None else limits.copy()
        with self._lock:
            _recall(self._keys, self._values, left, right, self._is_symmetric, out)
        return out

    def remember(self, left: Array, right: Array, values: Array) -> None:
        with self._lock:
            while self._count + len(left) > _FULLEST * len(self._keys) and len(self._keys) < self._most_slots:
                held = self._keys != _EMPTY
                keys, old, table = self._keys[held], self._values[held], _table(2 * len(self._keys))
                count = _remember(*table, keys >> 32, keys & (2**32 - 1), self._is_symmetric, old)
                (self._keys, self._values), self._count = table, count
            self._count += _remember(self._keys, self._values, left, right, self._is_symmetric, values)


def _table(slots: int) -> tuple[Array, Array]:
    return np.full(slots, _EMPTY, np.int64), np.empty(slots)


@helper
def _find(keys: Array, left: int, right: int, is_symmetric: bool) -> tuple[int, int]:
    """Return a pair's key, and the slot that holds it or else the one that it would take."""
    key = min(left, right) << 32 | max(left, right) if is_symmetric else left << 32 | right
    mixed = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)
    home = np.int64(((mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)) >> np.uint64(20))
    for probe in range(_PROBES):
        slot = int(home + probe * (probe + 1) // 2) & (keys.size - 1)
        if keys[slot] in (key, _EMPTY):
            return key, slot
    return key, int(home) & (keys.size - 1)


@kernel
def _recall(keys: Array, values: Array, left: Array, right: Array, is_symmetric: bool, limits: Array) -> None:
    for pair in range(left.size):
        key, slot = _find(keys, left[pair], right[pair], is_symmetric)
        if min(left[pair], right[pair]) == UNNAMED or keys[slot] != key:
            limits[pair] = np.nan
        elif np.signbit(values[slot]):
            limits[pair] = np.inf if limits[pair] <= -values[slot] else np.nan
        else:
            limits[pair] = values[slot]


@kernel
def _remember(keys: Array, values: Array, left: Array, right: Array, is_symmetric: bool, new: Array) -> int:
    added = 0
    for pair in range(left.size):
        key, slot = _find(keys, left[pair], right[pair], is_symmetric)
        is_better = not np.signbit(new[pair]) or (np.signbit(values[slot]) and new[pair] < values[slot])
        if min(left[pair], right[pair]) != UNNAMED and (keys[slot] != key or is_better):
            added += keys[slot] == _EMPTY
            keys[slot], values[slot] = key, new[pair]
    return added
