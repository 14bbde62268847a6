"""Screens series by their distance to the query's envelope, and warps the rest a panel at a time."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper, kernel
from uncurse._native.simd import (
    F32,
    F64,
    Code,
    Memory,
    Value,
    Variable,
    aligned,
    at_most,
    emitted,
    lowest_bit,
)
from uncurse.search.engine.job import Job
from uncurse.search.engine.ranking import count_up_to, cut
from uncurse.search.engine.traversal import (
    BLOCK,
    Keying,
    TopKBuffer,
    is_allowed,
    offer_block,
    parts_of,
    traversal_kernel,
    traverse_all,
)
from uncurse.search.engine.units import Units
from uncurse.search.planning.machine import MACHINE, Machine
from uncurse.spaces import arrays
from uncurse.spaces.series.space import WarpedSeries
from uncurse.spaces.series.warping import Panel, Series, fill_lanes, warping

_ROUNDOFF = 2.0**-24
_CLIP = 2.0**40  # clipping brings no two values further apart, and their squares stay finite
_UNDERFLOW = 1e-18  # smaller differences may vanish when squared
_GROWTH = 4  # from each round of candidates to the next
_warp, _within = warping(BLOCK), at_most(BLOCK)


def query_cost(space: WarpedSeries, machine: Machine) -> float:
    """Estimate one query. The wider the window, the more series the envelope lets through."""
    steps = space.nbytes / 8 / len(space)
    warped = machine.warped_share + (space.cells * space.channels / steps) / (steps / space.channels) / 2
    return len(space) * (steps * machine.envelope_step + warped * space.cost * machine.warped_cost)


class _Table(NamedTuple):
    """The series in float32, shortest first: by themselves, and in blocks with one in each lane."""

    values: Array
    spans: Array
    blocks: Array  # (steps, channels, BLOCK), NaN beyond a series' end
    starts: Array  # each block's first step, and the number of steps
    origin: Array
    scale: float
    window: int


class _Scratch(NamedTuple):
    table: _Table
    panel: Panel
    envelope: (
        Array  # (2, steps, channels): the least and the greatest value that each step can be aligned with
    )
    bounds: Array  # NaN once dealt with
    places: Array  # those in the panel


class WarpingFilter:
    method = "codes"

    def __init__(self, space: WarpedSeries) -> None:
        self._space, (values, spans) = space, space.items
        self._ids = spans[:, 1].argsort(kind="stable").astype(np.int32)
        lengths = spans[self._ids, 1]
        values = arrays.gather(values, spans[self._ids, 0], lengths)
        sample = values[:: len(values) // 1000 + 1]
        origin = np.median(sample, axis=0)
        scale = 1 / float(np.abs(sample - origin).mean() or np.abs(values - origin).max() or 1)
        scale = min(max(scale, 1e-140), 1e140)
        framed = ((values - origin) * scale).clip(-_CLIP, _CLIP).astype(np.float32)
        firsts = lengths.cumsum() - lengths
        starts = np.r_[0, np.maximum.reduceat(lengths, np.arange(0, len(lengths), BLOCK)).cumsum()]
        blocks = aligned((starts[-1], space.channels, BLOCK), np.float32)
        self._table = _Table(
            framed, np.column_stack([firsts, lengths]), blocks, starts, origin, scale, space.window
        )
        _fill_blocks(
            self._table, Panel.empty((1, 1), 1, np.float32, BLOCK), np.arange(len(lengths), dtype=np.int32)
        )

    @property
    def nbytes(self) -> int:
        return self._ids.nbytes + sum(array.nbytes for array in self._table[:5])

    def describe(self) -> str:
        return f"LB_Keogh, and then warping of {BLOCK} series at a time in float32"

    def search(self, job: Job) -> None:
        table, channels = self._table, self._space.channels
        longest = int(job.queries.spans[:, 1].max()), int(table.spans[-1, 1])
        shortfall = _shortfall(sum(longest), channels)

        def new_traversal() -> Callable[..., tuple[int, int]]:
            panel = Panel.empty(longest, channels, np.float32, BLOCK)
            envelope = np.empty((2, 3 * sum(longest), channels), np.float32)
            bounds = aligned((len(table.starts) * BLOCK,), np.float64)
            return partial(
                _traverse, _Scratch(table, panel, envelope, bounds, np.empty(BLOCK, np.int32)), job.queries
            )

        keying = Keying(Units(False, 0.0, table.scale), True, 1.001 + 4 * shortfall)
        order = np.arange(len(job), dtype=np.int32)
        parts = parts_of(job, query_cost(self._space, MACHINE))
        traverse_all(job, self._ids, order, parts, keying, new_traversal)

    join = search


def _shortfall(steps: int, channels: int) -> float:
    """Bound the relative error of a float32 sum of squares along a path."""
    return 2 * (steps + channels + 8) * _ROUNDOFF


_shortfall_of = helper(_shortfall)


@kernel
def _fill_blocks(table: _Table, panel: Panel, places: Array) -> None:
    for block in range(table.starts.size - 1):
        own = Panel(
            panel.query,
            table.blocks[table.starts[block] :],
            panel.lengths,
            panel.tails,
            panel.row,
            panel.costs,
        )
        fill_lanes(own, table.values, table.spans, places[block * BLOCK : (block + 1) * BLOCK])


def _excess(code: Code, values: Memory, envelope: Memory, place: Value) -> Value:
    """Square the distance from a value in each lane to the envelope. Beyond a series' end that is 0."""
    lanes = values.load(place * BLOCK, BLOCK)
    gap = (lanes - envelope[1].load(place)).max(-lanes + envelope[0].load(place)).max(0)
    return gap * gap


@emitted()
def _bound_block(code: Code, values: Memory, envelope: Memory, count: Value, out: Memory) -> None:
    total = Variable(code.constant(0, F32, BLOCK))
    for place in code.range(0, count):
        total.value += _excess(code, values, envelope, place)
    out.store(0, total.value.to(F64))


@emitted()
def _fill_tails(code: Code, panel: Any, envelope: Memory, longest: Value) -> None:
    total, channels = Variable(code.constant(0, F32, BLOCK)), envelope.shape[2]
    for back in code.range(0, code.index(longest)):
        step = code.index(longest) - back - 1
        panel.tails[step].store(0, total.value)
        for channel in code.range(0, channels):
            total.value += _excess(code, panel.series, envelope, step * channels + channel)


@helper
def _frame(table: _Table, values: Array, out: Array) -> float:
    """Write the query as the series were, and return its largest magnitude."""
    largest = 0.0
    for step in range(len(values)):
        for channel in range(values.shape[1]):
            value = min(max((values[step, channel] - table.origin[channel]) * table.scale, -_CLIP), _CLIP)
            out[step, channel], largest = value, max(largest, abs(value))
    return largest


@helper
def _fill_envelope(table: _Table, query: Array, envelope: Array) -> None:
    """A running extreme over twice the span comes from two over the span, so this takes few passes."""
    length, shortest, longest = len(query), table.spans[0, 1], table.spans[-1, 1]
    window = min(max(table.window, longest - length, length - shortest), max(length, longest) - 1)
    lows, highs, span, size = envelope[0], envelope[1], 1, longest + 2 * window
    for step in range(size):
        for channel in range(query.shape[1]):
            lows[step, channel] = highs[step, channel] = query[
                min(max(step - window, 0), length - 1), channel
            ]
    while span <= 2 * window:
        shift = min(span, 2 * window + 1 - span)
        for step in range(size - shift):
            for channel in range(query.shape[1]):
                lows[step, channel] = min(lows[step, channel], lows[step + shift, channel])
                highs[step, channel] = max(highs[step, channel], highs[step + shift, channel])
        span += shift
    for channel in range(query.shape[1]):  # every path starts at both first steps, and ends at both last
        if shortest == longest:
            lows[longest - 1, channel] = highs[longest - 1, channel] = query[length - 1, channel]
        lows[0, channel] = highs[0, channel] = query[0, channel]


@helper
def _offer_panel(
    scratch: _Scratch,
    filled: int,
    length: int,
    errors: tuple[float, float],
    buffer: TopKBuffer,
    count: int,
    limit: float,
) -> tuple[int, float]:
    table, panel, envelope, _, places = scratch
    longest, loose = fill_lanes(panel, table.values, table.spans, places[:filled]), _loosened(limit, errors)
    _fill_tails(panel, envelope, longest)
    _warp(panel, length, longest, table.window, loose * (1 + 2 * errors[0]))
    for lane in range(filled):
        if panel.costs[lane] <= loose:
            for other in range(BLOCK):
                buffer.keys[other] = np.nan
            buffer.keys[0] = max(np.sqrt(panel.costs[lane] * (1 - errors[0])) - errors[1], 0.0) ** 2
            count, limit = offer_block(buffer, places[lane] + 0, count, limit)
    return count, limit


@helper
def _loosened(limit: float, errors: tuple[float, float]) -> float:
    """Return the float32 cost beyond which a series' key is surely beyond the limit."""
    return (np.sqrt(limit) + errors[1]) ** 2 * (1 + 2 * errors[0])


def _by_warping(
    scratch: _Scratch, queries: Series, row: int, buffer: TopKBuffer, count: int, limit: float
) -> tuple[int, float]:
    table, panel, envelope, bounds, places = scratch
    (start, length), items, channels = queries.spans[row], len(table.spans), queries.values.shape[1]
    largest = _frame(table, queries.values[start : start + length], panel.query)
    steps = length + table.spans[-1, 1]
    errors = (
        _shortfall_of(steps, channels),
        np.sqrt(steps * channels) * (3 * _ROUNDOFF * largest + _UNDERFLOW),
    )
    _fill_envelope(table, panel.query[:length], envelope)
    for block in range(table.starts.size - 1):
        first, stop = table.starts[block], table.starts[block + 1]
        _bound_block(table.blocks[first], envelope, (stop - first) * channels, bounds[block * BLOCK :])
    for place in range(items, bounds.size):
        bounds[place] = np.nan
    quota, filled, is_last = max(BLOCK, buffer.k), 0, False
    while not is_last:
        highest = _loosened(limit, errors)
        is_last = not buffer.k or count_up_to(bounds, items, highest) <= 2 * quota
        highest = highest if is_last else cut(bounds, items, quota, 2 * quota, highest)
        for first in range(0, items, BLOCK):
            mask = _within(bounds, first, highest)
            while mask or (filled and first + BLOCK >= items):
                if mask:
                    place = first + lowest_bit(mask)
                    mask &= mask - 1
                    bounds[place], places[filled] = np.nan, place
                    filled += is_allowed(buffer, place)
                if filled == BLOCK or (filled and not mask and first + BLOCK >= items):
                    count, limit = _offer_panel(scratch, filled, length, errors, buffer, count, limit)
                    filled, highest = 0, min(highest, _loosened(limit, errors))
        quota *= _GROWTH
    return count, limit


_traverse = traversal_kernel(helper(_by_warping))
