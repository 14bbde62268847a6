"""The classic pivot table: by the triangle inequality, d(q, x) ≥ |d(q, p) − d(x, p)| for every pivot p.

Distances are clipped, which keeps the inequality, and held in 16 bits. Every bound gives up a fixed
number of steps, for that rounding and for the metric's own.
"""

import copy
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper, kernel
from uncurse._native.simd import F32, I16, Code, Memory, Value, Variable, emitted
from uncurse.search.engine.units import Units
from uncurse.search.methods.pivots.bound_matrix import BLOCK, BoundMatrix, padded, raise_block, tightening
from uncurse.search.methods.pivots.next_pivots import most_promising
from uncurse.search.methods.pivots.table import CandidatePivots, PivotTable, StageResult
from uncurse.spaces.base import Geometry, Space
from uncurse.spaces.custom import laws

_LEVELS = 65535
_LEAST_FOUND = 2
_EFFECTIVE = 8  # discards for each pivot, after which even unpromising pivots are worth a try


class ClassicTable(PivotTable):
    name, least_stage, selection_share, accumulates = "pivots", 8, 0.5, False

    def __init__(self, space: Space[Any], geometry: Geometry) -> None:
        super().__init__(space, geometry)
        self.codes = np.empty((0, padded(len(space))), np.uint16)  # (pivots, items)
        self.rows = self.codes.T  # the same by item
        self.scale = self._slack = 0.0

    @property
    def nbytes(self) -> int:
        return self.codes.nbytes + self.rows.nbytes + self.pivots.nbytes

    def grown(self, pivots: Array, columns: Array) -> "ClassicTable":
        table = copy.copy(self)
        if not len(self.pivots):
            table._choose_step(columns[0])
        table.pivots = np.concatenate([self.pivots, pivots])
        table.codes = np.pad(self.codes, ((0, len(pivots)), (0, 0)))
        table.codes[len(self.pivots) :, : len(self.space)] = table._encode(columns)
        table.rows = np.ascontiguousarray(table.codes[:, : len(self.space)].T)
        if self.space.opaque:
            for pivot in range(len(self.pivots), len(table.pivots)):
                table._check_triangles(pivot)
        return table

    def _choose_step(self, column: Array) -> None:
        usable = column[(column > 0) & (column < np.inf)]
        # No distance is over twice the first pivot's largest; but a few outliers must not coarsen the step.
        longest = min(2 * usable.max(), 8 * np.quantile(usable, 0.98, method="lower")) if usable.size else 1
        self.set_scale(_LEVELS / float(np.clip(longest, 1e-300, 1e300)))

    def set_scale(self, scale: float) -> None:
        self.scale = scale
        absolute = self.geometry.true_metric(self.geometry.slack) * self.scale
        self._slack = float(1.01 + 3 * self.geometry.rtol * _LEVELS + 2 * absolute)
        self.units = Units.of(self.geometry, self.scale)

    def isolation(self) -> Array:
        return self.rows.min(axis=1) / self.scale

    def _check_triangles(self, pivot: int) -> None:
        codes = self.codes[:, : len(self.space)]
        slack = int(min(2 * self._slack + 1, _LEVELS))
        for other in range(pivot):
            item = _find_violation(codes[pivot], codes[other], int(codes[pivot, self.pivots[other]]), slack)
            if item >= 0:
                raise laws.broken_triangle(self.space, self.pivots[pivot], self.pivots[other], item)

    def _encode(self, distances: Array) -> Array:
        return np.rint(np.minimum(distances, _LEVELS / self.scale) * self.scale).astype(np.uint16)

    def place(self, known: Array, newest: Array) -> Array:
        """A position is a row of pivots over a row of codes. The bounds have the earlier stages already."""
        pivots = np.where(newest < 0, newest[:, :1], newest)
        return _positions(pivots, self._encode(known[np.arange(len(known))[:, np.newaxis], pivots]))

    def positions_of(self, ids: Array) -> Array:
        return _positions(np.arange(len(self.pivots)), self.rows[ids])

    def truncated(self, positions: Array, pivots: int) -> Array:
        return np.ascontiguousarray(positions[:, :, :pivots])

    def tighten(self, matrix: BoundMatrix, slots: Array, positions: Array, scaled_radii: Array) -> None:
        _tighten((self.codes, np.float32(self._slack)), positions, slots, scaled_radii, matrix)

    def next_pivots(self, stage: StageResult) -> Array:
        # A stage that found few pivots worth taking is the last.
        left = stage.left * (stage.newest[:, min(_LEAST_FOUND, stage.newest.shape[1]) - 1] >= 0)
        is_taken, taken_last = ~np.isnan(stage.known), (stage.newest >= 0).sum(axis=1)
        is_effective = (left if stage.discarded is None else stage.discarded) > _EFFECTIVE * taken_last
        matrix, scaled_radii = stage.matrix, stage.scaled_radii
        return most_promising(
            self.rows, self._slack, matrix, scaled_radii, left, is_taken, is_effective, self.least_stage
        )

    def best_additions(self, pool: CandidatePivots, count: int) -> list[int]:
        codes = self._encode(pool.distances).astype(np.int32)
        discards = np.abs(codes[:, pool.left] - codes[:, pool.right]) > pool.radii * self.scale + self._slack
        chosen: list[int] = []
        for _ in range(count):
            gains = discards.sum(axis=1)
            gains[chosen] = -1
            chosen.append(int(gains.argmax()))
            discards = discards[:, ~discards[chosen[-1]]]
        return chosen


def _positions(pivots: Array, codes: Array) -> Array:
    positions = np.empty((len(codes), 2, codes.shape[1]), np.uint16)
    positions[:, 0], positions[:, 1] = pivots, codes
    return positions


@helper
def _breaks(one: int, other: int, between: int, slack: int) -> Any:
    return (abs(np.int64(one) - np.int64(other)) > between + slack) | (
        np.int64(one) + np.int64(other) < between - slack
    )


@kernel
def _find_violation(first: Array, second: Array, between: int, slack: int) -> int:
    """Find an item whose distances to two pivots, `between` apart, make no triangle; or return −1."""
    for start in range(0, first.size, 256):
        ones, others, is_broken = first[start : start + 256], second[start : start + 256], False
        for place in range(ones.size):  # with no early exit, this vectorises
            is_broken |= _breaks(ones[place], others[place], between, slack)
        for place in range(ones.size if is_broken else 0):
            if _breaks(ones[place], others[place], between, slack):
                return start + place
    return -1


@emitted()
def _tighten_block(code: Code, table: Any, position: Memory, matrix: Any, slot: Value, block: Value) -> None:
    codes, slack = table
    largest = Variable(code.constant(0, I16, BLOCK))
    for place in code.range(0, position.shape[1]):
        items = codes[position[0].load(place)].load(block * BLOCK, BLOCK)
        difference = items.unsigned_distance(position[1].load(place))
        largest.value = largest.value.unsigned_max(difference)
    raise_block(matrix, slot, block, largest.value.to(F32, signed=False) - slack)


_tighten = tightening(_tighten_block)
