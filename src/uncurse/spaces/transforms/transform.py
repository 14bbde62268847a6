"""A chain of fitted steps, with the checks that a user's rows pass before it."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from uncurse._native.threads import Team
from uncurse.spaces import arrays
from uncurse.spaces.base import QUERIES
from uncurse.spaces.dense.vectors import refuse_value
from uncurse.spaces.inputs import bare, is_sparse, unwrapped
from uncurse.spaces.tables.coding import Coding
from uncurse.spaces.transforms import steps
from uncurse.spaces.transforms.steps import Matrix, Step

_VALUES_AT_ONCE = 1 << 18


@dataclass(frozen=True, eq=False)
class Transform:
    shape: tuple[int, ...]  # of an item
    names: list[Any] | None  # of the columns
    is_sparse: bool = False
    coding: Coding | None = None  # if the items are the rows of a table with categories or gaps
    steps: tuple[Step, ...] = ()
    metric: str = "euclidean"  # the one to compare the outputs by

    @property
    def recalls_targets(self) -> bool:
        """Whether it holds a forest, which gives the rows that it was fitted on their own targets back."""
        return steps.has_forest(list(self.steps))

    def then(self, *more: Step, metric: str | None = None) -> Transform:
        return replace(self, steps=(*self.steps, *more), metric=metric or self.metric)

    def admit(self, values: Any, role: str = QUERIES) -> Matrix:
        """Check a user's rows, and return them as a matrix in the data's order of columns."""
        values = arrays.with_column_names(arrays.without_others(unwrapped(values), self.names))
        if self.coding is not None:
            return self.coding.codes(values, role)[1]
        if is_sparse(bare(values)):
            from scipy.sparse import csr_array

            rows = csr_array(bare(values).reshape(1, -1) if bare(values).ndim == 1 else bare(values))
            if rows.shape[1] != math.prod(self.shape):
                wanted = math.prod(self.shape)
                raise ValueError(
                    f"The {role} must have the data's {wanted:,} columns, not {rows.shape[1]:,}."
                )
            return arrays.in_order(rows, arrays.column_names(values), self.names, role)
        rows = arrays.as_queries(values, self.shape, self.names, role)
        return rows.reshape(len(rows), math.prod(self.shape))

    def apply(self, values: Any, team: Team, role: str = QUERIES) -> Matrix:
        return self.mapped(self.admit(values, role), team, role)

    def mapped(self, rows: Matrix, team: Team, role: str = QUERIES) -> Matrix:
        """Take admitted rows through the steps, some at a time."""
        count, pieces = rows.shape[0], {}
        per_row = rows.nnz // max(count, 1) if is_sparse(rows) and self.is_sparse else rows.shape[1]
        at_once = max(_VALUES_AT_ONCE // max(per_row, 1), 64)

        def fill(part: slice) -> None:
            pieces[part.start] = steps.run(list(self.steps), self._finite(rows[part], part.start, role))
            team.advance((part.stop - part.start) / max(count, 1))

        team.run(fill, team.split(count, most=at_once, least=at_once) or [slice(0, 0)])
        ordered = [pieces[start] for start in sorted(pieces)]
        if not is_sparse(ordered[0]):
            return np.concatenate(ordered)
        from scipy.sparse import vstack

        return vstack(ordered, "csr")

    def _finite(self, rows: Matrix, first: int, role: str) -> Matrix:
        """Return the rows in float64, and dense or sparse as the data was."""
        if self.is_sparse:
            from scipy.sparse import csr_array

            rows = csr_array(rows, dtype=np.float64, copy=True)
            rows.sum_duplicates()
        else:
            rows = np.asarray(rows.toarray() if is_sparse(rows) else rows, np.float64)
        if self.coding is None and not np.isfinite(rows.data if self.is_sparse else rows).all():
            cells = rows.toarray() if self.is_sparse else rows
            row, column = np.argwhere(~np.isfinite(cells))[0].tolist()
            refuse_value(cells[row, column], first + row, column, role)
        return rows

    def saved(self) -> dict[str, Any]:
        coding = None if self.coding is None else self.coding._asdict()
        return vars(self) | {"coding": coding, "steps": [step.saved() for step in self.steps]}

    @classmethod
    def restored(cls, saved: Mapping[str, Any]) -> Transform:
        coding = None if saved["coding"] is None else Coding.restored(saved["coding"])
        return cls(**{**saved, "coding": coding, "steps": tuple(map(steps.restored, saved["steps"]))})
