"""What was measured directly. The networks' answer is held against this before it is believed."""

from typing import NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse.measures.dimension.auto.spectra import FLOOR
from uncurse.measures.dimension.auto.statistics import LANDMARKS, Statistics
from uncurse.measures.dimension.result import Profile

FLAT = 1.25  # the most that a plateau rises
AGREE = 1.2
FINELY_TOLD = 2.9  # below this, growth tells a fraction from a whole number
_EXACTLY = 0.06
_NEAR = 64  # neighbours
_PLATEAU, _PLATEAU_RISE = 5, 1.15  # scales in a row, and how much they may differ
_CLIFF = 1.5
_GAP = 0.3  # the least drop in the logarithm of an eigenvalue
_OUTSTANDING = 2.0  # times the drops beside it


class Evidence(NamedTuple):
    nearby: Array  # the profile, up to the scale of neighbourhoods
    scales: Array  # the whole profile
    plateau: float | None  # its level, where that is steady over several of the smaller scales
    gaps: Array  # where the spectra of neighbourhoods drop, at two scales or more
    cliffs: Array  # where that of the whole drops steeply; under heavy noise, nothing smaller shows a gap
    denoised: float  # the dimension within the directions that stand above the noise
    rank: float  # of the whole data; infinite if the landmarks cannot show it

    @classmethod
    def of(cls, statistics: Statistics, profile: Profile) -> "Evidence":
        scales, (_, *spectra) = profile.dimensions, statistics.spectra
        runs = [scales[start : start + _PLATEAU] for start in range(min(len(scales) - _PLATEAU + 1, 3))]
        plateau = next((float(run.mean()) for run in runs if run.max() < _PLATEAU_RISE * run.min()), None)
        places, counts = np.unique(np.concatenate(list(map(_gaps, spectra))), return_counts=True)
        rank = int(np.count_nonzero(spectra[-1] > 2 * FLOOR))
        is_seen = rank < 0.9 * min(len(spectra[-1]), LANDMARKS)
        nearby = scales[profile.neighbors <= _NEAR]
        return cls(
            nearby,
            scales,
            plateau,
            places[counts > 1],
            _gaps(spectra[-1], _CLIFF),
            float(statistics.denoised[0]),
            rank if is_seen else np.inf,
        )

    @property
    def fine_growth(self) -> float:
        """The dimension from 4 to 64 neighbours. A mean over scales evens out a fractal's ripples."""
        return float(1 / np.mean(1 / self.nearby[min(2, len(self.nearby) - 1) : 6]))

    def support_for(self, value: float, *, is_noisy: bool) -> int:
        """Count which of the two kinds of measurement agree with a value: the spectra, and the growth."""
        readings = [float(np.median(self.nearby)), self.plateau or np.inf]
        if is_noisy:  # the denoised reading is not corrected for its shortfall in many dimensions
            readings += [self.scales.min(), self.denoised, self.denoised * (1 + self.denoised / 40)]
        # A solid has as many dimensions as it spans, and its skin one fewer.
        is_spanned = value <= self.rank < max(1.05 * value, min(value + 1.3, 1.2 * value))
        has_gap = is_spanned or self.gap_near(value, 1.05, is_noisy=is_noisy) is not None
        error = np.abs(np.log(np.divide(readings, value))).min()
        if not is_noisy and value < FINELY_TOLD and abs(np.log(self.fine_growth / value)) < _EXACTLY:
            return 2  # in so few dimensions growth has little bias, and a fraction has no gap to show
        return int(has_gap) + int(error < np.log(AGREE))

    def gap_near(self, value: float, factor: float, *, is_noisy: bool = False) -> int | None:
        gaps = np.r_[self.gaps, self.cliffs] if is_noisy else self.gaps
        errors = np.abs(np.log(gaps / value))
        return int(gaps[errors.argmin()]) if len(errors) and errors.min() < np.log(factor) else None


def _gaps(typical: Array, least: float = _GAP) -> Array:
    """List how many eigenvalues precede each drop that stands out from the drops beside it."""
    drops = -np.diff(np.log(typical))[: len(typical) * 3 // 4]  # any sample's last eigenvalues drop
    beside = np.maximum(np.r_[drops[1:2], drops[:-1]][: len(drops)], np.r_[drops[1:], 0][: len(drops)])
    is_gap = (drops > least) & (drops > np.minimum(_OUTSTANDING * beside, 2))
    return np.flatnonzero(is_gap & (typical[: len(drops)] > 100 * FLOOR)) + 1
