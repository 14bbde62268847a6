"""A matrix of distances. It promises nothing, not even symmetry: row i is item i as a query."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.spaces import arrays
from uncurse.spaces.base import NEW_ITEMS, QUERIES, Space, require
from uncurse.spaces.inputs import bare, is_sparse

# How far below 0 rounding may take a distance: of its row's largest, and in units in the last place of 1.
_ROUNDING, _ROUNDING_ULPS = 1e-5, 16


class Precomputed(Space[Array]):
    """A row has a column for every id given so far, and `places` are those of this space's items."""

    family, metric, _settings = "matrix", "precomputed", ("_columns", "places")
    symmetric = False
    cost = 10.0

    def __init__(self, data: Any, team: Team) -> None:
        _refuse_sparse(data, "data")
        matrix = arrays.as_numbers(data, "data")
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
            raise ValueError(
                f"A precomputed matrix must be square, but this has shape {matrix.shape}. "
                "Expand a condensed one with scipy.spatial.distance.squareform."
            )
        self._columns, self.places = arrays.column_names(data), np.arange(len(matrix))
        rows = data.index.tolist() if hasattr(data, "iloc") else None
        if rows is not None and set(rows) == set(self._columns or ()):  # the same items, in any order
            matrix, self._columns = arrays.in_order(matrix, self._columns, rows, "data"), rows
        self._hold(_checked(matrix, "data", team, private=arrays.needs_copy(data)))

    def size(self, batch: Array) -> int:
        return len(batch)

    def admit(self, values: Any, team: Team, role: str = QUERIES) -> Array:
        """Each query is a row of its distances to the items."""
        _refuse_sparse(values, role)
        rows = arrays.as_queries(values, self.items.shape[1:], self._columns)
        return _checked(rows, role, team, private=False)

    def take(self, batch: Array, rows: Array | slice) -> Array:
        return batch[rows]

    def measure(self, queries: Array, rows: Array, ids: Array) -> Array:
        return np.maximum(queries[rows, self.places[ids]], 0, dtype=np.float64)

    def originals(self) -> Array:
        return self.items.copy()

    def uses_in_place(self, array: Array) -> bool:
        return np.may_share_memory(self.items, array)

    def subset(self, ids: Array) -> Self:
        return self._at(self.items[ids], self.places[ids])

    def of_new_items(self, values: Any, first_id: int, team: Team) -> Self:
        _refuse_sparse(values, NEW_ITEMS)
        rows = np.atleast_2d(arrays.as_numbers(values, NEW_ITEMS))
        if rows.shape[1:] != (first_id + len(rows),):
            raise ValueError(
                f"A new item is a row of distances to all {first_id:,} ids so far, "
                f"and then to the {len(rows):,} new "
                f"ones. These have {rows.shape[-1]:,}."
            )
        part = self._at(_checked(rows, NEW_ITEMS, team, private=True), first_id + np.arange(len(rows)))
        part._columns = None
        return part

    def merged(self, parts: Sequence[Self], team: Team) -> Self:
        """An older item's distance to a newer one is taken to be that of the newer to it."""
        places, batches = np.concatenate([part.places for part in parts]), [part.items for part in parts]
        matrix = self.concatenated(batches)
        for batch, stop in zip(batches, np.cumsum([len(batch) for batch in batches]), strict=True):
            own, later = slice(stop - len(batch), stop), np.flatnonzero(places >= batch.shape[1])
            matrix[own, places[later]] = matrix[np.ix_(later, places[own])].T
        return self._at(matrix, places)

    def _at(self, rows: Array, places: Array) -> Self:
        part = self.holding(rows)
        part.places = places
        return part

    @property
    def kind(self) -> str:
        return "items, precomputed"

    def _hold(self, items: Array) -> None:
        self.items, self.nbytes = items, items.nbytes

    def concatenated(self, batches: Sequence[Array]) -> Array:
        width = self.items.shape[1]
        return np.concatenate([np.pad(batch, ((0, 0), (0, width - batch.shape[1]))) for batch in batches])

    def _saved_items(self) -> dict[str, Any]:
        return {"rows": self.items}

    def _restored_items(self, saved: Mapping[str, Any]) -> Array:
        require(saved["rows"].ndim == 2 and self.places.shape == saved["rows"].shape[:1])
        require(
            self.places.dtype.kind == "i"
            and np.all((self.places >= 0) & (self.places < saved["rows"].shape[1]))
        )
        return saved["rows"]


def _refuse_sparse(values: Any, role: str) -> None:
    if is_sparse(bare(values)):
        raise TypeError(
            f"The {role} must be a dense matrix of distances: an absent entry could mean 0, or no neighbour. "
            "Fill in such entries, with numpy.inf for no neighbour."
        )


def _checked(matrix: Array, role: str, team: Team, *, private: bool) -> Array:
    kept = np.empty(matrix.shape, matrix.dtype) if private else matrix.view()
    is_valid = np.empty(len(matrix), bool)

    def check(part: slice) -> None:
        if private:
            kept[part] = matrix[part]
        lowest = kept[part].min(axis=1, initial=0)
        is_valid[part] = lowest >= (0 if (lowest >= 0).all() else -_rounding(kept[part]))

    rows_at_once = (1 << 21) // max(matrix[:1].nbytes, 1)
    team.run(check, team.split(len(matrix), most=rows_at_once, least=rows_at_once))
    if not is_valid.all():
        row = int(is_valid.argmin())
        column = int(kept[row].argmin())
        raise ValueError(
            f"Found {kept[row, column]} in row {row}, column {column} of the {role}. "
            "Negative values in data are no distances, and nor is NaN."  # as scikit-learn has it
        )
    return kept


def _rounding(rows: Array) -> Array | float:
    if rows.dtype.kind != "f":
        return 0.0
    largest = rows.max(axis=1, initial=0, where=np.isfinite(rows))
    return np.maximum(_ROUNDING * largest, _ROUNDING_ULPS * np.finfo(rows.dtype).eps)
