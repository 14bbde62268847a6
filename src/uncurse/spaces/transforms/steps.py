"""The steps that a transform is made of. Each output row depends on its own input row alone, to the bit."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import kernel
from uncurse.spaces.base import require
from uncurse.spaces.dense import products
from uncurse.spaces.inputs import is_sparse

Matrix = Any  # float64 rows: an array, or SciPy's CSR


@dataclass(frozen=True, eq=False)
class Step:
    def apply(self, rows: Matrix) -> Matrix:
        raise NotImplementedError

    def saved(self) -> dict[str, Any]:
        return {"step": type(self).__name__} | {each.name: getattr(self, each.name) for each in fields(self)}

    @classmethod
    def restored(cls, saved: Mapping[str, Any]) -> Self:
        return cls(**{each.name: saved[each.name] for each in fields(cls)})


@dataclass(frozen=True, eq=False)
class Fill(Step):
    """Turns a table's codes into numbers. An output is a column with its gaps filled, or marks one value."""

    sources: Array  # the column of each output
    marks: Array  # the code that it marks; NaN to mark the gaps, and infinity for the column itself
    fillings: Array

    def apply(self, rows: Matrix) -> Matrix:
        codes, is_own = rows[:, self.sources], self.marks == np.inf
        is_gap = np.isnan(codes)
        is_marked = (codes == self.marks) | (is_gap & np.isnan(self.marks))
        return np.where(is_own, np.where(is_gap, self.fillings, codes), is_marked)


@dataclass(frozen=True, eq=False)
class Squash(Step):
    """Takes each value's root, or the logarithm of 1 more, and keeps its sign."""

    is_root: bool

    def apply(self, rows: Matrix) -> Matrix:
        if is_sparse(rows):
            return type(rows)((self.apply(rows.data), rows.indices, rows.indptr), rows.shape)
        return np.copysign((np.sqrt if self.is_root else np.log1p)(np.abs(rows)), rows)


@dataclass(frozen=True, eq=False)
class Scale(Step):
    """Shifts and weighs each column, and drops those of weight 0. Sparse rows are not shifted."""

    centers: Array
    weights: Array

    def apply(self, rows: Matrix) -> Matrix:
        if is_sparse(rows):
            return type(rows)((rows.data * self.weights[rows.indices], rows.indices, rows.indptr), rows.shape)
        kept = slice(None) if self.weights.all() or not self.weights.any() else self.weights != 0
        return (rows[:, kept] - self.centers[kept]) * self.weights[kept]


@dataclass(frozen=True, eq=False)
class Normalize(Step):
    """Brings each row to one length, or to one sum of absolute values. A row of zeros stays so."""

    power: int
    length: float = 1

    def apply(self, rows: Matrix) -> Matrix:
        terms = abs(rows if is_sparse(rows) else np.ascontiguousarray(rows)) ** self.power
        sizes = np.asarray(terms.sum(axis=1)).ravel() ** (1 / self.power)
        factors = self.length / np.where(sizes > 0, sizes, 1)
        if is_sparse(rows):
            values = rows.data * factors.repeat(np.diff(rows.indptr))
            return type(rows)((values, rows.indices, rows.indptr), rows.shape)
        return rows * factors[:, np.newaxis]


@dataclass(frozen=True, eq=False)
class Curves(Step):
    """Maps a column to each output through a piecewise linear function, which is level beyond its knots."""

    sources: Array
    knots: Array  # a row for each output, ascending
    values: Array

    def apply(self, rows: Matrix) -> Matrix:
        curves = zip(rows.T[self.sources], self.knots, self.values, strict=True)
        return np.column_stack([np.interp(*each) for each in curves])


@dataclass(frozen=True, eq=False)
class Linear(Step):
    mean: Array
    axes: Array  # one a column

    @cached_property
    def _padded(self) -> Array:
        return products.padded(self.axes)

    def apply(self, rows: Matrix) -> Matrix:
        require(self.axes.shape[0] == rows.shape[1])
        if is_sparse(rows):
            projected = rows @ self._padded - self._offset
        else:
            projected = products.product(rows - self.mean, self._padded)
        return projected[:, : self.axes.shape[1]]

    @cached_property
    def _offset(self) -> Array:
        return products.product(self.mean[np.newaxis], self._padded)


@dataclass(frozen=True, eq=False)
class Forest(Step):
    """Averages the values of the leaves that a row reaches in some decision trees."""

    roots: Array
    nodes: Array  # (nodes, 3): the column, and the children for at most and for over the threshold; or −1
    thresholds: Array
    values: Array  # a row for each node

    def __post_init__(self) -> None:
        count = len(self.nodes)
        require(self.nodes.shape[1:] == (3,) and self.values.ndim == 2 and self.roots.ndim == 1)
        require(self.nodes.dtype == self.roots.dtype == np.int32)
        require(self.thresholds.shape == self.values.shape[:1] == (count,))
        children = self.nodes[:, 1:]  # lie further on, so that every descent ends
        require((self.nodes[:, :1] < 0) | ((children > np.arange(count)[:, np.newaxis]) & (children < count)))
        require((self.roots >= 0) & (self.roots < count))

    def apply(self, rows: Matrix) -> Matrix:
        require(self.nodes[:, 0].max() < rows.shape[1])
        out = np.zeros((len(rows), self.values.shape[1]))
        # The trees were grown on float32, and their thresholds lie between such values.
        _descend(
            np.ascontiguousarray(rows, np.float32), self.roots, self.nodes, self.thresholds, self.values, out
        )
        return out / len(self.roots)


@kernel
def _descend(rows: Array, roots: Array, nodes: Array, thresholds: Array, values: Array, out: Array) -> None:
    for root in roots:
        for row in range(len(rows)):
            node = root
            while nodes[node, 0] >= 0:
                node = nodes[node, 1 + (rows[row, nodes[node, 0]] > thresholds[node])]
            for place in range(out.shape[1]):
                out[row, place] += values[node, place]


@dataclass(frozen=True, eq=False)
class Join(Step):
    """Puts the outputs of several chains of steps side by side, each with a weight."""

    chains: list[list[Step]]
    weights: list[float]

    def apply(self, rows: Matrix) -> Matrix:
        return np.hstack(
            [weight * run(chain, rows) for chain, weight in zip(self.chains, self.weights, strict=True)]
        )

    def saved(self) -> dict[str, Any]:
        return super().saved() | {"chains": [[step.saved() for step in chain] for chain in self.chains]}

    @classmethod
    def restored(cls, saved: Mapping[str, Any]) -> Self:
        return cls([list(map(restored, chain)) for chain in saved["chains"]], saved["weights"])


def has_forest(steps: list[Step]) -> bool:
    return any(
        any(map(has_forest, step.chains)) if isinstance(step, Join) else isinstance(step, Forest)
        for step in steps
    )


def run(steps: list[Step], rows: Matrix) -> Matrix:
    for step in steps:
        rows = step.apply(rows)
    return rows


def restored(saved: Mapping[str, Any]) -> Step:
    return {kind.__name__: kind for kind in Step.__subclasses__()}[saved["step"]].restored(saved)
