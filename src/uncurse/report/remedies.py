"""Tries on the data what the report might advise."""

from dataclasses import dataclass

import numpy as np

from uncurse._native import Array
from uncurse.measures.hubs.api import hubness
from uncurse.measures.hubs.reduction import reduce_hubness
from uncurse.measures.results import Result
from uncurse.measures.subject import NotApplicableError, Subject
from uncurse.measures.targets import Target
from uncurse.treatment.answers import Answers
from uncurse.treatment.api import METRICS, QUICK_ROWS, cure_of, items_of
from uncurse.treatment.result import Cure
from uncurse.treatment.search import Settings
from uncurse.treatment.table import Table

_METHODS = ("mutual-proximity", "csls")
_EVENER = 0.6  # of the skewness before
_MORE_BAD = 1.02  # times the share of neighbours that are of another class


@dataclass(frozen=True, repr=False)
class Correction(Result):
    """What the best method of `reduce_hubness` did to a sample.

    Attributes:
        method: Its name.
        n_items: The number of items in the sample.
        before: The sample's skewness.
        after: The same under the corrected distance.
        helps: Whether that is much less, with no more neighbours of another class.
    """

    method: str
    n_items: int
    before: float
    after: float
    helps: bool

    def __str__(self) -> str:
        return f"{self.method} takes the skewness from {self.before:.1f} to {self.after:.1f}"


def try_correction(subject: Subject, k: int, classes: Array | None, rng: np.random.Generator) -> Correction:
    ids = subject.sample(subject.afford(4000, 500), rng)
    part, target = subject.subset(ids), None if classes is None else classes[ids]
    before, tried = hubness(part, k, target=target), []
    for method in _METHODS:
        after = hubness(reduce_hubness(part, k=k, method=method), k, target=target)
        is_harmless = (after.bad_fraction or 0) <= _MORE_BAD * (before.bad_fraction or 0)
        helps = is_harmless and after.skewness < _EVENER * before.skewness
        tried.append(Correction(method, len(part), before.skewness, after.skewness, helps))
    return min(tried, key=lambda each: (not each.helps, each.after))


def try_treatment(subject: Subject, target: Target | None, rng: np.random.Generator) -> Cure:
    """Run a quick `treat` on a sample."""
    if subject.width is None or subject.space.metric not in METRICS:
        raise NotApplicableError(f"Treatments are tried on coordinates, under {', '.join(METRICS)}.")
    ids = subject.sample(QUICK_ROWS, rng)
    answers = None if target is None else Answers.of(target).at(ids)
    table, settings = Table.of(items_of(subject, ids)), Settings(subject.space.metric, 5, is_quick=True)
    with subject.team() as team:
        return cure_of(table, answers, subject.exclusions_among(ids), settings, team, rng)
