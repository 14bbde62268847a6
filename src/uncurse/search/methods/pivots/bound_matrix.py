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
_CACHED_BLOCKS = 32  # every line passes over this many before the next are loaded
_SHEET_ENTRIES = 1 << 21


class Sheet(NamedTuple):
    """A line for each query, in a table's units. Items that need no more thought are at infinity."""

    bounds: Array  # float32 (lines, items padded to whole blocks)
    minima: Array  # float32 (lines, blocks): no bound in the block is lower


def padded(items: int) -> int:
    return -(-items // BLOCK) * BLOCK


def lines_at_once(items: int) -> int:
    return max(_SHEET_ENTRIES // items, 1)


def blank_sheet(lines: int, items: int) -> Sheet:
    bounds = np.zeros((lines, padded(items)), np.float32)
    bounds[:, items:] = np.inf
    return Sheet(bounds, np.zeros((lines, padded(items) // BLOCK), np.float32))


def reaches(thresholds: Array, units: Units) -> Array:
    return np.minimum(units.reaches(thresholds), FURTHEST).astype(np.float32)


def lowest_cuts(sheet: Sheet, wanted: int) -> Array:
    """For each line, a level that `wanted` bounds, or a few more, do not exceed."""
    if wanted > sheet.minima.shape[1] // 2:
        levels, rank = sheet.bounds, min(wanted, sheet.bounds.shape[1]) - 1
    else:
        levels, rank = sheet.minima, wanted - 1
    return np.minimum(np.partition(levels, rank, axis=1)[:, rank], FURTHEST)


def count_within(sheet: Sheet, cuts: Array) -> Array:
    counts = np.empty(len(cuts), np.int64)
    _count(sheet, cuts, counts)
    return counts


def shortlist_within(
    sheet: Sheet, rows: Array, cuts: Array, floors: Array, units: Units
) -> tuple[Shortlist, int]:
    """The items with bounds up to their line's cut and above their own floor, and how many they are."""
    shortlist = empty_shortlist(rows, int(count_within(sheet, cuts).max()))
    _gather(sheet, cuts, floors, units, shortlist)
    return shortlist, int(shortlist.counts.sum())


def raise_block(sheet: Any, line: Value, block: Value, bounds: Value) -> None:
    """Emit the update of one block with new lower bounds."""
    raised = bounds.max(sheet.bounds[line].load(block * BLOCK, BLOCK))
    sheet.bounds[line].store(block * BLOCK, raised)
    sheet.minima[line].store(block, raised.reduce(Value.min))


def tightening(tighten_block: Callable[..., None]) -> Callable[..., None]:
    """The kernel that calls `tighten_block(table, position, sheet, line, block)` on blocks within reach."""

    def tighten(table: Any, positions: Array, lines: Array, reaches: Array, sheet: Sheet) -> None:
        blocks = sheet.minima.shape[1]
        for start in range(0, blocks, _CACHED_BLOCKS):
            for place in range(lines.size):
                line = lines[place]
                for block in range(start, min(start + _CACHED_BLOCKS, blocks)):
                    if sheet.minima[line, block] <= reaches[line]:
                        tighten_block(table, positions[place], sheet, line, block)

    return kernel_around(tighten_block, tighten)


mask_within = at_most(BLOCK)


@kernel
def _count(sheet: Sheet, cuts: Array, counts: Array) -> None:
    for line in range(cuts.size):
        count = 0
        for block in range(sheet.minima.shape[1] if cuts[line] >= 0 else 0):
            count += count_bits(mask_within(sheet.bounds[line], block * BLOCK, cuts[line]))
        counts[line] = count


@kernel
def _gather(sheet: Sheet, cuts: Array, floors: Array, units: Units, shortlist: Shortlist) -> None:
    for line in range(cuts.size):
        bounds = sheet.bounds[line]
        for block in range(sheet.minima.shape[1]):
            is_near = sheet.minima[line, block] <= cuts[line]
            mask = mask_within(bounds, block * BLOCK, cuts[line]) if is_near else 0
            while mask:
                item = block * BLOCK + lowest_bit(mask)
                mask &= mask - 1
                if bounds[item] > floors[item]:
                    enlist(shortlist, line, item, to_bound(bounds[item], units))
