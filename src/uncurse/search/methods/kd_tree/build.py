"""Orders points so that every aligned run of a power of two of them is a cell of a k-d tree."""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import kernel
from uncurse._native.simd import aligned
from uncurse._native.threads import Team
from uncurse.search.engine.traversal import BLOCK

FAN = 16
_SAMPLE = 32  # points of a cell that choose its axis
_IN_CACHE = 1 << 15  # points
_ID = (1 << 31) - 1


class Tree(NamedTuple):
    """Places beyond the last point or child hold NaN, which is within no limit."""

    leaves: Array  # (leaves, width, BLOCK)
    boxes: Array  # (nodes, width, 2, FAN): the lowest and highest corner of each child
    firsts: Array  # the first node of each level, from just above the leaves to the root


def level_sizes(count: int) -> list[int]:
    """Count the leaves over so many points, and then the nodes of each level up to the root."""
    counts = [-(-count // BLOCK)]
    while len(counts) == 1 or counts[-1] > 1:
        counts.append(-(-counts[-1] // FAN))
    return counts


def grow(points: Array, team: Team) -> tuple[Tree, Array]:
    """Build the tree, and return it with the id at each place of its leaves."""
    (count, width), size = points.shape, max(1 << (len(points) - 1).bit_length(), BLOCK)
    keys = np.arange(count, dtype=np.int64)
    while size > _IN_CACHE:
        team.run(partial(_halve, points, size=size), np.split(keys, range(size, count, size)))
        size //= 2

    counts = level_sizes(count)
    firsts, ids = np.cumsum([0, *counts[1:]]), np.empty(count, np.int32)
    tree = Tree(
        aligned((counts[0], width, BLOCK), np.float64),
        aligned((firsts[-1], width, 2, FAN), np.float64),
        firsts[:-1].copy(),
    )
    tree.boxes[:] = np.nan

    def finish(start: int) -> None:
        own = (keys[start : start + size] & _ID).astype(np.int32)
        near, order, cell = points.take(own, axis=0), np.arange(len(own), dtype=np.int64), size
        while cell > BLOCK:
            _halve(near, order, cell)
            cell //= 2
        _fill_leaves(near, order, start // BLOCK, tree)
        ids[start : start + size] = own[order & _ID]

    team.run(finish, range(0, count, size))
    _fill_boxes(tree, firsts)
    return tree, ids


def _halve(points: Array, keys: Array, size: int) -> None:
    """Split each run of `size` at the median of its widest axis. A key's low bits are its point's id."""
    _set_keys(points, keys, size)
    whole = len(keys) // size * size
    keys[:whole].reshape(-1, size).partition(size // 2, axis=1)
    if len(keys) - whole > size // 2:
        keys[whole:].partition(size // 2)


@kernel
def _set_keys(points: Array, keys: Array, size: int) -> None:
    for start in range(0, keys.size, size):
        cell = keys[start : start + size]
        stride = cell.size // (_SAMPLE if size > 8 * _SAMPLE else _SAMPLE // 2) + 1
        axis, widest, middle = 0, -1.0, 0.0
        for column in range(points.shape[1]):
            low, high = np.inf, -np.inf
            for place in range(0, cell.size, stride):
                value = points[np.uint64(cell[place] & _ID), column]
                low, high = min(low, value), max(high, value)
            if high - low > widest:
                axis, widest, middle = column, high - low, (low + high) / 2
        scale = 2.0**30 / max(widest, 1e-290)
        for place in range(cell.size):
            item = cell[place] & _ID
            level = min(max((points[np.uint64(item), axis] - middle) * scale, -(2.0**31)), 2.0**31)
            cell[place] = np.int64(level) << 31 | item


@kernel
def _fill_leaves(points: Array, order: Array, first_leaf: int, tree: Tree) -> None:
    for start in range(0, order.size, BLOCK):
        leaf, members = first_leaf + start // BLOCK, order[start : start + BLOCK]
        for axis in range(points.shape[1]):
            low, high, values = np.inf, -np.inf, tree.leaves[leaf, axis]
            for lane in range(members.size):
                values[lane] = value = points[np.uint64(members[lane] & _ID), axis]
                low, high = min(low, value), max(high, value)
            for lane in range(members.size, BLOCK):
                values[lane] = np.nan
            tree.boxes[leaf // FAN, axis, 0, leaf % FAN] = low
            tree.boxes[leaf // FAN, axis, 1, leaf % FAN] = high


def _fill_boxes(tree: Tree, firsts: Array) -> None:
    for first, stop in pairwise(firsts[:-1]):
        parents, lanes = np.divmod(np.arange(stop - first), FAN)
        for side, extreme in enumerate((np.fmin, np.fmax)):
            tree.boxes[stop + parents, :, side, lanes] = extreme.reduce(
                tree.boxes[first:stop, :, side], axis=2
            )
