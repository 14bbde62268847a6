"""The Hamming distance between rows of numbers: in how many places they differ."""

from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.simd import F64, Value
from uncurse._native.threads import Team
from uncurse.spaces import arrays
from uncurse.spaces.base import Geometry, Space
from uncurse.spaces.bits.space import HammingBits, warn_if_packed
from uncurse.spaces.dense.rows import Rows
from uncurse.spaces.dense.sums import summing
from uncurse.spaces.dense.vectors import Vectors


def _mismatch(item: Value, query: Value) -> Value:
    return item.compare("!=", query).to(F64, signed=False)


class HammingVectors(Vectors):
    metric, power = "hamming", 0.0
    geometry = Geometry()
    kernel, block_kernel = summing(_mismatch)

    def _finish(self, rows: Rows, squares: Array, array: Array, role: str) -> Rows:
        if (
            array.itemsize == 8
            and array.dtype.kind in "iu"
            and array.size
            and max(-int(array.min()), array.max()) > 2**53
        ):
            raise ValueError(
                f"The {role} look like 64-bit hashes. To compare their bits, wrap them in uncurse.Bits."
            )
        warn_if_packed(array, role)
        return rows


def hamming(data: Any, team: Team) -> Space[Any]:
    array = arrays.as_numbers(data, "data")
    is_bits = array.dtype == bool or all(
        rows.size and np.isin(rows, (0, 1)).all() for rows in (array[:1], array)
    )
    return (HammingBits if is_bits else HammingVectors)(data, team)
