"""Searches with a pivot table. What a query computes depends on neither the batch nor the threads."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import serial_blas
from uncurse.search.filters.pivots import sheet as sheets
from uncurse.search.filters.pivots.sheet import Sheet
from uncurse.search.filters.pivots.table import PivotTable
from uncurse.search.job import Job, measure_together
from uncurse.search.shortlist import SKIP_NONE, pick

_RETURNS = 0.9  # a pivot discards about this share of what those before it did
# What is taken for a stage's share of discards, where it saw too few items to tell, and with what weight.
_USUAL_RATE, _PRIOR_ITEMS = 0.3, 20


class PivotFilter:
    def __init__(self, table: PivotTable, *, survivors: float | None, details: str) -> None:
        """Given the `survivors` that the whole table leaves, a query takes pivots only while they pay."""
        self.table, self._survivors, self._details = table, survivors or 0.0, details
        ends = [table.first_stage] if survivors is not None else [len(table.pivots)]
        while ends[-1] < len(table.pivots):
            ends.append(ends[-1] + max(ends[-1] // 8, table.least_stage))
        self._stages = [slice(start, min(stop, len(table.pivots))) for start, stop in pairwise([0, *ends])]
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
            job.team.run(lambda rows: self._search(job, rows), self._chunks(job))

    def _search(self, job: Job, rows: Array) -> None:
        table, wanted = self.table, job.collector.wanted
        sheet, known = sheets.blank_sheet(len(rows), len(job.space)), np.empty((len(rows), len(table.pivots)))
        lines, left = np.arange(len(rows)), np.zeros(len(rows), np.int64)
        for stage in self._stages:
            pivots = table.pivots[stage]
            distances = job.learn(rows[lines].repeat(len(pivots)), np.tile(pivots, len(lines)))
            known[lines, stage] = table.geometry.true_metric(distances.reshape(len(lines), -1))
            sheet.bounds[lines[:, np.newaxis], pivots] = np.inf
            reaches = np.full(len(rows), -1, np.float32)  # a line that rests is passed over
            reaches[lines] = self._reaches(job, rows[lines])
            table.tighten(sheet, lines, table.place(known[lines, : stage.stop]), stage.start, reaches)
            rate: Any = _USUAL_RATE / table.least_stage
            if stage.start:  # the share of the items left that each of these pivots discarded
                discarded = left - sheets.count_within(sheet, reaches)
                rate = (discarded + _PRIOR_ITEMS * _USUAL_RATE) / (left + _PRIOR_ITEMS) / len(pivots)
            if wanted is not None:
                self._seed(job, sheet, rows, reaches, -(-wanted // 10) if stage.start else wanted)
                reaches[lines] = self._reaches(job, rows[lines])
            left, unused = sheets.count_within(sheet, reaches), len(table.pivots) - stage.stop
            # If the next pivot won't pay, all the rest together still may.
            lines = np.flatnonzero((_RETURNS * rate * left > 1) | (left - 2 * self._survivors > unused))
            if not lines.size:
                break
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
