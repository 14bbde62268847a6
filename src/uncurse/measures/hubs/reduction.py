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
from uncurse.measures.relay import beside_the_data
from uncurse.measures.subject import Graph, MetricChoice, Subject
from uncurse.search import arguments
from uncurse.search.engine.job import measure_together
from uncurse.search.results import Neighbors

METHODS = ("mutual-proximity", "local-scaling", "csls")
_PAIRS_AT_ONCE = 1 << 20


class Crowding(NamedTuple):
    """How near some items or queries lie to their surroundings."""

    scale: Array
    spread: Array


def _with_optional_queries[Measure: Callable[..., Any]](measure: Measure) -> Measure:
    """Let `k` follow the data at once, since a whole number is no batch of queries."""

    @functools.wraps(measure)
    def run(data: Any, *settings: Any, **named: Any) -> Any:
        if settings and isinstance(settings[0], Integral):
            settings = (None, *settings)
        return measure(data, *settings, **named)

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
    generator = np.random.default_rng(rng)
    if queries is None:
        if between:
            raise ValueError("between=True needs the second set, as queries.")
        return _corrected_graph(subject, k, method, candidates, generator)
    if subject.exclusions is not None:
        raise ValueError("exclude_same and exclude_within are for a graph, and take no queries.")

    asked, found = subject.of_queries(queries), subject.index.knn(queries, candidates)
    found = replace(found, distances=subject.geometry.true_metric(found.distances))
    own = _crowding(method, found.distances[:, :k], asked, subject, generator)
    if between and len(asked):
        theirs = _crowding(method, subject.nearest_in(asked, k), subject, asked, generator)
    else:
        nearest = subject.graph(k, np.arange(len(subject))).distances
        theirs = _crowding(method, nearest, subject, subject, generator)
    return _ranked(found, _corrected(method, found, own, theirs), found.indices, k)


def _corrected_graph(
    subject: Subject, k: int, method: str, candidates: int, rng: np.random.Generator
) -> Neighbors:
    everyone, labels = np.arange(len(subject)), subject.index.labels
    graph = _without_favourites(subject, subject.graph(candidates, everyone), rng)
    crowding = _crowding(method, graph.first(k).distances, subject, subject, rng)
    found = Neighbors(
        graph.ids, graph.distances, np.full(len(subject), graph.ids.shape[1]), everyone, len(subject)
    )
    found = replace(found, labels=labels, query_labels=labels)
    return _ranked(found, _corrected(method, found, crowding, crowding), rng.random(graph.ids.shape), k)


def _ranked(found: Neighbors, corrected: Array, tie_breaks: Array, k: int) -> Neighbors:
    """Keep the first k candidates by corrected distance, and then by the true one."""
    order = np.lexsort((tie_breaks, found.distances, corrected))[:, :k]
    ids, distances = (np.take_along_axis(column, order, axis=1) for column in (found.indices, corrected))
    return replace(found, indices=ids, distances=distances)


def _corrected(method: str, found: Neighbors, of_rows: Crowding, of_items: Crowding) -> Array:
    distances = found.distances
    own = Crowding(*(each[:, np.newaxis] for each in of_rows))
    theirs = Crowding(*(each[found.indices] for each in of_items))
    if method == "mutual-proximity":
        first, second = (ndtr((distances - end.scale) / end.spread) for end in (own, theirs))
        return first + second - first * second
    if method == "local-scaling":
        return -np.expm1(-(distances / own.scale) * (distances / theirs.scale))
    return distances**2 - (own.scale + theirs.scale) / 2


def _crowding(
    method: str, nearest: Array, subject: Subject, others: Subject, rng: np.random.Generator
) -> Crowding:
    """Measure how near the subject's items lie to the others, whose `nearest` distances are given."""
    if method == "mutual-proximity":
        return _moments(subject, others, rng)
    if method == "csls":
        return Crowding(np.mean(nearest**2, axis=1), nearest[:, 0])
    return Crowding(np.maximum(nearest[:, -1], 1e-150), nearest[:, 0])


def _moments(subject: Subject, others: Subject, rng: np.random.Generator) -> Crowding:
    """Find the mean and deviation of each item's distances to a sample of the others."""
    sample = others.sample(others.afford(1000, 200), rng)
    means, spreads = np.empty((2, len(subject)))
    step = max(_PAIRS_AT_ONCE // len(sample), 1)
    for start in range(0, len(subject), step):
        some = np.arange(start, min(start + step, len(subject)))
        distances = _distances(subject, some, others, sample)
        is_other = some[:, np.newaxis] != sample if others is subject else True
        means[some] = distances.mean(axis=1, where=is_other)
        spreads[some] = distances.std(axis=1, where=is_other)
    return Crowding(means, np.maximum(spreads, 1e-12 * means + 1e-300))


def _distances(subject: Subject, own: Array, others: Subject, theirs: Array) -> Array:
    """Return the matrix of distances from some of a subject's items to some of the others."""
    if others is subject:
        return subject.distances(own[:, np.newaxis], theirs)
    rows, ids = own.repeat(len(theirs)).astype(np.int32), np.tile(theirs, len(own)).astype(np.int32)
    with subject.team() as team:
        found = measure_together(others.space, subject.space.items, rows, ids, team, 1)
    return subject.geometry.true_metric(found).reshape(len(own), len(theirs))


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
        following = np.arange(len(copies))[:, np.newaxis] + np.arange(1, width + 1)
        ids[copies] = copies[starts + (following - starts) % (stops - starts)]
    opened = np.flatnonzero((distances[:, -1] == distances[:, -2]) & ~is_copy)
    for rows, items, lengths in subject.within(opened, distances[opened, -1] * (1 + 1e-12)):
        order = np.lexsort((rng.random(len(rows)), lengths, rows))
        which, starts = np.unique(rows, return_index=True)
        ids[opened[which]] = items[order[starts[:, np.newaxis] + np.arange(width)]]
    return graph
