"""Chooses the approximation for each request on one space, builds it once that pays, and runs it.

As with kept filters, a way is set up once the time that it would have saved has come to what that costs.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import ForkSafeLock, Team
from uncurse.search.engine.budgets import Overspent, OverspentError
from uncurse.search.engine.collectors import Nearest, Within
from uncurse.search.engine.job import Job
from uncurse.search.engine.reduced import as_filters_see
from uncurse.search.plan import Plan, Recall
from uncurse.search.planning.approximation import Approximation, KeptApproximation, SelfAudited
from uncurse.search.planning.evidence import Curve
from uncurse.search.planning.ledger import Key, Ledger, wanted_records
from uncurse.search.planning.machine import MACHINE
from uncurse.search.planning.planner import Planner
from uncurse.search.planning.request import Request
from uncurse.search.planning.strategy import Preferences, answer_cost, candidate_cost
from uncurse.spaces.base import Space

_COSTLY_RECORDS = 3.2  # for each share of the neighbours that may be missed
_CLEARLY = 0.5  # of a new way's cost; what a pilot has built is then built again
_TRIALS = 5  # searches that trying a query at every level costs
_MOST_CHANGED = 0.05  # of the items, for evidence to outlive a merge
_STREAMED_BYTES = 256  # of each item's code, at most


@dataclass(slots=True)
class Stream:
    """How lone queries are answered until the next review, without planning each."""

    way: KeptApproximation[Any] | None  # None for an exact search
    level: float
    ledger: Ledger | None  # which is told of each query
    curve: Curve | None  # it holds while that ledger's curve is this one,
    plan: Plan
    recall: Recall
    items: range  # while the index has so many items,
    left: float  # and for so many queries
    asked: int = 0


class _Offer(NamedTuple):
    setup: float  # building the way, and calibrating it
    cost: float  # of the request after that
    way: Approximation[Any]


def ledger_key(request: Request) -> Key:
    """Name the requests whose recall is alike, as far as the statistics of their answers don't tell."""
    radius = None
    if request.radii is not None and math.isfinite(
        middle := float(np.sort(request.radii)[request.size // 2])
    ):
        radius = round(8 * math.log2(abs(middle) or 1e-300)), middle < 0
    narrowing = None if request.allowed_share == 1 else int(-math.log2(request.allowed_share))
    return request.k, radius, narrowing, request.own is not None or bool(request.exclusions.items.size)


def plain_key(k: int) -> Key:
    """Name the requests for the k nearest, with nothing else asked. Held-out items can stand in for them."""
    return k, None, None, False


class Approximator:
    def __init__(
        self,
        real: Space[Any],
        planner: Planner,
        kinds: Sequence[type[Approximation[Any]]],
        preferences: Preferences,
    ) -> None:
        self._real, self._planner, self._kinds, self._preferences = real, planner, kinds, preferences
        self._building, self._is_forced = ForkSafeLock(), False
        self.streams: dict[tuple[int, float], Stream] = {}

    @cached_property
    def ways(self) -> list[Approximation[Any]]:
        return [kind(self._planner) for kind in self._kinds if kind.supports(self._planner)]

    @property
    def kept(self) -> KeptApproximation[Any] | None:
        return next((way for way in self.ways if isinstance(way, KeptApproximation)), None)

    @property
    def built(self) -> KeptApproximation[Any] | None:
        """The kept approximation, if it is built."""
        return kept if "ways" in vars(self) and (kept := self.kept) and kept.is_built else None

    @cached_property
    def may_pay(self) -> bool:
        """Whether any way could be quicker than exact search, even for a lone query."""
        lone = Request("knn", None, 1, k=1)
        return any(way.serves(lone) and way.usual_cost(lone, MACHINE) < self.lone_cost for way in self.ways)

    @property
    def lone_cost(self) -> float:
        """Estimate an exact lone query, once its filter is built."""
        if self._is_forced:
            return math.inf
        return self.pass_cost or self._planner.cost_of(Request("knn", None, 1, k=10))

    def force(self, kind: type[Approximation[Any]]) -> None:
        """Use this way whenever it reaches the recall, whatever it costs: for tests and benchmarks."""
        self.ways, self.may_pay, self._is_forced = [kind(self._planner)], True, True

    @property
    def pass_cost(self) -> float:
        """Estimate reading every item's code once, which a few exact queries can't share."""
        return len(self._real) * min(getattr(self._real, "width", 0), _STREAMED_BYTES) * MACHINE.streamed_byte

    def exact_cost(self, request: Request) -> float:
        return math.inf if self._is_forced else self._planner.cost_of(request) + self.pass_cost

    def audit_cost(self, request: Request, queries: int) -> float:
        """Estimate searching exactly for so many queries like these."""
        some = request._replace(size=queries, radii=None, is_join=False, is_mutual=False)
        return self._planner.cost_of(some) + self.pass_cost

    def wanted_records(self, recall: float) -> int:
        """Return the queries to calibrate on. Under a costly distance each takes a scan, so few must do."""
        return wanted_records(recall) if self.pass_cost else math.ceil(_COSTLY_RECORDS / (1 - recall))

    def measured_cost(self, evaluations: float) -> float:
        return evaluations * candidate_cost(self._real, MACHINE)

    def total_cost(self, request: Request, query_cost: float) -> float:
        return request.size * query_cost + answer_cost(request, MACHINE)

    def _usual_cost(self, way: Approximation[Any], request: Request) -> float:
        return way.usual_cost(request, MACHINE) + self.measured_cost(MACHINE.refinement * (request.k or 10))

    def chosen(
        self, request: Request, *, has_duplicates: bool, unplanned: int = 0
    ) -> tuple[Approximation[Any], Ledger] | None:
        """Return the way that looks cheapest, built, and its ledger; or None if none has been paid for.

        Its ledger may yet show exact search to be cheaper. `unplanned` like requests went before this one.
        """
        key, recall, known, untried = ledger_key(request), request.recall, [], []
        for way in self.ways:
            if not way.serves(request) or (has_duplicates and not way.handles_duplicates):
                continue
            if (ledger := way.ledgers.get(key)) is None:
                untried.append(way)
                continue
            levels = ledger.level_for(recall, request.size), ledger.hoped_level(recall, request.size)
            known.append((self.total_cost(request, min(map(ledger.cost_at, levels))), way, ledger))
        best = min(known, key=lambda each: each[0], default=None)
        present = min(self.exact_cost(request), best[0] if best else math.inf)
        records = self.wanted_records(recall)
        offers = []
        for way in untried:
            usual = self._usual_cost(way, request)
            setup = self.audit_cost(request, records) + _TRIALS * records * usual
            setup *= not isinstance(way, SelfAudited)
            setup += 0 if way.is_built else way.build_cost(MACHINE)
            offers.append(_Offer(setup, self.total_cost(request, usual), way))
        times = 1 + unplanned
        paid = [
            each for each in offers if (present - each.cost) * times > max(each.setup - each.way.wasted, 0)
        ]
        taken = min(paid, key=lambda each: each.setup + each.cost, default=None)
        may_be_exact = best is None and not self._is_forced
        if (
            taken
            and may_be_exact
            and self._planner.is_proved_quicker(request, _CLEARLY * (taken.setup + taken.cost))
        ):
            return None
        for each in offers:
            saving = max((present if taken is None else taken.cost) - each.cost, 0) * times
            each.way.wasted = 0 if each is taken or each.way.is_for_one_call else each.way.wasted + saving
        if taken is None:
            return best and best[1:]
        self.build(way := type(taken.way)(self._planner) if taken.way.is_for_one_call else taken.way)
        # A join is audited on its own rows, which are like no other request's.
        return way, Ledger() if request.is_join else way.ledgers.setdefault(key, Ledger())

    def build(self, way: Approximation[Any]) -> None:
        with self._building:
            if not way.is_built:
                with self._preferences.new_team("Building", may_be_slow=True) as team:
                    way.build(team)

    def carry(self, earlier: KeptApproximation[Any], places: Array) -> None:
        """Take over another space's approximation, each of whose items is now at its place, or gone if −1."""
        if not self.may_pay or (kept := self.kept) is None:
            return
        with self._preferences.new_team("Building", may_be_slow=True) as team:
            kept.carry(earlier, places, team)
        if (places >= 0).sum() >= (1 - _MOST_CHANGED) * max(len(places), len(self._real)):
            kept.ledgers = {key: Ledger(each.usual) for key, each in earlier.ledgers.copy().items()}

    def run(self, job: Job, request: Request) -> Plan:
        """Search with the request's effort. Queries that the way gives up are searched exactly."""
        effort = request.effort
        assert effort is not None
        way, rows, cost = effort.way, np.arange(len(job), dtype=np.int32), 0.0
        if effort.level < math.inf:
            rows, cost = way.search(as_filters_see(job), request)
        plan = plan_of(way, request.recall)
        if effort.trials is not None:
            effort.trials.append((rows, cost))
        elif len(rows):
            return replace(plan, fallback=self._search_exactly(way, job, request, rows), given_up=len(rows))
        return plan

    def _search_exactly(self, way: Approximation[Any], job: Job, request: Request, rows: Array) -> str:
        """Hand the job the exact answers of some of its queries, and name what found them."""
        k, part = job.collector.k, request.part(self._real, rows)._replace(recall=1, effort=None)

        def new_job() -> tuple[Job, Nearest | Within]:
            thresholds, real = job.collector.thresholds[rows], job.collector
            collector = (
                Within(thresholds, real.check_size)
                if isinstance(real, Within)
                else Nearest(thresholds, (k or 0) + job.joining)
            )
            plain = replace(job, queries=part.queries, collector=collector, joining=False, ids=None)
            return replace(plain, team=Team(job.team.size), exclusions=part.exclusions), collector

        again, collector = new_job()
        if self._scanned(way, again):
            name = f"exact scan of the {way.name}'s codes"
        else:
            again, collector = new_job()
            name = self._planner.run(again, part._replace(k=collector.k), is_first=True).strategy
        found = collector.matches(again.team)
        owners, places = rows.repeat(np.diff(found.offsets)), found.indices.astype(np.int32)
        is_kept = job.is_unskipped(owners, places)
        job.offer(owners[is_kept], places[is_kept], found.distances[is_kept], False)
        job.collector.evaluations[rows] = found.evaluations
        return name

    def _scanned(self, way: Approximation[Any], job: Job) -> bool:
        """Search by the way's own codes, and tell whether their bounds were tight enough to finish."""
        if self._planner.is_built or (scan := way.exact_scan()) is None:
            return False
        spare = 2 * way.scan_cost(len(job), MACHINE) / self.measured_cost(1)
        try:
            scan(
                as_filters_see(
                    job.with_hook(Overspent(spare + 16 * len(job) * ((job.collector.k or 0) + 20)))
                )
            )
        except OverspentError:
            return False
        return True


def plan_of(way: Approximation[Any], recall: float) -> Plan:
    return Plan(way.name, way.method, f"it is the cheapest way to a recall of {recall:g}.")
