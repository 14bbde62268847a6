"""Self-joins over the codes. Where two cells both need each other, one sweep serves both."""

from collections.abc import Callable

import numpy as np

from uncurse._native import Array
from uncurse.search.engine.job import Job
from uncurse.search.methods.quantized_lists.cells import FAR, NEAR
from uncurse.search.methods.quantized_lists.sweep import Route
from uncurse.search.methods.quantized_lists.sweeper import Codes, Sweeper, group_size
from uncurse.search.methods.quantized_lists.table import BLOCK

# These are the modes in which the members of one cell are compared with those of another.
_NEVER, _ONE_WAY, _MUTUAL = np.arange(3, dtype=np.uint8)
_MUTUAL_COST = 1.2  # in one-way sweeps
_NEAR_SHARE = 0.25  # of a graph's work


def find_pairs(codes: Codes, job: Job) -> None:
    """Find the pairs within a radius. It is the same for all, so either end can find a pair."""
    modes = np.where(_goes_first(len(codes.sizes)), _MUTUAL, _NEVER)
    np.fill_diagonal(modes, _ONE_WAY)
    _join_cells(codes, job, modes, share=1)


def find_neighbours(codes: Codes, job: Job) -> None:
    """Each item first gets a good threshold from the cells near it; then far cells are joined."""
    is_near = (codes.cells.stages <= NEAR) | (codes.cells.stages.T <= NEAR)
    routes = codes.routes(
        job.space,
        len(job),
        job.collector.k,
        np.where(is_near, np.minimum(codes.cells.stages, NEAR), np.uint8(FAR)),
        NEAR,
    )
    tallies = []

    def visit_near(cell: int, sweeper: Sweeper) -> None:
        sweeper.follow(routes)
        tallies.append((cell, sweeper.needs().sum(axis=0)))

    _for_each_group(codes, job.unshared(), visit_near, _NEAR_SHARE)
    needs = np.zeros(is_near.shape)  # the share of one cell's members that need the other cell
    for cell, tally in tallies:
        needs[cell] += tally / codes.sizes[cell]
    is_mutual = needs + needs.T > _MUTUAL_COST
    cases = [is_near, is_mutual & _goes_first(len(codes.sizes)), is_mutual]
    _join_cells(codes, job, np.select(cases, [_NEVER, _MUTUAL, _NEVER], _ONE_WAY), share=1 - _NEAR_SHARE)


def _join_cells(codes: Codes, job: Job, modes: Array, share: float) -> None:
    one_way, mutual = int(_ONE_WAY), int(_MUTUAL)

    def visit(cell: int, sweeper: Sweeper) -> None:
        sweeper.follow([Route(modes, one_way, one_way)])
        sweeper.follow([Route(modes, mutual, mutual, two_sided=job.collector.k is not None)], mutual=True)

    _for_each_group(codes, job, visit, share)


def _for_each_group(codes: Codes, job: Job, visit: Callable[[int, Sweeper], None], share: float) -> None:
    """Take the items as queries, in groups that share a cell."""
    groups = []
    for cell, size in enumerate(codes.sizes.tolist()):
        members = codes.table.ids.ravel()[codes.table.starts[cell] * BLOCK :]
        groups += [(cell, members[part]) for part in job.team.split(size, most=group_size(job), least=size)]

    def run(group: tuple[int, Array]) -> None:
        cell, rows = group
        probes = codes.probe(job.queries, rows)
        probes.nearest_cells[:] = cell  # lower bounds hold whichever cell they were drawn from
        visit(cell, Sweeper(codes, job, rows, probes))
        job.team.advance(share * len(rows) / len(job))

    job.team.run(run, groups)


def _goes_first(cells: int) -> Array:
    """True for one of [a, b] and [b, a], and about as often in every row, which evens out the work."""
    a, b = np.ogrid[:cells, :cells]
    return np.where((a + b) % 2, a < b, a > b)
