"""Shares a search over the codes out among threads."""

from contextlib import nullcontext

import numpy as np

from uncurse._native import Array
from uncurse._native.cpu import BYTE_DOT
from uncurse._native.threads import Team, serial_blas
from uncurse.search.engine.job import Job
from uncurse.search.engine.lone import Lone, Step
from uncurse.search.methods.quantized_lists import join
from uncurse.search.methods.quantized_lists import lone as lone_search
from uncurse.search.methods.quantized_lists.cells import FAR
from uncurse.search.methods.quantized_lists.sweep import Probes
from uncurse.search.methods.quantized_lists.sweeper import Codes, Sweeper, group_size
from uncurse.search.methods.quantized_lists.table import sweep_cost
from uncurse.search.planning.machine import MACHINE
from uncurse.search.planning.strategy import candidate_cost

_MUTUAL_WASTE = 2  # items measured for each neighbour, over the share of the sweep that is saved
_FIXED_THREADS = 4
_FEW_QUERIES = 48  # threads then divide the cells, not the queries
_BYTES_WORTH_A_THREAD = 16 << 20
_LONGEST_LONE = 500e6  # nanoseconds without a chance to stop, if a lone query had to measure every item
_SORTED_BYTES = 32 << 20  # of probes, put in cell order together
_UNTHREADED_PRODUCT = 1 << 18  # multiplications that BLAS does without waking its threads


class QuantizedLists:
    method = "codes"

    def __init__(self, codes: Codes) -> None:
        self.codes, self._width = codes, codes.projection.width
        self._product_size = max(codes.projection.space.width, len(codes.sizes)) * self._width

    @property
    def nbytes(self) -> int:
        return self.codes.projection.nbytes + self.codes.cells.nbytes + self.codes.table.nbytes

    def describe(self) -> str:
        coded, cells = self.codes.projection.describe(), len(self.codes.sizes)
        bits = 16 if self.codes.table.is_fine else 8
        return f"{bits}-bit codes of {coded}, in {cells:,} cells ({BYTE_DOT.name} kernel)"

    def search(self, job: Job) -> None:
        if len(job) <= _FEW_QUERIES:
            self._search_few(job)
            return
        self.search_stretched(job, 1)

    def search_stretched(self, job: Job, stretch: float) -> float:
        """Search as if cells were so many times further than their bounds say. Beyond 1 that is approximate.

        Returns:
            How many codes lay in the cells that the queries then needed, if that was approximate.
        """
        # What is skipped depends on when thresholds fall, so the groups must then not depend on the threads.
        cutter = job.team if stretch == 1 else Team(_FIXED_THREADS)
        at_once = max(_SORTED_BYTES // (4 * sum(self.codes.cells.centres.shape)), 64 * cutter.size)
        with serial_blas:
            return sum(
                self._search_many(
                    job.unshared(), np.arange(slab.start, slab.stop, dtype=np.int32), stretch, cutter
                )
                for slab in cutter.split(len(job), most=at_once, least=len(job))
            )

    def join(self, job: Job) -> None:
        # A mutual join halves the sweep, but under early thresholds, which let more through to be measured.
        swept = sweep_cost(len(job), self._width * (1 + self.codes.table.is_fine))
        is_cheaper = swept > _MUTUAL_WASTE * (job.collector.k or 0) * candidate_cost(job.space, MACHINE)
        (self.join_cells if is_cheaper else self.search)(job)

    def lone_step(self, lone: Lone) -> Step | None:
        space = self.codes.projection.space
        if len(space) * space.cost > _LONGEST_LONE:
            return None
        return lone_search.step(self.codes, lone, _BYTES_WORTH_A_THREAD)

    def join_cells(self, job: Job) -> None:
        with serial_blas:
            (join.find_pairs if job.collector.k is None else join.find_neighbours)(self.codes, job)

    def _search_few(self, job: Job) -> None:
        codes, rows = self.codes, np.arange(len(job), dtype=np.int32)
        with serial_blas if len(job) * self._product_size > _UNTHREADED_PRODUCT else nullcontext():
            probes = codes.probe(job.queries, rows)
        routes = codes.routes(job.space, len(job), job.collector.k, codes.cells.stages, FAR)
        sweeper = Sweeper(codes, job, rows, probes)
        # The threads that one item is worth: its bytes to load, and an eighth as much for each more query.
        worth = self._width * (len(job) + 7) / 8 / _BYTES_WORTH_A_THREAD
        if len(job.space) * worth < 1 or job.team.size == 1:
            sweeper.follow(routes)
        else:
            sweeper.follow(routes[:-1])
            threads = min(job.team.size, int(sweeper.needs().mean(axis=0) @ codes.sizes * worth) + 1)
            sweepers = [sweeper, *(Sweeper(codes, job, rows, probes) for _ in range(threads - 1))]
            shared = [routes[-1]._replace(stride=threads)]
            job.team.run(lambda thread: sweepers[thread].follow(shared, thread), range(threads))
        job.team.advance(1)

    def _search_many(self, job: Job, rows: Array, stretch: float, cutter: Team) -> float:
        codes, pieces = self.codes, dict[int, Probes]()
        parts = cutter.split(len(rows), most=codes.projection.rows_at_once, least=64)
        job.team.run(lambda part: pieces.update({part.start: codes.probe(job.queries, rows[part])}), parts)
        probes = Probes(*map(np.concatenate, zip(*(pieces.pop(part.start) for part in parts), strict=True)))
        order = probes.nearest_cells.argsort(kind="stable")  # neighbours visit the same cells
        routes = codes.routes(job.space, len(job), job.collector.k, codes.cells.stages, FAR)
        needed = []
        if stretch > 1:
            probes.lower_bounds[...] *= stretch

        def search(part: slice) -> None:
            some = order[part]
            sweeper = Sweeper(codes, job, rows[some], Probes(*(array[some] for array in probes)))
            sweeper.follow(routes)
            if stretch > 1:
                needed.append(int(sweeper.needs().sum(axis=0) @ codes.sizes))
            job.team.advance(len(some) / len(job))

        most = group_size(job)
        job.team.run(search, cutter.taper(len(rows), most=most, least=min(_FEW_QUERIES, most)))
        return sum(needed)
