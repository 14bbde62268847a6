"""The n-simplex bound from distances alone (Connor, Vadicamo and Rabitti 2017).

In a Euclidean space, an item's distances to the pivots fix its projection on their span and its height
above it, and two such points are never further apart than their items.

With the first pivot as origin, squared distances give the inner products b of an item with the other
pivots, and their Gram matrix G. The projection is W·b for any W with W·G·Wᵀ ⪯ I.

Rounding is treated as geometry. Each pivot i is pushed √θᵢ along a new axis of its own, and each item
along the same axes by its error in that distance, over √θᵢ. For these moved points the measured b is
exact, so the bound holds between them, and exceeds the true distance only by the items' moves, in
quadrature. The push also keeps W bounded, however dependent the pivots are.
"""

import copy
import math
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.simd import F32, Code, Memory, Value, Variable, emitted
from uncurse.search.engine.units import Units
from uncurse.search.methods.pivots.bound_matrix import BLOCK, BoundMatrix, padded, raise_block, tightening
from uncurse.search.methods.pivots.table import CandidatePivots, PivotTable, StageResult
from uncurse.spaces.base import Geometry, Space
from uncurse.spaces.custom import laws

# In typical distances. An item beyond the first has no usable position, so it is never discarded;
# a pivot beyond the second would lend its large absolute errors to every bound.
_OUT_OF_RANGE, _FAR = 1e12, 16
_ENTRIES_AT_ONCE = 1 << 16
_FLOAT32 = 2.0**-22
_SHRINK = 2.0**-12  # of a squared bound, for rounding in float32
# The share of items that a stage is taken to discard where it saw too few to tell, and with what weight.
_USUAL_RATE, _PRIOR_ITEMS = 0.25, 50
_LEAST_SQUARE = 0.25  # the error of a smaller square is taken to be that of this one

# A position begins with the range of its squared distance from the origin, and the most that it has moved.
_LOW, _HIGH, _MOVE, AXES = range(4)


class SimplexTable(PivotTable):
    name, least_stage, selection_share, accumulates = "simplex", 2, 1.0, True

    def __init__(self, space: Space[Any], geometry: Geometry) -> None:
        super().__init__(space, geometry)
        self.squares = np.empty((0, len(space)), np.float32)  # (pivots, items), scaled
        self.points = np.empty((0, 0), np.float32)  # (position, padded items)
        self.weights = np.empty((0, 0))  # lower triangular, so that the first few pivots work alone
        self.set_scale(1.0)

    @property
    def nbytes(self) -> int:
        return self.squares.nbytes + self.points.nbytes + self.weights.nbytes

    @property
    def first_stage(self) -> int:
        return max(len(self.pivots) // 3, 4)

    def set_scale(self, scale: float) -> None:
        rtol, absolute = self.geometry.rtol, self.geometry.true_metric(self.geometry.slack)
        self.scale, self.units = scale, Units.of(self.geometry, scale)
        self._rounding_error = 2 * rtol / (1 - rtol) ** 2 + _FLOAT32 + 8 * absolute * scale  # of a square

    def isolation(self) -> Array:
        return np.sqrt(self.squares.min(axis=0), dtype=np.float64) / self.scale

    def grown(self, pivots: Array, columns: Array) -> "SimplexTable":
        table = copy.copy(self)
        if not len(self.pivots):
            table.set_scale(1 / min(max(laws.typical_distance(columns[0]), 1e-300), 1e300))
        table.pivots = np.concatenate([self.pivots, pivots])
        table.squares = np.vstack([self.squares, table._squared(columns).astype(np.float32)])
        table._solve()
        table.points = np.zeros((AXES + len(table.weights), padded(len(self.space))), np.float32)
        step = max(_ENTRIES_AT_ONCE // len(table.pivots), 64)
        for start in range(0, len(self.space), step):
            points = table._locate(table.squares[:, start : start + step].T.astype(np.float64))
            is_impossible = np.square(points[:, AXES:]).sum(axis=1) > points[:, _HIGH]
            if is_impossible.any() and self.space.opaque:
                item = start + int(is_impossible.argmax())
                evidence = f"the squared height of item {item} above the others is negative"
                raise laws.not_hilbert(self.space, evidence, item, *table.pivots)
            table.points[:, start : start + len(points)] = points.T
        return table

    def _squared(self, distances: Array) -> Array:
        return (np.minimum(distances, 2 * _OUT_OF_RANGE / self.scale) * self.scale) ** 2

    def _errors(self, squares: Array) -> Array:
        """Bound the rounding error of half of each square."""
        return np.maximum(squares, _LEAST_SQUARE) * (self._rounding_error / 2)

    def _solve(self) -> None:
        among = self.squares[:, self.pivots].astype(np.float64)
        among = (among + among.T) / 2
        self.lengths, self.is_used = among[0].copy(), among[0] <= _FAR**2
        used = np.flatnonzero(self.is_used)
        among = among[np.ix_(used, used)]
        # Enough to outweigh the errors in G itself, for any positive shares. Later pivots, which fewer
        # queries use, bear more of it.
        shares = 1 / (1 + (np.arange(len(used)) / (0.8 * len(used))) ** 4)
        slack = self._errors(among) @ shares / shares
        # A push shrinks bounds by a share, and lessens the moves, which cost an amount: balance them here.
        rank = min(10, len(self.space) - 1)
        radius = math.sqrt(np.median(np.partition(self.squares[:8], rank, axis=1)[:, rank]))
        self.pushes = np.full(len(self.pivots), np.inf)
        self.pushes[used] = (
            self._errors(among).sum(axis=1) / 2 / (math.sqrt(len(used)) * min(max(radius, 1e-3), 1))
        )
        ridge = slack + self.pushes[used]
        gram = (among[0] + among[:, :1] - among)[1:, 1:] / 2 + np.diag(ridge[1:]) + ridge[0]
        self.weights = np.zeros((len(self.pivots) - 1,) * 2)
        try:
            self.weights[np.ix_(used[1:] - 1, used[1:] - 1)] = np.tril(
                np.linalg.inv(np.linalg.cholesky(gram))
            )
        except np.linalg.LinAlgError:
            evidence = "no Euclidean points have the distances that they have"
            raise laws.not_hilbert(self.space, evidence, *self.pivots) from None

    def _locate(self, squares: Array) -> Array:
        """Compute positions from the squared distances to the first few pivots."""
        count, origin = squares.shape[1], squares[:, 0]
        lengths, inverse_pushes = self.lengths[:count], 1 / self.pushes[:count]
        points = np.empty((len(squares), AXES + count - 1))
        points[:, AXES:] = (
            (squares[:, :1] + lengths - squares)[:, 1:] / 2 @ self.weights[: count - 1, : count - 1].T
        )
        moves = np.sqrt(self._errors(squares) ** 2 @ inverse_pushes)
        # Errors in the pivots' own lengths move all items alike, so only their heights feel it.
        errors = self._errors(lengths[1:])
        shared_move = math.sqrt(errors**2 @ inverse_pushes[1:])
        rounding_errors = 2 * self._errors(origin) + (count + 4) * _FLOAT32 * origin
        points[:, _LOW] = origin - rounding_errors
        points[:, _HIGH] = origin + rounding_errors + 1.001 * (moves + shared_move) ** 2
        points[:, _MOVE] = 1.001 * moves + _SHRINK**-0.5 * _FLOAT32 * np.sqrt(np.abs(points[:, _HIGH]))
        is_out_of_range = squares[:, self.is_used[:count]].max(axis=1) > _OUT_OF_RANGE**2
        is_out_of_range |= (points[:, _HIGH] > 1e30) | (
            np.abs(points[:, AXES:]).max(axis=1, initial=0) > 1e15
        )
        points[is_out_of_range] = 0
        points[is_out_of_range, _MOVE] = 1e18
        return points

    def place(self, known: Array, newest: Array) -> Array:
        return self._locate(self._squared(known[:, : newest[0, -1] + 1])).astype(np.float32)

    def positions_of(self, ids: Array) -> Array:
        return np.ascontiguousarray(self.points[:, ids].T)

    def truncated(self, positions: Array, pivots: int) -> Array:
        return np.ascontiguousarray(positions[:, : AXES + pivots - 1])

    def tighten(self, matrix: BoundMatrix, slots: Array, positions: Array, scaled_radii: Array) -> None:
        _tighten(self.points, positions, slots, scaled_radii, matrix)

    def next_pivots(self, stage: StageResult) -> Array:
        """Pivots are taken in order, for as long as the last ones' share of discards promises a gain."""
        taken, left, rate = int(stage.newest.max()) + 1, stage.left, _USUAL_RATE / self.least_stage
        if stage.discarded is not None:
            share = (stage.discarded + _PRIOR_ITEMS * _USUAL_RATE) / (stage.discarded + left + _PRIOR_ITEMS)
            rate = share / stage.newest.shape[1]
        unused = len(self.pivots) - taken
        # If the next pivot won't pay, all the rest together still may.
        goes_on = ((rate * left > 1) | (left - 2 * stage.survivors > unused)) & (unused > 0)
        count = max(min(max(taken // 8, self.least_stage), unused), 1)
        return np.where(goes_on[:, np.newaxis], np.arange(taken, taken + count, dtype=np.int32), -1)

    def novelty(self, isolation: Array) -> Array:
        """An item's novelty is its squared height above the simplex."""
        inside = self.points[AXES:, : len(self.space)]
        return self.points[_LOW, : len(self.space)] - np.einsum("ij,ij->j", inside, inside)

    def best_additions(self, pool: CandidatePivots, count: int) -> list[int]:
        """Each choice is a step of Gram–Schmidt on what the present axes leave of the points."""
        left, right, candidates = pool.left, pool.right, np.arange(len(pool.distances))
        inside = self.points[AXES:, pool.points].astype(np.float64)
        origin = self.squares[0, pool.points].astype(np.float64)
        products = (origin[candidates, np.newaxis] + origin - self._squared(pool.distances)) / 2
        products -= inside[:, candidates].T @ inside
        squared_heights = origin - np.square(inside).sum(axis=0)
        needed = (pool.radii * self.scale) ** 2 - np.square(inside[:, left] - inside[:, right]).sum(axis=0)
        noise = 10 * len(self.pivots) * self._rounding_error * (origin[candidates] + 1)
        is_barred, chosen = origin[candidates] > _FAR**2, list[int]()
        for _ in range(count):
            along = products / np.sqrt(np.maximum(squared_heights[candidates], 0) + noise)[:, np.newaxis]
            heights = np.sqrt(np.maximum(squared_heights - along**2, 0))
            gained = (along[:, left] - along[:, right]) ** 2
            # Credit for coming close, since a later pivot finishes what an earlier one began.
            closed = np.minimum(gained + (heights[:, left] - heights[:, right]) ** 2, needed)
            shares = np.divide(closed, needed, where=needed > 0, out=np.zeros_like(closed))
            scores = np.where(is_barred, -1, shares.sum(axis=1))
            scores[chosen] = -math.inf
            chosen.append(best := int(scores.argmax()))
            needed -= gained[best]
            squared_heights -= along[best] ** 2
            products -= along[best, candidates, np.newaxis] * along[best]
        return chosen


@emitted()
def _tighten_block(
    code: Code, points: Memory, position: Memory, matrix: Any, slot: Value, block: Value
) -> None:
    def both(row: Value | int) -> tuple[Value, Value]:
        return points[row].load(block * BLOCK, BLOCK), position.load(row).splat(BLOCK)

    across, *inside = (Variable(code.constant(0, F32, BLOCK)) for _ in range(3))
    for axis in code.range(AXES, position.shape[0]):
        item, query = both(axis)
        across.value = (item - query).fma(item - query, across.value)
        for total, values in zip(inside, (item, query), strict=True):
            total.value = values.fma(values, total.value)
    lows, highs = (
        [(square - total.value).max(0).sqrt() for square, total in zip(both(end), inside, strict=True)]
        for end in (_LOW, _HIGH)
    )
    upward = (lows[0] - highs[1]).max(lows[1] - highs[0]).max(0)
    moves = Value.__add__(*both(_MOVE))
    squares = upward.fma(upward, across.value) * (1 - 2 * _SHRINK) - moves * moves
    raise_block(matrix, slot, block, squares.max(0).sqrt())


_tighten = tightening(_tighten_block)
