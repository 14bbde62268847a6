"""The findings on faults in the data itself: copies, outliers, units and labels."""

from uncurse._text import plural
from uncurse.measures.results import figure, percent
from uncurse.report.assessment import NOTE, WARNING, Assessment
from uncurse.report.calls import Calls
from uncurse.report.finding import Finding, item_name
from uncurse.report.measurements import Measurements

_MANY = 0.02  # of the items
_LISTED = 3


def duplicates(measured: Measurements, judged: Assessment, calls: Calls) -> Finding | None:
    cleaning, count, total, near = measured.cleaning, measured.duplicates, measured.n_items, ""
    if cleaning and cleaning.radius is not None:
        count, total = cleaning.n_copies, cleaning.n_items
        near = f", to within {figure(cleaning.radius)}{_among(measured)}"
    if not count:
        return None
    text = f"{plural(count, 'item')} ({percent(count / total)}) {_agreeing('repeat', count)} another{near}"
    if cleaning and cleaning.repeats_by_chance and not near:
        return Finding("Duplicates", NOTE, f"{text}, as is to be expected with so few distinct values.")
    call = calls.deduplicate(exactly=measured.dominant_column is not None)
    level = WARNING if count > _MANY * total else NOTE
    return Finding("Duplicates", level, f"{text}.", f"Drop the copies with `{call}` before any split.")


def outliers(measured: Measurements, judged: Assessment, calls: Calls) -> Finding | None:
    cleaning, advice = measured.cleaning, f"Look at what `{calls.outliers()}` flags."
    if count := len(measured.strays):
        some = ", ".join(map(str, measured.strays[:_LISTED])) + ", …" * (count > _LISTED)
        text = f"{plural(count, 'item')} {_agreeing('lie', count)} far from all the rest: {some}."
        return Finding("Outliers", WARNING, text, advice if cleaning and cleaning.n_outliers else "")
    # Where most items have copies, any that has few seems to stand apart.
    if not cleaning or not (count := cleaning.n_outliers) or judged.is_repetitive:
        return None
    worst = item_name(cleaning.outliers[0].id, cleaning.outliers[0].name)
    text = f"{plural(count, 'item')}{_among(measured)} {_agreeing('stand', count)} apart"
    return Finding("Outliers", NOTE, f"{text}{', above all' if count > 1 else ':'} {worst}.", advice)


def scale(measured: Measurements, judged: Assessment, calls: Calls) -> Finding | None:
    if measured.dominant_column is None:
        return None
    if judged.is_lopsided:
        return Finding(
            "Scale", WARNING, f"{measured.dominant_column}, so it largely decides the figures below."
        )
    return Finding("Scale", NOTE, f"{measured.dominant_column}.")


def labels(measured: Measurements, judged: Assessment, calls: Calls) -> Finding | None:
    """Neighbours are believed against a label only where they predict the others well."""
    cleaning = measured.cleaning
    if not cleaning or not (count := cleaning.n_wrong_labels) or not judged.predicts:
        return None
    return Finding(
        "Labels",
        WARNING if count > _MANY * cleaning.n_items else NOTE,
        f"Neighbours contradict {plural(count, 'label')}{_among(measured)}.",
        f"Check the labels that `{calls.label_errors()}` flags.",
    )


def _among(measured: Measurements) -> str:
    cleaning = measured.cleaning
    return f" among {cleaning.n_items:,}" if cleaning and cleaning.n_items < measured.n_items else ""


def _agreeing(verb: str, count: int) -> str:
    return f"{verb}s" if count == 1 else verb
