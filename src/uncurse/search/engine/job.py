"""One call's work: it brings a filter's candidates to the space, and their distances to the collector.

There is one class of job. Budgets and checks are added to it as hooks, and a job in a proxy space hands its
pairs on to the real one, so any of them works with any other and with every filter.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, final

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.search.engine.collectors import Collector, Count, Nearest
from uncurse.search.engine.exclusions import NO_EXCLUSIONS, Exclusions
from uncurse.search.engine.shortlist import (
    SKIP_ITSELF,
    SKIP_NONE,
    Shortlist,
    keep_allowed,
    keep_unexcluded,
    pick,
)
from uncurse.spaces.base import Space

EVERYTHING = np.empty(0, bool)
_OFFER_COST = 50  # nanoseconds
_LIMITED_AT_ONCE = 48  # pairs that are measured under the same thresholds, where those spare work


def measure_together(
    space: Space[Any], queries: Any, rows: Array, ids: Array, team: Team, share: float = 0
) -> Array:
    """Measure pairs on all the team's threads. `share` is this work's part of the team's progress."""
    distances = np.empty(len(ids))

    def measure(part: slice) -> None:
        distances[part] = space.measure(queries, rows[part], ids[part])
        team.advance(share * (part.stop - part.start) / len(ids))

    team.run(measure, team.share_out(len(ids), space.cost))
    return distances


class Hook:
    """A hook steps in at some of these points of a job's work. Threads may call it at once.

    A job in a proxy space collects nothing, so a hook that watches the collector belongs on the real job.
    """

    def select(self, job: Job, rows: Array, ids: Array) -> tuple[Array, Array]:
        """Return those of these candidate pairs that the job is still to measure."""
        return rows, ids

    def before_offer(self, job: Job, rows: Array, ids: Array, distances: Array) -> None:
        """See measured pairs before the collector takes them."""

    def after_offer(self, job: Job, rows: Array) -> None:
        """See the collector once it has taken an offer, under the job's lock."""


class Proxy(NamedTuple):
    """This ties a job in a proxy space to the real job, which measures every pair."""

    real: Job
    thresholds_of: Callable[[Array], Array]  # the real job's thresholds of some rows, in the proxy's terms


@final
@dataclass(slots=True)
class Job:
    space: Space[Any]
    queries: Any  # a batch of the space
    collector: Collector
    team: Team
    joining: bool  # the queries are the items
    lock: AbstractContextManager[Any]  # around offers, where threads may share a query
    ids: Array | None  # what the collector calls each item of the space, ascending; None for its place
    allowed: Array  # whether each item may be found; empty if all may
    hooks: tuple[Hook, ...] = ()
    proxy: Proxy | None = None
    exclusions: Exclusions = NO_EXCLUSIONS

    def __len__(self) -> int:
        return len(self.collector.thresholds)

    @property
    def is_mutual(self) -> bool:
        """Whether it is a join in which one measurement can serve both ends of a pair."""
        return self.joining and self.space.symmetric and self.proxy is None

    def unshared(self) -> Job:
        """Return the same job without its lock, for threads that each keep to their own queries."""
        proxy = self.proxy and self.proxy._replace(real=self.proxy.real.unshared())
        return Job(
            self.space, self.queries, self.collector, self.team, self.joining,
            nullcontext(), self.ids, self.allowed, self.hooks, proxy, self.exclusions,
        )  # fmt: skip

    def with_hook(self, hook: Hook) -> Job:
        """Return the same job with one more hook, which runs after those that it has."""
        return replace(self, hooks=(*self.hooks, hook))

    def subset(self, rows: Array, thresholds: Array | None = None) -> Job:
        """Return a plain search for some of the queries, from their present thresholds or from these.

        It has a collector of its own, which only counts a range's matches, and it reports no progress. In a
        join each query finds itself too, so k is one more.
        """
        k = self.collector.k
        thresholds = self.collector.thresholds[rows] if thresholds is None else thresholds.copy()
        collector = Count(thresholds) if k is None else Nearest(thresholds, k + self.joining)
        queries, team = self.space.take(self.queries, rows), Team(self.team.size)
        return Job(
            self.space,
            queries,
            collector,
            team,
            False,
            threading.Lock(),
            self.ids,
            self.allowed,
            exclusions=self.exclusions.of_queries(rows),
        )

    def spaced_rows(self, count: int) -> Array:
        """Return so many rows, evenly spaced among the queries."""
        return (2 * np.arange(count) + 1) * len(self) // (2 * count)

    def is_unskipped(self, rows: Array, ids: Array) -> Array:
        """Tell which of these pairs a one-way search keeps: in a join, a query passes over some items."""
        skip = self.collector.skip(joining=self.joining, mutual=False)
        if skip == SKIP_NONE:
            return np.ones(len(ids), bool)
        return ids != rows if skip == SKIP_ITSELF else ids > rows

    def limits(self, rows: Array) -> tuple[Array, Array]:
        """Return the thresholds and the cutoffs of some queries, read at one moment."""
        with self.lock:
            thresholds, cutoffs = self.collector.thresholds[rows], self.collector.cutoffs(rows)
        if self.proxy is not None:  # a tie in the proxy need not be a real one
            cutoffs = Collector.cutoffs(self.collector, rows)
        elif self.ids is not None:
            cutoffs = np.searchsorted(self.ids, cutoffs.clip(None, 2**31 - 1).astype(np.int32), "right") - 1
        return thresholds, cutoffs

    def offer(self, rows: Array, ids: Array, distances: Array, mutual: bool) -> None:
        """Hand over pairs whose distances in this job's space are known, and the arrays with them."""
        for hook in self.hooks:
            hook.before_offer(self, rows, ids, distances)
        if self.proxy is not None:
            self._hand_on(self.proxy, rows, ids)
            return
        with self.lock:
            self.collector.offer(rows, ids if self.ids is None else self.ids[ids], distances, mutual)
            for hook in self.hooks:
                hook.after_offer(self, rows)

    def _hand_on(self, proxy: Proxy, rows: Array, ids: Array) -> None:
        changed = rows[np.r_[True, rows[1:] != rows[:-1]][: len(rows)]]
        proxy.real.evaluate(rows, ids)
        # Threads may race here, but a stale threshold is only looser.
        self.collector.thresholds[changed] = proxy.thresholds_of(changed)

    def evaluate(self, rows: Array, ids: Array, *, mutual: bool = False) -> None:
        """Measure these pairs of query and item, and offer them to the collector."""
        if self.exclusions.items.size and not (is_permitted := self.exclusions.permits(rows, ids)).all():
            rows, ids = rows[is_permitted], ids[is_permitted]
        for hook in self.hooks:
            rows, ids = hook.select(self, rows, ids)
        if self.proxy is not None:
            self._hand_on(self.proxy, rows, ids)
            return
        if len(self.allowed) and not (is_allowed := self.allowed[ids]).all():
            rows, ids = rows[is_allowed], ids[is_allowed]
        self._measure(rows, ids, mutual)

    def _measure(self, rows: Array, ids: Array, mutual: bool) -> None:
        rows, ids = self.collector.worth_measuring(rows, ids)
        space = self.space
        most = (
            _LIMITED_AT_ONCE if space.takes_limits else self.collector.patience / (space.cost + _OFFER_COST)
        )
        if len(rows) > max(space.round_size, most):
            for half in (slice(len(rows) // 2), slice(len(rows) // 2, None)):
                self._measure(rows[half], ids[half], mutual)
        elif len(rows):
            self.team.check()
            self.offer(rows, ids, self.distances(rows, ids, mutual=mutual), mutual)

    def distances(self, rows: Array, ids: Array, *, mutual: bool) -> Array:
        """Measure these pairs. One that is beyond its threshold may come out as infinite."""
        if not self.space.takes_limits:
            return self.space.measure(self.queries, rows, ids)
        thresholds = self.collector.thresholds
        limits = np.maximum(thresholds[rows], thresholds[ids]) if mutual else thresholds[rows]
        return self.space.measure_within(self.queries, rows, ids, limits)

    def learn(self, rows: Array, ids: Array) -> Array:
        """Measure and offer these pairs, and return their distances in this job's space.

        The filter needs them all, so no hook selects among them.
        """
        self.team.check()
        distances = self.space.measure(self.queries, rows, ids)
        is_kept = self.is_unskipped(rows, ids)
        if len(self.allowed):
            is_kept &= self.allowed[ids]
        if self.exclusions.items.size:
            is_kept &= self.exclusions.permits(rows, ids)
        self.offer(rows[is_kept], ids[is_kept], distances[is_kept], False)
        np.add.at(self.collector.evaluations, rows[~is_kept], 1)
        return distances

    def refine(
        self,
        shortlist: Shortlist,
        waiting: int,
        *,
        mutual: bool = False,
        fully: bool = True,
        seeded: bool = False,
        exact: bool = False,
    ) -> None:
        """Work off a shortlist of `waiting` pairs, lowest bounds first, so that thresholds fall early.

        Unless `fully`, stop once they have: what is left may yet be ruled out by better candidates.
        If `seeded`, the best few have been measured already. If `exact`, the bounds are the distances.
        """
        rows, ids, lows = np.empty(waiting, np.int32), np.empty(waiting, np.int32), np.empty(waiting)
        if waiting and len(self.allowed):
            keep_allowed(shortlist, self.allowed)
        if waiting and self.exclusions.items.size:
            keep_unexcluded(shortlist, self.exclusions)
        thresholds, skip = self.collector.thresholds, self.collector.skip(joining=self.joining, mutual=mutual)
        # Short rounds waste the fewest distances, and long ones the fewest calls.
        growth, leeway = (0.125, 0.0) if self.space.opaque else (1.0, 0.25)
        quota, done = self.collector.k or waiting, 0
        if seeded and self.collector.k:
            quota, done = int(quota * growth) + 1, quota
        while waiting:
            quota = max(quota, self.space.round_size // len(shortlist.rows))
            picked, waiting = pick(
                shortlist, thresholds, quota, quota + int(quota * leeway), mutual, skip, rows, ids, lows
            )
            if exact:
                self.offer(rows[:picked], ids[:picked], lows[:picked], mutual)
            else:
                self.evaluate(rows[:picked], ids[:picked], mutual=mutual)
            if waiting and not fully:
                pick(shortlist, thresholds, 0, 0, mutual, skip, rows, ids, lows)  # only drops
                return
            done += quota
            quota = int(done * growth) or 1
