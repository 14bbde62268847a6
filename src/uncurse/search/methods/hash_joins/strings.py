"""Keys for edit distances: what is left of a string after deletions.

If two strings are within r edits, and the longer has L symbols, they have a common subsequence of L − r.
So there is a table for each L. The same holds for their first few symbols, which keeps the keys few.
"""

import math

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import kernel
from uncurse.search.methods.hash_joins.join import entry
from uncurse.spaces.strings.space import Strings
from uncurse.spaces.strings.texts import Texts, symbol_at

_PREFIXES = {0: 256, 1: 48, 2: 20, 3: 14}  # symbols, by radius
LARGEST_RADIUS = max(_PREFIXES)
_BASE = 0x2545F4914F6CDD1D


class DeletionKeys:
    def __init__(self, space: Strings, radius: int) -> None:
        self._texts, self._radius = space.items, radius
        self._lengths = np.minimum(space.items.spans[:, 1], _PREFIXES[radius]).astype(np.int16)
        self.tables = np.flatnonzero(np.bincount(self._lengths)).tolist()

    def entries(self, table: int, ids: Array) -> Array:
        kept, lengths = max(table - self._radius, 0), self._lengths[ids]
        ids = ids[(kept <= lengths) & (lengths <= table)]
        counts = np.bincount(self._lengths[ids]).tolist()
        out = np.empty(sum(count * math.comb(length, kept) for length, count in enumerate(counts)), np.int64)
        return out[
            : _fill_entries(self._texts, self._lengths, ids, kept, np.empty((4, table + 1), np.int64), out)
        ]

    def owns(self, table: int, left: Array, right: Array) -> Array:
        return (self._lengths[left] == table) | (self._lengths[right] == table)


@kernel
def _fill_entries(texts: Texts, lengths: Array, ids: Array, kept: int, sums: Array, out: Array) -> int:
    """A key adds up each kept symbol times a weight for its new place.

    `sums[d, i]` is that sum over the first i symbols, were each moved d places forward.
    """
    filled = 0
    for item in ids:
        length, start = np.int64(lengths[item]), texts.spans[item, 0]
        deleted = length - kept
        for shift in range(deleted + 1):
            total, weight = 0, 1
            for place in range(length):
                sums[shift, place] = total
                if place >= shift:
                    weight *= _BASE
                    total += (symbol_at(texts, start, place) + 1) * weight
            sums[shift, length] = total
        whole = sums[deleted, length]
        if deleted == 0:
            out[filled], filled = entry(whole, item), filled + 1
        for first in range(length if deleted else 0):
            one = whole + sums[0, first] - sums[1, first + 1]
            if deleted == 1:
                out[filled], filled = entry(one, item), filled + 1
            for second in range(first + 1, length if deleted > 1 else 0):
                two = one + sums[1, second] - sums[2, second + 1]
                if deleted == 2:
                    out[filled], filled = entry(two, item), filled + 1
                for third in range(second + 1, length if deleted > 2 else 0):
                    out[filled], filled = entry(two + sums[2, third] - sums[3, third + 1], item), filled + 1
    return filled
