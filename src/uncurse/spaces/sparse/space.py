"""SciPy's sparse rows, which are never made dense."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper, kernel, kernel_around
from uncurse._native.threads import Team
from uncurse.spaces import arrays
from uncurse.spaces.base import QUERIES, Geometry, Space, require
from uncurse.spaces.bits.space import jaccard
from uncurse.spaces.dense import cosine
from uncurse.spaces.dense.euclidean import EuclideanVectors
from uncurse.spaces.dense.vectors import LONGEST, refuse_value

_END = MAX_COLUMNS = 2**31 - 1
_CANCELLING = 2.0**-4  # of two squared lengths: a smaller squared distance is summed from the differences


class Entries(NamedTuple):
    """Each row's columns ascend, and no value is 0."""

    spans: Array  # (rows, 2): where each row starts and stops
    columns: Array  # int32
    values: Array  # float64
    sizes: Array  # the sum of each row's values, to the space's power


def unpacked(entries: Entries) -> tuple[Array, Array, Array]:
    """How many entries each row has, and their columns and values, end to end."""
    starts, counts = entries.spans[:, 0], entries.spans[:, 1] - entries.spans[:, 0]
    return (
        counts,
        arrays.gather(entries.columns, starts, counts),
        arrays.gather(entries.values, starts, counts),
    )


def merged_sum(term: Callable[[float, float], float]) -> Callable[..., float]:
    """The sum of `term` over the columns that either of two rows has, in their order."""

    def total(queries: Entries, row: int, items: Entries, item: int) -> float:
        one, one_end, other, other_end = (
            queries.spans[row, 0],
            queries.spans[row, 1],
            items.spans[item, 0],
            items.spans[item, 1],
        )
        found = 0.0
        while one < one_end or other < other_end:
            left = queries.columns[one] if one < one_end else _END
            right = items.columns[other] if other < other_end else _END
            # An entry is spare at the end, so both may be read whichever is used.
            found += term(queries.values[one] * (left <= right), items.values[other] * (right <= left))
            one, other = one + (left <= right), other + (right <= left)
        return found

    total.__name__ = total.__qualname__ = f"_sum{term.__name__}"
    return helper(total)


def _pairwise(distance: Callable[..., float]) -> Callable[..., None]:
    def measure(queries: Entries, rows: Array, items: Entries, ids: Array, out: Array) -> None:
        for pair in range(ids.size):
            out[pair] = distance(queries, rows[pair], items, ids[pair])

    return kernel_around(distance, measure)


@helper
def _product(a: float, b: float) -> float:
    return a * b


@helper
def _squared_gap(a: float, b: float) -> float:
    return (a - b) * (a - b)


@helper
def _gap(a: float, b: float) -> float:
    return abs(a - b)


_dot, _squared_distance, _total_gap = map(merged_sum, (_product, _squared_gap, _gap))


def _from_dots(finish: Callable[..., float]) -> tuple[Any, Any]:
    """Two kernels of `finish(dot product, queries, row, items, item)`: by merging, and by looking up."""

    def distance(queries: Entries, row: int, items: Entries, item: int) -> float:
        return finish(_dot(queries, row, items, item), queries, row, items, item)

    def look_up(queries: Entries, rows: Array, items: Entries, ids: Array, dense: Array, out: Array) -> None:
        """The same sums, less their zeros. `dense` has a 0 for each column, before and after."""
        for pair in range(ids.size):
            row, item, dot = rows[pair], ids[pair], 0.0
            if pair == 0 or row != rows[pair - 1]:
                for place in range(queries.spans[row, 0], queries.spans[row, 1]):
                    dense[queries.columns[place]] = queries.values[place]
            for place in range(np.uint64(items.spans[item, 0]), np.uint64(items.spans[item, 1])):
                dot += dense[np.uint64(items.columns[place])] * items.values[place]
            out[pair] = finish(dot, queries, row, items, item)
            if pair + 1 == ids.size or row != rows[pair + 1]:
                for place in range(queries.spans[row, 0], queries.spans[row, 1]):
                    dense[queries.columns[place]] = 0

    distance.__name__ = distance.__qualname__ = f"_merged{finish.__name__}"
    return staticmethod(_pairwise(helper(distance))), staticmethod(kernel_around(finish, look_up))


@helper
def _euclidean(dot: float, queries: Entries, row: int, items: Entries, item: int) -> float:
    sizes = queries.sizes[row] + items.sizes[item]
    square = sizes - 2 * dot
    return math.sqrt(square if square > _CANCELLING * sizes else _squared_distance(queries, row, items, item))


@helper
def _cosine(dot: float, queries: Entries, row: int, items: Entries, item: int) -> float:
    distance = 1 - dot
    return cosine.settled(
        _squared_distance(queries, row, items, item) / 2 if distance < cosine.NEAR else distance
    )


@helper
def _jaccard(queries: Entries, row: int, items: Entries, item: int) -> float:
    return jaccard(int(_total_gap(queries, row, items, item)), int(queries.sizes[row] + items.sizes[item]))


@kernel
def _sum_rows(values: Array, spans: Array, squaring: bool, out: Array) -> None:
    for row in range(out.size):
        total = 0.0
        for value in values[spans[row, 0] : spans[row, 1]]:
            total += value * value if squaring else abs(value)
        out[row] = total


@kernel
def _scale_rows(values: Array, spans: Array, factors: Array) -> None:
    for row in range(factors.size):
        own = values[spans[row, 0] : spans[row, 1]]
        for place in range(own.size):
            own[place] *= factors[row]


def _with_spare(values: Array, dtype: Any) -> Array:
    copy = np.empty(len(values) + 1, dtype)
    copy[:-1], copy[-1] = values, 0
    return copy


class SparseRows(Space[Entries]):
    family = "sparse"
    _settings: tuple[str, ...] = ("columns",)
    kernel: Callable[..., None]
    power = 2  # a row's size is the sum of its values to this power

    def __init__(self, data: Any, team: Team) -> None:
        self._hold(self.admit(data, team, "data"))

    def size(self, batch: Entries) -> int:
        return len(batch.spans)

    def admit(self, values: Any, team: Team, role: str = QUERIES) -> Entries:
        return self._entries(self._matrix(values, role), role)

    def take(self, batch: Entries, rows: Array | slice) -> Entries:
        return batch._replace(spans=np.ascontiguousarray(batch.spans[rows]), sizes=batch.sizes[rows])

    def measure(self, queries: Entries, rows: Array, ids: Array) -> Array:
        distances = np.empty(len(ids))
        self.kernel(queries, rows, self.items, ids, distances)
        return distances

    def _hold(self, items: Entries) -> None:
        self.items, used = items, int(np.diff(items.spans).sum())
        self.nbytes, self.cost = 12 * used + 24 * len(self), 15 + 5 * (usual := used / max(len(self), 1))
        self.description = f"{len(self):,} {self._describe(usual)}, {self.metric}"

    def _concatenate(self, batches: Sequence[Entries]) -> Entries:
        return self._assembled(*map(np.concatenate, zip(*map(unpacked, batches), strict=True)))

    def _saved_items(self) -> dict[str, Any]:
        return dict(zip(("counts", "entry_columns", "values"), unpacked(self.items), strict=True))

    def _restored_items(self, saved: Mapping[str, Any]) -> Entries:
        counts, columns, values = saved["counts"].astype(np.int64), saved["entry_columns"], saved["values"]
        require(columns.shape == values.shape == (counts.sum(),))
        require(
            0 <= columns.min(initial=0) <= columns.max(initial=0) < max(getattr(self, "columns", _END), 1)
        )
        require((counts >= 0) & (counts <= len(values)))
        return self._assembled(counts, columns, values.astype(np.float64, copy=False))

    def _assembled(self, counts: Array, columns: Array, values: Array) -> Entries:
        """A copy."""
        stops = counts.cumsum(dtype=np.int64)
        spans, sizes = np.column_stack([stops - counts, stops]), np.empty(len(counts))
        return self._sized(Entries(spans, _with_spare(columns, np.int32), _with_spare(values, float), sizes))

    def _sized(self, entries: Entries) -> Entries:
        _sum_rows(entries.values, entries.spans, self.power == 2, entries.sizes)
        return entries

    def _describe(self, usual: float) -> str:
        return f"sparse rows of {self.columns:,} columns, about {usual:,.0f} in use"

    def _matrix(self, values: Any, role: str) -> Any:
        """As CSR, which may share the caller's arrays."""
        from scipy.sparse import csr_array, issparse

        if not issparse(values):
            values = arrays.as_queries(values, (self.columns,), None, role).astype(np.float64)
        if values.dtype.kind not in "biuf" or values.ndim > 2:
            raise TypeError(
                f"Expected rows of real numbers in the {role}, not {values.ndim}-d {values.dtype}."
            )
        if values.ndim == 1 or getattr(values, "format", None) != "csr":
            values = csr_array(
                values.reshape(1, -1) if values.ndim == 1 else values, dtype=np.float64, copy=True
            )
        matrix = csr_array(values)
        matrix.check_format(full_check=True)  # kernels trust its indices
        if role == "data":
            self.columns: int = matrix.shape[1]
        if matrix.shape[1] != self.columns or self.columns > MAX_COLUMNS:
            wanted = f"at most {MAX_COLUMNS:,}" if role == "data" else f"the items' {self.columns:,}"
            raise ValueError(f"The {role} must have {wanted} columns, not {matrix.shape[1]:,}.")
        return matrix

    def _entries(self, matrix: Any, role: str) -> Entries:
        if not (matrix.has_canonical_format and np.count_nonzero(matrix.data) == len(matrix.data)):
            matrix = matrix.astype(np.float64, copy=True)
            matrix.sum_duplicates()
            matrix.eliminate_zeros()
        entries = self._assembled(
            np.diff(matrix.indptr), matrix.indices[: matrix.nnz], matrix.data[: matrix.nnz]
        )
        for row in np.flatnonzero(~(entries.sizes <= LONGEST**self.power))[:1]:
            start, stop = entries.spans[row]
            place = start + np.abs(entries.values[start:stop]).argmax()
            refuse_value(entries.values[place], row, entries.columns[place], role)
        return self._stored(entries, role)

    def _stored(self, entries: Entries, role: str) -> Entries:
        return entries


class _ByDots(SparseRows):
    lookup_kernel: Callable[..., None]

    def measure(self, queries: Entries, rows: Array, ids: Array) -> Array:
        if len(ids) * self.cost < 4 * self.columns + 20e3:  # not worth a dense row
            return super().measure(queries, rows, ids)
        self.lookup_kernel(queries, rows, self.items, ids, np.zeros(self.columns), out := np.empty(len(ids)))
        return out


class EuclideanSparse(_ByDots):
    metric, geometry = "euclidean", EuclideanVectors.geometry
    kernel, lookup_kernel = _from_dots(_euclidean)


class CosineSparse(_ByDots):
    metric, geometry = "cosine", cosine.CosineVectors.geometry
    kernel, lookup_kernel = _from_dots(_cosine)

    def _stored(self, entries: Entries, role: str) -> Entries:
        def has_values(rows: Array) -> Array:
            return entries.spans[rows, 0] < entries.spans[rows, 1]

        factors = cosine.inverse_lengths(entries.sizes, has_values, role, "only zeros", self.metric)
        _scale_rows(entries.values, entries.spans, factors)
        return self._sized(entries)


class ManhattanSparse(SparseRows):
    metric, geometry, power = "manhattan", Geometry(), 1
    kernel = staticmethod(_pairwise(_total_gap))


class JaccardSparse(SparseRows):
    """Any value but 0 is a member."""

    metric, geometry = "jaccard", Geometry()
    kernel = staticmethod(_pairwise(_jaccard))

    def _stored(self, entries: Entries, role: str) -> Entries:
        entries.values[:-1] = 1
        return self._sized(entries)
