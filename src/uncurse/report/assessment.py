"""One judgement of the measurements, from which the verdict and every finding are worded."""

from typing import NamedTuple

from uncurse.measures.hubs.api import Hubness
from uncurse.report.measurements import Measurements
from uncurse.treatment.answers import CLASSES, COLUMNS, NUMBER
from uncurse.treatment.result import Cure

GOOD, NOTE, WARNING = "good", "note", "warning"
# The nearest distance over the mean. Below the first, any item that noise could pick is a near one.
_CLOSE, _CLEAR, _FAINT = 0.2, 0.6, 0.8
_SOME_HUBS, _STRONG_HUBS = 1.2, 3  # skewness
_PREDICTS, _GUESSES = 0.3, 0.9  # of a blind guess's error, or of its squared error
_HELPS, _CURES, _RESCUES = 0.93, 0.85, 0.5  # of the error before
_FEWEST_MENDED = 3  # held-out rows; chance alone turns fewer
_LEAST_EXPLAINED = 0.03  # of the hidden columns' variance
_OVERWHELMING = 0.9  # of the distance


class Assessment(NamedTuple):
    curse: str | None  # GOOD, NOTE or WARNING; None if too little could be measured
    causes: list[str]  # in words
    contrast: str  # the level of the neighbours' finding
    hubs: str
    is_noisy: bool  # noise picks the nearest neighbours, and that does harm
    is_lopsided: bool  # one column decides the distances, and nothing shows that it should
    is_repetitive: bool  # most items have an exact copy, which is then their nearest
    predicts: bool  # neighbours predict the target well, whatever the distances look like
    only_guesses: bool  # they predict it hardly better than a blind guess does
    cure_helps: bool  # on the rows that were held out, and by enough to matter


def has_hubs(hubness: Hubness | None) -> bool:
    return hubness is not None and hubness.skewness >= _SOME_HUBS + hubness.baseline.skewness / 2


def assess(measured: Measurements) -> Assessment:
    ratio = measured.concentration.nearest_ratio if measured.concentration else 0
    error, hubs = _relative_error(measured), _hub_level(measured.hubness)
    predicts = error is not None and error < _PREDICTS
    is_repetitive = 2 * measured.duplicates > measured.n_items

    cure, column, dimension = measured.treatment, measured.dominant_column, measured.dimension
    cure_helps = cure is not None and _helps(cure)
    left = cure.error / cure.error_untreated if cure and cure_helps and cure.task != COLUMNS else 1
    # A target may show that the column is what matters. Without one, only its share speaks against it.
    is_lopsided = column is not None and (cure_helps or (error is None and column.share > _OVERWHELMING))
    is_noisy = dimension is not None and dimension.kind == "noise" and ratio > _CLOSE and not predicts
    contrast = GOOD
    if ratio >= _CLEAR and not is_repetitive:
        contrast = NOTE if ratio < _FAINT or predicts else WARNING

    causes = {
        "its distances are much alike": contrast != GOOD,
        "noise picks its nearest neighbours": is_noisy,
        "it has hubs": hubs != GOOD,
        "one column decides its distances": is_lopsided,
        "other distances predict its target better": left < _CURES and not (is_lopsided or predicts),
    }
    found = [cause for cause, holds in causes.items() if holds]
    is_severe = contrast == WARNING or (contrast == NOTE and hubs == WARNING) or left < _RESCUES
    curse = WARNING if is_severe and not predicts else NOTE if found else GOOD
    return Assessment(
        curse=curse if measured.concentration and dimension else None,
        causes=found,
        contrast=NOTE if contrast == GOOD and is_noisy else contrast,
        hubs=hubs,
        is_noisy=is_noisy,
        is_lopsided=is_lopsided,
        is_repetitive=is_repetitive,
        predicts=predicts,
        only_guesses=error is not None and error > _GUESSES,
        cure_helps=cure_helps,
    )


def _hub_level(hubness: Hubness | None) -> str:
    if hubness is None or not has_hubs(hubness):
        return GOOD
    return WARNING if hubness.skewness > _STRONG_HUBS else NOTE


def _relative_error(measured: Measurements) -> float | None:
    """Return the neighbours' loss over that of a blind guess, or None without a target."""
    curve = measured.learning_curve
    if curve is None or not curve.blind_error:
        return 0 if measured.is_predicted_perfectly else None
    return float(curve.errors[-1] / curve.blind_error) ** (2 if curve.task == NUMBER else 1)


def _helps(cure: Cure) -> bool:
    gain = cure.error_untreated - cure.error
    if cure.task == COLUMNS:
        # Single counts are mostly chance, so there it is much to explain twice as much of them.
        return cure.changed and (gain > _LEAST_EXPLAINED or gain > 1 - cure.error_untreated >= 0)
    is_chance = cure.task == CLASSES and round(gain * cure.n_tested) < _FEWEST_MENDED
    return cure.changed and not is_chance and cure.error < _HELPS * cure.error_untreated
