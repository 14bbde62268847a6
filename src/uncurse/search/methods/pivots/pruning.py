"""Measures how well a table prunes, on a sample of the items taken as 10-NN queries."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse.search.engine.units import Units
from uncurse.search.methods.pivots import bound_matrix
from uncurse.search.methods.pivots.table import PivotTable

Measure = Callable[[Array, Array], Array]  # true-metric distances between items

_MOST_QUERIES = 256
_RANK = 10
_TRIED = 24  # the most that a query measures for each table, in search of its radius
_KEPT = 256  # survivors of each query, at most


class Pruning(NamedTuple):
    """This much of a pilot's estimate stays with a finished table."""

    survivors: float  # the items that a query's bounds leave, on average
    typical_bound: float


def typical_bounds(table: PivotTable, matrix: bound_matrix.BoundMatrix) -> Array:
    """Return the median of each query's bounds, as a length."""
    items = len(table.space)
    return np.median(matrix.bounds[:, : items : items // 64 + 1], axis=1).astype(float) / table.units.scale


class PruningEstimate(NamedTuple):
    survivors: float  # the items that a query's bounds leave, on average
    discarded: float  # how many fewer those are than under the table before, at the same radii
    typical_bound: float
    typical_radius: float
    queries: Array  # a sample of the surviving pairs,
    items: Array
    radii: Array
    weights: Array  # and how many survivors each stands for


class PruningPilot:
    def __init__(self, items: int, measure: Measure, rng: np.random.Generator) -> None:
        self._measure, self._rng = measure, rng
        count = min(max(items // 64, 8), _MOST_QUERIES, items)
        self.ids = rng.choice(items, count, replace=False).astype(np.int32)
        self._rank = max(min(_RANK, items // 16), 1)
        self._known: list[dict[int, float]] = [{} for _ in self.ids]
        self._radii = np.full(len(self.ids), np.inf)  # upper bounds, which fall as tables improve
        self._survivors = float(items)

    def assess(self, table: PivotTable) -> PruningEstimate:
        items, units = len(table.space), Units(False, 0.0, table.units.scale)
        at_old_radii, counts, typical, kept = [], [], [], []
        for first in range(0, len(self.ids), step := bound_matrix.queries_at_once(items)):
            slots = slice(first, first + step)
            matrix = table.bounds_from(self.ids[slots])
            old_radii = self._radii[slots].copy()
            self._probe(table, matrix, first)
            scaled_radii = bound_matrix.scaled_radii(self._radii[slots], units)
            old_radii = np.where(old_radii < np.inf, old_radii, self._radii[slots])
            at_old_radii += bound_matrix.count_within(
                matrix, bound_matrix.scaled_radii(old_radii, units)
            ).tolist()
            for bounds, scaled_radius in zip(matrix.bounds, scaled_radii, strict=True):
                survivors = np.flatnonzero(bounds <= scaled_radius)
                counts.append(len(survivors))
                kept.append(self._rng.choice(survivors, min(len(survivors), _KEPT), replace=False))
            typical += typical_bounds(table, matrix).tolist()
        discarded, self._survivors = self._survivors - float(np.mean(at_old_radii)), float(np.mean(counts))
        sizes = np.array([len(some) for some in kept])
        queries, radii, weights = (
            values.repeat(sizes) for values in (self.ids, self._radii, counts / np.maximum(sizes, 1))
        )
        return PruningEstimate(
            self._survivors,
            discarded,
            float(np.median(typical)),
            float(np.median(self._radii)),
            queries,
            np.concatenate(kept),
            radii,
            weights,
        )

    def _probe(self, table: PivotTable, matrix: bound_matrix.BoundMatrix, first: int) -> None:
        """Measure each query's most promising items, to bring its radius nearer the truth."""
        cuts, slots, ids = bound_matrix.lowest_cuts(matrix, _TRIED), [], []
        for slot, (bounds, cut) in enumerate(zip(matrix.bounds, cuts, strict=True)):
            near = np.flatnonzero(bounds <= min(float(cut), self._radii[first + slot] * table.units.scale))
            best = near[bounds[near].argsort(kind="stable")[:_TRIED]].tolist()
            ids += (new := [item for item in best if item not in self._known[first + slot]])
            slots += [slot] * len(new)
        queries = self.ids[first:][slots]
        distances = self._measure(queries, np.array(ids, np.int32))
        table.check_bounds(matrix.bounds[slots, ids], distances, table.space.items, queries, np.array(ids))
        for slot, item, distance in zip(slots, ids, distances.tolist(), strict=True):
            self._known[first + slot][item] = distance
        for query in range(first, first + len(cuts)):
            if len(known := sorted(self._known[query].values())) >= self._rank:
                self._radii[query] = known[self._rank - 1]
