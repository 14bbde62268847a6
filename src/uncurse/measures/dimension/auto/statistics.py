"""Statistics that no rotation, shift or change of units moves.

Some are *readings*: the logarithm of a dimension, each right for some kind of data. The rest are *clues*
to which reading to trust.
"""

from typing import NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import serial_blas
from uncurse.measures.dimension.neighborhoods import Neighborhoods, centered_products, cosines
from uncurse.measures.dimension.ties import tied_share

_CENTERS = 48  # whose neighbours are also measured against each other
_LANDMARKS = 256
_FLOOR = 1e-6  # of the largest eigenvalue: above what float32 distances leave
_THRESHOLDS = np.array([0.6, 0.4, 0.25, 0.15, 0.08, 0.04, 0.02, 8e-3, 2e-3, 3e-4, 1e-5])
_PLACES = np.array([1, 2, 3, 4, 6, 8, 11, 15, 21, 30, 44, 62, 100, 160])
_RANKS = 2 ** np.arange(7)


class Statistics(NamedTuple):
    readings: Array
    clues: Array

    @property
    def log_rank(self) -> float:
        """The logarithm of the whole data's rank. It is the landmarks' count, ninth from the last reading."""
        return float(self.readings[-9]) if self.readings[-9] < np.log(0.9 * _LANDMARKS) else np.inf


def describe(levels: list[Neighborhoods], rng: np.random.Generator) -> Statistics:
    fine, middle, coarse = levels[-3:]
    landmarks = fine.subject.between(fine.subject.sample(_LANDMARKS, rng))
    unit = np.median(landmarks[landmarks > 0])
    remoteness = np.median(landmarks, axis=1)
    inside = remoteness <= 5 * np.median(remoteness)
    landmarks = landmarks[np.ix_(inside, inside)] / unit

    with serial_blas:
        parts = [_growth(level, unit) for level in (fine, middle, coarse)]
        parts += _shapes(fine, (8, 22, 56), rng) + _shapes(middle, (56,), rng) + _shapes(coarse, (56,), rng)
        parts.append(_spectrum(landmarks[np.newaxis], _LANDMARKS))
    spread = np.quantile(landmarks[landmarks > 0], [0.01, 0.1, 0.9, 0.99])
    whole = np.log([len(fine.subject), min(len(fine.subject), 64), *spread, np.std(remoteness / unit) + 1e-3])
    return Statistics(
        np.concatenate([part.readings for part in parts]),
        np.concatenate([whole, *(part.clues for part in parts)]),
    )


def _log_inverse(values: Array) -> Array:
    return -np.log(np.maximum(values, 1e-4))


def _growth(level: Neighborhoods, unit: float) -> Statistics:
    """Measure how fast the count of neighbours grows with the radius, and how evenly across the data."""
    logs = np.log(np.maximum(level.distances(level.k) / unit, 1e-30))
    ranks = np.minimum(_RANKS, level.k)
    lower = np.minimum(ranks[:-1], ranks[1:] // 2)
    harmonic = np.cumsum(1 / np.arange(1, level.k + 1)) - 1 / np.arange(1, level.k + 1)
    steps = (logs[:, ranks[1:] - 1] - logs[:, lower - 1]).mean(axis=0)
    readings = [_log_inverse(steps / (harmonic[ranks[1:] - 1] - harmonic[lower - 1]))]
    clues = [np.array([tied_share(level.graph.distances)])]
    for k in ranks[[3, 6]]:
        local = _log_inverse((logs[:, k - 1 : k] - logs[:, : k - 1]).mean(axis=1))
        radii = logs[:, k - 1] - np.median(logs[:, k - 1])
        readings.append(np.quantile(local, [0.1, 0.5, 0.9]))
        width = radii.std() + 1e-3
        slope = np.mean(radii * (local - local.mean())) / width
        tails = np.quantile(radii, [0.05, 0.95]) / width
        clues.append(np.array([np.median(logs[:, k - 1]), np.log(width), slope, *tails]))

    # Noise in many coordinates adds a constant to squared distances, which their differences lack.
    squares = np.exp(2 * (logs[:, ranks - 1] - logs[:, -1:]))
    rises = np.mean(np.diff(squares) / (squares[:, -1:] - squares[:, :1] + 1e-9), axis=0)
    clues.append(np.diff(np.log(rises + 1e-4)))
    return Statistics(np.concatenate(readings), np.concatenate(clues))


def _shapes(level: Neighborhoods, sizes: tuple[int, ...], rng: np.random.Generator) -> list[Statistics]:
    """Measure the spectra of neighbourhoods of these sizes, and the angles at their centres."""
    graph = level.graph.first(max(sizes))
    rows = rng.permutation(len(graph.centers))[:_CENTERS]
    unit = graph.distances[rows, -1:]
    radii = np.maximum(graph.distances[rows] / unit, 1e-30)
    between = level.subject.between(graph.ids[rows]) / unit[:, np.newaxis]
    shapes = []
    for size in sizes:
        near = between[:, :size, :size]
        angles = cosines(radii[:, :size], near)
        readings, clues = _spectrum(near, size)
        means = angles.mean(axis=1)
        readings = np.r_[readings, _log_inverse(angles.var(axis=1)).mean()]
        shapes.append(Statistics(readings, np.r_[clues, means.mean(), means.std()]))
    return shapes


def _spectrum(between: Array, size: int) -> Statistics:
    """Measure how many directions some groups of points span. A group has `size` items, if enough exist."""
    products = centered_products(between)
    signed = np.linalg.eigvalsh(products)[:, ::-1]
    signed = signed / np.maximum(signed[:, :1], 1e-300)
    values = np.maximum(signed[:, :-1], 0) + _FLOOR / 10
    logs = np.log(values + _FLOOR)
    typical = np.exp(logs.mean(axis=0))

    ratios = (values[..., np.newaxis] / _THRESHOLDS) ** 4
    counts = np.log(np.maximum((ratios / (1 + ratios)).sum(axis=1), 0.5)).mean(axis=0)
    participation = _participation(values)
    noise = np.median(values, axis=1, keepdims=True)
    above_noise = [_participation(np.maximum(values - times * noise, 1e-9)).mean() for times in (1, 2.5)]

    # The mean squared cosine about the group's mean is 1/d + 1/size, however unequal the lengths.
    lengths = np.sqrt(np.maximum(np.diagonal(products, axis1=1, axis2=2), 1e-12))
    directions = np.minimum((products / lengths[:, :, np.newaxis] / lengths[:, np.newaxis]) ** 2, 1)
    points = between.shape[1]
    crossing = (directions.sum(axis=(1, 2)) - points) / (points * (points - 1)) - 1 / (points - 1) ** 2

    cliffs = [_cliff(np.log(typical + floor)) for floor in (0.3, 0.03, 3e-3, 1e-5)]
    spread = np.quantile(participation, [0.15, 0.5, 0.85]) if size < _LANDMARKS else participation
    readings = [
        *counts,
        *spread,
        *above_noise,
        _log_inverse(crossing).mean(),
        *(place for place, _ in cliffs),
    ]
    negative = np.maximum(-signed, 0).sum(axis=1) / values.sum(axis=1)
    clues = [
        *np.log(typical[np.minimum(_PLACES[size - 1 > _PLACES], len(typical) - 1)]),
        *(height for _, height in cliffs),
        np.log(negative.mean() + 1e-4),
        np.log(np.mean(lengths.std(axis=1) / lengths.mean(axis=1)) + 1e-3),
    ]
    return Statistics(np.array(readings), np.array(clues))


def _participation(values: Array) -> Array:
    return np.log(values.sum(axis=1) ** 2 / (values**2).sum(axis=1))


def _cliff(logs: Array) -> tuple[float, float]:
    """Return the logarithms of where a spectrum drops most, and of how far it drops."""
    drops = -np.diff(logs)[: max(len(logs) * 7 // 8 - 1, 1)]  # any sample's last eigenvalues drop
    places = np.arange(1, len(drops) + 1)
    drops = np.maximum(drops, 0) * np.sqrt(places) + 1e-3
    weights = (drops / drops.max()) ** 8
    return weights @ np.log(places) / weights.sum(), np.log(drops.max())
