"""For filters that take one query at a time, from start to end, without a pause for the collector.

Such a filter gives each item a *key*, which grows with a lower bound on its distance. It ranks the keys
itself, and catches the k lowest. If the true distances then leave a threshold beyond the last of them, a
second pass catches the rest: so only speed depends on keys being near the truth.

A key is rounded up, to make room for its item's place in its low bits. So no two are equal.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper, kernel_around
from uncurse._native.simd import (
    F64,
    I64,
    Code,
    Memory,
    Value,
    Variable,
    aligned,
    at_most,
    emitted,
    lowest_bit,
)
from uncurse.search.engine.job import Job
from uncurse.search.engine.ranking import LANES, cut
from uncurse.search.engine.shortlist import SKIP_ITSELF, skipped

BLOCK = 32  # keys offered at once
_MOST_RANKED = 64  # beyond this, keys pile up, and the pile is thinned now and then
_RANKS = 16  # held in registers
_PLACE = (1 << 31) - 1
_ROUNDING, _LEAST_ROUNDING = 1 + 2.0**-19, 1e-312  # more than a key gains
_MARGIN = 1 + 2.0**-16  # more than that and what `Units` adds to a square
_ROOM = 1 << 15  # pairs handed over at once
_within = at_most(BLOCK)


class Catch(NamedTuple):
    best: Array  # the lowest keys, ascending; empty unless they are ranked
    wanted: int  # 0 for a range
    pile: int  # the keys that thinning leaves, at most; 0 if they are not thinned
    least: float  # the limit stays this far above the last key wanted
    keys: Array  # a block's, on their way in
    caught: Array  # the keys caught, unless they are ranked
    ids: Array
    rows: Array
    ids_at: Array  # each place
    allowed: Array  # by id; empty if all are


class Lines(NamedTuple):
    rows: Array
    floors: Array  # keys up to these were caught before
    limits: Array  # these fall, to where all that is below has been caught
    skip: int


@emitted()
def _mark_places(code: Code, keys: Memory, first_place: Value) -> None:
    raw = keys.load(0, BLOCK)
    bits = code.constant(0, F64, BLOCK).where(raw.compare("<=", 0), raw).view(I64)
    keys.store(0, (((bits | _PLACE) + 1) | (code.lane_numbers(BLOCK) + first_place)).view(F64))


@emitted("int64")
def _place_of(code: Code, key: Value) -> Value:
    return key.view(I64) & _PLACE


@emitted()
def _rank(code: Code, best: Memory, keys: Memory, mask: Value) -> None:
    """Insert the masked keys without a branch. What falls off one register goes on to the next."""
    for start in code.range(0, best.shape[0], _RANKS):
        ranks = Variable(best.load(start, _RANKS))
        for lane in code.set_bits(mask):
            key, (before, last) = keys.load(lane), ranks.value.pushed(-np.inf)
            ranks.value = ranks.value.min(key).max(before)
            keys.store(lane, last.max(key))
        best.store(start, ranks.value)


@emitted()
def _clear(code: Code, best: Memory) -> None:
    for start in code.range(0, best.shape[0], _RANKS):
        best.store(start, code.constant(np.inf, F64, _RANKS))


@helper
def is_allowed(catch: Catch, place: int) -> bool:
    return catch.allowed.size == 0 or catch.allowed[catch.ids_at[place]]


@helper
def offer_block(catch: Catch, first_place: int, count: int, limit: float) -> tuple[int, float]:
    """Take `catch.keys`, of consecutive places. Returns how many are caught by now, and the new limit."""
    mask = _within(catch.keys, 0, limit)
    unchecked = mask if catch.allowed.size else 0
    while unchecked:
        lane = lowest_bit(unchecked)
        unchecked &= unchecked - 1
        mask ^= np.int64(not is_allowed(catch, first_place + lane)) << lane
    if not mask:
        return count, limit
    _mark_places(catch.keys, first_place)
    if catch.best.size:
        _rank(catch.best, catch.keys, mask)
        return count, min(limit, catch.best[catch.wanted - 1] * _MARGIN + catch.least)
    while mask:
        catch.caught[count], count = catch.keys[lowest_bit(mask)], count + 1
        mask &= mask - 1
    if 0 < 2 * catch.pile < count:
        return _thin(catch, count, limit)
    return count, limit


@helper
def _thin(catch: Catch, count: int, limit: float) -> tuple[int, float]:
    caught, kept = catch.caught, 0
    for place in range(LANES):
        caught[count + place] = np.nan
    limit = min(limit, cut(caught, count, (catch.wanted + catch.pile) // 2, catch.pile, np.inf))
    for place in range(count):
        caught[kept] = key = caught[place]
        kept += key <= limit
    return kept, limit


def hunting(find: Callable[..., tuple[int, float]]) -> Callable[..., tuple[int, int]]:
    """The kernel around `find(structure, queries, row, catch, count, limit)`, which calls `offer_block`."""

    def hunt(structure: Any, queries: Any, lines: Lines, line: int, catch: Catch) -> tuple[int, int]:
        count = 0
        while line < lines.rows.size and count <= _ROOM:
            row, floor = lines.rows[line], lines.floors[line]
            _clear(catch.best)
            caught, limit = find(structure, queries, row, catch, 0, lines.limits[line])
            if 0 < catch.pile < caught:
                caught, limit = _thin(catch, caught, limit)
            keys = catch.best if catch.best.size else catch.caught[:caught]
            if catch.best.size:
                limit = min(limit, catch.best[-1])
            first_skipped, last_skipped = skipped(row, lines.skip)
            for key in keys:
                if catch.best.size and (key > limit or key == np.inf):
                    break
                item = catch.ids_at[_place_of(key)]
                catch.rows[count], catch.ids[count] = row, item
                is_new = (floor < key) & (key <= limit)
                count += is_new & ((item < first_skipped) | (item > last_skipped))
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
    wanted = job.collector.k + (skip == SKIP_ITSELF) if job.collector.k else 0
    # Each with some to spare, for ties.
    ranks = (wanted // _RANKS + 1) * _RANKS if 0 < wanted < _MOST_RANKED else 0
    pile = wanted + wanted // 16 + 16 if wanted >= _MOST_RANKED else 0
    idle: list[tuple[Callable[..., tuple[int, int]], Catch]] = []

    def limits_of(thresholds: Array) -> Array:
        return reach(thresholds) * _ROUNDING + _LEAST_ROUNDING

    def equip() -> tuple[Callable[..., tuple[int, int]], Catch]:
        room, least = _ROOM + len(job.space) + ranks + 1, 4 * float(limits_of(np.zeros(1))[0])
        buffers = (np.empty(room, kind) for kind in (np.float64, np.int32, np.int32))
        best, keys = aligned((ranks,), np.float64), aligned((BLOCK,), np.float64)
        return new_hunt(), Catch(best, wanted, pile, least, keys, *buffers, ids_at, job.allowed)  # type: ignore[call-arg]

    def follow(hunt: Callable[..., tuple[int, int]], lines: Lines, catch: Catch) -> None:
        line = 0
        while line < len(lines.rows):
            line, count = hunt(lines, line, catch)
            job.evaluate(catch.rows[:count], catch.ids[:count])

    def run(part: slice) -> None:
        try:
            hunt, catch = idle.pop()
        except IndexError:
            hunt, catch = equip()
        rows, thresholds = order[part], job.collector.thresholds
        follow(
            hunt, lines := Lines(rows, np.full(len(rows), -np.inf), limits_of(thresholds[rows]), skip), catch
        )
        if wanted and (short := (limits := limits_of(thresholds[rows])) > lines.limits).any():
            follow(
                hunt,
                Lines(rows[short], lines.limits[short], limits[short], skip),
                catch._replace(best=catch.best[:0], pile=0),
            )
        idle.append((hunt, catch))
        job.team.advance(len(rows) / len(job))

    parts = job.team.share_out(len(job), cost)
    if len(parts) > 1:
        parts = job.team.taper(len(job), most=max(int(4e6 / cost), 1), least=max(int(4e5 / cost), 2))
    job.team.run(run, parts)
