"""Dense rows as kernels read them: in the user's own type, widened to float64 on the way in.

The type is told at run time, so each kernel compiles once for all of them.
"""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from uncurse import _scratch
from uncurse._native import Array
from uncurse._native.cpu import WIDENS_FLOAT16
from uncurse._native.jit import helper, kernel, kernel_around
from uncurse._native.simd import F16, F32, F64, I8, I32, Code, Memory, Value, Variable, emitted

_ELEMENTS = {"u1": I8, "i1": I8, **({"f2": F16} if WIDENS_FLOAT16 else {}), "f4": F32, "f8": F64}
STORED_TYPES = [np.dtype(name) for name in _ELEMENTS]
_KINDS = {dtype: kind for kind, dtype in enumerate(STORED_TYPES)}

# Past these lengths, squares leave the range in which float64 keeps its precision.
LONGEST, SHORTEST = 1e150, 1e-140
STRETCH = 800  # columns summed together: so many of a few rows stay in the nearest cache
LANES = 8
_PREFETCH_BYTES = 6144  # in flight at once, from up to this many rows:
_PREFETCH_ROWS = 16

Reader = Callable[[Value, int], Value]  # (column, lanes) -> float64 values
Combine = Callable[[Value, Value], Value]


class Rows(NamedTuple):
    bytes: Array  # (rows, bytes in a row), read-only
    kind: int  # position in STORED_TYPES
    factors: Array  # what each row is multiplied by to give its coordinates; empty if by 1
    spill: Array  # the bytes, in float64, of rows that do not fit the others' type
    spill_places: Array  # int32: each row's place there, or −1; empty if there are none

    @property
    def nbytes(self) -> int:
        return self.bytes.nbytes + self.factors.nbytes + self.spill.nbytes + self.spill_places.nbytes


@functools.cache
def stored_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Return the smallest stored type that holds every value of `dtype` as exactly as float64 does."""
    return next((stored for stored in STORED_TYPES if np.can_cast(dtype, stored)), STORED_TYPES[-1])


def _read_only(raw: Array) -> Array:
    raw.setflags(write=False)  # users' arrays may be, and each kernel is to compile once
    return raw


_PLAIN = np.empty(0), _read_only(np.empty((0, 0), np.uint8)), np.empty(0, np.int32)


def as_rows(matrix: Array) -> Rows:
    return Rows(_read_only(matrix.view(np.uint8)), _KINDS[matrix.dtype], *_PLAIN)


def typed(rows: Rows) -> Array:
    """Return the rows as stored: without their factors, and with a placeholder for each spilled one."""
    return rows.bytes.view(STORED_TYPES[rows.kind])


def take_rows(rows: Rows, some: Array | slice) -> Rows:
    factors, places = (each[some] if each.size else each for each in (rows.factors, rows.spill_places))
    if isinstance(some, slice) or not _scratch.is_large(len(some) * rows.bytes.shape[1]):
        taken = rows.bytes[some]
    else:
        taken = _scratch.empty((len(some), rows.bytes.shape[1]), np.uint8, source=rows.bytes)
        np.take(rows.bytes, some, axis=0, out=taken, mode="wrap")  # the default mode fills a buffer first
    return Rows(_read_only(taken), rows.kind, factors, rows.spill, places)


def as_float64(rows: Rows, some: Array | slice) -> Array:
    """Return the coordinates of some rows."""
    rows = take_rows(rows, some)
    values = typed(rows).astype(np.float64)
    if rows.spill_places.size:
        is_spilled = rows.spill_places >= 0
        values[is_spilled] = rows.spill.view(np.float64)[rows.spill_places[is_spilled]]
    return values * rows.factors[:, np.newaxis] if rows.factors.size else values


def spaced_sample(rows: Rows, count: int) -> Array:
    """Return the coordinates of `count` evenly spaced rows."""
    return as_float64(rows, np.arange(count) * len(rows.bytes) // count)


@helper
def factor_of(rows: Any, row: int) -> float:
    """Return what scales a dense or sparse row to unit length, or 1 if rows are not scaled."""
    return rows.factors[row] if rows.factors.size else 1.0


def readers(code: Code, rows: Any, row: Value) -> Iterator[Reader]:
    """Emit the loop's body once for each stored type, to run for the one that the row has."""
    place = Variable(code.constant(-1, I32))
    with code.when(rows.spill_places.shape[0].compare(">", 0)):
        place.value = rows.spill_places.load(row)
    is_plain = place.value.compare("<", 0)
    values = rows.bytes[row].where(is_plain, rows.spill[place.value])
    for kind, (name, element) in enumerate(_ELEMENTS.items()):
        with code.when(rows.kind.where(is_plain, len(_ELEMENTS) - 1).compare("==", kind)):
            yield _reader(values.view(element), signed=name != "u1")


def _reader(values: Memory, *, signed: bool) -> Reader:
    return lambda column, lanes: values.load(column, lanes).to(F64, signed=signed)


def stretch_sums(
    code: Code, length: Value, count: int, terms: Callable[[Value, int], Iterable[Value]], add: Combine
) -> list[Value]:
    """Sum `count` values from `terms(column, lanes)`, in an order fixed by the length alone."""

    def accumulate(sums: list[Variable], column: Value, lanes: int) -> None:
        for total, term in zip(sums, terms(column, lanes), strict=True):
            total.value = add(total.value, term)

    in_pairs, in_vectors = length & -(2 * LANES), length & -LANES
    evens, odds = ([Variable(code.constant(0, F64, LANES)) for _ in range(count)] for _ in range(2))
    for column in code.range(0, in_pairs, 2 * LANES):
        accumulate(evens, column, LANES)
        accumulate(odds, column + LANES, LANES)
    with code.when(in_vectors.compare(">", in_pairs)):
        accumulate(evens, in_pairs, LANES)
    totals = [Variable(add(even.value, odd.value).reduce(add)) for even, odd in zip(evens, odds, strict=True)]
    for column in code.range(in_vectors, length):
        accumulate(totals, column, 1)
    return [total.value for total in totals]


def row_sum(
    code: Code, rows: Any, row: Value, width: Value, term: Callable[..., Value], add: Combine = Value.__add__
) -> Value:
    """Return the sum of `term(values, column)` over a row, a stretch at a time."""

    def add_stretch(read: Reader, start: Value, length: Value) -> None:
        def terms(place: Value, lanes: int) -> list[Value]:
            return [term(read(start + place, lanes), start + place)]

        total.value = add(total.value, *stretch_sums(code, length, 1, terms, add))

    total, last = Variable(code.constant(0, F64)), (width - 1) / STRETCH * STRETCH
    for read in readers(code, rows, row):
        for start in code.range(0, last, STRETCH):
            add_stretch(read, start, code.index(STRETCH))
        add_stretch(read, last, width - last)  # apart, so that a short row pays for no outer loop
    return total.value


@emitted()
def widen(code: Code, rows: Any, row: Value, factor: Value, out: Memory, start: Value | int = 0) -> None:
    in_vectors = out.shape[0] & -LANES
    for read in readers(code, rows, row):
        for column in code.range(0, in_vectors, LANES):
            out.store(column, read(column + start, LANES) * factor)
        for column in code.range(in_vectors, out.shape[0]):
            out.store(column, read(column + start, 1) * factor)


@emitted()
def prefetch_ahead(code: Code, rows: Any, ids: Memory, place: Value) -> None:
    """Start loading the row that is needed a few steps after `ids[place]`, and at first those before it."""
    steps = (code.index(_PREFETCH_BYTES) / rows.bytes.shape[1] + 1).min(_PREFETCH_ROWS)
    first = (place + steps).where(place.compare(">", 0), 0)
    for ahead in code.range(first, (place + steps + 1).min(ids.shape[0])):
        row = rows.bytes[ids.load(ahead)]
        for offset in code.range(0, (row.shape[0] + 63).min(_PREFETCH_BYTES), 64):
            row.prefetch(offset)


def difference_sum(
    code: Code,
    query: Memory,
    items: Any,
    item: Value,
    term: Callable[[Value], Value],
    add: Combine = Value.__add__,
) -> Value:
    """Return the sum of `term(difference)` between a widened query and an item."""
    return row_sum(
        code, items, item, query.shape[0], lambda values, at: term(values - query.load(at, values.lanes)), add
    )


def pairwise(distance: Callable[..., float]) -> Callable[..., None]:
    """Make the kernel that applies `distance(widened query, factor, items, item, parameter)` to pairs."""

    def measure(
        queries: Rows, rows: Array, items: Rows, ids: Array, parameter: float, query: Array, out: Array
    ) -> None:
        for pair in range(ids.size):
            prefetch_ahead(items, ids, pair)
            if pair == 0 or rows[pair] != rows[pair - 1]:
                widen(queries, rows[pair], 1.0, query)
            out[pair] = distance(query, factor_of(queries, rows[pair]), items, ids[pair], parameter)

    return kernel_around(distance, measure)


@emitted("float64")
def squared_length(code: Code, rows: Any, row: Value, width: Value) -> Value:
    return row_sum(code, rows, row, width, lambda values, _: values * values)


@kernel
def squared_lengths(rows: Rows, start: int, stop: int, width: int, out: Array) -> None:
    for row in range(start, stop):
        out[row] = squared_length(rows, row, width)
