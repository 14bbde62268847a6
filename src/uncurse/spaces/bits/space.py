"""Rows of bits, under the Hamming and Jaccard distances."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper, kernel
from uncurse._native.simd import count_bits
from uncurse._native.threads import Team
from uncurse.spaces import arrays
from uncurse.spaces.base import QUERIES, Encodings, Geometry, Space, require, warn
from uncurse.spaces.packing import Bits

MAX_BITS = 1 << 22  # counts stay exact in float32
PACKED = "packed"  # the type of items that came as `Bits`
# A share is rounded, and so is a radius such as 1 − 0.8, which would otherwise fall just short of 4/20.
RADIUS_SLACK = 2.0**-52
_PIECE_BYTES = 1 << 20


class Words(NamedTuple):
    words: Array  # int64, (rows, words)
    counts: Array  # of each row's ones


@helper
def jaccard(differing: int, total: int) -> float:
    """Return the distance of two sets with `total` members, `differing` of which only one has."""
    return differing / max((total + differing) // 2, 1)


@kernel
def _measure(
    queries: Array,
    query_ones: Array,
    rows: Array,
    items: Array,
    item_ones: Array,
    ids: Array,
    as_share: bool,
    out: Array,
) -> None:
    """Take plain arrays, whose types Numba tells far sooner than a tuple's."""
    for pair in range(ids.size):
        query, item, differing = queries[rows[pair]], items[ids[pair]], 0
        for word in range(query.size):
            differing += count_bits(query[word] ^ item[word])
        out[pair] = (
            jaccard(differing, query_ones[rows[pair]] + item_ones[ids[pair]]) if as_share else differing
        )


class BitSlot:
    def __init__(self, bits: int) -> None:
        self.batch = Words(np.zeros((1, -(-bits // 64)), np.int64), np.zeros(1, np.int64))
        self._bits, self._packed = bits, self.batch.words.view(np.uint8)[:, : -(-bits // 8)]

    def fill(self, values: Any) -> bool:
        if (packed := _lone_packed(values, self._bits)) is None:
            return False
        self._packed[...], self.batch.counts[0] = packed, int.from_bytes(packed.tobytes()).bit_count()
        return True


def _lone_packed(values: Any, bits: int) -> Array | None:
    if type(values) is Bits:
        return values.packed if values.packed.shape == (1, -(-bits // 8)) else None
    is_lone = type(values) is np.ndarray and values.dtype == bool and values.shape in ((bits,), (1, bits))
    return np.packbits(values) if is_lone else None


class BitRows(Space[Words]):
    family, geometry, _settings = "bits", Geometry(), ("_item_shape", "_columns", "_given_type")
    is_share = False  # the distance is the share of all the members that only one row has, not their number
    _given_type = "uint8"

    def __init__(self, data: Any, team: Team) -> None:
        self._columns = arrays.column_names(data)
        array = None if isinstance(data, Bits) else arrays.as_numbers(data, "data")
        self._item_shape = (8 * data.packed.shape[1],) if array is None else array.shape[1:]
        self._given_type = PACKED if array is None else array.dtype.name
        if not 0 < self.bits <= MAX_BITS:
            raise ValueError(f"A row must have from 1 to {MAX_BITS:,} bits, not {self.bits:,}.")
        self._hold(_as_words(data.packed if array is None else self._packed(array, "data"), team))

    @cached_property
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
        size = -(-self.bits // 8)
        packed = values.packed if len(values.packed) else np.zeros((0, size), np.uint8)
        if packed.shape[1] != size:
            raise ValueError(
                f"The items have {self.bits:,} bits, but the {role} have {8 * packed.shape[1]:,}."
            )
        return _as_words(packed, team)

    def query_slot(self, values: Any) -> BitSlot | None:
        return None if _lone_packed(values, self.bits) is None else BitSlot(self.bits)

    def take(self, batch: Words, rows: Array | slice) -> Words:
        return Words(batch.words[rows], batch.counts[rows])

    def encodings(self, ids: Array | slice) -> Encodings:
        return Encodings.of_rows(self.items.words[ids])

    def originals(self) -> Any:
        if self._given_type == PACKED:
            return Bits(self.items.words.view(np.uint8)[:, : self.bits // 8].copy())
        return self._unpacked().astype(self._given_type)

    def _unpacked(self) -> Array:
        bits = np.unpackbits(self.items.words.view(np.uint8), axis=1, count=self.bits)
        return bits.reshape(len(self), *self._item_shape)

    def measure(self, queries: Words, rows: Array, ids: Array) -> Array:
        distances = np.empty(len(ids))
        _measure(*queries, rows, *self.items, ids, self.is_share, distances)
        return distances

    @property
    def kind(self) -> str:
        return f"rows of {self.bits:,} bits, {self.metric}"

    def _hold(self, items: Words) -> None:
        self.items, self.nbytes = items, items.words.nbytes + items.counts.nbytes
        self.cost = 4 + self.bits / 400

    def concatenated(self, batches: Sequence[Words]) -> Words:
        words, counts = zip(*batches, strict=True)
        return Words(np.concatenate(words), np.concatenate(counts))

    def _saved_items(self) -> dict[str, Any]:
        return {"packed": self.items.words.view(np.uint8), "counts": self.items.counts}

    def _restored_items(self, saved: Mapping[str, Any]) -> Words:
        words = Words(saved["packed"].view(np.int64), saved["counts"].astype(np.int64, copy=False))
        require(words.words.shape == (*words.counts.shape, -(-self.bits // 64)))
        return words

    def _packed(self, array: Array, role: str) -> Array:
        rows = array.reshape(len(array), int(np.prod(array.shape[1:])))
        if rows.dtype != bool:
            self._check_values(rows, role)
        return np.packbits(rows.astype(bool, copy=False), axis=1)

    @abstractmethod
    def _check_values(self, rows: Array, role: str) -> None:
        """Refuse numbers that can't stand for bits."""


class JaccardBits(BitRows):
    """Any value but 0 is a member."""

    metric, is_share, radius_slack = "jaccard", True, RADIUS_SLACK

    def __init__(self, data: Any, team: Team) -> None:
        super().__init__(data, team)
        self._given_type = PACKED if self._given_type == PACKED else "bool"

    def _check_values(self, rows: Array, role: str) -> None:
        for row, column in np.argwhere(np.isnan(rows))[:1]:
            raise ValueError(f"Found nan in row {row}, column {column} of the {role}, which is not a bit.")
        warn_if_packed(rows, role)
        if role == "data" and len(rows) > 1 and rows[0].all() and rows.all() and not are_bits(rows):
            raise ValueError(
                "Under jaccard any value but 0 is a member, and the data has no 0, so all its rows would be "
                'equal. If the values are the members, pass sets. If they are counts, use "tanimoto".'
            )


def are_bits(array: Array) -> bool:
    if array.dtype.kind == "f":
        return bool(((array == 0) | (array == 1)).all())
    return bool(array.min(initial=0) >= 0 and array.max(initial=0) <= 1)


def unpacked(values: Any, bits: int) -> Any:
    """Return `Bits` as rows of so many zeros and ones, and any other values as they are."""
    if not isinstance(values, Bits):
        return values
    rows = np.unpackbits(values.packed, axis=1)
    return rows[:, :bits] if bits <= rows.shape[1] < bits + 8 else rows


def warn_if_packed(array: Array, role: str) -> None:
    if array.dtype == np.uint8 and array.max(initial=0) >= 128:
        warn(
            f"Each byte of the {role} is taken as one value. If they are packed bits, "
            "wrap them in uncurse.Bits."
        )


def _as_words(packed: Array, team: Team) -> Words:
    rows, size = packed.shape
    words, counts = np.zeros((rows, -(-size // 8)), np.int64), np.empty(rows, np.int64)
    if packed.nbytes <= _PIECE_BYTES:
        _fill(packed, words, counts)
    else:
        parts = team.split(rows, most=_PIECE_BYTES // size, least=_PIECE_BYTES // size)
        team.run(lambda part: _fill(packed[part], words[part], counts[part]), parts)
    return Words(words, counts)


def _fill(packed: Array, words: Array, counts: Array) -> None:
    words.view(np.uint8)[:, : packed.shape[1]] = packed
    _count_ones(words, counts)


@kernel
def _count_ones(words: Array, counts: Array) -> None:
    for row in range(counts.size):
        ones = 0
        for word in range(words.shape[1]):
            ones += count_bits(words[row, word])
        counts[row] = ones
