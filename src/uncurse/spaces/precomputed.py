"""A matrix of distances. It promises nothing, not even symmetry: row i is item i as a query."""

import copy
from typing import Any, Self

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.spaces import arrays
from uncurse.spaces.base import Space, first_invalid


class Precomputed(Space[Array]):
    symmetric = False
    cost = 10.0

    def __init__(self, data: Any, team: Team) -> None:
        matrix = arrays.as_numbers(data, "data")
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
            raise ValueError(
                f"A precomputed matrix must be square, but this has shape {matrix.shape}. "
                "Expand a condensed one with scipy.spatial.distance.squareform."
            )
        self._columns = arrays.column_names(data)
        self.items = _checked(matrix, "data", team, private=arrays.needs_copy(data))
        self.nbytes = self.items.nbytes
        self.description = f"{len(matrix):,} items, precomputed"

    def size(self, batch: Array) -> int:
        return len(batch)

    def admit(self, queries: Any, team: Team) -> Array:
        """Each query is a row of its distances to the items."""
        rows = arrays.as_queries(queries, (len(self),), self._columns)
        return _checked(rows, "queries", team, private=False)

    def take(self, batch: Array, rows: Array | slice) -> Array:
        return batch[rows]

    def subset(self, ids: Array) -> Self:
        part = copy.copy(self)
        part.items = self.as_queries_of(ids, ids)
        part.nbytes = part.items.nbytes
        return part

    def as_queries_of(self, ids: Array, rows: Array) -> Array:
        return self.items[np.ix_(rows, ids)]

    def measure(self, queries: Array, rows: Array, ids: Array) -> Array:
        return queries[rows, ids].astype(np.float64, copy=False)


def _checked(matrix: Array, role: str, team: Team, *, private: bool) -> Array:
    kept = np.empty(matrix.shape, matrix.dtype) if private else matrix.view()
    is_valid = np.empty(len(matrix), bool)

    def check(part: slice) -> None:
        if private:
            kept[part] = matrix[part]
        is_valid[part] = kept[part].min(axis=1, initial=0) >= 0

    rows_at_once = (1 << 21) // max(matrix[:1].nbytes, 1)
    team.run(check, team.split(len(matrix), most=rows_at_once, least=rows_at_once))
    if not is_valid.all():
        row = int(is_valid.argmin())
        column = first_invalid(kept[row])
        raise ValueError(
            f"Found {kept[row, column]} in row {row}, column {column} of the {role}. "
            "A distance must be a number, and not negative."
        )
    return kept
