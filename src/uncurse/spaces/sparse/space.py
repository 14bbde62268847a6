"""SciPy's sparse rows, which are never made dense."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import kernel
from uncurse._native.simd import Code, Value, emitted
from uncurse._native.threads import Team
from uncurse.spaces import arrays
from uncurse.spaces.base import QUERIES, Encodings, Space, require
from uncurse.spaces.bits import space as bits
from uncurse.spaces.dense.rows import LONGEST
from uncurse.spaces.dense.vectors import refuse_value
from uncurse.spaces.inputs import bare, is_sparse
from uncurse.spaces.sparse.sums import END, DenseOrderSum, entries_of

MAX_COLUMNS = END


class Entries(NamedTuple):
    """Each row's columns ascend, and no value is 0."""

    spans: Array  # (rows, 2): where each row starts and stops
    columns: Array  # int32
    values: Array  # float64
    sizes: Array  # the sum of each row's absolute values, to the space's power
    factors: Array  # what each row is multiplied by to give its coordinates; empty if by 1
    width: int


def unpacked(entries: Entries) -> tuple[Array, Array, Array]:
    """Return how many entries each row has, and their columns and values, end to end."""
    starts, counts = entries.spans[:, 0], entries.spans[:, 1] - entries.spans[:, 0]
    return (
        counts,
        arrays.gather(entries.columns, starts, counts),
        arrays.gather(entries.values, starts, counts),
    )


@emitted("float64")
def _size(code: Code, rows: Any, row: Value, squaring: Value) -> Value:
    terms = DenseOrderSum(code, rows.width)
    for column, value in entries_of(code, rows, row):
        terms.add(column, (value * value).where(squaring, value.abs()))
    return terms.total


@kernel
def _fill_sizes(rows: Entries, squaring: bool) -> None:
    for row in range(rows.sizes.size):
        rows.sizes[row] = _size(rows, row, squaring)


def _with_spare(values: Array, dtype: Any) -> Array:
    copy = np.empty(len(values) + 1, dtype)
    copy[:-1], copy[-1] = values, 0
    return copy


class SparseRows(Space[Entries]):
    family = "sparse"
    _settings: tuple[str, ...] = ("columns", "_column_names", "_dense_shape")
    columns = MAX_COLUMNS
    _column_names: list[Any] | None = None
    _dense_shape: tuple[int, ...] | None = None  # of an item, if the data came dense
    kernel: Callable[..., None]
    power = 2  # a row's size is the sum of its values to this power

    def __init__(self, data: Any, team: Team) -> None:
        self._column_names = arrays.column_names(data)
        self._hold(self.admit(data, team, "data"))

    def size(self, batch: Entries) -> int:
        return len(batch.spans)

    def admit(self, values: Any, team: Team, role: str = QUERIES) -> Entries:
        return self._entries(self._matrix(values, role), role)

    def take(self, batch: Entries, rows: Array | slice) -> Entries:
        spans, factors = batch.spans[rows], batch.factors[rows] if batch.factors.size else batch.factors
        return batch._replace(spans=np.ascontiguousarray(spans), sizes=batch.sizes[rows], factors=factors)

    def originals(self) -> Any:
        from scipy.sparse import csr_array

        counts, columns, values = unpacked(self.items)
        rows = csr_array((values, columns, np.r_[0, counts.cumsum()]), (len(self), self.columns), copy=True)
        return rows if self._dense_shape is None else rows.toarray().reshape(len(self), *self._dense_shape)

    def encodings(self, ids: Array | slice) -> Encodings:
        counts, columns, values = unpacked(self.take(self.items, ids))
        return Encodings.of_runs(np.column_stack([columns, values]), counts)

    def measure(self, queries: Entries, rows: Array, ids: Array) -> Array:
        distances = np.empty(len(ids))
        self.kernel(queries, rows, self.items, ids, distances)
        return distances

    @property
    def kind(self) -> str:
        return (
            f"sparse rows of {self.columns:,} columns, about {self.usual_entries:,.0f} in use, {self.metric}"
        )

    def _hold(self, items: Entries) -> None:
        self.items, used = items, int(np.diff(items.spans).sum())
        self.usual_entries = used / max(len(self), 1)
        self.nbytes, self.cost = 12 * used + 24 * len(self), 15 + 5 * self.usual_entries

    def concatenated(self, batches: Sequence[Entries]) -> Entries:
        return self._assembled(*map(np.concatenate, zip(*map(unpacked, batches), strict=True)))

    def _saved_items(self) -> dict[str, Any]:
        return dict(zip(("counts", "entry_columns", "values"), unpacked(self.items), strict=True))

    def _restored_items(self, saved: Mapping[str, Any]) -> Entries:
        counts, columns, values = saved["counts"].astype(np.int64), saved["entry_columns"], saved["values"]
        require(columns.shape == values.shape == (counts.sum(),))
        require(0 <= columns.min(initial=0) <= columns.max(initial=0) < max(self.columns, 1) <= MAX_COLUMNS)
        require((counts >= 0) & (counts <= len(values)))
        return self._assembled(counts, columns, values.astype(np.float64, copy=False))

    def _assembled(self, counts: Array, columns: Array, values: Array) -> Entries:
        """Copy rows that lie end to end, with so many entries each."""
        stops = counts.cumsum(dtype=np.int64)
        spans, sizes = np.column_stack([stops - counts, stops]), np.empty(len(counts))
        entries = Entries(
            spans,
            _with_spare(columns, np.int32),
            _with_spare(values, float),
            sizes,
            np.empty(0),
            self.columns,
        )
        _fill_sizes(entries, self.power == 2)
        return entries

    def _from_dense(self, array: Array, role: str) -> Any:
        from scipy.sparse import csr_array

        if role == "data":
            self._dense_shape = array.shape[1:]
        rows = array.reshape(len(array), math.prod(array.shape[1:]))
        return csr_array(rows if rows.dtype.kind != "f" and rows.dtype.isnative else rows.astype(np.float64))

    def _matrix(self, values: Any, role: str) -> Any:
        """Return the rows as CSR, which may share the caller's arrays."""
        from scipy.sparse import csr_array

        if role == "data" and not is_sparse(bare(values)):
            return self._matrix(self._from_dense(arrays.as_numbers(values, role), role), role)
        if not is_sparse(bare(values)):
            shape, rows = self._dense_shape or (self.columns,), bits.unpacked(values, self.columns)
            return self._from_dense(arrays.as_queries(rows, shape, self._column_names, role), role)
        names, values = arrays.column_names(values), bare(values)
        if values.dtype.kind not in "biuf" or values.ndim > 2:
            raise TypeError(
                f"Expected rows of real numbers in the {role}, not {values.ndim}-d {values.dtype}."
            )
        if values.ndim == 1 or getattr(values, "format", None) != "csr":
            # Repeated entries are summed here, so a narrow type could overflow.
            wide = values.dtype if values.dtype.itemsize == 8 else np.float64
            values = csr_array((values.reshape(1, -1) if values.ndim == 1 else values).astype(wide))
        matrix = csr_array(values)
        matrix.check_format(full_check=True)  # kernels trust its indices
        if role == "data":
            self.columns = int(matrix.shape[1])
        if matrix.shape[1] != self.columns or self.columns > MAX_COLUMNS:
            wanted = f"at most {MAX_COLUMNS:,}" if role == "data" else f"the items' {self.columns:,}"
            raise ValueError(f"The {role} must have {wanted} columns, not {matrix.shape[1]:,}.")
        for place, value in arrays.rounded_integers(matrix.data, matrix.data):
            row = int(np.searchsorted(matrix.indptr, place, "right")) - 1
            raise arrays.rounding_error(value, row, int(matrix.indices[place]), role)
        return arrays.in_order(matrix, names, self._column_names, role)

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
        return self._finish(entries, role)

    def _finish(self, entries: Entries, role: str) -> Entries:
        """Apply the metric's own rules to finite rows."""
        return entries
