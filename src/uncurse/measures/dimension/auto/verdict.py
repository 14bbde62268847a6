"""From the calibrated belief and the profile to a value, an interval and a verdict."""

import math
from dataclasses import replace

import numpy as np

from uncurse._native import Array
from uncurse.measures.dimension.auto.evidence import AGREE, FINELY_TOLD, FLAT, Evidence
from uncurse.measures.dimension.auto.levels import MOST_CALIBRATED
from uncurse.measures.dimension.auto.network import Belief
from uncurse.measures.dimension.auto.spectra import FLOOR
from uncurse.measures.dimension.auto.statistics import Statistics
from uncurse.measures.dimension.result import Dimension, Profile
from uncurse.measures.results import figure

_HIGHEST = 800  # the simulations end not far above
_ITEMS_A_DIMENSION = 3
STRETCHES = 1.5, 1.3, 1.0  # of the networks' own interval, by how many measurements agree
_MOST_IF_CONFIRMED = 0.2  # of the networks' own, in the logarithm
_WIDEST = 2.4  # from end to end, for an interval that still names one dimension
_DOUBTFUL = 0.3, 0.7  # as the chance of no dimension rises through these, the profile takes over
_MAY_BE_NOISY = 0.35  # the chance of noise
_DROWNED = 4  # times the denoised dimension, where the profile shows only noise


def judge(belief: Belief, statistics: Statistics, profile: Profile, items: int) -> Dimension:
    evidence = Evidence.of(statistics, profile)
    value, support = proposal(belief, evidence)
    low, high = interval(belief, value, support, evidence.rank)
    result = Dimension(value, "auto", items, 0, 0, (low, high), profile=profile, calibrated=True)
    _, noisy, tapering = belief.kinds

    finer = profile.dimensions[profile.neighbors <= 8]
    if items > MOST_CALIBRATED and finer.max() < min(FLAT * finer.min(), low / FLAT):
        # So many items unwind what the fewer that the networks see could not.
        return _stable(_as_measured(result, float(np.median(finer)), finer / 1.05, finer * 1.05))
    if (share := float(np.interp(tapering, _DOUBTFUL, (0, 1)))) > 0.5:
        result = _without_plateau(result, evidence, share)
    elif high > _WIDEST * low:
        verdict = "in doubt: the sample fits a wide range of dimensions, and does not tell them apart."
        ends = np.clip(
            [low, high],
            min(evidence.denoised, evidence.scales.min(), value) / 2,
            2 * max(evidence.scales.max(), value),
        )
        result = replace(_as_measured(result, value, ends, ends), kind="no plateau", verdict=verdict)
    elif support < 1 + (belief.novelty > 1) or _is_contradicted(
        result, evidence, is_noisy=noisy > _MAY_BE_NOISY
    ):
        result = _in_doubt(result, evidence, belief)
    elif noisy > 0.5 and (scale := _noise_scale(profile, value)) is not None:
        verdict = (
            f"noise below distance {figure(scale)}: the nearest neighbours alone would say "
            f"{figure(profile.dimensions[0])}. The estimate is that of the shape beneath the noise."
        )
        result = replace(
            result,
            kind="noise",
            verdict=verdict,
            noise_scale=scale,
            notes=_of_noise(statistics, profile, value),
        )
    else:
        result = _stable(result)
    if result.kind == "no plateau":  # what is not known to be noise may be real, so the range covers it
        ends = np.r_[result.bounds, np.median(evidence.nearby)]
        result = _as_measured(result, result.value, ends, ends)

    most = min(_HIGHEST, items / _ITEMS_A_DIMENSION)
    are_equidistant = evidence.scales.min() > max(4 * items, result.value) and not len(evidence.cliffs)
    if are_equidistant:
        result, low = _as_measured(result, float(items - 1), [most], [most]), most
    if result.value > most:
        verdict = f"too few points, so a lower bound: {items:,} items cannot show all its directions."
        least = min(result.bounds[0], low)
        return replace(
            result, interval=(least, math.inf), kind="lower bound", verdict=verdict, noise_scale=None
        )
    return result


def proposal(belief: Belief, evidence: Evidence) -> tuple[float, int]:
    """Return the networks' value, moved to a gap in the spectra where one fits; and its support."""
    low, value, high = np.exp([belief.low, belief.middle, belief.high]).tolist()
    value, is_noisy = min(value, float(evidence.rank)), bool(belief.kinds[1] > _MAY_BE_NOISY)
    gap = evidence.gap_near(value, AGREE, is_noisy=is_noisy)
    may_be_fraction = value < FINELY_TOLD and not is_noisy
    # A curved shape spans more directions than it has dimensions, so the last gap counts only if it is near.
    if gap and low <= gap <= high and not may_be_fraction and (gap < evidence.rank or gap < value + 0.4):
        value = float(gap)
    # Edges slow the growth, and nothing but more dimensions quickens it alike at every scale.
    if may_be_fraction and evidence.plateau and evidence.fine_growth > 1.05 * value:
        value = evidence.fine_growth
    elif evidence.plateau and not is_noisy and evidence.plateau > 0.94 * evidence.rank > value > 10:
        value = min(evidence.plateau, evidence.rank - 1)
    return value, evidence.support_for(value, is_noisy=is_noisy)


def interval(belief: Belief, value: float, support: int, rank: float) -> tuple[float, float]:
    """Widen the networks' interval by as much as new kinds of data need. No shape exceeds its rank."""
    spans = np.maximum([math.log(value) - belief.low, belief.high - math.log(value)], 0)
    if support == 2:
        spans = np.minimum(spans, _MOST_IF_CONFIRMED)
    below, above = np.exp(np.hypot(STRETCHES[support] * spans, belief.margins[support])).tolist()
    return value / below, min(value * above, max(float(rank), 1.03 * value))


def _is_contradicted(result: Dimension, evidence: Evidence, *, is_noisy: bool) -> bool:
    """Tell whether a plateau and a gap agree with each other, on a value outside the interval."""
    gap = None if evidence.plateau is None or is_noisy else evidence.gap_near(evidence.plateau, 1.1)
    return gap is not None and not result.bounds[0] <= gap <= result.bounds[1] and gap != evidence.rank


def _in_doubt(result: Dimension, evidence: Evidence, belief: Belief) -> Dimension:
    """Fall back to what was measured, with a range that covers the networks' value too."""
    (low, high), is_noisy = result.bounds, belief.kinds[1] > _MAY_BE_NOISY
    if is_noisy:
        measured, how = min(evidence.denoised, evidence.scales.min()), "above the noise, distances grow"
    else:
        measured, how = evidence.plateau or float(np.median(evidence.nearby)), "distances grow"
    # Edges and uneven density only slow the growth, while noise and bends quicken it.
    value = min(max(result.value, min(measured, evidence.scales.min())), 1.6 * evidence.nearby.max())
    value = measured if evidence.plateau and not is_noisy and measured < 2 * FINELY_TOLD else value
    unlike = "this data is unlike all that it was fitted on, and " * bool(belief.novelty > 1)
    verdict = (
        f"in doubt: the calibration suggests {figure(result.value)}, but {unlike}the measurements do not "
        f"confirm that: {how} as in {figure(measured)} dimensions."
    )
    result = _as_measured(
        result, value, [low, measured / 1.1, value / 1.1], [high, measured * 1.1, value * 1.1]
    )
    return replace(result, kind="no plateau", verdict=verdict)


def _as_measured(
    result: Dimension, value: float, lows: Array | list[float], highs: Array | list[float]
) -> Dimension:
    return replace(
        result, value=float(value), interval=(float(min(lows)), float(max(highs))), calibrated=False
    )


def _stable(result: Dimension) -> Dimension:
    low, high = result.bounds
    note = "The dimension is fractional, as that of an attractor, a rough path or a nested pattern is."
    notes = (note,) if result.value < FINELY_TOLD and math.ceil(low) > high else ()
    return replace(
        result, kind="stable", verdict="stable: one dimension explains the neighbourhoods.", notes=notes
    )


def _without_plateau(result: Dimension, evidence: Evidence, share: float) -> Dimension:
    """With no true dimension to aim at, the useful one is that at the scale of neighbours."""
    assert result.profile is not None
    nearby, profile = evidence.nearby, result.profile
    typical = float(np.median(nearby))
    ends = sorted([profile.dimensions.argmin(), profile.dimensions.argmax()])
    first, last = (
        f"{figure(profile.dimensions[end])} at distance {figure(profile.radii[end])}" for end in ends
    )
    verdict = f"no plateau: it is {first}, and {last}, so no single number is the dimension."
    lows, highs = [nearby.min() / FLAT], [nearby.max() * FLAT]
    if nearby.min() > _DROWNED * max(evidence.denoised, result.value):
        typical, lows = max(evidence.denoised, result.value), [evidence.denoised / FLAT]
        verdict += (
            f" Most of that is noise: the directions that stand above it show {figure(evidence.denoised)}."
        )
    value = result.value ** (1 - share) * typical**share
    result = _as_measured(result, value, [*lows, value / FLAT], [*highs, value * FLAT])
    return replace(result, kind="no plateau", verdict=verdict)


def _noise_scale(profile: Profile, value: float) -> float | None:
    """Find the distance where the profile comes down to the estimate, or None if noise does not lift it."""
    excess = profile.dimensions / value
    if excess[:2].min() < FLAT:
        return None
    return float(profile.radii[np.argmax(excess <= max(FLAT, excess.min()))])


def _of_noise(statistics: Statistics, profile: Profile, value: float) -> tuple[str, ...]:
    """Tell whether the noise is correlated, from the floor of the whole data's spectrum."""
    floor = statistics.spectra[-1][statistics.spectra[-1] > 3 * FLOOR]
    if len(floor) < max(24, 6 * value) or profile.dimensions[0] < 1.5 * value:  # bends may make that floor
        return ()
    # Under white noise, sampling alone spreads the middle of the floor so far (Marchenko and Pastur).
    crowding = len(floor) / len(statistics.spectra[-1])
    expected = 1.1 * math.sqrt(crowding) * (1 + 0.6 * crowding)
    is_correlated = math.log(floor[len(floor) * 2 // 5] / floor[len(floor) * 3 // 4]) > expected + 0.2
    return ("The noise is correlated: some directions have far more of it than others.",) * is_correlated
