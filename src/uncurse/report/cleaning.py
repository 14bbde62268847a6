"""The duplicates, outliers and wrong labels that a report shows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._text import printable, python_values
from uncurse.measures.results import Result, figure, percent
from uncurse.measures.subject import Subject
from uncurse.tasks.duplicates import NONE, deduplicate
from uncurse.tasks.labels import label_errors
from uncurse.tasks.outliers import outliers, usual_k

FEWEST_ITEMS = 40
_SHOWN = 12
_WIDEST_SHUFFLED, _MOST_SHUFFLED = 64, 20_000  # columns, and rows


@dataclass(frozen=True, repr=False)
class Suspect(Result):
    """An item that is worth a look.

    Attributes:
        id: The number of the item.
        name: Its label or its text, or None.
        note: What is odd about it.
    """

    id: int
    name: Any
    note: str

    def __str__(self) -> str:
        return f"item {self.id}" if self.name is None else printable(repr(self.name)[:40])


@dataclass(frozen=True, repr=False, eq=False)
class Cleaning(Result):
    """What `deduplicate`, `outliers` and `label_errors` find, with the worst of each.

    Attributes:
        n_items: The number of items that were looked at.
        radius: The radius that a gap in the distances sets for near copies, or None if there is no gap.
        n_copies: The number of items that `deduplicate` would drop.
        repeats_by_chance: Whether about as many rows would repeat if the columns were unrelated.
        n_outliers: The number that `outliers` flags.
        n_wrong_labels: The number that `label_errors` flags, or None without classes.
        copies: Some of the copies, each followed by its original.
        outliers: The worst of the outliers.
        wrong_labels: The worst of the doubtful labels.
    """

    n_items: int
    radius: float | None
    n_copies: int
    repeats_by_chance: bool
    n_outliers: int
    n_wrong_labels: int | None
    copies: list[Suspect]
    outliers: list[Suspect]
    wrong_labels: list[Suspect]

    def __str__(self) -> str:
        labels = "" if self.n_wrong_labels is None else f", {self.n_wrong_labels:,} doubtful labels"
        return f"Among {self.n_items:,} items: {self.n_copies:,} copies, {self.n_outliers:,} outliers{labels}"


def inspect(
    part: Subject, ids: Array, names: Array | None, classes: Array | None, *, k: int, exactly: bool
) -> Cleaning:
    """Look at `part`, which holds the items `ids` of the data. The names are those of all the items.

    Its graph is kept, with at least `k` neighbours. With `exactly`, near copies are not looked for.
    """
    part.keep_graph(max(usual_k(len(part)), k))

    def suspect(place: int, note: str) -> Suspect:
        name = None if names is None else python_values(names[ids[place : place + 1]])[0]
        return Suspect(int(ids[place]), name, note)

    found, copies = deduplicate(part.unrestricted(), 0 if exactly else None), list[Suspect]()
    dropped = np.flatnonzero(found.duplicate_of != NONE)
    originals = found.ids.searchsorted(found.duplicate_of[dropped])
    _, firsts, counts = np.unique(originals, return_index=True, return_counts=True)
    for rank in np.argsort(-counts, kind="stable")[: _SHOWN // 2]:
        place, original = dropped[firsts[rank]], originals[firsts[rank]]
        gap = found.distances[place]
        copies.append(suspect(place, f"{figure(gap)} from the next" if gap else "equals the next"))
        copies.append(suspect(original, f"has {counts[rank]:,} cop{'y' if counts[rank] == 1 else 'ies'}"))

    far = outliers(part)
    worst = far.ids.searchsorted(far.flagged[:_SHOWN])
    count, wrong = None, list[Suspect]()
    if classes is not None and len(set(classes.tolist())) > 1:
        doubts = label_errors(part, classes)
        count = len(doubts.flagged)
        for each in doubts.ids.searchsorted(doubts.flagged[:_SHOWN]):
            given, suggested = (str(column[each])[:24] for column in (doubts.given, doubts.suggested))
            wrong.append(suspect(each, f"{given} → {suggested} ({percent(doubts.scores[each])})"))
    return Cleaning(
        n_items=len(part),
        radius=found.radius if found.radius_from == "gap" else None,
        n_copies=len(dropped),
        repeats_by_chance=len(dropped) > 0 and _repeats_by_chance(part),
        n_outliers=len(far.flagged),
        n_wrong_labels=count,
        copies=copies,
        outliers=[suspect(each, f"score {far.scores[each]:.1f}") for each in worst],
        wrong_labels=wrong,
    )


def _repeats_by_chance(part: Subject) -> bool:
    """Tell whether half as many rows still repeat once each column is shuffled by itself."""
    if part.width is None or part.width > _WIDEST_SHUFFLED:
        return False
    rng = np.random.default_rng(0)
    rows = part.coordinates(part.sample(_MOST_SHUFFLED, rng))
    seen, shuffled = (len(rows) - len(np.unique(each, axis=0)) for each in (rows, rng.permuted(rows, axis=0)))
    return 2 * shuffled >= seen > 0
