"""Distances between rows with missing cells. Each pair is compared on the cells that both of them have."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import kernel
from uncurse._native.simd import F64, Code, Memory, Value, emitted
from uncurse._native.threads import Team
from uncurse.spaces.base import NEW_ITEMS, QUERIES, Encodings, Space, require
from uncurse.spaces.dense.rows import LANES, stretch_sums
from uncurse.spaces.tables.coding import Coding

_SCALE, _CAP = range(2)


def _mean_term(*, squaring: bool) -> Any:
    def mean(code: Code, query: Memory, item: Memory, columns: Memory) -> Value:
        def terms(at: Value, lanes: int) -> Iterator[Value]:
            gap = (item.load(at, lanes) - query.load(at, lanes)).abs()
            is_known = gap.compare("==", gap)
            term = (
                gap * gap
                if squaring
                else (gap * columns[_SCALE].load(at, lanes)).min(columns[_CAP].load(at, lanes))
            )
            yield term.where(is_known, 0)
            yield is_known.to(F64, signed=False)

        total, count = stretch_sums(code, query.shape[0], 2, terms, Value.__add__)
        return total / count

    mean.__name__ = mean.__qualname__ = "_mean_square" if squaring else "_mean_gap"
    return emitted("float64")(mean)


_mean_gap, _mean_square = _mean_term(squaring=False), _mean_term(squaring=True)


@kernel
def _gower(queries: Array, rows: Array, items: Array, ids: Array, columns: Array, out: Array) -> None:
    for pair in range(ids.size):
        mean = _mean_gap(queries[rows[pair]], items[ids[pair]], columns)
        out[pair] = mean if mean == mean else 1.0


@kernel
def _nan_euclidean(queries: Array, rows: Array, items: Array, ids: Array, width: int, out: Array) -> None:
    for pair in range(ids.size):
        mean = _mean_square(queries[rows[pair]], items[ids[pair]], items)
        out[pair] = math.sqrt(mean * width) if mean == mean else math.inf


@kernel
def _part_unlike(queries: Array, rows: Array, items: Array, ids: Array, apart: float, out: Array) -> None:
    for pair in range(ids.size):
        is_unlike = False
        for column in range(items.shape[1]):
            is_unlike |= math.isnan(queries[rows[pair], column]) != math.isnan(items[ids[pair], column])
        if is_unlike or out[pair] == math.inf:
            out[pair] = apart + min(out[pair], apart)


class TableRows(Space[Array]):
    """A batch is a matrix of codes, padded with NaN to whole vectors. Gaps break the triangle inequality."""

    family = "table"
    _apart = 0.0  # what is added between rows that lack different cells

    def __init__(self, data: Any, team: Team) -> None:
        self.coding, codes = Coding.of(data)
        self._fit(codes)
        self._hold(self._padded(codes))

    @property
    def width(self) -> int:
        return len(self.coding.levels)

    @property
    def kind(self) -> str:
        return f"rows of {self.width:,} columns, {self.metric}"

    def size(self, batch: Array) -> int:
        return len(batch)

    def admit(self, values: Any, team: Team, role: str = QUERIES) -> Array:
        return self._padded(self.coding.codes(values, role)[1])

    def of_new_items(self, values: Any, first_id: int, team: Team) -> Self:
        coding, codes = self.coding.codes(values, NEW_ITEMS, grow=True)
        other = self.holding(self._padded(codes))
        other.coding = coding
        return other

    def merged(self, parts: Sequence[Self], team: Team) -> Self:
        whole = super().merged(parts, team)
        whole.coding = max((each.coding for each in (self, *parts)), key=_categories)
        return whole

    def take(self, batch: Array, rows: Array | slice) -> Array:
        return np.ascontiguousarray(batch[rows])

    def concatenated(self, batches: Sequence[Array]) -> Array:
        return np.concatenate(batches)

    def originals(self) -> Array:
        return self.coding.cells(self.items[:, : self.width])

    def encodings(self, ids: Array | slice) -> Encodings | None:
        # A row without any cell is not at 0 from its copies.
        rows = self.take(self.items, ids)
        return None if np.isnan(rows).all(axis=1).any() else Encodings.of_rows(rows)

    @property
    def has_gaps(self) -> Array:
        return np.isnan(self.items[:, : self.width]).sum(axis=1) > 0

    def minding_gaps(self) -> Self:
        """Return these rows under a distance that sets them far apart unless they lack the same cells."""
        other = self._copied()
        other._apart = self._far
        return other

    @property
    def _far(self) -> float:
        return 2 * float(np.linalg.norm(np.nanmax(np.abs(self.items), axis=0, initial=0))) or 1.0

    def measure(self, queries: Array, rows: Array, ids: Array) -> Array:
        self._measure_shared(queries, rows, ids, distances := np.empty(len(ids)))
        if self._apart:
            _part_unlike(queries, rows, self.items, ids, self._apart, distances)
        return distances

    def _measure_shared(self, queries: Array, rows: Array, ids: Array, out: Array) -> None:
        raise NotImplementedError

    def _fit(self, codes: Array) -> None:
        """Fix what the metric takes from the data."""

    def _padded(self, codes: Array, filling: float = np.nan) -> Array:
        padded = np.full((len(codes), self.width + -self.width % LANES), filling, float)
        padded[:, : self.width] = codes
        return padded

    def _hold(self, items: Array) -> None:
        self.items, self.nbytes, self.cost = items, items.nbytes, 4 + items.shape[1] / 8

    def _saved_items(self) -> dict[str, Any]:
        return {"codes": self.items[:, : self.width].copy(), "coding": self.coding._asdict()}

    def _restored_items(self, saved: Mapping[str, Any]) -> Array:
        self.coding = Coding.restored(saved["coding"])
        require(saved["codes"].shape[1:] == (self.width,))
        return self._padded(saved["codes"])


def _categories(coding: Coding) -> int:
    return sum(len(levels or ()) for levels in coding.levels)


class GowerRows(TableRows):
    """The mean of each number's gap over its column's range, and of 1 for each category that differs."""

    metric, _settings = "gower", ("ranges",)

    def _fit(self, codes: Array) -> None:
        known = ~np.isnan(codes)
        spans = codes.max(axis=0, where=known, initial=-np.inf) - codes.min(
            axis=0, where=known, initial=np.inf
        )
        self.ranges = np.where(spans > 0, spans, 0)

    def _hold(self, items: Array) -> None:
        require(self.ranges.shape == (self.width,))
        # A column that has one value has no range, so any other value counts as another category.
        is_category = self.coding.is_category | (self.ranges == 0)
        scales = np.where(is_category, 1e300, 1 / np.maximum(self.ranges, 1e-300))
        self._columns = self._padded(np.array([scales, np.where(is_category, 1, np.inf)]), 0)
        super()._hold(items)

    def _measure_shared(self, queries: Array, rows: Array, ids: Array, out: Array) -> None:
        _gower(queries, rows, self.items, ids, self._columns, out)

    @property
    def _far(self) -> float:
        return 1.0


class NanEuclideanRows(TableRows):
    """The Euclidean distance over the cells that both rows have, scaled up to all the columns."""

    metric = "nan_euclidean"

    def _fit(self, codes: Array) -> None:
        for place in np.flatnonzero(self.coding.is_category)[:1].tolist():
            name = place if self.coding.names is None else self.coding.names[place]
            raise TypeError(
                f'Column {name!r} holds categories, which nan_euclidean cannot compare. Use "gower".'
            )

    def _measure_shared(self, queries: Array, rows: Array, ids: Array, out: Array) -> None:
        _nan_euclidean(queries, rows, self.items, ids, self.width, out)
