"""`diagnose`: every measure, on one index."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse.datasets import Dataset
from uncurse.datasets.dataset import Seed
from uncurse.measures.columns import dominant_column
from uncurse.measures.compression import compression
from uncurse.measures.concentration import concentration
from uncurse.measures.dimension.api import automatic
from uncurse.measures.dimension.auto.levels import WHOLE
from uncurse.measures.duplicates import take_census
from uncurse.measures.forecast import forecast
from uncurse.measures.frames import set_aside
from uncurse.measures.hubs.api import hubness
from uncurse.measures.learning.api import FlawlessError, learning_curve
from uncurse.measures.relay import beside_the_data
from uncurse.measures.shortcut import shortcut
from uncurse.measures.subject import MetricChoice, NotApplicableError, Subject
from uncurse.measures.targets import checked_column, interpret
from uncurse.report.assessment import has_hubs
from uncurse.report.calls import Calls
from uncurse.report.cleaning import FEWEST_ITEMS, inspect
from uncurse.report.findings import put_in_words
from uncurse.report.measurements import Measurements
from uncurse.report.remedies import try_correction, try_treatment
from uncurse.report.report import Report
from uncurse.report.thumbnails import find_image_shape, thumbnail
from uncurse.search import arguments
from uncurse.search.index import Index
from uncurse.spaces.dense.vectors import Vectors

_REMEDIES = ("treatment", "correction")  # they are no measures, so their absence needs no reason
_MOST_GRAPHED = 100_000  # items
_POORLY_PRUNED = 0.1  # of the items, which the classic pivot table would still measure


@beside_the_data
def diagnose(
    data: Any,
    metric: MetricChoice = None,
    target: Any = None,
    *,
    labels: Any = None,
    k: int = 10,
    task: str | None = None,
    image_shape: tuple[int, ...] | None = None,
    exclude_same: Any = None,
    exclude_within: int | None = None,
    metric_params: Mapping[str, Any] | None = None,
    workers: int = -1,
    rng: Seed = 0,
) -> Report:
    """Find what the curse of dimensionality does to the data, and what to do about it.

    Args:
        data: Whatever `Index` takes, or an `Index`, which brings its own metric and threads.
        metric: A metric, as `Index` takes it; by default the usual one for the data.
        target: A class or a number for each item, or the name of that column of a data frame; by default a
            `Dataset`'s own.
        labels: A name for each item; by default the data's own.
        k: The number of neighbours that hubness, the forecast and compression are judged by.
        task: "classification" or "regression", where the target could be either.
        image_shape: The shape of a row as an image, for thumbnails. Stacks of images and square grey ones are
            recognised without it.
        exclude_same: A group for each item, such as its patient or batch, or the name of that column of a
            data frame. Items of one group are not each other's neighbours.
        exclude_within: Nor are items within so many rows of each other.
        metric_params: Keyword arguments of the metric.
        workers: The number of threads; -1 means every core that is allowed.
        rng: A seed or a generator, for the samples that are drawn from over 4,096 items.

    Returns:
        A `Report`. A measure that does not apply is left out, and `Report.skipped` says why.

    Raises:
        NotApplicableError: There is a target, and the index's treatment holds a forest that has seen it.
        ValueError: An argument is invalid, or the data holds values that the metric cannot measure.

    Example:
        >>> import uncurse
        >>> report = uncurse.diagnose(uncurse.datasets.sphere(300, 2))
        >>> round(report.dimension.value), report.duplicates
        (2, 0)
    """
    k = arguments.whole_number(k, "k")
    calls = Calls.of(
        data, metric, metric_params, target=target, groups=exclude_same, window=exclude_within, k=k
    )
    if target is None and (isinstance(data, Dataset) or hasattr(data, "_subject")):
        target, calls = data.target, replace(calls, target="data.target")
    data, target, exclude_same = set_aside(data, target=target, exclude_same=exclude_same)
    subject = Subject.of(data, metric, metric_params, workers).excluding(exclude_same, exclude_within)
    generator = np.random.default_rng(rng)
    if len(subject) <= WHOLE:  # so that no verdict on small data turns on the seed
        generator = np.random.default_rng(0)
    if target is not None:
        subject.require_unseen_targets()
        target = checked_column(target, subject.labels)
    image_shape = find_image_shape(subject, image_shape or subject.index.layout.image_shape)

    measured = _measure(subject, subject.names(labels), target, task, k, generator)
    verdict, findings = put_in_words(measured, calls)
    pictures = (
        {item: thumbnail(subject, item, image_shape) for item in _shown(measured)} if image_shape else {}
    )
    return Report(**vars(measured), verdict=verdict, findings=findings, thumbnails=pictures)


def _measure(
    subject: Subject,
    names: Array | None,
    target: Array | None,
    task: str | None,
    k: int,
    generator: np.random.Generator,
) -> Measurements:
    known = None if target is None else interpret(target, task)
    classes = None if known is None or known.classes is None else target
    reasons: dict[str, NotApplicableError] = {}

    def attempt[Measured](
        name: str, measure: Callable[..., Measured], *given: Any, **settings: Any
    ) -> Measured | None:
        try:
            return measure(subject, *given, rng=generator.spawn(1)[0], **settings)
        except NotApplicableError as reason:
            reasons[name] = reason
            return None

    # The same streams as `intrinsic_dimension` draws, so that the two agree.
    census = take_census(subject, generator.spawn(1)[0])
    dimension = attempt("dimension", automatic, census)
    value = dimension.value if dimension and dimension.value else None
    pivots = attempt("forecast", forecast, k=k)
    has_simplex = pivots is not None and subject.geometry.hilbert
    column, most, cleaning = dominant_column(subject, generator), subject.afford(_MOST_GRAPHED, 2000), None
    if subject.most_neighbors >= FEWEST_ITEMS and value:
        is_whole = len(subject) <= most and isinstance(subject.index, Index)
        ids = subject.sample(len(subject) if is_whole else most // 5, generator)
        part, own = subject if is_whole else subject.here(ids), None if classes is None else classes[ids]
        # Where one column decides the distance, items that differ in all the others would pass for copies.
        cleaning = inspect(part, ids, names, own, k=k + 1, exactly=column is not None)
    hubs = attempt("hubness", hubness, k, target=classes, labels=names, sample=most)
    return Measurements(
        items=subject.description,
        n_items=len(subject),
        width=math.prod(subject.space.item_shape) if isinstance(subject.space, Vectors) else subject.width,
        is_costly=subject.space.opaque,
        duplicates=census.duplicates,
        strays=census.outliers,
        dominant_column=column,
        dimension=dimension,
        concentration=attempt("concentration", concentration),
        hubness=hubs,
        forecast=pivots,
        simplex_forecast=attempt("simplex", forecast, k=k, method="simplex") if has_simplex else None,
        shortcut=shortcut(subject, k) if pivots and pivots.best_fraction > _POORLY_PRUNED else None,
        compression=attempt("compression", compression, k=k),
        learning_curve=attempt("learning_curve", learning_curve, target, task=task, dimension=value),
        is_predicted_perfectly=isinstance(reasons.get("learning_curve"), FlawlessError),
        cleaning=cleaning,
        treatment=attempt("treatment", try_treatment, known),
        correction=attempt("correction", try_correction, k, classes) if has_hubs(hubs) else None,
        skipped={name: str(reason) for name, reason in reasons.items() if name not in _REMEDIES},
    )


def _shown(measured: Measurements) -> list[int]:
    """List the items that the page has in its galleries."""
    hubs, cleaning = measured.hubness, measured.cleaning
    items: list[Any] = [*hubs.hubs, *(hubs.bad_hubs or [])] if hubs else []
    items += [*cleaning.copies, *cleaning.outliers, *cleaning.wrong_labels] if cleaning else []
    return [each.id for each in items]
