"""Ceruti et al. (2014), "DANCo: an intrinsic dimensionality estimator exploiting angle and norm
concentration", Pattern Recognition 47."""

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.special import i0e, i1e

from uncurse import datasets
from uncurse._native import Array
from uncurse.measures.dimension.neighborhoods import Neighborhoods, cosines, likeliest
from uncurse.measures.subject import NotApplicableError

EXTRA_NEIGHBORS = 1
_BALLS = np.unique(np.geomspace(1, 1024, 21).round().astype(int))
_BALL_CENTERS = 1000
_MOST_ITEMS = 20_000  # as each ball has as many
_TRIMMED = 0.02  # at the end of a curve all angles are 0, and their concentration has no bound


def estimate(near: Neighborhoods, *, k: int = 10) -> float:
    """Find the dimension of the simulated ball whose distances and angles diverge least from the data's."""
    if len(near.subject) > _MOST_ITEMS:
        part = near.subject.thinned(_MOST_ITEMS, near.rng)
        near = Neighborhoods(part, np.arange(len(part)), k + 1, near.rng)
    observed, simulated = _summary(near, k), []
    for dimension in _BALLS:
        ball = near.subject.of_points(datasets.ball(len(near.subject), dimension, rng=near.rng).data)
        simulated.append(
            _summary(Neighborhoods(ball, ball.sample(_BALL_CENTERS, near.rng), k + 1, near.rng), k)
        )
        if (
            len(simulated) > 2
            and _divergences(observed, np.array(simulated), k).argmin() < len(simulated) - 2
        ):
            candidates = np.geomspace(1, dimension, 1000)
            between = PchipInterpolator(_BALLS[: len(simulated)], simulated)(candidates)
            return candidates[_divergences(observed, between, k).argmin()]
    raise NotApplicableError(f"danco finds more than {_BALLS[-3]} dimensions, which is beyond its reach.")


def _summary(near: Neighborhoods, k: int) -> Array:
    """Compute the likeliest dimension of the distances alone, and the mean von Mises fit of the angles."""
    distances = near.distances(k + 1)
    logs = np.log(distances[:, 0] / distances[:, -1])
    logs = logs[logs < 0]
    by_distance = likeliest(lambda d: len(logs) / d + np.sum(logs * (1 - (k - 1) / np.expm1(-d * logs))))
    means, concentrations = near.map(_von_mises, k).T
    highest = np.quantile(concentrations, 1 - _TRIMMED)
    return np.array([by_distance, means.mean(), concentrations[concentrations <= highest].mean()])


def _von_mises(radii: Array, between: Array) -> Array:
    cosine = cosines(radii, between)
    resultant = cosine.mean(axis=1) + 1j * np.sqrt(1 - cosine**2).mean(axis=1)
    length = np.minimum(np.abs(resultant), 1 - 1e-9)
    concentration = length * (2 - length**2) / (1 - length**2)  # Banerjee et al. (2005)
    # The authors' arctangent, which folds an obtuse mean back.
    return np.column_stack([np.arctan(resultant.imag / resultant.real), concentration])


def _divergences(observed: Array, references: Array, k: int) -> Array:
    """Add the Kullback–Leibler divergences of the distances and of the angles, for each reference."""
    (dimension, mean, concentration), (dimensions, means, concentrations) = observed, references.T
    # Under the observed dimension, (r₁ / rₖ₊₁)^d follows Beta(1, k): average over its quantiles.
    volumes = 1 - (1 - (np.arange(512) + 0.5) / 512) ** (1 / k)
    ratios = (dimensions / dimension)[:, np.newaxis]
    log_odds = (k - 1) * np.log((1 - volumes) / (1 - volumes**ratios)) + (1 - ratios) * np.log(volumes)
    of_distances = (log_odds - np.log(ratios)).mean(axis=1)
    of_angles = np.log(i0e(concentrations) / i0e(concentration)) + concentrations - concentration
    of_angles += (
        i1e(concentration) / i0e(concentration) * (concentration - concentrations * np.cos(mean - means))
    )
    return of_distances + of_angles
