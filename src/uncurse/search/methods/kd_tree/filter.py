"""Searches the tree, nearest box first."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper
from uncurse._native.simd import F64, I1, I16, Code, Memory, Value, Variable, aligned, emitted
from uncurse._native.threads import Team
from uncurse.search.engine.exclusions import GROUP, NO_EXCLUSIONS, Exclusions
from uncurse.search.engine.job import Job
from uncurse.search.engine.lone import Lone, Refiner, Step
from uncurse.search.engine.norms import ADDERS, Add, power_of
from uncurse.search.engine.traversal import (
    BLOCK,
    Keying,
    TopKBuffer,
    offer_block,
    parts_of,
    traversal_kernel,
    traversal_step,
    traverse_all,
)
from uncurse.search.engine.units import Units
from uncurse.search.methods.kd_tree.build import FAN, Tree, grow
from uncurse.search.planning.machine import MACHINE, Machine
from uncurse.spaces.dense.periodic import PeriodicVectors, shorter_way
from uncurse.spaces.dense.rows import Rows, as_float64, factor_of, widen
from uncurse.spaces.dense.vectors import Vectors

_NO_GROUPS = np.empty((0, FAN), np.int32)


def usual_leaves(space: Vectors) -> float:
    """Guess how many leaves a query visits, from data that fills all its coordinates."""
    return min(2.5 * 1.5 ** min(space.width - 2, 40), -(-len(space) // BLOCK))


def query_cost(space: Vectors, k: int, leaves: float, machine: Machine) -> float:
    return (
        machine.tree_query
        + machine.tree_neighbor * k
        + leaves * (machine.leaf + machine.leaf_value * space.width)
    )


class _Walk(NamedTuple):
    """One thread's place in the tree."""

    tree: Tree
    query: Array
    lower_bounds: Array  # (levels, FAN): the keys of each open node's boxes; NaN once visited
    visits: Array  # its one value counts the leaves
    periods: Array  # empty unless coordinates wrap around
    groups: Array  # (nodes, FAN): the group of all the items in each box, or −1; empty without exclusions
    keys: Array  # each query's group and time


class KDTree:
    method = "tree"

    def __init__(self, space: Vectors, tree: Tree, ids: Array) -> None:
        assert space.geometry is not None
        self._space, self._power = space, power_of(space)
        self._periods = space.periods if isinstance(space, PeriodicVectors) else np.empty(0)
        self._traversal = _TRAVERSALS[self._power, bool(self._periods.size)]
        self._keying = Keying(Units.of(space.geometry), self._power == 2)
        self.tree, self.ids = tree, ids
        self.usual_leaves = usual_leaves(space)

    @classmethod
    def build(cls, space: Vectors, team: Team) -> Self:
        return cls(space, *grow(as_float64(space.items, slice(None)), team))

    @property
    def nbytes(self) -> int:
        return self.ids.nbytes + sum(array.nbytes for array in self.tree)

    def describe(self) -> str:
        return f"a k-d tree of {len(self.tree.leaves):,} leaves, {len(self.tree.firsts)} levels deep"

    def visit(self, job: Job) -> float:
        """Search, and return how many leaves that took for each query."""
        walks, groups = [], self._groups(job.exclusions)

        def new_traversal() -> Callable[..., tuple[int, int]]:
            walks.append(walk := self._new_walk(groups, job.exclusions))
            return partial(self._traversal, walk, job.queries)

        order = self.ids if job.joining else np.arange(len(job), dtype=np.int32)  # neighbours share leaves
        cost = query_cost(self._space, job.collector.k or 10, self.usual_leaves, MACHINE)
        traverse_all(job, self.ids, order, parts_of(job, cost), self._keying, new_traversal)
        return sum(int(walk.visits[0]) for walk in walks) / len(job)

    def search(self, job: Job) -> None:
        self.visit(job)

    join = search

    def lone_step(self, lone: Lone) -> Step:
        refiner, traverse = Refiner.of(self._space, lone), self._traversal
        return traversal_step(lone, refiner, self.ids, self._keying, traverse, self._new_walk())

    def _groups(self, exclusions: Exclusions) -> Array:
        """Find the boxes that hold one group alone, which that group's queries can pass over."""
        if not exclusions.items.size:
            return _NO_GROUPS
        groups, levels = _common(exclusions.items[self.ids, GROUP], BLOCK), []
        for _ in self.tree.firsts:
            levels.append(np.pad(groups, (0, -len(groups) % FAN), "edge").reshape(-1, FAN))
            groups = _common(groups, FAN)
        return np.concatenate(levels)

    def _new_walk(self, groups: Array = _NO_GROUPS, exclusions: Exclusions = NO_EXCLUSIONS) -> _Walk:
        lower_bounds, visits = aligned((len(self.tree.firsts), FAN), np.float64), aligned((8,), np.int64)
        visits[0] = 0
        return _Walk(
            self.tree,
            np.empty(self._space.width),
            lower_bounds,
            visits,
            self._periods,
            groups,
            exclusions.queries,
        )


def _common(groups: Array, size: int) -> Array:
    starts = np.arange(0, len(groups), size)
    return np.where(
        (least := np.minimum.reduceat(groups, starts)) == np.maximum.reduceat(groups, starts), least, -1
    )


@emitted("int64")
def _take_nearest(code: Code, lower_bounds: Memory, limit: Value) -> Value:
    """Take the nearest box not yet visited, if it is within the limit; else return −1."""
    keys = lower_bounds.load(0, FAN)
    is_near, child = keys.compare("<=", limit), Variable(code.index(-1))
    with code.when(is_near.any()):
        nearest = keys.where(is_near, np.inf).reduce(Value.min)
        child.value = keys.compare("==", nearest).mask().trailing_zeros()
        is_taken = (code.index(1) << child.value).to(I16).view(I1)
        lower_bounds.store(0, code.constant(np.nan, F64, FAN).where(is_taken, keys))
    return child.value


def _traversal_with(name: str, add: Add, wraps: bool) -> Callable[..., tuple[int, int]]:
    def over_axes(
        code: Code, query: Memory, difference: Callable[[Value, Value], Value], lanes: int, out: Memory
    ) -> None:
        keys = Variable(code.constant(0, F64, lanes))
        for axis in code.range(0, query.shape[0]):
            keys.value = add(keys.value, difference(axis, query.load(axis).splat(lanes)))
        out.store(0, keys.value)

    @emitted()
    def measure_boxes(code: Code, walk: Any, boxes: Memory, out: Memory) -> None:
        def difference(axis: Value, value: Value) -> Value:
            low, high = (boxes[axis][side].load(0, FAN) for side in range(2))
            gap = value.max(low).min(high) - value
            if wraps:  # the other way round reaches the far side first; an empty box stays NaN
                return (-(value - low).max(high - value) + walk.periods.load(axis)).min(gap.abs())
            return gap

        over_axes(code, walk.query, difference, FAN, out)

    @emitted()
    def measure_leaf(code: Code, walk: Any, leaf: Memory, out: Memory) -> None:
        def difference(axis: Value, value: Value) -> Value:
            gap = leaf[axis].load(0, BLOCK) - value
            return shorter_way(gap, walk.periods.load(axis)) if wraps else gap

        over_axes(code, walk.query, difference, BLOCK, out)

    def find(
        walk: _Walk, queries: Rows, row: int, buffer: TopKBuffer, count: int, limit: float
    ) -> tuple[int, float]:
        tree, query, lower_bounds, visits, _, groups, keys = walk
        widen(queries, row, factor_of(queries, row), query)
        level, node = tree.firsts.size - 1, 0
        measure_boxes(walk, tree.boxes[tree.firsts[level]], lower_bounds[level])
        while level < tree.firsts.size:
            child = _take_nearest(lower_bounds[level], limit)
            if child < 0:
                level, node = level + 1, node // FAN
            elif groups.size and groups[tree.firsts[level] + node, child] == keys[row, GROUP]:
                continue
            elif level:
                level, node = level - 1, node * FAN + child
                measure_boxes(walk, tree.boxes[tree.firsts[level] + node], lower_bounds[level])
            else:
                visits[0] += 1
                measure_leaf(walk, tree.leaves[node * FAN + child], buffer.keys)
                count, limit = offer_block(buffer, (node * FAN + child) * BLOCK, count, limit)
        return count, limit

    find.__name__ = find.__qualname__ = f"_by_{name}"
    return traversal_kernel(helper(find))


_TRAVERSALS = {
    (power, wraps): _traversal_with(f"power_{power}{'_wrapped' * wraps}", add, wraps)
    for power, add in ADDERS.items()
    for wraps in (False, True)
}
