"""Statistics that no rotation, shift or change of units moves.

Some are *readings*: the logarithm of a dimension, each right for some kind of data. The rest are *clues*
to which reading to trust.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import digamma

from uncurse._native import Array
from uncurse._native.threads import serial_blas
from uncurse.measures.dimension.auto import spectra
from uncurse.measures.dimension.auto.levels import Centers, Level, Survey, evenly
from uncurse.measures.dimension.auto.spectra import Spectrum, log_inverse
from uncurse.measures.dimension.neighborhoods import centered_products, cosines
from uncurse.measures.dimension.ties import tied_share

LANDMARKS = 256
_RANKS = 2 ** np.arange(7)
_FEW_THRESHOLDS = np.array([0.4, 0.15, 0.04])

Part = tuple[Array, Array]  # readings and clues


class Statistics(NamedTuple):
    readings: Array
    clues: Array
    spectra: list[Array]  # the typical eigenvalues of neighbourhoods, smallest first, and of the whole
    denoised: Array  # the dimension by the growth of distances, in the directions that stand above the noise


def describe(survey: Survey, centers: int = Centers().spectra) -> Statistics:
    _, fine, middle, coarse = survey
    subject = fine.search.subject
    landmarks = subject.between(fine.search.centers[evenly(fine.search, LANDMARKS)])
    unit = np.median(landmarks[landmarks > 0])
    remoteness = np.median(landmarks, axis=1)
    inside = remoteness <= 5 * np.median(remoteness)
    landmarks = landmarks[np.ix_(inside, inside)] / unit

    with serial_blas:
        shapes = _shapes(fine, (8, 22, 56), centers, unit)
        shapes += [_shapes(level, (56,), centers, unit)[0] for level in (middle, coarse)]
        shapes.append(spectra.spectrum(landmarks[np.newaxis], LANDMARKS))
        denoised = list(_denoised(landmarks))
    spread = np.quantile(landmarks[landmarks > 0], [0.01, 0.1, 0.9, 0.99])
    whole = np.log([len(subject), min(len(subject), 64), *spread, np.std(remoteness / unit) + 1e-3])
    parts = [
        (np.empty(0), np.r_[whole, tied_share(fine.search.graph.distances)]),
        *(_growth(level, unit) for level in (fine, middle, coarse)),
        *(shape[:2] for shape in shapes),
        *(_rise(shapes[near], shapes[far]) for near, far in ((2, 3), (3, 4), (2, 5))),
        *denoised,
    ]
    readings, clues = map(np.concatenate, zip(*parts, strict=True))
    return Statistics(
        readings, clues, [shape.typical for shape in shapes], np.exp([part[0][1] for part in denoised])
    )


def _exponents(logs: Array, ranks: Array, inner: Array, outer: Array) -> Array:
    """Read the dimension from how the logarithms of distances grow between pairs of places."""
    steps = (logs[:, outer - 1] - logs[:, inner - 1]).mean(axis=0)
    return log_inverse(steps / (digamma(ranks[outer - 1]) - digamma(ranks[inner - 1])))


def _growth(level: Level, unit: float) -> Part:
    """Measure how fast the count of neighbours grows with the radius, and how evenly across the data."""
    logs = np.log(np.maximum(level.distances / unit, 1e-30))
    places = np.minimum(_RANKS, len(level.ranks))
    inner = np.minimum(places[:-1], places[1:] // 2)
    readings, clues = [_exponents(logs, level.ranks, np.r_[inner, 1, 2], places[[*range(1, 7), 4, 6]])], []
    for k in places[[3, 6]]:
        expected = np.mean(digamma(level.ranks[k - 1]) - digamma(level.ranks[: k - 1]))
        local = log_inverse((logs[:, k - 1 : k] - logs[:, : k - 1]).mean(axis=1) / expected)
        radii = logs[:, k - 1] - np.median(logs[:, k - 1])
        readings.append(np.quantile(local, [0.1, 0.5, 0.9]))
        width = radii.std() + 1e-3
        slope = np.mean(radii * (local - local.mean())) / width
        tails = np.quantile(radii, [0.05, 0.95]) / width
        clues.append(np.array([np.median(logs[:, k - 1]), np.log(width), slope, *tails]))

    # Noise in many coordinates adds a constant to squared distances, which their differences lack.
    squares = np.exp(2 * (logs[:, places - 1] - logs[:, -1:]))
    rises = np.mean(np.diff(squares) / (squares[:, -1:] - squares[:, :1] + 1e-9), axis=0)
    clues.append(np.diff(np.log(rises + 1e-4)))
    return np.concatenate(readings), np.concatenate(clues)


def _shapes(level: Level, sizes: tuple[int, ...], centers: int, unit: float) -> list[Spectrum]:
    """Measure the spectra of neighbourhoods of these sizes, and the angles at their centres."""
    search = level.search
    chosen = np.ix_(evenly(search, centers), level.ranks[: max(sizes)] - 1)
    reach = search.graph.distances[chosen][:, -1:]
    radii = np.maximum(search.graph.distances[chosen] / reach, 1e-30)
    between = search.subject.between(search.graph.ids[chosen]) / reach[:, np.newaxis]
    shapes = []
    for size in sizes:
        near = between[:, :size, :size]
        angles = cosines(radii[:, :size], near)
        readings, clues, typical, largest = spectra.spectrum(near, size)
        means = angles.mean(axis=1)
        readings = np.r_[readings, log_inverse(angles.var(axis=1)).mean()]
        largest *= np.exp(2 * np.log(reach / unit).mean())
        shapes.append(Spectrum(readings, np.r_[clues, means.mean(), means.std()], typical, largest))
    return shapes


def _rise(near: Spectrum, far: Spectrum) -> Part:
    """Count the eigenvalues that grow with the scale. Those of noise, white or not, stay as they are."""
    count = min(len(near.typical), len(far.typical))
    rises = np.maximum(far.typical[:count] - near.typical[:count] * near.largest / far.largest, 1e-6)
    values = np.sort(rises)[np.newaxis, ::-1] / rises.max()
    places, heights = spectra.cliffs(values[0], (0.2, 0.02))
    readings = np.r_[spectra.counts(values, _FEW_THRESHOLDS), spectra.participation(values), places]
    return readings, np.r_[heights, np.log(rises.max())]


def _denoised(landmarks: Array) -> Iterator[Part]:
    """Describe the landmarks within the directions that stand above the noise, and the strongest of those."""
    products = centered_products(landmarks)
    np.fill_diagonal(products, products.diagonal().mean())  # noise adds to each length, and unequally
    values, vectors = np.linalg.eigh(products)
    low, middle, high = np.quantile(values, [0.25, 0.5, 0.75])
    values, vectors = np.maximum(values[::-1] - middle, 1e-12), vectors[:, ::-1]
    places = np.minimum([2, 4, 16, 64], np.arange(len(values) - 4, len(values)).clip(1))
    for floor in (0.002, 0.06):
        rank = max(int(np.sum(values > max(3 * (high - low), floor * values[0]))), 1)
        points = vectors[:, :rank] * np.sqrt(values[:rank] / values[0])
        distances = cdist(points, points)
        logs = np.log(np.sort(distances, axis=1)[:, 1:] + 1e-9)
        growth = _exponents(logs, np.arange(1, len(values)), np.r_[1, places[:3]][[0, 1, 3]], places[1:])
        groups = np.argsort(distances[:: -(-len(values) // 24)], axis=1, kind="stable")[:, :24]
        between = distances[groups[:, :, np.newaxis], groups[:, np.newaxis]]
        typical = spectra.spectrum(between / (between.max(axis=(1, 2), keepdims=True) + 1e-30), 24).typical
        place, height = spectra.cliffs(typical, (0.1, 0.01))
        readings = np.r_[growth, np.log(rank), spectra.counts(typical[np.newaxis], _FEW_THRESHOLDS), place]
        yield readings, np.r_[height, np.log(values[:rank].sum() / np.trace(products) + 1e-4)]
