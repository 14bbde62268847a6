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
from uncurse.measures.shortcut import RECALL, Shortcut
from uncurse.report.measurements import Measurements

GOOD, NOTE, WARNING = "good", "note", "warning"
_CLEAR, _FAINT = 0.6, 0.8  # the nearest distance over the mean
_SOME_HUBS, _STRONG_HUBS = 1.2, 3  # skewness


@dataclass(frozen=True, repr=False)
class Finding(Result):
    """One thing that `diagnose` found, in words.

    Attributes:
        topic: A heading, such as "Dimension".
        level: "good", "note" or "warning".
        text: What was found.
        advice: What to do about it.
    """

    topic: str
    level: str
    text: str
    advice: str

    def __str__(self) -> str:
        return f"{self.topic}: {self.text} {self.advice}"


def findings(measured: Measurements, *, costly: bool) -> list[Finding]:
    """List the findings. Faults in the data come first, since they colour all the rest."""
    found = list(_faults(measured))
    if measured.dimension:
        found.append(_dimension(measured.dimension, measured.width))
    if measured.concentration:
        found.append(_contrast(measured.concentration))
    if measured.hubness:
        found.append(_hubs(measured.hubness, measured.n_items))
    if measured.forecast:
        found.append(_index(measured.forecast, measured.simplex_forecast, measured.shortcut, costly))
    if measured.compression:
        found.append(_compression(measured.compression))
    if measured.learning_curve:
        found.append(_more_data(measured.learning_curve))
    return found


def _faults(measured: Measurements) -> Iterator[Finding]:
    if count := measured.duplicates:
        share = count / measured.n_items
        text = f"{plural(count, 'item')} ({percent(share)}) repeat{'s' * (count == 1)} another."
        advice = "Keep copies on one side of a train/test split; `pairs` lists them."
        yield Finding("Duplicates", WARNING if share > 0.01 else NOTE, text, advice)
    if count := len(measured.strays):
        some = ", ".join(map(str, measured.strays[:3])) + ", …" * (count > 3)
        text = f"{plural(count, 'item')} lie{'s' * (count == 1)} far from all the rest: {some}."
        yield Finding("Outliers", WARNING, text, "Look for a wrong unit, or a code for missing values.")
    if measured.dominant_column:
        advice = "Standardise the columns, unless that is meant."
        yield Finding("Scale", WARNING, f"{measured.dominant_column}.", advice)


def _dimension(dimension: Dimension, width: int | None) -> Finding:
    size = (
        dimension.summary[0].upper()
        + dimension.summary[1:]
        + (f", in {plural(width, 'coordinate')}" if width else "")
    )
    if dimension.kind == "lower bound":
        return Finding("Dimension", WARNING, f"{size}: too few points to see more.", "Measure more items.")
    if dimension.noise_scale is not None:
        text = f"{size}, under noise below distance {figure(dimension.noise_scale)}."
        return Finding(
            "Dimension", WARNING, text, "Noise picks the nearest neighbours, so denoise first, as with PCA."
        )
    if dimension.kind == "no plateau":
        text = f"{size}; no plateau, so it depends on the scale."
        return Finding("Dimension", NOTE, text, "Quote the interval, not one number.")
    level = GOOD if dimension.value <= 20 else NOTE
    return Finding(
        "Dimension", level, f"{size}; stable.", "This, not the width, sets what search and learning cost."
    )


def _contrast(concentration: Concentration) -> Finding:
    ratio = concentration.nearest_ratio
    text = f"The nearest item is {percent(ratio)} as far as a typical one"
    if ratio < _CLEAR:
        return Finding(
            "Neighbours", GOOD, f"{text}, so neighbours stand out.", "Methods that rely on them are sound."
        )
    if ratio < _FAINT:
        advice = "Use several neighbours rather than one."
        return Finding("Neighbours", NOTE, f"{text}, so small changes reorder them.", advice)
    advice = "Drop irrelevant features, or learn an embedding."
    return Finding("Neighbours", WARNING, f"{text}, so being nearest means little.", advice)


def _hubs(hubness: Hubness, items: int) -> Finding:
    among = f", among {hubness.n_items:,} items" * (hubness.n_items < items)
    skewness = f"skewness {hubness.skewness:.1f}, against {hubness.baseline.skewness:.1f} by chance{among}"
    if hubness.skewness < _SOME_HUBS + hubness.baseline.skewness / 2:
        return Finding("Hubs", GOOD, f"None to speak of: {skewness}.", "No correction is needed.")
    top = hubness.hubs[0]
    text = (
        f"{percent(hubness.antihub_fraction)} of the items are in nobody's {hubness.k} nearest, "
        f"and {top} is in {top.count:,.0f} lists: {skewness}."
    )
    level = WARNING if hubness.skewness > _STRONG_HUBS else NOTE
    return Finding("Hubs", level, text, "`reduce_hubness` evens that out.")


def _index(classic: Forecast, simplex: Forecast | None, shortcut: Shortcut | None, costly: bool) -> Finding:
    best = min(classic, simplex or classic, key=lambda each: each.best_fraction)
    share = percent(best.best_fraction)
    text = f"With {plural(best.best_pivots, 'pivot')}, {best.query} would measure {share} of the items"
    if best is simplex:
        text += f" ({percent(classic.best_fraction)} by the triangle inequality alone)"
    level, end, advice = GOOD, ".", "An index helps: call `prepare()` before many queries."
    if best.best_fraction > 0.5:
        level, end = WARNING, ": the curse wins."
        advice = (
            "Scan, or search a smaller radius." if costly else "Trees will fail too; `Index` scans quickly."
        )
    if shortcut and shortcut.helps:
        advice = f"Unless every neighbour is needed, pass `recall={RECALL}` to `prepare` and to searches."
    return Finding("Index", level, f"{text}{end} {shortcut}" if shortcut else text + end, advice)


def _compression(compression: Compression) -> Finding:
    pca, width = compression.pca, compression.width
    kept = f"{percent(compression.recall)} of the neighbours"
    if pca.width_for_recall is None or pca.width_for_recall > 0.8 * width:
        needed = pca.describe(pca.width_for_recall)
        return Finding(
            "Compression",
            NOTE,
            f"PCA needs {needed} of {width:,} coordinates to keep {kept}.",
            "Keep them all.",
        )
    text = f"PCA to {pca.width_for_recall:,} of {width:,} coordinates keeps {kept}."
    return Finding(
        "Compression", GOOD, text, f"That saves {percent(1 - pca.width_for_recall / width)} of the memory."
    )


def _more_data(curve: LearningCurve) -> Finding:
    size = int(curve.sizes[-1])
    now, then = curve.errors[-1], curve.error_at(10 * size)
    low, high = map(curve.format, curve.interval_at(10 * size))
    change = f"from {curve.format(now)} to {curve.format(then)} ({low} to {high})"
    text = f"Ten times the data takes the {curve.quantity} {change}."
    if curve.task == "distance":
        return Finding("More data", NOTE, text, "Give a target to see what that does for a model.")
    if then > 0.85 * now:
        return Finding("More data", WARNING, text, "Better features will buy more than more items.")
    return Finding("More data", GOOD, text, "More items will help.")
