"""Keys for the Hamming distance: cut into c parts, two rows within r agree in some c − r of them."""

import math
from itertools import combinations

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import kernel
from uncurse.search.methods.hash_joins.join import entry, join_cost
from uncurse.search.planning.machine import MACHINE
from uncurse.spaces.bits.space import BitRows

_MOST_TABLES = 1000


class BitKeys:
    def __init__(self, space: BitRows, radius: int) -> None:
        self._words, items = space.items.words, len(space)

        def cost(parts: int) -> float:  # were the bits random
            collisions = items**2 / 2 * 0.5 ** (space.bits * (parts - radius) / parts)
            return math.comb(parts, radius) * join_cost(space, items, collisions, MACHINE)

        choices = [
            parts for parts in range(radius + 1, radius + 8) if math.comb(parts, radius) <= _MOST_TABLES
        ]
        parts = min(choices, key=cost)
        # Neighbouring bits are often alike, so they go to different parts.
        part_of = np.arange(64 * self._words.shape[1]) % parts
        masks = [
            np.packbits(np.isin(part_of, agreed)) for agreed in combinations(range(parts), parts - radius)
        ]
        self._masks, self.tables = np.array(masks).view(np.int64), range(len(masks))

    def entries(self, table: int, ids: Array) -> Array:
        _fill_entries(self._words, self._masks[table], ids, entries := np.empty(len(ids), np.int64))
        return entries

    def owns(self, table: int, left: Array, right: Array) -> Array:
        _mark_first_agreements(
            self._words, self._masks[: table + 1], left, right, out := np.empty(len(left), bool)
        )
        return out


@kernel
def _fill_entries(words: Array, mask: Array, ids: Array, out: Array) -> None:
    for place, item in enumerate(ids):
        key = 0
        for word in range(mask.size):
            key = (key ^ key >> 31) * 0x2545F4914F6CDD1D + (words[item, word] & mask[word])
        out[place] = entry(key, item)


@kernel
def _mark_first_agreements(words: Array, masks: Array, left: Array, right: Array, out: Array) -> None:
    """Mark the pairs that agree under the last mask, and under no earlier one."""
    for pair in range(out.size):
        one, other, out[pair] = words[left[pair]], words[right[pair]], False
        for table in range(len(masks)):
            differences = 0
            for word in range(one.size):
                differences |= (one[word] ^ other[word]) & masks[table, word]
            if differences == 0:
                out[pair] = table == len(masks) - 1
                break
