"""Borůvka's algorithm on a graph that lists only some of the edges.

Each item has a *floor*: none of its unlisted edges is lighter. A component takes its lightest listed edge out
only if no member's floor lies below that.
"""

from typing import NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper, kernel


class Edges(NamedTuple):
    left: Array  # int32
    right: Array  # int32
    weights: Array

    def at(self, some: Array | slice) -> "Edges":
        return Edges(*(column[some] for column in self))

    def lightest_first(self) -> "Edges":
        """Sort stably, by two unstable sorts, which NumPy does several times as fast."""
        order = self.weights.argsort()
        ranks = np.r_[0, np.cumsum(self.weights[order[1:]] != self.weights[order[:-1]])]
        return self.at(np.sort(ranks[: len(order)] << 32 | order) & (2**32 - 1))


class Forest:
    def __init__(self, floors: Array, edges: Edges) -> None:
        count = len(floors)
        self.floors, self.edges, self.size = floors, edges, 0
        self.components = np.arange(count, dtype=np.int32)  # each item's root
        self.lightest = np.full(count, np.inf)  # by root: the weight of the lightest listed edge out
        self._taken = Edges(np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count))

    @property
    def taken(self) -> Edges:
        return self._taken.at(slice(self.size))

    def offer(self, edges: Edges) -> None:
        """List further edges, each between two components."""
        self.edges = Edges(*map(np.concatenate, zip(self.edges, edges, strict=True)))
        for ends in edges[:2]:
            np.minimum.at(self.lightest, self.components[ends], edges.weights)

    def grow(self) -> None:
        """Take every edge that is sure, and forget those that now lie within a component."""
        count = len(self.floors)
        roots = np.flatnonzero(self.components == np.arange(count))
        choices = np.empty(count, np.int64)
        least_floors = np.empty(count)
        while True:
            left = _choose(
                self.components, roots, self.floors, self.edges, self.lightest, choices, least_floors
            )
            self.edges, before = self.edges.at(slice(left)), self.size
            self.size = _merge(self.components, roots, self.edges, choices, least_floors, self._taken, before)
            if self.size == before:
                return
            roots = roots[self.components[roots] == roots]


def graph_edges(neighbors: Array, distances: Array, cores: Array, horizons: Array, limit: float) -> Edges:
    """List a k-NN graph's edges under mutual reachability, up to a weight.

    Each item's row has all that is nearer than its horizon, so the other end need not repeat those edges.
    """
    edges = Edges(*np.empty((2, neighbors.size), np.int32), np.empty(neighbors.size))  # type: ignore[call-arg]
    return edges.at(slice(_list_edges(neighbors, distances, cores, horizons, limit, edges)))


@kernel
def _list_edges(
    neighbors: Array, distances: Array, cores: Array, horizons: Array, limit: float, edges: Edges
) -> int:
    count = 0
    for item in range(len(neighbors)):
        for rank in range(neighbors.shape[1]):
            other, distance = neighbors[item, rank], distances[item, rank]
            weight = max(cores[item], cores[other], distance)
            edges.left[count], edges.right[count], edges.weights[count] = item, other, weight
            count += (weight <= limit) & ((item < other) | (distance >= horizons[other]))
    return count


@kernel
def _choose(
    components: Array,
    roots: Array,
    floors: Array,
    edges: Edges,
    lightest: Array,
    choices: Array,
    least: Array,
) -> int:
    """Find each component's lightest edge and least floor. Return how many edges still cross."""
    for root in roots:
        lightest[root], choices[root], least[root] = np.inf, -1, np.inf
    for item in range(floors.size):
        least[components[item]] = min(least[components[item]], floors[item])
    kept = 0
    for edge in range(edges.left.size):
        left, right, weight = edges.left[edge], edges.right[edge], edges.weights[edge]
        one, other = components[left], components[right]
        if one != other:
            edges.left[kept], edges.right[kept], edges.weights[kept] = left, right, weight
            for root in (one, other):
                if weight < lightest[root] or (weight == np.inf and choices[root] < 0):
                    lightest[root], choices[root] = weight, kept
            kept += 1
    return kept


@helper
def root_of(parents: Array, item: int) -> int:
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@kernel
def _merge(
    components: Array, roots: Array, edges: Edges, choices: Array, least: Array, taken: Edges, size: int
) -> int:
    for root in roots:
        edge = choices[root]
        if edge >= 0 and edges.weights[edge] <= least[root]:
            left, right = edges.left[edge], edges.right[edge]
            one, other = root_of(components, left), root_of(components, right)
            if one != other:
                components[max(one, other)] = min(one, other)
                taken.left[size], taken.right[size], taken.weights[size] = left, right, edges.weights[edge]
                size += 1
    for item in range(components.size):  # a parent comes before its children
        components[item] = components[components[item]]
    return size


def linkage(count: int, edges: Edges) -> Array:
    """Turn a spanning tree, lightest edge first, into SciPy's linkage matrix."""
    parents, sizes = np.arange(2 * count, dtype=np.int32), np.ones(2 * count)
    _link(edges, parents, sizes, matrix := np.empty((len(edges.left), 4)))
    return matrix


@kernel
def _link(edges: Edges, parents: Array, sizes: Array, matrix: Array) -> None:
    for edge in range(len(matrix)):
        one, other = root_of(parents, edges.left[edge]), root_of(parents, edges.right[edge])
        parents[one] = parents[other] = node = len(matrix) + 1 + edge
        sizes[node] = sizes[one] + sizes[other]
        matrix[edge, 0], matrix[edge, 1] = min(one, other), max(one, other)
        matrix[edge, 2], matrix[edge, 3] = edges.weights[edge], sizes[node]
