"""A scan for distances that are already there."""

import numpy as np

from uncurse._native import Array
from uncurse.search.engine.block_scan import count_every_pair
from uncurse.search.engine.job import Job

_ENTRIES_AT_ONCE = 1 << 19
_SAMPLED = 8  # one column in this many gives a first threshold


class MatrixScan:
    def __init__(self, places: Array) -> None:
        self._places = places

    def search(self, job: Job) -> None:
        items, k = len(job.space), job.collector.k
        sampled = (np.flatnonzero(job.allowed) if len(job.allowed) else np.arange(items))[::_SAMPLED]

        def scan(part: slice) -> None:
            block, limits = job.queries[part], job.collector.thresholds[part]
            block = block if block.shape[1] == items else block.take(self._places, axis=1)
            if k is not None and k < len(sampled) and not job.exclusions.items.size:
                # Rank `k` from 0 leaves one to spare, for the query itself.
                limits = np.minimum(limits, np.partition(block[:, sampled], k, axis=1)[:, k].clip(0))
            rows, ids = np.divmod(np.flatnonzero(block <= limits[:, np.newaxis]), items)
            rows += part.start
            kept = job.is_unskipped(rows, ids)
            job.evaluate(rows[kept].astype(np.int32), ids[kept].astype(np.int32))
            job.team.advance(len(block) / len(job))

        rows_at_once = _ENTRIES_AT_ONCE // items
        job.team.run(scan, job.team.split(len(job), most=rows_at_once, least=rows_at_once))
        count_every_pair(job)

    join = search
