"""`intrinsic_dimension` and `local_dimension`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, overload

import numpy as np

from uncurse._native import Array
from uncurse.datasets.dataset import Seed
from uncurse.measures.dimension.auto.estimate import estimate
from uncurse.measures.dimension.auto.levels import FEWEST_ITEMS
from uncurse.measures.dimension.classic import ESTIMATORS
from uncurse.measures.dimension.neighborhoods import Neighborhoods
from uncurse.measures.dimension.result import Dimension
from uncurse.measures.dimension.settings import Estimator, estimators
from uncurse.measures.duplicates import Census, take_census
from uncurse.measures.frames import set_aside
from uncurse.measures.relay import beside_the_data
from uncurse.measures.subject import MetricChoice, NotApplicableError, Subject
from uncurse.search import arguments

METHODS = ("auto", *ESTIMATORS)
LOCAL_METHODS = tuple(name for name, module in ESTIMATORS.items() if hasattr(module, "local"))
_MOST_QUERIED_WHOLE, _SAMPLE = 100_000, 10_000


@overload
def intrinsic_dimension(
    data: Any, metric: MetricChoice = ..., method: str = ..., **more: Any
) -> Dimension: ...
@overload
def intrinsic_dimension(
    data: Any, metric: MetricChoice = ..., *, method: list[str] | tuple[str, ...], **more: Any
) -> dict[str, Dimension]: ...
@beside_the_data
def intrinsic_dimension(
    data: Any,
    metric: MetricChoice = None,
    method: str | Sequence[str] = "auto",
    *,
    sample: int | None = None,
    exclude_same: Any = None,
    exclude_within: int | None = None,
    metric_params: Mapping[str, Any] | None = None,
    workers: int = -1,
    rng: Seed = 0,
    **settings: Any,
) -> Dimension | dict[str, Dimension]:
    """Estimate how many dimensions the data really has. Repeated items and far outliers are left out.

    Args:
        data: Whatever `Index` takes, or an `Index`, which brings its own metric and threads.
        metric: A metric, as `Index` takes it; by default the usual one for the data.
        method: "auto", which is calibrated against bias and noise, or a classic estimator: "levina-bickel",
            "mle", "twonn", "gride", "danco", "tle", "ess", "mom", "mada", "correlation", "lpca", "fisher" or
            "mst". A list of names shares one search.
        sample: How many items a classic estimator looks around; their neighbours come from all the items. By
            default it is all of them up to 100,000, and 10,000 beyond that.
        exclude_same: A group for each item, such as its patient or batch, or the name of that column of a
            data frame. Items of one group are not each other's neighbours.
        exclude_within: Nor are items within so many rows of each other.
        metric_params: Keyword arguments of the metric.
        workers: The number of threads; -1 means every core that is allowed.
        rng: A seed or a generator, for the samples that are drawn.
        settings: The settings of the classic estimators, such as `k`.

    Returns:
        A `Dimension`, or for a list of methods a dictionary of them by name.

    Raises:
        NotApplicableError: There are too few distinct items, or the method has no answer on this data.
        ValueError: An argument is invalid, or the data holds values that the metric cannot measure.
        TypeError: A setting belongs to none of the methods.

    Example:
        >>> import uncurse
        >>> round(uncurse.intrinsic_dimension(uncurse.datasets.sphere(500, 3)).value)
        3
    """
    names: list[Any] = list(dict.fromkeys(method)) if isinstance(method, list | tuple) else [method]
    for name in names or [None]:
        arguments.one_of(name, METHODS, "method")
    chosen = estimators([name for name in names if name != "auto"], settings, local=False)
    sample = None if sample is None else arguments.whole_number(sample, "sample", least=FEWEST_ITEMS)
    data, exclude_same = set_aside(data, exclude_same=exclude_same)
    subject = Subject.of(data, metric, metric_params, workers).excluding(exclude_same, exclude_within)
    for_census, for_auto, for_classic = np.random.default_rng(rng).spawn(3)
    census = take_census(subject, for_census)
    results = {"auto": automatic(subject, census, for_auto)} if "auto" in names else {}
    if chosen:
        subject = census.cleaned(subject)
    if sample is None:
        sample = len(subject) if len(subject) <= _MOST_QUERIED_WHOLE else _SAMPLE
    largest_k = max((each.neighbors for each in chosen), default=0)
    near = Neighborhoods(subject, subject.sample(sample, for_classic), largest_k, for_classic)
    for estimator in chosen:
        values = _apply(estimator, near, census)
        results[estimator.name] = _plain(values[np.isfinite(values)].mean(), estimator.name, census)
    return results[method] if isinstance(method, str) else {name: results[name] for name in names}


def automatic(subject: Subject, census: Census, rng: np.random.Generator) -> Dimension:
    if _is_one_point(census):
        verdict = "stable: all the items are equal."
        return replace(_plain(0, "auto", census), interval=(0.0, 0.0), kind="stable", verdict=verdict)
    found = estimate(subject, census.kept, rng)
    return replace(found, n_items=len(subject), duplicates=census.duplicates, strays=len(census.outliers))


@beside_the_data
def local_dimension(
    data: Any,
    metric: MetricChoice = None,
    method: str = "mle",
    *,
    exclude_same: Any = None,
    exclude_within: int | None = None,
    metric_params: Mapping[str, Any] | None = None,
    workers: int = -1,
    rng: Seed = 0,
    **settings: Any,
) -> Array:
    """Estimate the dimension around each item.

    Args:
        data: Whatever `Index` takes, or an `Index`, which brings its own metric and threads.
        metric: A metric, as `Index` takes it; by default the usual one for the data.
        method: "mle", which pools each item with its neighbours, or "levina-bickel", "tle", "ess", "mom",
            "mada" or "lpca".
        exclude_same: A group for each item, such as its patient or batch, or the name of that column of a
            data frame. Items of one group are not each other's neighbours.
        exclude_within: Nor are items within so many rows of each other.
        metric_params: Keyword arguments of the metric.
        workers: The number of threads; -1 means every core that is allowed.
        rng: A seed or a generator, for the samples that are drawn.
        settings: The settings of the method, such as `k`.

    Returns:
        An array with an estimate for each item. Equal items get equal values.

    Raises:
        NotApplicableError: There are too few distinct items, or the method has no answer on this data.
        ValueError: An argument is invalid, or the data holds values that the metric cannot measure.
        TypeError: A setting belongs to none of the methods.

    Example:
        >>> import uncurse
        >>> estimates = uncurse.local_dimension(uncurse.datasets.sphere(500, 3))
        >>> estimates.shape, round(estimates.mean())
        ((500,), 3)
    """
    arguments.one_of(method, LOCAL_METHODS, "method")
    (estimator,) = estimators([method], settings, local=True)
    data, exclude_same = set_aside(data, exclude_same=exclude_same)
    subject = Subject.of(data, metric, metric_params, workers).excluding(exclude_same, exclude_within)
    generator = np.random.default_rng(rng)
    census = take_census(subject, generator)
    subject = subject.subset(census.distinct)
    near = Neighborhoods(subject, np.arange(len(subject)), estimator.neighbors, generator)
    return _apply(estimator, near, census)[np.searchsorted(census.distinct, census.originals)]


def _is_one_point(census: Census) -> bool:
    return len(census.distinct) == 1 and census.duplicates > 0


def _apply(estimator: Estimator, near: Neighborhoods, census: Census) -> Array:
    if _is_one_point(census):
        return np.zeros(1)
    needed = max(estimator.neighbors + 1, FEWEST_ITEMS)
    near.subject.require(needed, f"{estimator.name}, at these settings,", "distinct items")
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        values = np.atleast_1d(estimator.run(near))
    if not np.isfinite(values).any():
        raise NotApplicableError(f'{estimator.name} has no finite answer on this data. Try method="auto".')
    return values


def _plain(value: float, method: str, census: Census) -> Dimension:
    return Dimension(float(value), method, len(census.originals), census.duplicates, len(census.outliers))
