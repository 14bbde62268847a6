"""An exact scan of the graph's rows, so that audits need no second copy of the codes.

The bound is that of the quantised lists: an item is further than the distance between the two codes, less
both their errors.
"""

import math
from functools import partial
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import kernel
from uncurse._native.simd import Code, Memory, Value, aligned, emitted, lowest_bit
from uncurse._native.threads import serial_blas
from uncurse.search.engine.block_scan import Screen, sweep_blocks
from uncurse.search.engine.job import Job
from uncurse.search.engine.shortlist import SPARE, Shortlist, enlist
from uncurse.search.engine.units import Units, to_bound, to_short_radius
from uncurse.search.methods.graph.beam import Graph
from uncurse.search.methods.graph.codes import ERROR, encode_query, prefetch_rows
from uncurse.search.methods.graph.filter import CodedGraph
from uncurse.search.methods.graph.panel import (
    BLOCK,
    LANES,
    TILE,
    Panels,
    place_query,
    tile_estimates,
    tile_of,
)

_AHEAD = 3 * TILE  # items whose rows are loading


def scan(built: CodedGraph, job: Job) -> None:
    def screen_of(job: Job, queries: slice) -> Screen:
        rows, coding = np.arange(queries.start, queries.stop, dtype=np.int32), built.coding
        panels = Panels.empty(len(rows), coding.size)
        _place(*coding.projection(job.queries, rows), coding.projecting.zeros, panels)
        radii = np.full((len(panels.codes), BLOCK), np.nan, np.float32)  # nothing is within an empty lane's
        squares, masks = aligned((TILE, BLOCK), np.float32), np.empty(TILE, np.int64)
        thresholds = job.collector.thresholds
        return partial(
            _screen, built.graph, built.errors, panels, thresholds, coding.units, radii, squares, masks
        )

    with serial_blas:
        sweep_blocks(job, TILE, TILE * built.estimate_cost / 8, screen_of)


@kernel
def _place(points: Array, errors: Array, zeros: Array, panels: Panels) -> None:
    for slot in range(errors.size):
        encode_query(panels.query, points[slot], zeros, errors[slot])
        place_query(panels, slot)


@emitted()
def _test(
    code: Code, graph: Any, errors: Memory, first: Value, panels: Any, block: Value, radii: Memory,
    squares: Memory, masks: Memory,
) -> None:  # fmt: skip
    """Write a tile of items' squared estimates, and for each a mask of the queries that it may be near."""
    tile = tile_of(graph.nodes, first)
    hits: list[list[Value]] = [[] for _ in tile]
    for node in tile_of(graph.nodes, first + _AHEAD):
        errors.prefetch(node)
    for start, estimates in tile_estimates(code, panels, block, graph.rows, tile):
        for place, (node, square) in enumerate(zip(tile, estimates, strict=True)):
            limit = radii[block].load(start, LANES) + errors.load(node)
            squares[place].store(start, square)
            hits[place].append(square.compare("<=", limit * limit))
    for place, strips in enumerate(hits):
        masks.store(place, Value.join(strips).mask())


@kernel
def _screen(
    graph: Graph,
    errors: Array,
    panels: Panels,
    thresholds: Array,
    units: Units,
    radii: Array,
    squares: Array,
    masks: Array,
    shortlist: Shortlist,
    item: int,
    stop: int,
) -> tuple[int, int]:
    longest = waiting = 0
    for slot in range(shortlist.rows.size):
        block, lane = slot // BLOCK, slot % BLOCK
        radius = to_short_radius(thresholds[shortlist.rows[slot]], units)
        radii[block, lane] = radius + panels.terms[block, ERROR, lane]
    while item < stop and longest + TILE + SPARE <= shortlist.ids.shape[1]:
        ahead = graph.nodes[item + _AHEAD :]
        prefetch_rows(graph.rows, ahead, min(ahead.size, TILE))
        for block in range(len(radii)):
            _test(graph, errors, item, panels, block, radii, squares, masks)
            for place in range(min(TILE, stop - item)):
                mask = masks[place]
                while mask:
                    lane = lowest_bit(mask)
                    mask &= mask - 1
                    error = panels.terms[block, ERROR, lane] + errors[graph.nodes[item + place]]
                    low = to_bound(math.sqrt(max(squares[place, lane], 0)) - error, units)
                    longest = max(longest, enlist(shortlist, block * BLOCK + lane, item + place, low))
                    waiting += 1
        item += TILE
    return item, waiting
