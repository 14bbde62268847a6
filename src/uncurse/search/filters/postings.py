"""The filter for sparse rows: for each column, the items that use it.

Adding up a query's columns gives its *overlap* with every item, and size + size − 2·overlap is the squared
Euclidean distance, the Manhattan distance, or the number of members that only one of two sets has.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper
from uncurse._native.simd import F64, Code, Memory, Value, aligned, emitted, lowest_bit
from uncurse._native.threads import Team
from uncurse.search.filters import costs
from uncurse.search.filters.hunt import BLOCK, Catch, hunt_all, hunting, is_allowed, offer_block
from uncurse.search.filters.units import Units
from uncurse.search.job import Job
from uncurse.spaces.sparse import Entries, SparseRows, unpacked

_COMMON = 8  # a column that one item in so many uses is quicker to add whole


class Postings(NamedTuple):
    columns: Array  # those in use, ascending
    offsets: Array
    items: Array
    values: Array
    common_places: Array  # each column's row in `common`, or −1
    common: Array  # (columns, items)
    sizes: Array  # the items', padded with NaN
    rounding: float  # of an overlap, over the two sizes


class PostingsFilter:
    def __init__(self, space: SparseRows, team: Team) -> None:
        assert space.geometry is not None
        self._space, self._units, entries = space, Units.of(space.geometry), space.items
        counts, used, values = unpacked(entries)
        owners = np.arange(len(space), dtype=np.int32).repeat(counts)
        bits = len(owners).bit_length()
        keys = np.sort(used.astype(np.int64) << bits | np.arange(len(owners)))
        columns, order = keys >> bits, keys & ((1 << bits) - 1)
        offsets = np.flatnonzero(np.diff(columns, prepend=-1, append=-1))
        offsets = offsets if len(offsets) else np.zeros(1, np.int64)
        items, values, lengths = owners[order], values[order], np.diff(offsets)

        padded = -(-len(space) // BLOCK) * BLOCK
        is_common = lengths * _COMMON >= padded
        common_places = np.where(is_common, is_common.cumsum() - 1, -1)
        common, in_common = aligned((int(is_common.sum()), padded), np.float64), is_common.repeat(lengths)
        common[:] = 0
        common[common_places.repeat(lengths)[in_common], items[in_common]] = values[in_common]
        sizes = np.pad(entries.sizes, (0, padded - len(space)), constant_values=np.nan)
        rounding = (int(counts.max()) + 8) * 2.0**-50
        offsets = np.r_[0, np.cumsum(lengths * ~is_common)]
        self._postings = Postings(
            columns[np.cumsum(lengths) - 1],
            offsets,
            items[~in_common],
            values[~in_common],
            common_places,
            common,
            sizes,
            rounding,
        )
        self._ids = np.arange(len(space), dtype=np.int32)
        self._cost = costs.postings_query(len(space), lengths)

    @property
    def nbytes(self) -> int:
        return self._ids.nbytes + sum(array.nbytes for array in self._postings[:-1])

    def describe(self) -> str:
        return f"the items of each of {len(self._postings.columns):,} columns"

    def search(self, job: Job) -> None:
        def new_hunt() -> Callable[..., tuple[int, int]]:
            overlaps = aligned(self._postings.sizes.shape, np.float64)
            overlaps[:] = 0
            return partial(_HUNTS[self._space.metric], (self._postings, overlaps), job.queries)

        hunt_all(job, self._ids, np.arange(len(job), dtype=np.int32), self._cost, self._reach, new_hunt)

    join = search

    def _reach(self, thresholds: Array) -> Array:
        with np.errstate(over="ignore"):
            return self._units.reaches(thresholds) ** (
                2 if self._space.metric in ("euclidean", "cosine") else 1
            )


def _product(a: Value, b: Value) -> Value:
    return a * b


def _shared_length(a: Value, b: Value) -> Value:
    return a.min(b).max(0) - a.max(b).min(0)


def _hunt_with(metric: str, overlap: Callable[[Value, Value], Value]) -> Callable[..., tuple[int, int]]:
    is_bounded = metric in ("cosine", "jaccard")  # all that share nothing with a query tie, at 1

    @emitted()
    def add_column(code: Code, postings: Any, column: Value, value: Value, overlaps: Memory) -> None:
        for place in code.range(postings.offsets.load(column), postings.offsets.load(column + 1)):
            item = postings.items.load(place)
            overlaps.store(item, overlaps.load(item) + overlap(postings.values.load(place), value))
        row = postings.common_places.load(column)
        with code.when(row.compare(">=", 0)):
            for start in code.range(0, overlaps.shape[0], BLOCK):
                overlaps.store(
                    start,
                    overlaps.load(start, BLOCK) + overlap(postings.common[row].load(start, BLOCK), value),
                )

    @emitted("int64")
    def take_keys(
        code: Code, postings: Any, size: Value, overlaps: Memory, start: Value, keys: Memory
    ) -> Value:
        """Clears the overlaps, and gives the mask of those that were 0."""
        shared, sizes = overlaps.load(start, BLOCK), postings.sizes.load(start, BLOCK)
        overlaps.store(start, code.constant(0, F64, BLOCK))
        if metric == "cosine":  # a row of zeros counts as of length 1
            key = (sizes * 0 + 1 - postings.rounding - shared) * 2
        elif metric == "jaccard":
            key = (sizes + size - shared - shared) / (sizes + size - shared + 1e-300)
        else:
            key = (sizes + size) * (code.constant(1, F64) - postings.rounding) - (shared + shared)
        keys.store(0, key)
        return (shared.compare("==", 0) & key.compare(">", 0)).mask()

    def find(
        state: Any, queries: Entries, row: int, catch: Catch, count: int, limit: float
    ) -> tuple[int, float]:
        postings, overlaps = state
        for place in range(queries.spans[row, 0], queries.spans[row, 1]):
            column = _place_of(postings.columns, queries.columns[place])
            if column >= 0:
                add_column(postings, column, queries.values[place], overlaps)
        strangers = (
            catch.wanted if is_bounded and catch.wanted else overlaps.size
        )  # only the first few can enter
        for start in range(0, overlaps.size, BLOCK):
            unrelated = take_keys(postings, queries.sizes[row], overlaps, start, catch.keys)
            while unrelated and is_bounded and catch.keys[lowest_bit(unrelated)] <= limit:
                if strangers <= 0:
                    catch.keys[lowest_bit(unrelated)] = np.nan
                strangers -= is_allowed(catch, start + lowest_bit(unrelated))
                unrelated &= unrelated - 1
            count, limit = offer_block(catch, start, count, limit)
        return count, limit

    find.__name__ = find.__qualname__ = f"_by_{metric}"
    return hunting(helper(find))


@helper
def _place_of(columns: Array, column: int) -> int:
    low, high = 0, columns.size
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if columns[middle] < column else (low, middle)
    return low if low < columns.size and columns[low] == column else -1


_HUNTS = {
    metric: _hunt_with(metric, _shared_length if metric == "manhattan" else _product)
    for metric in ("euclidean", "cosine", "manhattan", "jaccard")
}
