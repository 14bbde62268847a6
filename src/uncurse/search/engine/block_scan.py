"""Passes queries over items that lie in blocks, for the methods that compare every pair."""

from collections.abc import Callable

import numpy as np

from uncurse._native import Array
from uncurse.search.engine.filter import Filter
from uncurse.search.engine.job import Job
from uncurse.search.engine.shortlist import SKIP_UP_TO_ITSELF, Shortlist, empty_shortlist

QUERIES_AT_ONCE = 128
_CAPACITY = 160  # candidates of one query
_GROUP_WORK, _LISTING = 1e6, 10  # nanoseconds: what repays a group's calls, and one candidate
_LEAST_STRETCH = 1 << 15  # items
_GOLDEN = (5**0.5 - 1) / 2

Screen = Callable[[Shortlist, int, int], tuple[int, int]]


class CountedAsScan:
    """A filter that is made for one call, and so compares every item with the queries, if only as a code."""

    def __init__(self, inner: Filter) -> None:
        self._inner = inner

    def search(self, job: Job) -> None:
        self._inner.search(job)
        count_every_pair(job)

    def join(self, job: Job) -> None:
        self._inner.join(job)
        count_every_pair(job)


def count_every_pair(job: Job) -> None:
    """Count evaluations as a direct scan would, for a method that compares every pair by its own routine."""
    job.collector.evaluations[:] = possible_pairs(job, once=job.is_mutual)


def possible_pairs(job: Job, *, once: bool = False) -> Array | int:
    """Count the pairs of each query. In a join, `once` gives each pair to its smaller id alone."""
    once |= job.joining and job.collector.skip_in_join == SKIP_UP_TO_ITSELF
    return np.arange(len(job))[::-1] if once else len(job.space) - job.joining


def scattered(starts: Array) -> Array:
    """Shuffle the starts of runs evenly. In sorted data, each run would otherwise beat the one before."""
    return starts[np.argsort(np.arange(len(starts)) * _GOLDEN % 1)]


def capacity(k: int | None) -> int:
    """Return how many candidates of one query may wait."""
    return _CAPACITY + 4 * (k or _CAPACITY)


def queries_at_once(job: Job, cost: float, least: int) -> int:
    """Return how many queries of this cost to take at once. Among few items, the calls would cost most."""
    return max(int(_GROUP_WORK / (cost + _LISTING * capacity(job.collector.k))), least)


def stream(
    job: Job, rows: Array, items: slice, screen: Screen, whole: int | None = None, *, exact: bool = False
) -> None:
    """Pass some queries over a run of items, refining whenever `screen` pauses.

    `screen(shortlist, item, stop)` goes on until a slot is full, and gives its next item and how many wait.
    The run is part of `whole`, which is by default all the items. `exact` is as for `Job.refine`.
    """
    shortlist = empty_shortlist(rows, capacity(job.collector.k))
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

    if len(job) > QUERIES_AT_ONCE // 4 and len(job) > QUERIES_AT_ONCE // 4 * job.team.size:
        job = job.unshared()
        most = queries_at_once(job, blocks * block_cost, QUERIES_AT_ONCE)
        parts = [(queries, slice(0, blocks)) for queries in job.team.split(len(job), most=most)]
    else:  # threads divide the items, so that each is loaded once
        parts = [
            (slice(0, len(job)), run) for run in job.team.share_out(blocks, block_cost * max(len(job), 8))
        ]
    job.team.run(scan, parts)
