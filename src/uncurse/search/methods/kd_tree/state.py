"""The saved state of a k-d tree, which is the same on every CPU. Its shape follows from the item count."""

from typing import Any

import numpy as np

from uncurse._native.threads import Team
from uncurse.search.engine import saved_state as saved
from uncurse.search.engine.traversal import BLOCK
from uncurse.search.methods.kd_tree.build import FAN, Tree, level_sizes
from uncurse.search.methods.kd_tree.filter import KDTree
from uncurse.spaces.base import Space
from uncurse.spaces.dense.minkowski import ChebyshevVectors, ManhattanVectors
from uncurse.spaces.dense.periodic import PeriodicVectors
from uncurse.spaces.dense.vectors import EuclideanSpace, Vectors

VERSION = 1


def save(built: KDTree) -> dict[str, Any]:
    return {"leaves": built.tree.leaves, "boxes": built.tree.boxes, "ids": built.ids}


def restore(space: Space[Any], state: saved.State, team: Team) -> KDTree:
    vectors: Vectors = saved.of_kind(
        space, EuclideanSpace, ManhattanVectors, ChebyshevVectors, PeriodicVectors
    )
    items, counts = len(space), level_sizes(len(space))
    firsts = np.cumsum([0, *counts[1:]])
    leaves = saved.array(state, "leaves", np.float64, counts[0], vectors.width, BLOCK)
    boxes = saved.array(state, "boxes", np.float64, firsts[-1], vectors.width, 2, FAN)
    saved.require_each_once(ids := saved.indices(state, "ids", np.int32, items, stop=items), items)
    # Only NaN keeps a search from the places beyond the last point, and the last child of each level.
    saved.require(np.isnan(leaves[-1, :, (items - 1) % BLOCK + 1 :]), "leaves")
    for children, stop in zip(counts[:-1], firsts[1:], strict=True):
        saved.require(np.isnan(boxes[stop - 1, :, :, (children - 1) % FAN + 1 :]), "boxes")
    return KDTree(vectors, Tree(leaves, boxes, firsts[:-1].copy()), ids)
