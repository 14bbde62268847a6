"""The one way to try a filter on a sample of a job, and so learn what no formula knows.

Rounding to 8 bits is too coarse for some data: noise in thousands of coordinates, tight clusters far apart,
heavy tails, or queries from far outside. A tree prunes well only if the data varies in few ways. No
statistic of the items foretells all of that. A pilot counts work, and never reads a clock.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse.search.engine.budgets import Allowance
from uncurse.search.engine.exclusions import NO_EXCLUSIONS
from uncurse.search.engine.filter import Filter
from uncurse.search.engine.job import EVERYTHING, Job
from uncurse.search.planning.machine import MACHINE
from uncurse.search.planning.request import Request
from uncurse.search.planning.strategy import candidate_cost
from uncurse.spaces.base import Space

FEWEST_QUERIES = 24  # in a batch that is worth a pilot
_LEAST_AT_STAKE = 25e6  # nanoseconds, if every item had to be measured
_QUERIES = 6  # a tile of them


def is_worthwhile(space: Space[Any], request: Request) -> bool:
    return request.size >= FEWEST_QUERIES and request.size * len(space) * space.cost > _LEAST_AT_STAKE


def sample_of_items(items: int, count: int) -> Array:
    """Return the places of at most so many random items, ascending."""
    places = np.random.default_rng(0).choice(items, min(count, items), replace=False)
    return np.sort(places).astype(np.int32)


def job_on(job: Job, queries: int, sample: Space[Any] | None = None) -> Job:
    """Return a job of some of the queries, whose answer goes nowhere: on all the items, or on a sample."""
    some = job.subset(job.spaced_rows(queries))
    return (
        some
        if sample is None
        else replace(some, space=sample, ids=None, allowed=EVERYTHING, exclusions=NO_EXCLUSIONS)
    )


def is_within(tried: Filter, job: Job, margin: float) -> bool:
    """Tell whether the distances that a filter would measure in vain cost less than `margin`, for the job."""
    count, k, items = _QUERIES * (1 + (len(job) > 100 * _QUERIES)), job.collector.k or 0, len(job.space)
    # However tight the bounds, a threshold falls in stages, and each measures its share of neighbours.
    needed = (k + 4) * (1.3 + math.log(1 + items / (2048 + 8 * k), 3))
    allowed = needed + margin / len(job) / candidate_cost(job.space, MACHINE)
    if allowed > items:
        return True
    tried.search(job_on(job, count).with_hook(allowance := Allowance(count * allowed)))
    return allowance.left >= 0
