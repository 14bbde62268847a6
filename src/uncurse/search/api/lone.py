"""Answers a lone query with the plan and the scratch of the one before it.

Anything out of the ordinary, faults included, is left to the general search: a method then returns None.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse.search import arguments
from uncurse.search.api.searching import combined
from uncurse.search.engine.lone import Answer, DirectSteps, HasLoneStep, Lone, Step
from uncurse.search.engine.top_k import FILLED
from uncurse.search.plan import EXACT, Plan
from uncurse.search.planning.approximator import Stream
from uncurse.search.planning.machine import MACHINE
from uncurse.search.planning.planner import Planner
from uncurse.search.results import Matches, Neighbors
from uncurse.search.store.segments import LEAST_QUERIES, Segment
from uncurse.search.store.snapshot import Snapshot
from uncurse.spaces.base import QuerySlot

Key = int | tuple[int, float, str]  # k; and for an approximate search, its level of effort and the reason

_LARGEST_K = 256
_MOST_MATCHES = 128  # a range is searched as so many nearest, and by a job if that is too few
_MOST_SEARCHES = 4  # that are kept, each for its k
_LONGEST_PAUSE = 63  # queries that are left to a job after one had to be
_DIRECT = Plan("direct scan", "scan", "so few items are quickest measured one by one.")
_NUMBERS = frozenset({int, float, np.int64, np.float32, np.float64})


class _Bound(NamedTuple):
    segment: Segment
    planner: Planner | None  # whose filter the step runs
    step: Step
    allowed: Array
    plan: Plan


class _Search:
    """One thread's scratch for one k, and its step for each segment."""

    def __init__(self, slot: QuerySlot, k: int, stream: Stream | None) -> None:
        """With a stream, the first segment is searched approximately."""
        self.stream = stream
        self.slot, self.k, self.answer = slot, k, Answer.empty(k)
        self.ids, self.distances = self.answer.lists.ids, self.answer.lists.ordinals.view(np.float64)
        self._states, self._blank = self.answer.lists.states, self.answer.lists.states.copy()
        self._direct = DirectSteps(slot.batch, self.answer)
        self._bound: list[_Bound] = []
        self.state: Snapshot | None = None
        self.plan, self._plans, self._pause, self._paused = _DIRECT, list[Plan](), 0, 0

    def bind(self, state: Snapshot) -> bool:
        """Make the steps for these items, reusing those of the segments that they share with the last."""
        known, self._bound, self.state = self._bound, [], None
        for number, segment in enumerate(state.segments):
            before = known[number] if number < len(known) else None
            bound = before if before and before.segment is segment else self._bind(state, number, before)
            if bound is None:
                return False
            self._bound.append(bound)
        if (plans := [each.plan for each in self._bound]) != self._plans:
            self._plans, self.plan = plans, combined(plans)
        self.state = state
        return True

    def _bind(self, state: Snapshot, number: int, before: _Bound | None) -> _Bound | None:
        whole = segment = state.segments[number]
        if not number and (stream := self.stream) is not None:
            if (
                stream.way is None
                or stream.way.planner is not whole.planner
                or whole.planner.space is not whole.space
            ):
                return None
            lone = Lone(self.slot.batch, self.answer, whole.ids)
            walk = before.step if before else stream.way.lone_step(lone, stream.level)
            return _Bound(whole, whole.planner, walk, whole.allowed, stream.plan)
        is_small = _is_small(whole)
        # Added items get a filter that costs about as much as one job, unless the next add would discard it.
        is_lasting = number > 0 and (number < len(state.segments) - 1 or not is_small)
        if is_lasting and 0 < whole.planner.first_build_cost < 2 * MACHINE.call:
            whole.planner.prepare()
        if whole.planner.settled is not None:
            segment = whole.without_duplicates(LEAST_QUERIES, self.k, state.preferences)
        elif not is_small:
            return None
        if (planner := segment.planner).settled is None:
            return _Bound(
                whole, None, self._direct.step(segment.space, segment.ids), segment.allowed, _DIRECT
            )
        (plan, built), step = planner.settled, None
        if before and before.planner is planner:  # only the mask has changed
            step = before.step
        elif planner.space is segment.space and isinstance(built, HasLoneStep):
            step = built.lone_step(Lone(self.slot.batch, self.answer, segment.ids))
        return None if step is None else _Bound(whole, planner, step, segment.allowed, plan)

    def run(self, threshold: float, is_range: bool) -> int | None:
        """Search, and return how many items were found."""
        if self._paused:
            self._paused -= 1
            return None
        self._states[...], self.answer.thresholds[0], self.answer.evaluations[0] = self._blank, threshold, 0
        for _, _, step, allowed, _ in self._bound:
            if not step(allowed):
                break
        else:
            if (found := self._states.item(FILLED)) < self.k or not is_range:
                self._pause = 0
                return found
        self._paused, self._pause = self._pause, min(2 * self._pause + 1, _LONGEST_PAUSE)
        return None

    def matches(self, found: int, state: Snapshot) -> Matches:
        ids, distances = self.ids[0, :found].copy(), self.distances[0, :found].copy()
        offsets, evaluations = np.array([0, found]), self.answer.evaluations.copy()
        return Matches(offsets, ids, distances, evaluations, state.labels.values, None, self.plan)

    def count(self, found: int, state: Snapshot) -> Array:
        return np.array([found])


def _is_small(segment: Segment) -> bool:
    """Tell whether scanning a segment costs too little for any planning to pay."""
    space = segment.space
    return len(space) * space.cost < 2 * MACHINE.lone_call and not space.signed and segment.planner.is_free


class LoneQueries:
    def __init__(self, max_results: int) -> None:
        self._largest_k, self._is_first = min(_LARGEST_K, max_results), True
        self._most_matches = min(_MOST_MATCHES, max_results)
        self._idle: dict[Key, _Search] = {}  # a thread takes its search out for as long as it runs

    def forget(self) -> None:
        """Let go of the segments that the searches are bound to."""
        self._idle = {}

    def knn(self, state: Snapshot, query: Any, k: Any, max_distance: Any) -> Neighbors | Matches | None:
        if type(k) is not int or not 0 < k <= self._largest_k or k > state.size:
            return None
        if max_distance is not None:
            return self._within(state, query, k, max_distance, True, False, _Search.matches)
        return self._nearest(state, query, k, None)

    def approximate_knn(self, state: Snapshot, query: Any, k: Any, recall: float) -> Neighbors | None:
        """Answer as the last plan for such a query says, for as long as that holds."""
        if type(k) is not int or not 0 < k <= self._largest_k or k > state.size:
            return None
        if not (approximator := state.segments[0].approximator).may_pay:
            return self._nearest(state, query, k, None)
        stream = approximator.streams.get((k, recall))
        if stream is None or stream.asked >= stream.left or state.size not in stream.items:
            return None
        if (ledger := stream.ledger) is not None and ledger.curve is not stream.curve:
            return None
        if (hits := self._nearest(state, query, k, stream if stream.way else None)) is not None:
            stream.asked += 1
            if (
                ledger is not None
                and ledger.note(hits.distances.item(k - 1), stream.level)
                and not ledger.review()
            ):
                stream.left = 0
        return hits

    def _nearest(self, state: Snapshot, query: Any, k: int, stream: Stream | None) -> Neighbors | None:
        idle, key = self._idle, k if stream is None else (k, stream.level, stream.plan.reason)
        if (search := self._taken(idle, key, state, query, k, stream)) is None:
            return None
        hits = None
        if search.run(math.inf, False) == k:
            # The frozen class's own constructor would take as long as a small search.
            hits = object.__new__(Neighbors)
            vars(hits).update(
                indices=search.ids.copy(),
                distances=search.distances.copy(),
                evaluations=search.answer.evaluations.copy(),
                query_ids=np.zeros(1, np.int64),
                n_items=state.next_id,
                labels=state.labels.values,
                plan=search.plan,
                recall=EXACT if stream is None else stream.recall,
            )
        idle[key] = search
        return hits

    def range(self, state: Snapshot, query: Any, radius: Any, inclusive: bool) -> Matches | None:
        return self._within(state, query, self._most_matches, radius, inclusive, True, _Search.matches)

    def count(self, state: Snapshot, query: Any, radius: Any, inclusive: bool) -> Array | None:
        return self._within(state, query, self._most_matches, radius, inclusive, True, _Search.count)

    def _within[Result](
        self,
        state: Snapshot,
        query: Any,
        k: int,
        radius: Any,
        inclusive: bool,
        is_range: bool,
        result: Callable[[_Search, int, Snapshot], Result],
    ) -> Result | None:
        idle = self._idle
        if type(radius) not in _NUMBERS or not radius >= 0:
            return None
        if (search := self._taken(idle, k, state, query, k, None)) is None:
            return None
        found = search.run(arguments.threshold(float(radius), state.newest, inclusive), is_range)
        answer = None if found is None else result(search, found, state)
        idle[k] = search
        return answer

    def _taken(
        self, idle: dict[Key, _Search], key: Key, state: Snapshot, query: Any, k: int, stream: Stream | None
    ) -> _Search | None:
        """Return a search that is bound to these items and holds this query, if there can be one."""
        if (search := idle.pop(key, None) or self._new(state, query, k, stream)) is None:
            return None
        if (search.state is state or search.bind(state)) and search.slot.fill(query):
            return search
        idle[key] = search
        return None

    def _new(self, state: Snapshot, query: Any, k: int, stream: Stream | None) -> _Search | None:
        first, is_first, self._is_first = state.segments[0], self._is_first, False
        # One query alone would not repay the binding, unless its index was prepared for many.
        if stream is None and first.planner.settled is None and (is_first or not _is_small(first)):
            return None
        if (slot := state.newest.query_slot(query)) is None:
            return None
        if len(self._idle) >= _MOST_SEARCHES:
            self._idle.clear()
        return _Search(slot, k, stream)
