"""The job of a `Reduced` space, as filters on its proxy see it."""

import copy
from dataclasses import replace

from uncurse._native import Array
from uncurse.search.engine.job import Job, Proxy
from uncurse.spaces.reduction import Reduced


def as_filters_see(job: Job) -> Job:
    """Return the job itself or, for a reduced space, a job in its proxy that hands every pair on to it."""
    if not isinstance(space := job.space, Reduced):
        return job
    queries, scales = space.reduce(job.queries, job.team)

    def thresholds_of(rows: Array | slice) -> Array:
        return space.proxy_thresholds(job.collector.thresholds[rows], scales[rows])

    shown = copy.copy(job.collector)  # it is offered nothing, and only shows thresholds
    shown.thresholds = thresholds_of(slice(None))
    return replace(
        job, space=space.proxy, queries=queries, collector=shown, hooks=(), proxy=Proxy(job, thresholds_of)
    )
