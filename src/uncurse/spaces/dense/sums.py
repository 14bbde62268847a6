"""Distances that are a sum over the coordinates, which can be measured a block at a time.

A pair at a time, the time goes on loading rows. In a block, a few queries meet a few items in registers.
Both add in the same order, so they agree to the bit.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.cpu import BYTE_DOT
from uncurse._native.jit import helper, kernel_around
from uncurse._native.simd import Code, Memory, Value, aligned, emitted
from uncurse.spaces.dense.rows import (
    STRETCH,
    Combine,
    Rows,
    factor_of,
    pairwise,
    row_sum,
    stretch_sums,
    widen,
)

FEWEST_IN_BLOCK = 8  # queries
_QUERIES, _ITEMS = (3, 4) if BYTE_DOT.lanes == 16 else (1, 3)  # whose sums fill the registers
TOGETHER = 66  # queries that pass over the items together


class Block(NamedTuple):
    """Some queries by some items. Both are repeated at the end, to make whole tiles."""

    rows: Array
    ids: Array
    distances: Array
    queries: Array  # a stretch of each, widened
    items: Array
    query: Array  # the whole of one

    @classmethod
    def of(cls, rows: range, ids: range, width: int) -> "Block":
        lines, columns = (
            np.arange(each.start, each.stop + -len(each) % tile).clip(max=each[-1])
            for each, tile in ((rows, _QUERIES), (ids, _ITEMS))
        )
        stretches = (aligned((count, STRETCH + 8), np.float64) for count in (TOGETHER, _ITEMS))
        return cls(lines, columns, np.zeros((len(lines), len(columns))), *stretches, np.empty(width))  # type: ignore[call-arg]


@helper
def _as_it_is(total: float, query: Array, factor: float, items: Rows, item: int) -> float:
    return total


def summing(
    term: Combine, finish: Callable[..., float] = _as_it_is, add: Combine = Value.__add__
) -> tuple[Any, Any]:
    """Make the kernels, for pairs and for blocks, of `finish(total, widened query, factor, items, item)`.

    The total is that of `term(item's values, query's values)`.
    """

    @emitted("float64")
    def sum_pair(code: Code, query: Memory, items: Any, item: Value) -> Value:
        return row_sum(
            code, items, item, query.shape[0], lambda row, at: term(row, query.load(at, row.lanes)), add
        )

    def distance(query: Array, factor: float, items: Rows, item: int, _: float) -> float:
        return finish(sum_pair(query, items, item), query, factor, items, item)

    @emitted()
    def sum_tile(code: Code, block: Any, first: Value, line: Value, column: Value, length: Value) -> None:
        def terms(at: Value, lanes: int) -> Iterator[Value]:
            queries = [block.queries[line + each].load(at, lanes) for each in range(_QUERIES)]
            for place in range(_ITEMS):
                values = block.items[place].load(at, lanes)
                yield from (term(values, query) for query in queries)

        for place, total in enumerate(stretch_sums(code, length, _QUERIES * _ITEMS, terms, add)):
            out = block.distances[first + line + place % _QUERIES]
            out.store(column + place // _QUERIES, add(out.load(column + place // _QUERIES), total))

    def fill(queries: Rows, items: Rows, block: Block) -> None:
        for first in range(0, block.rows.size, TOGETHER):
            rows = block.rows[first : first + TOGETHER]
            for start in range(0, block.query.size, STRETCH):
                length = min(STRETCH, block.query.size - start)
                for line in range(rows.size):
                    widen(queries, rows[line], 1.0, block.queries[line, :length], start)
                for column in range(0, block.ids.size, _ITEMS):
                    for place in range(_ITEMS):
                        widen(items, block.ids[column + place], 1.0, block.items[place, :length], start)
                    for line in range(0, rows.size, _QUERIES):
                        sum_tile(block, first, line, column, length)
        for line in range(block.rows.size):
            widen(queries, block.rows[line], 1.0, block.query)
            factor, totals = factor_of(queries, block.rows[line]), block.distances[line]
            for column in range(totals.size):
                totals[column] = finish(totals[column], block.query, factor, items, block.ids[column])

    distance.__module__ = term.__module__
    distance.__name__ = distance.__qualname__ = "_".join(each.__name__ for each in (term, add, finish))
    return staticmethod(pairwise(helper(distance))), staticmethod(kernel_around(distance, fill))
