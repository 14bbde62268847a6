"""The slot for a lone vector."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from uncurse._native.jit import bound, kernel
from uncurse._native.simd import aligned
from uncurse.spaces.dense.rows import LONGEST, SHORTEST, Rows, as_float64, as_rows, squared_length

# The types whose every value float64 holds.
_EXACT_TYPES = frozenset(map(np.dtype, ("f2", "f4", "f8", "i1", "i2", "i4", "u1", "u2", "u4")))


def lone_shapes(item_shape: tuple[int, ...]) -> set[tuple[int, ...]]:
    """Return the shapes of an array that holds one item, without any to be reshaped."""
    width = math.prod(item_shape)
    return {(width,), (1, width)}


class VectorSlot:
    def __init__(
        self,
        item_shape: tuple[int, ...],
        width: int,
        *,
        has_factor: bool,
        admit: Callable[[Any], Rows] | None,
    ) -> None:
        """A metric that does more than check a row and scale it gives its own way to `admit` one."""
        self._shapes, self._admit, self._row = lone_shapes(item_shape), admit, aligned((1, width), np.float64)
        self._row[:] = 0
        self.batch = as_rows(self._row)._replace(factors=np.empty(int(has_factor)))
        self._is_ordinary = bound(_is_ordinary, self.batch, width)

    def fill(self, values: Any) -> bool:
        if (
            type(values) is not np.ndarray
            or values.shape not in self._shapes
            or values.dtype not in _EXACT_TYPES
        ):
            return False
        if self._admit is None:
            self._row[...] = values
            return self._is_ordinary()
        rows = self._admit(values)
        self._row[...] = as_float64(rows._replace(factors=rows.factors[:0]), slice(None))
        self.batch.factors[...] = rows.factors
        return True


@kernel
def _is_ordinary(row: Rows, width: int) -> bool:
    """Tell whether the row has a length that no metric objects to, and set its factor, if it has one."""
    square = squared_length(row, 0, width)
    for place in range(row.factors.size):
        row.factors[place] = 1 / math.sqrt(square)
    return square <= LONGEST**2 and (square >= SHORTEST**2 or not row.factors.size)
