"""The filter for sparse rows: for each column, the items that use it.

Adding up a query's columns gives its *overlap* with every item, and size + size − 2·overlap is the squared
Euclidean distance, the Manhattan distance, or the number of members that only one of two sets has.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper, kernel
from uncurse._native.simd import F64, Code, Memory, Value, aligned, emitted, lowest_bit
from uncurse._native.threads import Team
from uncurse.search.engine.job import Job
from uncurse.search.engine.traversal import (
    BLOCK,
    Keying,
    TopKBuffer,
    is_allowed,
    offer_block,
    parts_of,
    traversal_kernel,
    traverse_all,
)
from uncurse.search.engine.units import Units
from uncurse.search.planning.machine import MACHINE
from uncurse.spaces.dense.cosine import product
from uncurse.spaces.dense.rows import factor_of
from uncurse.spaces.sparse.space import Entries, SparseRows, unpacked

_COMMON = 8  # a column that one item in so many uses is quicker to add whole
_THREAD_BYTES = 1 << 21  # of entries, that are worth a thread


class Postings(NamedTuple):
    columns: Array  # those in use, ascending
    offsets: Array
    items: Array
    values: Array
    common_places: Array  # each column's row in `common`, or −1
    common: Array  # (columns, items)
    sizes: Array  # the items', padded with NaN
    rounding: float  # of an overlap, over the two sizes


def padded(items: int) -> int:
    return -(-items // BLOCK) * BLOCK


def sizes_and_rounding(space: SparseRows) -> tuple[Array, float]:
    """Return the two fields of the postings that follow from the items alone."""
    sizes = np.pad(space.items.sizes, (0, padded(len(space)) - len(space)), constant_values=np.nan)
    return sizes, (int(np.diff(space.items.spans).max()) + 16) * 2.0**-50


class InvertedIndex:
    method = "postings"

    def __init__(self, space: SparseRows, postings: Postings, lengths: Array) -> None:
        """`lengths` count the items that use each of the postings' columns."""
        assert space.geometry is not None
        self._space, self._keying = space, Keying(Units.of(space.geometry), space.power == 2)
        self.postings, self.lengths = postings, lengths
        self._ids = np.arange(len(space), dtype=np.int32)
        # A query is taken to use each column as often as an item does, and each posting to take a nanosecond.
        postings_visited = float(lengths @ lengths.clip(0, len(space) / _COMMON)) / len(space)
        self._cost = MACHINE.query + MACHINE.overlap * len(space) + postings_visited

    @classmethod
    def build(cls, space: SparseRows, team: Team, queries: Entries | None = None) -> Self:
        """Given `queries`, the index lists only their columns, and serves no others."""
        entries, places = space.items, padded(len(space))
        names, entries = _densely_numbered(entries)
        is_listed = np.ones(len(names), bool) if queries is None else np.isin(names, unpacked(queries)[1])
        # Each thread counts, and then distributes, a run of the items.
        runs = int(space.nbytes / max(_THREAD_BYTES, 8 * len(names))) or 1
        parts = team.split(len(space), most=len(space), least=len(space) // runs)
        tallies = np.zeros((len(parts), len(names)), np.int64)
        team.run(
            lambda each: _tally(entries, each[1].start, each[1].stop, tallies[each[0]]), enumerate(parts)
        )
        lengths = tallies.sum(axis=0) * is_listed
        is_common = lengths * _COMMON >= places
        offsets = np.r_[0, np.cumsum(lengths * ~is_common)]
        common = aligned((int(is_common.sum()), places), np.float64)
        common_places = np.where(is_common, is_common.cumsum() - 1, -1)
        items, values = np.empty(offsets[-1], np.int32), np.empty(offsets[-1])
        every = Postings(names, offsets, items, values, common_places, common, *sizes_and_rounding(space))
        ends = np.where(is_listed & ~is_common, offsets[:-1] + tallies.cumsum(axis=0) - tallies, -1)

        def distribute(each: tuple[int, slice]) -> None:
            number, part = each
            common[:, part.start : places if part.stop == len(space) else part.stop] = 0
            _distribute(entries, part.start, part.stop, ends[number], every)

        team.run(distribute, enumerate(parts))
        used = np.flatnonzero(lengths)
        postings = every._replace(
            columns=names[used], offsets=np.r_[offsets[used], offsets[-1]], common_places=common_places[used]
        )
        return cls(space, postings, lengths[used])

    @property
    def nbytes(self) -> int:
        return self._ids.nbytes + self.lengths.nbytes + sum(array.nbytes for array in self.postings[:-1])

    def describe(self) -> str:
        return f"the items of each of {len(self.postings.columns):,} columns"

    def search(self, job: Job) -> None:
        def new_traversal() -> Callable[..., tuple[int, int]]:
            overlaps = aligned(self.postings.sizes.shape, np.float64)
            overlaps[:] = 0
            return partial(_TRAVERSALS[self._space.metric], (self.postings, overlaps), job.queries)

        order = np.arange(len(job), dtype=np.int32)
        traverse_all(job, self._ids, order, parts_of(job, self._cost), self._keying, new_traversal)

    join = search


def _densely_numbered(entries: Entries) -> tuple[Array, Entries]:
    """Return some columns, ascending, and the entries renumbered by their places among those."""
    if (last := int(entries.columns.max())) < 4 * len(entries.columns):
        return np.arange(last + 1), entries
    names, places = np.unique(entries.columns, return_inverse=True)
    return names.astype(np.int64), entries._replace(columns=places.astype(np.int32))


@kernel
def _tally(entries: Entries, first: int, stop: int, counts: Array) -> None:
    for item in range(first, stop):
        for place in range(entries.spans[item, 0], entries.spans[item, 1]):
            counts[np.uint64(entries.columns[place])] += 1


@kernel
def _distribute(entries: Entries, first: int, stop: int, ends: Array, postings: Postings) -> None:
    """Fill the lists. `ends` has each column's next place in them, or −1 if it has no list."""
    for item in range(first, stop):
        factor = factor_of(entries, item)
        for place in range(entries.spans[item, 0], entries.spans[item, 1]):
            column, value = np.uint64(entries.columns[place]), entries.values[place] * factor
            end = ends[column]
            if end >= 0:
                postings.items[end], postings.values[end], ends[column] = item, value, end + 1
            elif postings.common_places[column] >= 0:
                postings.common[postings.common_places[column], item] = value


def _shared_length(a: Value, b: Value) -> Value:
    return a.min(b).max(0) - a.max(b).min(0)


def _traversal_with(metric: str, overlap: Callable[[Value, Value], Value]) -> Callable[..., tuple[int, int]]:
    is_bounded = metric in ("cosine", "jaccard", "tanimoto")  # all that share nothing with a query tie, at 1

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
        elif is_bounded:
            key = (sizes + size - shared - shared) / (sizes + size - shared).max(5e-324)
            key = key - postings.rounding * 2 if metric == "tanimoto" else key  # its sums are not whole
        else:
            key = (sizes + size) * (code.constant(1, F64) - postings.rounding) - (shared + shared)
        keys.store(0, key)
        return (shared.compare("==", 0) & key.compare(">", 0)).mask()

    def find(
        state: Any, queries: Entries, row: int, buffer: TopKBuffer, count: int, limit: float
    ) -> tuple[int, float]:
        postings, overlaps = state
        for place in range(queries.spans[row, 0], queries.spans[row, 1]):
            column = _place_of(postings.columns, queries.columns[place])
            if column >= 0:
                add_column(postings, column, queries.values[place] * factor_of(queries, row), overlaps)
        # Of the items that share nothing with the query, only the first k can enter.
        disjoint_quota = buffer.k if is_bounded and buffer.k else overlaps.size
        for start in range(0, overlaps.size, BLOCK):
            disjoint = take_keys(postings, queries.sizes[row], overlaps, start, buffer.keys)
            while disjoint and is_bounded and buffer.keys[lowest_bit(disjoint)] <= limit:
                if disjoint_quota <= 0:
                    buffer.keys[lowest_bit(disjoint)] = np.nan
                disjoint_quota -= is_allowed(buffer, start + lowest_bit(disjoint))
                disjoint &= disjoint - 1
            count, limit = offer_block(buffer, start, count, limit)
        return count, limit

    find.__name__ = find.__qualname__ = f"_by_{metric}"
    return traversal_kernel(helper(find))


@helper
def _place_of(columns: Array, column: int) -> int:
    low, high = 0, columns.size
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if columns[middle] < column else (low, middle)
    return low if low < columns.size and columns[low] == column else -1


_TRAVERSALS = {
    metric: _traversal_with(metric, _shared_length if metric in ("manhattan", "tanimoto") else product)
    for metric in ("euclidean", "cosine", "manhattan", "jaccard", "tanimoto")
}
