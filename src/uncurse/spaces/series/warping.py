"""Dynamic time warping of one query against a panel of series, one in each lane.

The same code measures in float64, and screens in float32 under a limit. Under a limit it computes only the
cells that are still within it in some lane (Herrmann and Webb 2021), and stops when none is.
"""

from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper, kernel
from uncurse._native.simd import I32, Code, Memory, Value, Variable, aligned, emitted

EXACT_LANES = 16


class Series(NamedTuple):
    values: Array  # float64 (steps, channels)
    spans: Array  # (series, 2): the first step, and the length


class Panel(NamedTuple):
    """Scratch for a query and some series. Steps beyond a lane's length are NaN, which is within no limit."""

    query: Array  # (steps, channels)
    series: Array  # (steps, channels, lanes)
    lengths: Array  # int32; 0 in an empty lane
    tails: Array  # (steps, lanes): a lower bound on what the steps after each one add
    row: Array  # (query's steps, lanes)
    costs: Array  # the least sum of squares in each lane; anything beyond the limit if that is

    @classmethod
    def empty(cls, longest: tuple[int, int], channels: int, dtype: type, lanes: int) -> "Panel":
        """Make room for the longest query, and for the longest series."""
        (tails := aligned((longest[1], lanes), dtype)).fill(0)
        return cls(
            np.empty((longest[0], channels), dtype),
            aligned((longest[1], channels, lanes), dtype),
            np.zeros(lanes, np.int32),
            tails,
            aligned((longest[0], lanes), dtype),
            aligned((lanes,), dtype),
        )


@helper
def fill_lanes(panel: Panel, values: Array, spans: Array, ids: Array) -> int:
    """Put these series in the first lanes, and return the length of the longest."""
    longest, channels, lanes = 0, values.shape[1], panel.lengths.size
    for lane in range(lanes):
        panel.lengths[lane] = spans[ids[lane], 1] if lane < ids.size else 0
        longest = max(longest, panel.lengths[lane])
    for lane in range(lanes):
        start = spans[ids[lane], 0] if lane < ids.size else 0
        _fill_lane(panel.series, lane, values[start:], panel.lengths[lane] * channels, longest * channels)
    return longest


@emitted()
def _fill_lane(code: Code, series: Memory, lane: Value, values: Memory, count: Value, stop: Value) -> None:
    for place in code.range(0, count):
        series.store(place * series.shape[2] + lane, values.load(place))
    for place in code.range(count, stop):
        series.store(place * series.shape[2] + lane, code.constant(np.nan, series.element))


def warping(lanes: int) -> Any:
    """Make `warp(panel, query's length, longest, window, limit)`, which fills `panel.costs`."""

    def warp(code: Code, panel: Any, length: Value, longest: Value, window: Value, limit: Value) -> None:
        channels = panel.query.shape[1]
        for is_single in (True, False):
            with code.when(channels.compare("==" if is_single else "!=", 1)):
                _rows(
                    code,
                    panel,
                    lanes,
                    length,
                    code.index(longest),
                    window,
                    limit.to(panel.row.element),
                    is_single,
                )

    return emitted()(warp)


def _rows(
    code: Code,
    panel: Any,
    lanes: int,
    length: Value,
    longest: Value,
    window: Value,
    limit: Value,
    is_single: bool,
) -> None:
    row, far = panel.row, code.constant(np.inf, panel.row.element, lanes)
    lengths = panel.lengths.load(0, lanes)
    # A window too narrow to reach the last cell widens to the difference between the lengths.
    gaps = (lengths - length.to(I32)).max(length.to(I32).splat(lanes) - lengths)
    windows = gaps.max(window.to(I32)).where(lengths.compare(">", 0), 0)
    widest, costs = code.index(windows.reduce(Value.max)), Variable(far)
    low, high, step = (Variable(code.index(0)) for _ in range(3))  # the last row's live cells, and this row

    def goes_on() -> Value:
        return step.value.compare("<", longest) & (
            low.value.compare("<", high.value) | step.value.compare("==", 0)
        )

    def next_row(at: Value) -> None:
        values = panel.series[at]
        bound, first = limit.splat(lanes) - panel.tails[at].load(0, lanes), values.load(0, lanes)
        start, stop = low.value.max(at - widest), length.min(at + widest + 1)
        corner = code.constant(0, row.element, lanes).where(at.compare("==", 0), far)
        diagonal = Variable(
            row[(start - 1).max(0)].load(0, lanes).where(start.compare(">", low.value), corner)
        )
        left = Variable(far)

        def fill(place: Value, above: Value) -> None:
            query = panel.query[place]
            cost = Variable((first - query.load(0)) * (first - query.load(0)))
            for channel in () if is_single else code.range(1, query.shape[0]):
                gap = values[channel].load(0, lanes) - query.load(channel)
                cost.value += gap * gap
            is_inside = windows.compare(">=", (place - at).max(at - place).to(I32))
            left.value = above.min(diagonal.value).min(left.value) + cost.value.where(is_inside, far)
            row[place].store(0, left.value)
            diagonal.value = above

        def reaches_on() -> Value:
            return high.value.compare("<", stop) & diagonal.value.min(left.value).compare("<=", bound).any()

        def is_dead(place: Value) -> Value:
            cell = row[place.max(0).min(length - 1)].load(0, lanes)
            return low.value.compare("<", high.value) & ~cell.compare("<=", bound).any()

        for place in code.range(start, high.value.min(stop)):
            fill(place, row[place].load(0, lanes))
        low.value, high.value = start, high.value.min(stop).max(start)
        for _ in code.repeat_while(reaches_on):
            fill(high.value, far)
            high.value += 1
        with code.when(high.value.compare("==", length)):
            costs.value = left.value.where(lengths.compare("==", (at + 1).to(I32)), costs.value)
        for _ in code.repeat_while(lambda: is_dead(low.value)):
            low.value += 1
        for _ in code.repeat_while(lambda: is_dead(high.value - 1)):
            high.value -= 1

    for _ in code.repeat_while(goes_on):
        next_row(step.value)
        step.value += 1
    panel.costs.store(0, costs.value)


_warp_exactly = warping(EXACT_LANES)


@kernel
def measure(
    queries: Series, rows: Array, items: Series, ids: Array, window: int, panel: Panel, out: Array
) -> None:
    """Write each pair's distance. Consecutive pairs of one query share a panel."""
    first = 0
    while first < ids.size:
        stop, (start, length) = first + 1, queries.spans[rows[first]]
        while stop < min(first + EXACT_LANES, ids.size) and rows[stop] == rows[first]:
            stop += 1
        for step in range(length):
            for channel in range(panel.query.shape[1]):
                panel.query[step, channel] = queries.values[start + step, channel]
        _warp_exactly(
            panel, length, fill_lanes(panel, items.values, items.spans, ids[first:stop]), window, np.inf
        )
        for pair in range(first, stop):
            out[pair] = np.sqrt(panel.costs[pair - first])
        first = stop
