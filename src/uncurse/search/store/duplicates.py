"""Finds items that are repeated many times. Every pair of them ties, so no filter can discard one.

Ties go to the lower id. So of equal items only the first k are ever among a query's k nearest; and in a
graph, each one after the first k + 1 has just the neighbours of the last of those.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import kernel
from uncurse._native.threads import Team
from uncurse.spaces.base import Space

_FEWEST_SURPLUS = 48  # copies of one item
_ONE_IN, _LEAST_SAMPLE, _MOST_SAMPLE = 32, 128, 4096
_WEIGHTS = np.random.default_rng(0).integers(2**32, size=256, dtype=np.uint32) | 1
_KNOWN, _COUNT, _LAST_KEPT = range(3)


@dataclass
class Surplus:
    """What is known of the copies among a segment's items. It is looked for once queries keep coming."""

    queries: int = 0
    # For any k up to a number: which items can be found, or the segment of those alone; or neither.
    found: tuple[int, Array | None, Any] = (0, None, None)
    _originals: list[Array | None] = field(default_factory=list)  # once they have been looked for
    _last: tuple[Array | None, int, Array] = (None, 0, np.empty(0, bool))

    def left_out_of(self, allowed: Array, space: Space[Any], k: int) -> Array:
        """The mask, less each item that k allowed copies precede."""
        if not self._originals:
            self._originals = [stand_ins(space, 1)]
        if (originals := self._originals[0]) is None:
            return allowed
        if (last := self._last)[0] is not allowed or last[1] != k:
            _allow_first(originals, k, np.zeros(len(allowed), np.int32), fewer := allowed.copy())
            self._last = last = allowed, k, fewer
        return last[2]


def stand_ins(space: Space[Any], kept: int) -> Array | None:
    """For each item itself or, if `kept` equal ones precede it, the last of those. None if that is rare."""
    if len(space) <= kept + _FEWEST_SURPLUS:
        return None
    size = min(max(len(space) // _ONE_IN, _LEAST_SAMPLE), _MOST_SAMPLE, len(space))
    if (forms := space.forms(np.random.default_rng(0).choice(len(space), size, replace=False))) is None:
        return None
    table = np.zeros((4 << size.bit_length(), 3), np.int32)  # of the sample's distinct rows
    known, telling = _as_bytes(forms), (kept + _FEWEST_SURPLUS) * size // len(space) + 2
    if (_matched(known, known, telling, table) == np.arange(size)).all():
        return None
    table[:, _COUNT] = 0
    found = _matched(_as_bytes(space.forms(slice(None))), known, kept, table)
    return found if np.count_nonzero(found != np.arange(len(space))) >= _FEWEST_SURPLUS else None


def _as_bytes(forms: Any) -> Array:
    (rows := forms.view(np.uint8)).setflags(write=False)
    return rows


def _matched(rows: Array, known: Array, kept: int, table: Array) -> Array:
    found = np.empty(len(rows), np.int32)
    for part in Team(1).share_out(len(rows), 20 + rows.shape[1] / 4):
        _match(rows, part.start, part.stop, known, rows is known, kept, _WEIGHTS, table, found)
    return found


@kernel
def _allow_first(originals: Array, kept: int, counts: Array, allowed: Array) -> None:
    for item in range(allowed.size):
        counts[originals[item]] += allowed[item]
        allowed[item] &= counts[originals[item]] <= kept


@kernel
def _match(
    rows: Array,
    start: int,
    stop: int,
    known: Array,
    learning: bool,
    kept: int,
    weights: Array,
    table: Array,
    out: Array,
) -> None:
    for item in range(start, stop):
        row, code = rows[item], np.uint64(0)
        for first in range(0, row.size, weights.size):
            piece, total = row[first:], np.uint32(0)
            for place in range(min(piece.size, weights.size)):
                total = np.uint32(total + np.uint32(piece[place] * weights[place]))
            code = (code ^ code >> np.uint64(29) ^ total) * np.uint64(0x9E3779B97F4A7C15)
        slot = np.int64(code >> np.uint64(40)) & len(table) - 1
        while table[slot, _KNOWN]:
            other, differences = known[table[slot, _KNOWN] - 1], np.uint8(0)
            for place in range(row.size):
                differences = np.uint8(differences | row[place] ^ other[place])
            if not differences:
                break
            slot = (slot + 1) & len(table) - 1
        group, out[item] = table[slot], item
        if learning and not group[_KNOWN]:
            group[_KNOWN] = item + 1
        if group[_COUNT] == kept:
            out[item] = group[_LAST_KEPT]
        elif group[_KNOWN]:
            group[_COUNT], group[_LAST_KEPT] = group[_COUNT] + 1, item
