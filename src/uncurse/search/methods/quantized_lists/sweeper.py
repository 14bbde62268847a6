"""The built codes, and one thread's passes over them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse.search.engine.job import Job
from uncurse.search.engine.projection import Projection
from uncurse.search.engine.shortlist import empty_shortlist
from uncurse.search.engine.units import Units
from uncurse.search.methods.quantized_lists.cells import FAR, NEAR, NEAREST, Cells, locate
from uncurse.search.methods.quantized_lists.sweep import Probes, Route, find_scaled_radii, sweep
from uncurse.search.methods.quantized_lists.table import BLOCK, Table
from uncurse.search.methods.quantized_lists.tile import QUERIES, empty_scratch
from uncurse.spaces.base import Space

_QUERIES_AT_ONCE = 480
_SEED_ITEMS = 256
_CAPACITY = 2048
_LISTING = 1.0  # nanoseconds for an item


def slot_capacity(space: Space[Any], k: int | None) -> int:
    """Return how many candidates of one query may wait."""
    return (
        len(space) + 2 * BLOCK
        if _lists_all(space, k)
        else min(_CAPACITY + 8 * (k or 0), len(space) + 2 * BLOCK)
    )


def _lists_all(space: Space[Any], k: int | None) -> bool:
    """Tell whether to list every item before any is measured. An early threshold costs k more distances."""
    return _LISTING * len(space) < (k or 0) * space.cost


def group_size(job: Job) -> int:
    """Return how many queries share each block while it is in the cache. Long slots make them fewer."""
    capacity = max(slot_capacity(job.space, job.collector.k), _CAPACITY + 8 * (job.collector.k or 0))
    return max(_QUERIES_AT_ONCE * (_CAPACITY + 100) // capacity // QUERIES, 4) * QUERIES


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

    def routes(self, space: Space[Any], queries: int, k: int | None, stages: Array, last: int) -> list[Route]:
        """Plan the visits to cells up to stage `last`. A k-NN query takes its nearest cell first."""
        if k is None or (_lists_all(space, k) and not self.cells.radii.size):
            return [Route(stages, NEAREST, last)]
        away, seed = Route(stages, NEAREST + 1, last), max(_SEED_ITEMS, 4 * k) // BLOCK
        if self._usual_size < 4 * k:  # the nearest cell is too small to give a threshold
            is_ordered = bool(self.cells.radii.size) and last > NEAR
            return (
                [Route(stages, NEAREST, NEAR), Route(stages, FAR, last)]
                if is_ordered
                else [Route(stages, NEAREST, last)]
            )
        # With no threshold yet, every item becomes a candidate; that costs a lone query less than a sweep.
        if self._usual_size > (3 if queries > 4 else 8) * seed * BLOCK:
            return [
                Route(stages, NEAREST, NEAREST, end_block=seed),
                Route(stages, NEAREST, NEAREST, first_block=seed),
                away,
            ]
        return [Route(stages, NEAREST, NEAREST), away]


class Sweeper:
    """One thread's work on some queries."""

    def __init__(self, codes: Codes, job: Job, rows: Array, probes: Probes) -> None:
        self._codes, self._job, self._probes = codes, job, probes
        self._scratch = empty_scratch(len(rows), probes.points.shape[1], codes.table.is_fine)
        self._shortlist = empty_shortlist(rows, slot_capacity(job.space, job.collector.k))
        self._scaled_radii = np.empty(len(rows), np.float32)

    def _current_radii(self) -> Array:
        find_scaled_radii(
            self._job.collector.thresholds, self._shortlist.rows, self._codes.units, self._scaled_radii
        )
        return self._scaled_radii

    def needs(self) -> Array:
        """Tell whether each query, by its present threshold, needs each cell."""
        return self._probes.lower_bounds <= self._current_radii()[:, np.newaxis]

    def follow(self, routes: list[Route], first_cell: int = 0, *, mutual: bool = False) -> None:
        codes, job, cells = self._codes, self._job, len(self._codes.sizes)
        for route in routes:
            cell, block = first_cell, 0
            while cell < cells:
                job.team.check()
                cell, block, waiting = sweep(
                    codes.table, self._probes, route, self._current_radii(), job.collector.thresholds,
                    codes.units, self._scratch, self._shortlist, cell, block,
                )  # fmt: skip
                job.refine(self._shortlist, waiting, mutual=mutual, fully=cell < cells or route is routes[-1])
