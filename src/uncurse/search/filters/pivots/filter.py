"""Searches with a pivot table. What a query computes depends on neither the batch nor the threads."""

from dataclasses import dataclass

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import serial_blas
from uncurse.search.filters.pivots import sheet as sheets
from uncurse.search.filters.pivots.sheet import Sheet
from uncurse.search.filters.pivots.table import PivotTable, Standing
from uncurse.search.job import Job, measure_together
from uncurse.search.shortlist import SKIP_NONE, pick


class PivotFilter:
    def __init__(self, table: PivotTable, *, survivors: float | None, details: str) -> None:
        """Given the `survivors` that the whole table leaves, a query takes pivots only while they pay."""
        self.table, self._survivors, self._details = table, survivors, details
        self._no_floors = np.full(len(table.space), -np.inf, np.float32)
        self._but_pivots = self._no_floors.copy()
        self._but_pivots[table.pivots] = np.inf

    @property
    def nbytes(self) -> int:
        return self.table.nbytes + 2 * self._no_floors.nbytes

    def describe(self) -> str:
        return self._details

    def _chunks(self, job: Job) -> list[Array]:
        parts = job.team.split(len(job), most=sheets.lines_at_once(len(job.space)))
        return [np.arange(part.start, part.stop, dtype=np.int32) for part in parts]

    def _reaches(self, job: Job, rows: Array) -> Array:
        return sheets.reaches(job.collector.thresholds[rows], self.table.units)

    def _refine(
        self, job: Job, sheet: Sheet, rows: Array, cuts: Array, floors: Array, *, seeded: bool = True
    ) -> None:
        job.refine(*sheets.shortlist_within(sheet, rows, cuts, floors, self.table.units), seeded=seeded)

    def search(self, job: Job) -> None:
        with serial_blas:
            job.team.run(lambda rows: self._search(job.unshared(), rows), self._chunks(job))

    def _search(self, job: Job, rows: Array) -> None:
        table, wanted, count = self.table, job.collector.wanted, len(self.table.pivots)
        sheet, known = sheets.blank_sheet(len(rows), len(job.space)), np.full((len(rows), count), np.nan)
        first = count if self._survivors is None else min(table.first_stage, count)
        chosen, left = np.tile(np.arange(first, dtype=np.int32), (len(rows), 1)), None
        while (lines := np.flatnonzero(chosen[:, 0] >= 0)).size:
            takers, taken = np.nonzero(chosen >= 0)[0], chosen[chosen >= 0]
            known[takers, taken] = table.geometry.true_metric(job.learn(rows[takers], table.pivots[taken]))
            sheet.bounds[takers, table.pivots[taken]] = np.inf
            reaches = np.full(len(rows), -1, np.float32)  # a line that rests is passed over
            reaches[lines] = self._reaches(job, rows[lines])
            table.tighten(sheet, lines, table.place(known[lines], chosen[lines]), reaches)
            discarded = None if left is None else left - sheets.count_within(sheet, reaches)
            if wanted is not None:
                self._seed(job, sheet, rows, reaches, wanted if left is None else -(-wanted // 10))
                reaches[lines] = self._reaches(job, rows[lines])
            if self._survivors is None:
                break
            left = sheets.count_within(sheet, reaches)
            chosen = table.next_pivots(
                Standing(sheet, reaches, known, chosen, discarded, left, self._survivors)
            )
        self._refine(job, sheet, rows, self._reaches(job, rows), self._no_floors)
        job.team.advance(len(rows) / len(job))

    def _seed(self, job: Job, sheet: Sheet, rows: Array, reaches: Array, wanted: int) -> None:
        """Measure the few most promising items of each line, to learn its threshold."""
        cuts = np.minimum(sheets.lowest_cuts(sheet, wanted), reaches)
        shortlist, waiting = sheets.shortlist_within(sheet, rows, cuts, self._but_pivots, self.table.units)
        picked_rows, ids = np.empty(waiting, np.int32), np.empty(waiting, np.int32)
        picked, _ = pick(
            shortlist, job.collector.thresholds, wanted, wanted, False, SKIP_NONE, picked_rows, ids
        )
        lines = picked_rows[:picked] - rows[0]
        # Whole classes of ties are picked, and may be large.
        kept = np.flatnonzero(np.arange(picked) - np.searchsorted(lines, lines) < wanted)
        sheet.bounds[lines[kept], ids[kept]] = np.inf
        job.evaluate(picked_rows[kept], ids[kept])

    def join(self, job: Job) -> None:
        if job.collector.wanted is None:  # the job passes over each item's predecessors

            def find_pairs(rows: Array) -> None:
                self._refine(job, self.table.sheet_of(rows), rows, self._reaches(job, rows), self._no_floors)
                job.team.advance(len(rows) / len(job))

            job.team.run(find_pairs, self._chunks(job))
            return
        depths = self._no_floors.copy()
        for part in job.team.split(len(job), most=sheets.lines_at_once(len(job)), least=len(job)):
            rows = np.arange(part.start, part.stop, dtype=np.int32)
            depths[part] = self._find_neighbours(job, rows, depths)
            job.team.advance(len(rows) / len(job))

    def _find_neighbours(self, job: Job, rows: Array, depths: Array) -> Array:
        """Complete these items' rows of the graph, and return their depths.

        An item measures everything up to some bound, its depth. Bounds are symmetric and each distance is
        offered to both its ends, so a later item may pass over any that it lies within the depth of.
        """
        sheet = self.table.sheet_of(rows, job.team)
        once = _EachPairOnce(
            job.space,
            job.queries,
            job.collector,
            job.team,
            job.joining,
            job.lock,
            rows[0],
            sheet,
            np.eye(len(rows), dtype=bool),
            depths[rows],
        )
        cuts = np.minimum(sheets.lowest_cuts(sheet, job.collector.wanted or 1), self._reaches(job, rows))
        self._refine(once, sheet, rows, cuts, depths, seeded=False)
        sheet.bounds[sheet.bounds <= cuts[:, np.newaxis]] = np.inf
        self._refine(once, sheet, rows, self._reaches(job, rows), depths)
        return once.depths


@dataclass(slots=True)
class _EachPairOnce(Job):
    """The job of some consecutive items in a graph. It offers each distance to both ends, once."""

    first: int
    sheet: Sheet
    is_known: Array  # among these items
    depths: Array

    def evaluate(self, rows: Array, ids: Array, *, mutual: bool = False) -> None:
        lines, others = rows - self.first, ids - self.first
        np.maximum.at(self.depths, lines, self.sheet.bounds[lines, ids])
        inner = np.flatnonzero((others >= 0) & (others < len(self.depths)))
        low, high = np.sort([lines[inner], others[inner]], axis=0)
        firsts = np.unique(low * len(self.depths) + high, return_index=True)[1]
        is_new = np.ones(len(rows), bool)
        is_new[inner] = False
        is_new[inner[firsts]] = ~self.is_known[low[firsts], high[firsts]]
        self.is_known[low, high] = True
        rows, ids = rows[is_new], ids[is_new]
        self.collector.offer(
            rows, ids, measure_together(self.space, self.queries, rows, ids, self.team), True
        )
