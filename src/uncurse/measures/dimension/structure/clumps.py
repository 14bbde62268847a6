"""Items that come in clumps, as replicates and augmented copies do. The dimension lies above their scale."""

import math
from typing import NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse.measures.dimension.neighborhoods import Neighborhoods
from uncurse.measures.subject import Graph

_FEWEST_CLUMPS = 24
_LEAST_SHARE = 0.15  # of the items
_RIVAL = 0.6  # of the widest step, in logarithms
_LARGEST = 255  # members
_MOST_MERGED = 20_000  # items
# A jump in the distances counts if it is both wide and improbable. The narrower must be the less probable.
_JUMPS = (1.5, 6), (1.1, 15)  # the ratio, and minus the logarithm of its chance


class Clumps(NamedTuple):
    size: float  # of the clump that a typical clumped item is in
    scale: float  # a distance between the clumps' width and their spacing
    share: float  # of the items that are in one
    leaders: Array  # the ids of one item from each, and of the lone items; from a sample, if they are many


def find_clumps(near: Neighborhoods) -> Clumps | None:
    """Find small groups whose members all lie improbably near each other."""
    subject, graph = near.subject, near.graph
    if len(subject) < 2 * _FEWEST_CLUMPS:
        return None
    largest = min(math.isqrt(len(subject)), _LARGEST)
    if 2 * largest > near.k:
        graph = subject.graph(2 * largest, near.centers[:: -(-len(near.centers) // 256)])
    half = graph.distances.shape[1] // 2
    with np.errstate(divide="ignore", invalid="ignore"):
        growth = np.log(graph.distances[:, -1] / graph.distances[:, half - 1])
    dimension = (
        math.log(2) / max(float(np.mean(growth[np.isfinite(growth)])), 1e-3) if graph.distances.any() else 0
    )
    others = _others_in_clump(graph, dimension, largest)
    if np.mean(others > 0) < _LEAST_SHARE:
        return None
    # A fractal has such gaps at every scale, so that none stands out.
    steps = np.sort(_steps(graph, graph.ids.shape[1] - 1)[others > 0, 2:], axis=1)
    widest = _steps(graph, largest)[others > 0, others[others > 0] - 1]
    if np.median(np.where(steps[:, -1] == widest, steps[:, -2], steps[:, -1]) / widest) > _RIVAL:
        return None

    # A clump is closed: its farthest member sees the same one. The shells of a lattice are not.
    rows = np.flatnonzero(others)
    farthest, back = np.unique(graph.ids[rows, others[rows] - 1], return_inverse=True)
    theirs = subject.graph(int(others.max()) + 1, farthest)
    is_closed = _first_members(graph, others)[rows] == _first_members(
        Graph(*(column[back] for column in theirs)), others[rows]
    )
    rows = rows[is_closed & (_others_in_clump(theirs, dimension / 2, largest)[back] == others[rows])]
    if (share := len(rows) / len(others)) < _LEAST_SHARE:
        return None
    edges = graph.distances[rows[:, np.newaxis], others[rows, np.newaxis] + [-1, 0]]
    size, scale = float(np.median(others[rows]) + 1), float(np.median(np.sqrt(edges).prod(axis=1)))
    ids = subject.sample(_MOST_MERGED, near.rng)
    whole = subject.subset(ids).graph(int(others.max()) + 1, np.arange(len(ids)))
    ids = ids[_first_members(whole, _others_in_clump(whole, dimension, largest, scale)) == whole.centers]
    return Clumps(size, scale, share, ids) if len(ids) >= max(_FEWEST_CLUMPS, size) else None


def _steps(graph: Graph, count: int) -> Array:
    return np.diff(np.log(np.maximum(graph.distances[:, : count + 1], 1e-300)))


def _others_in_clump(graph: Graph, dimension: float, largest: int, scale: float = 0) -> Array:
    """Count the neighbours before each row's least probable jump, or else those within `scale`.

    By chance, the logarithm of the step after rank j is exponential, with a mean of 1 / (j · dimension).
    """
    steps = _steps(graph, largest)
    surprises = steps * np.arange(1, steps.shape[1] + 1) * dimension
    is_jump = np.any([(steps > math.log(ratio)) & (surprises > least) for ratio, least in _JUMPS], axis=0)
    within = np.count_nonzero(graph.distances < scale, axis=1)
    return np.where(is_jump.any(axis=1), np.argmax(steps * is_jump, axis=1) + 1, within)


def _first_members(graph: Graph, others: Array) -> Array:
    is_member = np.arange(graph.ids.shape[1]) < others[:, np.newaxis]
    return np.where(is_member, graph.ids, graph.centers[:, np.newaxis]).min(axis=1).clip(max=graph.centers)
