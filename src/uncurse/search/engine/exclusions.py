"""The pairs that a graph leaves out: items of one group, and items that lie close together in their order."""

from typing import NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper, kernel

GROUP, TIME = range(2)


class Exclusions(NamedTuple):
    """A query never finds an item of its own group, or one within `window` of its own time."""

    items: Array  # int32 (items, 2): each one's group and time; empty if nothing is excluded
    queries: Array  # the same for each query
    window: int

    def of_queries(self, rows: Array | slice) -> "Exclusions":
        return self._replace(queries=self.queries[rows]) if self.items.size else self

    def permits(self, rows: Array, places: Array) -> Array:
        _permit(self, rows, places, out := np.empty(len(rows), bool))
        return out


NO_EXCLUSIONS = Exclusions(np.empty((0, 2), np.int32), np.empty((0, 2), np.int32), 0)


@helper
def is_excluded(exclusions: Exclusions, row: int, place: int) -> bool:
    query, item = exclusions.queries[row], exclusions.items[place]
    return (query[GROUP] == item[GROUP]) | (abs(query[TIME] - item[TIME]) <= exclusions.window)


@kernel
def _permit(exclusions: Exclusions, rows: Array, places: Array, out: Array) -> None:
    for pair in range(out.size):
        out[pair] = not is_excluded(exclusions, rows[pair], places[pair])
