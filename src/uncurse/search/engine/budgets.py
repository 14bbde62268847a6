"""Hooks that limit how many distances a job may measure."""

import contextlib
from collections.abc import Iterator
from typing import cast

import numpy as np

from uncurse._native import Array
from uncurse.search.engine.collectors import Nearest
from uncurse.search.engine.job import Hook, Job

_FIRST_GIVEN_UP = 0.25  # of the items: what queries must have measured together, to be worth a pass over all
_WATCHED = 128  # one pair in so many is looked at, as an outlying query has long runs of them


class Allowance(Hook):
    """Ends a pilot once all its queries together have spent their evaluations. A range's matches are free."""

    def __init__(self, evaluations: float) -> None:
        self.left = evaluations

    def select(self, job: Job, rows: Array, ids: Array) -> tuple[Array, Array]:
        is_range, thresholds = job.collector.k is None, job.collector.thresholds
        if is_range and self.left >= 0:  # only measuring tells a match from a waste
            self.left += np.count_nonzero(job.space.measure(job.queries, rows, ids) <= thresholds[rows])
        self.left -= len(rows)
        if self.left < 0:
            thresholds[:] = -np.inf  # which ends the search
        return (rows[:0], ids[:0]) if is_range or self.left < 0 else (rows, ids)


class OverspentError(Exception):
    pass


class Overspent(Hook):
    """Ends a job by an error, once it has measured so many pairs in vain. A range's matches are free."""

    def __init__(self, evaluations: float) -> None:
        self._left = evaluations

    def before_offer(self, job: Job, rows: Array, ids: Array, distances: Array) -> None:
        is_range = job.collector.k is None
        self._left -= np.count_nonzero(distances > job.collector.thresholds[rows]) if is_range else len(rows)
        if self._left < 0:
            raise OverspentError


class QueryBudget(Hook):
    """Gives up each k-NN query that has taken more than so many evaluations."""

    def __init__(self, evaluations: float) -> None:
        self._most = evaluations
        self.given_up: dict[int, float] = {}  # the last threshold of each such query

    def after_offer(self, job: Job, rows: Array) -> None:
        if job.collector.heaviest <= self._most:
            return
        rows, evaluations, thresholds = rows[::_WATCHED], job.collector.evaluations, job.collector.thresholds
        suspects = list(set(rows[evaluations[rows] > self._most].tolist()))
        if self.given_up or evaluations[suspects].sum() >= _FIRST_GIVEN_UP * len(job.space):
            for row in suspects:
                self.given_up.setdefault(row, thresholds[row])
                thresholds[row] = -np.inf

    @property
    def rows(self) -> Array:
        return np.array(sorted(self.given_up), np.int32)

    @contextlib.contextmanager
    def searched_again(self, job: Job) -> Iterator[Job]:
        """Give a job of the queries that were given up. Its answer then replaces all that they had found."""
        collector, rows = cast(Nearest, job.collector), self.rows
        thresholds = np.array([self.given_up[row] for row in rows.tolist()])
        yield (again := job.subset(rows, thresholds))
        found = cast(Nearest, again.collector).matches(again.team)
        owners, ids = rows.repeat(np.diff(found.offsets)), found.indices.astype(np.int32)
        is_other = (owners != ids) | (not job.joining)
        collector.restart(rows, thresholds)
        collector.offer(owners[is_other], ids[is_other], found.distances[is_other], False)
        collector.evaluations[rows] = len(job.space) - job.joining
