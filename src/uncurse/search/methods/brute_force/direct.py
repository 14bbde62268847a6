"""Scans keep nothing between calls, and compare every query with every item."""

import math
from collections.abc import Callable
from functools import partial
from typing import cast

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import kernel
from uncurse._native.threads import UNINTERRUPTED, WORTH_A_THREAD, Team
from uncurse.search.engine.filter import Filter
from uncurse.search.engine.job import Job
from uncurse.search.engine.shortlist import SKIP_UP_TO_ITSELF, Shortlist, empty_shortlist, skipped
from uncurse.spaces.dense.sums import FEWEST_IN_BLOCK, TOGETHER

_PAIRS_AT_ONCE = 1 << 15
_QUERIES_AT_ONCE = 128
_CACHED_BYTES = 1 << 17  # of items, which stay in the cache while each query passes over them
_LINE = 160
_LEAST_STRETCH = 1 << 15  # items
_GOLDEN = (5**0.5 - 1) / 2

Screen = Callable[[Shortlist, int, int], tuple[int, int]]


class Scan:
    """No filter at all: the space measures every pair."""

    def search(self, job: Job) -> None:
        items, mutual = len(job.space), job.is_mutual
        skip = SKIP_UP_TO_ITSELF if mutual else job.collector.skip(joining=job.joining, mutual=False)
        pairs_at_once, queries_at_once, tile = _portions(job)
        groups = job.team.split(len(job), most=queries_at_once, least=queries_at_once)

        def parts_of(queries: slice, team: Team) -> list[tuple[slice, slice]]:
            count = queries.stop - queries.start
            least = int(WORTH_A_THREAD / (job.space.cost * count))
            return [(queries, run) for run in team.split(items, most=pairs_at_once // count, least=least)]

        def scan(job: Job, part: tuple[slice, slice]) -> None:
            queries, run = part
            pairs = (queries.stop - queries.start) * (run.stop - run.start)
            rows, ids = np.empty(pairs, np.int32), np.empty(pairs, np.int32)
            listed = _list_pairs(queries.start, queries.stop, run.start, run.stop, tile, skip, rows, ids)
            job.evaluate(rows[:listed], ids[:listed], mutual=mutual)
            job.team.advance(listed * (2 if skip == SKIP_UP_TO_ITSELF else 1) / (len(job) * items))

        def scan_alone(queries: slice) -> None:
            for part in parts_of(queries, Team(1)):
                scan(job.unshared(), part)

        if not (mutual or job.space.opaque) and len(groups) >= 4 * job.team.size:
            job.team.run(scan_alone, groups)  # threads then offer without a lock
            return
        parts = []
        for queries in groups:
            parts += parts_of(queries, job.team)
            if len(parts) > 64 * job.team.size or queries.stop == len(job):
                job.team.run(partial(scan, job), parts)
                parts = []

    join = search


def _portions(job: Job) -> tuple[int, int, int]:
    """How many pairs, and queries, to measure in one call; and the items that each query meets in turn."""
    space, items = job.space, len(job.space)
    is_in_blocks = bool(space.batch_cost) and len(job) >= FEWEST_IN_BLOCK
    pairs = min(_PAIRS_AT_ONCE * (4 if is_in_blocks else 1), int(UNINTERRUPTED / space.cost))
    if space.opaque:  # a batch function likes long runs of one query
        return pairs, max(pairs // items, 1), items
    if is_in_blocks:  # and so does a collector
        return pairs, min(TOGETHER, max(math.isqrt(pairs), 1)), items
    return pairs, _QUERIES_AT_ONCE, max(_CACHED_BYTES * items // max(space.nbytes, 1), 1)


class CodedScan:
    """A scan for batches, through codes that take one pass to make and are not kept."""

    def __init__(self, encode: Callable[[Team], Filter]) -> None:
        self._encode, self._codes = encode, cast(Filter | None, None)

    def _encoded(self, team: Team) -> Filter:
        self._codes = self._codes or self._encode(team)  # a rehearsal's serve the job too
        return self._codes

    def search(self, job: Job) -> None:
        self._encoded(job.team).search(job)
        count_every_pair(job)

    def join(self, job: Job) -> None:
        self._encoded(job.team).join(job)
        count_every_pair(job)


def count_every_pair(job: Job) -> None:
    """For scans that compare every pair in full, if not by the space's routine: count as `Scan` would."""
    job.collector.evaluations[:] = possible_pairs(job, once=job.is_mutual)


def possible_pairs(job: Job, *, once: bool = False) -> Array | int:
    """For each query. In a join, `once` gives each pair to its smaller id alone."""
    once |= job.joining and job.collector.skip_in_join == SKIP_UP_TO_ITSELF
    return np.arange(len(job))[::-1] if once else len(job.space) - job.joining


def scattered(starts: Array) -> Array:
    """In an order that keeps jumping about. In sorted data, each run would otherwise beat the one before."""
    return starts[np.argsort(np.arange(len(starts)) * _GOLDEN % 1)]


def stream(
    job: Job, rows: Array, items: slice, screen: Screen, whole: int | None = None, *, exact: bool = False
) -> None:
    """Pass some queries over a run of items, refining whenever `screen` pauses.

    `screen(shortlist, item, stop)` goes on until a line is full, and gives its next item and how many wait.
    The run is part of `whole`, which is by default all the items. `exact` is as for `Job.refine`.
    """
    shortlist = empty_shortlist(rows, _LINE + 4 * (job.collector.k or _LINE))
    item = items.start
    while item < items.stop:
        job.team.check()
        item, waiting = screen(shortlist, item, items.stop)
        job.refine(shortlist, waiting, exact=exact)
    job.team.advance(len(rows) * (items.stop - items.start) / (len(job) * (whole or len(job.space))))


def sweep_blocks(
    job: Job, block: int, block_cost: float, screen_of: Callable[[Job, slice], Screen], *, exact: bool = False
) -> None:
    """Pass every query over the items, which lie in blocks by id."""
    items, blocks = len(job.space), -(-len(job.space) // block)
    later_only = job.collector.skip(joining=job.joining, mutual=False) == SKIP_UP_TO_ITSELF

    def scan(part: tuple[slice, slice]) -> None:
        queries, run = part
        first = max(run.start, queries.start // block if later_only else 0) * block
        rows, screen = np.arange(queries.start, queries.stop, dtype=np.int32), screen_of(job, queries)
        stop = max(min(run.stop * block, items), first)
        step = max((stop - first) // (16 * block), _LEAST_STRETCH // block) * block
        for start in scattered(np.arange(first, stop, step)).tolist():
            stream(job, rows, slice(start, min(start + step, stop)), screen, exact=exact)

    if len(job) > _QUERIES_AT_ONCE // 4 * job.team.size:
        job = job.unshared()
        parts = [(queries, slice(0, blocks)) for queries in job.team.split(len(job), most=_QUERIES_AT_ONCE)]
    else:  # threads divide the items, so that each is loaded once
        parts = [
            (slice(0, len(job)), run) for run in job.team.share_out(blocks, block_cost * max(len(job), 8))
        ]
    job.team.run(scan, parts)


@kernel
def _list_pairs(
    first_row: int, end_row: int, first_id: int, end_id: int, tile: int, skip: int, rows: Array, ids: Array
) -> int:
    listed = 0
    for start in range(first_id, end_id, tile):
        stop = min(start + tile, end_id)
        for row in range(first_row, end_row):
            first_skipped, last_skipped = skipped(row, skip)
            for first, end in ((start, min(stop, first_skipped)), (max(start, last_skipped + 1), stop)):
                some_rows, some_ids = rows[listed:], ids[listed:]
                for place in range(end - first):
                    some_rows[place], some_ids[place] = row, first + place
                listed += max(end - first, 0)
    return listed
