"""The bounds from some queries to every item, and the shortlists drawn from them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import kernel, kernel_around
from uncurse._native.simd import Value, at_most, count_bits, lowest_bit
from uncurse.search.engine.shortlist import Shortlist, empty_shortlist, enlist
from uncurse.search.engine.units import Units, to_bound

BLOCK = 32
FURTHEST = float(np.finfo(np.float32).max)
_CACHED_BLOCKS = 32  # every slot passes over this many before the next are loaded
_MATRIX_ENTRIES = 1 << 21


class BoundMatrix(NamedTuple):
    """A row of lower bounds for each query, in a table's units. Items already dealt with are at infinity."""

    bounds: Array  # float32 (slots, items padded to whole blocks)
    minima: Array  # float32 (slots, blocks): no bound in the block is lower


def padded(items: int) -> int:
    return -(-items // BLOCK) * BLOCK


def queries_at_once(items: int) -> int:
    return max(_MATRIX_ENTRIES // items, 1)


def blank_matrix(slots: int, items: int) -> BoundMatrix:
    bounds = np.zeros((slots, padded(items)), np.float32)
    bounds[:, items:] = np.inf
    return BoundMatrix(bounds, np.zeros((slots, padded(items) // BLOCK), np.float32))


def scaled_radii(thresholds: Array, units: Units) -> Array:
    return np.minimum(units.scaled_radii(thresholds), FURTHEST).astype(np.float32)


def lowest_cuts(matrix: BoundMatrix, count: int) -> Array:
    """Find, for each query, a level that `count` bounds, or a few more, do not exceed."""
    if count > matrix.minima.shape[1] // 2:
        levels, rank = matrix.bounds, min(count, matrix.bounds.shape[1]) - 1
    else:
        levels, rank = matrix.minima, count - 1
    return np.minimum(np.partition(levels, rank, axis=1)[:, rank], FURTHEST)


def count_within(matrix: BoundMatrix, cuts: Array) -> Array:
    counts = np.empty(len(cuts), np.int64)
    _count(matrix, cuts, counts)
    return counts


def shortlist_within(
    matrix: BoundMatrix, rows: Array, cuts: Array, floors: Array, units: Units
) -> tuple[Shortlist, int]:
    """Shortlist and count the items with bounds up to their query's cut and above their own floor."""
    shortlist = empty_shortlist(rows, int(count_within(matrix, cuts).max()))
    _gather(matrix, cuts, floors, units, shortlist)
    return shortlist, int(shortlist.counts.sum())


def raise_block(matrix: Any, slot: Value, block: Value, bounds: Value) -> None:
    """Emit the update of one block with new lower bounds."""
    raised = bounds.max(matrix.bounds[slot].load(block * BLOCK, BLOCK))
    matrix.bounds[slot].store(block * BLOCK, raised)
    matrix.minima[slot].store(block, raised.reduce(Value.min))


def tightening(tighten_block: Callable[..., None]) -> Callable[..., None]:
    """Make the kernel that calls `tighten_block(table, position, matrix, slot, block)`.

    It passes over the blocks that lie beyond a query's scaled radius.
    """

    def tighten(table: Any, positions: Array, slots: Array, scaled_radii: Array, matrix: BoundMatrix) -> None:
        blocks = matrix.minima.shape[1]
        for start in range(0, blocks, _CACHED_BLOCKS):
            for place in range(slots.size):
                slot = slots[place]
                for block in range(start, min(start + _CACHED_BLOCKS, blocks)):
                    if matrix.minima[slot, block] <= scaled_radii[slot]:
                        tighten_block(table, positions[place], matrix, slot, block)

    return kernel_around(tighten_block, tighten)


mask_within = at_most(BLOCK)


@kernel
def _count(matrix: BoundMatrix, cuts: Array, counts: Array) -> None:
    for slot in range(cuts.size):
        count = 0
        for block in range(matrix.minima.shape[1] if cuts[slot] >= 0 else 0):
            count += count_bits(mask_within(matrix.bounds[slot], block * BLOCK, cuts[slot]))
        counts[slot] = count


@kernel
def _gather(matrix: BoundMatrix, cuts: Array, floors: Array, units: Units, shortlist: Shortlist) -> None:
    for slot in range(cuts.size):
        bounds = matrix.bounds[slot]
        for block in range(matrix.minima.shape[1]):
            is_near = matrix.minima[slot, block] <= cuts[slot]
            mask = mask_within(bounds, block * BLOCK, cuts[slot]) if is_near else 0
            while mask:
                item = block * BLOCK + lowest_bit(mask)
                mask &= mask - 1
                if bounds[item] > floors[item]:
                    enlist(shortlist, slot, item, to_bound(bounds[item], units))
