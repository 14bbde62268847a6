"""A scan for a handful of queries, which sit side by side in the lanes of a register.

It sums in its own order, so its distances only shortlist; the space has the last word.
"""

import math
from functools import partial
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.cpu import BYTE_DOT
from uncurse._native.jit import kernel
from uncurse._native.simd import F64, Code, Memory, Value, Variable, emitted, lowest_bit
from uncurse.search.filters import costs
from uncurse.search.filters.scan import count_every_pair, stream
from uncurse.search.filters.units import Units, to_bound, to_reach
from uncurse.search.job import Job
from uncurse.search.shortlist import SPARE, Shortlist, enlist
from uncurse.spaces.coordinates import EuclideanSpace
from uncurse.spaces.rows import Rows, as_float64, factor_of, widen

_LANES = BYTE_DOT.lanes // 2  # float64 in a register
_ITEMS = 8  # independent sums, enough to keep the multipliers busy


class SideBySideScan:
    def __init__(self, space: EuclideanSpace[Any]) -> None:
        self._space = space

    def search(self, job: Job) -> None:
        space, units = self._space, Units.of(self._space.geometry)
        rows, items = np.arange(len(job), dtype=np.int32), space.coordinates(space.items)
        queries = np.zeros((space.width, -(-len(job) // _LANES) * _LANES))
        queries[:, : len(job)] = as_float64(space.coordinates(job.queries), slice(None)).T

        def scan(part: slice) -> None:
            scratch = np.empty((_ITEMS, space.width)), np.empty((_ITEMS, _LANES)), np.empty(queries.shape[1])
            stream(
                job, rows, part, partial(_screen, queries, job.collector.thresholds, units, items, *scratch)
            )

        job.team.run(scan, job.team.share_out(len(space), costs.side_by_side_item(space, len(job))))
        count_every_pair(job)

    join = search


@emitted("int64")
def _compare(
    code: Code,
    queries: Memory,
    first: Value,
    items: Memory,
    limits: Memory,
    squares: Memory,
    upcoming: Memory,
) -> Value:
    """Squared distances from a register of queries to each item, and the mask of those within their limit."""
    stride = upcoming.shape[0] * _ITEMS / queries.shape[0]  # so that the loop prefetches all the next items
    sums = [Variable(code.constant(0, F64, _LANES)) for _ in range(_ITEMS)]
    for column in code.range(0, queries.shape[0]):
        upcoming.prefetch(column * stride)
        values = queries[column].load(first, _LANES)
        for item, total in enumerate(sums):
            difference = values - items[item].load(column)
            total.value = difference.fma(difference, total.value)
    for item, total in enumerate(sums):
        squares[item].store(0, total.value)
    return Value.join([total.value.compare("<=", limits.load(first, _LANES)) for total in sums]).mask()


@kernel
def _screen(
    queries: Array,
    thresholds: Array,
    units: Units,
    items: Rows,
    widened: Array,
    squares: Array,
    limits: Array,
    shortlist: Shortlist,
    item: int,
    stop: int,
) -> tuple[int, int]:
    """Go on from `item` until `stop` or a full line. Returns where it got to, and how many wait."""
    for line in range(limits.size):
        reach = to_reach(thresholds[line], units) if line < thresholds.size else np.nan
        limits[line] = reach * reach
    waiting, longest = 0, 0
    while item < stop and longest + _ITEMS + SPARE <= shortlist.ids.shape[1]:
        present = min(_ITEMS, stop - item)
        for place in range(_ITEMS):
            row = item + min(place, present - 1)
            widen(items, row, factor_of(items, row), widened[place])
        for first in range(0, limits.size, _LANES):
            mask = _compare(
                queries, first, widened, limits, squares, items.bytes[min(item + _ITEMS, stop - 1)]
            )
            while mask:
                place, lane = lowest_bit(mask) // _LANES, lowest_bit(mask) % _LANES
                mask &= mask - 1
                if place < present:
                    bound = to_bound(math.sqrt(squares[place, lane]), units)
                    length = enlist(shortlist, first + lane, item + place, bound)
                    waiting, longest = waiting + 1, max(longest, length)
        item += present
    return item, waiting
