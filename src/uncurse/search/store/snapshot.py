"""The items of an index at one moment. Nothing here changes: an update makes a new `Snapshot`.

Added items go into segments of their own, which merge as they grow, so that each item is copied only a few
times. Removed items are masked until enough have gone for a merge to pay.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.search.planning.machine import MACHINE
from uncurse.search.planning.planner import is_worth_gathering
from uncurse.search.planning.strategy import Preferences
from uncurse.search.store.labels import Labels
from uncurse.search.store.segments import Segment
from uncurse.spaces.base import Space

_GROWTH = 8  # a segment is merged with the next unless it is this many times larger
_SMALL_BYTES = 1 << 14  # a segment this small is quicker to copy than to search apart
_MOST_REMOVED = 0.25  # of a segment


class Snapshot:
    __slots__ = ("_widened", "labels", "newest", "next_id", "preferences", "segments", "size")

    def __init__(self, segments: tuple[Segment, ...], labels: Labels, preferences: Preferences) -> None:
        """There is always a segment, and they come in order of id."""
        self.segments, self.labels, self.preferences = segments, labels, preferences
        self.size, self.next_id = sum([segment.size for segment in segments]), labels.count
        self.newest = segments[-1].space  # it admits queries for all
        self._widened: Snapshot | None = None

    @classmethod
    def of(cls, space: Space[Any], preferences: Preferences, labels: Labels | None = None) -> Snapshot:
        return cls((Segment(space, preferences),), labels or Labels(len(space)), preferences)

    @property
    def is_whole(self) -> bool:
        return len(self.segments) == 1 and not self.segments[0].is_masked

    def ids(self) -> Array:
        return np.concatenate(
            [each.all_ids[each.allowed if each.is_masked else ...] for each in self.segments], dtype=np.int64
        )

    def part(self, places: Array) -> Snapshot:
        """Return these items of a whole snapshot, numbered anew, with a planner of their own."""
        return Snapshot.of(self.newest.subset(places), self.preferences.automatic)

    def unwatched(self) -> Snapshot:
        """Return the same items for searches that report no progress, as they are steps of another."""
        threads = self.preferences.threads
        return Snapshot(
            self.segments, self.labels, self.preferences._replace(new_team=lambda *_, **__: Team(threads))
        )

    def items(self, ids: Array, team: Team) -> Space[Any]:
        """Return the space of these items, in this order."""
        found = self._located(ids, "has been removed")
        spaces = [
            segment.space.subset(places[places >= 0])
            for segment, places in zip(self.segments, found, strict=True)
        ]
        if len(spaces) == 1:
            return spaces[0]
        order = np.concatenate([np.flatnonzero(places >= 0) for places in found]).argsort()
        return self.newest.merged(spaces, team).subset(order)

    def places_of(self, ids: Array) -> Array:
        """Return the place of each of these items in a whole snapshot."""
        return self._located(ids, "has been removed")[0]

    def _located(self, ids: Array, fault: str) -> list[Array]:
        found = [segment.places_of(ids) for segment in self.segments]
        if (is_gone := np.max(found, axis=0) < 0).any():
            raise ValueError(f"Item {ids[is_gone][0]} {fault}.")
        return found

    def added(self, space: Space[Any], labels: Labels, team: Team) -> Snapshot:
        first = len(self.segments)
        total = count = labels.count
        while first and (
            (before := self.segments[first - 1]).size < _GROWTH * total
            or (first > 1 and before.space.nbytes < _SMALL_BYTES)
        ):
            first, total = first - 1, total + before.size
        parts = [segment.kept() for segment in self.segments[first:]]
        parts.append((space, np.arange(self.next_id, self.next_id + count, dtype=np.int32)))
        return self._ending_with(first, parts, self.labels.extended(labels), team)

    def removed(self, ids: Array, team: Team) -> Snapshot:
        """Remove these distinct items."""
        segments = tuple(
            segment.without(places[places >= 0]) if places.max(initial=-1) >= 0 else segment
            for segment, places in zip(
                self.segments, self._located(ids, "has been removed already"), strict=True
            )
        )
        shrunk = Snapshot(segments, self.labels, self.preferences)
        for number, segment in enumerate(segments):
            if segment.size < (1 - _MOST_REMOVED) * len(segment.space):
                return shrunk.merged(number, team)
        return shrunk

    def merged(self, first: int, team: Team) -> Snapshot:
        """Merge the segments from the `first` on, and drop what is masked in them."""
        return self._ending_with(
            first, [segment.kept() for segment in self.segments[first:]], self.labels, team
        )

    def _ending_with(
        self, first: int, parts: list[tuple[Space[Any], Array]], labels: Labels, team: Team
    ) -> Snapshot:
        spaces, ids = zip(*parts, strict=True)
        is_new = first == len(self.segments)
        space = spaces[0] if is_new else spaces[-1].merged(spaces, team)
        every = np.concatenate(ids)
        last = self._segment(first, space, None if len(every) == labels.count else every)
        return Snapshot((*self.segments[:first], last), labels, self.preferences)

    def _segment(self, number: int, space: Space[Any], ids: Array | None) -> Segment:
        if number:
            return Segment(space, self.preferences.automatic, ids)
        segment = Segment(space, self.preferences.after_a_change, ids)
        # Queries stay as quick as they were; but a user's function is not called unless they repay it.
        if self.segments[0].planner.is_built and not space.opaque:
            segment.planner.prepare()
        if (earlier := self.segments[0].built_approximation) is not None:
            segment.approximator.carry(earlier, segment.places_of(self.segments[0].all_ids))
        return segment

    def worth_merging(self, overhead: float) -> int | None:
        """Return the first of the segments to merge, if searches have lost enough time on each extra one."""
        for first in (0, 1):
            parts = self.segments[first:]
            if len(parts) > 1 and not self.newest.opaque:
                cost = MACHINE.copy_byte * sum(each.space.nbytes for each in parts)
                cost += parts[0].planner.first_build_cost if parts[0].planner.is_built else 0
                if (way := parts[0].built_approximation) is not None:
                    cost += way.carrying_cost(MACHINE)
                if overhead * (len(parts) - 1) > cost:
                    return first
        return None

    def widened(self, team: Team) -> Snapshot:
        """Return the same items in a space that takes other numbers than 0 and 1."""
        if self._widened is None:
            (whole,) = self.segments if self.is_whole else self.merged(0, team).segments
            segment = Segment(whole.space.widened(team), self.preferences.automatic, whole.ids)
            self._widened = Snapshot((segment,), self.labels, self.preferences.automatic)
        return self._widened

    def only(self, mask: Array | None, queries: int) -> Snapshot:
        """Leave out the items that a mask by id does not allow."""
        if mask is None:
            return self
        return Snapshot(
            tuple(self._narrowed(each, mask, queries) for each in self.segments),
            self.labels,
            self.preferences,
        )

    def _narrowed(self, segment: Segment, mask: Array, queries: int) -> Segment:
        allowed = mask[: len(segment.space)] if segment.ids is None else mask[segment.ids]
        narrowed = segment.only(allowed & segment.allowed if segment.is_masked else allowed)
        if narrowed is segment or not is_worth_gathering(segment.space, narrowed.size, queries):
            return narrowed
        space, ids = narrowed.kept()
        return Segment(space, self.preferences.automatic, ids)
