"""Rows of bits, under the Hamming and Jaccard distances."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper, kernel
from uncurse._native.simd import count_bits
from uncurse._native.threads import Team
from uncurse.spaces import arrays
from uncurse.spaces.base import QUERIES, Geometry, Space, require, warn
from uncurse.spaces.packing import Bits

MAX_BITS = 1 << 22  # counts stay exact in float32
_PIECE_BYTES = 1 << 20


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
    family, geometry, _settings = "bits", Geometry(), ("_item_shape", "_columns")

    def __init__(self, data: Any, team: Team) -> None:
        self._columns = arrays.column_names(data)
        array = None if isinstance(data, Bits) else arrays.as_numbers(data, "data")
        self._item_shape = (8 * data.packed.shape[1],) if array is None else array.shape[1:]
        if not 0 < self.bits <= MAX_BITS:
            raise ValueError(f"A row must have from 1 to {MAX_BITS:,} bits, not {self.bits:,}.")
        self._hold(_as_words(data.packed if array is None else self._packed(array, "data"), team))

    @property
    def bits(self) -> int:
        return math.prod(self._item_shape)

    def size(self, batch: Words) -> int:
        return len(batch.words)

    def admit(self, values: Any, team: Team, role: str = QUERIES) -> Words:
        if not isinstance(values, Bits):
            try:
                array = arrays.as_queries(values, self._item_shape, self._columns, role)
            except (ValueError, TypeError) as error:
                raise type(error)(f"{error} If they are packed, wrap them in uncurse.Bits.") from None
            return _as_words(self._packed(array, role), team)
        packed = values.packed if len(values) else np.zeros((0, -(-self.bits // 8)), np.uint8)
        if packed.shape[1] != -(-self.bits // 8):
            raise ValueError(
                f"The items have {self.bits:,} bits, but the {role} have {8 * packed.shape[1]:,}."
            )
        return _as_words(packed, team)

    def take(self, batch: Words, rows: Array | slice) -> Words:
        return Words(batch.words[rows], batch.counts[rows])

    def forms(self, ids: Array | slice) -> Array:
        return self.items.words[ids]

    def measure(self, queries: Words, rows: Array, ids: Array) -> Array:
        distances = np.empty(len(ids))
        _measure(queries, rows, self.items, ids, self.metric == "jaccard", distances)
        return distances

    def _hold(self, items: Words) -> None:
        self.items, self.nbytes, self.cost = (
            items,
            items.words.nbytes + items.counts.nbytes,
            4 + self.bits / 400,
        )
        self.description = f"{len(self):,} rows of {self.bits:,} bits, {self.metric}"

    def _concatenate(self, batches: Sequence[Words]) -> Words:
        return Words(*map(np.concatenate, zip(*batches, strict=True)))

    def _saved_items(self) -> dict[str, Any]:
        return {"packed": self.items.words.view(np.uint8), "counts": self.items.counts}

    def _restored_items(self, saved: Mapping[str, Any]) -> Words:
        words = Words(saved["packed"].view(np.int64), saved["counts"].astype(np.int64, copy=False))
        require(words.words.shape == (*words.counts.shape, -(-self.bits // 64)))
        return words

    def _packed(self, array: Array, role: str) -> Array:
        rows = array.reshape(len(array), int(np.prod(array.shape[1:])))
        if rows.dtype != bool:
            is_odd = (rows != 0) & (rows != 1) if self.metric == "hamming" else np.isnan(rows)
            for row, column in np.argwhere(is_odd)[:1]:
                raise ValueError(
                    f"Found {rows[row, column]} in row {row}, column {column} of the {role}, "
                    "which is not a bit."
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
            f"Each byte of the {role} is taken as one value. If they are packed bits, "
            "wrap them in uncurse.Bits."
        )


def _as_words(packed: Array, team: Team) -> Words:
    rows, size = packed.shape
    batch = Words(np.empty((rows, -(-size // 8)), np.int64), np.empty(rows, np.int64))

    def fill(part: slice) -> None:
        batch.words[part, -1] = 0
        batch.words.view(np.uint8)[part, :size] = packed[part]
        _count_ones(batch.words[part], batch.counts[part])

    team.run(fill, team.split(rows, most=_PIECE_BYTES // size, least=_PIECE_BYTES // size))
    return batch


@kernel
def _count_ones(words: Array, counts: Array) -> None:
    for row in range(counts.size):
        ones = 0
        for word in range(words.shape[1]):
            ones += count_bits(words[row, word])
        counts[row] = ones
