"""Numbers that are all 0 or 1, held as bits for as long as that lasts.

Bits are many times quicker to search. But the distances are those between the numbers, so when a query or a
new item has another value, the space widens to one that holds it.
"""

from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.datasets.dataset import Dataset, Layout
from uncurse.spaces import arrays
from uncurse.spaces.base import NotBitsError, Space
from uncurse.spaces.bits.space import PACKED, RADIUS_SLACK, BitRows, are_bits
from uncurse.spaces.dense.hamming import HammingVectors
from uncurse.spaces.sparse.metrics import TanimotoSparse


class _Widening(BitRows):
    _wider: type[Space[Any]]

    @classmethod
    def or_wider(cls, data: Any, team: Team) -> Space[Any]:
        """Return the space of these numbers: of bits if they allow it."""
        array = arrays.as_numbers(data, "data")
        is_bits = array.dtype == bool or (array.size and are_bits(array[:1]) and are_bits(array))
        return (cls if is_bits else cls._wider)(data, team)  # type: ignore[call-arg]

    def widened(self, team: Team) -> Space[Any]:
        rows = self._unpacked().astype("u1" if self._given_type == PACKED else self._given_type, copy=False)
        return self._wider(Dataset("", rows, layout=Layout(columns=self._columns)), team)  # type: ignore[call-arg]

    def _check_values(self, rows: Array, role: str) -> None:
        if not are_bits(rows):
            row, column = np.argwhere((rows != 0) & (rows != 1))[0]
            raise self._error_type()(
                f"Found {rows[row, column]} in row {row}, column {column} of the {role}, which is not a bit."
            )

    def _error_type(self) -> type[ValueError]:
        return NotBitsError


class HammingBits(_Widening):
    metric, _wider = "hamming", HammingVectors

    def _error_type(self) -> type[ValueError]:
        return ValueError if self._given_type in ("bool", PACKED) else NotBitsError  # those declare bits


class TanimotoBits(_Widening):
    metric, _wider, is_share, radius_slack = "tanimoto", TanimotoSparse, True, RADIUS_SLACK
