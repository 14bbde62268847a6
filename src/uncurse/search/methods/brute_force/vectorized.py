"""A brute-force scan in float64, with one query in each lane of a register.

It serves a handful of queries, and data whose quantisation error is too large. It sums in its own order, so
its distances only shortlist; the space has the last word.
"""

import math
from functools import partial

import numpy as np

from uncurse._native import Array
from uncurse._native.cpu import BYTE_DOT
from uncurse._native.jit import kernel
from uncurse._native.simd import F64, Code, Memory, Value, Variable, aligned, emitted, lowest_bit
from uncurse.search.engine.block_scan import QUERIES_AT_ONCE, Screen, count_every_pair, sweep_blocks
from uncurse.search.engine.job import Job
from uncurse.search.engine.norms import ADDERS, power_of
from uncurse.search.engine.shortlist import SPARE, Shortlist, enlist
from uncurse.search.engine.units import Units, to_bound, to_scaled_radius
from uncurse.search.planning.machine import MACHINE, Machine
from uncurse.spaces.dense.rows import Rows, as_float64, factor_of, widen
from uncurse.spaces.dense.vectors import Vectors

_LANES = BYTE_DOT.lanes // 2  # float64 in a register
_ITEMS = 8  # independent sums, enough to keep the multipliers busy
_VALUES_AT_ONCE = 1 << 30


def item_cost(space: Vectors, queries: float, machine: Machine) -> float:
    """Estimate comparing one item with so many queries."""
    widening = (machine.widened_item + machine.widened_value * space.width) * -(-queries // QUERIES_AT_ONCE)
    return widening + (machine.compared_item + machine.compared_value * space.width) * -(-queries // _LANES)


class VectorizedScan:
    def __init__(self, space: Vectors) -> None:
        self._space = space

    def search(self, job: Job) -> None:
        space = self._space
        assert space.geometry is not None
        units, power = Units.of(space.geometry), power_of(space)

        def screen_of(job: Job, rows: slice) -> Screen:
            values = as_float64(job.queries, rows)[:, : space.width]
            queries = aligned((-(-len(values) // _LANES), space.width, _LANES), np.float64)
            padded = np.concatenate([values, np.zeros((-len(values) % _LANES, space.width))])
            queries[:] = padded.reshape(-1, _LANES, space.width).transpose(0, 2, 1)
            scratch = np.empty((_ITEMS, space.width)), np.empty((_ITEMS, _LANES)), np.empty(len(padded))
            return partial(_screen, queries, job.collector.thresholds, units, power, space.items, *scratch)

        sweep_blocks(job, _ITEMS, _ITEMS * item_cost(space, _LANES, MACHINE) / _LANES, screen_of)
        count_every_pair(job)

    join = search


@emitted("int64")
def _compare(
    code: Code, queries: Memory, power: Value, items: Memory, limits: Memory, keys: Memory, upcoming: Memory
) -> Value:
    """Write the keys from a register of queries to each item. Return the mask of those within limits."""
    stride = upcoming.shape[0] * _ITEMS / queries.shape[0]  # so that the loop prefetches all the next items
    sums = [Variable(code.constant(0, F64, _LANES)) for _ in range(_ITEMS)]
    for each, add in ADDERS.items():
        for column in code.range(0, queries.shape[0].where(power.compare("==", each), 0)):
            upcoming.prefetch(column * stride)
            values = queries[column].load(0, _LANES)
            for item, total in enumerate(sums):
                total.value = add(total.value, values - items[item].load(column))
    for item, total in enumerate(sums):
        keys[item].store(0, total.value)
    return Value.join([total.value.compare("<=", limits.load(0, _LANES)) for total in sums]).mask()


@kernel
def _screen(
    queries: Array,
    thresholds: Array,
    units: Units,
    power: float,
    items: Rows,
    widened: Array,
    keys: Array,
    limits: Array,
    shortlist: Shortlist,
    item: int,
    stop: int,
) -> tuple[int, int]:
    """Go on until `stop`, a full slot or enough work. Returns where it got to, and how many wait."""
    for slot in range(limits.size):
        scaled_radius = (
            to_scaled_radius(thresholds[shortlist.rows[slot]], units)
            if slot < shortlist.rows.size
            else np.nan
        )
        limits[slot] = scaled_radius * scaled_radius if power == 2 else scaled_radius
    waiting, longest, pause = 0, 0, min(stop, item + 1 + _VALUES_AT_ONCE // queries.size)
    while item < pause and longest + _ITEMS + SPARE <= shortlist.ids.shape[1]:
        present = min(_ITEMS, stop - item)
        for place in range(_ITEMS):
            row = item + min(place, present - 1)
            widen(items, row, factor_of(items, row), widened[place])
        for group in range(len(queries)):
            first, upcoming = group * _LANES, items.bytes[min(item + _ITEMS, stop - 1)]
            mask = _compare(queries[group], power, widened, limits[first:], keys, upcoming)
            while mask:
                place, lane = lowest_bit(mask) // _LANES, lowest_bit(mask) % _LANES
                mask &= mask - 1
                if place < present:
                    bound = to_bound(math.sqrt(keys[place, lane]) if power == 2 else keys[place, lane], units)
                    length = enlist(shortlist, first + lane, item + place, bound)
                    waiting, longest = waiting + 1, max(longest, length)
        item += present
    return item, waiting
