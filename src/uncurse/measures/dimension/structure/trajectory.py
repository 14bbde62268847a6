"""Rows that follow a trajectory. Their nearest neighbours are the next rows, which show only the path."""

import math
from typing import NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse.measures.subject import Graph, Subject

_FEWEST_ITEMS = 64
_PROBES = 256
_MOST_FOLLOWED, _REGULAR = 20_000, 0.88
_RANK = 4
_STRAIGHT = 1.8  # the length of two steps, over that of one
_FEW_STRETCHES = 400  # a smooth path that has no more strides than this may be a mere curve
_FINELY_SAMPLED = 8  # rows in a stride
_NEARLY_ALL, _MOST = 0.95, 0.8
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
    freedom, stride = best
    if (
        freedom <= max(_FOLLOWS, 1.25 * first)
        or _is_coiled(subject, 2 * stride)
        or _is_curve(subject, stride)
    ):
        return Trajectory(1)
    return Trajectory(stride)


def _is_curve(subject: Subject, stride: int) -> bool:
    """Tell a smooth curve from a short stretch of a flow, though both seem to fill a surface when thinned.

    A flow comes back alongside itself, and after any number of turns. A curve passes nearest on its very next
    turn, as a wave or a spiral does, or else crosses itself in any direction.
    """
    if len(subject) > _FEW_STRETCHES * stride or stride < _FINELY_SAMPLED:
        return False
    path = np.arange(0, len(subject), stride // 4)
    places = np.unique(np.linspace(1, len(path) - 3, subject.afford(_PROBES // 2, 24)).astype(int))
    one, two = (subject.distances(path[places], path[places] + rows) for rows in (1, 2))
    if np.median(two) < _STRAIGHT * np.median(one):
        return False
    returns = [_nearest_return(subject.distances(path[place], path), place) for place in places]
    found, is_next = np.transpose(returns)
    if np.mean(is_next) > _NEARLY_ALL:
        return True
    here, there = path[places[found > 0] + 1], found[found > 0]
    is_alongside = subject.distances(here, path[there + 1]) < subject.distances(here, path[there - 1])
    return bool(np.mean(is_alongside) < _MOST)


def _nearest_return(distances: Array, place: int) -> tuple[int, bool]:
    """Find where a path passes nearest to its own `place`, or 0; and whether no other pass lies between."""
    is_pass = (distances[1:-1] < distances[:-2]) & (distances[1:-1] <= distances[2:])
    passes = np.setdiff1d(np.flatnonzero(is_pass) + 1, place)
    if not len(passes):
        return 0, True
    nearest = int(passes[distances[passes].argmin()])
    return nearest, not np.any((passes > min(nearest, place)) & (passes < max(nearest, place)))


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
