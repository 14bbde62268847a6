"""The job of a `Reduced` space, as filters on its proxy see it."""

import copy
from contextlib import nullcontext
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse.search.engine.job import Job
from uncurse.spaces.reduction import Reduced


@dataclass(slots=True)
class ProxyJob(Job):
    """Its collector only shows thresholds. Pairs go to the real job, whose thresholds it then converts."""

    real: Job
    scales: Array

    @classmethod
    def of(cls, job: Job, space: Reduced[Any]) -> "ProxyJob":
        queries, scales = space.reduce(job.queries, job.team)
        shown = copy.copy(job.collector)
        shown.thresholds = space.proxy_thresholds(job.collector.thresholds, scales)
        return cls(
            space.proxy,
            queries,
            shown,
            job.team,
            job.joining,
            job.lock,
            job.ids,
            job.allowed,
            job,
            scales,
        )

    @property
    def is_mutual(self) -> bool:
        return False

    def unshared(self) -> Job:
        return replace(self, lock=nullcontext(), real=self.real.unshared())

    def evaluate(self, rows: Array, ids: Array, *, mutual: bool = False) -> None:
        space: Any = self.real.space
        changed = rows[np.r_[True, rows[1:] != rows[:-1]][: len(rows)]]
        self.real.evaluate(rows, ids)
        # Threads may race here, but a stale threshold is only looser.
        thresholds = self.real.collector.thresholds[changed]
        self.collector.thresholds[changed] = space.proxy_thresholds(thresholds, self.scales[changed])


def as_filters_see(job: Job) -> Job:
    return ProxyJob.of(job, job.space) if isinstance(job.space, Reduced) else job
