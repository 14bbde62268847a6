"""How few coordinates keep the distances, or the neighbours."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from uncurse import theory
from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.datasets.dataset import Seed
from uncurse.measures import plots
from uncurse.measures.components import principal_components
from uncurse.measures.frames import set_aside
from uncurse.measures.relay import beside_the_data
from uncurse.measures.results import Result, percent
from uncurse.measures.subject import MetricChoice, NotApplicableError, Subject
from uncurse.search import arguments
from uncurse.spaces.transforms.steps import Linear, Normalize
from uncurse.spaces.transforms.transform import Transform

_QUERIES, _ITEMS, _PAIRS = 256, 10_000, 50_000
_WIDEST = 1024
_MOST_VALUES = 1 << 25  # in a set of axes, which keeps very wide rows to seconds
_MOST_FITTED = 5000  # rows; fewer, where they are very wide
_KEPT = 0.99  # of the pairs lie within the distortion


@dataclass(frozen=True, repr=False, eq=False)
class Projection(Result):
    """How well one way to shorten the rows works. A width is None if none that was tried is enough.

    Attributes:
        width_for_distortion: The least width that keeps the distances within the distortion asked for.
        width_for_recall: The least width that reaches the recall asked for.
        widths: The widths that were tried.
        distortions: At each width, the relative error that 99% of the distances stay within.
        recalls: At each width, the share of the k nearest neighbours that still are.
    """

    width_for_distortion: int | None
    width_for_recall: int | None
    widths: Array
    distortions: Array
    recalls: Array

    def __str__(self) -> str:
        distances, neighbors = map(self.describe, (self.width_for_distortion, self.width_for_recall))
        return f"{distances} for the distances, {neighbors} for the neighbours"

    def describe(self, width: int | None) -> str:
        """Spell a width for people to read.

        Args:
            width: A width, or None if none that was tried is enough.

        Returns:
            The number, or "over" the widest that was tried.
        """
        return f"over {self.widths[-1]:,}" if width is None else f"{width:,}"


@dataclass(frozen=True, repr=False, eq=False)
class Compression(Result):
    """The widths that keep the data's geometry, as `compression` returns them.

    Attributes:
        width: The number of coordinates that the data has.
        distortion: The relative error that was allowed.
        recall: The share of the neighbours that was to be kept.
        k: The number of neighbours that recall is judged by.
        jl_width: The Johnson–Lindenstrauss width for all distances within the distortion, with c = 1.
        jl_width_squared: The same for all squared distances.
        pca: The `Projection` onto principal components.
        random: The `Projection` onto Gaussian random axes.
        n_sampled: The number of items that neighbours were found among.
        metric: The metric to compare projected rows by, which is always "euclidean".

    Example:
        >>> import uncurse
        >>> result = uncurse.compression(uncurse.datasets.cube(300, 20))
        >>> result.width, result.jl_width
        (20, 1712)
    """

    width: int
    distortion: float
    recall: float
    k: int
    jl_width: int
    jl_width_squared: int
    pca: Projection
    random: Projection
    n_sampled: int
    _whole: Transform = field(repr=False)  # onto all the principal axes that were tried

    metric: ClassVar[str] = "euclidean"

    @property
    def _transform(self) -> Transform:
        return self._onto(self.pca.width_for_recall or int(self.pca.widths[-1]))

    def _onto(self, width: int) -> Transform:
        *first, last = self._whole.steps
        assert isinstance(last, Linear)
        return replace(self._whole, steps=(*first, replace(last, axes=last.axes[:, :width])))

    def transform(self, data: Any, width: int | None = None) -> Array:
        """Project rows onto the principal axes, just as was measured. Compare the results by "euclidean".

        Args:
            data: Rows like the data's. Under cosine they are first brought to length 1.
            width: The number of axes; by default `pca.width_for_recall`, or else the most that were tried.

        Returns:
            An array with a row for each. `Index(data, treatment=result)` does the same to its queries too.

        Raises:
            ValueError: The rows are not like the data's, or that many axes were not tried.

        Example:
            >>> import uncurse
            >>> plane = uncurse.datasets.cube(300, 2).data.repeat(10, axis=1)
            >>> uncurse.compression(plane).transform(plane).shape
            (300, 2)
        """
        if width is not None and arguments.whole_number(width, "width") > self.pca.widths[-1]:
            raise ValueError(f"width may be at most {self.pca.widths[-1]:,}, not {width:,}.")
        chosen = self._transform if width is None else self._onto(width)
        return chosen.apply(data, Team(arguments.thread_count(-1, "workers")), "rows")

    def __str__(self) -> str:
        return (
            f"Coordinates, of {self.width:,}, that keep 99% of distances within {percent(self.distortion)}, "
            f"or {percent(self.recall)} of the {self.k} nearest neighbours:\n"
            f"PCA: {self.pca}\nRandom projection: {self.random}\n"
            f"Johnson–Lindenstrauss: {self.jl_width:,} for all distances, "
            f"{self.jl_width_squared:,} for their squares"
        )

    def plot(self, ax: Any = None) -> Any:
        """Draw recall against width.

        Args:
            ax: The Matplotlib axes to draw on; by default new ones.

        Returns:
            The axes.

        Example:
            >>> import uncurse
            >>> uncurse.compression(uncurse.datasets.cube(300, 20)).plot().figure.savefig("plot.png")
        """
        ax = plots.axes(ax, "coordinates kept", f"% of the {self.k} nearest kept", log="x")
        for projection, color, label in ((self.pca, plots.DATA, "PCA"), (self.random, plots.MODEL, "random")):
            ax.plot(projection.widths, 100 * projection.recalls, color=color, label=label)
        ax.axhline(100 * self.recall, color=plots.BASELINE, linestyle=":")
        ax.set_ylim(0, 102)
        ax.legend(frameon=False, loc="lower right")
        return ax


@beside_the_data
def compression(
    data: Any,
    metric: MetricChoice = None,
    *,
    distortion: float = 0.1,
    recall: float = 0.9,
    k: int = 10,
    exclude_same: Any = None,
    exclude_within: int | None = None,
    metric_params: Mapping[str, Any] | None = None,
    workers: int = -1,
    rng: Seed = 0,
) -> Compression:
    """Find the widths at which PCA and a random projection keep the data's geometry.

    They are measured on up to 10,000 items and 1,024 coordinates, or fewer if the rows are very wide.

    Args:
        data: Whatever `Index` takes, or an `Index`, which brings its own metric and threads.
        metric: "euclidean", which is the default, or "cosine".
        distortion: The relative error that 99% of the distances are to stay within.
        recall: The share of each item's `k` nearest that are to stay so.
        k: The number of neighbours that recall is judged by.
        exclude_same: A group for each item, such as its patient or batch, or the name of that column of a
            data frame. Items of one group are not each other's neighbours.
        exclude_within: Nor are items within so many rows of each other.
        metric_params: Keyword arguments of the metric.
        workers: The number of threads; -1 means every core that is allowed.
        rng: A seed or a generator, for the samples that are drawn.

    Returns:
        A `Compression`, which also has the widths of the Johnson–Lindenstrauss lemma.

    Raises:
        NotApplicableError: The data has no coordinates or another metric, or its items are too few or all
            equal.
        ValueError: An argument is invalid, or the data holds values that the metric cannot measure.

    Example:
        >>> import uncurse
        >>> plane = uncurse.datasets.cube(300, 2).data.repeat(10, axis=1)
        >>> uncurse.compression(plane).pca.width_for_recall
        2
    """
    k = arguments.whole_number(k, "k")
    for name, value in (("distortion", distortion), ("recall", recall)):
        if not 0 < value < 1:
            raise ValueError(f"{name} must be above 0 and below 1, not {value!r}.")
    data, exclude_same = set_aside(data, exclude_same=exclude_same)
    subject = Subject.of(data, metric, metric_params, workers).excluding(exclude_same, exclude_within)
    generator = np.random.default_rng(rng)
    width = subject.require_coordinates("Compression")
    if subject.space.metric not in ("euclidean", "cosine"):
        raise NotApplicableError("Compression is measured under the euclidean and cosine metrics alone.")
    subject.require(3 * k + 2, "Compression")

    # Axes are fitted on other items than they are judged on, where there are enough.
    order = generator.permutation(len(subject))
    widest = min(width, _WIDEST, max(_MOST_VALUES // width, 32))
    is_sparse = subject.space.family == "sparse"
    judged = order[: _ITEMS if is_sparse else min(_ITEMS, max(4 * _MOST_VALUES // width, 1000))]
    fitted = order[::-1][: _MOST_FITTED if is_sparse or width <= 2 * _WIDEST else 2 * widest]
    truth = subject.distances(judged[:_QUERIES, np.newaxis], judged)
    is_permitted = subject.permits(judged[:_QUERIES, np.newaxis], judged)
    if not truth[is_permitted].any():
        raise NotApplicableError("Compression needs items that differ, and these are all equal.")
    trial = _Trial(truth, ~is_permitted, k, generator)
    components = principal_components(subject, np.sort(fitted), widest)
    steps = [Normalize(2)] * (subject.space.metric == "cosine")
    whole = subject.inputs().then(*steps, Linear(components.mean, components.axes[:, :widest].copy()))
    pca = trial.judge(components.project(subject, judged, widest), distortion, recall, averaged=False)
    components = components._replace(axes=generator.standard_normal((width, widest)))
    return Compression(
        width=width,
        distortion=distortion,
        recall=recall,
        k=k,
        jl_width=int(theory.jl_width(len(subject), distortion)),
        jl_width_squared=int(theory.jl_width_squared(len(subject), distortion)),
        pca=pca,
        random=trial.judge(components.project(subject, judged, widest), distortion, recall, averaged=True),
        n_sampled=len(judged),
        _whole=whole,
    )


class _Trial:
    """Judges projections against the true distances from the first few items to all of them."""

    def __init__(self, truth: Array, is_excluded: Array, k: int, rng: np.random.Generator) -> None:
        self._unit, self._k = truth.max(), k
        self._is_excluded = is_excluded
        self._pairs = rng.choice(np.flatnonzero((truth > 1e-6 * np.median(truth)) & ~is_excluded), _PAIRS)
        self._distances = truth.ravel()[self._pairs] / self._unit
        truth[self._is_excluded] = np.inf
        self._is_neighbor = truth <= np.partition(truth, k - 1)[:, [k - 1]] * (1 + 1e-9)

    def judge(self, points: Array, distortion: float, recall: float, *, averaged: bool) -> Projection:
        points = points / self._unit
        widths = np.unique(
            np.geomspace(1, points.shape[1], 8 * points.shape[1].bit_length()).round().astype(int)
        )
        squares, distortions, recalls = np.zeros(self._is_neighbor.shape), [], []
        squares[self._is_excluded] = np.inf
        for start, stop in zip([0, *widths], widths, strict=False):
            added = points[:, start:stop]
            lengths, ones = np.square(added).sum(axis=1, keepdims=True), np.ones((len(added), 1))
            squares += (
                np.hstack([-2 * added, lengths, ones])[: len(squares)] @ np.hstack([added, ones, lengths]).T
            )
            distances = np.sqrt(np.maximum(squares.ravel()[self._pairs], 0) / (stop if averaged else 1))
            distortions.append(np.quantile(np.abs(distances / self._distances - 1), _KEPT))
            recalls.append(self._recall(squares))
        reached = (widths[np.array(distortions) <= distortion], widths[np.array(recalls) >= recall])
        first, second = (int(some[0]) if len(some) else None for some in reached)
        return Projection(first, second, widths, np.array(distortions), np.array(recalls))

    def _recall(self, squares: Array) -> float:
        """Measure the share of the true neighbours that is kept. Tied items share their places."""
        radii = np.partition(squares, self._k - 1)[:, [self._k - 1]]
        is_found = squares <= radii
        return float(
            np.mean(
                np.count_nonzero(is_found & self._is_neighbor, axis=1) / np.count_nonzero(is_found, axis=1)
            )
        )
