"""Distances corrected for how crowded each item's surroundings are, so that hubs lose their advantage."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import ndtr

from uncurse._native import Array
from uncurse.datasets.dataset import Seed
from uncurse.measures.subject import Graph, MetricChoice, Subject, beside_the_data
from uncurse.search import arguments
from uncurse.search.results import Neighbors

METHODS = ("mutual-proximity", "local-scaling", "csls")
_PAIRS_AT_ONCE = 1 << 20


@beside_the_data
def reduce_hubness(
    data: Any,
    k: int = 10,
    metric: MetricChoice = None,
    method: str = "mutual-proximity",
    *,
    candidates: int | None = None,
    metric_params: Mapping[str, Any] | None = None,
    workers: int = -1,
    rng: Seed = 0,
) -> Neighbors:
    """Build a k-NN graph under a corrected distance, which takes away the advantage of hubs.

    Args:
        data: Whatever `Index` takes, or an `Index`, which brings its own metric and threads.
        k: The number of neighbours in each row.
        metric: A metric, as `Index` takes it; by default the usual one for the data.
        method: "mutual-proximity" is the chance that a random item is nearer to one or other of the two,
            taking each one's distances as normal (Schnitzer et al. 2012). "local-scaling" is 1 −
            exp(−d²/(σ·σ′)), with σ the k-th neighbour's distance (Zelnik-Manor and Perona 2004). "csls" is d²
            less the mean of the two items' mean squared distances to their k nearest, which under cosine is
            minus the CSLS score (Conneau et al. 2018). It can be negative.
        candidates: How many of each item's true nearest are ranked anew; by default 10·k, and at least 100.
        metric_params: Keyword arguments of the metric.
        workers: The number of threads; -1 means every core that is allowed.
        rng: A seed or a generator, for the samples that are drawn.

    Returns:
        `Neighbors` with a row for each item, whose distances are the corrected ones.

    Raises:
        NotApplicableError: There are fewer than 3 items, or the metric is "dot".
        ValueError: An argument is invalid, or the data holds values that the metric cannot measure.

    Example:
        >>> import uncurse
        >>> data = uncurse.datasets.gaussian(300, 50)
        >>> graph = uncurse.reduce_hubness(data)
        >>> uncurse.hubness(graph).skewness < uncurse.hubness(data).skewness
        True
    """
    k = arguments.whole_number(k, "k")
    arguments.one_of(method, METHODS, "method")
    candidates = (
        max(10 * k, 100) if candidates is None else arguments.whole_number(candidates, "candidates", least=k)
    )
    subject = Subject.of(data, metric, metric_params, workers)
    subject.require(3, "Reducing hubness")
    graph = subject.graph(candidates, np.arange(len(subject)))

    if method == "mutual-proximity":
        corrected = _mutual_proximity(subject, graph, np.random.default_rng(rng))
    elif method == "local-scaling":
        scales = graph.first(k).distances[:, -1]
        scales = np.where(
            scales > 0, scales, scales[scales > 0].mean() if scales.any() else 1
        )  # k duplicates
        corrected = -np.expm1(
            -(graph.distances / scales[:, np.newaxis]) * (graph.distances / scales[graph.ids])
        )
    else:
        crowding = np.mean(graph.first(k).distances ** 2, axis=1)
        corrected = graph.distances**2 - (crowding[:, np.newaxis] + crowding[graph.ids]) / 2
    order = np.argsort(corrected, axis=1, kind="stable")[:, :k]
    ids, distances = (np.take_along_axis(column, order, axis=1) for column in (graph.ids, corrected))
    return Neighbors(ids, distances, np.full(len(ids), graph.ids.shape[1]), graph.centers, len(subject))


def _mutual_proximity(subject: Subject, graph: Graph, rng: np.random.Generator) -> Array:
    others = subject.sample(subject.afford(1000, 200), rng)
    means, spreads = np.empty((2, len(subject)))
    for some in np.array_split(graph.centers, -(-len(subject) * len(others) // _PAIRS_AT_ONCE)):
        distances, is_other = subject.distances(some[:, np.newaxis], others), some[:, np.newaxis] != others
        means[some], spreads[some] = (
            distances.mean(axis=1, where=is_other),
            distances.std(axis=1, where=is_other),
        )
    spreads = np.maximum(spreads, 1e-12 * means + 1e-300)
    own, theirs = (
        ndtr((graph.distances - means[end]) / spreads[end]) for end in (graph.centers[:, None], graph.ids)
    )
    return own + theirs - own * theirs
