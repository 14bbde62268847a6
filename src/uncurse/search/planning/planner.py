"""Chooses the strategy for each request on one space, and runs it.

Each strategy estimates its own cost, and the cheapest is taken. A filter that is kept costs its build, less
what the scans so far have wasted for want of it. So the total is at worst twice that of the best plan in
hindsight. Where an estimate may be far off, a pilot checks it against the next cheapest strategy.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import ForkSafeLock, Team
from uncurse.search.engine.budgets import QueryBudget
from uncurse.search.engine.collectors import Count, Nearest
from uncurse.search.engine.filter import Filter, KeptFilter
from uncurse.search.engine.job import EVERYTHING, Job
from uncurse.search.engine.reduced import as_filters_see
from uncurse.search.plan import Explanation, Plan
from uncurse.search.planning import pilot
from uncurse.search.planning.machine import MACHINE
from uncurse.search.planning.registry import Registry, check_preferences, kept_kind, kept_kinds
from uncurse.search.planning.request import Request
from uncurse.search.planning.strategy import (
    Estimate,
    KeptStrategy,
    PointSearch,
    Precision,
    Preferences,
    Strategy,
    candidate_cost,
)
from uncurse.spaces.base import Space
from uncurse.spaces.reduction import Reduced

_FEWEST_FILTERED = 32  # items
_NOT_WORTH_PLANNING = 40e3  # nanoseconds of a direct scan, which comparing the others would take too
_MOST_SCRATCH_BYTES = 1 << 30  # of 16-bit codes, which are a luxury
_BUILD_RISK = 2  # further builds that one is charged with, as it mends only one cause of loose bounds
_ALWAYS_PILOTED = 1000  # queries; a smaller batch is taken to be like the one before
_USUALLY_MEASURED = 15  # items for each neighbour, at most, where bounds are tight
_BUDGET = 8  # items for each neighbour, beyond the cost of a precise scan
_FALLBACK_QUERIES = 128  # in a typical batch of those given up
_PAID = "the queries asked have paid for building the filter."


class _Candidate(NamedTuple):
    cost: float
    strategy: Strategy[Any]
    estimate: Estimate


class Planner:
    def __init__(self, space: Space[Any], registry: Registry, preferences: Preferences) -> None:
        self._real, self._registry, self._preferences = space, registry, preferences
        self.space = space.proxy if isinstance(space, Reduced) else space  # as filters see it
        self._queries = self._wasted = 0.0
        self._building, self._reason = ForkSafeLock(), ""
        self._last_evaluations: Array | None = None
        self._forced: Strategy[Any] | None = None
        self.settled: tuple[Plan, KeptFilter] | None = None  # what serves any few queries, once that is fixed

    def check(self) -> None:
        """Refuse preferences that can't be followed on this space."""
        check_preferences(self._registry, self._preferences)
        if self._preferences.asked:
            _ = self.kept

    @cached_property
    def kept(self) -> KeptStrategy[Any] | None:
        """The strategy whose filter is kept, or will be if queries pay for it."""
        kind = kept_kind(self._registry, self._real, self.space, self._preferences)
        least = 1 if self._preferences.asked else _FEWEST_FILTERED
        return None if kind is None or len(self.space) < least else kind(self.space, self._preferences)

    @cached_property
    def _transient(self) -> list[Strategy[Any]]:
        kinds = [kind for kind in self._registry[1:] if not kind.is_kept]
        if (method := self._preferences.method) != "auto":
            kinds = [kind for kind in kinds if not kind.is_speculative or kind.method == method]
        return [kind(self.space, self._preferences) for kind in kinds if kind.supports(self.space)]

    @property
    def is_built(self) -> bool:
        return "kept" in vars(self) and self.kept is not None and self.kept.filter is not None

    @property
    def is_free(self) -> bool:
        """Whether nobody has asked for a particular strategy."""
        return self._forced is None and not self._preferences.asked

    @property
    def first_build_cost(self) -> float:
        return 0 if self.kept is None else self.kept.build_cost(MACHINE)

    @property
    def rng(self) -> np.random.Generator:
        return self._preferences.rng

    @property
    def searcher_of(self) -> Callable[[Array], PointSearch]:
        return self._preferences.searcher_of

    @property
    def is_free_to_approximate(self) -> bool:
        """Whether no filter was asked for. "scan" is how users silence the warning about a bare function."""
        return self._preferences.method == "scan" if self._preferences.asked else True

    def cost_of(self, request: Request) -> float:
        """Estimate the exact answer to a request, with any filter that it would have built."""
        listed = self._estimated(request)
        cost = next(
            each.cost for each in listed if each.strategy.is_stopgap or not each.strategy.is_speculative
        )
        if (kept := self.kept) is None or (
            kept.takes_pivots and not self.is_built
        ):  # it may not prune at all
            return cost
        return min(
            cost, kept.known_cost(request, MACHINE) + (0 if self.is_built else kept.build_cost(MACHINE))
        )

    def is_proved_quicker(self, request: Request, rival: float) -> bool:
        """Tell whether a pilot shows an exact search to cost less than `rival`, as no estimate can."""
        thresholds, team = request.thresholds(), Team(self._preferences.threads)
        collector = Count(thresholds) if request.k is None else Nearest(thresholds, request.k)
        job = Job(self._real, request.queries, collector, team, request.is_join, Lock(), None, EVERYTHING)
        return any(
            each.strategy.tried(as_filters_see(job), request, rival)
            for each in self._estimated(request)
            if each.strategy.is_speculative and not each.strategy.is_stopgap and each.cost < rival
        )

    def force(self, kind: type[Strategy[Any]]) -> None:
        """Use this strategy for every request that it serves, whatever it costs: for tests and benchmarks."""
        self._forced, self.settled = kind(self.space, self._preferences), None
        if isinstance(self._forced, KeptStrategy):
            self.kept = self._forced

    def adopt(self, restored: KeptFilter, growth_cost: float) -> None:
        """Use a saved filter, unless it is of another method than this planner would build."""
        if self.kept is not None and self.kept.method == restored.method:
            self.kept.adopt(restored, growth_cost)
            self._settle(self.kept, "it was saved with the index.")

    def prepare(self) -> None:
        asked = self._preferences.asked
        self._build(math.inf, f"{asked} was asked for." if asked else "prepare() was called.")

    def _build(self, queries: float, reason: str) -> None:
        with self._building:
            if (kept := self.kept) is not None and (kept.filter is None or kept.growth_cost() < math.inf):
                with self._preferences.new_team("Building") as team:
                    kept.filter = kept.built_for(queries, team)
                self._settle(kept, reason)

    def _settle(self, kept: KeptStrategy[Any], reason: str) -> None:
        assert kept.filter is not None
        self._reason = reason
        if kept.growth_cost() == math.inf and not self._objection(math.inf) and self._forced in (None, kept):
            self.settled = Plan(kept.name, kept.method, reason), kept.filter

    def _objection(self, radius: float) -> str | None:
        return None if self.kept is None or self._preferences.asked else self.kept.objection(radius)

    def run(self, job: Job, request: Request, *, is_first: bool) -> Plan:
        """Answer a request on this space. `is_first` says that the collector holds nothing from another."""
        seen = as_filters_see(job)
        if self.settled is not None and request.size < pilot.FEWEST_QUERIES and not request.is_join:
            self.settled[1].search(seen)
            return self.settled[0]
        candidates = self._candidates(request, job)
        chosen, made, reason = self._first_confirmed(candidates, seen, request)
        plan, budget = Plan(chosen.name, chosen.method, reason), None
        if is_first and self._may_give_up(chosen, request):
            plan = self._with_budget(plan, request)
            job.hooks = (budget := QueryBudget(plan.budget),)
        (made.join if seen.is_mutual else made.search)(seen)
        if budget is None or not budget.given_up:
            return plan
        with budget.searched_again(job) as again:
            part = request.part(self._real, budget.rows)._replace(k=again.collector.k)
            seen, candidates = as_filters_see(again), list(self._precise(part, Precision.WORDS))
            chosen, made, _ = self._first_confirmed(candidates, seen, part)
            made.search(seen)
        return replace(plan, fallback=chosen.name, given_up=len(budget.given_up))

    def _with_budget(self, plan: Plan, request: Request) -> Plan:
        """Allow each query the distances that would cost as much as its share of a precise scan."""
        batch = request._replace(size=_FALLBACK_QUERIES, is_join=False, is_mutual=False)
        fallback = next(self._precise(batch, Precision.FULL))
        scan = fallback.cost / batch.size / candidate_cost(self.space, MACHINE)
        return replace(plan, fallback=fallback.strategy.name, budget=scan + _BUDGET * ((request.k or 0) + 50))

    def _may_give_up(self, chosen: Strategy[Any], request: Request) -> bool:
        """Tell whether to watch for the odd query from far outside the data, which a pilot would miss."""
        return (
            self.is_free
            and chosen.precision < Precision.FULL
            and request.kind == "knn"
            and request.size >= pilot.FEWEST_QUERIES
        )

    def _estimated(self, request: Request) -> list[_Candidate]:
        """Return the strategies that keep nothing and serve this request, cheapest first."""
        first = _estimate(self._registry[0](self.space, self._preferences), request)
        if first.cost < _NOT_WORTH_PLANNING:
            return [first]
        fit = (each for each in self._transient if each.serves(request))
        others = (_estimate(each, request) for each in fit if not (each.is_stopgap and self.is_built))
        return sorted([first, *(each for each in others if _fits(each))], key=_cost)

    def _precise(self, request: Request, least: Precision) -> Iterator[_Candidate]:
        return (
            each
            for each in self._estimated(request)
            if each.strategy.precision >= least and not each.strategy.is_speculative
        )

    def _candidates(self, request: Request, job: Job) -> list[_Candidate]:
        """Return the strategies in the order in which to try them."""
        if self._forced is not None and self._forced.serves(request):
            return [_Candidate(0, self._forced, Estimate(0, 0))]
        candidates, kept = self._estimated(request), self.kept
        if kept is None:
            return candidates
        scan = next(each for each in candidates if not each.strategy.is_speculative)
        estimate, is_built = kept.estimate(request, MACHINE), kept.filter is not None
        self._queries += request.passes
        self._wasted += max(scan.cost - estimate.query, 0)
        is_paid = self._wasted >= (kept.growth_cost() if is_built else estimate.build)
        if is_built and is_paid:
            self._build(self._queries, _PAID)
        own = _Candidate(estimate.query, kept, estimate._replace(build=0))
        if self._objection(request.largest_radius):
            return candidates
        if self._preferences.asked:
            candidates = [each for each in candidates if each.strategy.is_speculative]
        elif not (is_built or is_paid):  # it is then only a last resort, for bounds finer than a scan's
            own = own._replace(cost=estimate.query + (1 + _BUILD_RISK) * estimate.build)
            return sorted([*candidates, own], key=_cost) if kept.precision == Precision.WORDS else candidates
        hopeful = [each for each in candidates if each.strategy.is_speculative]
        others = [each for each in candidates if not each.strategy.is_speculative]
        return [*hopeful, own, *(others if self._needs_pilot(kept, job) else ())]

    def _needs_pilot(self, kept: KeptStrategy[Any], job: Job) -> bool:
        """Tell whether the kept filter needs a pilot. A modest batch is taken to be like the one before."""
        if kept.precision == Precision.FULL or len(job) < pilot.FEWEST_QUERIES:
            return False
        before, self._last_evaluations = self._last_evaluations, job.collector.evaluations[:_ALWAYS_PILOTED]
        usual = _USUALLY_MEASURED * ((job.collector.k or 0) + 10)
        return len(job) >= _ALWAYS_PILOTED or before is None or bool(before.mean() > usual)

    def _first_confirmed(
        self, candidates: list[_Candidate], job: Job, request: Request
    ) -> tuple[Strategy[Any], Filter, str]:
        """Build the first candidate that no pilot rejects, and say why it was chosen."""
        (chosen, *rest), rejected = candidates, None
        while True:
            strategy, rivals = chosen.strategy, [each for each in rest if not each.strategy.is_speculative]
            if strategy.is_speculative and rivals:
                best = rivals[0].estimate
                rival = best.build + min(best.query, best.least_query)
                if chosen.cost < rival and (tried := strategy.tried(job, request, rival)):
                    judge = "its estimate is" if strategy.is_stopgap else "a pilot found it"
                    return strategy, tried, f"{judge} cheaper than the {rivals[0].strategy.name}."
                chosen, *rest = rest
                continue
            made, reason = self._made(strategy, request, job)
            rest = [each for each in rivals if each.strategy.precision > Precision.BYTES]
            if strategy.precision == Precision.FULL or not (
                rest and pilot.is_worthwhile(self.space, request)
            ):
                break
            # Its build is spent by now, and the pilot is given the benefit of the doubt.
            if pilot.is_within(made, job, max(2 * rest[0].cost - chosen.cost, chosen.cost)):
                break
            del made  # before the next takes its memory
            rejected, (chosen, *rest) = strategy, rest
        if rejected is not None:
            reason = f"a pilot found the bounds of the {rejected.name} too loose."
        return strategy, made, reason

    def _made(self, strategy: Strategy[Any], request: Request, job: Job) -> tuple[Filter, str]:
        if strategy is not self.kept:
            reason = (
                "it was forced." if strategy is self._forced else self._why_no_filter(request.largest_radius)
            )
            return strategy.build(request, job.team), reason
        assert self.kept is not None
        if self.kept.filter is None:
            self._build(self._queries, _PAID) if self.is_free else self.prepare()
        assert self.kept.filter is not None
        return self.kept.filter, self._reason

    def _why_no_filter(self, radius: float) -> str:
        if (kept := self.kept) is not None and kept.filter is not None:
            return self._objection(radius) or self._reason
        if kept is not None:
            paid = min(self._wasted / kept.build_cost(MACHINE), 1)
            return f"the queries so far would have repaid {paid:.0%} of a build. prepare() builds at once."
        if self._preferences.asked:
            return f"{self._preferences.asked} was asked for."
        if any(kind.supports(self.space) for kind in kept_kinds(self._registry)):
            return "too few items for a filter to pay."
        return "the distance is not known to be a true metric, so no bound can be trusted."

    def explain(self) -> Explanation:
        built = None if self.kept is None else self.kept.filter
        method, details = "scan", "every item is compared with every query"
        if built is not None and not self._objection(math.inf):
            method, details = built.method, built.describe()
        memory = self._real.held_bytes, 0 if built is None else built.nbytes
        return Explanation(self._real.description, method, details, self._why_no_filter(math.inf), *memory)


def is_worth_gathering(space: Space[Any], allowed: int, queries: int) -> bool:
    """Tell whether to copy the items that a mask allows. Under a mask, a filter must search much further."""
    return (
        not space.opaque
        and space.family != "matrix"
        and allowed < len(space) * min(0.02 + queries / 1000, 0.3)
    )


def _estimate(strategy: Strategy[Any], request: Request) -> _Candidate:
    estimate = strategy.estimate(request, MACHINE)
    return _Candidate(estimate.build + estimate.query, strategy, estimate)


def _fits(candidate: _Candidate) -> bool:
    return candidate.estimate.memory <= _MOST_SCRATCH_BYTES or candidate.strategy.precision != Precision.WORDS


def _cost(candidate: _Candidate) -> float:
    return candidate.cost
