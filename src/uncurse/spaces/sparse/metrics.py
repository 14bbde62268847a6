"""The distances between sparse rows. Each equals that between the same rows held dense, to the bit."""

from collections.abc import Callable
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper, kernel, kernel_around
from uncurse._native.simd import F64, I64, Code, Memory, Value, Variable, emitted
from uncurse.spaces.base import Geometry
from uncurse.spaces.bits.space import RADIUS_SLACK, warn_if_packed
from uncurse.spaces.dense import cosine
from uncurse.spaces.dense.euclidean import EuclideanVectors, squared_gap
from uncurse.spaces.dense.minkowski import gap
from uncurse.spaces.dense.vectors import refuse_short_rows
from uncurse.spaces.sparse.space import Entries, SparseRows
from uncurse.spaces.sparse.sums import DenseOrderSum, entries_of, merged


def _pairwise(distance: Callable[..., float]) -> Any:
    """Make the kernel that applies `distance(queries, row, items, item)` to pairs."""

    def measure(queries: Entries, rows: Array, items: Entries, ids: Array, out: Array) -> None:
        for pair in range(ids.size):
            out[pair] = distance(queries, rows[pair], items, ids[pair])

    return staticmethod(kernel_around(distance, measure))


def _total(code: Code, term: Callable[[Value, Value], Value], queries: Any, *pair: Any) -> Value:
    terms = DenseOrderSum(code, queries.width)
    for column, item_value, query_value in merged(code, queries, *pair):
        terms.add(column, term(item_value, query_value))
    return terms.total


@emitted("float64")
def _euclidean(code: Code, *pair: Any) -> Value:
    return _total(code, squared_gap, *pair).sqrt()


@emitted("float64")
def _manhattan(code: Code, *pair: Any) -> Value:
    return _total(code, gap, *pair)


@emitted("float64")
def _dot(code: Code, *pair: Any) -> Value:
    return _total(code, cosine.product, *pair)


@emitted("float64")
def _dot_by_lookup(
    code: Code, query: Memory, items: Any, item: Value, columns: Memory, products: Memory
) -> Value:
    """List the products that are not 0 without a branch, and then sum them. Two have only one sum."""
    count, total = Variable(code.index(0)), Variable(code.constant(0, F64))
    for column, value in entries_of(code, items, item):
        products.store(count.value, product := value * query.load(column))
        columns.store(count.value, column)
        count.value += product.compare("!=", 0).to(I64, signed=False)
        total.value += product
    with code.when(count.value.compare(">", 2)):
        terms = DenseOrderSum(code, items.width)
        for place in code.range(0, count.value):
            terms.add(columns.load(place), products.load(place))
        total.value = terms.total
    return total.value


@emitted("float64")
def _squared_chord(code: Code, queries: Any, row: Value, items: Any, item: Value) -> Value:
    item_factor, factor = items.factors.load(item), queries.factors.load(row)
    return _total(code, lambda a, b: squared_gap(a * item_factor, b * factor), queries, row, items, item)


@helper
def _from_dot(dot: float, queries: Entries, row: int, items: Entries, item: int) -> float:
    distance = 1 - dot * (queries.factors[row] * items.factors[item])
    return cosine.settled(
        _squared_chord(queries, row, items, item) / 2 if distance < cosine.NEAR else distance
    )


@helper
def _cosine(queries: Entries, row: int, items: Entries, item: int) -> float:
    return _from_dot(_dot(queries, row, items, item), queries, row, items, item)


@kernel
def _cosine_by_lookup(
    queries: Entries,
    rows: Array,
    items: Entries,
    ids: Array,
    dense: Array,
    columns: Array,
    products: Array,
    out: Array,
) -> None:
    """Spread each query out in `dense`, which has a 0 for each column, before and after."""
    for pair in range(ids.size):
        row, item = rows[pair], ids[pair]
        if pair == 0 or row != rows[pair - 1]:
            for place in range(queries.spans[row, 0], queries.spans[row, 1]):
                dense[queries.columns[place]] = queries.values[place]
        out[pair] = _from_dot(
            _dot_by_lookup(dense, items, item, columns, products), queries, row, items, item
        )
        if pair + 1 == ids.size or row != rows[pair + 1]:
            for place in range(queries.spans[row, 0], queries.spans[row, 1]):
                dense[queries.columns[place]] = 0


@emitted("float64")
def _unshared(code: Code, *pair: Any) -> Value:
    """Return Σ|a − b| / Σ max(a, b). For zeros and ones, that is the share of members in one set only."""
    differing, either = (Variable(code.constant(0, F64)) for _ in range(2))
    for _, item_value, query_value in merged(code, *pair):
        differing.value += gap(item_value, query_value)
        either.value += item_value.max(query_value)
    return differing.value / either.value.where(either.value.compare(">", 0), 1)


class EuclideanSparse(SparseRows):
    metric, geometry, kernel = "euclidean", EuclideanVectors.geometry, _pairwise(_euclidean)

    def _finish(self, entries: Entries, role: str) -> Entries:
        refuse_short_rows(self, entries.sizes, entries.values, role)
        return entries


class CosineSparse(SparseRows):
    metric, geometry, kernel = "cosine", cosine.CosineVectors.geometry, _pairwise(_cosine)

    def measure(self, queries: Entries, rows: Array, ids: Array) -> Array:
        if len(ids) * self.cost < 4 * self.columns + 20e3:  # too few pairs to repay a dense row
            return super().measure(queries, rows, ids)
        scratch = np.zeros(self.columns), np.empty(self.columns + 1, np.int32), np.empty(self.columns + 1)
        _cosine_by_lookup(queries, rows, self.items, ids, *scratch, out := np.empty(len(ids)))
        return out

    def _assembled(self, counts: Array, columns: Array, values: Array) -> Entries:
        entries = super()._assembled(counts, columns, values)
        return entries._replace(factors=cosine.inverse_lengths(entries.sizes))

    def _finish(self, entries: Entries, role: str) -> Entries:
        def has_values(rows: Array) -> Array:
            return entries.spans[rows, 0] < entries.spans[rows, 1]

        cosine.check_directions(entries.sizes, has_values, role, "only zeros", self.metric)
        return entries


class ManhattanSparse(SparseRows):
    metric, geometry, power, kernel = "manhattan", Geometry(), 1, _pairwise(_manhattan)


class _Shares(SparseRows):
    geometry, power, radius_slack, kernel = Geometry(), 1, RADIUS_SLACK, _pairwise(_unshared)


class JaccardSparse(_Shares):
    """Any value but 0 is a member."""

    metric = "jaccard"

    def _finish(self, entries: Entries, role: str) -> Entries:
        entries.values[:-1], entries.sizes[:] = 1, entries.spans[:, 1] - entries.spans[:, 0]
        return entries


class TanimotoSparse(_Shares):
    """Counts, by 1 − Σ min(a, b) / Σ max(a, b). Dense ones are held as sparse rows too."""

    metric = "tanimoto"

    def _from_dense(self, array: Array, role: str) -> Any:
        warn_if_packed(array, role)
        return super()._from_dense(array, role)

    def _finish(self, entries: Entries, role: str) -> Entries:
        for place in np.flatnonzero(entries.values < 0)[:1]:
            row = np.searchsorted(entries.spans[:, 1], place, "right")
            raise ValueError(
                f"Found {entries.values[place]:g} in row {row}, "
                f"column {entries.columns[place]} of the {role}. Under tanimoto no count may be negative."
            )
        return entries
