"""What a call asks for, once its arguments have been checked."""

from __future__ import annotations

import math
from typing import Any, Literal, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse.search.engine.exclusions import NO_EXCLUSIONS, Exclusions
from uncurse.spaces.base import Space

Kind = Literal["knn", "range", "count", "groups"]


class Effort(NamedTuple):
    """How one approximate search is to be run."""

    way: Any  # the `Approximation`
    level: float  # from 0 on; infinite for an exact search, by whatever that way holds
    is_held_out: bool = False  # the queries are items, which stand in for queries like them
    # A trial leaves out the queries that it gives up. Their rows go here, with its nanoseconds.
    trials: list[tuple[Array, float]] | None = None


class Request(NamedTuple):
    kind: Kind
    queries: Any  # a batch of the space
    size: int  # how many they are
    k: int | None = None
    radii: Array | None = None  # the largest distance that each query accepts
    mask: Array | None = None  # by id, the items that may be found
    limit: float = math.inf  # the most entries that the answer may have
    is_join: bool = False  # the queries are the items, and none is to find itself
    is_mutual: bool = False  # in a join, one distance serves both ends of a pair
    recall: float = 1  # the share of the true answer that must be found
    own: Array | None = None  # int32: where the queries are items of a whole snapshot, their places
    effort: Effort | None = None
    exclusions: Exclusions = NO_EXCLUSIONS  # in a whole snapshot
    allowed_share: float = 1  # of the items, once the mask has been applied to them

    @classmethod
    def of(cls, kind: Kind, space: Space[Any], queries: Any, **asked: Any) -> Request:
        """Ask about a batch of queries."""
        return cls(kind, queries, space.size(queries), **asked)

    @classmethod
    def join(cls, kind: Kind, space: Space[Any], radius: float | None = None, **asked: Any) -> Request:
        """Ask about all the items of a space, with one radius or with none."""
        radii = None if radius is None else np.full(len(space), radius)
        own = np.arange(len(space), dtype=np.int32) if asked.get("recall", 1) < 1 else None
        return cls(
            kind,
            space.items,
            len(space),
            radii=radii,
            is_join=True,
            is_mutual=space.symmetric,
            own=own,
            **asked,
        )

    @property
    def passes(self) -> float:
        """How many times a scan would pass over the items: a mutual join compares each pair once."""
        return self.size / 2 if self.is_mutual else self.size

    @property
    def finds_itself(self) -> bool:
        """Whether each query is an item, and is among its own answer unless that is a join's."""
        return self.own is not None and not self.exclusions.items.size

    @property
    def largest_radius(self) -> float:
        return math.inf if self.radii is None else float(self.radii.max(initial=-math.inf))

    def thresholds(self) -> Array:
        """Return each query's first threshold, in a new array."""
        return np.full(self.size, np.inf) if self.radii is None else self.radii.copy()

    def part(self, space: Space[Any], rows: slice | Array) -> Request:
        """Ask the same of some of the queries. In a join, they then find themselves too."""
        queries, radii = space.take(self.queries, rows), None if self.radii is None else self.radii[rows]
        own = None if self.own is None else self.own[rows]
        return self._replace(
            queries=queries,
            size=space.size(queries),
            radii=radii,
            own=own,
            exclusions=self.exclusions.of_queries(rows),
            is_join=False,
            is_mutual=False,
        )
