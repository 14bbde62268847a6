"""The traversal of filters that take one query at a time, without a pause for the collector.

Such a filter gives each item a *key*, which grows with a lower bound on its distance, and holds the k lowest
keys in a top-k buffer. If the true distances then leave a threshold beyond the last of them, a second pass
finds the rest: so only speed depends on keys being near the truth.

A key is rounded up, to make room for its item's place in its low bits. So no two are equal.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import bound, helper, kernel, kernel_around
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
from uncurse.search.engine.exclusions import NO_EXCLUSIONS, Exclusions, is_excluded
from uncurse.search.engine.job import EVERYTHING, Job
from uncurse.search.engine.lone import Candidates, Lone, Refiner, Step
from uncurse.search.engine.ranking import LANES, cut
from uncurse.search.engine.shortlist import SKIP_ITSELF, SKIP_NONE, skipped
from uncurse.search.engine.units import Units, to_scaled_radius

BLOCK = 32  # keys offered at once
_MOST_RANKED = 64  # beyond this, keys are held unsorted, and thinned now and then
_RANKS = 16  # held in registers
_PLACE = (1 << 31) - 1
_ROUNDING, _LEAST_ROUNDING = 1 + 2.0**-19, 1e-312  # more than a key gains
_MARGIN = 1 + 2.0**-16  # more than that and what `Units` adds to a square
_PAIRS_AT_ONCE = 1 << 15  # handed over to the job
_within = at_most(BLOCK)


class TopKBuffer(NamedTuple):
    best: Array  # the lowest keys, ascending; empty unless they are ranked
    k: int  # 0 for a range
    capacity: int  # the keys that thinning leaves, at most; 0 if they are not thinned
    margin: float  # the limit stays this factor,
    least: float  # and this much more, above the k-th key
    keys: Array  # the keys of the block that is being offered
    held: Array  # the keys held, unless they are ranked
    ids: Array
    rows: Array
    ids_at: Array  # the id at each place
    allowed: Array  # by id; empty if all are
    exclusions: Exclusions
    row: Array  # its one value is the query that is being searched for


class QueryGroup(NamedTuple):
    rows: Array
    floors: Array  # keys up to these were found before
    limits: Array  # these fall, to where all that is below has been found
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
def is_allowed(buffer: TopKBuffer, place: int) -> bool:
    if buffer.exclusions.items.size and is_excluded(buffer.exclusions, buffer.row[0], buffer.ids_at[place]):
        return False
    return buffer.allowed.size == 0 or buffer.allowed[buffer.ids_at[place]]


@helper
def offer_block(buffer: TopKBuffer, first_place: int, count: int, limit: float) -> tuple[int, float]:
    """Offer `buffer.keys`, of consecutive places. Return how many keys are now held, and the new limit."""
    mask = _within(buffer.keys, 0, limit)
    unchecked = mask if buffer.allowed.size | buffer.exclusions.items.size else 0
    while unchecked:
        lane = lowest_bit(unchecked)
        unchecked &= unchecked - 1
        mask ^= np.int64(not is_allowed(buffer, first_place + lane)) << lane
    if not mask:
        return count, limit
    _mark_places(buffer.keys, first_place)
    if buffer.best.size:
        _rank(buffer.best, buffer.keys, mask)
        return count, min(limit, buffer.best[buffer.k - 1] * buffer.margin + buffer.least)
    while mask:
        buffer.held[count], count = buffer.keys[lowest_bit(mask)], count + 1
        mask &= mask - 1
    if 0 < 2 * buffer.capacity < count:
        return _thin(buffer, count, limit)
    return count, limit


@helper
def _thin(buffer: TopKBuffer, count: int, limit: float) -> tuple[int, float]:
    held, kept = buffer.held, 0
    for place in range(LANES):
        held[count + place] = np.nan
    limit = min(limit, cut(held, count, (buffer.k + buffer.capacity) // 2, buffer.capacity, np.inf))
    for place in range(count):
        held[kept] = key = held[place]
        kept += key <= limit
    return kept, limit


def traversal_kernel(find: Callable[..., tuple[int, float]]) -> Callable[..., tuple[int, int]]:
    """Make the kernel around `find(structure, queries, row, buffer, count, limit)`.

    `find` traverses the structure for one query, and calls `offer_block`.
    """

    def traverse(
        structure: Any, queries: Any, group: QueryGroup, slot: int, buffer: TopKBuffer
    ) -> tuple[int, int]:
        count = 0
        while slot < group.rows.size and count <= _PAIRS_AT_ONCE:
            row, floor = group.rows[slot], group.floors[slot]
            _clear(buffer.best)
            buffer.row[0] = row
            held, limit = find(structure, queries, row, buffer, 0, group.limits[slot])
            if 0 < buffer.capacity < held:
                held, limit = _thin(buffer, held, limit)
            keys = buffer.best if buffer.best.size else buffer.held[:held]
            if buffer.best.size:
                limit = min(limit, buffer.best[-1])
            first_skipped, last_skipped = skipped(row, group.skip)
            for key in keys:
                if buffer.best.size and (key > limit or key == np.inf):
                    break
                item = buffer.ids_at[_place_of(key)]
                buffer.rows[count], buffer.ids[count] = row, item
                is_new = (floor < key) & (key <= limit)
                count += is_new & ((item < first_skipped) | (item > last_skipped))
            group.limits[slot] = limit
            slot += 1
        return slot, count

    return kernel_around(find, traverse)


class Keying(NamedTuple):
    """How a filter's keys follow from distances."""

    units: Units
    is_squared: bool
    margin: float = _MARGIN  # a key seldom falls further short of its distance than by this factor

    def limits(self, thresholds: Array) -> Array:
        """Return, for each threshold, a key that no item within it exceeds."""
        _fill_limits(self, thresholds, limits := np.empty(len(thresholds)))
        return limits


@kernel
def _fill_limits(keying: Keying, thresholds: Array, out: Array) -> None:
    for slot in range(out.size):
        radius = to_scaled_radius(thresholds[slot], keying.units)
        out[slot] = (radius * radius if keying.is_squared else radius) * _ROUNDING + _LEAST_ROUNDING


def _new_buffer(
    k: int, keying: Keying, ids_at: Array, allowed: Array, exclusions: Exclusions = NO_EXCLUSIONS
) -> TopKBuffer:
    # Either kind of buffer has places to spare, for ties.
    ranks = (k // _RANKS + 1) * _RANKS if 0 < k < _MOST_RANKED else 0
    capacity = k + k // 16 + 16 if k >= _MOST_RANKED else 0
    size, least = _PAIRS_AT_ONCE + len(ids_at) + ranks + 1, 4 * float(keying.limits(np.zeros(1))[0])
    held, ids, rows = (np.empty(size, kind) for kind in (np.float64, np.int32, np.int32))
    best, keys = aligned((ranks,), np.float64), aligned((BLOCK,), np.float64)
    return TopKBuffer(
        best,
        k,
        capacity,
        keying.margin,
        least,
        keys,
        held,
        ids,
        rows,
        ids_at,
        allowed,
        exclusions,
        np.zeros(1, np.int64),
    )


def traversal_step(
    lone: Lone,
    refiner: Refiner,
    ids_at: Array,
    keying: Keying,
    traverse: Callable[..., tuple[int, int]],
    structure: Any,
) -> Step:
    """Make a lone query's step. One whose ties need a second pass is left to a job."""
    buffer, answer, limits = _new_buffer(lone.k, keying, ids_at, EVERYTHING), lone.answer, np.empty(1)
    group = QueryGroup(np.zeros(1, np.int32), np.full(1, -np.inf), np.empty(1), SKIP_NONE)
    candidates = Candidates.of(lone, 0)._replace(rows=buffer.rows, places=buffer.ids, distances=buffer.held)
    find = bound(traverse, structure, lone.query, group, 0, later=(buffer,))
    fill_limits = bound(_fill_limits, keying, answer.thresholds, later=(limits,))
    offer = bound(refiner.offer, refiner.pairs, answer, candidates, later=(0,))

    def step(allowed: Array) -> bool:
        fill_limits(group.limits)
        offer(find(buffer._replace(allowed=allowed) if len(allowed) else buffer)[1])
        fill_limits(limits)
        return limits.item() <= group.limits.item()

    return step


def parts_of(job: Job, cost: float) -> list[slice]:
    """Cut up queries that each take about `cost` nanoseconds."""
    if len(parts := job.team.share_out(len(job), cost)) <= 1:
        return parts
    return job.team.taper(len(job), most=max(int(4e6 / cost), 1), least=max(int(4e5 / cost), 2))


def traverse_all(
    job: Job,
    ids_at: Array,
    order: Array,
    parts: list[slice],
    keying: Keying,
    new_traversal: Callable[[], Callable[..., tuple[int, int]]],
) -> None:
    """Search for the queries in this order, a part of it at a time.

    `new_traversal()(group, slot, buffer)` is one thread's kernel.
    """
    job, skip, limits_of = (
        job.unshared(),
        job.collector.skip(joining=job.joining, mutual=False),
        keying.limits,
    )
    k = job.collector.k + (skip == SKIP_ITSELF) if job.collector.k else 0
    idle: list[tuple[Callable[..., tuple[int, int]], TopKBuffer]] = []

    def follow(traverse: Callable[..., tuple[int, int]], group: QueryGroup, buffer: TopKBuffer) -> None:
        slot = 0
        while slot < len(group.rows):
            slot, count = traverse(group, slot, buffer)
            job.evaluate(buffer.rows[:count], buffer.ids[:count])

    def run(part: slice) -> None:
        try:
            traverse, buffer = idle.pop()
        except IndexError:
            traverse, buffer = new_traversal(), _new_buffer(k, keying, ids_at, job.allowed, job.exclusions)
        rows, thresholds = order[part], job.collector.thresholds
        follow(
            traverse,
            group := QueryGroup(rows, np.full(len(rows), -np.inf), limits_of(thresholds[rows]), skip),
            buffer,
        )
        if k and (short := (limits := limits_of(thresholds[rows])) > group.limits).any():
            follow(
                traverse,
                QueryGroup(rows[short], group.limits[short], limits[short], skip),
                buffer._replace(best=buffer.best[:0], capacity=0),
            )
        idle.append((traverse, buffer))
        job.team.advance(len(rows) / len(job))

    job.team.run(run, parts)
