"""The distance between two strings, for each kind of edit."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from uncurse._native import Array
from uncurse._native.jit import helper, kernel_around
from uncurse._native.simd import Code, Memory, Value, Variable, emitted
from uncurse.spaces.strings.alignment import STRIP, Band, Matches, Strip, across_strips, within_a_strip
from uncurse.spaces.strings.texts import Texts, read_symbol, symbol_at

_AHEAD = 8  # pairs
_NEVER = 1 << 40


class Scratch(NamedTuple):
    rows_of: Array  # for each symbol, the rows of a strip that hold it; all 0 between uses
    cells: Array  # three for each symbol of the longest item, and six more


def pairwise(distance: Callable[..., int]) -> Callable[..., None]:
    """Make the kernel for pairs of `distance(queries, start, length, items, start, length, scratch)`."""

    def measure(queries: Texts, rows: Array, items: Texts, ids: Array, scratch: Scratch, out: Array) -> None:
        for pair in range(ids.size):
            _prefetch(items, ids[min(pair + 2 * _AHEAD, ids.size - 1)], ids[min(pair + _AHEAD, ids.size - 1)])
            query, item = queries.spans[rows[pair]], items.spans[ids[pair]]
            out[pair] = distance(queries, query[0], query[1], items, item[0], item[1], scratch)

    return kernel_around(distance, measure)


@emitted()
def _prefetch(code: Code, texts: Any, later: Value, sooner: Value) -> None:
    texts.spans[later].prefetch(0)
    texts.bytes.prefetch(texts.spans[sooner].load(0))


def aligned(kind: type[Strip]) -> Callable[..., int]:
    @emitted("int64")
    def up_to(
        code: Code,
        limit: Value,
        patterns: Any,
        start: Value,
        length: Value,
        texts: Any,
        text: Value,
        columns: Value,
        scratch: Any,
    ) -> Value:
        @contextlib.contextmanager
        def opened(strip: Value) -> Iterator[Matches]:
            rows_of: Memory = scratch.rows_of
            count = (length - strip * STRIP).min(STRIP)
            for row in code.range(0, count):
                symbol = read_symbol(patterns, start, strip * STRIP + row)
                rows_of.store(symbol, rows_of.load(symbol) | (code.index(1) << row))
            yield lambda column: rows_of.load(read_symbol(texts, text, column))
            for row in code.range(0, count):
                rows_of.store(read_symbol(patterns, start, strip * STRIP + row), code.index(0))

        last_rows = ~(code.index(-2) << ((length - 1) & STRIP - 1))
        found = Variable(columns)
        with (
            code.when(length.compare(">", 0) & length.compare("<=", STRIP)),
            opened(code.index(0)) as matches,
        ):
            found.value = columns + within_a_strip(code, kind, matches, columns, last_rows)
        with code.when(length.compare(">", STRIP)):
            strips, band = (length + STRIP - 1) / STRIP, Band(limit, columns - length, columns - length)
            found.value = across_strips(code, kind, opened, strips, columns, last_rows, band, scratch.cells)
        return found.value

    def distance(
        patterns: Texts, start: int, length: int, texts: Texts, text: int, columns: int, scratch: Scratch
    ) -> int:
        # A narrow band is quick, and fails early if it is too narrow.
        limit = abs(length - columns) + STRIP + min(length // 16, 2 * STRIP)
        while True:
            limit = limit if 3 * limit < length else _NEVER
            found = up_to(limit, patterns, start, length, texts, text, columns, scratch)
            if found <= limit:
                return found
            limit *= 3

    distance.__name__ = distance.__qualname__ = f"_by_{kind.__name__}"
    return helper(distance)


@helper
def mismatches(
    queries: Texts, start: int, length: int, items: Texts, item: int, columns: int, _: Scratch
) -> int:
    """Count the places that differ. The longer string's extra symbols all count."""
    count = abs(length - columns)
    if queries.step == items.step == 1:  # this loop vectorises
        ones, others = queries.bytes[start:], items.bytes[item:]
        for place in range(min(length, columns)):
            count += ones[place] != others[place]
        return count
    for place in range(min(length, columns)):
        count += symbol_at(queries, start, place) != symbol_at(items, item, place)
    return count


@helper
def damerau(
    queries: Texts, start: int, length: int, items: Texts, item: int, columns: int, scratch: Scratch
) -> int:
    """A swap may span a gap in one string; one with gaps in both never beats substitutions.

    So it is enough to know the cheapest start of a swap in each column and in this row (Zhao and Sahni 2019).
    """
    size = columns + 1
    row, last, down = scratch.cells[:size], scratch.cells[size : 2 * size], scratch.cells[2 * size : 3 * size]
    for j in range(size):
        row[j], last[j], down[j] = _NEVER, j, _NEVER
    previous = -1
    for i in range(1, length + 1):
        symbol, across, before = symbol_at(queries, start, i - 1), _NEVER, -1
        two_up, two_left, diagonal, left = row[0], _NEVER, last[0], i
        row[0] = i
        for j in range(1, size):
            other, up = symbol_at(items, item, j - 1), last[j]
            best = min(up + 1, diagonal + (symbol != other))
            best = min(
                best, down[j] + i if symbol == before else _NEVER, across + j if previous == other else _NEVER
            )
            left = min(best, left + 1)
            down[j] = two_left - i if symbol == other else down[j]
            across = two_up - j if symbol == other else across
            two_up, row[j] = row[j], left
            two_left, diagonal, before = diagonal, up, other
        row, last, previous = last, row, symbol
    return last[columns]
