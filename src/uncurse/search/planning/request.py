"""What a call asks for, once its arguments have been checked."""

from __future__ import annotations

import math
from typing import Any, Literal, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse.spaces.base import Space

Kind = Literal["knn", "range", "count", "groups"]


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

    @classmethod
    def of(cls, kind: Kind, space: Space[Any], queries: Any, **asked: Any) -> Request:
        """Ask about a batch of queries."""
        return cls(kind, queries, space.size(queries), **asked)

    @classmethod
    def join(cls, kind: Kind, space: Space[Any], radius: float | None = None, **asked: Any) -> Request:
        """Ask about all the items of a space, with one radius or with none."""
        radii = None if radius is None else np.full(len(space), radius)
        return cls(
            kind, space.items, len(space), radii=radii, is_join=True, is_mutual=space.symmetric, **asked
        )

    @property
    def passes(self) -> float:
        """How many times a scan would pass over the items: a mutual join compares each pair once."""
        return self.size / 2 if self.is_mutual else self.size

    @property
    def largest_radius(self) -> float:
        return math.inf if self.radii is None else float(self.radii.max(initial=-math.inf))

    def thresholds(self) -> Array:
        """Return each query's first threshold, in a new array."""
        return np.full(self.size, np.inf) if self.radii is None else self.radii.copy()

    def part(self, space: Space[Any], rows: slice | Array) -> Request:
        """Ask the same of some of the queries. In a join, they then find themselves too."""
        queries, radii = space.take(self.queries, rows), None if self.radii is None else self.radii[rows]
        return self._replace(
            queries=queries, size=space.size(queries), radii=radii, is_join=False, is_mutual=False
        )
