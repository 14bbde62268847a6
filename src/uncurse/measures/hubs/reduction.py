"""Distances corrected for how crowded each item's surroundings are, so that hubs lose their advantage."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, NamedTuple, cast

import numpy as np
from scipy.special import ndtr

from uncurse._native import Array
from uncurse.datasets.dataset import Seed
from uncurse.measures.frames import set_aside
from uncurse.measures.subject import Graph, Measure, MetricChoice, Subject, beside_the_data
from uncurse.search import arguments
from uncurse.search.results import Neighbors

METHODS = ("mutual-proximity", "local-scaling", "csls")
_PAIRS_AT_ONCE = 1 << 20


class Crowding(NamedTuple):
    """How near some items or queries lie to their surroundings."""

    scale: Array
    spread: Array


def _with_optional_queries(measure: Measure) -> Measure:
    """Let `k` follow the data at once, since a whole number is no batch of queries."""

    @functools.wraps(measure)
    def run(data: Any, *settings: Any, **named: Any) -> Any:
        return measure(
            data, *[None] * bool(settings and isinstance(settings[0], Integral)), *settings, **named
        )

    return cast(Measure, run)


@_with_optional_queries
@beside_the_data
def reduce_hubness(
    data: Any,
    queries: Any = None,
    k: int = 10,
    metric: MetricChoice = None,
    method: str = "mutual-proximity",
    *,
    candidates: int | None = None,
    between: bool = False,
    exclude_same: Any = None,
    exclude_within: int | None = None,
    metric_params: Mapping[str, Any] | None = None,
    workers: int = -1,
    rng: Seed = 0,
) -> Neighbors:
    """Find neighbours under a corrected distance, which takes away the advantage of hubs.

    Args:
        data: Whatever `Index` takes, or an `Index`, which brings its own metric and threads.
        queries: Items to find neighbours for. Without them, the result is the data's own graph.
        k: The number of neighbours in each row.
        metric: A metric, as `Index` takes it; by default the usual one for the data.
        method: "mutual-proximity" is the chance that a random item is nearer to one or other of the two,
            taking each one's distances as normal (Schnitzer et al. 2012). "local-scaling" is 1 −
            exp(−d²/(σ·σ′)), with σ the k-th neighbour's distance (Zelnik-Manor and Perona 2004). "csls" is d²
            less the mean of the two items' mean squared distances to their k nearest, which under cosine is
            minus the CSLS score (Conneau et al. 2018). It can be negative.
        candidates: How many of each item's true nearest are ranked anew; by default 10·k, and at least 100.
        between: Whether the queries are a second set, such as the words of another language. Each item is
            then judged by how near it lies to the queries, and not to the other items.
        exclude_same: A group for each item, such as its patient or batch, or the name of that column of a
            data frame. Items of one group are not each other's neighbours.
        exclude_within: Nor are items within so many rows of each other.
        metric_params: Keyword arguments of the metric.
        workers: The number of threads; -1 means every core that is allowed.
        rng: A seed or a generator, for the samples that are drawn.

    Returns:
        `Neighbors` with a row for each query or item, whose distances are the corrected ones. In a graph,
        chance decides between items that tie, since their order of id would make hubs of its own.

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
    data, exclude_same = set_aside(data, exclude_same=exclude_same)
    subject = Subject.of(data, metric, metric_params, workers).excluding(exclude_same, exclude_within)
    subject.require(3, "Reducing hubness")
    generator, everyone = np.random.default_rng(rng), np.arange(len(subject))
    if queries is None:
        if between:
            raise ValueError("between=True needs the second set, as queries.")
        graph = _without_favourites(subject, subject.graph(candidates, everyone), generator)
        own = theirs = _crowding(method, graph.first(k).distances, _sampler(subject, subject, generator))
        found = Neighbors(
            graph.ids, graph.distances, np.full(len(subject), graph.ids.shape[1]), everyone, len(subject)
        )
        found, chances = (
            replace(found, labels=subject.index.labels, query_labels=subject.index.labels),
            generator.random(graph.ids.shape),
        )
    else:
        if subject.exclusions is not None:
            raise ValueError("exclude_same and exclude_within are for a graph, and take no queries.")
        asked, found = subject.of_queries(queries), subject.index.knn(queries, candidates)
        found, chances = (
            replace(found, distances=subject.geometry.true_metric(found.distances)),
            found.indices,
        )
        own = _crowding(method, found.distances[:, :k], _sampler(asked, subject, generator))
        others = asked if between and len(asked) else subject
        nearest = subject.graph(k, everyone).distances if others is subject else subject.nearest_in(asked, k)
        theirs = _crowding(method, nearest, _sampler(subject, others, generator))

    corrected = _corrected(
        method,
        found.distances,
        *(
            Crowding(*(each[at] for each in end))
            for end, at in ((own, np.s_[:, None]), (theirs, found.indices))
        ),
    )
    order = np.lexsort((chances, found.distances, corrected))[:, :k]
    ids, distances = (np.take_along_axis(column, order, axis=1) for column in (found.indices, corrected))
    return replace(found, indices=ids, distances=distances)


def _corrected(method: str, distances: Array, own: Crowding, theirs: Crowding) -> Array:
    if method == "mutual-proximity":
        first, second = (ndtr((distances - end.scale) / end.spread) for end in (own, theirs))
        return first + second - first * second
    if method == "local-scaling":
        return -np.expm1(-(distances / own.scale) * (distances / theirs.scale))
    return distances**2 - (own.scale + theirs.scale) / 2


def _crowding(method: str, nearest: Array, moments: Callable[[], Crowding]) -> Crowding:
    if method == "mutual-proximity":
        return moments()
    if method == "csls":
        return Crowding(np.mean(nearest**2, axis=1), nearest[:, 0])
    return Crowding(np.maximum(nearest[:, -1], 1e-150), nearest[:, 0])


def _sampler(subject: Subject, others: Subject, rng: np.random.Generator) -> Callable[[], Crowding]:
    """Return what finds the mean and deviation of each item's distances to a sample of the others."""

    def moments() -> Crowding:
        sample, (means, spreads) = others.sample(others.afford(1000, 200), rng), np.empty((2, len(subject)))
        step = max(_PAIRS_AT_ONCE // len(sample), 1)
        for some in (
            np.arange(start, min(start + step, len(subject))) for start in range(0, len(subject), step)
        ):
            distances = subject.distances_to(others, some, sample)
            is_other = some[:, np.newaxis] != sample if others is subject else True
            means[some], spreads[some] = (
                distances.mean(axis=1, where=is_other),
                distances.std(axis=1, where=is_other),
            )
        return Crowding(means, np.maximum(spreads, 1e-12 * means + 1e-300))

    return moments


def _without_favourites(subject: Subject, graph: Graph, rng: np.random.Generator) -> Graph:
    """Where more items tie at the end of a row than it has room for, draw them at random."""
    (_, ids, distances), width = graph, graph.ids.shape[1]
    if width < 2 or width == len(subject) - 1:
        return graph
    is_copy = (distances[:, -1] == 0) & (subject.exclusions is None)
    if len(copies := np.flatnonzero(is_copy)):  # each takes the next few of its kind, which needs no search
        kinds = np.minimum(ids[copies, 0], copies)
        copies, kinds = copies[np.argsort(kinds, kind="stable")], np.sort(kinds)
        starts, stops = (kinds.searchsorted(kinds, side)[:, np.newaxis] for side in ("left", "right"))
        ids[copies] = copies[
            starts
            + (np.arange(len(copies))[:, np.newaxis] - starts + np.arange(1, width + 1)) % (stops - starts)
        ]
    opened = np.flatnonzero((distances[:, -1] == distances[:, -2]) & ~is_copy)
    for rows, items, lengths in subject.within(opened, distances[opened, -1] * (1 + 1e-12)):
        order = np.lexsort((rng.random(len(rows)), lengths, rows))
        which, starts = np.unique(rows, return_index=True)
        ids[opened[which]] = items[order[starts[:, np.newaxis] + np.arange(width)]]
    return graph
