"""What more data would buy: neighbour distance and k-NN error against the number of items."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse.datasets.dataset import Seed
from uncurse.measures.dimension.api import intrinsic_dimension
from uncurse.measures.frames import set_aside
from uncurse.measures.learning import power_law
from uncurse.measures.learning.curve import LearningCurve
from uncurse.measures.relay import beside_the_data
from uncurse.measures.subject import MetricChoice, NotApplicableError, Subject
from uncurse.measures.targets import Target, checked_column, interpret
from uncurse.search import arguments
from uncurse.search.store.labels import Labels

_SMALLEST, _MOST_SIZES = 16, 8
_MOST_REPEATS = 4  # of a small size, on different items
_STEADY = 7000  # items; among so many, which ones were drawn hardly matters
# A loss falls as about n^(−this/d). For the squared error of a smooth target, it is from 2 to 4.
_FALL = {"distance": 1.0, "classification": 2.0, "regression": 2.8}
_FLOORLESS = {"distance": 0.8, "classification": 0.12, "regression": 0.85}  # classes nearly always overlap
# Near items share their neighbours, and so their residuals. With this, 95% intervals hold about that often.
_SHARED_RESIDUALS = 1.7

Trial = tuple[Array, Array, Array]  # what was to be predicted, the neighbours, and the nearest distance


class FlawlessError(NotApplicableError):
    """There is no learning curve, since there is no error."""


@beside_the_data
def learning_curve(
    data: Any,
    target: Any = None,
    k: int = 5,
    metric: MetricChoice = None,
    *,
    task: str | None = None,
    sizes: Sequence[int] | None = None,
    test: tuple[Any, Any] | None = None,
    dimension: float | None = None,
    exclude_same: Any = None,
    exclude_within: int | None = None,
    metric_params: Mapping[str, Any] | None = None,
    workers: int = -1,
    rng: Seed = 0,
) -> LearningCurve:
    """Measure the k-NN error on ever larger parts of the data, and extrapolate it.

    Args:
        data: Whatever `Index` takes, or an `Index`, which brings its own metric and threads.
        target: A class or a number for each item, or the name of that column of a data frame. Without it, the
            curve is of the distance to the nearest item.
        k: The number of neighbours that predict.
        metric: A metric, as `Index` takes it; by default the usual one for the data.
        task: "classification" or "regression". By default text, and whole numbers that take few values, are
            classes. A tied vote goes to the nearest neighbour's class.
        sizes: The sizes of the parts; by default all the items, half of them, and so on.
        test: Items and their target, to be predicted from the *first* so many of the data. By default the
            parts are random, and up to 10,000 items are each predicted from the others.
        dimension: The intrinsic dimension, if you have it already.
        exclude_same: A group for each item, such as its patient or batch, or the name of that column of a
            data frame. Items of one group are not each other's neighbours.
        exclude_within: Nor are items within so many rows of each other.
        metric_params: Keyword arguments of the metric.
        workers: The number of threads; -1 means every core that is allowed.
        rng: A seed or a generator, for the samples that are drawn.

    Returns:
        A `LearningCurve`.

    Raises:
        NotApplicableError: There are too few items, they all have duplicates, or the error is 0 at every
            size.
        ValueError: An argument is invalid, or the data holds values that the metric cannot measure.

    Example:
        >>> import uncurse
        >>> data = uncurse.datasets.cube(500, 2)
        >>> curve = uncurse.learning_curve(data, dimension=2)
        >>> curve.sizes.tolist(), round(curve.slope, 1)
        ([31, 62, 125, 250, 500], -0.5)
    """
    k = arguments.whole_number(k, "k")
    data, target, exclude_same = set_aside(data, target=target, exclude_same=exclude_same)
    subject = Subject.of(data, metric, metric_params, workers).excluding(exclude_same, exclude_within)
    generator = np.random.default_rng(rng)
    ladder = _ladder(subject, sizes, k)
    if target is not None:
        subject.require_unseen_targets()
    column = np.zeros(len(subject)) if target is None else checked_column(target, subject.labels)
    if test is None:
        known = interpret(column, task)
        queries = subject.sample(subject.afford(10_000, 300), generator)
        trials = [list(_left_out(subject, size, k, queries, generator)) for size in ladder]
    else:
        trials = [[_tested(subject, size, k, test[0])] for size in ladder]
        answers = trials[0][0][0]
        extra = (
            np.zeros(len(answers))
            if target is None
            else checked_column(test[1], Labels.of(test[0], len(answers)), "test target")
        )
        known = interpret(np.concatenate([column, extra]), task)
    task = "distance" if target is None else "regression" if known.classes is None else "classification"

    nearest = np.array([np.mean([distances for *_, distances in some]) for some in trials])
    if not (nearest[-1] if target is None else nearest.any()):
        raise NotApplicableError("A learning curve needs items that differ, and these all have duplicates.")
    losses = np.array([np.mean([_losses(trial, known, task) for trial in some], axis=0) for some in trials])
    means, count = losses.mean(axis=1), losses.shape[1]
    if not means.any():
        raise FlawlessError(
            "The neighbours predict the target without error at every size, so there is no curve."
        )
    positive = np.maximum(means, 0.5 / count if task == "classification" else 1e-12 * means.max())
    standard_errors = np.where(
        means > 0, np.maximum(np.std(losses / positive[:, None], axis=1) / math.sqrt(count), 0.002), 1
    )

    if dimension is None:
        dimension = intrinsic_dimension(subject, rng=generator).value
    elif not dimension > 0:
        raise ValueError(f"dimension must be above 0, not {dimension!r}.")
    power, standard_errors = (
        (2, _SHARED_RESIDUALS * standard_errors) if task == "regression" else (1, standard_errors)
    )
    law = power_law.fit(ladder, positive, standard_errors, _FALL[task] / dimension, _FLOORLESS[task])
    return LearningCurve(
        task=task,
        k=k,
        sizes=ladder,
        errors=means ** (1 / power),
        slope=_slope(ladder, positive) / power,
        neighbor_distances=nearest,
        distance_slope=_slope(ladder, np.maximum(nearest, 1e-12 * nearest.max())),
        dimension=dimension,
        expected_slope=-1 / dimension,
        floor=law.floor ** (1 / power),
        blind_error=None if target is None else _blind_error(known),
        _law=law,
    )


def _blind_error(known: Target) -> float:
    if known.classes is None:
        return float(known.values.std())
    return float(1 - np.bincount(known.values).max() / len(known.values))


def _ladder(subject: Subject, sizes: Sequence[int] | None, k: int) -> Array:
    if sizes is None:
        smallest = max(_SMALLEST, 3 * k)
        if subject.exclusions is not None:  # even the smallest part must leave every item k neighbours
            smallest = 2 * smallest * len(subject) // (subject.most_neighbors + 1)
        subject.require(4 * smallest, "A learning curve")
        ladder = len(subject) >> np.arange(_MOST_SIZES)[::-1]
        return ladder[ladder >= smallest]
    ladder = np.unique([arguments.whole_number(size, "A size", least=k + 1) for size in sizes])
    if len(ladder) < 2 or ladder[-1] > len(subject):
        raise ValueError(f"sizes must be two or more different numbers, none above {len(subject):,}.")
    return ladder


def _left_out(
    subject: Subject, size: int, k: int, queries: Array, rng: np.random.Generator
) -> Iterator[Trial]:
    if size == len(subject):
        graph = subject.graph(k, queries)
        yield queries, graph.ids, graph.distances[:, 0]
        return
    repeats = min(len(subject) // size, subject.afford(_MOST_REPEATS, 1), -(-_STEADY // size))
    for part in rng.choice(len(subject), (repeats, size), replace=False):
        graph = subject.nearest_among(np.sort(part), k, queries)
        yield queries, graph.ids, graph.distances[:, 0]


def _tested(subject: Subject, size: int, k: int, queries: Any) -> Trial:
    ids, distances = subject.subset(np.arange(size)).search(queries, k)
    return len(subject) + np.arange(len(ids)), ids, distances[:, 0]


def _losses(trial: Trial, known: Target, task: str) -> Array:
    queries, neighbors, distances = trial
    if task == "distance":
        return distances
    truth, votes = known.values[queries], known.values[neighbors]
    if task == "regression":
        return (votes.mean(axis=1) - truth) ** 2
    support = sum(votes == votes[:, [place]] for place in range(votes.shape[1]))
    return votes[np.arange(len(votes)), np.argmax(support, axis=1)] != truth


def _slope(sizes: Array, values: Array) -> float:
    return float(np.polyfit(np.log(sizes), np.log(values), 1)[0])
