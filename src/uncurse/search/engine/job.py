"""One call's work: where a filter's candidates meet the space and the collector."""

import math
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.search.engine.collectors import Collector
from uncurse.search.engine.shortlist import Shortlist, keep_allowed, pick
from uncurse.spaces.base import Space

EVERYTHING = np.empty(0, bool)
_OFFER_COST = 50  # nanoseconds
_FIRST_STRAYS = 0.25  # of the items: what they must have measured together, to be worth a pass over all
_WATCHED = 128  # one pair in so many: a stray has long runs of them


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
    budget: float = field(default=math.inf, kw_only=True)  # the evaluations after which a query is given up
    strays: dict[int, float] = field(default_factory=dict, kw_only=True)  # those, and their last thresholds

    def __len__(self) -> int:
        return len(self.collector.thresholds)

    @property
    def is_mutual(self) -> bool:
        """Whether it is a join in which one measurement can serve both ends of a pair."""
        return self.joining and self.space.symmetric

    def unshared(self) -> "Job":
        """Return the same job without its lock, for threads that each keep to their own queries."""
        return replace(self, lock=nullcontext())

    def limits(self, rows: Array) -> tuple[Array, Array]:
        """Return the thresholds and the cutoffs of some queries, read at one moment."""
        with self.lock:
            thresholds, cutoffs = self.collector.thresholds[rows], self.collector.cutoffs(rows)
        if self.ids is not None:
            cutoffs = np.searchsorted(self.ids, cutoffs.clip(None, 2**31 - 1).astype(np.int32), "right") - 1
        return thresholds, cutoffs

    def _offer(self, rows: Array, ids: Array, distances: Array, mutual: bool) -> None:
        with self.lock:
            self.collector.offer(rows, ids if self.ids is None else self.ids[ids], distances, mutual)
            if self.collector.heaviest > self.budget:
                self._give_up(rows[::_WATCHED])

    def _give_up(self, rows: Array) -> None:
        evaluations = self.collector.evaluations
        suspects = list(set(rows[evaluations[rows] > self.budget].tolist()))
        if not self.strays and evaluations[suspects].sum() < _FIRST_STRAYS * len(self.space):
            return
        for row in suspects:
            self.strays.setdefault(row, self.collector.thresholds[row])
            self.collector.thresholds[row] = -np.inf

    def evaluate(self, rows: Array, ids: Array, *, mutual: bool = False) -> None:
        """Measure these pairs of query and item, and offer them to the collector."""
        if len(self.allowed) and not (is_allowed := self.allowed[ids]).all():
            rows, ids = rows[is_allowed], ids[is_allowed]
        rows, ids = self.collector.worth_measuring(rows, ids)
        if len(rows) > max(self.space.round_size, self.collector.patience / (self.space.cost + _OFFER_COST)):
            for half in (slice(len(rows) // 2), slice(len(rows) // 2, None)):
                self.evaluate(rows[half], ids[half], mutual=mutual)
        elif len(rows):
            self.team.check()
            self._offer(rows, ids, self.space.measure(self.queries, rows, ids), mutual)

    def learn(self, rows: Array, ids: Array) -> Array:
        """Evaluate these pairs, and return their distances for a filter that needs them too."""
        self.team.check()
        distances = self.space.measure(self.queries, rows, ids)
        is_allowed = self.allowed[ids] if len(self.allowed) else np.ones(len(ids), bool)
        self._offer(rows[is_allowed], ids[is_allowed], distances[is_allowed], False)
        np.add.at(self.collector.evaluations, rows[~is_allowed], 1)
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
                self._offer(rows[:picked], ids[:picked], lows[:picked], mutual)
            else:
                self.evaluate(rows[:picked], ids[:picked], mutual=mutual)
            if waiting and not fully:
                pick(shortlist, thresholds, 0, 0, mutual, skip, rows, ids, lows)  # only drops
                return
            done += quota
            quota = int(done * growth) or 1
