"""Strings under edit distances. A symbol is a code point, or a byte."""

from collections.abc import Callable
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.spaces import edits
from uncurse.spaces.alignment import STRIP, IndelStrip, Strip, SwapStrip
from uncurse.spaces.base import Geometry, Space
from uncurse.spaces.texts import Texts, as_list, as_texts, decode


class Strings(Space[Texts]):
    metric: str
    kernel: Callable[..., None]
    geometry: Geometry | None = Geometry()

    def __init__(self, data: Any, team: Team) -> None:
        strings = as_list(data, "data", "strings")
        self._kind: type = bytes if strings and isinstance(strings[0], bytes) else str
        self.items = as_texts(strings, self._kind, "data")
        lengths = self.items.spans[:, 1]
        self.longest, self.nbytes = (
            int(lengths.max(initial=0)),
            self.items.bytes.nbytes + self.items.spans.nbytes,
        )
        usual = float(lengths.mean()) if len(lengths) else 0.0
        self.description = f"{len(self):,} strings of about {usual:,.0f} symbols, {self.metric}"
        self.cost = self._cost(usual)

    def size(self, batch: Texts) -> int:
        return len(batch.spans)

    def admit(self, queries: Any, team: Team) -> Texts:
        strings = [queries] if isinstance(queries, str | bytes) else as_list(queries, "queries", "strings")
        return as_texts(strings, self._kind, "queries")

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
