"""Multiplies in one order of summation. BLAS's depends on the batch, and equal rows must stay equal."""

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import kernel
from uncurse._native.simd import F64, Code, Memory, Value, Variable, emitted

LANES, _ROWS = 16, 4


def padded(matrix: Array) -> Array:
    """Add the columns of zeros that `product` needs."""
    return np.ascontiguousarray(np.pad(matrix, ((0, 0), (0, -matrix.shape[1] % LANES))), np.float64)


def product(rows: Array, matrix: Array) -> Array:
    """Multiply rows by a padded matrix."""
    tiled = np.ascontiguousarray(np.pad(rows, ((0, -len(rows) % _ROWS), (0, 0))), np.float64)
    _multiply(tiled, matrix, out := np.empty((len(tiled), matrix.shape[1])))
    return out[: len(rows)]


@emitted()
def _multiply_tile(
    code: Code, rows: Memory, first: Value, matrix: Memory, column: Value, out: Memory
) -> None:
    sums = [Variable(code.constant(0, F64, LANES)) for _ in range(_ROWS)]
    for step in code.range(0, rows.shape[1]):
        weights = matrix[step].load(column, LANES)
        for row, total in enumerate(sums):
            total.value += weights * rows[first + row].load(step)
    for row, total in enumerate(sums):
        out[first + row].store(column, total.value)


@kernel
def _multiply(rows: Array, matrix: Array, out: Array) -> None:
    for column in range(0, out.shape[1], LANES):
        for first in range(0, len(rows), _ROWS):
            _multiply_tile(rows, first, matrix, column, out)
