"""Grows a pivot table: which pivots, and how many. Only counts of distances decide, never the clock."""

import math

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.search.engine import farthest_first
from uncurse.search.engine.job import measure_together
from uncurse.search.methods.pivots.filter import PivotFilter
from uncurse.search.methods.pivots.pruning import Pruning, PruningEstimate, PruningPilot
from uncurse.search.methods.pivots.table import CandidatePivots, PivotTable

MAX_PIVOTS = 1024
_MOST_CHOSEN = 192  # without being asked for
_FEWEST_JUDGED = 8


class Grower:
    def __init__(self, empty: PivotTable, selection: str, rng: np.random.Generator) -> None:
        self.table, self._selection, self._rng = empty, selection, rng
        self._space = empty.space
        self._team = Team(1)
        self._pilot = PruningPilot(len(self._space), self._measure, rng)
        self._isolation = np.full(len(self._space), np.inf)  # distance to the nearest pivot; −1 for a pivot
        self._last_added, self._is_resumed = 0, False
        self.estimate: PruningEstimate | None = None
        self.evaluations = 0

    def built(self) -> PivotFilter:
        """Return the filter on the table as it stands."""
        pruning = self.estimate and Pruning(self.estimate.survivors, self.estimate.typical_bound)
        return PivotFilter(self.table, pruning, self.evaluations)

    def resume(self, built: PivotFilter) -> None:
        """Go on from a restored table. Nothing is measured unless it is to grow."""
        self.table, self.evaluations, self._is_resumed = built.table, built.evaluations, True

    def _catch_up(self) -> None:
        """Work out what growing a restored table needs.

        The new pilot credits the last step with all that the table discards, so one more step usually
        follows.
        """
        self._isolation, self._last_added = self.table.isolation(), 1
        self._isolation[self.table.pivots] = -1
        self.estimate, self._is_resumed = self._pilot.assess(self.table), False

    def _measure(self, left: Array, right: Array, share: float = 0) -> Array:
        self.evaluations += len(left)
        distances = measure_together(self._space, self._space.items, left, right, self._team, share)
        return self.table.geometry.true_metric(distances)

    def _column(self, pivot: int, share: float) -> Array:
        column = np.zeros(len(self._space))
        others = np.delete(np.arange(len(column), dtype=np.int32), pivot)
        column[others] = self._measure(np.full_like(others, pivot), others, share)
        return column

    def _add(self, pivots: list[int] | None, count: int, planned: int) -> None:
        """Add these pivots or, for None, the most isolated item at each turn. A failure changes nothing."""
        isolation, added, columns = self._isolation.copy(), [], np.empty((count, len(self._space)))
        chosen = farthest_first.traverse(
            isolation, count, lambda item: self._column(item, 1 / planned), pivots or ()
        )
        for place, (item, column) in enumerate(chosen):
            columns[place] = column
            added.append(item)
        self.table = self.table.grown(np.array(added, np.int32), columns)
        self._isolation, self._last_added = isolation, count

    def _eligible(self, count: int) -> Array:
        """Return the items that may become pivots. A pilot query that became one would flatter the table."""
        free = np.flatnonzero(self._isolation >= 0)
        unsampled = np.setdiff1d(free, self._pilot.ids, assume_unique=True)
        return unsampled if len(unsampled) >= count else free

    def _next_count(self) -> int:
        held = len(self.table.pivots)
        return min(max(held // 4, self.table.least_stage // 2, 2), 32)

    def _step(self, limit: int, planned: int) -> None:
        count = min(self._next_count(), limit - len(self.table.pivots))
        if not len(self.table.pivots):
            count = 1
        if self._selection == "random" or not len(self.table.pivots):
            chosen = self._rng.choice(self._eligible(count), count, replace=False).tolist()
        elif self._selection == "incremental" and self.estimate is not None and self.estimate.items.size:
            chosen = self._best_candidates(self.estimate, count)
        else:
            chosen = None
        self._add(chosen, count, planned)

    def _best_candidates(self, estimate: PruningEstimate, count: int) -> list[int]:
        """Good pivots are outliers, but not every outlier is good: try some on pairs that still survive."""
        rng, free = self._rng, self._eligible(count)
        budget = self.table.selection_share * count * len(self._space)
        size = min(max(int(math.sqrt(budget / 5)), 2 * count), 512, len(free))
        outliers = free[np.argsort(-self.table.novelty(self._isolation)[free], kind="stable")[: 3 * size]]
        candidates = rng.choice(outliers, size - size // 3, replace=False)
        candidates = np.concatenate(
            [candidates, rng.choice(np.setdiff1d(free, candidates), size // 3, replace=False)]
        )
        chances = estimate.weights / estimate.weights.sum()
        pairs = rng.choice(len(chances), min(max(int(budget / size), 16), 4096), p=chances)
        others, places = np.unique([estimate.queries[pairs], estimate.items[pairs]], return_inverse=True)
        points = np.concatenate([candidates, others]).astype(np.int32)
        measured = points if self.table.accumulates else points[size:]
        distances = np.zeros((size, len(points)))
        distances[:, -len(measured) :] = self._measure(
            points[:size].repeat(len(measured)), np.tile(measured, size)
        ).reshape(size, -1)
        left, right = places.reshape(2, -1) + size
        pool = CandidatePivots(points, distances, left, right, estimate.radii[pairs])
        return candidates[self.table.best_additions(pool, count)].tolist()

    def take(self, pivots: list[int], team: Team) -> None:
        self._team = team
        with self.table.quiet_blas():
            self._add(pivots, len(pivots), len(pivots))

    def grow_to(self, count: int, team: Team) -> None:
        self._team = team
        with self.table.quiet_blas():
            while len(self.table.pivots) < count:
                if self._selection == "incremental" and len(self.table.pivots):
                    self.estimate = self._pilot.assess(self.table)
                self._step(count, count)
            self.estimate = None

    def grow_for(self, queries: float, team: Team) -> bool:
        """Add pivots while so many queries would repay them. Says whether more queries would want more."""
        self._team, items = team, len(self._space)
        most = max(min(_MOST_CHOSEN, items // 4), 1)
        with self.table.quiet_blas():
            if self._is_resumed:
                self._catch_up()
            while len(self.table.pivots) < most:
                if self.estimate is not None and not self._is_promising(self.estimate, queries, most):
                    return self._is_promising(self.estimate, math.inf, most)
                self._step(most, most)
                self.estimate = self._pilot.assess(self.table)
        return False

    def _is_promising(self, estimate: PruningEstimate, queries: float, most: int) -> bool:
        held, items = len(self.table.pivots), len(self._space)
        # Only the queries that gain from a pivot pay for it.
        price = items / queries + 0.25
        if estimate.survivors <= price:
            return False
        gain = estimate.discarded / self._last_added - estimate.survivors / items  # a pivot discards itself
        if held < _FEWEST_JUDGED or gain > price:
            return True
        if not estimate.typical_bound > 0:
            return False
        # The pivots that a typical bound would need to reach a typical radius.
        needed = held * min(estimate.typical_radius / estimate.typical_bound, 1e9) ** 2
        return self.table.accumulates and held < needed * 1.5 and needed < min(most, queries / 2)
