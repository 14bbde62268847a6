"""Tries a filter on a few of a job's queries, to see whether its bounds are tight enough for them.

Rounding to 8 bits blurs more than some data can bear: noise in thousands of coordinates, tight clusters far
apart, heavy tails, or queries from far outside. No statistic of the items foretells all of those.
"""

import math

from uncurse.search.engine.budgets import Allowance
from uncurse.search.engine.filter import Filter
from uncurse.search.engine.job import Job

_QUERIES = 6  # a tile of them


def is_swamped(chosen: Filter, job: Job, bearable: float) -> bool:
    """Whether it would measure more than `bearable` items in vain, for each of the job's queries."""
    count, wanted = _QUERIES * (1 + (len(job) > 100 * _QUERIES)), job.collector.k
    # However tight the bounds, a threshold falls in stages, and each measures its share of neighbours.
    needed = ((wanted or 0) + 4) * (1.3 + math.log(1 + len(job.space) / (2048 + 8 * (wanted or 0)), 3))
    if needed + bearable > len(job.space):
        return False
    allowance = Allowance(count * (needed + bearable))
    chosen.search(job.subset(job.spaced_rows(count)).with_hook(allowance))
    return allowance.left < 0
