"""Measures the items that a bound matrix leaves."""

import numpy as np

from uncurse._native import Array
from uncurse.search.engine.job import Hook, Job, measure_together
from uncurse.search.methods.pivots import bound_matrix
from uncurse.search.methods.pivots.bound_matrix import BoundMatrix
from uncurse.search.methods.pivots.table import PivotTable


class Refinement:
    """The bounds of some consecutive queries, and the job that measures their candidates."""

    def __init__(self, job: Job, table: PivotTable, rows: Array, matrix: BoundMatrix) -> None:
        self.job = job.with_hook(BoundCheck(table, rows[0], matrix)) if table.space.opaque else job
        self.rows, self.matrix, self._units = rows, matrix, table.units

    def scaled_radii(self) -> Array:
        return bound_matrix.scaled_radii(self.job.collector.thresholds[self.rows], self._units)

    def refine_within(self, cuts: Array, floors: Array, *, seeded: bool = True) -> None:
        listed = bound_matrix.shortlist_within(self.matrix, self.rows, cuts, floors, self._units)
        self.job.refine(*listed, seeded=seeded)


class BoundCheck(Hook):
    """Refuses a user's metric whose distance falls under a bound."""

    def __init__(self, table: PivotTable, first_row: int, matrix: BoundMatrix) -> None:
        self._table, self._first_row, self._bounds = table, first_row, matrix.bounds

    def before_offer(self, job: Job, rows: Array, ids: Array, distances: Array) -> None:
        self._table.check_bounds(self._bounds[rows - self._first_row, ids], distances, job.queries, rows, ids)


def complete_graph_rows(job: Job, table: PivotTable, rows: Array, depths: Array) -> None:
    """Find the neighbours of some consecutive items, and write their `depths`.

    An item measures everything up to some bound, its depth. Bounds are symmetric, so a later item passes
    over any earlier one whose depth it lies within.
    """
    matrix = table.bounds_from(rows, job.team)
    once = _EachPairOnce(rows, matrix, depths[rows])
    some = Refinement(job.with_hook(once), table, rows, matrix)
    cuts = np.minimum(bound_matrix.lowest_cuts(matrix, job.collector.k or 1), some.scaled_radii())
    some.refine_within(cuts, depths, seeded=False)
    matrix.bounds[matrix.bounds <= cuts[:, np.newaxis]] = np.inf
    some.refine_within(some.scaled_radii(), depths)
    depths[rows] = once.depths


class _EachPairOnce(Hook):
    """Measures each new pair of a graph itself, on all threads, and offers it to both its ends."""

    def __init__(self, rows: Array, matrix: BoundMatrix, depths: Array) -> None:
        self._first_row, self._bounds, self.depths = rows[0], matrix.bounds, depths
        self._is_known = np.eye(len(rows), dtype=bool)  # among these items

    def select(self, job: Job, rows: Array, ids: Array) -> tuple[Array, Array]:
        slots, others, count = rows - self._first_row, ids - self._first_row, len(self.depths)
        np.maximum.at(self.depths, slots, self._bounds[slots, ids])
        inner = np.flatnonzero((others >= 0) & (others < count))
        low, high = np.sort([slots[inner], others[inner]], axis=0)
        firsts = np.unique(low * count + high, return_index=True)[1]
        is_new = np.ones(len(rows), bool)
        is_new[inner] = False
        is_new[inner[firsts]] = ~self._is_known[low[firsts], high[firsts]]
        self._is_known[low, high] = True
        rows, ids = rows[is_new], ids[is_new]
        if job.space.takes_limits:
            job.offer(rows, ids, job.distances(rows, ids, mutual=True), True)
        else:
            job.offer(rows, ids, measure_together(job.space, job.queries, rows, ids, job.team), True)
        return rows[:0], ids[:0]
