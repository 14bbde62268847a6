"""Rows of bits, under the Hamming and Jaccard distances."""

from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper, kernel
from uncurse._native.simd import count_bits
from uncurse._native.threads import Team
from uncurse.spaces import arrays
from uncurse.spaces.base import Geometry, Space, warn
from uncurse.spaces.packing import Bits

MAX_BITS = 1 << 22  # counts stay exact in float32


class Words(NamedTuple):
    words: Array  # int64, (rows, words)
    counts: Array  # of each row's ones


@helper
def jaccard(differing: int, total: int) -> float:
    """Of two sets with `total` members between them, `differing` of which only one has."""
    return differing / max((total + differing) // 2, 1)


@kernel
def _measure(queries: Words, rows: Array, items: Words, ids: Array, as_share: bool, out: Array) -> None:
    for pair in range(ids.size):
        query, item, differing = queries.words[rows[pair]], items.words[ids[pair]], 0
        for word in range(query.size):
            differing += count_bits(query[word] ^ item[word])
        out[pair] = (
            jaccard(differing, queries.counts[rows[pair]] + items.counts[ids[pair]])
            if as_share
            else differing
        )


class BitRows(Space[Words]):
    metric: str
    geometry = Geometry()

    def __init__(self, data: Any, team: Team) -> None:
        self._columns = arrays.column_names(data)
        if isinstance(data, Bits):
            self._item_shape: tuple[int, ...] = (8 * data.packed.shape[1],)
            packed = data.packed
        else:
            array = arrays.as_numbers(data, "data")
            self._item_shape, packed = array.shape[1:], self._packed(array, "data")
        self._bytes, self.bits = packed.shape[1], int(np.prod(self._item_shape))
        if not 0 < self.bits <= MAX_BITS:
            raise ValueError(f"A row must have from 1 to {MAX_BITS:,} bits, not {self.bits:,}.")
        self.items = _as_words(packed)
        self.nbytes = self.items.words.nbytes + self.items.counts.nbytes
        self.description = f"{len(self):,} rows of {self.bits:,} bits, {self.metric}"
        self.cost = 4 + self.bits / 400

    def size(self, batch: Words) -> int:
        return len(batch.words)

    def admit(self, queries: Any, team: Team) -> Words:
        if not isinstance(queries, Bits):
            try:
                array = arrays.as_queries(queries, self._item_shape, self._columns)
            except (ValueError, TypeError) as error:
                raise type(error)(f"{error} If they are packed, wrap them in uncurse.Bits.") from None
            return _as_words(self._packed(array, "queries"))
        if len(queries) and queries.packed.shape[1] != self._bytes:
            raise ValueError(
                f"The items have {self.bits:,} bits, but the queries have {8 * queries.packed.shape[1]:,}."
            )
        return _as_words(queries.packed.reshape(-1, self._bytes))

    def take(self, batch: Words, rows: Array | slice) -> Words:
        return Words(batch.words[rows], batch.counts[rows])

    def measure(self, queries: Words, rows: Array, ids: Array) -> Array:
        distances = np.empty(len(ids))
        _measure(queries, rows, self.items, ids, self.metric == "jaccard", distances)
        return distances

    def _packed(self, array: Array, role: str) -> Array:
        rows = array.reshape(len(array), int(np.prod(array.shape[1:])))
        if rows.dtype != bool:
            is_odd = (rows != 0) & (rows != 1) if self.metric == "hamming" else np.isnan(rows)
            for row, column in np.argwhere(is_odd)[:1]:
                raise ValueError(
                    f"Found {rows[row, column]} in row {row}, column {column} of the {role}, which is not a bit."
                )
            warn_if_packed(rows, role)
        return np.packbits(rows.astype(bool, copy=False), axis=1)


class HammingBits(BitRows):
    metric = "hamming"


class JaccardBits(BitRows):
    """Any value but 0 is a member."""

    metric = "jaccard"


def warn_if_packed(array: Array, role: str) -> None:
    if array.dtype == np.uint8 and array.max(initial=0) >= 128:
        warn(
            f"Each byte of the {role} is taken as one value. If they are packed bits, wrap them in uncurse.Bits."
        )


def _as_words(packed: Array) -> Words:
    padded = np.zeros((len(packed), -(-packed.shape[1] // 8) * 8), np.uint8)
    padded[:, : packed.shape[1]] = packed
    return Words(padded.view(np.int64), np.bitwise_count(padded.view(np.uint64)).sum(axis=1, dtype=np.int64))
