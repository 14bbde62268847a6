"""The built codes, and one thread's passes over them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse.search.filters.codes.cells import HOME, Cells, locate
from uncurse.search.filters.codes.projection import Projection
from uncurse.search.filters.codes.sweep import Probes, Route, find_reaches, sweep
from uncurse.search.filters.codes.table import BLOCK, Table
from uncurse.search.filters.codes.tile import empty_bench
from uncurse.search.filters.units import Units
from uncurse.search.job import Job
from uncurse.search.shortlist import empty_shortlist

QUERIES_AT_ONCE = 480  # share each block while it is in the cache
_SEED_ITEMS = 256
_LINE = 2048


@dataclass(frozen=True)
class Codes:
    projection: Projection
    cells: Cells
    table: Table
    sizes: Array  # of the cells

    @cached_property
    def units(self) -> Units:
        return Units.of(self.projection.space.geometry, self.projection.scale)

    @cached_property
    def _usual_size(self) -> float:
        return float(np.average(self.sizes, weights=self.sizes))

    def probe(self, batch: Any, rows: Array) -> Probes:
        points, errors = self.projection(batch, rows)
        return Probes(points, errors, *locate(self.cells, points, errors))

    def routes(self, job: Job, stages: Array, last: int) -> list[Route]:
        """How to visit the cells up to stage `last`. A threshold that can fall is first settled at home."""
        if job.collector.wanted is None:
            return [Route(stages, HOME, last)]
        away, seed = Route(stages, HOME + 1, last), max(_SEED_ITEMS, 4 * job.collector.wanted) // BLOCK
        # With no threshold yet, every item becomes a candidate; that costs a lone query less than a sweep.
        if self._usual_size > (3 if len(job) > 4 else 8) * seed * BLOCK:
            return [
                Route(stages, HOME, HOME, end_block=seed),
                Route(stages, HOME, HOME, first_block=seed),
                away,
            ]
        return [Route(stages, HOME, HOME), away]


class Sweeper:
    """One thread's work on some queries."""

    def __init__(self, codes: Codes, job: Job, rows: Array, probes: Probes) -> None:
        self._codes, self._job, self._probes = codes, job, probes
        self._bench = empty_bench(*probes.points.shape)
        self._shortlist = empty_shortlist(rows, _LINE + 8 * (job.collector.wanted or 0))
        self._reaches = np.empty(len(rows), np.float32)

    def _current_reaches(self) -> Array:
        find_reaches(self._job.collector.thresholds, self._shortlist.rows, self._codes.units, self._reaches)
        return self._reaches

    def needs(self) -> Array:
        """Whether each query, by its present threshold, needs each cell."""
        return self._probes.gaps <= self._current_reaches()[:, np.newaxis]

    def follow(self, routes: list[Route], first_cell: int = 0, *, mutual: bool = False) -> None:
        codes, job, cells = self._codes, self._job, len(self._codes.sizes)
        for route in routes:
            cell, block = first_cell, 0
            while cell < cells:
                job.team.check()
                cell, block, waiting = sweep(
                    codes.table, self._probes, route, self._current_reaches(), job.collector.thresholds,
                    codes.units, self._bench, self._shortlist, cell, block,
                )  # fmt: skip
                job.refine(self._shortlist, waiting, mutual=mutual, fully=cell < cells or route is routes[-1])
