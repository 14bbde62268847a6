"""Whether a pivot index will help, from a pilot run on a sample."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import digamma, poch

from uncurse._native import Array
from uncurse.datasets.dataset import Seed
from uncurse.measures import plots
from uncurse.measures.frames import set_aside
from uncurse.measures.relay import beside_the_data
from uncurse.measures.results import Result, figure, percent
from uncurse.measures.subject import MetricChoice, NotApplicableError, Subject
from uncurse.search import arguments
from uncurse.search.methods.pivots.selection import MAX_PIVOTS, Grower
from uncurse.search.methods.pivots.strategy import CURSED, empty_table, share_of_a_scan
from uncurse.search.methods.pivots.survivors import survivors
from uncurse.search.planning.registry import SELECTIONS
from uncurse.spaces.base import Geometry, Space
from uncurse.spaces.custom.precomputed import Precomputed

_FEWEST_ITEMS = 32
_MATRIX_RTOL = 1e-5
_STAGES = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768])


@dataclass(frozen=True, repr=False, eq=False)
class Forecast(Result):
    """What a query of a pivot index would cost. Evaluations include those of the pivots.

    Attributes:
        fraction: The evaluations of a query, over `n`.
        evaluations: The distances that a query computes.
        pivots: The number of pivots that those two figures are for.
        n: The number of items that the forecast is for.
        method: "pivots" or "simplex".
        query: The query, in words.
        pivot_counts: The numbers of pivots that were tried.
        fractions: The fraction at each of those.
        best_pivots: The number of pivots, of those tried, with the fewest evaluations.
        best_fraction: The fraction at that number.
        speedup: The gain over measuring every item, at the quickest number, by the planner's cost model.
        helps: Whether the planner would use the table.
        n_sampled: The number of items in the pilot run.

    Example:
        >>> import uncurse
        >>> result = uncurse.forecast(uncurse.datasets.cube(500, 2), k=5)
        >>> result.query, result.n
        ('a 5-NN query', 500)
    """

    fraction: float
    evaluations: float
    pivots: int
    n: int
    method: str
    query: str
    pivot_counts: Array
    fractions: Array
    best_pivots: int
    best_fraction: float
    speedup: float
    helps: bool
    n_sampled: int

    def __str__(self) -> str:
        more = " or more" if self.best_pivots == self.pivot_counts[-1] else ""
        outcome = f"about {figure(self.speedup)} times as fast as" if self.helps else "no faster than"
        return (
            f"With {self.pivots} pivots, {self.query} evaluates {percent(self.fraction)} "
            f"of {self.n:,} items.\n"
            f"The best is {percent(self.best_fraction)}, with {self.best_pivots}{more}: "
            f"{outcome} a plain scan."
        )

    def plot(self, ax: Any = None) -> Any:
        """Draw the share of the items evaluated against the number of pivots.

        Args:
            ax: The Matplotlib axes to draw on; by default new ones.

        Returns:
            The axes.

        Example:
            >>> import uncurse
            >>> uncurse.forecast(uncurse.datasets.cube(500, 2)).plot().figure.savefig("plot.png")
        """
        ax = plots.axes(ax, "pivots", "% of the items evaluated", log="xy")
        color, label = (plots.DATA, "classic table") if self.method == "pivots" else (plots.MODEL, "simplex")
        ax.plot(self.pivot_counts, 100 * self.fractions, ".-", color=color, label=label)
        ax.plot(self.best_pivots, 100 * self.best_fraction, "o", color=color, markersize=8, fillstyle="none")
        ax.axhline(100, color=plots.BASELINE, linestyle=":")
        ax.set_ylim(min(ax.dataLim.ymin / 1.3, 45), 115)
        ax.legend(frameon=False)
        return ax


@beside_the_data
def forecast(
    data: Any,
    metric: MetricChoice = None,
    k: int = 10,
    pivots: int = 32,
    n: int | None = None,
    *,
    radius: float | None = None,
    method: str = "pivots",
    pivot_selection: str = "incremental",
    sample: int | None = None,
    exclude_same: Any = None,
    exclude_within: int | None = None,
    metric_params: Mapping[str, Any] | None = None,
    workers: int = -1,
    rng: Seed = 0,
) -> Forecast:
    """Predict the share of the items that a pivot index would evaluate for a query like them.

    The index in question is `Index(data, metric, method, pivots=pivots)`.

    Args:
        data: Whatever `Index` takes, or an `Index`, which brings its own metric and threads.
        metric: A metric, as `Index` takes it; by default the usual one for the data.
        k: The number of neighbours that the query asks for, unless a `radius` is given.
        pivots: The number of pivots.
        n: The number of items of this kind to forecast for; by default as many as there are.
        radius: The radius of a range query, to forecast for that instead.
        method: "pivots" for the classic table, or "simplex".
        pivot_selection: "incremental", "farthest" (farthest-first) or "random".
        sample: The number of items in the pilot run; by default 20,000, or 1,500 under a Python function.
        exclude_same: A group for each item, such as its patient or batch, or the name of that column of a
            data frame. Items of one group are not each other's neighbours.
        exclude_within: Nor are items within so many rows of each other.
        metric_params: Keyword arguments of the metric.
        workers: The number of threads; -1 means every core that is allowed.
        rng: A seed or a generator, for the samples that are drawn.

    Returns:
        A `Forecast`.

    Raises:
        NotApplicableError: There are fewer than 32 items, or the distance is not known to be a true metric.
        ValueError: An argument is invalid, or the data holds values that the metric cannot measure.

    Example:
        >>> import uncurse
        >>> uncurse.forecast(uncurse.datasets.cube(500, 2), pivots=4).fraction < 0.1
        True
        >>> uncurse.forecast(uncurse.datasets.cube(500, 100), pivots=4).fraction > 0.9
        True
    """
    k, pivots = arguments.whole_number(k, "k"), arguments.whole_number(pivots, "pivots")
    arguments.pivots(pivots, pivots, MAX_PIVOTS)
    arguments.one_of(method, ("pivots", "simplex"), "method")
    arguments.one_of(pivot_selection, SELECTIONS, "pivot_selection")
    threshold = None if radius is None else arguments.radius_of_each(radius, "radius", 1)[0]
    data, exclude_same = set_aside(data, exclude_same=exclude_same)
    subject = Subject.of(data, metric, metric_params, workers).excluding(exclude_same, exclude_within)
    generator = np.random.default_rng(rng)
    subject.require(_FEWEST_ITEMS, "A forecast")
    n = len(subject) if n is None else arguments.whole_number(n, "n", least=_FEWEST_ITEMS)
    sample = subject.afford(20_000, 1500) if sample is None else sample
    part = subject.thinned_here(
        min(arguments.whole_number(sample, "sample", least=_FEWEST_ITEMS), n), generator
    )
    space = _as_true_metric(part)

    pivots = min(pivots, n)
    most = min(max(pivots, subject.afford(128, 48)), len(part) // 2)
    stages = np.unique([*_STAGES[most > _STAGES], min(pivots, most), most])
    grower = Grower(empty_table(space, method), pivot_selection, generator)
    with part.team() as team:
        grower.grow_to(most, team)
    free = np.setdiff1d(np.arange(len(part)), grower.table.pivots)
    queries = np.sort(generator.permutation(free)[: subject.afford(768, 96)])

    # The k-th of n items is as far as the (k · sample / n)-th of the sample: find the ranks around that.
    low = int(np.clip(k * len(part) // n, 1, (part.most_neighbors + 1) // 4))
    ranks = np.array([low, min(max(2 * low, 4), part.most_neighbors)])
    if threshold is None:
        thresholds = part.geometry.reported(part.graph(ranks[1], queries).distances[:, ranks - 1])
    else:
        thresholds = np.full((len(queries), 1), threshold)
    with part.team() as team:
        shares = survivors(grower.table, queries, thresholds, stages, team) / (
            len(part) - 1 - stages[:, None]
        )
    share = shares[:, 0] if threshold is not None else _at_size(shares, ranks, len(part), k, n)

    left = share * (n - stages)
    fractions, times = (stages + left) / n, share_of_a_scan(space, n, stages, left)
    evaluations = pivots + np.interp(pivots, stages, share) * (n - pivots)
    return Forecast(
        fraction=float(evaluations / n),
        evaluations=float(evaluations),
        pivots=pivots,
        n=n,
        method=method,
        query=f"a {k}-NN query" if threshold is None else f"a query of radius {threshold:g}",
        pivot_counts=stages,
        fractions=fractions,
        best_pivots=int(stages[fractions.argmin()]),
        best_fraction=float(fractions.min()),
        speedup=float(1 / times.min()),
        helps=bool(times.min() < CURSED),
        n_sampled=len(part),
    )


def _as_true_metric(subject: Subject) -> Space[Any]:
    """Return the space for pivots. A matrix is taken for a metric if a sample of it is one."""
    if subject.space.geometry is not None:
        return subject.space
    if isinstance(subject.space, Precomputed):
        space = copy.copy(subject.space)
        space.geometry = Geometry(rtol=_MATRIX_RTOL)
        some = subject.sample(64, np.random.default_rng(0))
        sides = subject.distances(some[:, np.newaxis], some)
        detours = (sides[:, :, np.newaxis] + sides).min(axis=1)
        if np.all(np.maximum(sides, sides.T) <= detours + _MATRIX_RTOL * sides.max()):
            return space
    remedy = " If your function is one, wrap it in uncurse.Metric." * subject.space.opaque
    raise NotApplicableError(f"Pivots need a true metric, and this distance is not known to be one.{remedy}")


def _at_size(shares: Array, ranks: Array, sampled: int, k: int, n: int) -> Array:
    """The share left grows as a power of the mass within the radius, which is Gamma(rank) over the size."""
    near, far = np.maximum(shares, 1e-12).T
    exponent = np.clip(np.log(far / near) / np.diff(digamma(ranks)), 0, 1)
    return np.minimum(near * poch(k, exponent) / poch(ranks[0], exponent) * (sampled / n) ** exponent, 1)
