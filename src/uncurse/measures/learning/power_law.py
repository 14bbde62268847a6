"""Extrapolates a loss that falls as floor + a·n^(−b), and says how sure that is.

A few points hardly tell a floor from a slower fall. So every pair (floor, b) on a grid is weighed by how well
it fits, and by how near b is to what the intrinsic dimension suggests.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from uncurse._native import Array

_RANGE = 40  # smaller sizes than the largest over this say little about larger ones
_SMOOTHNESS = 0.015  # how far the logarithm of a real curve strays from the law, for each e-fold of size
_DRIFT = 0.12  # and by what share its fall may change beyond the data
_FLOORS, _DRAWS = 100, 801


class PowerLaw(NamedTuple):
    """Equally likely curves: level · (floor + (1 − floor) · (n / size)^(−exponent))."""

    size: float
    levels: Array
    floors: Array
    exponents: Array

    def losses(self, n: float) -> Array:
        return self.levels * (self.floors + (1 - self.floors) * (n / self.size) ** -self.exponents)

    @property
    def floor(self) -> float:
        return float(np.median(self.levels * self.floors))

    def size_for(self, loss: float) -> float:
        """Find the size at which the median curve reaches the loss, or infinity if it never does."""
        with np.errstate(divide="ignore", over="ignore"):
            share = np.maximum(loss / self.levels - self.floors, 0) / (1 - self.floors)
            return (
                float(np.median(self.size * share ** (-1 / self.exponents)))
                if loss > self.floor
                else math.inf
            )


def fit(
    sizes: Array, losses: Array, standard_errors: Array, expected_exponent: float, floorless: float
) -> PowerLaw:
    """Fit the law to positive `losses`, whose logarithms have the `standard_errors`.

    `floorless` is the chance, before the data is seen, that there is no floor at all.
    """
    kept = sizes >= min(sizes[-1] / _RANGE, sizes[-2])
    spans = np.log(sizes[kept] / sizes[-1])
    logs = np.log(losses[kept])
    standard_errors = standard_errors[kept]
    shares = np.linspace(0, 0.995, _FLOORS + 1)
    deviations = ndtri((np.arange(101) + 0.5) / 101)
    floors, exponents = (
        axis.ravel() for axis in np.meshgrid(shares, expected_exponent * np.exp(0.6 * deviations))
    )
    shapes = np.log(floors[:, None] + (1 - floors[:, None]) * np.exp(-exponents[:, None] * spans))

    # The same queries serve every size, so much of their error moves the whole curve.
    deviations = _SMOOTHNESS**2 * np.minimum.outer(-spans, -spans) * np.outer(1 - spans, 1 - spans) ** 0.5
    precision = np.linalg.inv(np.diag(standard_errors**2 / 3) + deviations)
    weights = precision.sum(axis=0)
    offsets = (logs - shapes) @ weights / weights.sum()
    residuals = logs - shapes - offsets[:, None]
    misfits = np.einsum("ij,jk,ik->i", residuals, precision, residuals)
    misfits /= max(misfits.min() / len(spans), 1)  # a curve that fits no law leaves more laws open
    chances = np.cumsum(
        np.exp((misfits.min() - misfits) / 2) * np.where(floors, (1 - floorless) / _FLOORS, floorless)
    )
    drawn = np.searchsorted(chances, (np.arange(_DRAWS) + 0.5) / _DRAWS * chances[-1])

    rng, normal = np.random.default_rng(0), ndtri((np.arange(_DRAWS) + 0.5) / _DRAWS)
    # The curves start from the last measurement, so that more data never seems to raise the error.
    levels = np.exp(np.minimum(offsets[drawn], logs[-1]) + standard_errors[-1] * rng.permutation(normal))
    return PowerLaw(
        float(sizes[-1]), levels, floors[drawn], exponents[drawn] * np.exp(_DRIFT * rng.permutation(normal))
    )
