"""What is known of one approximation's recall on one kind of request, and when to audit it next."""

from __future__ import annotations

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse.search.plan import Recall
from uncurse.search.planning.evidence import (
    DRIFT,
    ONE_SIDED_95,
    Curve,
    Evidence,
    Reference,
    Sample,
    at_level,
    crossing,
)
from uncurse.search.planning.request import Request

Key = tuple[int | None, object, int | None, bool]  # of a kind of request: it starts with k

SMALLEST_BATCH = 64  # fewer queries are part of a stream, which is audited in arrears
_AIM = 2.05  # standard deviations: an effort is chosen with room to spare, so that it seldom has to rise
_DOUBT, _CONTRADICTION = 2, 3  # standard deviations by which an audit falls short of the records
_MOST_DOUBTED = 256  # queries: if so many still fall short, the records are dropped
_STEPS = 8  # within a level
_FEWEST_RECORDS = 32  # that can show an approximation to be hopeless
_STREAM_RUN = 300  # queries
_LEAST_CLUMPS = 5  # of misses, which a run must have room for
_WINDOW = 512  # of a stream's last statistics
_FIRST_REVIEW, _LONGEST_REVIEW = 8, 96  # queries between two reviews of a stream
_STREAM_DRIFT = 4.5  # standard deviations: a stream is tested so often that it needs more than a batch
_FIRST_INTERVAL, _LONGEST_INTERVAL = 1 << 14, 1 << 18  # queries between audits
_CHANGE = 0.02  # of the items: once so many have come or gone, an audit is due
_PILOTS = 48  # queries that are tried at every level, to learn its cost
_ALARM, _SUSPICIOUS, _USUAL = 24, 3, 1  # what a statistic in the top tenth adds, and any other takes away


def wanted_records(recall: float, queries: int = 0) -> int:
    """Return how many records show this recall with little room lost to chance. Large jobs repay more."""
    return int(min(max(30 / (1 - recall), 512, queries / 50), 10_000))


def _upper(curve: Curve, deviations: float, recall: float, queries: int) -> Array:
    """Bound the share missed over a batch, or over a run of queries that is long enough to show it."""
    least = _LEAST_CLUMPS * curve.clumps * curve.records / (1 - recall)
    return curve.upper(deviations, np.maximum(queries if queries >= SMALLEST_BATCH else _STREAM_RUN, least))


class Pool(NamedTuple):
    """The records of one population of queries, and what a query of it costs at each level."""

    evidence: Evidence
    costs: Array  # nanoseconds
    pilots: int = _PILOTS  # the queries that the costs were measured on

    def extended(self, later: Pool) -> Pool:
        pilots = self.pilots + later.pilots
        costs = (self.costs * self.pilots + later.costs * later.pilots) / pilots if pilots else self.costs
        return Pool(self.evidence.extended(later.evidence), costs, pilots)


class Ledger:
    """Queries that are unlike the first records are judged by audits of such queries alone.

    Threads may share a ledger. Each field is replaced whole, so a race only loses a few records.
    """

    def __init__(self, usual: Pool | None = None) -> None:
        self.usual = usual  # held-out items or the first audit, and queries like them
        self._foreign: Pool | None = None
        self.doubted: Pool | None = None  # an audit that has not yet confirmed the records, or refuted them
        self._is_foreign, self.audits = False, 0
        self.backlog: list[Request] = []  # of a stream, which wait for an audit
        self._window = Sample(np.empty(0))  # the stream's last queries
        self._recent = self._window  # those, or the last batch's
        self._audited: deque[Reference] = deque(maxlen=4)  # those of queries that audits have covered
        self._alike: Evidence | None = None  # the pool's records, if the recent queries are distributed so
        self.curve: Curve | None = None  # for the recent queries
        self._until_audit, self._interval, self._items = 0, _FIRST_INTERVAL, 0
        self._noted: list[float] = []  # a stream's statistics since the last review
        self._noted_level = math.inf
        self._suspicion = self._run = 0
        self._suspicious_from, self._until_review = math.inf, _FIRST_REVIEW
        self._compare()

    @property
    def pool(self) -> Pool | None:
        """The records that bear on the recent queries."""
        return self._foreign if self._is_foreign else self.usual

    @property
    def wanted_pilots(self) -> int:
        return _PILOTS if (pool := self.pool) is None else max(_PILOTS - pool.pilots, 0)

    def level_for(self, recall: float, queries: int) -> float | None:
        """Return the least effort that is shown to reach the recall, or None if none is."""
        curve = self.curve
        level = curve and crossing(_upper(curve, _AIM, recall, queries), 1 - recall)
        return level and math.ceil(level * _STEPS) / _STEPS

    def hoped_level(self, recall: float, queries: int) -> float | None:
        """Return the effort that more records would probably show to be enough, if more are of any use."""
        if (curve := self.curve) is None or curve.records < _FEWEST_RECORDS:
            return 0.0
        if (wanted := wanted_records(recall, queries)) <= curve.records:
            return None
        fuller = Curve(curve.rates, curve.clumps * curve.records / wanted, wanted)
        return crossing(_upper(fuller, _AIM, recall, queries), 1 - recall)

    def may_suffice(self, growth: float, recall: float) -> bool:
        """Tell whether so many times as many audits could show a recall. Only queries with a match help."""
        return self.curve is None or growth * self.curve.records >= max(_FEWEST_RECORDS, 1 / (1 - recall))

    def cost_at(self, level: float | None) -> float:
        """Estimate one query at this level. Before any has been tried, it is taken to be free."""
        if level is None:
            return math.inf
        return 0 if (pool := self.pool) is None else at_level(pool.costs, level)

    def recall_at(self, level: float, recall: float, queries: int) -> Recall:
        if (curve := self.curve) is None or (pool := self.pool) is None:
            return Recall(0.0, 0.0, 0)
        upper = _upper(curve, ONE_SIDED_95, recall, queries)
        return Recall(1 - at_level(curve.rates, level), 1 - at_level(upper, level), pool.evidence.audited)

    def is_due(self, items: int) -> bool:
        """Tell whether to audit now, in an index of so many items."""
        is_confirmed = self.doubted is None and (pool := self.pool) is not None and pool.evidence.audited
        return not is_confirmed or self._until_audit <= 0 or abs(items - self._items) > _CHANGE * self._items

    def note(self, statistic: float, level: float) -> bool:
        """Take the statistic of one query of a stream, and tell whether it is time to `review` them.

        A cumulative sum (Page 1954) raises the alarm within a few queries, if they are from further away.
        """
        self._noted.append(statistic)
        self._noted_level = level
        step = _SUSPICIOUS if statistic > self._suspicious_from else -_USUAL
        self._suspicion = suspicion = max(self._suspicion + step, 0)
        self._run = self._run + 1 if suspicion else 0
        return self.needs_review

    @property
    def needs_review(self) -> bool:
        return self._suspicion >= _ALARM or len(self._noted) >= self._until_review

    def review(self) -> bool:
        """Observe the stream's latest queries, and tell whether they may go on without an audit."""
        noted, self._noted = Sample(np.array(self._noted), self._noted_level), []
        window = np.concatenate([self._window.statistics, noted.statistics])
        if self._suspicion >= _ALARM:
            window, self._suspicion = window[-self._run :], 0
        elif self._alike and self._alike.reference.is_unlike(noted, _STREAM_DRIFT):
            window = noted.statistics  # the earlier ones would only hide the change
        self._window = Sample(window[-_WINDOW:], noted.level)
        self._until_review = min(max(len(window) // 2, _FIRST_REVIEW), _LONGEST_REVIEW)
        self.observe(self._window, len(noted.statistics), _STREAM_DRIFT)
        return self._until_audit > 0

    def resume_stream(self) -> None:
        """Turn to the stream's queries, if a batch has come between."""
        if self._recent is not self._window or self.needs_review:
            self.review()

    def observe(self, sample: Sample, asked: int, deviations: float = DRIFT) -> None:
        """Take the statistics of the latest queries. An audit falls due if they are unlike those audited."""
        usual = self.usual
        self._is_foreign = usual is not None and usual.evidence.reference.is_unlike(sample, deviations)
        self._recent = sample
        self._until_audit -= asked
        self._compare(is_alike=not self._is_foreign)
        # The newest reference is mostly that of the records, with which they have just been compared.
        is_covered = not self._audited or (
            self._alike is not None and self._audited[-1] is self._alike.reference
        )
        if not is_covered and all(each.is_unlike(sample, deviations) for each in self._audited):
            self._until_audit, self._interval = 0, _FIRST_INTERVAL

    def _compare(self, *, is_alike: bool = False) -> None:
        """Compare the recent queries with the records, unless they are known to be alike."""
        evidence, recent = None if (pool := self.pool) is None else pool.evidence, self._recent
        self._alike = (
            evidence if evidence and (is_alike or not evidence.reference.is_unlike(recent)) else None
        )
        self.curve = (
            None if evidence is None else evidence.plain_curve if self._alike else evidence.curve(recent)
        )
        if self._alike and len(self._alike) >= _WINDOW:
            self._suspicious_from = float(self._alike.top_tenths[recent.column])
        elif count := len(recent.statistics):  # these may be few, so the line is drawn higher
            self._suspicious_from = float(np.partition(recent.statistics, count * 19 // 20)[count * 19 // 20])

    def record(self, found: Pool) -> None:
        """Add the records of an audit. Those that it contradicts are dropped; if in doubt, it is to go on."""
        found, self.doubted = found if self.doubted is None else self.doubted.extended(found), None
        self.audits += 1
        if (known := self.pool) is not None:
            both, excess = known.extended(found), known.evidence.excess_of(found.evidence)
            if _DOUBT < excess <= _CONTRADICTION and len(found.evidence) < _MOST_DOUBTED:
                self.doubted = found
                return
            found = both._replace(evidence=found.evidence) if excess > _DOUBT else both
        if self._is_foreign:
            self._foreign = found
        else:
            self.usual = found
        self._compare()

    def expect_items(self) -> None:
        """Take the next records to be of the usual kind, as those of held-out items are."""
        self._is_foreign, self._recent = False, Sample(np.empty(0))
        self._compare()

    def settle(self, items: int) -> None:
        """Note that the recent queries have been audited, among so many items."""
        self.backlog = []
        if self.doubted is not None:
            return
        if (evidence := self._alike) is not None:
            self._audited.append(evidence.reference)
        elif len(statistics := self._recent.statistics):
            self._audited.append(Reference.of(statistics[:, np.newaxis]))
        self._until_audit, self._interval = self._interval, min(4 * self._interval, _LONGEST_INTERVAL)
        self._items = items
