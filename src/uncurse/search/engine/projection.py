"""Maps items to float32 points that are never further apart than the items, up to a known error."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import kernel
from uncurse._native.simd import F32, F64, Code, Memory, Value, Variable, emitted
from uncurse.spaces.dense.rows import Rows, factor_of, prefetch_ahead, row_sum
from uncurse.spaces.dense.vectors import EuclideanSpace

LANES = 16  # points are padded with zeros to a multiple of this
ROUNDOFF = 2.0**-24
PLAIN_ERROR = 2 * ROUNDOFF  # of a point's length, where every coordinate is kept
LEAST_ERROR = 2.0**-40  # covers every underflow, since a typical point has length 1

SUMMED_AT_ONCE = 1024  # BLAS promises no order of summation, so long sums are cut up to bound their error
_FRAMED_BYTES = 1 << 20
# Clipping brings no two points further apart, so bounds survive it, and float32 squares can't overflow.
_CLIP = 2.0**40


def padded(width: int) -> int:
    return -(-width // LANES) * LANES


def projection_error(coordinates: int, width: int) -> float:
    """Bounds the float32 error of projecting a unit vector: no output sums products of over 1 in all."""
    roundings = min(coordinates, SUMMED_AT_ONCE) + coordinates // SUMMED_AT_ONCE + 8
    return 1.01 * roundings * ROUNDOFF * math.sqrt(width)


@dataclass(frozen=True)
class Projection:
    """Centres and scales coordinates, and keeps them all."""

    space: EuclideanSpace
    origin: Array
    scale: float

    @property
    def width(self) -> int:
        return self.space.width

    @property
    def nbytes(self) -> int:
        return self.origin.nbytes

    def describe(self) -> str:
        return f"all {self.width:,} coordinates"

    @property
    def rows_at_once(self) -> int:
        return min(max(_FRAMED_BYTES // (4 * self.space.width), 64), 4096)

    def __call__(self, batch: Any, rows: Array) -> tuple[Array, Array]:
        """Return the points of some rows, and for each a bound on how far rounding has moved it."""
        points = np.zeros((len(rows), padded(self.width)), np.float32)
        return points, np.sqrt(self.frame(batch, rows, points)) * PLAIN_ERROR + LEAST_ERROR

    def frame(self, batch: Any, rows: Array, out: Array) -> Array:
        """Write the centred, scaled coordinates, and return their squared lengths before rounding."""
        squares = np.empty(len(rows))
        frame_rows(batch, rows, self.origin, self.scale, out, squares)
        return squares


@dataclass(frozen=True)
class SubspaceProjection(Projection):
    """Keeps the part of each item that lies in a subspace and, if it helps, its height above it."""

    axes: Array  # float32 (coordinates, padded width)
    upward: Array  # the unit vector along which a point takes its height; empty if it takes none
    kept: int
    relative_error: float  # of `framed @ axes`, over the length of `framed`

    @classmethod
    def onto(
        cls, frame: Projection, basis: Array, *, with_height: bool, rng: np.random.Generator
    ) -> "SubspaceProjection":
        """Project on the orthonormal columns of `basis`, then rotate at random to even out the ranges."""
        coordinates, rank = basis.shape
        kept = rank + with_height
        rotation = np.zeros((kept, padded(kept)))
        rotation[:, :kept] = np.linalg.qr(rng.standard_normal((kept, kept)))[0]
        skew = np.linalg.norm(basis.T @ basis - np.eye(rank))
        relative_error = projection_error(coordinates, kept) + float(skew)
        axes = (basis @ rotation[:rank]).astype(np.float32)
        upward = rotation[rank:].ravel().astype(np.float32)
        return cls(frame.space, frame.origin, frame.scale, axes, upward, kept, relative_error)

    @property
    def width(self) -> int:
        return self.kept

    @property
    def nbytes(self) -> int:
        return self.origin.nbytes + self.axes.nbytes + self.upward.nbytes

    def describe(self) -> str:
        return (
            f"{self.kept - 1} principal axes and the height"
            if self.upward.size
            else f"{self.kept} principal axes"
        )

    def __call__(self, batch: Any, rows: Array) -> tuple[Array, Array]:
        framed = np.empty((len(rows), self.space.width), np.float32)
        squares = self.frame(batch, rows, framed)
        points = framed[:, :SUMMED_AT_ONCE] @ self.axes[:SUMMED_AT_ONCE]
        for start in range(SUMMED_AT_ONCE, self.space.width, SUMMED_AT_ONCE):
            points += framed[:, start : start + SUMMED_AT_ONCE] @ self.axes[start : start + SUMMED_AT_ONCE]
        errors = np.empty(len(rows))
        raise_points(points, squares, self.upward, self.relative_error, errors)
        return points, errors


@emitted("float64")
def _frame_row(
    code: Code, rows: Any, row: Value, factor: Value, origin: Memory, scale: Value, out: Memory
) -> Value:
    def write_and_square(values: Value, column: Value) -> Value:
        framed = ((values * factor - origin.load(column, values.lanes)) * scale).max(-_CLIP).min(_CLIP)
        out.store(column, framed.to(F32))
        return framed * framed

    return row_sum(code, rows, row, origin.shape[0], write_and_square)


@kernel
def frame_rows(rows: Rows, ids: Array, origin: Array, scale: float, out: Array, squares: Array) -> None:
    for place in range(ids.size):
        prefetch_ahead(rows, ids, place)
        squares[place] = _frame_row(rows, ids[place], factor_of(rows, ids[place]), origin, scale, out[place])


@emitted("float64")
def squared_length(code: Code, point: Memory) -> Value:
    total = Variable(code.constant(0, F64, LANES))
    for column in code.range(0, point.shape[0], LANES):
        values = point.load(column, LANES).to(F64)
        total.value = values.fma(values, total.value)
    return total.value.reduce()


@emitted()
def _move(code: Code, point: Memory, direction: Memory, distance: Value) -> None:
    for column in code.range(0, point.shape[0], LANES):
        point.store(column, direction.load(column, LANES).fma(distance.to(F32), point.load(column, LANES)))


@kernel
def raise_points(points: Array, squares: Array, upward: Array, relative_error: float, errors: Array) -> None:
    for row in range(squares.size):
        length = math.sqrt(squares[row])
        error = relative_error * length + LEAST_ERROR
        if upward.size:
            height = math.sqrt(max(squares[row] - squared_length(points[row]), 0.0))
            _move(points[row], upward, height)
            # The squared height is a difference, so its error is absolute, and costs most near height 0.
            rounding_error = error * (2 * length + error)
            error += rounding_error / max(height, math.sqrt(rounding_error))
        errors[row] = error
