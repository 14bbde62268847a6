"""The Hamming distance between rows of numbers: in how many places they differ."""

from typing import Any, Self

from uncurse._native import Array
from uncurse._native.simd import F64, Value
from uncurse._native.threads import Team
from uncurse.spaces.base import QUERIES, Geometry
from uncurse.spaces.bits.space import unpacked, warn_if_packed
from uncurse.spaces.dense.rows import Rows
from uncurse.spaces.dense.sums import summing
from uncurse.spaces.dense.vectors import Vectors


def _mismatch(item: Value, query: Value) -> Value:
    return item.compare("!=", query).to(F64, signed=False)


class HammingVectors(Vectors):
    metric, power = "hamming", 0.0
    geometry, admits_rows_as_they_are = Geometry(), False
    kernel, block_kernel = summing(_mismatch)

    def admit(self, values: Any, team: Team, role: str = QUERIES) -> Rows:
        return super().admit(unpacked(values, self.width), team, role)

    def of_new_items(self, values: Any, first_id: int, team: Team) -> Self:
        return super().of_new_items(unpacked(values, self.width), first_id, team)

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
