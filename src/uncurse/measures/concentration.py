"""How alike the distances are."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse.datasets.dataset import Seed
from uncurse.measures import plots
from uncurse.measures.dimension.ties import shell_edges
from uncurse.measures.frames import set_aside
from uncurse.measures.relay import beside_the_data
from uncurse.measures.results import Result, figure
from uncurse.measures.subject import MetricChoice, NotApplicableError, Subject

_BINS = 60
_POWERS = (0.5, 1, 2, 4, math.inf)
_LP_QUERIES, _LP_ITEMS, _LP_VALUES = 64, 2000, 1 << 21


@dataclass(frozen=True, repr=False, eq=False)
class Concentration(Result):
    """The distribution of distances between different items, in the true metric.

    Attributes:
        mean: The mean distance.
        std: The standard deviation of the distances.
        chavez_dimension: The intrinsic dimensionality of Chávez et al., mean² / (2 · variance).
        relative_contrast: (farthest − nearest) / nearest for the median item, its duplicates aside.
        nearest_ratio: The median nearest distance, over the mean distance.
        edges: The edges of the histogram's bins.
        shares: The share of the pairs in each bin.
        epsilons: The arguments of the concentration function: offsets from the median distance to a pivot.
        alphas: Its values: the share of the items beyond each offset, on the fuller side.
        contrast_by_p: The relative contrast under each Lp distance, on a smaller sample; None without
            coordinates.
        n_sampled: The number of items that contrasts were taken among.

    Example:
        >>> import uncurse
        >>> result = uncurse.concentration([[0, 0], [3, 0], [0, 4]])
        >>> result.mean
        4.0
    """

    mean: float
    std: float
    chavez_dimension: float
    relative_contrast: float
    nearest_ratio: float
    edges: Array
    shares: Array
    epsilons: Array
    alphas: Array
    contrast_by_p: dict[float, float] | None
    n_sampled: int

    def __str__(self) -> str:
        lines = [
            f"Distances: {figure(self.mean)} ± {figure(self.std)}",
            f"Chávez dimension: {figure(self.chavez_dimension)}",
            f"Relative contrast: {figure(self.relative_contrast)}, among {self.n_sampled:,} items",
        ]
        if self.contrast_by_p:
            lines.append(f"By p: {', '.join(f'{figure(c)} at {p:g}' for p, c in self.contrast_by_p.items())}")
        return "\n".join(lines)

    def plot(self, ax: Any = None) -> Any:
        """Draw the histogram of distances.

        Args:
            ax: The Matplotlib axes to draw on; by default new ones.

        Returns:
            The axes.

        Example:
            >>> import uncurse
            >>> uncurse.concentration(uncurse.datasets.cube(300, 20)).plot().figure.savefig("plot.png")
        """
        ax = plots.axes(ax, "distance", "% of the pairs")
        ax.stairs(100 * self.shares, self.edges, fill=True, color=plots.DATA, label="random pairs")
        ax.axvline(self.nearest_ratio * self.mean, color=plots.MODEL, label="nearest neighbour")
        ax.set(xlim=(0, None), ylim=(0, 125 * self.shares.max()))
        ax.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 0.98))
        return ax


@beside_the_data
def concentration(
    data: Any,
    metric: MetricChoice = None,
    *,
    exclude_same: Any = None,
    exclude_within: int | None = None,
    metric_params: Mapping[str, Any] | None = None,
    workers: int = -1,
    rng: Seed = 0,
) -> Concentration:
    """Measure how closely the distances bunch around their mean.

    Under cosine the distances are chords, √(2·(1 − similarity)). The mean and deviation are exact up to 2,000
    items, and otherwise come from 400,000 random pairs. Under a Python function those figures are 200 items
    and 20,000 pairs.

    Args:
        data: Whatever `Index` takes, or an `Index`, which brings its own metric and threads.
        metric: A metric, as `Index` takes it; by default the usual one for the data.
        exclude_same: A group for each item, such as its patient or batch, or the name of that column of a
            data frame. Items of one group are not each other's neighbours.
        exclude_within: Nor are items within so many rows of each other.
        metric_params: Keyword arguments of the metric.
        workers: The number of threads; -1 means every core that is allowed.
        rng: A seed or a generator, for the samples that are drawn.

    Returns:
        A `Concentration`.

    Raises:
        NotApplicableError: There are fewer than 3 items, they are all equal, or the metric is "dot".
        ValueError: An argument is invalid, or the data holds values that the metric cannot measure.

    Example:
        >>> import uncurse
        >>> round(uncurse.concentration(uncurse.datasets.sphere(300, 100)).mean, 1)
        1.4
    """
    data, exclude_same = set_aside(data, exclude_same=exclude_same)
    subject = Subject.of(data, metric, metric_params, workers).excluding(exclude_same, exclude_within)
    generator = np.random.default_rng(rng)
    subject.require(3, "Concentration")
    if len(subject) <= subject.afford(2000, 200):
        left, right = np.triu_indices(len(subject), 1)
    else:
        left = generator.integers(len(subject), size=subject.afford(400_000, 20_000))
        right = (left + generator.integers(1, len(subject), size=len(left))) % len(subject)
    is_permitted = subject.permits(left, right)
    distances = subject.distances(left[is_permitted], right[is_permitted])
    part = subject.thinned(subject.afford(20_000, 1000), generator)
    rows, permitted = _rows(part, subject.afford(200, 32), generator)
    if not distances.any() or not permitted.any():
        raise NotApplicableError("Concentration needs items that differ, and these are all equal.")

    mean = float(distances.mean())
    std = mean * float(np.std(distances / mean))
    nearest, _ = _extremes(permitted)
    epsilons, alphas = _concentration_function(rows)
    edges = _bin_edges(distances)
    return Concentration(
        mean=mean,
        std=std,
        chavez_dimension=(mean / std) ** 2 / 2 if std else math.inf,
        relative_contrast=_contrast(permitted),
        nearest_ratio=float(np.median(nearest)) / mean,
        edges=edges,
        shares=np.histogram(distances, edges)[0] / len(distances),
        epsilons=epsilons,
        alphas=alphas,
        contrast_by_p=_contrast_by_p(part, generator),
        n_sampled=len(part),
    )


def _rows(subject: Subject, queries: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Measure from some random items to all the others. A second copy has 0 for the excluded pairs."""
    centers, others = subject.sample(queries, rng)[:, np.newaxis], np.arange(len(subject) - 1)
    rows = subject.distances(centers, others := others + (others >= centers))
    return rows, rows * subject.permits(centers, others)


def _extremes(rows: Array) -> tuple[Array, Array]:
    farthest = rows.max(axis=1)
    nearest = np.where(rows > 0, rows, np.inf).min(axis=1)
    return nearest[farthest > 0], farthest[farthest > 0]


def _contrast(rows: Array) -> float:
    nearest, farthest = _extremes(rows)
    return float(np.median(farthest / nearest - 1)) if len(nearest) else math.nan


def _concentration_function(rows: Array) -> tuple[Array, Array]:
    offsets = np.sort(rows, axis=1)
    offsets -= offsets[:, [offsets.shape[1] // 2]]
    epsilons = np.linspace(0, np.median(np.maximum(offsets[:, -1], -offsets[:, 0])), 50)
    beyond = [
        np.maximum(np.searchsorted(row, -epsilons), len(row) - np.searchsorted(row, epsilons, "right"))
        for row in offsets
    ]
    return epsilons, np.mean(beyond, axis=0) / offsets.shape[1]


def _bin_edges(distances: Array) -> Array:
    """Choose bins, one for each value if those are few. A far outlier would flatten them, so gets none."""
    top = min(distances.max(), 2 * np.quantile(distances, 0.99)) or distances.max()
    some = np.sort(distances[:20_000][distances[:20_000] <= top])
    edges = shell_edges(some[np.newaxis]) if len(some) > _BINS else None
    if edges is not None and len(edges) <= _BINS:
        return np.r_[max(2 * some[0] - edges[1], 0), edges[1:]]
    return np.linspace(min(distances.min(), 0.9 * top), top, _BINS + 1)


def _contrast_by_p(subject: Subject, rng: np.random.Generator) -> dict[float, float] | None:
    if subject.width is None:
        return None
    is_sparse = subject.space.family == "sparse"  # such rows have no other Lp distances
    ids = subject.sample(
        _LP_ITEMS if is_sparse else min(_LP_ITEMS, max(_LP_VALUES // subject.width, 100)), rng
    )
    points, seed = subject.rows(ids), rng.integers(2**32)  # the same queries under each
    return {
        p: _contrast(_rows(subject.of_points(points, p, ids), _LP_QUERIES, np.random.default_rng(seed))[1])
        for p in ((1, 2) if is_sparse else _POWERS)
    }
