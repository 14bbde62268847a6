"""The strategies on a k-d tree: one that is kept, and one for a large batch if a pilot confirms it."""

import math
from typing import Any, TypeGuard

from uncurse._native.threads import Team
from uncurse.search.engine.filter import Filter, KeptFilter
from uncurse.search.engine.job import Job
from uncurse.search.engine.norms import has_norm
from uncurse.search.methods.kd_tree import state
from uncurse.search.methods.kd_tree.filter import KDTree, query_cost, usual_leaves
from uncurse.search.planning import pilot
from uncurse.search.planning.machine import MACHINE, Machine
from uncurse.search.planning.request import Request
from uncurse.search.planning.strategy import (
    Estimate,
    KeptStrategy,
    Strategy,
)
from uncurse.spaces.base import Space
from uncurse.spaces.dense.periodic import PeriodicVectors
from uncurse.spaces.dense.vectors import Vectors

_WIDEST_KEPT, _WIDEST_TRIED = 8, 64  # coordinates
_MOST_VALUES = 1 << 26  # for one batch, as it copies them in float64
_SAMPLE, _QUERIES = 2048, 24
_LEAST_BUILDS, _LEAST_PILOTS = 3, 12  # what the rival must cost, to be worth trying a tree against
_EDGE_EFFECT = 1 / 30  # more of a sample lies at the edge, where a query meets fewer boxes


def _fits_boxes(space: Space[Any]) -> TypeGuard[Vectors]:
    return has_norm(space) or isinstance(space, PeriodicVectors)


def _build_cost(space: Vectors, items: int, machine: Machine) -> float:
    return machine.tree_call + items * (machine.tree_item + machine.tree_value * space.width)


class Tree(KeptStrategy[Vectors]):
    name, method, saved_as, state = "k-d tree", "tree", "kd_tree", state

    @classmethod
    def supports(cls, space: Space[Any]) -> bool:
        return _fits_boxes(space)

    @classmethod
    def is_default(cls, space: Space[Any]) -> bool:
        return _fits_boxes(space) and space.width <= _WIDEST_KEPT

    def build_cost(self, machine: Machine) -> float:
        return _build_cost(self.space, len(self.space), machine)

    def query_cost(self, request: Request, machine: Machine) -> float:
        return request.size * query_cost(self.space, request.k or 0, usual_leaves(self.space), machine)

    def estimate(self, request: Request, machine: Machine) -> Estimate:
        return super().estimate(request, machine)._replace(memory=8 * len(self.space) * self.space.width)

    def built_for(self, queries: float, team: Team) -> KeptFilter:
        return KDTree.build(self.space, team)


class TreeForOneBatch(Strategy[Vectors]):
    """It serves data that has many coordinates but varies in few ways, such as the readings of sensors."""

    name, method, is_speculative = "k-d tree for one batch", "tree", True

    @classmethod
    def supports(cls, space: Space[Any]) -> bool:
        return _fits_boxes(space) and _WIDEST_KEPT < space.width <= min(
            _WIDEST_TRIED, _MOST_VALUES / max(len(space), 1)
        )

    def serves(self, request: Request) -> bool:
        return request.size >= pilot.FEWEST_QUERIES and self.preferences.method != "tree"

    def estimate(self, request: Request, machine: Machine) -> Estimate:
        space = self.space
        query = request.size * query_cost(space, request.k or 0, 1, machine)
        return Estimate(_build_cost(space, len(space), machine), query, 8 * len(space) * space.width)

    def build(self, request: Request, team: Team) -> KDTree:
        return KDTree.build(self.space, team)

    def tried(self, job: Job, request: Request, rival: float) -> Filter | None:
        space, k = self.space, request.k or 0
        build, sampled = (
            _build_cost(space, items, MACHINE) for items in (len(space), min(len(space), _SAMPLE))
        )
        if rival < max(_LEAST_BUILDS * build, _LEAST_PILOTS * sampled):
            return None
        if len(space) > _SAMPLE:
            sample = space.subset(pilot.sample_of_items(len(space), _SAMPLE))
            leaves = KDTree.build(sample, job.team).visit(pilot.job_on(job, _QUERIES, sample))
            leaves *= 1 + leaves * _EDGE_EFFECT * math.log(len(space) / _SAMPLE)
            if build + request.size * query_cost(space, k, leaves, MACHINE) > rival:
                return None
        tree = self.build(request, job.team)
        # These are enough queries to include the odd outlier, which visits far more than the rest.
        tree.usual_leaves = tree.visit(pilot.job_on(job, max(request.size // 200, _QUERIES)))
        return tree if request.size * query_cost(space, k, tree.usual_leaves, MACHINE) < rival else None
