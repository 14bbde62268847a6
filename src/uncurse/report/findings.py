"""Turns measurements into plain words: what was found, and what to do about it."""

from collections.abc import Iterator
from dataclasses import dataclass

from uncurse.measures.compression import Compression
from uncurse.measures.concentration import Concentration
from uncurse.measures.dimension.result import Dimension
from uncurse.measures.forecast import Forecast
from uncurse.measures.hubs.api import Hubness
from uncurse.measures.learning.curve import LearningCurve
from uncurse.measures.results import Result, figure, percent, plural
from uncurse.measures.shortcut import RECALL
from uncurse.report.assessment import GOOD, NOTE, WARNING, Assessment
from uncurse.report.measurements import Measurements
from uncurse.treatment.answers import COLUMNS
from uncurse.treatment.result import Cure

_MANY = 0.01  # of the items
_MANY_LABELS = 0.02
# The topics whose advice may lead a report, most urgent first, with the levels at which it does.
_FIRST_STEPS = {
    "Outliers": (WARNING,),
    "Treatment": (WARNING,),
    "Duplicates": (WARNING,),
    "Hubs": (WARNING, NOTE),
    "Labels": (WARNING,),
    "Index": (WARNING,),
}


@dataclass(frozen=True, repr=False)
class Finding(Result):
    """One thing that `diagnose` found, in words.

    Attributes:
        topic: A heading, such as "Dimension".
        level: "good", "note" or "warning".
        text: What was found.
        advice: What to do about it: a remedy that was tried on this data and helped, or else empty.
    """

    topic: str
    level: str
    text: str
    advice: str

    def __str__(self) -> str:
        return f"{self.topic}: {self.text} {self.advice}".rstrip()


def findings(measured: Measurements, judged: Assessment, *, costly: bool) -> list[Finding]:
    """List the findings. Faults in the data come first, since they colour all the rest."""
    found = list(_faults(measured, judged))
    if measured.dimension:
        found.append(_dimension(measured.dimension, measured.width, judged))
    if measured.concentration:
        found.append(_contrast(measured.concentration, judged))
    if measured.hubness:
        found.append(_hubs(measured.hubness, measured, judged))
    if measured.treatment:
        found.append(_treatment(measured.treatment, judged))
    if measured.forecast:
        found.append(_index(measured.forecast, measured, judged, costly))
    if measured.compression:
        found.append(_compression(measured.compression, judged))
    if measured.learning_curve:
        found.append(_more_data(measured.learning_curve, judged))
    return found


def verdict(judged: Assessment, found: list[Finding]) -> str:
    """Say in two sentences whether the data is cursed, and what to do first."""
    if judged.curse is None:
        return "This data shows too little to tell whether it is cursed. It needs more items that differ."
    causes = " and ".join(filter(None, [", ".join(judged.causes[:-1]), *judged.causes[-1:]]))
    state = {
        GOOD: "not cursed: its neighbours stand out",
        NOTE: f"mildly cursed: {causes}",
        WARNING: f"cursed: {causes}",
    }
    advised = {each.topic: each for each in found if each.advice}
    topics = [
        topic for topic, levels in _FIRST_STEPS.items() if topic in advised and advised[topic].level in levels
    ]
    if topics := topics or ["Treatment"] * ("Treatment" in advised):
        step = f"First, {(advice := advised[topics[0]].advice)[0].lower()}{advice[1:]}"
    else:
        step = "Use it as it is." if judged.curse == GOOD else "Nothing that was tried here helps."
    return f"This data is {state[judged.curse]}. {step}"


def _faults(measured: Measurements, judged: Assessment) -> Iterator[Finding]:
    cleaning, count = measured.cleaning, measured.duplicates
    among = f" among {cleaning.n_items:,}" if cleaning and cleaning.n_items < measured.n_items else ""
    share = count / measured.n_items if count else 0
    text = f"{plural(count, 'item')} ({percent(share)}) repeat{'s' * (count == 1)} another."
    if cleaning and cleaning.radius is not None:
        share = max(share, cleaning.n_copies / cleaning.n_items)
        text = (
            f"Near copies, within {figure(cleaning.radius)} of another, number {cleaning.n_copies:,}{among}."
        )
    if share:
        advice = "Keep copies on one side of any split, or drop them with `deduplicate(data)`."
        yield Finding("Duplicates", WARNING if share > _MANY else NOTE, text, advice)

    advice = "Look at the items that `outliers(data)` flags."
    if count := len(measured.strays):
        some = ", ".join(map(str, measured.strays[:3])) + ", …" * (count > 3)
        text = f"{plural(count, 'item')} lie{'s' * (count == 1)} far from all the rest: {some}."
        yield Finding("Outliers", WARNING, text, advice)
    elif cleaning and (count := cleaning.n_outliers):
        text = (
            f"{plural(count, 'item')}{among} stand{'s' * (count == 1)} apart, such as {cleaning.outliers[0]}."
        )
        yield Finding("Outliers", NOTE, text, advice)

    if column := measured.dominant_column:
        # Where no other scaling was any better, that column may simply be what matters.
        is_harmless = measured.treatment is not None and not judged.cure_helps
        yield Finding("Scale", NOTE if is_harmless else WARNING, f"{column}.", "")
    if cleaning and (count := cleaning.n_wrong_labels or 0) and judged.predicts:
        text = f"Neighbours contradict {plural(count, 'label')}{among}."
        level = WARNING if count > _MANY_LABELS * cleaning.n_items else NOTE
        yield Finding("Labels", level, text, "Check those that `label_errors(data, target)` flags.")


def _dimension(dimension: Dimension, width: int | None, judged: Assessment) -> Finding:
    size = (
        dimension.summary[0].upper()
        + dimension.summary[1:]
        + (f", in {plural(width, 'coordinate')}" if width else "")
    )
    is_doubted = (dimension.verdict or "").startswith("in doubt")
    level, ending = {
        "lower bound": (NOTE, ": too few points to see more."),
        "mixed": (
            NOTE,
            f"; mixed, as {' and '.join(percent(each.share) for each in dimension.parts or [])}.",
        ),
        "noise": (
            WARNING if judged.is_noisy else NOTE,
            f", under noise below distance {figure(dimension.noise_scale or 0)}.",
        ),
        "no plateau": (NOTE, "; in doubt." if is_doubted else "; no plateau, so it depends on the scale."),
        "stable": (GOOD if dimension.value <= 20 and judged.contrast == GOOD else NOTE, "; stable."),
    }[dimension.kind or "stable"]
    return Finding("Dimension", level, " ".join([size + ending, *dimension.notes]), "")


def _contrast(concentration: Concentration, judged: Assessment) -> Finding:
    text = f"The nearest item is {percent(concentration.nearest_ratio)} as far as a typical one"
    if judged.contrast == GOOD:
        ending = "so neighbours stand out"
    elif judged.predicts:
        ending = "yet neighbours predict the target well"
    elif judged.contrast == WARNING:
        ending = "so being nearest means little"
    else:
        ending = "but noise decides which it is" if judged.is_noisy else "so small changes reorder them"
    return Finding("Neighbours", judged.contrast, f"{text}, {ending}.", "")


def _hubs(hubness: Hubness, measured: Measurements, judged: Assessment) -> Finding:
    among = f", among {hubness.n_items:,} items" * (hubness.n_items < measured.n_items)
    skewness = f"skewness {hubness.skewness:.1f}, against {hubness.baseline.skewness:.1f} by chance{among}"
    if judged.hubs == GOOD:
        return Finding("Hubs", GOOD, f"None to speak of: {skewness}.", "")
    top, fix = hubness.hubs[0], measured.correction
    text = (
        f"{percent(hubness.antihub_fraction)} of the items are in nobody's {hubness.k} nearest, "
        f"and {top} is in {top.count:,.0f} lists: {skewness}."
    )
    if fix is None or not fix.helps:
        return Finding(
            "Hubs", judged.hubs, text + " No correction that was tried helps." * (fix is not None), ""
        )
    call = f'`reduce_hubness(data, method="{fix.method}")`'
    advice = f"Use {call}, which took a sample's skewness from {fix.before:.1f} to {fix.after:.1f}."
    return Finding("Hubs", judged.hubs, text, advice)


def _treatment(cure: Cure, judged: Assessment) -> Finding:
    if not judged.cure_helps:
        text = f"None of {len(cure.trials) - 1} other representations clearly lowers the {cure.quantity}."
        return Finding("Treatment", GOOD if judged.curse == GOOD else NOTE, text, "")
    change = f"from {cure.format(cure.error_untreated)} to {cure.format(cure.error)}"
    text = f"On {cure.n_tested:,} held-out rows, the {cure.quantity} goes {change} with: {cure.name}."
    call = "treat(data)" if cure.task == COLUMNS else "treat(data, target)"
    return Finding("Treatment", NOTE if judged.curse == GOOD else WARNING, text, f"Apply `{call}`.")


def _index(classic: Forecast, measured: Measurements, judged: Assessment, costly: bool) -> Finding:
    # With as many pivots as coordinates the simplex is tight on anything, but then it costs what a scan does.
    simplex, shortcut = measured.simplex_forecast, measured.shortcut
    is_usable = simplex is not None and (costly or 2 * simplex.best_pivots <= (measured.width or 0))
    best = min(classic, simplex if simplex and is_usable else classic, key=lambda each: each.best_fraction)
    share = percent(best.best_fraction)
    text = f"With {plural(best.best_pivots, 'pivot')}, {best.query} would measure {share} of the items"
    if best is simplex:
        text += f" ({percent(classic.best_fraction)} by the triangle inequality alone)"
    level, end, advice = GOOD, ".", "Call `prepare()` before many queries." * best.helps
    if best.best_fraction > 0.5:
        level, end = (
            (NOTE, ", so pivots prune little.") if judged.curse == GOOD else (WARNING, ": the curse wins.")
        )
        advice = ""
    if shortcut and shortcut.helps:
        advice = f"Unless every neighbour is needed, pass `recall={RECALL}` to `prepare` and to searches."
    return Finding("Index", level, f"{text}{end} {shortcut}" if shortcut else text + end, advice)


def _compression(compression: Compression, judged: Assessment) -> Finding:
    pca, width = compression.pca, compression.width
    kept = f"{percent(compression.recall)} of the neighbours"
    if pca.width_for_recall is None or pca.width_for_recall > 0.8 * width:
        text = f"PCA needs {pca.describe(pca.width_for_recall)} of {width:,} coordinates to keep {kept}."
        return Finding("Compression", NOTE, text, "")
    text = f"PCA to {pca.width_for_recall:,} of {width:,} coordinates keeps {kept}"
    if judged.is_noisy or (judged.cure_helps and judged.curse != GOOD):
        return Finding("Compression", NOTE, f"{text}, which only preserves them, faults and all.", "")
    return Finding("Compression", GOOD, f"{text}.", "`report.compression.transform(data)` does that.")


def _more_data(curve: LearningCurve, judged: Assessment) -> Finding:
    size = int(curve.sizes[-1])
    now, then = curve.errors[-1], curve.error_at(10 * size)
    low, high = map(curve.format, curve.interval_at(10 * size))
    if then > 0.9 * now or curve.format(now) == curve.format(then):
        text = f"Ten times the data leaves the {curve.quantity} near {curve.format(now)} ({low} to {high})."
        return Finding("More data", GOOD if judged.predicts else NOTE, text, "")
    change = f"from {curve.format(now)} to {curve.format(then)} ({low} to {high})"
    level = NOTE if curve.task == "distance" else GOOD
    return Finding("More data", level, f"Ten times the data takes the {curve.quantity} {change}.", "")
