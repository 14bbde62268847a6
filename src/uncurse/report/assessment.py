"""One judgement of the measurements, from which the verdict and every finding are worded."""

from typing import NamedTuple

from uncurse.measures.hubs.api import Hubness
from uncurse.report.measurements import Measurements
from uncurse.treatment.answers import CLASSES, COLUMNS

GOOD, NOTE, WARNING = "good", "note", "warning"
_CLEAR, _FAINT = 0.6, 0.8  # the nearest distance over the mean
_SOME_HUBS, _STRONG_HUBS = 1.2, 3  # skewness
_PREDICTS = 0.3  # of a blind guess's error, or of its squared error
_CURED = 0.85  # of the error before


class Assessment(NamedTuple):
    curse: str | None  # GOOD, NOTE or WARNING; None if too little could be measured
    causes: list[str]  # in words
    contrast: str  # the level of the neighbours' finding
    is_noisy: bool  # noise picks the nearest neighbours, and that does harm
    predicts: bool  # neighbours predict the target well, whatever the distances look like
    hubs: str
    cure_helps: bool  # on the rows that were held out too


def has_hubs(hubness: Hubness | None) -> bool:
    return hubness is not None and hubness.skewness >= _SOME_HUBS + hubness.baseline.skewness / 2


def assess(measured: Measurements) -> Assessment:
    cure, dimension, hubness = measured.treatment, measured.dimension, measured.hubness
    cure_helps = cure is not None and cure.changed and cure.error < cure.error_untreated
    curve, predicts = measured.learning_curve, measured.is_predicted_perfectly
    if curve is not None and curve.blind_error is not None:
        predicts = (curve.errors[-1] / curve.blind_error) ** (1 if curve.task == CLASSES else 2) < _PREDICTS
    hubs = (
        GOOD if not hubness or not has_hubs(hubness) else WARNING if hubness.skewness > _STRONG_HUBS else NOTE
    )
    if measured.concentration is None:
        return Assessment(None, [], NOTE, False, predicts, hubs, cure_helps)

    ratio = measured.concentration.nearest_ratio
    is_noisy = dimension is not None and dimension.kind == "noise" and not predicts
    contrast = GOOD if ratio < _CLEAR else NOTE if ratio < _FAINT or predicts else WARNING
    is_misled = (
        cure is not None
        and cure_helps
        and cure.task != COLUMNS
        and cure.error < _CURED * cure.error_untreated
    )
    causes = {
        "its distances are much alike": contrast != GOOD,
        "noise picks its nearest neighbours": is_noisy,
        "it has hubs": hubs != GOOD,
        "its metric attends to the wrong things": is_misled,
    }
    found = [cause for cause, holds in causes.items() if holds]
    is_severe = not predicts and (contrast == WARNING or (contrast == NOTE and hubs == WARNING))
    contrast = NOTE if contrast == GOOD and is_noisy else contrast
    return Assessment(
        WARNING if is_severe else NOTE if found else GOOD,
        found,
        contrast,
        is_noisy,
        predicts,
        hubs,
        cure_helps,
    )
