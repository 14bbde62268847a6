"""From the calibrated belief and the profile to a value, an interval and a verdict."""

import math
from dataclasses import replace

import numpy as np

from uncurse._native import Array
from uncurse.measures.dimension.auto.levels import MOST_CALIBRATED, survey
from uncurse.measures.dimension.auto.network import believe
from uncurse.measures.dimension.auto.profile import profile_of
from uncurse.measures.dimension.auto.statistics import describe
from uncurse.measures.dimension.result import Dimension, Profile
from uncurse.measures.results import figure
from uncurse.measures.subject import Subject

_HIGHEST = 800  # the simulations end not far above
_ITEMS_A_DIMENSION = 3
_NARROWEST = 0.03  # of the value, either side
_DOUBTFUL = 0.2, 0.5  # as the chance of no dimension rises through these, the profile takes over
_ONE_SIDED = 0.65  # the 5% quantile's depth over the 2.5% one's, with room to spare in the simulations
_FLAT = 1.25  # the most that a plateau rises


def judge(subject: Subject, counted: Dimension, rng: np.random.Generator) -> Dimension:
    levels = survey(subject, rng)
    statistics = describe(levels, rng)
    belief, profile = believe(statistics), profile_of(levels)
    _, noisy, tapering = belief.kinds[0]
    calibrated = _within_rank(belief.middle[0], belief.low[0], belief.high[0], statistics.log_rank)
    finer = profile.dimensions[profile.neighbors <= 8]
    if len(subject) > MOST_CALIBRATED and finer.max() < min(
        _FLAT * finer.min(), np.exp(belief.low[0]) / _FLAT
    ):
        calibrated, noisy, tapering = (
            _read_off(finer, 1.05),
            0,
            0,
        )  # so many items unwind what fewer could not
    elif _is_unexplained(profile.dimensions, np.exp(belief.middle[0])):
        tapering = 1

    # With no true dimension to aim at, the useful one is that at the scale of neighbours.
    share = np.interp(tapering, _DOUBTFUL, (0, 1))
    nearby = profile.dimensions[profile.neighbors <= 64]
    value, low, high = np.exp((1 - share) * calibrated + share * _read_off(nearby, _FLAT)).tolist()
    low, high = min(low, value / (1 + _NARROWEST)), max(high, value * (1 + _NARROWEST))
    result = replace(counted, value=value, interval=(low, high), profile=profile)

    if value > min(_HIGHEST, len(subject) / _ITEMS_A_DIMENSION):
        verdict = f"too few points, so a lower bound: {len(subject):,} items cannot show all its directions."
        return replace(result, interval=(low, math.inf), kind="lower bound", verdict=verdict)
    if share > 0.5:
        return replace(result, kind="no plateau", verdict=_no_plateau(profile))
    if noisy > 0.5 and (scale := _noise_scale(profile, value)) is not None:
        verdict = (
            f"noise below distance {figure(scale)}: the nearest neighbours alone would say "
            f"{figure(profile.dimensions[0])}. The estimate is that of the shape beneath the noise."
        )
        return replace(result, kind="noise", verdict=verdict, noise_scale=scale)
    if high > _FLAT**3 * low:
        return replace(result, kind="no plateau", verdict=_no_plateau(profile))
    return replace(result, kind="stable", verdict="stable: one dimension explains the neighbourhoods.")


def _within_rank(middle: float, low: float, high: float, rank: float) -> Array:
    """Data has no more dimensions than it spans. An interval with a sure top can risk more below."""
    if not low < rank < high:
        return np.array([middle, low, high])
    return np.array([min(middle, rank), min(middle, rank) - _ONE_SIDED * (middle - low), rank])


def _read_off(dimensions: Array, margin: float) -> Array:
    """Return the logarithms of the dimensions' middle, and of their range with a margin."""
    return np.log([np.median(dimensions), dimensions.min() / margin, dimensions.max() * margin])


def _is_unexplained(dimensions: Array, value: float) -> bool:
    """Only noise can hide a dimension far below the whole profile, and noise fades with scale."""
    return bool(1.5 * value < dimensions.min() and dimensions[-1] > 2 * dimensions[0])


def _no_plateau(profile: Profile) -> str:
    extremes = sorted([profile.dimensions.argmin(), profile.dimensions.argmax()])
    first, last = (
        f"{figure(profile.dimensions[end])} at distance {figure(profile.radii[end])}" for end in extremes
    )
    return f"no plateau: it is {first}, and {last}, so no single number is the dimension."


def _noise_scale(profile: Profile, value: float) -> float | None:
    """Find the distance where the profile comes down to the estimate, or None if noise does not lift it."""
    excess = profile.dimensions / value
    if excess[:2].min() < _FLAT:
        return None
    return float(profile.radii[np.argmax(excess <= max(_FLAT, excess.min()))])
