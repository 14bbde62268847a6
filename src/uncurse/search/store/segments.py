"""The items of an index at one moment. Nothing here changes: an update makes a new `Snapshot`.

Added items go into segments of their own, which merge as they grow, so that each item is copied only a few
times. Removed items are masked until enough have gone for a merge to pay.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.search.engine.job import EVERYTHING
from uncurse.search.planning.planner import Explanation, Planner
from uncurse.search.planning.recipes import choose_recipe
from uncurse.search.store import duplicates
from uncurse.spaces.base import Space
from uncurse.spaces.reduction import Reduced

_GROWTH = 8  # a segment is merged with the next unless it is this many times larger
_VISIT = 100e3  # nanoseconds that one more segment costs a search
_THINNED_FROM = 24  # queries
_MOST_MASKED = 0.1  # of a segment, as surplus copies
_MOST_REMOVED = 0.25  # of a segment


class Plan(NamedTuple):
    """What the user asked of the filter."""

    method: str
    pivots: Any
    selection: str
    rng: np.random.Generator
    new_team: Callable[[str], Team]

    @property
    def asked(self) -> str | None:
        if self.method != "auto":
            return f'method="{self.method}"'
        return None if self.pivots is None else "a choice of pivots"

    def planner(self, space: Space[Any]) -> Planner:
        if space.signed and (self.method in ("pivots", "simplex") or self.pivots is not None):
            raise ValueError("Pivots need a true metric, and the inner product is not one.")
        seen = space.proxy if isinstance(space, Reduced) else space
        recipe = choose_recipe(seen, self.method, self.pivots, self.selection, self.rng)
        return Planner(seen, recipe, self.asked, self.new_team)

    @property
    def later(self) -> Plan:
        """Once the first segment has changed, chosen pivots may be gone: only their number holds."""
        return self._replace(pivots=self.pivots if np.ndim(self.pivots) == 0 else len(self.pivots))

    @property
    def free(self) -> Plan:
        """For any other segment."""
        return self._replace(method="scan" if self.method == "scan" else "auto", pivots=None)


class Segment(NamedTuple):
    space: Space[Any]
    planner: Planner
    ids: Array | None = None  # int32, ascending; None if each item's id is its place
    allowed: Array = EVERYTHING  # which have not been removed; empty if none has

    @property
    def all_ids(self) -> Array:
        return np.arange(len(self.space), dtype=np.int32) if self.ids is None else self.ids

    @property
    def size(self) -> int:
        return int(np.count_nonzero(self.allowed)) if len(self.allowed) else len(self.space)

    def places_of(self, ids: Array) -> Array:
        """For each id, its place here if it has one and has not been removed; else −1."""
        if not len(self.space):
            return np.full(len(ids), -1)
        places = (ids if self.ids is None else np.searchsorted(self.ids, ids.astype(np.int32))).clip(
            0, len(self.space) - 1
        )
        is_here = (places if self.ids is None else self.ids[places]) == ids
        return np.where(is_here & self.allowed[places] if len(self.allowed) else is_here, places, -1)

    def thinned(self, queries: int, k: int, plan: Plan) -> Segment:
        """For a search of the k nearest: without the copies that k equal items precede, if those are many."""
        surplus = self.planner.surplus
        surplus.queries += queries
        if surplus.queries < _THINNED_FROM or plan.method == "scan":
            return self
        if len(self.allowed):
            return self._replace(allowed=surplus.left_out_of(self.allowed, self.space, k))
        most, allowed, gathered = surplus.found
        if most < k:
            most = 1 << (k - 1).bit_length()
            surplus.found = most, allowed, gathered = most, *self._without_copies(most, plan)
        return gathered or (self if allowed is None else self._replace(allowed=allowed))

    def _without_copies(self, k: int, plan: Plan) -> tuple[Array | None, Segment | None]:
        if (stand_ins := duplicates.stand_ins(self.space, k)) is None:
            return None, None
        masked = self._replace(allowed=stand_ins == np.arange(len(stand_ins)))
        if masked.size > (1 - _MOST_MASKED) * len(self.space) or plan.asked:
            return masked.allowed, None
        space, ids = masked.kept()
        gathered = Segment(space, plan.planner(space), ids)
        if self.planner.built:
            gathered.planner.prepare()
        return None, gathered

    def explain(self) -> Explanation:
        whole, gathered = self.planner.explain(), self.planner.surplus.found[2]
        if gathered is None or len(self.allowed):
            return whole
        thinned = gathered.planner.explain()
        return replace(
            thinned,
            items=whole.items,
            details=f"{thinned.details}; k-NN passes over {self.size - gathered.size:,} surplus copies",
            data_bytes=whole.data_bytes,
            index_bytes=whole.index_bytes + thinned.data_bytes + thinned.index_bytes,
        )

    def kept(self) -> tuple[Space[Any], Array]:
        """The space and the ids of what is allowed."""
        if not len(self.allowed):
            return self.space, self.all_ids
        places = np.flatnonzero(self.allowed)
        return self.space.subset(places), places.astype(np.int32) if self.ids is None else self.ids[places]


@dataclass(frozen=True)
class Snapshot:
    segments: tuple[Segment, ...]  # in order of id, and never none
    size: int
    next_id: int
    labels: Array | None  # by id
    plan: Plan

    @classmethod
    def of(cls, space: Space[Any], labels: Array | None, plan: Plan) -> Snapshot:
        return cls((Segment(space, plan.planner(space)),), len(space), len(space), labels, plan)

    @property
    def newest(self) -> Space[Any]:
        """The space that admits queries for all."""
        return self.segments[-1].space

    @property
    def is_whole(self) -> bool:
        return len(self.segments) == 1 and not len(self.segments[0].allowed)

    def ids(self) -> Array:
        return np.concatenate(
            [each.all_ids[each.allowed if len(each.allowed) else ...] for each in self.segments],
            dtype=np.int64,
        )

    def added(self, space: Space[Any], labels: Array | None, team: Team) -> Snapshot:
        ids = np.arange(self.next_id, self.next_id + len(space), dtype=np.int32)
        if labels is not None or self.labels is not None:  # an item with no label goes by its id
            old, new = (
                np.arange(self.next_id) if self.labels is None else self.labels,
                ids if labels is None else labels,
            )
            labels = np.concatenate([old, new], dtype=None if old.dtype.kind == new.dtype.kind else object)
        segments = (*self.segments, Segment(space, self.plan.free.planner(space), ids))
        grown = replace(
            self, segments=segments, size=self.size + len(ids), next_id=self.next_id + len(ids), labels=labels
        )
        first, total = len(segments) - 1, len(space)
        while first and segments[first - 1].size < _GROWTH * total:
            first, total = first - 1, total + segments[first - 1].size
        return grown if first == len(segments) - 1 else grown.merged(first, team)

    def removed(self, ids: Array, team: Team) -> Snapshot:
        """`ids` are distinct."""
        segments, is_found = list(self.segments), np.zeros(len(ids), bool)
        for number, segment in enumerate(segments):
            places = segment.places_of(ids)
            if (is_here := places >= 0).any():
                allowed = (
                    segment.allowed.copy() if len(segment.allowed) else np.ones(len(segment.space), bool)
                )
                allowed[places[is_here]] = False
                segments[number], is_found = segment._replace(allowed=allowed), is_found | is_here
        if not is_found.all():
            raise ValueError(f"Item {ids[~is_found][0]} has been removed already.")
        shrunk = replace(self, segments=tuple(segments), size=self.size - len(ids))
        worn = [
            number
            for number, each in enumerate(segments)
            if each.size < (1 - _MOST_REMOVED) * len(each.space)
        ]
        return shrunk.merged(worn[0], team) if worn else shrunk

    def whole(self, team: Team) -> Snapshot:
        """The same items, in one segment with nothing masked."""
        return self if self.is_whole else self.merged(0, team)

    def due(self, calls: int) -> int | None:
        """The first of the segments that are worth merging, once so many searches have visited them all."""
        for first in (0, 1):
            parts = self.segments[first:]
            if len(parts) > 1 and not self.newest.opaque:
                price = sum(each.space.nbytes / 4 for each in parts) + parts[0].planner.first_price * bool(
                    parts[0].planner.built
                )
                if calls * _VISIT * (len(parts) - 1) > price:
                    return first
        return None

    def merged(self, first: int, team: Team) -> Snapshot:
        spaces, ids = zip(*(segment.kept() for segment in self.segments[first:]), strict=True)
        space = self.newest.merged(spaces, team)
        planner = (self.plan.free if first else self.plan.later).planner(space)
        # Queries stay as quick as they were; but a user's function is not called unless they repay it.
        if not first and self.segments[0].planner.built and not space.opaque:
            planner.prepare()
        is_unbroken = len(space) == self.next_id
        return replace(
            self,
            segments=(
                *self.segments[:first],
                Segment(space, planner, None if is_unbroken else np.concatenate(ids)),
            ),
        )

    def only(self, mask: Array, queries: int) -> Snapshot:
        """Without the items that a mask by id does not allow."""
        segments = [self._narrowed(segment, mask, queries) for segment in self.segments]
        return replace(self, segments=tuple(segments), size=sum(segment.size for segment in segments))

    def _narrowed(self, segment: Segment, mask: Array, queries: int) -> Segment:
        allowed = mask[: len(segment.space)] if segment.ids is None else mask[segment.ids]
        narrowed = segment._replace(allowed=allowed & segment.allowed if len(segment.allowed) else allowed)
        if narrowed.size == len(segment.space):
            return segment
        if not _is_worth_gathering(segment.space, narrowed.size, queries):
            return narrowed
        space, ids = narrowed.kept()
        return Segment(space, self.plan.free.planner(space), ids)


def _is_worth_gathering(space: Space[Any], allowed: int, queries: int) -> bool:
    """Under a mask, a filter must reach as far as for many more neighbours; but a copy has to be made."""
    if space.opaque or space.family == "matrix":
        return False
    return allowed < len(space) * min(0.02 + queries / 1000, 0.3)
