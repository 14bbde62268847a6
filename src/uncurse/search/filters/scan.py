"""No filter at all: every pair is measured."""

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import kernel
from uncurse.search.filters import costs
from uncurse.search.job import Job

_PAIRS_AT_ONCE = 1 << 15
_QUERIES_AT_ONCE = 128
_CACHED_BYTES = 1 << 17  # of items, which stay in the cache while each query passes over them


class Scan:
    def search(self, job: Job) -> None:
        items = len(job.space)
        cached_items = max(_CACHED_BYTES * items // max(job.space.nbytes, 1), 1)

        def scan(part: tuple[slice, slice]) -> None:
            queries, ids = part
            pairs = (queries.stop - queries.start) * (ids.stop - ids.start)
            rows, columns = np.empty(pairs, np.int32), np.empty(pairs, np.int32)
            listed = _list_pairs(
                queries.start, queries.stop, ids.start, ids.stop, cached_items, job.joining, rows, columns
            )
            job.evaluate(rows[:listed], columns[:listed], mutual=job.joining)
            job.team.advance(pairs / (len(job) * items))

        for first in range(0, len(job), _QUERIES_AT_ONCE):
            queries = slice(first, min(first + _QUERIES_AT_ONCE, len(job)))
            count = queries.stop - first
            least = int(costs.THREAD / (job.space.cost * count))
            runs = job.team.split(items, most=_PAIRS_AT_ONCE // count, least=least)
            job.team.run(scan, [(queries, run) for run in runs])

    join = search


def count_every_pair(job: Job) -> None:
    """For scans that compare every pair in full, if not by the space's routine. In a join, once a pair."""
    job.collector.evaluations[:] = np.arange(len(job))[::-1] if job.joining else len(job.space)


@kernel
def _list_pairs(
    first_row: int,
    end_row: int,
    first_id: int,
    end_id: int,
    tile: int,
    later_only: bool,
    rows: Array,
    ids: Array,
) -> int:
    listed = 0
    for start in range(first_id, end_id, tile):
        for row in range(first_row, end_row):
            first = max(start, row + 1) if later_only else start
            count = max(min(start + tile, end_id) - first, 0)
            some_rows, some_ids = rows[listed:], ids[listed:]
            for place in range(count):
                some_rows[place], some_ids[place] = row, first + place
            listed += count
    return listed
