"""What an estimator is given: distinct items, and the neighbours of some of them."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import serial_blas
from uncurse.measures.dimension.ties import shell_edges, spread_ties
from uncurse.measures.subject import Graph, Subject

_ENTRIES_AT_ONCE = 1 << 19
_NEARLY_ZERO = 1e-6
_FEWEST_NEIGHBORS = 10  # on a lattice, fewer may all tie


class Neighborhoods:
    """Holds one search, made on first use, for the `k` nearest neighbours of each centre."""

    def __init__(self, subject: Subject, centers: Array, k: int, rng: np.random.Generator) -> None:
        self.subject, self.centers, self.rng = subject, centers, rng
        self.k = min(max(k, _FEWEST_NEIGHBORS), subject.most_neighbors)

    @cached_property
    def graph(self) -> Graph:
        graph = self.subject.graph(self.k, self.centers)
        # A function that is no metric may put distinct items at 0, which has no logarithm.
        np.copyto(graph.distances, _NEARLY_ZERO * graph.distances[:, -1:], where=graph.distances == 0)
        return graph

    @cached_property
    def edges(self) -> Array | None:
        """The radii between the values that distances take, or None unless distances often tie."""
        return shell_edges(self.graph.distances)

    @cached_property
    def _distances(self) -> Array:
        if self.edges is None:
            return self.graph.distances
        return spread_ties(self.subject, self.graph, self.edges, self.rng)

    def distances(self, k: int) -> Array:
        """Return the distances to the first `k` neighbours, with ties spread out."""
        return self._distances[:, :k]

    def map(self, statistic: Callable[[Array, Array], Array], k: int) -> Array:
        """Compute `statistic(radii, between)` for every neighbourhood, a few at a time.

        `radii` are the distances from the centre to its neighbours, and `between` those among them.
        """
        graph, results = self.graph.first(k), {}

        def apply(part: slice) -> None:
            with serial_blas, np.errstate(divide="ignore", invalid="ignore"):
                unit = graph.distances[part, -1:]  # so that no square leaves float64's range
                between = self.subject.between(graph.ids[part]) / unit[:, np.newaxis]
                results[part.start] = statistic(graph.distances[part] / unit, between)

        with self.subject.team() as team:
            team.run(apply, team.split(len(self.centers), most=_ENTRIES_AT_ONCE // k**2, least=64))
        return np.concatenate([results[start] for start in sorted(results)])


def centered_products(between: Array) -> Array:
    """Compute the inner products of points about their mean, as if their distances were Euclidean."""
    squares = between**2
    means = squares.mean(axis=-1, keepdims=True)
    squares -= means
    squares -= squares.mean(axis=-2, keepdims=True)
    squares *= -0.5
    return squares


def cosines(radii: Array, between: Array) -> Array:
    """Compute the cosine of the angle at the centre between each pair of neighbours."""
    first, second = np.triu_indices(radii.shape[1], 1)
    a, b = radii[:, first], radii[:, second]
    return np.clip((a**2 + b**2 - between[:, first, second] ** 2) / (2 * a * b), -1, 1)


def likeliest(score: Callable[[float], float]) -> float:
    """Find the dimension at which a log-likelihood's derivative, which falls, crosses 0."""
    from scipy.optimize import brentq

    return brentq(score, 1e-6, 1e18, xtol=1e-12, rtol=1e-12, maxiter=500) if score(1e18) < 0 else np.nan
