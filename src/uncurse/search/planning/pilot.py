"""Tries a filter on a few of a job's queries, to see whether its bounds are tight enough for them.

Rounding to 8 bits blurs more than some data can bear: noise in thousands of coordinates, tight clusters far
apart, heavy tails, or queries from far outside. No statistic of the items foretells all of those.
"""

import math
import threading
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.search.engine.collectors import Count, Nearest
from uncurse.search.engine.filter import Filter
from uncurse.search.engine.job import Job

Kind = TypeVar("Kind", bound=Job)

_QUERIES = 6  # a tile of them


@dataclass(slots=True)
class _Rehearsal(Job):
    allowance: float = 0

    def evaluate(self, rows: Array, ids: Array, *, mutual: bool = False) -> None:
        if self.collector.k is None and self.allowance >= 0:  # only measuring tells a match from a waste
            found = self.space.measure(self.queries, rows, ids) <= self.collector.thresholds[rows]
            self.allowance += np.count_nonzero(found)
        self.allowance -= len(rows)
        if self.allowance < 0:
            self.collector.thresholds[:] = -np.inf  # which ends the search
        elif self.collector.k is not None:
            Job.evaluate(self, rows, ids)


def is_swamped(chosen: Filter, job: Job, bearable: float) -> bool:
    """Whether it would measure more than `bearable` items in vain, for each of the job's queries."""
    count, wanted = _QUERIES * (1 + (len(job) > 100 * _QUERIES)), job.collector.k
    # However tight the bounds, a threshold falls in stages, and each measures its share of neighbours.
    needed = ((wanted or 0) + 4) * (1.3 + math.log(1 + len(job.space) / (2048 + 8 * (wanted or 0)), 3))
    if needed + bearable > len(job.space):
        return False
    rehearsal = excerpt(_Rehearsal, job, count)
    rehearsal.allowance = count * (needed + bearable)
    chosen.search(rehearsal)
    return rehearsal.allowance < 0


def excerpt(kind: type[Kind], job: Job, count: int) -> Kind:
    """A job of a few of these queries, whose answer goes nowhere."""
    rows = (2 * np.arange(count) + 1) * len(job) // (2 * count)
    thresholds, wanted = job.collector.thresholds[rows], job.collector.k
    collector = Count(thresholds) if wanted is None else Nearest(thresholds, wanted + job.joining)
    queries = job.space.take(job.queries, rows)
    return kind(
        job.space, queries, collector, Team(job.team.size), False, threading.Lock(), None, job.allowed
    )
