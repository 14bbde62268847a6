"""Passes some queries over blocks of the table, and shortlists the items within their thresholds."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.cpu import WORKING_BYTES
from uncurse._native.jit import kernel
from uncurse._native.simd import (
    I32,
    I64,
    Code,
    IntType,
    Memory,
    Value,
    Variable,
    at_most,
    emitted,
    lowest_bit,
)
from uncurse.search.engine.shortlist import SKIP_UP_TO_ITSELF, SPARE, Shortlist, enlist
from uncurse.search.methods.edit_distance.table import (
    BITS,
    COUNT,
    FIRST,
    LANE_BITS,
    LAST_ROWS,
    LENGTHS,
    LONGEST,
    MAX_LENGTH,
    OFFSET,
    PLANES,
    SHORTEST,
    STRIPS,
    Table,
)
from uncurse.spaces.strings.alignment import (
    STRIP,
    Band,
    IndelStrip,
    Strip,
    SwapStrip,
    across_strips,
    within_a_strip,
)

MOST_LANES = WORKING_BYTES // 2
_CHUNK = min(MOST_LANES, 32)
_NO_LIMIT = 1 << 28
_STEPS_AT_ONCE = 1 << 22  # between two chances to stop
_within = at_most(_CHUNK)


class Scratch(NamedTuple):
    """One thread's queries and scratch."""

    codes: Array  # of the queries' symbols, end to end
    offsets: Array
    used: Array  # the codes among them
    route: Array  # the blocks, in the order of their visits
    skip: int
    matches: Array  # uint8, (strips, CODES + 1, WORKING_BYTES): where the block's items have each code
    edges: Array  # for `across_strips`
    distances: Array  # int32, of a block
    aligned: Array  # how many items each query has been aligned with


@emitted()
def _decode(code: Code, table: Any, block: Memory, scratch: Any) -> None:
    lanes = WORKING_BYTES // 8
    for strip in code.range(0, block.load(STRIPS)):
        first = block.load(OFFSET) + PLANES + strip * table.planes
        for place in code.range(0, scratch.used.shape[0]):
            symbol, same = scratch.used.load(place).to(I64), Variable(code.constant(-1, I64, lanes))
            for plane in code.range(0, table.planes):
                same.value &= (
                    table.vectors[first + plane].view(I64).load(0, lanes) ^ ((symbol >> plane) & 1) - 1
                )
            scratch.matches[strip][symbol].view(I64).store(0, same.value)


def _screen_with(metric: str, kind: type[Strip] | None) -> Callable[..., tuple[int, int]]:
    @emitted("boolean")
    def compare(code: Code, table: Any, block: Memory, scratch: Any, slot: Value, limit: Value) -> Value:
        """Tell whether any item of the block is within the limit. If so, write their distances."""
        start = scratch.offsets.load(slot)
        columns, is_hit = scratch.offsets.load(slot + 1) - start, Variable(code.index(0).compare("!=", 0))
        for element in map(IntType, LANE_BITS):
            with code.when(block.load(BITS).compare("==", element.width)):
                lanes = 8 * WORKING_BYTES // element.width
                lengths, last_rows = (
                    table.vectors[block.load(OFFSET) + part].view(element).load(0, lanes)
                    for part in (LENGTHS, LAST_ROWS)
                )

                @contextlib.contextmanager
                def opened(strip: Value, element: Any = element, lanes: int = lanes) -> Iterator[Any]:
                    rows = scratch.matches[strip]
                    yield lambda column: rows[scratch.codes.load(start + column)].view(element).load(0, lanes)

                excess = _excess(
                    code, metric, kind, opened, block, columns, lengths, last_rows, limit, scratch.edges
                )
                room = (limit - columns).max(-(2**15)).min(2**15 - 1 if element.width == 16 else _NO_LIMIT)
                is_hit.value = excess.compare("<=", room.to(element)).any()
                with code.when(is_hit.value):
                    scratch.distances.store(0, excess.to(I32) + columns.to(I32))
        return is_hit.value

    def screen(
        table: Table,
        scratch: Scratch,
        thresholds: Array,
        cutoffs: Array,
        shortlist: Shortlist,
        visit: int,
        stop: int,
    ) -> tuple[int, int]:
        waiting = longest = steps = 0
        while (
            visit < stop and longest + MOST_LANES + SPARE <= shortlist.ids.shape[1] and steps < _STEPS_AT_ONCE
        ):
            block, is_decoded = table.blocks[scratch.route[visit]], False
            ids = table.ids[block[FIRST] : block[FIRST] + block[COUNT]]
            is_even = block[SHORTEST] == block[LONGEST]  # then its ids ascend
            for slot in range(thresholds.size):
                length = scratch.offsets[slot + 1] - scratch.offsets[slot]
                limit = np.int64(np.floor(min(thresholds[slot], _NO_LIMIT))) - (
                    is_even & (ids[0] > cutoffs[slot])
                )
                if max(block[SHORTEST] - length, length - block[LONGEST], 0) > limit:
                    continue
                if (
                    is_even
                    and scratch.skip == SKIP_UP_TO_ITSELF
                    and ids[ids.size - 1] <= shortlist.rows[slot]
                ):
                    continue
                if not is_decoded:
                    _decode(table, block, scratch)
                    is_decoded = True
                steps += block[STRIPS] * length + 8
                scratch.aligned[slot] += ids.size
                if not compare(table, block, scratch, slot, limit):
                    continue
                for start in range(0, ids.size, _CHUNK):
                    mask = _within(scratch.distances, start, np.int32(limit))
                    while mask:
                        lane = start + lowest_bit(mask)
                        mask &= mask - 1
                        distance = scratch.distances[lane]
                        if lane < ids.size and (distance < thresholds[slot] or ids[lane] <= cutoffs[slot]):
                            waiting = waiting + 1
                            longest = max(longest, enlist(shortlist, slot, ids[lane], distance))
            visit += 1
        return visit, waiting

    screen.__name__ = screen.__qualname__ = f"_screen_{metric}"
    return kernel(screen)


def _excess(
    code: Code,
    metric: str,
    kind: type[Strip] | None,
    opened: Any,
    block: Memory,
    columns: Value,
    lengths: Value,
    last_rows: Value,
    limit: Value,
    edges: Memory,
) -> Value:
    """Return each lane's distance less the query's length, which fits in any lane."""
    strips, element = block.load(STRIPS), lengths.element
    longer_by = (lengths - columns.min(MAX_LENGTH if element.width > 16 else 16).to(element)).max(0)
    if kind is None:
        same = Variable(lengths & 0)
        for strip in code.range(0, strips):
            with opened(strip) as matches:
                found = Variable(lengths & 0)
                for row in code.range(0, (columns - strip * STRIP).min(element.width)):
                    found.value |= matches(strip * STRIP + row) & (code.index(1) << row).to(element)
                same.value += (
                    found.value & last_rows.where(strip.compare("==", strips - 1), -1)
                ).count_ones()
        return longer_by - same.value

    excess = Variable(lengths)
    with code.when(strips.compare("==", 1)), opened(code.index(0)) as matches:
        excess.value = within_a_strip(code, kind, matches, columns, last_rows)
    if element.width == STRIP:
        with code.when(strips.compare(">", 1)):
            edits = limit * 2 if metric == "damerau" else limit
            band = Band(edits, columns - block.load(LONGEST), columns - block.load(SHORTEST))
            excess.value = (
                across_strips(code, kind, opened, strips, columns, last_rows, band, edges) - columns
            )
    if (
        metric == "damerau"
    ):  # no edit changes by more than 1 what the longer string has beyond their common part
        return longer_by - ((lengths - excess.value) >> 1)
    return excess.value


_KINDS = {"levenshtein": Strip, "osa": SwapStrip, "indel": IndelStrip, "damerau": IndelStrip, "hamming": None}
SCREENS = {metric: _screen_with(metric, kind) for metric, kind in _KINDS.items()}
