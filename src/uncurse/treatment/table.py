"""The data as a matrix of numbers, with what is needed to make such rows of new data."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.spaces import arrays
from uncurse.spaces.inputs import bare, is_sparse
from uncurse.spaces.tables.coding import Coding
from uncurse.spaces.transforms.steps import Fill, Matrix
from uncurse.spaces.transforms.transform import Transform

MOST_LEVELS = 64  # of one column, that get a column each


class Table(NamedTuple):
    inputs: Transform  # gives the untreated rows
    admitted: Matrix  # the rows, as it takes them
    sources: Array  # the user's column of each column that it gives

    @classmethod
    def of(cls, data: Any) -> "Table":
        values, names = bare(data), arrays.column_names(data)
        if is_sparse(values):
            inputs = Transform((values.shape[1],), names, is_sparse=True)
            return cls(inputs, inputs.admit(data, "data"), np.arange(values.shape[1]))
        if (
            isinstance(values, list | tuple)
            and values
            and isinstance(values[0], str | bytes | set | frozenset)
        ):
            raise TypeError(
                "treat needs rows of numbers or a table. Turn strings and sets into counts first."
            )
        if (matrix := _plain_numbers(data)) is not None:
            if not math.prod(matrix.shape[1:]):
                raise ValueError("The data has no columns to treat.")
            inputs = Transform(matrix.shape[1:], names)
            return cls(inputs, rows := inputs.admit(matrix, "data"), np.arange(rows.shape[1]))
        coding, codes = Coding.of(data)
        fill = _fill(coding, codes)
        return cls(Transform((codes.shape[1],), names, coding=coding, steps=(fill,)), codes, fill.sources)

    @property
    def columns(self) -> list[Any]:
        return self.inputs.names or list(range(self.admitted.shape[1]))

    def rows(self, ids: Array, team: Team) -> Matrix:
        return self.inputs.mapped(self.admitted[ids], team, "data")

    def check(self, team: Team) -> None:
        """Refuse values that are not finite, by their own row."""
        values = self.admitted.data if self.inputs.is_sparse else self.admitted
        if self.inputs.coding is None and values.size and not np.isfinite([values.min(), values.max()]).all():
            replace(self.inputs, steps=()).mapped(self.admitted, team, "data")


def _plain_numbers(data: Any) -> Array | None:
    """Return the data as an array, unless it has categories or gaps."""
    if any(kind.startswith(("categor", "enum")) for kind in arrays.declared_types(bare(data))):
        return None
    try:
        matrix = arrays.as_numbers(data, "data")
    except TypeError:
        return None
    return None if matrix.ndim <= 2 and matrix.size and np.isnan(matrix.min()) else matrix


def _fill(coding: Coding, codes: Array) -> Fill:
    """Give each number its median where it is missing, and each common category and each gap a column."""
    outputs: list[tuple[int, float, float]] = []
    for column, cells in enumerate(codes.T):
        known = cells[~np.isnan(cells)]
        if coding.levels[column] is None:
            outputs.append((column, np.inf, np.median(known) if len(known) else 0))
        else:  # a category that one row has, such as a name, says nothing about any other
            counts = np.bincount(known.astype(int))
            common = np.sort(np.argsort(-counts, kind="stable")[:MOST_LEVELS])
            outputs += [(column, code, 0) for code in common[counts[common] > 1]]
        if 1 < len(cells) - len(known) < len(cells):
            outputs.append((column, np.nan, 0))
    if not outputs:
        raise ValueError(
            "The data has nothing to compare: each of its columns has another text in every row."
        )
    sources, marks, fillings = np.transpose(outputs)
    return Fill(sources.astype(int), marks, fillings)
