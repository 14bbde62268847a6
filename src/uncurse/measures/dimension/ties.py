"""Estimators assume that distances are continuous. This makes them so, where the data is discrete."""

import numpy as np

from uncurse._native import Array
from uncurse.measures.subject import Graph, Subject

_SAME = 1e-6  # relative: float32 levels tie only this well
_OFTEN = 0.25  # fewer ties than this hardly move an estimate


def tied_share(distances: Array) -> float:
    return float(np.mean(np.diff(distances) <= _SAME * distances[:, 1:]))


def shell_edges(distances: Array) -> Array | None:
    """Find the radii halfway between the values that distances take, or None if few of them tie."""
    if tied_share(distances) < _OFTEN:
        return None
    values = np.unique(distances)
    values = values[np.r_[True, np.diff(values) > _SAME * values[1:]]]
    if len(values) == 1:  # nothing shows how volume grows
        return None
    steps = np.diff(values, prepend=0)
    return np.r_[0, values[1:] - steps[1:] / 2, values[-1] + steps[-1] / 2]


def spread_ties(subject: Subject, graph: Graph, edges: Array, rng: np.random.Generator) -> Array:
    """Move each distance to a random place in the volume of the shell that it stands for."""
    distances = graph.distances
    shells = np.searchsorted(edges, distances).clip(1, len(edges) - 1)
    inner, outer = edges[shells - 1], edges[shells]

    # The last shell also holds items beyond the k nearest, so those listed are its innermost.
    in_last = shells == shells[:, -1:]
    listed = in_last.sum(axis=1)
    unlisted = subject.count(graph.centers, distances[:, -1] * (1 + _SAME)) - distances.shape[1]
    filled = rng.beta(listed + 1, np.maximum(unlisted, 1e-9))
    volumes = rng.random(distances.shape) * np.where(in_last, filled[:, np.newaxis], 1)

    dimension = 2.0
    for _ in range(4):  # how volume grows across a shell depends on the answer, though weakly
        floor = (inner / outer) ** dimension
        spread = np.sort(outer * (floor + volumes * (1 - floor)) ** (1 / dimension), axis=1)
        dimension = min(1 / np.log(spread[:, -1:] / spread[:, :-1]).mean(), 100)
    return spread
