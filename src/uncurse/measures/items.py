"""What the items under measurement are: their number, names and coordinates, with no distance taken."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, cast

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.search.index import Index
from uncurse.search.store.labels import Labels
from uncurse.spaces.base import Geometry
from uncurse.spaces.dense.rows import as_float64
from uncurse.spaces.dense.vectors import Vectors
from uncurse.spaces.inputs import is_sparse
from uncurse.spaces.sparse.space import SparseRows
from uncurse.spaces.transforms.steps import Normalize
from uncurse.spaces.transforms.transform import Transform

_SPARSE_NORMS = ("euclidean", "cosine", "manhattan")


class NotApplicableError(ValueError):
    """A measure has no meaning on this data, such as one that needs more items, or coordinates."""


class Items:
    """The items of an index, numbered from 0 whatever was removed from it."""

    def __init__(self, index: Index) -> None:
        state = index._whole()
        self._ids = state.ids() if state.size < state.next_id else None
        if state.size < state.next_id:  # measures number the items that are left, so their ids become names
            index = index._over(state.newest, state.labels.of_some(state.ids()))
        self.index, self.space, self._state = index, state.newest, index._state
        self.given = self.space  # as the user's index has them; they may be measured in another form
        self.geometry, self._threads = self.space.geometry or Geometry(), index._threads

    def __len__(self) -> int:
        return len(self.space)

    @property
    def description(self) -> str:
        return self.given.description

    def team(self) -> Team:
        return self._state.preferences.new_team("Measuring")

    @property
    def labels(self) -> Labels:
        """The items' names, by which a pandas Series is aligned with them."""
        return self._state.labels

    def names(self, given: Any) -> Array | None:
        if given is not None:
            return self.labels.one_each(given, "labels")
        return self.space.texts() if self.index.labels is None else self.index.labels

    def own_ids(self, places: Array) -> Array:
        """Turn the numbers of items here into their ids in the user's index, which may have had removals."""
        return places if self._ids is None else self._ids[places]

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Return the ids of at most `count` random items, in ascending order."""
        return (
            np.arange(len(self))
            if count >= len(self)
            else np.sort(rng.choice(len(self), count, replace=False))
        )

    @property
    def width(self) -> int | None:
        """The number of coordinates, dense or sparse; or None if the items have none."""
        if isinstance(self.space, SparseRows) and self.space.metric in _SPARSE_NORMS:
            return self.space.columns
        return self.space.width if isinstance(self.space, Vectors) else None

    def require_coordinates(self, measure: str) -> int:
        if self.width is None:
            raise NotApplicableError(f"{measure} needs coordinates, and this data has only distances.")
        return self.width

    def rows(self, ids: Array | slice) -> Any:
        """Return items' coordinates in float64, scaled to length 1 under cosine. Sparse rows stay sparse."""
        self.require_coordinates("This")
        if isinstance(self.space, Vectors):
            return as_float64(self.space.items, ids)
        part = self.space.holding(self.space.take(self.space.items, ids))
        return Normalize(2).apply(part.originals()) if part.metric == "cosine" else part.originals()

    def coordinates(self, ids: Array | slice) -> Array:
        """Return `rows` as an array."""
        return rows.toarray() if is_sparse(rows := self.rows(ids)) else rows

    def inputs(self) -> Transform:
        """Return what takes a user's rows to the form of the items, which must have coordinates."""
        space = cast(Vectors | SparseRows, self.space)
        if (treatment := getattr(self.index, "_treatment", None)) is not None:
            return replace(treatment, metric="euclidean")
        if isinstance(space, Vectors):
            return Transform(tuple(space.item_shape), space.columns)
        return Transform((space.columns,), space._column_names, is_sparse=True)
