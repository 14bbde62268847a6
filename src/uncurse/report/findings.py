"""Turns measurements into plain words: what was found, and what to do about it."""

import numpy as np

from uncurse._text import plural
from uncurse.measures.dimension.result import Dimension
from uncurse.measures.forecast import Forecast
from uncurse.measures.results import figure, percent
from uncurse.report import faults
from uncurse.report.assessment import GOOD, NOTE, WARNING, Assessment, assess
from uncurse.report.calls import Calls
from uncurse.report.finding import Finding, item_name
from uncurse.report.measurements import Measurements
from uncurse.treatment.answers import COLUMNS

_LOW_DIMENSION = 20
_DROWNED = 3  # times the dimension, as the nearest neighbours show it
_FEWEST_INDEXED = 2000  # items; fewer are scanned in no time, unless a distance is costly
_WORTH_A_GRAPH = 1.5  # times as fast
_NARROWEST_COMPRESSED = 8  # coordinates


def put_in_words(measured: Measurements, calls: Calls) -> tuple[str, list[Finding]]:
    """Return the verdict and the findings. Faults in the data come first, since they colour all the rest."""
    judged = assess(measured)
    topics = [faults.duplicates, faults.outliers, faults.scale, faults.labels]
    topics += [_dimension, _contrast, _hubs, _treatment, _index, _compression, _more_data]
    found = [finding for topic in topics if (finding := topic(measured, judged, calls))]
    return _verdict(measured, judged, found), found


def _verdict(measured: Measurements, judged: Assessment, found: list[Finding]) -> str:
    """Say in two sentences whether the data is cursed, and what to do first."""
    if judged.curse is None:
        return "This data shows too little to tell whether it is cursed. It needs more items that differ."
    causes = " and ".join(filter(None, [", ".join(judged.causes[:-1]), *judged.causes[-1:]]))
    state = {
        GOOD: "not cursed: its neighbours stand out",
        NOTE: f"mildly cursed: {causes}",
        WARNING: f"cursed: {causes}",
    }[judged.curse]
    if advice := _first_advice(measured, judged, found):
        step = f"{'Still' if judged.curse == GOOD else 'First'}, {advice[0].lower()}{advice[1:]}"
    elif judged.is_lopsided:
        step = "First, check whether that column belongs, and in those units."
    elif judged.curse == GOOD and judged.only_guesses:
        step = "They tell little of the target, though, so look for other features."
    elif judged.curse == GOOD:
        step = "Use it as it is."
    elif judged.predicts:
        step = "Its neighbours predict the target well all the same, so use it as it is."
    elif judged.curse == NOTE:
        step = "No remedy that was tried helps, so use it as it is."
    else:
        step = "No remedy that was tried helps, so do not rely on which items are nearest."
    return f"This data is {state}. {step}"


def _first_advice(measured: Measurements, judged: Assessment, found: list[Finding]) -> str:
    """Choose the most urgent advice. A remedy for what the verdict names comes before any other."""
    by_topic = {each.topic: each for each in found if each.advice}
    is_urgent = {topic: each.level == WARNING for topic, each in by_topic.items()}
    # Without a target, a treatment was judged by hidden columns, which says nothing of hubs.
    is_blind = measured.treatment is not None and measured.treatment.task == COLUMNS
    only_hubs = judged.hubs != GOOD and len(judged.causes) == 1
    order = [
        ("Outliers", is_urgent.get("Outliers")),
        ("Hubs", only_hubs and is_blind),
        ("Treatment", is_urgent.get("Treatment")),
        ("Hubs", True),
        ("Duplicates", is_urgent.get("Duplicates")),
        ("Labels", is_urgent.get("Labels")),
        ("Treatment", True),
        ("Index", is_urgent.get("Index")),
    ]
    return next((by_topic[topic].advice for topic, leads in order if leads and topic in by_topic), "")


def _dimension(measured: Measurements, judged: Assessment, calls: Calls) -> Finding | None:
    if (dimension := measured.dimension) is None:
        return None
    size = dimension.summary[0].upper() + dimension.summary[1:]
    if measured.width:
        size += f", in {plural(measured.width, 'coordinate')}"
    is_low = dimension.kind == "stable" and dimension.value <= _LOW_DIMENSION
    level = GOOD if is_low and judged.contrast == GOOD and not judged.is_lopsided else NOTE
    text = " ".join([f"{size}{_qualification(dimension, judged)}.", *dimension.notes])
    return Finding("Dimension", WARNING if judged.is_noisy else level, text)


def _qualification(dimension: Dimension, judged: Assessment) -> str:
    if dimension.kind == "stable":
        return "; stable"
    if dimension.kind == "lower bound":
        return ": too few points to see more"
    if dimension.parts:
        return f": a mixture, of {' and '.join(percent(each.share) for each in dimension.parts)} of the items"
    if dimension.noise_scale is not None:
        what = "noise" if judged.is_noisy else "noise or finer detail"
        return f", with {what} below distance {figure(dimension.noise_scale)}"
    assert dimension.profile is not None
    if (nearest := float(np.median(dimension.profile.dimensions[:3]))) > _DROWNED * dimension.value:
        return f"; in doubt: that is its main shape alone, and near neighbours show {figure(nearest)}"
    if (dimension.verdict or "").startswith("in doubt"):
        return "; in doubt, as the measurements do not agree"
    return "; no plateau, so it depends on the scale"


def _contrast(measured: Measurements, judged: Assessment, calls: Calls) -> Finding | None:
    if measured.concentration is None:
        return None
    distance = f"{percent(measured.concentration.nearest_ratio)} as far as a typical one"
    if judged.is_repetitive:
        text = f"Most items have a copy, and the nearest that differs is {distance}."
        return Finding("Neighbours", judged.contrast, text)
    if judged.contrast == GOOD:
        ending = "but mostly by that one column" if judged.is_lopsided else "so neighbours stand out"
    elif judged.predicts:
        ending = "yet neighbours predict the target well"
    elif judged.contrast == WARNING:
        ending = "so being nearest means little"
    else:
        ending = "but noise decides which it is" if judged.is_noisy else "so small changes reorder neighbours"
    return Finding("Neighbours", judged.contrast, f"The nearest item is {distance}, {ending}.")


def _hubs(measured: Measurements, judged: Assessment, calls: Calls) -> Finding | None:
    if (hubness := measured.hubness) is None:
        return None
    skewness = f"skewness {hubness.skewness:z.1f}, against {hubness.baseline.skewness:z.1f} by chance"
    if hubness.n_items < measured.n_items:
        skewness += f", among {hubness.n_items:,} items"
    if judged.hubs == GOOD:
        return Finding("Hubs", GOOD, f"None to speak of: {skewness}.")
    top, fix = hubness.hubs[0], measured.correction
    text = f"I{item_name(top.id, top.name)[1:]} is among the {hubness.k} nearest of {top.count:,.0f} others"
    if hubness.antihub_fraction >= 0.01:
        text += f", and {percent(hubness.antihub_fraction)} of the items are among nobody's"
    text += f": {skewness}."
    if fix is None:
        return Finding("Hubs", judged.hubs, text)
    if not fix.helps:
        harm = "" if hubness.bad_fraction is None else " without mixing the classes more"
        return Finding("Hubs", judged.hubs, f"{text} No correction that was tried evens that out{harm}.")
    before = "that" if fix.n_items == hubness.n_items else f"a sample's {fix.before:z.1f}"
    text += f" A correction takes {before} to {fix.after:z.1f}."
    return Finding("Hubs", judged.hubs, text, f"Find neighbours with `{calls.reduce_hubness(fix.method)}`.")


def _treatment(measured: Measurements, judged: Assessment, calls: Calls) -> Finding | None:
    if (cure := measured.treatment) is None or judged.curse is None:
        return None
    if not judged.cure_helps:
        aim = "hidden columns" if cure.task == COLUMNS else "the target"
        text = f"None of {len(cure.trials) - 1} other representations predicts {aim} clearly better."
        return Finding("Treatment", GOOD if judged.curse == GOOD else NOTE, text)
    change = f"from {cure.format(cure.error_untreated)} to {cure.format(cure.error)}"
    text = f"On {cure.n_tested:,} held-out rows, the {cure.quantity} goes {change} with: {cure.name}."
    level = NOTE if judged.curse == GOOD else WARNING
    return Finding("Treatment", level, text, f"Apply the treatment with `{calls.treat()}`.")


def _index(measured: Measurements, judged: Assessment, calls: Calls) -> Finding | None:
    if (classic := measured.forecast) is None:
        return None
    best, shortcut = _best_forecast(classic, measured), measured.shortcut
    text = f"With {plural(best.best_pivots, 'pivot')}, {best.query} would measure "
    text += f"{percent(best.best_fraction)} of the items"
    if classic.best_fraction > 2 * best.best_fraction:
        text += f" ({percent(classic.best_fraction)} by the triangle inequality alone)"
    level, advice = GOOD, ""
    if best.best_fraction <= 0.5:
        text += "."
        if best.helps and (measured.is_costly or measured.n_items >= _FEWEST_INDEXED):
            advice = f"Before many queries, run `{calls.prepare()}`."
    elif judged.curse == WARNING:
        level, text = WARNING, f"{text}: the curse wins."
    else:
        level, text = NOTE, f"{text}, so pivots prune little."
    if shortcut and shortcut.speedup > _WORTH_A_GRAPH:
        text += f" {shortcut}"
        advice = f"Unless every neighbour is needed, {calls.search_approximately()}."
    elif shortcut and not shortcut.helps and level != GOOD and measured.n_items >= _FEWEST_INDEXED:
        text += f" {shortcut}"
    return Finding("Index", level, text, advice)


def _best_forecast(classic: Forecast, measured: Measurements) -> Forecast:
    """With as many pivots as coordinates the simplex is tight on anything, but costs what a scan does."""
    simplex = measured.simplex_forecast
    if simplex is None or not (measured.is_costly or 2 * simplex.best_pivots <= (measured.width or 0)):
        return classic
    return min(classic, simplex, key=lambda each: each.best_fraction)


def _compression(measured: Measurements, judged: Assessment, calls: Calls) -> Finding | None:
    if (compression := measured.compression) is None:
        return None
    needed, width = compression.pca.width_for_recall, compression.width
    kept = f"{percent(compression.recall)} of the neighbours"
    if needed is None or needed > 0.8 * width:
        count = "all" if needed == width else f"{compression.pca.describe(needed)} of"
        text = f"PCA saves little: it needs {count} {plural(width, 'coordinate')} to keep {kept}."
        return Finding("Compression", NOTE, text)
    text = f"PCA to {needed:,} of {width:,} coordinates keeps {kept}"
    # To keep the neighbours is worth nothing where other neighbours would be better.
    if judged.curse != GOOD or judged.cure_helps:
        return Finding("Compression", NOTE, f"{text}, and with them their faults.")
    advice = f"To save space, use `{calls.compress()}`." if width >= _NARROWEST_COMPRESSED else ""
    return Finding("Compression", GOOD, f"{text}.", advice if measured.dominant_column is None else "")


def _more_data(measured: Measurements, judged: Assessment, calls: Calls) -> Finding | None:
    if (curve := measured.learning_curve) is None:
        return None
    has_target = curve.blind_error is not None
    if judged.is_repetitive and not has_target:  # the nearest distance is then 0, but for a few items
        return None
    now, more = curve.errors[-1], 10 * int(curve.sizes[-1])
    if not now:
        return Finding("More data", GOOD, "None is needed: neighbours already predict every item's target.")
    text = f"Over all the items, the {curve.quantity} is {curve.format(now)}"
    if judged.only_guesses:
        text += f", and that of a blind guess {curve.format(curve.blind_error or 0)}"
    then, (low, high) = curve.error_at(more), map(curve.format, curve.interval_at(more))
    gains = then < 0.9 * now
    change = f"take it {'to' if gains else 'only to'} {curve.format(then)}"
    level = GOOD if judged.predicts or (gains and not judged.only_guesses) else NOTE
    return Finding("More data", level, f"{text}. Ten times as many would {change} ({low} to {high}).")
