"""Candidates that wait for their true distance, and the choice of which to measure next."""

from typing import NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper, kernel
from uncurse._native.simd import at_most, lowest_bit
from uncurse.search.engine.exclusions import Exclusions, is_excluded
from uncurse.search.engine.ranking import LANES, count_up_to, cut

SPARE = LANES  # places at the end of each slot that a filter must leave free


class Shortlist(NamedTuple):
    """Slot i holds `counts[i]` items for query `rows[i]`, each with a lower bound on its distance."""

    rows: Array  # int32
    counts: Array
    ids: Array  # int32, (slots, capacity)
    bounds: Array  # float64, never negative; NaN once picked


def empty_shortlist(rows: Array, capacity: int) -> Shortlist:
    shape = (len(rows), capacity + SPARE)
    return Shortlist(rows, np.zeros(len(rows), np.int64), np.empty(shape, np.int32), np.empty(shape))


@helper
def enlist(shortlist: Shortlist, slot: int, item: int, bound: float) -> int:
    """Add a candidate to a slot that has room, and return the slot's length."""
    count = shortlist.counts[slot]
    shortlist.ids[slot, count], shortlist.bounds[slot, count] = item, bound
    shortlist.counts[slot] = count + 1
    return count + 1


@kernel
def keep_allowed(shortlist: Shortlist, allowed: Array) -> None:
    for slot in range(shortlist.rows.size):
        ids, bounds, kept = shortlist.ids[slot], shortlist.bounds[slot], 0
        for place in range(shortlist.counts[slot]):
            item = ids[place]
            ids[kept], bounds[kept] = item, bounds[place]
            kept += allowed[item]
        shortlist.counts[slot] = kept


@kernel
def keep_unexcluded(shortlist: Shortlist, exclusions: Exclusions) -> None:
    for slot in range(shortlist.rows.size):
        ids, bounds, kept = shortlist.ids[slot], shortlist.bounds[slot], 0
        for place in range(shortlist.counts[slot]):
            item = ids[place]
            ids[kept], bounds[kept] = item, bounds[place]
            kept += not is_excluded(exclusions, shortlist.rows[slot], item)
        shortlist.counts[slot] = kept


# Which items a query passes over, when the queries are the items.
SKIP_NONE, SKIP_ITSELF, SKIP_UP_TO_ITSELF = range(3)


@helper
def skipped(row: int, skip: int) -> tuple[int, int]:
    """Return the first and last item that a query passes over."""
    return row if skip == SKIP_ITSELF else 0, -1 if skip == SKIP_NONE else row


_mask_up_to = at_most(LANES)


@kernel
def pick(
    shortlist: Shortlist,
    thresholds: Array,
    fewest: int,
    most: int,
    mutual: bool,
    skip: int,
    rows: Array,
    ids: Array,
    lows: Array,
) -> tuple[int, int]:
    """Move each slot's lowest bounds to (`rows`, `ids`, `lows`), and drop what is beyond the threshold.

    It takes `fewest` to `most` a slot, and all that tie with them. Returns how many pairs were picked,
    and how many still wait.
    """
    picked = waiting = 0
    for slot in range(shortlist.rows.size):
        length = shortlist.counts[slot]
        if length == 0:
            continue
        row, items, bounds = shortlist.rows[slot], shortlist.ids[slot], shortlist.bounds[slot]
        for place in range(LANES):
            bounds[length + place] = np.nan
        first_skipped, last_skipped = skipped(row, skip)
        limit = np.inf if mutual else thresholds[row]
        alive = count_up_to(bounds, length, limit)
        highest = limit if fewest else -1.0
        if 0 < most < alive:
            highest = cut(bounds, length, fewest, most, limit)
        # While no threshold bites, nearly everything stays, and is best left in its place.
        compacting = alive * 2 < length or highest == limit
        left = 0
        for start in range(0, length, LANES):
            mask = _mask_up_to(bounds, start, limit if compacting else highest)
            while mask:
                place = start + lowest_bit(mask)
                mask &= mask - 1
                item, bound = items[place], bounds[place]
                bounds[place] = np.nan
                if bound > highest:
                    items[left], bounds[left] = item, bound
                    left += 1
                    continue
                alive -= 1
                rows[picked], ids[picked], lows[picked] = row, item, bound
                is_near = not mutual or bound <= max(thresholds[row], thresholds[item])
                picked += is_near & ((item < first_skipped) | (item > last_skipped))
        shortlist.counts[slot] = left if compacting or not alive else length
        waiting += alive
    return picked, waiting
