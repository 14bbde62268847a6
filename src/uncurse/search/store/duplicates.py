"""Finds items that are repeated many times. Every pair of them ties, so no filter can discard one.

Ties go to the lower id. So of equal items only the first k are ever among a query's k nearest; and in a
graph, each one after the first k + 1 has just the neighbours of the last of those.
"""

from functools import cached_property
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import kernel
from uncurse._native.threads import Team
from uncurse.spaces.base import Encodings, Space

_FEWEST_DUPLICATES = 48  # fewer are not worth leaving out
_ONE_IN, _LEAST_SAMPLE, _MOST_SAMPLE = 32, 128, 4096
_WEIGHTS = np.random.default_rng(0).integers(2**32, size=256, dtype=np.uint32) | 1
_SAMPLED, _FIRST = range(2)  # the columns of the hash table; each holds a place plus 1, or 0


class Duplicates:
    """What is known of the duplicates among a space's items. They are looked for on first use."""

    def __init__(self, space: Space[Any]) -> None:
        self._space = space
        self._last: tuple[Array | None, int, Array] = (None, 0, np.empty(0, bool))

    @cached_property
    def originals(self) -> Array | None:
        """For each item, the first that equals it, if that is a common one. None if there are few such."""
        space = self._space
        if len(space) <= _FEWEST_DUPLICATES:
            return None
        size = min(max(len(space) // _ONE_IN, _LEAST_SAMPLE), _MOST_SAMPLE, len(space))
        sample = space.encodings(np.random.default_rng(0).choice(len(space), size, replace=False))
        if sample is None:
            return None
        table = np.zeros((4 << size.bit_length(), 2), np.int32)
        commonest = np.bincount(_originals(sample, sample, table)).max()
        if commonest <= _FEWEST_DUPLICATES * size // len(space) + 2:
            return None
        table[:, _FIRST], every = 0, space.encodings(slice(None))
        found = None if every is None else _originals(every, sample, table)
        return found if found is not None and _count_duplicates(found) >= _FEWEST_DUPLICATES else None

    def representatives(self, kept: int) -> Array | None:
        """Return each item or, if `kept` equal ones precede it, the last of those. None if that is rare."""
        if self.originals is None:
            return None
        found = self._represented(kept, np.ones(len(self._space), bool))
        return found if _count_duplicates(found) >= _FEWEST_DUPLICATES else None

    def first_few(self, kept: int, allowed: Array) -> Array:
        """Return the mask less each item that `kept` allowed duplicates precede. An empty mask allows all."""
        if self.originals is None:
            return allowed
        if (last := self._last)[0] is not allowed or last[1] != kept:
            mask = allowed if len(allowed) else np.ones(len(self._space), bool)
            self._last = last = allowed, kept, mask & (self._represented(kept, mask) == np.arange(len(mask)))
        return last[2]

    def _represented(self, kept: int, allowed: Array) -> Array:
        assert self.originals is not None
        found = np.empty(len(allowed), np.int32)
        _represent(self.originals, allowed, kept, np.zeros((len(allowed), 2), np.int32), found)
        return found


def _count_duplicates(representatives: Array) -> int:
    return int(np.count_nonzero(representatives != np.arange(len(representatives))))


def _originals(items: Encodings, sample: Encodings, table: Array) -> Array:
    found = np.empty(len(items.offsets) - 1, np.int32)
    for each in (items, sample):
        each.bytes.setflags(write=False)  # some are, and the kernel is to compile once
    for part in Team(1).share_out(len(found), 20 + len(items.bytes) / len(found) / 4):
        _match(items, part.start, part.stop, sample, items is sample, _WEIGHTS, table, found)
    return found


@kernel
def _represent(originals: Array, allowed: Array, kept: int, groups: Array, out: Array) -> None:
    """Each row of `groups` counts an original's allowed duplicates so far, and holds the last one kept."""
    for item in range(out.size):
        group = groups[originals[item]]
        if allowed[item] and group[0] < kept:
            group[0], group[1] = group[0] + 1, item
        out[item] = group[1]


@kernel
def _match(
    items: Encodings,
    start: int,
    stop: int,
    sample: Encodings,
    is_filling: bool,
    weights: Array,
    table: Array,
    out: Array,
) -> None:
    """Look each item up among the distinct items of the sample, which a hash table holds."""
    for item in range(start, stop):
        own, code = items.bytes[items.offsets[item] : items.offsets[item + 1]], np.uint64(0)
        for first in range(0, own.size, weights.size):
            piece, total = own[first:], np.uint32(0)
            for place in range(min(piece.size, weights.size)):
                total = np.uint32(total + np.uint32(piece[place] * weights[place]))
            code = (code ^ code >> np.uint64(29) ^ total) * np.uint64(0x9E3779B97F4A7C15)
        slot = np.int64(code >> np.uint64(40)) & len(table) - 1
        while table[slot, _SAMPLED]:
            known = table[slot, _SAMPLED]
            other = sample.bytes[sample.offsets[known - 1] : sample.offsets[known]]
            differences = np.uint8(other.size != own.size)
            for place in range(min(own.size, other.size)):
                differences = np.uint8(differences | own[place] ^ other[place])
            if not differences:
                break
            slot = (slot + 1) & len(table) - 1
        entry = table[slot]
        if is_filling and not entry[_SAMPLED]:
            entry[_SAMPLED] = item + 1
        if entry[_SAMPLED] and not entry[_FIRST]:
            entry[_FIRST] = item + 1
        out[item] = entry[_FIRST] - 1 if entry[_SAMPLED] else item
