"""Builds quantised lists: tuned to the data, or plain and quick for a single scan."""

import math
import threading

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team, serial_blas
from uncurse.search.engine.block_scan import scattered
from uncurse.search.engine.projection import Projection, padded
from uncurse.search.engine.sampling import choose_frame, clip_outliers, draw
from uncurse.search.methods.quantized_lists import cells as partition
from uncurse.search.methods.quantized_lists.filter import QuantizedLists
from uncurse.search.methods.quantized_lists.sweeper import Codes
from uncurse.search.methods.quantized_lists.table import BLOCK, empty_table, store_items
from uncurse.search.methods.quantized_lists.tuning import choose_projection
from uncurse.spaces import arrays
from uncurse.spaces.dense.vectors import EuclideanSpace

_LINEAR_FROM = 1_000_000  # items: assigning them costs items × cells, so here the cells stop multiplying
_SAMPLES_A_CELL = 32
_RUN, _MAX_RUNS = 1024, 512


def cell_count(items: int, visited_share: float = 1) -> int:
    """Small cells are skipped more often, and large ones swept faster."""
    side = math.isqrt(min(items, _LINEAR_FROM))
    return max(min(side // (2 if visited_share < 0.15 else 4), items // 256), 1)


def plain_codes(space: EuclideanSpace, team: Team, *, is_fine: bool = False) -> QuantizedLists:
    """Quantise every coordinate in one pass over the data, in runs as the items are given."""
    items = len(space)
    # Long runs spread the cost of the calls that code each.
    run = _RUN * max(-(-items // (_RUN * _MAX_RUNS)), min(items // (16 * _RUN), 4))
    starts = scattered(np.arange(0, items, run, dtype=np.int32))
    sizes = np.minimum(items - starts, run).astype(np.int64)
    order = arrays.gather(np.arange(items, dtype=np.int32), starts, sizes)
    projection = choose_frame(space)
    cells = partition.runs(len(sizes), padded(space.width))
    return _encode(projection, cells, np.zeros(len(sizes), bool), order, sizes, is_fine, team, share=0)


def tuned_codes(space: EuclideanSpace, team: Team, rng: np.random.Generator) -> QuantizedLists:
    with serial_blas:
        projection, is_fine, visited_share = choose_projection(space, team, rng)
        team.advance(0.2)
        return in_cells(projection, cell_count(len(space), visited_share), team, rng, is_fine=is_fine)


def in_cells(
    projection: Projection, count: int, team: Team, rng: np.random.Generator, *, is_fine: bool = False
) -> QuantizedLists:
    """Quantise the points of this projection, in at most `count` cells."""
    sample = clip_outliers(draw(projection, _SAMPLES_A_CELL * count, team, rng))
    centres, spreads = partition.k_means(sample, count, rng)
    # A query is coded anew for each anchor, so only cells that gain precision from one get their own.
    anchored = np.linalg.norm(centres, axis=1) > spreads
    near = partition.locality_order(centres)
    cells = partition.around(centres[near[anchored[near].argsort(kind="stable")]])
    team.advance(0.1)
    cells, nearest_cells = _assign(projection, cells, team, share=0.35)
    order = nearest_cells.argsort(kind="stable").astype(np.int32)
    return _encode(
        projection,
        cells,
        np.sort(anchored),
        order,
        np.bincount(nearest_cells, minlength=len(cells.centres)),
        is_fine,
        team,
        share=0.35,
    )


def _assign(
    projection: Projection, empty: partition.Cells, team: Team, share: float
) -> tuple[partition.Cells, Array]:
    """Put every item in the cell of its nearest centre."""
    space, by_thread = projection.space, dict[int, partition.Cells]()
    nearest_cells = np.empty(len(space), np.int16)

    def assign(part: slice) -> None:
        if (thread := threading.get_ident()) not in by_thread:
            by_thread[thread] = partition.emptied(empty)
        points, errors = projection(space.items, np.arange(part.start, part.stop, dtype=np.int32))
        nearest_cells[part] = partition.admit(by_thread[thread], points, errors)
        team.advance(share * len(points) / len(space))

    team.run(assign, team.split(len(space), most=min(projection.rows_at_once, 1024), least=256))
    return partition.united(list(by_thread.values())), nearest_cells


def _encode(
    projection: Projection,
    cells: partition.Cells,
    anchored: Array,
    order: Array,
    sizes: Array,
    is_fine: bool,
    team: Team,
    share: float,
) -> QuantizedLists:
    """Fill the table with the items in `order`, so many to a cell."""
    anchors = np.concatenate([np.zeros_like(cells.centres[:1]), cells.centres[anchored]])
    table = empty_table(sizes, projection.width, anchors, anchored.cumsum() * anchored, is_fine)
    members = np.split(order, sizes.cumsum()[:-1])

    def fill(cell: int) -> None:
        scratch = np.empty(padded(projection.width), np.int16)
        for start in range(0, sizes[cell], projection.rows_at_once):
            team.check()
            ids = members[cell][start : start + projection.rows_at_once]
            points, errors = projection(projection.space.items, ids)
            store_items(
                table,
                table.starts[cell] * BLOCK + start,
                ids,
                points,
                errors,
                anchors[table.cell_anchors[cell]],
                scratch,
            )
        team.advance(share * sizes[cell] / len(order))

    team.run(fill, range(len(sizes)))
    return QuantizedLists(Codes(projection, cells, table, sizes))
