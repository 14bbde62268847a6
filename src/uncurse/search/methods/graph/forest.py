"""Finds candidates for each node's links, among the others in its leaf of several random trees.

A tree splits a group by the nearest of some random members (PiPNN, arXiv 2602.21247). Splitting and
comparing within a leaf are one kernel, which holds a block of queries in its lanes.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import kernel
from uncurse._native.simd import I32, Code, Memory, Value, Variable, aligned, emitted
from uncurse._native.threads import Team
from uncurse.search.methods.graph.codes import prefetch_rows, take_as_query
from uncurse.search.methods.graph.panel import (
    BLOCK,
    LANES,
    TILE,
    Panels,
    place_query,
    tile_estimates,
    tile_of,
)

_PLACE = (1 << 10) - 1  # the low bits of a key, which say whose it is
_LAST = 2**31 - 1
_LEAF = 768  # nodes, at most
_MOST_BRANCHES = 128
_SPLIT_AT_ONCE = 8192


class Forest(NamedTuple):
    trees: int
    each: int  # candidates from each tree


@emitted()
def _compare(code: Code, panels: Any, rows: Memory, nodes: Memory, first: Value, lowest: Memory) -> None:
    """Insert a tile of nodes among each query's lowest keys, without a branch."""
    for start, estimates in tile_estimates(code, panels, code.index(0), rows, tile_of(nodes, first)):
        keys = []
        for number, squares in enumerate(estimates):
            key = squares.max(0).view(I32) & ~_PLACE | (first + number).to(I32)
            keys.append(Variable(key.where((first + number).compare("<", nodes.shape[0]), _LAST)))
        for rank in code.range(0, lowest.shape[0]):
            held = lowest[rank].load(start, LANES)
            for each in keys:
                held, each.value = held.min(each.value), held.max(each.value)
            lowest[rank].store(start, held)


@kernel
def _rank(rows: Array, queries: Array, nodes: Array, panels: Panels, lowest: Array, out: Array) -> None:
    for start in range(0, queries.size, BLOCK):
        block = queries[start : start + BLOCK]
        for lane in range(block.size):
            ahead = queries[start + lane + 8 :]
            prefetch_rows(rows, ahead, min(ahead.size, 1))
            take_as_query(panels.query, rows, block[lane])
            place_query(panels, lane)
        for rank in range(len(lowest)):
            for lane in range(BLOCK):
                lowest[rank, lane] = _LAST
        for first in range(0, nodes.size, TILE):
            ahead = nodes[first + TILE :]
            prefetch_rows(rows, ahead, 0 if start else min(ahead.size, TILE))
            _compare(panels, rows, nodes, first, lowest)
        for lane in range(block.size):
            for rank in range(len(lowest)):
                out[start + lane, rank] = min(lowest[rank, lane] & _PLACE, nodes.size - 1)


def _nearest(rows: Array, queries: Array, nodes: Array, count: int) -> Array:
    """Return, for each query, the places of the nearest so many of the nodes, which fit in a key."""
    out = np.empty((len(queries), count), np.int16)
    _rank(rows, queries, nodes, Panels.empty(1, rows.shape[1]), aligned((count, BLOCK), np.int32), out)
    return out


def leaves(rows: Array, nodes: Array, team: Team, rng: np.random.Generator, most: int = _LEAF) -> list[Array]:
    """Split the nodes into leaves of at most so many. Leaves of one branch stay together."""
    groups = [nodes]
    while large := {place: each for place, each in enumerate(groups) if len(each) > most}:
        split = dict(zip(large, _split(rows, list(large.values()), most, team, rng), strict=True))
        groups = [part for place, each in enumerate(groups) for part in split.get(place, (each,))]
    return groups


def _split(rows: Array, groups: list[Array], most: int, team: Team, rng: np.random.Generator) -> list[Any]:
    leaders = [rng.choice(each, min(3 * len(each) // most, _MOST_BRANCHES), replace=False) for each in groups]
    branches = [np.empty(len(each), np.int16) for each in groups]

    def assign(task: tuple[int, int]) -> None:
        number, part = task[0], slice(task[1], task[1] + _SPLIT_AT_ONCE)
        branches[number][part] = _nearest(rows, groups[number][part], leaders[number], 1)[:, 0]

    tasks = [(n, start) for n, each in enumerate(groups) for start in range(0, len(each), _SPLIT_AT_ONCE)]
    team.run(assign, tasks)
    return [_parts(*each, most) for each in zip(groups, branches, strict=True)]


def _parts(group: Array, branches: Array, most: int) -> list[Array]:
    """Cut a group by its branches. Small ones share a part, which costs little and fills the lanes."""
    sizes, ordered = np.bincount(branches), group[branches.argsort(kind="stable")]
    if sizes.max() > 0.95 * len(group):  # the codes can't tell these nodes apart
        return np.array_split(ordered, 2)
    parts, start, stop = [], 0, 0
    for size in sizes.tolist():
        if stop > start and stop - start + size > most // 3:
            parts.append(ordered[start:stop])
            start = stop
        stop += size
    return [*parts, ordered[start:stop]] if stop > start else parts


def candidates(
    rows: Array, nodes: Array, forest: Forest, team: Team, rng: np.random.Generator, share: float
) -> Array:
    """Return the nearest few of each node in each tree, by tree and then by node.

    Only the given nodes are in the trees. Each other one names itself.
    """
    found = np.empty((forest.trees, len(rows), forest.each), np.int32)
    if len(nodes) < len(rows):
        found[:] = np.arange(len(rows))[:, np.newaxis]

    def compare(tree: Array, leaf: Array) -> None:
        tree[leaf] = leaf[_nearest(rows, leaf, leaf, forest.each + 1)[:, 1:]]

    for tree in found:
        team.run(functools.partial(compare, tree), leaves(rows, nodes, team, rng))
        team.advance(share / forest.trees)
    return found
