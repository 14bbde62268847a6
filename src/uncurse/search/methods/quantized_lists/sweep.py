"""One pass of some queries over some cells of the table, which fills a shortlist."""

import math
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper, kernel
from uncurse._native.simd import lowest_bit
from uncurse.search.engine.shortlist import SPARE, Shortlist
from uncurse.search.engine.units import Units, to_bound, to_reach
from uncurse.search.methods.quantized_lists.table import BLOCK, ERROR, SQUARE, Table
from uncurse.search.methods.quantized_lists.tile import (
    QUERIES,
    REACH,
    Bench,
    compare_one,
    compare_tile,
    encode_query,
    prefetch_share,
)

_FURTHEST = 2.0**55  # beyond any two points, yet its square is a float32
_EVERY_LANE = -1 if BLOCK == 64 else (1 << BLOCK) - 1
_GROUPS_AT_ONCE = (1 << 29) // BLOCK  # of work between two chances to stop


class Probes(NamedTuple):
    """Queries as the filter sees them, one for each line of a shortlist."""

    points: Array
    errors: Array
    homes: Array
    gaps: Array


class Route(NamedTuple):
    """A query visits the cells c with `first_stage <= stages[home, c] <= last_stage`."""

    stages: Array
    first_stage: int
    last_stage: int
    first_block: int = 0  # and of each cell, these blocks
    end_block: int = 2**31
    stride: int = 1  # threads that share queries each take every so many cells
    two_sided: bool = False  # items have thresholds too, and a pair within either one is a hit


@helper
def _reach(threshold: float, units: Units) -> np.float32:
    return np.float32(min(to_reach(threshold, units), _FURTHEST))


@kernel
def find_reaches(thresholds: Array, rows: Array, units: Units, out: Array) -> None:
    for line in range(rows.size):
        out[line] = _reach(thresholds[rows[line]], units)


@helper
def _lower_bound(square: Any, errors: Any, units: Units) -> float:
    """From the float32 squared distance between two codes, and the sum of their errors."""
    return to_bound(math.sqrt(max(square, np.float32(0))) - errors, units)


@helper
def _shortlist_hits(
    table: Table, block: int, bench: Bench, records: int, units: Units, shortlist: Shortlist
) -> int:
    """Turn a block's hits into candidates, and return the length of the longest line that grew."""
    longest = 0
    block_ids, errors = table.ids[block], table.terms[block, ERROR]
    for record in range(records):
        line, mask, partials = np.uint64(bench.hits[record, 0]), bench.hits[record, 1], bench.partials[record]
        square, error, length = bench.terms[line, SQUARE], bench.terms[line, ERROR], shortlist.counts[line]
        ids, bounds, count = shortlist.ids[line, length:], shortlist.bounds[line, length:], 0
        if mask == _EVERY_LANE:  # as before the first threshold; this loop vectorises
            for lane in range(BLOCK):
                ids[lane] = block_ids[lane]
            for lane in range(BLOCK):
                bounds[lane] = _lower_bound(square + partials[lane], error + errors[lane], units)
            count, mask = BLOCK, 0
        while mask:
            lane = lowest_bit(mask)
            mask &= mask - 1
            ids[count] = block_ids[lane]
            bounds[count] = _lower_bound(square + partials[lane], error + errors[lane], units)
            count += 1
        shortlist.counts[line] = length + count
        longest = max(longest, length + count)
    return longest


@kernel
def sweep(
    table: Table,
    probes: Probes,
    route: Route,
    reaches: Array,
    thresholds: Array,
    units: Units,
    bench: Bench,
    shortlist: Shortlist,
    cell: int,
    block: int,
) -> tuple[int, int, int]:
    """Go on from this cell and block until the end, a full line or enough work.

    Returns the cell and block to go on from, and how many candidates wait.
    """
    work, paused, crowded = 0, False, shortlist.ids.shape[1] - SPARE - BLOCK
    for line in range(reaches.size):
        paused |= shortlist.counts[line] > crowded
    for lane in range(BLOCK):
        bench.item_reaches[lane] = 0
    while cell < len(table.cell_anchors) and not paused:
        end = min(table.starts[cell + 1], table.starts[cell] + route.end_block)
        block = max(block, table.starts[cell] + route.first_block)
        seated = 0
        for line in range(reaches.size if block < end else 0):
            stage = route.stages[probes.homes[line], cell]
            bench.seats[seated] = line
            near = route.two_sided | (probes.gaps[line, cell] <= reaches[line])
            seated += near & (route.first_stage <= stage) & (stage <= route.last_stage)
        anchor = table.cell_anchors[cell]
        for seat in range(seated):
            line = bench.seats[seat]
            if bench.anchors[line] != anchor + 1:
                bench.anchors[line] = anchor + 1
                encode_query(
                    bench,
                    line,
                    probes.points[line],
                    table.anchors[anchor],
                    probes.errors[line],
                    table.is_fine,
                )
            bench.terms[line, REACH] = reaches[line] + bench.terms[line, ERROR]
        for seat in range(QUERIES):
            bench.seats[seated + seat] = reaches.size

        while seated and block < end and not paused:
            if route.two_sided:
                for lane in range(BLOCK):
                    bench.item_reaches[lane] = _reach(thresholds[table.ids[block, lane]], units)
            seat = records = 0
            tiles = (seated + QUERIES - 1) // QUERIES
            while seat < seated:
                if seated - seat > 2:
                    prefetch_share(table, min(block + 1, len(table.ids) - 1), seat // QUERIES, tiles)
                    records = compare_tile(table, block, bench, seat, route.two_sided, records)
                    seat += QUERIES
                else:
                    records = compare_one(table, block, bench, seat, route.two_sided, records)
                    seat += 1
            longest = _shortlist_hits(table, block, bench, records, units, shortlist)
            work += seated * table.codes.shape[1]
            paused = longest > crowded or work > _GROUPS_AT_ONCE
            block += 1
        if not seated or block == end:
            cell, block = cell + route.stride, 0

    waiting = 0
    for line in range(reaches.size):
        waiting += shortlist.counts[line]
    return cell, block, waiting
