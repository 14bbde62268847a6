"""Keeps the promise of `recall=`: it finds the least effort that the evidence supports, and audits that.

Where no effort is shown to be enough, or exact search is cheaper, the answer is exact.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from uncurse.search.api import audits, searching
from uncurse.search.plan import EXACT
from uncurse.search.planning.approximation import Approximation, KeptApproximation, SelfAudited
from uncurse.search.planning.approximator import Stream, ledger_key, plain_key
from uncurse.search.planning.evidence import Sample
from uncurse.search.planning.ledger import SMALLEST_BATCH, Ledger
from uncurse.search.planning.request import Effort, Request
from uncurse.search.results import Matches, Neighbors, Pairs
from uncurse.search.store.snapshot import Snapshot

_BACKLOG = 32  # queries of a stream that are audited together
_AUDIT_SHARE = 0.05  # of a large batch's time
_MOST_AUDITED = 1 / 3  # of a batch; rather than audit more, it is searched exactly
_UNPLANNED = 256  # lone queries between two plans, while a way may yet be paid for
_CHANGE = 0.01  # of the items, after which a stream is planned anew


def neighbors(state: Snapshot, request: Request) -> Neighbors:
    return kept(state, request, searching.neighbors)


def matches(state: Snapshot, request: Request) -> Matches:
    return kept(state, request, searching.matches)


def kept[Result: (Neighbors, Matches, Pairs)](
    state: Snapshot, request: Request, search: Callable[[Snapshot, Request], Result]
) -> Result:
    """Answer a request by `search`, with at least the recall that it asks for."""
    segment = state.segments[0]
    if request.recall == 1 or not (request.size and segment.size) or request.k == 0:
        return search(state, request)
    approximator, chosen = segment.approximator, None
    is_lone = request.size == 1 and request.k is not None and ledger_key(request) == plain_key(request.k)
    before = approximator.streams.pop((request.k or 0, request.recall), None) if is_lone else None
    if approximator.may_pay:
        has_duplicates = request.size >= SMALLEST_BATCH and segment.duplicates.originals is not None
        chosen = approximator.chosen(
            request, has_duplicates=has_duplicates, unplanned=before.asked if before else 0
        )
    if chosen is None:
        found, keeper = _exactly(search(state, request), request), None
    elif isinstance(own := chosen[0], SelfAudited):
        found, keeper = search(state, request._replace(effort=Effort(own, 0))), None
        found = replace(found, recall=own.reached or EXACT)
    else:
        found = (keeper := _Keeper(state, request, *chosen)).answer(search)
    if is_lone and (keeper is None or keeper.is_settled):
        way, level, ledger = (None, math.inf, None) if keeper is None else keeper.stream
        margin, plan = int(_CHANGE * state.size), replace(found.plan, others=(), fallback=None, given_up=0)
        items = range(state.size - margin, state.size + margin + 1)
        stream = Stream(
            way,
            level,
            ledger,
            None if ledger is None else ledger.curve,
            plan,
            found.recall,
            items,
            _UNPLANNED if way is None else math.inf,
        )
        approximator.streams[request.k or 0, request.recall] = stream
    return found


def prepare(whole: Snapshot, k: int, recall: float) -> None:
    """Build and calibrate the kept approximation. If exact search stays cheaper, build its filter."""
    if calibrated_cost(whole, k, recall) >= whole.segments[0].approximator.lone_cost:
        whole.segments[0].planner.prepare()


def calibrated_cost(whole: Snapshot, k: int, recall: float) -> float:
    """Build and calibrate the kept approximation, unless it can't pay, and estimate a lone query by it."""
    approximator, k = whole.segments[0].approximator, min(k, whole.size)
    if (
        not approximator.may_pay
        or (way := approximator.kept) is None
        or not way.serves(Request("knn", None, 1, k))
    ):
        return math.inf
    approximator.build(way)
    ledger = way.ledgers.setdefault(plain_key(k), Ledger())
    ledger.expect_items()
    if ledger.usual is None or len(ledger.usual.evidence) < min(
        approximator.wanted_records(recall), whole.size
    ):
        audits.calibrate(whole, way, ledger, k, recall)
    return ledger.cost_at(ledger.level_for(recall, 1))


def _exactly[Result: (Neighbors, Matches, Pairs)](found: Result, request: Request) -> Result:
    reason = f"exact search is the cheapest way to a recall of {request.recall:g}; {found.plan.reason}"
    return replace(found, plan=replace(found.plan, reason=reason))


class _Keeper:
    """One request's dealings with the ledger of the way that was chosen for it."""

    def __init__(self, state: Snapshot, request: Request, way: Approximation[Any], ledger: Ledger) -> None:
        self._state, self._request, self._way, self._ledger = state, request, way, ledger
        self._approximator, self._is_batch = state.segments[0].approximator, request.size >= SMALLEST_BATCH
        self._exact_cost = self._approximator.exact_cost(request)
        self._wanted = self._approximator.wanted_records(request.recall)
        self._level: float | None = None
        self._sampled = 0

    @property
    def is_settled(self) -> bool:
        """Whether the next lone queries need no audit, and can be answered as this one was."""
        return not self._ledger.is_due(self._state.size) and (
            self._level is not None or not self._is_hopeful()
        )

    @property
    def stream(self) -> tuple[KeptApproximation[Any] | None, float, Ledger]:
        if self._level is None or not isinstance(self._way, KeptApproximation):
            return None, math.inf, self._ledger
        return self._way, self._level, self._ledger

    def answer[Result: (Neighbors, Matches, Pairs)](
        self, search: Callable[[Snapshot, Request], Result]
    ) -> Result:
        state, request, ledger = self._state, self._request, self._ledger
        self._start()
        is_observed = request.is_join  # its sample has shown what its rows are like
        while True:
            while self._is_batch and (count := self._worth_auditing()):
                self._audit_sample(count)
            level = self._level = self._affordable_level()
            found = search(
                state, request if level is None else request._replace(effort=Effort(self._way, level))
            )
            if not is_observed:
                assert not isinstance(found, Pairs)
                self._observe(found)
                is_observed = True
            if level is None:
                return _exactly(found, request)
            if (recall := ledger.recall_at(level, request.recall, request.size)).lower >= request.recall:
                return replace(found, recall=recall)

    def _start(self) -> None:
        request, ledger = self._request, self._ledger
        if not self._is_batch:
            ledger.resume_stream()
        # A large batch is better calibrated on a sample of itself.
        is_plain = request.k is not None and ledger_key(request) == plain_key(request.k)
        if ledger.usual is None and is_plain and request.size * _MOST_AUDITED < self._wanted:
            audits.calibrate(self._state, self._way, ledger, request.k or 0, request.recall)
        # Masks differ in ways that no statistic need show.
        if self._is_batch and (
            ledger.is_due(self._state.size) or request.allowed_share < 1 or request.exclusions.items.size
        ):
            self._audit_sample(self._routine_sample(), is_first=True)

    def _cost_at(self, level: float | None) -> float:
        return self._approximator.total_cost(self._request, self._ledger.cost_at(level))

    def _affordable_level(self) -> float | None:
        level = self._ledger.level_for(self._request.recall, self._request.size)
        return level if self._cost_at(level) < self._exact_cost else None

    def _saving(self) -> float:
        """Estimate what more records would save this request."""
        hoped = self._cost_at(self._ledger.hoped_level(self._request.recall, self._request.size))
        return (
            min(self._cost_at(self._affordable_level()), self._exact_cost) - hoped if hoped < math.inf else 0
        )

    def _is_hopeful(self) -> bool:
        return self._saving() > 0

    def _routine_sample(self) -> int:
        request, cost = self._request, self._cost_at(self._affordable_level() or 0)
        each = self._approximator.audit_cost(request, 1024) / 1024
        return int(min(max(_AUDIT_SHARE * cost / each, SMALLEST_BATCH), self._wanted))

    def _worth_auditing(self) -> int:
        """Return how many more of the batch to audit, since that would save more than it costs."""
        count = max(self._sampled, min(2 * SMALLEST_BATCH, self._wanted // 2))
        if self._sampled + count > (most := _MOST_AUDITED * self._request.size):
            return 0
        if self._sampled and not self._ledger.may_suffice(most / self._sampled, self._request.recall):
            return 0
        return count if self._saving() > self._approximator.audit_cost(self._request, count) else 0

    def _audit_sample(self, count: int, *, is_first: bool = False) -> None:
        request, ledger = self._request, self._ledger
        if not self._sampled:
            self._order = np.random.default_rng(ledger.audits).permutation(request.size)
        rows = self._order[self._sampled : self._sampled + count]
        if not len(rows):
            return
        part, self._sampled = request.part(self._state.newest, rows), self._sampled + len(rows)
        if request.is_join and request.finds_itself and request.k is not None:
            part = part._replace(k=request.k + 1)
        audits.audit(self._state, part, self._way, ledger, is_news=is_first)
        ledger.settle(self._state.size)
        if ledger.doubted is not None:
            self._audit_sample(len(ledger.doubted.evidence))

    def _observe(self, found: Neighbors | Matches) -> None:
        request, ledger = self._request, self._ledger
        sample = Sample(
            audits.statistics_of(found, request), math.inf if self._level is None else self._level
        )
        if self._is_batch:
            ledger.observe(sample, request.size)
        else:
            for statistic in sample.statistics.tolist():
                if ledger.note(statistic, sample.level):
                    ledger.review()
        is_learning = self._level is None and self._is_hopeful()
        if self._is_batch and is_learning:  # so that the next batch like this one need not be exact
            self._audit_sample(self._wanted // 2)
        elif self._is_batch and ledger.is_due(self._state.size):
            self._audit_sample(self._routine_sample())
        elif is_learning or ledger.is_due(self._state.size):
            self._audit_in_arrears()

    def _audit_in_arrears(self) -> None:
        """Hold the queries until there are enough to share a pass over the items. A mask can't wait."""
        state, request, ledger = self._state, self._request, self._ledger
        is_alone = request.allowed_share < 1 or request.own is not None or request.exclusions.items.size
        waiting = [*ledger.backlog, request.part(state.newest, np.arange(request.size))]
        if is_alone:
            audits.audit(state, request, self._way, ledger)
        if (size := sum(each.size for each in waiting)) < _BACKLOG:
            ledger.backlog = waiting
            return
        if not is_alone:
            queries = state.newest.concatenated([each.queries for each in waiting])
            radii = None if request.radii is None else np.concatenate([each.thresholds() for each in waiting])
            audits.audit(state, request._replace(queries=queries, size=size, radii=radii), self._way, ledger)
        ledger.settle(state.size)
