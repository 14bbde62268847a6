"""For filters that take one query at a time, from start to end, without a pause for the collector.

Such a filter gives each item a *key*, which grows with a lower bound on its distance. It keeps the k lowest
keys itself, and catches the items up to the last of them. If the true distances then leave a threshold
beyond that key, a second pass catches the rest: so only speed depends on keys being near the truth.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper, kernel_around
from uncurse._native.simd import Code, Memory, Value, Variable, aligned, at_most, emitted, lowest_bit
from uncurse.search.job import Job
from uncurse.search.shortlist import SKIP_ITSELF, skipped

BLOCK = 32  # keys offered at once
MOST_WANTED = 4096  # ranking takes time in proportion to this
_RANKS = 16  # held in registers
_MARGIN = 1 + 2.0**-16  # more than `Units` adds to a square
_ROOM = 1 << 15
_within = at_most(BLOCK)


class Catch(NamedTuple):
    best: Array  # the lowest keys, ascending
    wanted: int  # 0 if the limit does not fall
    least: float  # the limit stays this far above the last of them
    keys: Array  # a block's, on their way in; and as many spare
    caught: Array  # the keys of the items caught,
    ids: Array  # their places, which become their ids,
    rows: Array  # and their queries
    ids_at: Array  # each place
    allowed: Array  # by id; empty if all are


class Lines(NamedTuple):
    rows: Array
    floors: Array  # keys up to these were caught before
    limits: Array  # these fall to the last key caught
    skip: int


@emitted()
def _rank(code: Code, best: Memory, keys: Memory, mask: Value) -> None:
    """Insert the masked keys without a branch. What falls off one register goes on to the next."""
    keys.store(BLOCK, keys.load(0, BLOCK))
    for start in code.range(0, best.shape[0], _RANKS):
        ranks = Variable(best.load(start, _RANKS))
        for lane in code.set_bits(mask):
            key, (before, last) = keys.load(lane + BLOCK), ranks.value.pushed(-np.inf)
            ranks.value = ranks.value.min(key).max(before)
            keys.store(lane + BLOCK, last.max(key))
        best.store(start, ranks.value)


@helper
def is_allowed(catch: Catch, place: int) -> bool:
    return catch.allowed.size == 0 or catch.allowed[catch.ids_at[place]]


@helper
def offer_block(catch: Catch, first_place: int, count: int, limit: float) -> tuple[int, float]:
    """Take `catch.keys`, of consecutive places. Returns how many are caught by now, and the new limit."""
    mask = _within(catch.keys, 0, limit)
    if catch.allowed.size:
        unchecked = mask
        while unchecked:
            lane = lowest_bit(unchecked)
            unchecked &= unchecked - 1
            mask ^= np.int64(not is_allowed(catch, first_place + lane)) << lane
    if mask and catch.wanted:
        _rank(catch.best, catch.keys, mask)
        last = catch.best[catch.wanted - 1]
        limit = min(limit, last * (_MARGIN if last > 0 else 0.0) + catch.least)
        mask &= _within(catch.keys, 0, limit)
    while mask:
        lane = lowest_bit(mask)
        mask &= mask - 1
        catch.caught[count], catch.ids[count] = catch.keys[lane], first_place + lane
        count += 1
    return count, limit


def hunting(find: Callable[..., tuple[int, float]]) -> Callable[..., tuple[int, int]]:
    """The kernel around `find(structure, queries, row, catch, count, limit)`, which calls `offer_block`."""

    def hunt(structure: Any, queries: Any, lines: Lines, line: int, catch: Catch) -> tuple[int, int]:
        count = 0
        while line < lines.rows.size and count <= _ROOM:
            for rank in range(catch.best.size):
                catch.best[rank] = np.inf
            row = lines.rows[line]
            end, limit = find(structure, queries, row, catch, count, lines.limits[line])
            first_skipped, last_skipped = skipped(row, lines.skip)
            for place in range(count, end):
                key, item = catch.caught[place], catch.ids_at[catch.ids[place]]
                catch.rows[count], catch.ids[count] = row, item
                count += (
                    (lines.floors[line] < key)
                    & (key <= limit)
                    & ((item < first_skipped) | (item > last_skipped))
                )
            lines.limits[line] = limit
            line += 1
        return line, count

    return kernel_around(find, hunt)


def hunt_all(
    job: Job,
    ids_at: Array,
    order: Array,
    cost: float,
    reach: Callable[[Array], Array],
    new_hunt: Callable[[], Callable[..., tuple[int, int]]],
) -> None:
    """Search for the queries in this order, each of which takes about `cost` nanoseconds.

    `reach` turns thresholds into keys. `new_hunt()(lines, line, catch)` is one thread's kernel.
    """
    job, skip = job.unshared(), job.collector.skip(joining=job.joining, mutual=False)
    thresholds, room = job.collector.thresholds, _ROOM + len(job.space) + BLOCK
    wanted = job.collector.wanted + (skip == SKIP_ITSELF) if job.collector.wanted else 0
    least, idle = 4 * float(reach(np.zeros(1))[0]), list[tuple[Any, ...]]()

    def run(part: slice) -> None:
        try:
            hunt, *buffers = idle.pop()
        except IndexError:
            hunt, buffers = (
                new_hunt(),
                [aligned((-(-wanted // _RANKS) * _RANKS,), np.float64), aligned((2 * BLOCK,), np.float64)],
            )
            buffers += [np.empty(room, kind) for kind in (np.float64, np.int32, np.int32)]
        rows, ranked = order[part], wanted
        lines = Lines(rows, np.full(len(rows), -np.inf), reach(thresholds[rows]), skip)
        while len(lines.rows):
            catch, line = Catch(buffers[0], ranked, least, *buffers[1:], ids_at, job.allowed), 0
            while line < len(lines.rows):
                line, count = hunt(lines, line, catch)
                job.evaluate(catch.rows[:count], catch.ids[:count])
            if not ranked:
                break
            limits = reach(thresholds[rows])
            short = limits > lines.limits
            lines, ranked = Lines(rows[short], lines.limits[short], limits[short], skip), 0
        idle.append((hunt, *buffers))
        job.team.advance(len(rows) / len(job))

    parts = job.team.share_out(len(job), cost)
    job.team.run(
        run,
        parts
        if len(parts) <= 1
        else job.team.taper(len(job), most=max(int(4e6 / cost), 1), least=max(int(4e5 / cost), 2)),
    )
