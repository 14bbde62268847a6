"""A segment: some of an index's items, with their ids, their planner and what has been removed of them."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse.search.engine.job import EVERYTHING
from uncurse.search.methods import APPROXIMATIONS, STRATEGIES
from uncurse.search.plan import Explanation
from uncurse.search.planning.approximation import KeptApproximation
from uncurse.search.planning.approximator import Approximator
from uncurse.search.planning.planner import Planner
from uncurse.search.planning.strategy import Preferences
from uncurse.search.store.duplicates import Duplicates
from uncurse.spaces.base import Space

LEAST_QUERIES = 24  # duplicates are looked for once so many queries have come
_MOST_MASKED = 0.1  # of a segment; where duplicates are more, the other items are copied and searched alone


class _Removals(NamedTuple):
    """The places removed from a segment, in order. Later removals share the arrays, and only add to them."""

    places: Array
    turns: Array  # for each place that has been removed, where it stands in `places`
    size: int

    def holds(self, places: Array) -> Array:
        turns = self.turns[places]
        return (turns < self.size) & (self.places[turns] == places)

    def extended(self, places: Array) -> _Removals:
        size = self.size + len(places)
        self.places[self.size : size], self.turns[places] = places, np.arange(self.size, size)
        return self._replace(size=size)


class _Shared:
    """What all the versions of a segment share, whatever is masked in each."""

    def __init__(self, space: Space[Any], preferences: Preferences) -> None:
        self.planner, self.duplicates = Planner(space, STRATEGIES, preferences), Duplicates(space)
        self._space, self._preferences, self.queries = space, preferences, 0
        # For any k up to a number: the items that it can find, as a mask or as a segment of their own.
        self.distinct: tuple[int, Array | Segment] | None = None

    @cached_property
    def approximator(self) -> Approximator:
        return Approximator(self._space, self.planner, APPROXIMATIONS, self._preferences)


class Segment:
    """It never changes: masking or removing items makes another."""

    __slots__ = ("_allowed", "_removals", "_shared", "ids", "planner", "size", "space")

    def __init__(self, space: Space[Any], preferences: Preferences, ids: Array | None = None) -> None:
        """`ids` are int32 and ascend. Without them, each item's id is its place."""
        self.space, self.ids, self.size = space, ids, len(space)
        self._shared = _Shared(space, preferences)
        self.planner = self._shared.planner
        self._allowed: Array | None = EVERYTHING
        self._removals: _Removals | None = None

    @property
    def allowed(self) -> Array:
        """Whether each item may be found; empty if all may. After a removal, the next search makes it."""
        if self._allowed is None:
            assert self._removals is not None
            allowed = np.ones(len(self.space), bool)
            allowed[self._removals.places[: self._removals.size]] = False
            self._allowed = allowed
        return self._allowed

    @property
    def is_masked(self) -> bool:
        return self._allowed is not EVERYTHING

    @property
    def all_ids(self) -> Array:
        return np.arange(len(self.space), dtype=np.int32) if self.ids is None else self.ids

    @property
    def duplicates(self) -> Duplicates:
        return self._shared.duplicates

    @property
    def approximator(self) -> Approximator:
        return self._shared.approximator

    @property
    def built_approximation(self) -> KeptApproximation[Any] | None:
        return self.approximator.built if "approximator" in vars(self._shared) else None

    def places_of(self, ids: Array) -> Array:
        """Return each id's place, or −1 if it is not here or has been removed."""
        if not len(self.space):
            return np.full(len(ids), -1)
        places = ids if self.ids is None else np.searchsorted(self.ids, ids.astype(np.int32))
        places = np.minimum(places, len(self.space) - 1)
        is_here = (places if self.ids is None else self.ids[places]) == ids
        if self._removals is not None:
            is_here &= ~self._removals.holds(places)
        return np.where(is_here, places, -1)

    def without(self, places: Array) -> Segment:
        """Remove the items at these distinct places, at a cost that does not grow with the segment."""
        removals = self._removals or _Removals(*np.zeros((2, len(self.space)), np.int32), 0)  # type: ignore[call-arg]
        return self._version(None, self.size - len(places), removals.extended(places))

    def only(self, allowed: Array) -> Segment:
        """Mask all but the allowed items, of which none has been removed."""
        size = int(np.count_nonzero(allowed))
        return self if size == self.size else self._version(allowed, size, self._removals)

    def _version(self, allowed: Array | None, size: int, removals: _Removals | None) -> Segment:
        other = object.__new__(Segment)
        other.space = self.space
        other.ids = self.ids
        other.planner = self.planner
        other._shared = self._shared
        other._allowed, other.size, other._removals = allowed, size, removals
        return other

    def kept(self) -> tuple[Space[Any], Array]:
        """Return the space and the ids of the items that are not masked."""
        if not self.is_masked:
            return self.space, self.all_ids
        places = np.flatnonzero(self.allowed)
        return self.space.subset(places), places.astype(np.int32) if self.ids is None else self.ids[places]

    def without_duplicates(self, queries: int, k: int, preferences: Preferences) -> Segment:
        """Leave out, for a k-NN search, each item that k equal ones precede, if those are many."""
        shared = self._shared
        shared.queries += queries
        if (
            shared.queries < LEAST_QUERIES
            or preferences.method == "scan"
            or self.duplicates.originals is None
        ):
            return self
        if self.is_masked:
            return self.only(self.duplicates.first_few(k, self.allowed))
        if (distinct := shared.distinct) is None or distinct[0] < k:
            k = 1 << (k - 1).bit_length()  # so that a rising k seldom makes another
            shared.distinct = distinct = k, self._distinct(k, preferences)
        return distinct[1] if isinstance(distinct[1], Segment) else self.only(distinct[1])

    def _distinct(self, k: int, preferences: Preferences) -> Array | Segment:
        masked = self.only(allowed := self.duplicates.first_few(k, EVERYTHING))
        if masked.size > (1 - _MOST_MASKED) * self.size or preferences.asked or self.space.opaque:
            return allowed
        space, ids = masked.kept()
        copied = Segment(space, preferences, ids)
        if self.planner.is_built:
            copied.planner.prepare()
        return copied

    def explain(self) -> Explanation:
        told = self._explain_exact()
        if (way := self.built_approximation) is None:
            return told
        told = replace(told, index_bytes=told.index_bytes + way.nbytes)
        if self.planner.is_built:
            return replace(told, details=f"{told.details}; for a recall below 1, {way.describe()}")
        reason = "a recall below 1 was asked for. Exact queries scan, until they have paid for a filter."
        return replace(told, method=way.method, details=way.describe(), reason=reason)

    def _explain_exact(self) -> Explanation:
        whole, distinct = self.planner.explain(), self._shared.distinct
        if distinct is None or not isinstance(distinct[1], Segment) or self.is_masked:
            return whole
        fewer = distinct[1].planner.explain()
        return replace(
            fewer,
            items=whole.items,
            details=f"{fewer.details}; k-NN passes over {self.size - distinct[1].size:,} duplicates",
            data_bytes=whole.data_bytes,
            index_bytes=whole.index_bytes + fewer.data_bytes + fewer.index_bytes,
        )
