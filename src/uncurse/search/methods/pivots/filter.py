"""Searches with a pivot table. What a query computes depends on neither the batch nor the threads."""

from collections.abc import Callable

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.search.engine.job import Job
from uncurse.search.engine.shortlist import pick
from uncurse.search.methods.pivots import bound_matrix
from uncurse.search.methods.pivots.pruning import Pruning
from uncurse.search.methods.pivots.refinement import Refinement, complete_graph_rows
from uncurse.search.methods.pivots.table import PivotTable, StageResult

_THREADED_CHUNK, _PYTHON_CHUNK = 256, 32  # queries; fewer, for slow functions, keep the progress moving


class PivotFilter:
    def __init__(self, table: PivotTable, pruning: Pruning | None, evaluations: int) -> None:
        """Given the whole table's `pruning`, a query takes pivots only while they pay; else it takes all."""
        self.table, self.method, self.pruning = table, table.name, pruning
        self.evaluations = evaluations  # the distances that building took
        self._no_floors = np.full(len(table.space), -np.inf, np.float32)
        self._but_pivots = self._no_floors.copy()
        self._but_pivots[table.pivots] = np.inf

    @property
    def nbytes(self) -> int:
        return self.table.nbytes + 2 * self._no_floors.nbytes

    def describe(self) -> str:
        details = f"{len(self.table.pivots):,} pivots, built with {self.evaluations:,} distances"
        if self.pruning is None:
            return details
        return f"{details}; their bounds leave {self.pruning.survivors:,.0f} items for a 10-NN query"

    def search(self, job: Job) -> None:
        with self.table.quiet_blas():
            _in_chunks(job, job.team, lambda rows: self._search(job.unshared(), rows))

    def join(self, job: Job) -> None:
        def find_pairs(rows: Array) -> None:  # the job passes over each item's predecessors
            some = Refinement(job, self.table, rows, self.table.bounds_from(rows))
            some.refine_within(some.scaled_radii(), self._no_floors)

        if job.collector.k is None:
            _in_chunks(job, job.team, find_pairs)
        else:  # in order, so that the same pairs are measured every time; threads share each step
            depths = self._no_floors.copy()
            _in_chunks(job, Team(1), lambda rows: complete_graph_rows(job, self.table, rows, depths))

    def _search(self, job: Job, rows: Array) -> None:
        table, k, count = self.table, job.collector.k, len(self.table.pivots)
        matrix = bound_matrix.blank_matrix(len(rows), len(table.space))
        known = np.full((len(rows), count), np.nan)
        some = Refinement(job, table, rows, matrix)
        first = count if self.pruning is None else min(table.first_stage, count)
        chosen, left = np.tile(np.arange(first, dtype=np.int32), (len(rows), 1)), None
        while (goes_on := chosen[:, 0] >= 0).any():
            slots, takers, taken = np.flatnonzero(goes_on), np.nonzero(chosen >= 0)[0], chosen[chosen >= 0]
            distances = some.job.learn(rows[takers], table.pivots[taken])
            known[takers, taken] = table.geometry.true_metric(distances)
            matrix.bounds[takers, table.pivots[taken]] = np.inf
            scaled_radii = np.where(goes_on, some.scaled_radii(), -1)  # a stopped query is passed over
            table.tighten(matrix, slots, table.place(known[slots], chosen[slots]), scaled_radii)
            discarded = None if left is None else left - bound_matrix.count_within(matrix, scaled_radii)
            if k is not None:
                self._seed(some, scaled_radii, k if left is None else -(-k // 10))
                scaled_radii = np.minimum(scaled_radii, some.scaled_radii())
            if self.pruning is None:
                break
            left = bound_matrix.count_within(matrix, scaled_radii)
            chosen = table.next_pivots(
                StageResult(matrix, scaled_radii, known, chosen, discarded, left, self.pruning.survivors)
            )
        some.refine_within(some.scaled_radii(), self._no_floors)

    def _seed(self, some: Refinement, scaled_radii: Array, k: int) -> None:
        """Measure the few most promising items of each query, to learn its threshold."""
        job, cuts = some.job, np.minimum(bound_matrix.lowest_cuts(some.matrix, k), scaled_radii)
        shortlist, waiting = bound_matrix.shortlist_within(
            some.matrix, some.rows, cuts, self._but_pivots, self.table.units
        )
        rows, ids = np.empty(waiting, np.int32), np.empty(waiting, np.int32)
        skip = job.collector.skip(joining=job.joining, mutual=False)
        picked, _ = pick(
            shortlist, job.collector.thresholds, k, k, False, skip, rows, ids, np.empty(len(ids))
        )
        slots = rows[:picked] - some.rows[0]
        # Whole classes of ties are picked, and may be large.
        kept = np.flatnonzero(np.arange(picked) - np.searchsorted(slots, slots) < k)
        job.evaluate(rows[kept], ids[kept])
        some.matrix.bounds[slots[kept], ids[kept]] = np.inf


def _in_chunks(job: Job, team: Team, search: Callable[[Array], None]) -> None:
    def run(part: slice) -> None:
        search(np.arange(part.start, part.stop, dtype=np.int32))
        job.team.advance((part.stop - part.start) / len(job))

    most = min(
        bound_matrix.queries_at_once(len(job.space)), _THREADED_CHUNK if job.space.threaded else _PYTHON_CHUNK
    )
    team.run(run, team.split(len(job), most=most))
