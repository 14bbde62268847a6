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
from uncurse.measures.results import Result, figure
from uncurse.measures.subject import MetricChoice, NotApplicableError, Subject, beside_the_data
from uncurse.spaces.dense.vectors import Vectors

_BINS = 60
_POWERS = (0.5, 1, 2, 4, math.inf)
_LP_QUERIES, _LP_ITEMS, _LP_VALUES = 64, 2000, 1 << 21


@dataclass(frozen=True, repr=False, eq=False)
class Concentration(Result):
    """The distribution of distances between different items, in the true metric."""

    mean: float
    std: float
    chavez_dimension: float  # mean² / (2 · variance)
    relative_contrast: float  # (farthest − nearest) / nearest for the median item, its duplicates aside
    nearest_ratio: float  # the median nearest distance, over the mean
    edges: Array  # of the histogram,
    shares: Array  # and the share of the pairs in each bin
    epsilons: Array  # the concentration function: how far from the median distance to a pivot,
    alphas: Array  # and the share of the items that lie further than that, on the fuller side
    contrast_by_p: dict[float, float] | None  # under each Lp distance, on a smaller sample; needs coordinates
    n_sampled: int  # the items that contrasts were taken among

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
        """Draw the histogram on these Matplotlib axes, or on new ones, and return them."""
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
    metric_params: Mapping[str, Any] | None = None,
    workers: int = -1,
    rng: Seed = 0,
) -> Concentration:
    """How far distances bunch around their mean. Under cosine they are chords, √(2·(1 − similarity)).

    `data` is whatever `Index` takes, or an `Index`. The mean and deviation are exact up to 2,000 items, and
    otherwise come from 400,000 random pairs; under a Python function, 200 items and 20,000 pairs.
    """
    subject, generator = Subject.of(data, metric, metric_params, workers), np.random.default_rng(rng)
    subject.require(3, "Concentration")
    if len(subject) <= subject.afford(2000, 200):
        left, right = np.triu_indices(len(subject), 1)
    else:
        left = generator.integers(len(subject), size=subject.afford(400_000, 20_000))
        right = (left + generator.integers(1, len(subject), size=len(left))) % len(subject)
    distances = subject.distances(left, right)
    part = subject.thinned(subject.afford(20_000, 1000), generator)
    rows = _rows(part, subject.afford(200, 32), generator)
    if not distances.any() or not rows.any():
        raise NotApplicableError("Concentration needs items that differ, and these are all equal.")

    mean = float(distances.mean())
    std = mean * float(np.std(distances / mean))
    nearest, _ = _extremes(rows)
    epsilons, alphas = _concentration_function(rows)
    edges = _bin_edges(distances)
    return Concentration(
        mean=mean,
        std=std,
        chavez_dimension=(mean / std) ** 2 / 2 if std else math.inf,
        relative_contrast=_contrast(rows),
        nearest_ratio=float(np.median(nearest)) / mean,
        edges=edges,
        shares=np.histogram(distances, edges)[0] / len(distances),
        epsilons=epsilons,
        alphas=alphas,
        contrast_by_p=_contrast_by_p(part, generator),
        n_sampled=len(part),
    )


def _rows(subject: Subject, queries: int, rng: np.random.Generator) -> Array:
    """From some items to all the others."""
    centers, others = subject.sample(queries, rng)[:, np.newaxis], np.arange(len(subject) - 1)
    return subject.distances(centers, others + (others >= centers))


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
    """A bin for each value where they are few. A far outlier gets none: it would flatten the picture."""
    top = min(distances.max(), 2 * np.quantile(distances, 0.99)) or distances.max()
    some = np.sort(distances[:20_000][distances[:20_000] <= top])
    edges = shell_edges(some[np.newaxis]) if len(some) > _BINS else None
    if edges is not None and len(edges) <= _BINS:
        return np.r_[max(2 * some[0] - edges[1], 0), edges[1:]]
    return np.linspace(min(distances.min(), 0.9 * top), top, _BINS + 1)


def _contrast_by_p(subject: Subject, rng: np.random.Generator) -> dict[float, float] | None:
    if not isinstance(subject.space, Vectors):
        return None
    points = subject.coordinates(
        subject.sample(min(_LP_ITEMS, max(_LP_VALUES // subject.space.width, 100)), rng)
    )
    seed = rng.integers(2**32)  # the same queries under each
    return {
        p: _contrast(_rows(subject.of_points(points, p), _LP_QUERIES, np.random.default_rng(seed)))
        for p in _POWERS
    }
