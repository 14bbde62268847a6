"""Rows that follow a trajectory. Their nearest neighbours are the next rows, which show only the path."""

import math
from typing import NamedTuple

import numpy as np

from uncurse.measures.subject import Graph, Subject

_FEWEST_ITEMS = 64
_PROBES = 256
_MOST_FOLLOWED, _REGULAR = 20_000, 0.88
_RANK = 4
# The distance to the next row, over that to the fourth nearest item. It is 1 on a grid, in raster order.
_FOLLOWS, _IS_FREE = 0.9, 1.15


class Trajectory(NamedTuple):
    stride: int  # rows so far apart are no longer neighbours; 1 if the path never returns


def find_trajectory(subject: Subject, graph: Graph) -> Trajectory | None:
    if graph.ids.shape[1] < 2 * _RANK or (first := _step(subject, graph)) >= _FOLLOWS:
        return None
    best, stride = (first, 1), 2
    while best[0] < _IS_FREE and len(subject) // stride >= _FEWEST_ITEMS:
        part = subject.subset(np.arange(0, len(subject), stride))
        probes = np.arange(0, len(part), -(-len(part) // _PROBES))
        best, stride = max(best, (_step(part, part.graph(_RANK, probes)), stride)), math.ceil(1.3 * stride)
    returns = best[0] > max(_FOLLOWS, 1.25 * first) and not _is_coiled(subject, 2 * best[1])
    return Trajectory(best[1] if returns else 1)


def _is_coiled(subject: Subject, window: int) -> bool:
    """A helix or a spiral passes itself at one distance. A path that really returns does so at many."""
    part = subject.here(np.arange(min(len(subject), _MOST_FOLLOWED))).excluding(None, window)
    if not part.most_neighbors:
        return False
    low, high = np.quantile(
        part.graph(1, np.arange(0, len(part), -(-len(part) // _PROBES))).distances, [0.1, 0.9]
    )
    return bool(low > _REGULAR * high)


def _step(subject: Subject, graph: Graph) -> float:
    rows = np.flatnonzero(graph.centers < len(subject) - 1)
    steps = subject.distances(graph.centers[rows], graph.centers[rows] + 1)
    return float(np.median(steps / np.maximum(graph.distances[rows, _RANK - 1], 1e-300)))
