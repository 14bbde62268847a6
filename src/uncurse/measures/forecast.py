"""Whether a pivot index will help, from a rehearsal on a sample."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import digamma, poch

from uncurse._native import Array
from uncurse.datasets.dataset import Seed
from uncurse.measures import plots
from uncurse.measures.results import Result, figure, percent
from uncurse.measures.subject import MetricChoice, Subject, beside_the_data
from uncurse.search.api import arguments
from uncurse.search.methods.pivots.selection import MAX_PIVOTS, SELECTIONS, Grower
from uncurse.search.methods.pivots.survivors import survivors
from uncurse.search.planning import costs
from uncurse.search.planning.recipes import empty_table

_FEWEST_ITEMS = 32
_STAGES = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768])


@dataclass(frozen=True, repr=False, eq=False)
class Forecast(Result):
    """What a query of a pivot index would cost. Evaluations include the pivots."""

    fraction: float  # evaluations a query, over n
    evaluations: float
    pivots: int
    n: int
    method: str
    query: str  # in words
    pivot_counts: Array  # the curve: those tried,
    fractions: Array  # and the fraction at each
    best_pivots: int  # of those tried, the count with the fewest evaluations
    best_fraction: float
    speedup: float  # over measuring every item, at the quickest count, by the planner's cost model
    helps: bool  # whether the planner would use the table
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
        """Draw the curve on these Matplotlib axes, or on new ones, and return them."""
        ax = plots.axes(ax, "pivots", "% of the items evaluated", log="xy")
        color, label = (plots.DATA, "classic table") if self.method == "pivots" else (plots.MODEL, "simplex")
        ax.plot(self.pivot_counts, 100 * self.fractions, ".-", color=color, label=label)
        ax.plot(self.best_pivots, 100 * self.best_fraction, "o", color=color, markersize=8, fillstyle="none")
        ax.axhline(100, color=plots.BASELINE, linestyle=":")
        ax.set_ylim(min(ax.dataLim.ymin / 1.3, 45), 115)
        ax.legend(frameon=False, loc="lower left")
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
    metric_params: Mapping[str, Any] | None = None,
    workers: int = -1,
    rng: Seed = 0,
) -> Forecast:
    """The share of the items that `Index(..., method, pivots=pivots)` would evaluate for a query like them.

    Args:
        data: Whatever `Index` takes, with its `metric`, `metric_params` and `workers`; or an `Index`.
        k: The query is for so many neighbours, unless a `radius` is given.
        n: Forecast for so many items of this kind, rather than as many as there are.
        method: "pivots" for the classic table, or "simplex".
        sample: The items to rehearse on: 20,000, or 1,500 under a Python function.
    """
    k, pivots = arguments.whole_number(k, "k"), arguments.whole_number(pivots, "pivots")
    arguments.pivots(pivots, pivots, MAX_PIVOTS)
    arguments.one_of(method, ("pivots", "simplex"), "method")
    arguments.one_of(pivot_selection, SELECTIONS, "pivot_selection")
    threshold = None if radius is None else arguments.thresholds(radius, "radius", 1)[0]
    subject, generator = Subject.of(data, metric, metric_params, workers), np.random.default_rng(rng)
    subject.require(_FEWEST_ITEMS, "A forecast")
    n = len(subject) if n is None else arguments.whole_number(n, "n", least=_FEWEST_ITEMS)
    sample = subject.afford(20_000, 1500) if sample is None else sample
    part = subject.thinned_here(
        min(arguments.whole_number(sample, "sample", least=_FEWEST_ITEMS), n), generator
    )
    space = part.as_true_metric()

    pivots = min(pivots, n)
    most = min(max(pivots, subject.afford(128, 48)), len(part) // 2)
    stages = np.unique([*_STAGES[most > _STAGES], min(pivots, most), most])
    grower = Grower(empty_table(space, method), pivot_selection, generator)
    with part.team() as team:
        grower.grow_to(most, team)
    free = np.setdiff1d(np.arange(len(part)), grower.table.pivots)
    queries = np.sort(generator.permutation(free)[: subject.afford(768, 96)])

    # The k-th of n items is as far as the (k · sample / n)-th of the sample: find the ranks around that.
    low = int(np.clip(k * len(part) // n, 1, len(part) // 4))
    ranks = np.array([low, min(max(2 * low, 4), len(part) - 1)])
    if threshold is None:
        thresholds = part.index.knn_graph(ranks[1], ids=queries).distances[:, ranks - 1]
    else:
        thresholds = np.full((len(queries), 1), threshold)
    with part.team() as team:
        shares = survivors(grower.table, queries, thresholds, stages, team) / (
            len(part) - 1 - stages[:, None]
        )
    share = shares[:, 0] if threshold is not None else _at_size(shares, ranks, len(part), k, n)

    left = share * (n - stages)
    fractions, times = (stages + left) / n, costs.pivot_query(space, n, stages, left)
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
        helps=bool(times.min() < costs.CURSED),
        n_sampled=len(part),
    )


def _at_size(shares: Array, ranks: Array, sampled: int, k: int, n: int) -> Array:
    """The share left grows as a power of the mass within the radius, which is Gamma(rank) over the size."""
    near, far = np.maximum(shares, 1e-12).T
    exponent = np.clip(np.log(far / near) / np.diff(digamma(ranks)), 0, 1)
    return np.minimum(near * poch(k, exponent) / poch(ranks[0], exponent) * (sampled / n) ** exponent, 1)
