"""How many directions some groups of points span, from the distances within each group."""

from typing import NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse.measures.dimension.neighborhoods import centered_products

FLOOR = 1e-6  # of the largest eigenvalue: above what float32 distances leave
_THRESHOLDS = np.array([0.6, 0.4, 0.25, 0.15, 0.08, 0.04, 0.02, 8e-3, 2e-3, 3e-4, 1e-5])
_PLACES = np.array([1, 2, 3, 4, 6, 8, 11, 15, 21, 30, 44, 62, 100, 160])


class Spectrum(NamedTuple):
    readings: Array
    clues: Array
    typical: Array  # the eigenvalues' geometric means, over the largest
    largest: float  # that eigenvalue, as a variance


def spectrum(between: Array, size: int) -> Spectrum:
    """Describe groups of `size` items, or of fewer where the data has no more."""
    products = centered_products(between)
    signed = np.linalg.eigvalsh(products)[:, ::-1]
    largest = np.maximum(signed[:, :1], 1e-300)
    signed = signed / largest
    values = np.maximum(signed[:, :-1], 0) + FLOOR / 10
    typical = np.exp(np.log(values + FLOOR).mean(axis=0))
    noise = np.median(values, axis=1, keepdims=True)
    above_noise = [participation(np.maximum(values - times * noise, 1e-9)).mean() for times in (1, 2.5)]

    # The mean squared cosine about the group's mean is 1/d + 1/size, however unequal the lengths.
    lengths = np.sqrt(np.maximum(np.diagonal(products, axis1=1, axis2=2), 1e-12))
    directions = np.minimum((products / lengths[:, :, np.newaxis] / lengths[:, np.newaxis]) ** 2, 1)
    points = between.shape[1]
    crossing = (directions.sum(axis=(1, 2)) - points) / (points * (points - 1)) - 1 / (points - 1) ** 2

    places, heights = cliffs(typical)
    spread = np.quantile(participation(values), [0.15, 0.5, 0.85] if len(between) > 1 else [0.5])
    negative = np.maximum(-signed, 0).sum(axis=1) / values.sum(axis=1)
    clues = [
        *np.log(typical[np.minimum(_PLACES[size - 1 > _PLACES], len(typical) - 1)]),
        *heights,
        np.log(negative.mean() + 1e-4),
        np.log(np.mean(lengths.std(axis=1) / lengths.mean(axis=1)) + 1e-3),
    ]
    readings = [*counts(values), *spread, *above_noise, log_inverse(crossing).mean(), *places]
    return Spectrum(np.array(readings), np.array(clues), typical, np.exp(np.log(largest).mean()) / points)


def log_inverse(values: Array) -> Array:
    return -np.log(np.maximum(values, 1e-4))


def counts(values: Array, thresholds: Array = _THRESHOLDS) -> Array:
    """Count, softly, the eigenvalues above each threshold. Return the logarithms' means over the groups."""
    ratios = np.square(np.square(values[..., np.newaxis] / thresholds))
    return np.log(np.maximum((ratios / (1 + ratios)).sum(axis=1), 0.5)).mean(axis=0)


def participation(values: Array) -> Array:
    return np.log(values.sum(axis=1) ** 2 / (values**2).sum(axis=1))


def cliffs(typical: Array, floors: tuple[float, ...] = (0.3, 0.03, 3e-3, 1e-5)) -> Array:
    """Return the logarithms of where a spectrum drops most above each floor, and of how far it drops."""
    logs = np.log(typical + np.array(floors)[:, np.newaxis])
    drops = -np.diff(logs)[:, : max(len(typical) * 7 // 8 - 1, 1)]  # any sample's last eigenvalues drop
    places = np.arange(1, drops.shape[1] + 1)
    drops = np.maximum(drops, 0) * np.sqrt(places) + 1e-3
    weights = (drops / drops.max(axis=1, keepdims=True)) ** 8
    return np.array([weights @ np.log(places) / weights.sum(axis=1), np.log(drops.max(axis=1))])
