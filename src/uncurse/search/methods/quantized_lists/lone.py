"""A lone query's whole search of the lists, in one kernel."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import bound, helper, kernel_around
from uncurse._native.simd import F32, Code, Memory, Value, Variable, aligned, emitted
from uncurse.search.engine.job import EVERYTHING
from uncurse.search.engine.lone import Answer, Candidates, Lone, Refiner, Step
from uncurse.search.engine.projection import (
    PLAIN_ERROR,
    SUMMED_AT_ONCE,
    SubspaceProjection,
    frame_rows,
    padded,
    raise_points,
)
from uncurse.search.engine.units import Units
from uncurse.search.methods.quantized_lists.cells import FAR, Cells, turn_into_lower_bounds
from uncurse.search.methods.quantized_lists.sweep import Probes, Route, find_scaled_radii, sweep
from uncurse.search.methods.quantized_lists.sweeper import Codes, slot_capacity
from uncurse.search.methods.quantized_lists.table import BLOCK, Table
from uncurse.search.methods.quantized_lists.tile import Scratch, empty_scratch

_MOST_ROUTES = 3


class _Projecting(NamedTuple):
    origin: Array
    scale: float
    axes: Array  # empty if every coordinate is kept
    upward: Array
    relative_error: float
    framed: Array
    squares: Array


class _Sweeping(NamedTuple):
    table: Table
    routes: tuple[Route, ...]
    route_count: int
    units: Units
    scaled_radii: Array
    scratch: Scratch
    most_blocks: float  # a query that needs more is better shared among threads


def step(codes: Codes, lone: Lone, most_bytes: float) -> Step:
    projection, space = codes.projection, codes.projection.space
    points, nothing = aligned((1, padded(projection.width)), np.float32), np.empty((0, 0), np.float32)
    points[:] = 0
    if isinstance(projection, SubspaceProjection):
        subspace = (
            projection.axes,
            projection.upward,
            projection.relative_error,
            np.empty((1, space.width), np.float32),
        )
    else:
        subspace = nothing, nothing.ravel(), PLAIN_ERROR, points
    projecting = _Projecting(projection.origin, projection.scale, *subspace, np.empty(1))
    probes = Probes(points, np.empty(1), np.zeros(1, np.intp), np.empty((1, len(codes.sizes)), np.float32))
    routes = codes.routes(space, 1, lone.k, codes.cells.stages, FAR)
    sweeping = _Sweeping(
        codes.table,
        tuple((routes * _MOST_ROUTES)[:_MOST_ROUTES]),  # so that the kernel compiles once
        len(routes),
        codes.units,
        np.empty(1, np.float32),
        empty_scratch(1, points.shape[1], codes.table.is_fine),
        most_bytes / (BLOCK * projection.width),
    )
    candidates, refiner = Candidates.of(lone, slot_capacity(space, lone.k)), Refiner.of(space, lone)
    arguments = projecting, codes.cells, probes, sweeping, refiner.pairs, lone.answer, candidates
    return bound(_search_with(refiner.refine), *arguments, later=(EVERYTHING,))


@emitted()
def _multiply(code: Code, vector: Memory, matrix: Memory, out: Memory) -> None:
    """Write vector @ matrix. Long sums are cut up, as the bound on a projection's error assumes."""
    rows, columns, start = matrix.shape[0], matrix.shape[1], code.index(0)
    for lanes, parts in ((64, 1), (16, 4), (1, 4)):  # each has enough independent sums to hide their latency
        stop = columns & -lanes
        for column in code.range(start, stop, lanes):
            total = Variable(code.constant(0, F32, lanes))
            for first in code.range(0, rows, SUMMED_AT_ONCE):
                last = (first + SUMMED_AT_ONCE).min(rows)
                sums = [Variable(code.constant(0, F32, lanes)) for _ in range(parts)]
                for row in code.range(first, last & -parts, parts):
                    for part, each in enumerate(sums):
                        each.value = (
                            matrix[row + part].load(column, lanes).fma(vector.load(row + part), each.value)
                        )
                for row in code.range(last & -parts, last):
                    sums[0].value = matrix[row].load(column, lanes).fma(vector.load(row), sums[0].value)
                total.value += functools.reduce(Value.__add__, [each.value for each in sums])
            out.store(column, total.value)
        start = stop


@helper
def _probe(query: Any, row: Array, projecting: _Projecting, cells: Cells, probes: Probes) -> None:
    """Do for one query what `Codes.probe` does for many, without BLAS."""
    origin, scale, axes, upward, relative_error, framed, squares = projecting
    frame_rows(query, row, origin, scale, framed, squares)
    if axes.size:
        _multiply(framed[0], axes, probes.points[0])
    raise_points(probes.points, squares, upward, relative_error, probes.errors)
    scores, nearest = probes.lower_bounds[0], 0
    _multiply(probes.points[0], cells.weights, scores)
    for cell in range(scores.size):
        scores[cell] += cells.squares[cell]
        nearest = cell if scores[cell] < scores[nearest] else nearest
    probes.nearest_cells[0] = nearest
    turn_into_lower_bounds(cells, probes.points, probes.errors, probes.nearest_cells, probes.lower_bounds)


@functools.cache
def _search_with(refine: Callable[..., None]) -> Callable[..., bool]:
    def search(
        projecting: _Projecting,
        cells: Cells,
        probes: Probes,
        sweeping: _Sweeping,
        pairs: Any,
        answer: Answer,
        candidates: Candidates,
        allowed: Array,
    ) -> bool:
        table, routes, route_count, units, radii, scratch, most_blocks = sweeping
        shortlist, thresholds, count = candidates.shortlist, answer.thresholds, len(table.cell_anchors)
        _probe(pairs[0], shortlist.rows, projecting, cells, probes)
        scratch.anchors[0] = shortlist.counts[0] = 0
        for number in range(route_count):
            is_last, needed = number == route_count - 1, 0
            cell = block = number - number  # zeros that Numba does not take for literals
            find_scaled_radii(thresholds, shortlist.rows, units, radii)
            for each in range(count if is_last else 0):
                needed += (table.starts[each + 1] - table.starts[each]) * (
                    probes.lower_bounds[0, each] <= radii[0]
                )
            if needed > most_blocks:
                return False
            while cell < count:
                cell, block, _ = sweep(
                    table, probes, routes[number], radii, thresholds, units, scratch, shortlist, cell, block
                )
                refine(pairs, answer, candidates, allowed, cell < count or is_last)
                find_scaled_radii(thresholds, shortlist.rows, units, radii)
        return True

    return kernel_around(refine, search)
