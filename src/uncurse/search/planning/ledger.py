"""What is known of one approximation's recall on one kind of request, and when to audit it next."""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from uncurse._native import Array
from uncurse.search.plan import Recall
from uncurse.search.planning.evidence import (
    LEVELS,
    ONE_SIDED_95,
    Curve,
    Evidence,
    Reference,
    at_level,
    crossing,
)
from uncurse.search.planning.request import Request

Key = tuple[int | None, object, int | None, bool]  # of a kind of request: it starts with k

SMALLEST_BATCH = 64  # fewer queries are part of a stream, which is audited in arrears
_AIM = 2.2  # standard deviations: an effort is chosen with room to spare, so that it seldom has to rise
_STEPS = 8  # within a level
_FEWEST_RECORDS = 32  # that can show an approximation to be hopeless
_LEAST_RUN = 200  # queries
_WINDOW = 512  # of a stream's last statistics
_FIRST_REVIEW = 8  # queries; each review puts the next one further off
_FIRST_INTERVAL, _LONGEST_INTERVAL = 4096, 1 << 17  # queries between audits
_CHANGE = 0.02  # of the items: once so many have come or gone, an audit is due
_PILOTS = 48  # queries that are tried at every level, to learn its cost
_ALARM, _SUSPICIOUS, _USUAL = 18, 3, 1  # what a statistic in the top tenth adds, and any other takes away


def wanted_records(recall: float) -> int:
    """Return how many records show this recall with little room lost to chance."""
    return int(min(max(20 / (1 - recall), 512), 10_000))


def promised_run(recall: float, queries: int) -> float:
    """Return the number of queries over which the recall is to hold. Fewer are too few to show it."""
    return max(queries, _LEAST_RUN, 3 / (1 - recall))


class Ledger:
    """Threads may share one. Each field is replaced whole, so a race only loses a few records."""

    def __init__(self, evidence: Evidence | None = None, costs: Array | None = None) -> None:
        self.evidence = evidence
        self.costs = np.zeros(LEVELS) if costs is None else costs  # nanoseconds a query, at each level
        self.piloted, self.audits = 0 if costs is None else _PILOTS, 0
        self.backlog: list[Request] = []  # of a stream, which wait for an audit
        self._recent = np.empty(0)  # the statistics of the last batch, or of the stream
        self._audited: deque[Reference] = deque(maxlen=4)  # those of queries that audits have covered
        self._curve: Curve | None = None
        self._until_audit, self._interval, self._items = 0, _FIRST_INTERVAL, 0
        self._noted: list[float] = []  # a stream's statistics since the last review
        self._suspicion = self._run = 0
        self._suspicious_from, self._until_review = math.inf, _FIRST_REVIEW
        self._set_suspicion()

    @property
    def curve(self) -> Curve | None:
        if (curve := self._curve) is None and (evidence := self.evidence) is not None:
            curve = self._curve = evidence.curve(self._recent)
        return curve

    @property
    def wanted_pilots(self) -> int:
        return max(_PILOTS - self.piloted, 0)

    def level_for(self, recall: float, queries: int) -> float | None:
        """Return the least effort that is shown to reach the recall, or None if none is."""
        curve = self.curve
        level = curve and crossing(curve.upper(_AIM, promised_run(recall, queries)), 1 - recall)
        return level and math.ceil(level * _STEPS) / _STEPS

    def hoped_level(self, recall: float) -> float | None:
        """Return the effort that more records would probably show to be enough, if more are of any use."""
        if (curve := self.curve) is None or curve.records < _FEWEST_RECORDS:
            return 0.0
        return crossing(curve.rates, (1 - recall) / 2) if curve.records < wanted_records(recall) else None

    def cost_at(self, level: float | None) -> float:
        return math.inf if level is None else at_level(self.costs, level)

    def recall_at(self, level: float, recall: float, queries: int) -> Recall:
        curve, evidence = self.curve, self.evidence
        assert curve is not None
        assert evidence is not None
        upper = curve.upper(ONE_SIDED_95, promised_run(recall, queries))
        return Recall(
            1 - at_level(curve.rates, level), 1 - at_level(upper, level), int(evidence.is_own.sum())
        )

    def is_due(self, items: int) -> bool:
        return self._until_audit <= 0 or abs(items - self._items) > _CHANGE * self._items

    def note(self, statistic: float) -> bool:
        """Take the statistic of one query of a stream, and tell whether it is time to `review` them.

        A cumulative sum (Page 1954) raises the alarm within a few queries, if they are from further away.
        """
        self._noted.append(statistic)
        step = _SUSPICIOUS if statistic > self._suspicious_from else -_USUAL
        self._suspicion = suspicion = max(self._suspicion + step, 0)
        self._run = self._run + 1 if suspicion else 0
        return self.needs_review

    @property
    def needs_review(self) -> bool:
        return self._suspicion >= _ALARM or len(self._noted) >= self._until_review

    def review(self) -> None:
        noted, self._noted = self._noted, []
        recent = np.concatenate([self._recent, noted])
        if self._suspicion >= _ALARM:
            recent, self._suspicion = recent[-self._run :], 0
        self._until_review = min(max(len(recent) // 2, _FIRST_REVIEW), _WINDOW // 2)
        self.observe(recent[-_WINDOW:], len(noted))

    def observe(self, statistics: Array, asked: int) -> None:
        """Take the statistics of the latest queries. An audit falls due if they are unlike those audited."""
        self._recent, self._curve = statistics, None
        self._until_audit -= asked
        if self._audited and all(each.is_unlike(statistics) for each in self._audited):
            self._until_audit, self._interval, self.piloted = 0, _FIRST_INTERVAL, 0
        self._set_suspicion()

    def _usual(self) -> Evidence | None:
        """Return the evidence, if the recent queries are like its records."""
        evidence = self.evidence
        return None if evidence is None or evidence.reference.is_unlike(self._recent) else evidence

    def _set_suspicion(self) -> None:
        if (evidence := self._usual()) is not None:
            self._suspicious_from = evidence.top_tenth
        elif count := len(self._recent):  # these are fewer, so the line is drawn higher
            self._suspicious_from = float(np.partition(self._recent, count * 19 // 20)[count * 19 // 20])

    def record(self, found: Evidence, costs: Array, pilots: int) -> None:
        """Add records, and the costs of their pilots. Records that they contradict are dropped."""
        if (known := self.evidence) is None or known.is_contradicted_by(found):
            self.evidence = found
        else:
            self.evidence = known.extended(found)
        if pilots:
            weight = pilots / (self.piloted + pilots)
            self.costs = costs * weight + self.costs * (1 - weight) if self.piloted else costs
            self.piloted += pilots
        self._curve, self.audits = None, self.audits + 1
        self._set_suspicion()

    def settle(self, items: int) -> None:
        """Note that the recent queries have been audited, among so many items."""
        if (evidence := self._usual()) is not None:
            self._audited.append(evidence.reference)
        elif len(self._recent):
            self._audited.append(Reference.of(self._recent))
        self._until_audit, self._interval = self._interval, min(4 * self._interval, _LONGEST_INTERVAL)
        self._items, self.backlog = items, []
