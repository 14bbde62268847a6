"""Costa and Hero (2004), "Geodesic entropic graphs for dimension and entropy estimation in manifold
learning", IEEE Transactions on Signal Processing 52; and Schweinhart (2020), Advances in Mathematics 372."""

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import kernel
from uncurse.measures.dimension.neighborhoods import Neighborhoods
from uncurse.search.engine.boruvka import root_of

_SHARES = np.linspace(0.5, 1, 11)
_ITEMS_DRAWN = 200_000  # at each share, in all


def estimate(near: Neighborhoods, *, k: int = 30) -> float:
    """The minimum spanning tree of n items is n^(1 − 1/d) long. Its edges are taken from the k-NN graph."""
    if len(near.centers) < len(near.subject):
        part = near.subject.subset(near.centers)
        near = Neighborhoods(part, np.arange(len(part)), k, near.rng)
    graph, items = near.graph.first(k), len(near.subject)
    lengths = near.distances(k).ravel()
    order = np.argsort(lengths)
    starts, ends, lengths = order // graph.ids.shape[1], graph.ids.ravel()[order], lengths[order]

    sizes, totals = np.ceil(_SHARES * items).astype(int), []
    for size in sizes:
        draws = 1 if size == items else min(-(-_ITEMS_DRAWN // items), 100)
        masks = (near.rng.permutation(items) < size for _ in range(draws))
        totals.append(
            np.mean([_forest_length(starts, ends, lengths, mask, np.arange(items)) for mask in masks])
        )
    slope = np.polyfit(np.log(sizes), np.log(totals), 1)[0]
    return 1 / (1 - slope) if slope < 1 else np.nan


@kernel
def _forest_length(starts: Array, ends: Array, lengths: Array, is_drawn: Array, parents: Array) -> float:
    """Measure the minimum spanning forest by Kruskal's algorithm, on edges that ascend in length."""
    total = 0.0
    for edge in range(lengths.size):
        if is_drawn[starts[edge]] & is_drawn[ends[edge]]:
            start, end = root_of(parents, starts[edge]), root_of(parents, ends[edge])
            if start != end:
                parents[start] = end
                total += lengths[edge]
    return total
