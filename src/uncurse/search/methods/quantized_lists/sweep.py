"""One pass of some queries over some cells of the table, which fills a shortlist."""

import math
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper, kernel
from uncurse._native.simd import lowest_bit
from uncurse.search.engine.shortlist import SPARE, Shortlist
from uncurse.search.engine.units import Units, to_bound, to_short_radius
from uncurse.search.methods.quantized_lists.table import BLOCK, ERROR, SQUARE, Table
from uncurse.search.methods.quantized_lists.tile import (
    QUERIES,
    RADIUS,
    Scratch,
    compare_one,
    compare_tile,
    encode_query,
    prefetch_share,
)

_EVERY_LANE = -1 if BLOCK == 64 else (1 << BLOCK) - 1
_GROUPS_AT_ONCE = (1 << 29) // BLOCK  # of work between two chances to stop


class Probes(NamedTuple):
    """Queries as the filter sees them, one for each slot of a shortlist."""

    points: Array
    errors: Array
    nearest_cells: Array
    lower_bounds: Array


class Route(NamedTuple):
    """A query visits the cells c with `first_stage <= stages[its nearest cell, c] <= last_stage`."""

    stages: Array
    first_stage: int
    last_stage: int
    first_block: int = 0  # and of each cell, these blocks
    end_block: int = 2**31
    stride: int = 1  # threads that share queries each take every so many cells
    two_sided: bool = False  # items have thresholds too, and a pair within either one is a hit


@kernel
def find_scaled_radii(thresholds: Array, rows: Array, units: Units, out: Array) -> None:
    for slot in range(rows.size):
        out[slot] = to_short_radius(thresholds[rows[slot]], units)


@helper
def _lower_bound(square: Any, errors: Any, units: Units) -> float:
    """Bound a distance by the float32 squared distance between two codes, and the sum of their errors."""
    return to_bound(math.sqrt(max(square, np.float32(0))) - errors, units)


@helper
def _shortlist_hits(
    table: Table, block: int, scratch: Scratch, records: int, units: Units, shortlist: Shortlist
) -> int:
    """Turn a block's hits into candidates, and return the length of the longest slot that grew."""
    longest = 0
    block_ids, errors = table.ids[block], table.terms[block, ERROR]
    for record in range(records):
        slot = np.uint64(scratch.hits[record, 0])
        mask = scratch.hits[record, 1]
        partials = scratch.partials[record]
        square = scratch.terms[slot, SQUARE]
        error = scratch.terms[slot, ERROR]
        length = shortlist.counts[slot]
        ids, bounds, count = shortlist.ids[slot, length:], shortlist.bounds[slot, length:], 0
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
        shortlist.counts[slot] = length + count
        longest = max(longest, length + count)
    return longest


@kernel
def sweep(
    table: Table,
    probes: Probes,
    route: Route,
    scaled_radii: Array,
    thresholds: Array,
    units: Units,
    scratch: Scratch,
    shortlist: Shortlist,
    cell: int,
    block: int,
) -> tuple[int, int, int]:
    """Go on from this cell and block until the end, a full slot or enough work.

    Returns the cell and block to go on from, and how many candidates wait.
    """
    work, paused, nearly_full = 0, False, shortlist.ids.shape[1] - SPARE - BLOCK
    for slot in range(scaled_radii.size):
        paused |= shortlist.counts[slot] > nearly_full
    for lane in range(BLOCK):
        scratch.item_radii[lane] = 0
    while cell < len(table.cell_anchors) and not paused:
        end = min(table.starts[cell + 1], table.starts[cell] + route.end_block)
        block = max(block, table.starts[cell] + route.first_block)
        active = 0
        for slot in range(scaled_radii.size if block < end else 0):
            stage = route.stages[probes.nearest_cells[slot], cell]
            scratch.active_slots[active] = slot
            near = route.two_sided | (probes.lower_bounds[slot, cell] <= scaled_radii[slot])
            active += near & (route.first_stage <= stage) & (stage <= route.last_stage)
        anchor = table.cell_anchors[cell]
        for place in range(active):
            slot = scratch.active_slots[place]
            if scratch.anchors[slot] != anchor + 1:
                scratch.anchors[slot] = anchor + 1
                encode_query(
                    scratch,
                    slot,
                    probes.points[slot],
                    table.anchors[anchor],
                    probes.errors[slot],
                    table.is_fine,
                )
            scratch.terms[slot, RADIUS] = scaled_radii[slot] + scratch.terms[slot, ERROR]
        for place in range(QUERIES):
            scratch.active_slots[active + place] = scaled_radii.size

        while active and block < end and not paused:
            if route.two_sided:
                for lane in range(BLOCK):
                    scratch.item_radii[lane] = to_short_radius(thresholds[table.ids[block, lane]], units)
            place = records = 0
            tiles = (active + QUERIES - 1) // QUERIES
            while place < active:
                if active - place > 2:
                    prefetch_share(table, min(block + 1, len(table.ids) - 1), place // QUERIES, tiles)
                    records = compare_tile(table, block, scratch, place, route.two_sided, records)
                    place += QUERIES
                else:
                    records = compare_one(table, block, scratch, place, route.two_sided, records)
                    place += 1
            longest = _shortlist_hits(table, block, scratch, records, units, shortlist)
            work += active * table.codes.shape[1]
            paused = longest > nearly_full or work > _GROUPS_AT_ONCE
            block += 1
        if not active or block == end:
            cell, block = cell + route.stride, 0

    waiting = 0
    for slot in range(scaled_radii.size):
        waiting += shortlist.counts[slot]
    return cell, block, waiting
