"""`diagnose`: every measure, on one index."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from uncurse.datasets import Dataset
from uncurse.datasets.dataset import Seed
from uncurse.measures.columns import dominant_column
from uncurse.measures.compression import compression
from uncurse.measures.concentration import concentration
from uncurse.measures.dimension.api import automatic
from uncurse.measures.duplicates import take_census
from uncurse.measures.forecast import forecast
from uncurse.measures.hubs.api import hubness
from uncurse.measures.learning.api import learning_curve
from uncurse.measures.shortcut import shortcut
from uncurse.measures.subject import MetricChoice, NotApplicableError, Subject, beside_the_data
from uncurse.measures.targets import checked_column, interpret
from uncurse.report.findings import findings
from uncurse.report.measurements import Measurements
from uncurse.report.report import Report
from uncurse.report.thumbnails import find_image_shape, thumbnail
from uncurse.search import arguments
from uncurse.spaces.dense.vectors import Vectors

Measured = TypeVar("Measured")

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
    metric_params: Mapping[str, Any] | None = None,
    workers: int = -1,
    rng: Seed = 0,
) -> Report:
    """Find what the curse of dimensionality does to the data, and what to do about it.

    Args:
        data: Whatever `Index` takes, or an `Index`, which brings its own metric and threads.
        metric: A metric, as `Index` takes it; by default the usual one for the data.
        target: A class or a number for each item, for the learning curve and the bad hubs; by default a
            `Dataset`'s own.
        labels: A name for each item; by default the data's own.
        k: The number of neighbours that hubness, the forecast and compression are judged by.
        task: "classification" or "regression", where the target could be either.
        image_shape: The shape of a row as an image, for thumbnails. Stacks of images and square grey ones are
            recognised without it.
        metric_params: Keyword arguments of the metric.
        workers: The number of threads; -1 means every core that is allowed.
        rng: A seed or a generator, for the samples that are drawn.

    Returns:
        A `Report`. A measure that does not apply is left out, and `Report.skipped` says why.

    Raises:
        ValueError: An argument is invalid, or the data holds values that the metric cannot measure.

    Example:
        >>> import uncurse
        >>> report = uncurse.diagnose(uncurse.datasets.sphere(300, 2))
        >>> round(report.dimension.value), report.duplicates
        (2, 0)
    """
    k = arguments.whole_number(k, "k")
    if isinstance(data, Dataset) or hasattr(data, "_subject"):
        target = data.target if target is None else target
    subject, generator = Subject.of(data, metric, metric_params, workers), np.random.default_rng(rng)
    index, names = subject.index, subject.names(labels)
    target = None if target is None else checked_column(target, subject.labels)
    classes = None if target is None or interpret(target, task).classes is None else target
    image_shape = find_image_shape(subject, image_shape or index.layout.image_shape)
    skipped: dict[str, str] = {}

    def attempt(name: str, measure: Callable[..., Measured], *given: Any, **settings: Any) -> Measured | None:
        try:
            return measure(*given, rng=generator.spawn(1)[0], **settings)
        except NotApplicableError as reason:
            skipped[name] = str(reason)
            return None

    # The same streams as `intrinsic_dimension` draws, so that the two agree.
    census = take_census(subject, generator.spawn(1)[0])
    dimension = attempt("dimension", automatic, census.cleaned(subject), census)
    pivots = attempt("forecast", forecast, index, k=k)
    known = dimension.value if dimension and dimension.value else None
    measured = Measurements(
        items=subject.description,
        n_items=len(subject),
        width=subject.space.width if isinstance(subject.space, Vectors) else None,
        duplicates=census.duplicates,
        strays=census.outliers,
        dominant_column=dominant_column(subject, generator),
        dimension=dimension,
        concentration=attempt("concentration", concentration, index),
        hubness=attempt(
            "hubness", hubness, index, k, target=classes, labels=names, sample=subject.afford(100_000, 2000)
        ),
        forecast=pivots,
        simplex_forecast=attempt("simplex", forecast, index, k=k, method="simplex")
        if pivots and subject.geometry.hilbert
        else None,
        shortcut=shortcut(subject, k) if pivots and pivots.best_fraction > _POORLY_PRUNED else None,
        compression=attempt("compression", compression, index, k=k),
        learning_curve=attempt("learning_curve", learning_curve, index, target, task=task, dimension=known),
        skipped=skipped,
    )
    hubs = [*measured.hubness.hubs, *(measured.hubness.bad_hubs or [])] if measured.hubness else []
    pictures = {hub.id: thumbnail(subject, hub.id, image_shape) for hub in hubs} if image_shape else {}
    return Report(
        **vars(measured), findings=findings(measured, costly=subject.space.opaque), thumbnails=pictures
    )
