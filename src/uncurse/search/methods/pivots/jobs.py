"""Jobs that keep an eye on the sheet that their candidates come from."""

import numpy as np

from uncurse._native import Array
from uncurse.search.engine.job import Job, measure_together
from uncurse.search.methods.pivots import bound_matrix as sheets
from uncurse.search.methods.pivots.bound_matrix import Sheet
from uncurse.search.methods.pivots.table import PivotTable


class SheetJob(Job):
    """The job of some consecutive queries. It refuses a user's metric whose distance falls under a bound."""

    def __init__(self, job: Job, table: PivotTable, rows: Array, sheet: Sheet) -> None:
        super().__init__(
            job.space, job.queries, job.collector, job.team, job.joining, job.lock, job.ids, job.allowed
        )
        self.table, self.rows, self.sheet = table, rows, sheet

    def reaches(self) -> Array:
        return sheets.reaches(self.collector.thresholds[self.rows], self.table.units)

    def refine_within(self, cuts: Array, floors: Array, *, seeded: bool = True) -> None:
        self.refine(
            *sheets.shortlist_within(self.sheet, self.rows, cuts, floors, self.table.units), seeded=seeded
        )

    def _offer(self, rows: Array, ids: Array, distances: Array, mutual: bool) -> None:
        self.table.check_bounds(
            self.sheet.bounds[rows - self.rows[0], ids], distances, self.queries, rows, ids
        )
        super()._offer(rows, ids, distances, mutual)


class GraphJob(SheetJob):
    """Completes some consecutive rows of a graph. It offers each distance to both its ends, once.

    An item measures everything up to some bound, its depth. Bounds are symmetric, so a later item passes
    over any earlier one whose depth it lies within.
    """

    def __init__(self, job: Job, table: PivotTable, rows: Array, depths: Array) -> None:
        super().__init__(job, table, rows, table.sheet_of(rows, job.team))
        self._depths, self._own_depths = depths, depths[rows]
        self._is_known = np.eye(len(rows), dtype=bool)  # among these items

    def complete(self) -> None:
        cuts = np.minimum(sheets.lowest_cuts(self.sheet, self.collector.k or 1), self.reaches())
        self.refine_within(cuts, self._depths, seeded=False)
        self.sheet.bounds[self.sheet.bounds <= cuts[:, np.newaxis]] = np.inf
        self.refine_within(self.reaches(), self._depths)
        self._depths[self.rows] = self._own_depths

    def evaluate(self, rows: Array, ids: Array, *, mutual: bool = False) -> None:
        lines, others = rows - self.rows[0], ids - self.rows[0]
        np.maximum.at(self._own_depths, lines, self.sheet.bounds[lines, ids])
        inner = np.flatnonzero((others >= 0) & (others < len(self.rows)))
        low, high = np.sort([lines[inner], others[inner]], axis=0)
        firsts = np.unique(low * len(self.rows) + high, return_index=True)[1]
        is_new = np.ones(len(rows), bool)
        is_new[inner] = False
        is_new[inner[firsts]] = ~self._is_known[low[firsts], high[firsts]]
        self._is_known[low, high] = True
        rows, ids = rows[is_new], ids[is_new]
        self._offer(rows, ids, measure_together(self.space, self.queries, rows, ids, self.team), True)
