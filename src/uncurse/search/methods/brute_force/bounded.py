"""A scan under the user's own lower bound: each query measures the items with the lowest bounds first."""

import numpy as np

from uncurse.search.engine.job import Job
from uncurse.search.engine.shortlist import empty_shortlist
from uncurse.spaces.custom.objects import Objects

_PAIRS_AT_ONCE = 1 << 16


class BoundedScan:
    def __init__(self, space: Objects) -> None:
        self._space = space

    def search(self, job: Job) -> None:
        job, items = job.unshared(), len(job.space)
        ids = (np.flatnonzero(job.allowed) if len(job.allowed) else np.arange(items)).astype(np.int32)

        def scan(part: slice) -> None:
            shortlist = empty_shortlist(np.arange(part.start, part.stop, dtype=np.int32), len(ids))
            for slot, row in enumerate(shortlist.rows):
                own = ids[job.is_unskipped(np.full_like(ids, row), ids)]
                shortlist.ids[slot, : len(own)], shortlist.counts[slot] = own, len(own)
                if len(own):
                    shortlist.bounds[slot, : len(own)] = self._space.lower_bounds(
                        job.queries, np.full_like(own, row), own
                    )
            job.refine(shortlist, int(shortlist.counts.sum()))
            job.team.advance(len(shortlist.rows) / len(job))

        job.team.run(scan, job.team.split(len(job), most=max(_PAIRS_AT_ONCE // items, 1)))

    join = search
