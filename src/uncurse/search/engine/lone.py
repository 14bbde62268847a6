"""The engine for a lone query, whose cost in Python would otherwise exceed that of its search.

All its arrays are made once and reused, and kernels stay bound to them. A method that has a `lone_step`
fills the same top-k list by the same kernels as it would in a job, so the answer is the same.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import bound, kernel_around
from uncurse._native.simd import aligned
from uncurse.search.engine import top_k
from uncurse.search.engine.job import EVERYTHING
from uncurse.search.engine.shortlist import SKIP_NONE, Shortlist, empty_shortlist, keep_allowed, pick
from uncurse.spaces.base import Space
from uncurse.spaces.dense.vectors import Vectors

# A step searches one segment, given its mask. It returns False if the query is better left to a job.
Step = Callable[[Array], bool]

_BY_PLACE = np.empty(0, np.int32)


class Answer(NamedTuple):
    """The k nearest items of one query so far."""

    lists: top_k.Lists
    thresholds: Array
    evaluations: Array
    scratch: Array

    @classmethod
    def empty(cls, k: int) -> "Answer":
        lists = top_k.empty_lists(1, k, may_wait=False)
        return cls(lists, np.empty(1), np.zeros(1, np.int64), top_k.insertion_scratch(lists, 2 * k + 4))


class Lone(NamedTuple):
    """What a step is bound to."""

    query: Any  # a batch of one, which is filled anew for each call
    answer: Answer
    ids: Array | None  # as in a job

    @property
    def k(self) -> int:
        return self.answer.lists.ids.shape[1]


@runtime_checkable
class HasLoneStep(Protocol):
    def lone_step(self, lone: Lone) -> Step | None:
        """Bind the filter's kernels to a lone query; or return None if its search is too long for that."""


class Candidates(NamedTuple):
    """The scratch in which a lone query's candidates wait, and are measured."""

    shortlist: Shortlist
    rows: Array  # all 0
    places: Array
    distances: Array
    ids: Array  # the id at each place; empty if each is its place

    @classmethod
    def of(cls, lone: Lone, capacity: int) -> "Candidates":
        shortlist = empty_shortlist(np.zeros(1, np.int32), capacity)
        rows, places = np.zeros((2, shortlist.ids.shape[1]), np.int32)
        return cls(shortlist, rows, places, np.empty(len(rows)), _BY_PLACE if lone.ids is None else lone.ids)


def _given(pairs: tuple[int], rows: Array, places: Array, distances: Array) -> None:
    """Leave the bounds as the distances, for a filter whose bounds are exact."""


@functools.cache
def _offering(measure: Callable[..., None] | None) -> tuple[Callable[..., None], Callable[..., None]]:
    """Make the kernels that offer listed candidates, and that work off a shortlist, as `Job` does."""

    def offer(pairs: Any, answer: Answer, candidates: Candidates, count: int) -> None:
        rows = candidates.rows[:count]
        places = candidates.places[:count]
        distances = candidates.distances[:count]
        if measure is not None:
            queries, items, parameter, widened = pairs
            measure(queries, rows, items, places, parameter, widened, distances)
            answer.evaluations[0] += count
        for pair in range(count if candidates.ids.size else 0):
            places[pair] = candidates.ids[places[pair]]
        top_k.insert(answer.lists, rows, places, distances, answer.thresholds, False, answer.scratch)

    offered = kernel_around(measure or _given, offer)

    def refine(pairs: Any, answer: Answer, candidates: Candidates, allowed: Array, fully: bool) -> None:
        shortlist, rows, places, lows, _ = candidates
        if allowed.size:
            keep_allowed(shortlist, allowed)
        quota, done, waiting = answer.lists.ids.shape[1], 0, shortlist.counts[0]
        while waiting:
            most = quota + quota // 4
            picked, waiting = pick(
                shortlist, answer.thresholds, quota, most, False, SKIP_NONE, rows, places, lows
            )
            if not quota:  # that round only dropped what is now too far
                break
            offered(pairs, answer, candidates, picked)
            done += quota
            quota = done if fully else 0

    return offered, kernel_around(measure or _given, refine)


class Refiner(NamedTuple):
    """The compiled refinement for one space."""

    pairs: Any  # the first argument of each kernel
    offer: Callable[..., None]
    refine: Callable[..., None]

    @classmethod
    def of(cls, space: Vectors | None, lone: Lone) -> "Refiner":
        """Without a space, the bounds are taken for the distances."""
        if space is None:
            return cls(0, *_offering(None))
        pairs = lone.query, space.items, space.parameter, aligned((space.width,), np.float64)
        return cls(pairs, *_offering(space.kernel))


def streaming_step(
    lone: Lone,
    refiner: Refiner,
    candidates: Candidates,
    items: int,
    screen: Callable[[int, int], tuple[int, int]],
) -> Step:
    """Make the step of a block scan, where `screen(item, stop)` gives its next item and how many wait."""
    refine = bound(refiner.refine, refiner.pairs, lone.answer, candidates, later=(EVERYTHING, True))

    def step(allowed: Array) -> bool:
        item = 0
        while item < items:
            item, waiting = screen(item, items)
            if waiting:
                refine(allowed, True)
        return True

    return step


class DirectSteps:
    """Makes the steps that measure every item of a small segment. Such segments come and go with updates."""

    def __init__(self, query: Any, answer: Answer) -> None:
        self._query, self._answer = query, answer
        self._rows = self._places = _BY_PLACE
        self._insert = bound(
            top_k.insert,
            answer.lists,
            later=(_BY_PLACE, _BY_PLACE, answer.thresholds, answer.thresholds, False, answer.scratch),
        )

    def step(self, space: Space[Any], ids: Array | None) -> Step:
        if (size := len(space)) > len(self._places):
            self._rows, self._places = np.zeros(2 * size, np.int32), np.arange(2 * size, dtype=np.int32)
        every, (_, thresholds, evaluations, scratch) = self._places[:size], self._answer

        def measure_all(allowed: Array) -> bool:
            places, found = every, every if ids is None else ids
            if len(allowed):
                places, found = places[allowed], found[allowed]
            rows = self._rows[: len(places)]
            self._insert(rows, found, space.measure(self._query, rows, places), thresholds, False, scratch)
            evaluations[0] += len(places)
            return True

        return measure_all
