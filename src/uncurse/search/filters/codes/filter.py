"""Drives sweeps over the code table, for queries and for self-joins."""

from contextlib import nullcontext
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.cpu import BYTE_DOT
from uncurse._native.threads import serial_blas
from uncurse.search.filters.codes.cells import Cells, locate
from uncurse.search.filters.codes.projection import Projection
from uncurse.search.filters.codes.sweep import Probes, Route, find_reaches, sweep
from uncurse.search.filters.codes.table import BLOCK, Table
from uncurse.search.filters.codes.tile import empty_bench
from uncurse.search.filters.units import Units
from uncurse.search.job import Job
from uncurse.search.shortlist import empty_shortlist

_QUERIES_AT_ONCE = 384  # share each block while it is in the cache
_FEW_QUERIES = 48  # threads then divide the cells, not the queries
_BYTES_WORTH_A_THREAD = 16 << 20
_SORTED_BYTES = 32 << 20  # of probes, put in cell order together
_SEED_ITEMS = 512
_UNTHREADED_PRODUCT = 1 << 18  # multiplications that BLAS does without waking its threads

# In a self-join, how the members of one cell meet those of another.
_NEVER, _ONE_WAY, _MUTUAL = range(3)
_MUTUAL_FROM = 1.2  # the cost of one mutual sweep, in one-way sweeps


class CodeFilter:
    def __init__(self, projection: Projection, cells: Cells, table: Table, sizes: Array) -> None:
        self.projection, self.cells, self.table, self.sizes = projection, cells, table, sizes
        self.units = Units.of(projection.space.geometry, projection.scale)
        self._product_size = max(projection.space.width, len(sizes)) * projection.width
        self._largest_cell, self._last_stage = int(sizes.max()), int(cells.stages.max())

    @property
    def nbytes(self) -> int:
        return self.projection.nbytes + self.cells.nbytes + self.table.nbytes

    def describe(self) -> str:
        coded, cells = self.projection.describe(), len(self.sizes)
        return f"8-bit codes of {coded}, in {cells:,} cells ({BYTE_DOT.name} kernel)"

    def search(self, job: Job) -> None:
        if len(job) <= _FEW_QUERIES:
            self._search_few(job)
            return
        with serial_blas:
            probe_bytes = 4 * sum(self.cells.centres.shape)
            for slab in job.team.split(
                len(job), most=max(_SORTED_BYTES // probe_bytes, 64 * job.team.size), least=len(job)
            ):
                self._search_many(job, np.arange(slab.start, slab.stop, dtype=np.int32))

    def _routes(self, job: Job, stages: Array, last: int) -> list[Route]:
        """Thresholds that fall are settled between stages. Fixed ones need only one sweep."""
        if job.collector.wanted is None:
            return [Route(stages, 0, last)]
        routes = [Route(stages, stage, stage) for stage in range(last + 1)]
        seed = max(_SEED_ITEMS, 4 * job.collector.wanted) // BLOCK
        if self._largest_cell > 4 * seed * BLOCK:  # with no threshold yet, every item becomes a candidate
            return [Route(stages, 0, 0, end_block=seed), Route(stages, 0, 0, first_block=seed), *routes[1:]]
        return routes

    def _probe(self, batch: Any, rows: Array) -> Probes:
        points, errors = self.projection(batch, rows)
        return Probes(points, errors, *locate(self.cells, points, errors))

    def _search_few(self, job: Job) -> None:
        rows = np.arange(len(job), dtype=np.int32)
        with serial_blas if len(job) * self._product_size > _UNTHREADED_PRODUCT else nullcontext():
            probes = self._probe(job.queries, rows)
        routes = self._routes(job, self.cells.stages, self._last_stage)
        sweeper = _Sweeper(self, job, rows, probes)
        weight = self.projection.width * (len(job) + 7) / 8  # of an item, in bytes loaded or the like in work
        if job.team.size == 1 or len(job.space) * weight < _BYTES_WORTH_A_THREAD:
            sweeper.follow(routes)
        else:
            sweeper.follow(routes[:-1])
            threads = min(
                job.team.size,
                int(sweeper.needs().mean(axis=0) @ self.sizes * weight / _BYTES_WORTH_A_THREAD) + 1,
            )
            sweepers = [sweeper, *(_Sweeper(self, job, rows, probes) for _ in range(threads - 1))]
            shared = [routes[-1]._replace(stride=threads)]
            job.team.run(lambda thread: sweepers[thread].follow(shared, thread), range(threads))
        job.team.advance(1)

    def _search_many(self, job: Job, rows: Array) -> None:
        parts = job.team.split(len(rows), most=self.projection.rows_at_once, least=64)
        pieces: dict[int, Probes] = {}
        job.team.run(lambda part: pieces.update({part.start: self._probe(job.queries, rows[part])}), parts)
        probes = Probes(*map(np.concatenate, zip(*(pieces.pop(part.start) for part in parts), strict=True)))
        order = probes.homes.argsort(kind="stable")  # neighbours visit the same cells
        routes = self._routes(job, self.cells.stages, self._last_stage)

        def search(part: slice) -> None:
            some = order[part]
            _Sweeper(self, job, rows[some], Probes(*(array[some] for array in probes))).follow(routes)
            job.team.advance(len(some) / len(job))

        job.team.run(search, job.team.taper(len(rows), most=_QUERIES_AT_ONCE, least=_FEW_QUERIES))

    def join(self, job: Job) -> None:
        cells = np.arange(len(self.sizes))
        with serial_blas:
            if job.collector.wanted is None:  # one radius for all, so either end can find a pair
                meetings = np.where(_goes_first(cells), _MUTUAL, _NEVER)
                meetings[cells, cells] = _ONE_WAY
                self._meet(job, meetings, share=1, two_sided=False)
                return
            near = self.cells.stages < self._last_stage
            near |= near.T
            near[cells, cells] = True
            needs = self._meet_near(job, near, share=0.25)
            mutual = needs + needs.T > _MUTUAL_FROM
            meetings = np.select(
                [near, mutual & _goes_first(cells), mutual], [_NEVER, _MUTUAL, _NEVER], _ONE_WAY
            )
            self._meet(job, meetings, share=0.75, two_sided=True)

    def _groups(self, job: Job) -> list[tuple[int, Array]]:
        """The items, in groups that share a cell."""
        ids, groups = self.table.ids.ravel(), []
        for cell, size in enumerate(self.sizes):
            members = ids[self.table.starts[cell] * BLOCK :][:size]
            groups += [
                (cell, members[part]) for part in job.team.split(int(size), most=_QUERIES_AT_ONCE, least=size)
            ]
        return groups

    def _sweeper_at_home(self, job: Job, cell: int, rows: Array) -> "_Sweeper":
        probes = self._probe(job.queries, rows)
        probes.homes[:] = cell  # gaps hold whichever cell they were drawn from
        return _Sweeper(self, job, rows, probes)

    def _meet_near(self, job: Job, near: Array, share: float) -> Array:
        """Give every item a good threshold. Returns the share of each cell that may then need each other."""
        stages = np.where(near, np.minimum(self.cells.stages, max(self._last_stage - 1, 0)), 255).astype(
            np.uint8
        )
        routes = self._routes(job, stages, max(self._last_stage - 1, 0))
        tallies = []

        def meet(group: tuple[int, Array]) -> None:
            sweeper = self._sweeper_at_home(job, *group)
            sweeper.follow(routes)
            tallies.append((group[0], sweeper.needs().sum(axis=0)))
            job.team.advance(share * len(group[1]) / len(job))

        job.team.run(meet, self._groups(job))
        needs = np.zeros(near.shape)
        for cell, tally in tallies:
            needs[cell] += tally / self.sizes[cell]
        return needs

    def _meet(self, job: Job, meetings: Array, share: float, two_sided: bool) -> None:
        stages = meetings.astype(np.uint8)

        def meet(group: tuple[int, Array]) -> None:
            sweeper = self._sweeper_at_home(job, *group)
            sweeper.follow([Route(stages, _ONE_WAY, _ONE_WAY)])
            sweeper.follow([Route(stages, _MUTUAL, _MUTUAL, mutual=two_sided)], mutual=True)
            job.team.advance(share * len(group[1]) / len(job))

        job.team.run(meet, self._groups(job))


def _goes_first(cells: Array) -> Array:
    """True for one of [a, b] and [b, a], and about as often in every row, which evens out the work."""
    a, b = cells[:, np.newaxis], cells
    return np.where((a + b) % 2, a < b, a > b)


class _Sweeper:
    """One thread's work on some queries."""

    def __init__(self, codes: CodeFilter, job: Job, rows: Array, probes: Probes) -> None:
        self._codes, self._job, self._probes = codes, job, probes
        self._bench = empty_bench(*probes.points.shape)
        self._shortlist = empty_shortlist(
            rows, 4 * max(_SEED_ITEMS, 4 * (job.collector.wanted or 0)) + 2 * BLOCK
        )
        self._reaches = np.empty(len(rows), np.float32)

    def _current_reaches(self) -> Array:
        find_reaches(self._job.collector.thresholds, self._shortlist.rows, self._codes.units, self._reaches)
        return self._reaches

    def needs(self) -> Array:
        """Whether each query, by its present threshold, needs each cell."""
        return self._probes.gaps <= self._current_reaches()[:, np.newaxis]

    def follow(self, routes: list[Route], first_cell: int = 0, *, mutual: bool = False) -> None:
        codes, job = self._codes, self._job
        for route in routes:
            cell, block = first_cell, 0
            while cell < len(codes.sizes):
                job.team.check()
                cell, block, waiting = sweep(
                    codes.table, self._probes, route, self._current_reaches(), job.collector.thresholds,
                    codes.units, self._bench, self._shortlist, cell, block,
                )  # fmt: skip
                job.refine(
                    self._shortlist,
                    waiting,
                    mutual=mutual,
                    fully=cell < len(codes.sizes) or route is routes[-1],
                )
