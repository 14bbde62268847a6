"""Scans keep nothing between calls, and compare every query with every item."""

import math
from functools import partial

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import kernel
from uncurse._native.threads import UNINTERRUPTED, WORTH_A_THREAD, Team
from uncurse.search.engine.block_scan import QUERIES_AT_ONCE
from uncurse.search.engine.job import Job
from uncurse.search.engine.shortlist import SKIP_UP_TO_ITSELF, skipped
from uncurse.spaces.dense.sums import FEWEST_IN_BLOCK, TOGETHER

_PAIRS_AT_ONCE = 1 << 15
_CACHED_BYTES = 1 << 17  # of items, which stay in the cache while each query passes over them


class DirectScan:
    """The direct scan has no bounds: the space measures every pair."""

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
    """Choose how many pairs and queries to measure in one call, and how many items make a tile."""
    space, items = job.space, len(job.space)
    is_in_blocks = bool(space.batch_cost) and len(job) >= FEWEST_IN_BLOCK
    pairs = min(_PAIRS_AT_ONCE * (4 if is_in_blocks else 1), int(UNINTERRUPTED / space.cost))
    if space.opaque:  # a batch function likes long runs of one query
        return pairs, max(pairs // items, 1), items
    if is_in_blocks:  # and so does a collector
        return pairs, min(TOGETHER, max(math.isqrt(pairs), 1)), items
    return pairs, QUERIES_AT_ONCE, max(_CACHED_BYTES * items // max(space.nbytes, 1), 1)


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
