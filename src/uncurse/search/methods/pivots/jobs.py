"""Jobs that keep an eye on the bound matrix that their candidates come from."""

import numpy as np

from uncurse._native import Array
from uncurse.search.engine.job import Job, measure_together
from uncurse.search.methods.pivots import bound_matrix
from uncurse.search.methods.pivots.bound_matrix import BoundMatrix
from uncurse.search.methods.pivots.table import PivotTable


class SheetJob(Job):
    """The job of some consecutive queries. It refuses a user's metric whose distance falls under a bound."""

    def __init__(self, job: Job, table: PivotTable, rows: Array, matrix: BoundMatrix) -> None:
        super().__init__(
            job.space, job.queries, job.collector, job.team, job.joining, job.lock, job.ids, job.allowed
        )
        self.table, self.rows, self.matrix = table, rows, matrix

    def scaled_radii(self) -> Array:
        return bound_matrix.scaled_radii(self.collector.thresholds[self.rows], self.table.units)

    def refine_within(self, cuts: Array, floors: Array, *, seeded: bool = True) -> None:
        self.refine(
            *bound_matrix.shortlist_within(self.matrix, self.rows, cuts, floors, self.table.units),
            seeded=seeded,
        )

    def _offer(self, rows: Array, ids: Array, distances: Array, mutual: bool) -> None:
        self.table.check_bounds(
            self.matrix.bounds[rows - self.rows[0], ids], distances, self.queries, rows, ids
        )
        super()._offer(rows, ids, distances, mutual)


class GraphJob(SheetJob):
    """Completes some consecutive rows of a graph. It offers each distance to both its ends, once.

    An item measures everything up to some bound, its depth. Bounds are symmetric, so a later item passes
    over any earlier one whose depth it lies within.
    """

    def __init__(self, job: Job, table: PivotTable, rows: Array, depths: Array) -> None:
        super().__init__(job, table, rows, table.bounds_from(rows, job.team))
        self._depths, self._own_depths = depths, depths[rows]
        self._is_known = np.eye(len(rows), dtype=bool)  # among these items

    def complete(self) -> None:
        cuts = np.minimum(bound_matrix.lowest_cuts(self.matrix, self.collector.k or 1), self.scaled_radii())
        self.refine_within(cuts, self._depths, seeded=False)
        self.matrix.bounds[self.matrix.bounds <= cuts[:, np.newaxis]] = np.inf
        self.refine_within(self.scaled_radii(), self._depths)
        self._depths[self.rows] = self._own_depths

    def evaluate(self, rows: Array, ids: Array, *, mutual: bool = False) -> None:
        slots, others = rows - self.rows[0], ids - self.rows[0]
        np.maximum.at(self._own_depths, slots, self.matrix.bounds[slots, ids])
        inner = np.flatnonzero((others >= 0) & (others < len(self.rows)))
        low, high = np.sort([slots[inner], others[inner]], axis=0)
        firsts = np.unique(low * len(self.rows) + high, return_index=True)[1]
        is_new = np.ones(len(rows), bool)
        is_new[inner] = False
        is_new[inner[firsts]] = ~self._is_known[low[firsts], high[firsts]]
        self._is_known[low, high] = True
        rows, ids = rows[is_new], ids[is_new]
        self._offer(rows, ids, measure_together(self.space, self.queries, rows, ids, self.team), True)
