"""A scan of a few items, by one float32 matrix product for each batch of queries.

Among few items, coding a query and shortlisting for it cost more than the comparisons. Here a query goes
straight from its row of products to its lowest keys. For points of lengths a and b in d coordinates, a
product is off by about (d + 2)·2⁻²⁴·a·b at most, in whatever order BLAS sums it (Higham 2002, section 3.1).
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper
from uncurse._native.simd import F64, Code, Memory, Value, emitted
from uncurse._native.threads import serial_blas
from uncurse.search.engine.job import Job
from uncurse.search.engine.projection import LEAST_ERROR, ROUNDOFF
from uncurse.search.engine.sampling import choose_frame
from uncurse.search.engine.traversal import (
    BLOCK,
    Keying,
    QueryGroup,
    TopKBuffer,
    offer_block,
    traversal_kernel,
    traverse_all,
)
from uncurse.search.engine.units import Units
from uncurse.spaces.dense.vectors import EuclideanSpace

_MOST_ITEMS, _MOST_VALUES = 1 << 14, 1 << 24  # so that a batch is small, and soon leaves a chance to stop
_MOST_WIDTH = 1 << 16  # up to which the higher powers of the roundoff add less than 1%
_VALUES_AT_ONCE = 1 << 18  # of the queries and their products, which stay in the cache
_FEWEST_AT_ONCE, _FEWEST_FOR_A_THREAD = 256, 32  # queries: BLAS copies the items for each product
_SHORTENED = 1 - 2.0**-34  # outweighs the float64 rounding of a length


def fits(space: EuclideanSpace) -> bool:
    return space.width <= _MOST_WIDTH and len(space) <= min(_MOST_ITEMS, _MOST_VALUES / space.width)


class _Batch(NamedTuple):
    """One thread's queries."""

    products: Array  # float32 (queries, items), padded to whole blocks
    query_lengths: Array
    item_lengths: Array  # padded with NaN
    rounding: float  # of twice a product, over the two lengths


class ProductScan:
    def __init__(self, space: EuclideanSpace) -> None:
        self._projection, self._ids = choose_frame(space), np.arange(len(space), dtype=np.int32)
        self._points = np.empty((len(space), space.width), np.float32)
        lengths = self._frame(space.items, self._ids, self._points)
        self._lengths = np.pad(lengths, (0, -len(space) % BLOCK), constant_values=np.nan)
        self._rounding = 2 * 1.01 * (space.width + 2) * ROUNDOFF
        keying = Keying(Units.of(space.geometry, self._projection.scale), is_squared=True)
        self._keying = keying._replace(margin=keying.margin + self._rounding / 2)

    def _frame(self, batch: Any, rows: Array, out: Array) -> Array:
        """Write the points of these rows, and return their lengths."""
        return np.sqrt(self._projection.frame(batch, rows, out)) * _SHORTENED

    def search(self, job: Job) -> None:
        items, width = self._points.shape
        most = min(max(_VALUES_AT_ONCE // (len(self._lengths) + width), _FEWEST_AT_ONCE), len(job))
        lines = np.full(len(job), -1, np.int32)  # each query's place in its batch, once it is multiplied

        def new_traversal() -> Callable[..., tuple[int, int]]:
            points, products = (np.zeros((most, size), np.float32) for size in (width, len(self._lengths)))
            batch = _Batch(products, np.empty(most), self._lengths, self._rounding)

            def traverse(group: QueryGroup, slot: int, buffer: TopKBuffer) -> tuple[int, int]:
                # A second pass needs the very same keys, and BLAS may round a smaller batch differently.
                if lines[group.rows[0]] < 0:
                    lines[group.rows] = np.arange(count := len(group.rows))
                    batch.query_lengths[:count] = self._frame(job.queries, group.rows, points)
                    np.matmul(points[:count], self._points.T, out=products[:count, :items])
                return _TRAVERSAL(batch, lines, group, slot, buffer)

            return traverse

        order = np.arange(len(job), dtype=np.int32)
        parts = job.team.split(len(job), most=most, least=_FEWEST_FOR_A_THREAD)
        with serial_blas:
            traverse_all(job, self._ids, order, parts, self._keying, new_traversal)

    join = search


@emitted()
def _take_keys(code: Code, batch: Any, line: Value, start: Value, keys: Memory) -> None:
    """Write a² + b² − 2·product for a block of items, less all that rounding may have added."""
    a, b = batch.query_lengths.load(line), batch.item_lengths.load(start, BLOCK)
    squares = b.fma(b - a * batch.rounding, (a * a - LEAST_ERROR**2).splat(BLOCK))
    keys.store(0, batch.products[line].load(start, BLOCK).to(F64).fma(-2, squares))


def _by_products(
    batch: _Batch, lines: Array, row: int, buffer: TopKBuffer, count: int, limit: float
) -> tuple[int, float]:
    line = np.int64(lines[row])
    # A key falls short by up to about this much, however near its item. Ranked keys can allow for it, which
    # spares a second pass; thinned ones are already gone.
    shortfall = 1.5 * batch.rounding * batch.query_lengths[line] ** 2 if buffer.best.size else 0.0
    for start in range(0, batch.item_lengths.size, BLOCK):
        _take_keys(batch, line, start, buffer.keys)
        count, lowered = offer_block(buffer, start, count, limit)
        limit = min(limit, lowered + shortfall)
    return count, limit


_TRAVERSAL = traversal_kernel(helper(_by_products))
