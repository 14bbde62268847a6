"""Strings under edit distances. A symbol is a code point, or a byte."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.spaces.base import QUERIES, Encodings, Geometry, Space, require
from uncurse.spaces.strings import edits
from uncurse.spaces.strings.alignment import STRIP, IndelStrip, Strip, SwapStrip
from uncurse.spaces.strings.texts import MAX_LENGTH, Texts, as_list, as_texts, decode, packed, symbols_of


class Strings(Space[Texts]):
    family, _settings = "strings", ("_are_bytes",)
    kernel: Callable[..., None]
    geometry: Geometry | None = Geometry()

    def __init__(self, data: Any, team: Team) -> None:
        strings = as_list(data, "data", "strings")
        self._are_bytes = bool(strings) and isinstance(strings[0], bytes)
        self._hold(as_texts(strings, self._kind, "data"))

    @property
    def _kind(self) -> type:
        return bytes if self._are_bytes else str

    def size(self, batch: Texts) -> int:
        return len(batch.spans)

    def admit(self, values: Any, team: Team, role: str = QUERIES) -> Texts:
        strings = [values] if isinstance(values, str | bytes) else as_list(values, role, "strings")
        return as_texts(strings, self._kind, role)

    def take(self, batch: Texts, rows: Array | slice) -> Texts:
        return batch._replace(spans=np.ascontiguousarray(batch.spans[rows]))

    def measure(self, queries: Texts, rows: Array, ids: Array) -> Array:
        distances = np.empty(len(ids))
        rows_of = np.zeros(max(queries.symbols, self.items.symbols), np.int64)
        self.kernel(
            queries,
            rows,
            self.items,
            ids,
            edits.Scratch(rows_of, np.empty(3 * self.longest + 6, np.int64)),
            distances,
        )
        return distances

    def texts(self) -> Array:
        return np.array(decode(self.items, self._kind), object)

    def originals(self) -> list[Any]:
        return decode(self.concatenated([self.items]), self._kind)

    def encodings(self, ids: Array | slice) -> Encodings:
        texts = self.take(self.items, ids)
        return Encodings.of_runs(symbols_of(texts), texts.spans[:, 1])

    @property
    def kind(self) -> str:
        return f"strings of about {self.usual_length:,.0f} symbols, {self.metric}"

    def _hold(self, items: Texts) -> None:
        lengths = items.spans[:, 1]
        self.items, self.longest, total = items, int(lengths.max(initial=0)), int(lengths.sum())
        self.usual_length, self.nbytes = total / max(len(self), 1), total * items.step + items.spans.nbytes
        self.cost = self._cost(self.usual_length)

    def concatenated(self, batches: Sequence[Texts]) -> Texts:
        lengths = np.concatenate([texts.spans[:, 1] for texts in batches])
        return packed(np.concatenate([symbols_of(texts) for texts in batches]), lengths)

    def _saved_items(self) -> dict[str, Any]:
        return {"symbols": symbols_of(self.items), "lengths": self.items.spans[:, 1]}

    def _restored_items(self, saved: Mapping[str, Any]) -> Texts:
        symbols, lengths = saved["symbols"], saved["lengths"].astype(np.int64, copy=False)
        require(
            symbols.dtype.kind == "u"
            and symbols.max(initial=0) <= 0x10FFFF
            and symbols.shape == (lengths.sum(),)
        )
        require((lengths >= 0) & (lengths <= MAX_LENGTH))
        return packed(symbols, lengths)

    def _cost(self, length: float) -> float:
        return 10 + 2 * length * (1 + length // STRIP)


class LevenshteinStrings(Strings):
    metric = "levenshtein"
    kernel = staticmethod(edits.pairwise(edits.aligned(Strip)))


class IndelStrings(Strings):
    metric = "indel"
    kernel = staticmethod(edits.pairwise(edits.aligned(IndelStrip)))


class OsaStrings(Strings):
    metric, geometry = "osa", None  # "CA" is 3 from "ABC", but 1 + 1 by way of "AC"
    kernel = staticmethod(edits.pairwise(edits.aligned(SwapStrip)))


class DamerauStrings(Strings):
    metric = "damerau"
    kernel = staticmethod(edits.pairwise(edits.damerau))

    def _cost(self, length: float) -> float:
        return 20 + length**2


class HammingStrings(Strings):
    metric = "hamming"
    kernel = staticmethod(edits.pairwise(edits.mismatches))

    def _cost(self, length: float) -> float:
        return 10 + length / 8
