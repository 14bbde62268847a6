"""Measures how well a table prunes, on a sample of the items taken as 10-NN queries."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse.search.engine.units import Units
from uncurse.search.methods.pivots import bound_matrix as sheets
from uncurse.search.methods.pivots.table import PivotTable

Measure = Callable[[Array, Array], Array]  # true-metric distances between items

_MOST_QUERIES = 256
_RANK = 10
_TRIED = 24  # the most that a query measures for each table, in search of its radius
_KEPT = 256  # survivors of each query, at most


class Findings(NamedTuple):
    survivors: float  # the items that a query's bounds leave, on average
    discarded: float  # how many fewer those are than under the table before, at the same radii
    typical_bound: float
    typical_radius: float
    queries: Array  # a sample of the surviving pairs,
    items: Array
    radii: Array
    weights: Array  # and how many survivors each stands for


class Survey:
    def __init__(self, items: int, measure: Measure, rng: np.random.Generator) -> None:
        self._measure, self._rng = measure, rng
        count = min(max(items // 64, 8), _MOST_QUERIES, items)
        self.ids = rng.choice(items, count, replace=False).astype(np.int32)
        self._rank = max(min(_RANK, items // 16), 1)
        self._known: list[dict[int, float]] = [{} for _ in self.ids]
        self._radii = np.full(len(self.ids), np.inf)  # upper bounds, which fall as tables improve
        self._survivors = float(items)

    def assess(self, table: PivotTable) -> Findings:
        items, units = len(table.space), Units(False, 0.0, table.units.scale)
        at_old_radii, counts, typical, kept = [], [], [], []
        for first in range(0, len(self.ids), step := sheets.lines_at_once(items)):
            lines = slice(first, first + step)
            sheet = table.sheet_of(self.ids[lines])
            old_radii = self._radii[lines].copy()
            self._probe(table, sheet, first)
            reaches = sheets.reaches(self._radii[lines], units)
            old_radii = np.where(old_radii < np.inf, old_radii, self._radii[lines])
            at_old_radii += sheets.count_within(sheet, sheets.reaches(old_radii, units)).tolist()
            for bounds, reach in zip(sheet.bounds, reaches, strict=True):
                survivors = np.flatnonzero(bounds <= reach)
                counts.append(len(survivors))
                kept.append(self._rng.choice(survivors, min(len(survivors), _KEPT), replace=False))
            middles = np.median(sheet.bounds[:, : items : items // 64 + 1], axis=1)
            typical += (middles.astype(float) / units.scale).tolist()
        discarded, self._survivors = self._survivors - float(np.mean(at_old_radii)), float(np.mean(counts))
        sizes = np.array([len(some) for some in kept])
        queries, radii, weights = (
            values.repeat(sizes) for values in (self.ids, self._radii, counts / np.maximum(sizes, 1))
        )
        return Findings(
            self._survivors,
            discarded,
            float(np.median(typical)),
            float(np.median(self._radii)),
            queries,
            np.concatenate(kept),
            radii,
            weights,
        )

    def _probe(self, table: PivotTable, sheet: sheets.Sheet, first: int) -> None:
        """Measure each query's most promising items, to bring its radius nearer the truth."""
        cuts, lines, ids = sheets.lowest_cuts(sheet, _TRIED), [], []
        for line, (bounds, cut) in enumerate(zip(sheet.bounds, cuts, strict=True)):
            near = np.flatnonzero(bounds <= min(float(cut), self._radii[first + line] * table.units.scale))
            best = near[bounds[near].argsort(kind="stable")[:_TRIED]].tolist()
            ids += (new := [item for item in best if item not in self._known[first + line]])
            lines += [line] * len(new)
        queries = self.ids[first:][lines]
        distances = self._measure(queries, np.array(ids, np.int32))
        table.check_bounds(sheet.bounds[lines, ids], distances, table.space.items, queries, np.array(ids))
        for line, item, distance in zip(lines, ids, distances.tolist(), strict=True):
            self._known[first + line][item] = distance
        for query in range(first, first + len(cuts)):
            if len(known := sorted(self._known[query].values())) >= self._rank:
                self._radii[query] = known[self._rank - 1]
