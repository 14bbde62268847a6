"""What runs on a worker. Ids in its answers are those of the whole index."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from uncurse import _mapped
from uncurse._native import Array
from uncurse.datasets import Dataset
from uncurse.datasets.dataset import length, rows_of
from uncurse.distributed.digest import digest
from uncurse.distributed.merging import rows_of_matches
from uncurse.search.index import Index
from uncurse.search.results import Matches, Pairs, ResultTooLargeError
from uncurse.spaces.arrays import Borrowed
from uncurse.spaces.packing import Bits

_MOST_MATCHES = 8  # for each item; where two shards have more pairs, their groups are found otherwise


class Question(NamedTuple):
    k: int | None  # None for all within the radii
    radii: Array  # one for each query
    inclusive: bool = True
    recall: float = 1

    def about(self, rows: slice) -> "Question":
        return self._replace(radii=self.radii[rows] if self.radii.ndim else self.radii)

    def bounded_by(self, found: Matches) -> "Question":
        """A query with k answers from one shard wants nothing further away from another."""
        radii, is_full = np.full(len(found), self.radii, np.float64), np.diff(found.offsets) == self.k
        radii[is_full] = found.distances[found.offsets[1:][is_full] - 1]
        return self._replace(radii=radii)


class Summary(NamedTuple):
    size: int
    has_labels: bool
    has_target: bool
    digest: int


class Shard:
    def __init__(self, block: Any, number: int, options: dict[str, Any]) -> None:
        self._made_from = block, number, options
        self.data = block if isinstance(block, Dataset) else Dataset("", block)
        self.check()
        self.digest = digest(self.data.data, self.data.labels)
        if len(self.data):
            items = self.data.data
            items = items.view(Borrowed) if type(items) is np.ndarray else items  # Dask's blocks never change
            try:
                self.index = Index(
                    replace(self.data, data=items, labels=None), **options, progress=False
                ).prepare()
            except (ValueError, TypeError) as error:
                error.args = (f"In shard {number}: {error}", *error.args[1:])
                raise

    def check(self) -> None:
        """Refuse to go on if the items are mapped from a file that has changed."""
        _mapped.watch_of(self.data.data)

    def __reduce__(self) -> tuple[Any, ...]:
        self.check()
        return Shard, self._made_from

    def __sizeof__(self) -> int:
        """Report the memory, by which Dask knows to bring the queries to the shard."""
        return (told := self.index.explain()).data_bytes + told.index_bytes if len(self.data) else 0

    def summary(self) -> Summary:
        return Summary(
            len(self.data), self.data.labels is not None, self.data.target is not None, self.digest
        )

    def column(self, name: str, start: int) -> Array:
        values = getattr(self.data, name)
        return start + np.arange(len(self.data)) if values is None else values

    def head(self) -> Dataset:
        """Return what the file said, without its rows."""
        return replace(self.data, data=None, parameters=None, target=None, labels=None)

    def items(self, places: Array | slice) -> Any:
        return rows_of(self.data.data, places)

    def search(
        self, start: int, queries: Any, question: Question, where: Array | None, first: Matches | None
    ) -> Matches:
        # Not a task of its own, which would wait behind some long search while this worker idles.
        question = question if first is None else question.bounded_by(first)
        if question.k is None:
            found = self.index.range(
                queries, question.radii, inclusive=question.inclusive, where=where, recall=question.recall
            )
        else:
            found = self.index.knn(
                queries, question.k, max_distance=question.radii, where=where, recall=question.recall
            )
        return replace(found, indices=found.indices + start, labels=None, query_labels=None)

    def count(self, queries: Any, question: Question, where: Array | None) -> Array:
        return self.index.count(queries, question.radii, inclusive=question.inclusive, where=where)

    def prepare(self, recall: float, k: int) -> None:
        self.index.prepare(recall=recall, k=k)

    def graph(self, start: int, k: int, recall: float) -> Matches:
        found = self.index.knn_graph(max(k, 1), recall=recall)
        offsets = np.arange(len(found) + 1) * found.indices.shape[1]
        return Matches(
            offsets,
            found.indices.ravel() + start,
            found.distances.ravel(),
            found.evaluations,
            plan=found.plan,
            recall=found.recall,
        )

    def pairs(self, start: int, question: Question) -> Pairs:
        found = self.index.pairs(float(question.radii), inclusive=question.inclusive, recall=question.recall)
        return replace(found, left=found.left + start, right=found.right + start)

    def links(self, start: int, question: Question) -> Array:
        """Return pairs of ids that connect this shard's own groups."""
        return start + _spanning_pairs(self.index.groups(float(question.radii), inclusive=question.inclusive))

    def links_to(self, start: int, earlier: Any, earlier_start: int, question: Question) -> Array:
        """Return pairs of ids that connect the items of an earlier shard as their matches in this one do."""
        count, radius, inclusive = length(earlier), float(question.radii), question.inclusive
        most = _MOST_MATCHES * (count + len(self.data))
        try:
            pieces = list(
                self.index.range_chunks(earlier, radius, inclusive=inclusive, size=most, limit=most)
            )
        except ResultTooLargeError:  # a join of both shards' items finds their groups without the pairs
            both = joined(np.arange(count + len(self.data)), earlier, self.data.data)
            index = Index(replace(self.head(), data=both), **self._made_from[2], progress=False)
            places = _spanning_pairs(index.groups(radius, inclusive=inclusive))
            return np.where(places < count, earlier_start + places, start - count + places)
        pairs = [
            [np.int64(earlier_start + first) + rows_of_matches(found), start + found.indices]
            for first, found in pieces
        ]
        return np.concatenate(pairs, axis=1)

    def measure(self, queries: Any, rows: Array, places: Array) -> Array:
        state, batch = self.index._admit(queries)
        return state.newest.measure(batch, rows.astype(np.int32), places.astype(np.int32))


def _spanning_pairs(groups: Array) -> Array:
    """Pair each item with the first of its group, unless it is that one."""
    firsts = np.unique(groups, return_index=True)[1][groups]
    later = np.flatnonzero(firsts != np.arange(len(groups)))
    return np.array([firsts[later], later])


def joined(order: Array, *parts: Any) -> Any:
    """Return the items of the parts, which stand end to end, in this order."""
    first = parts[0]
    if isinstance(first, Bits):
        whole: Any = Bits(np.concatenate([part.packed for part in parts]))
    elif hasattr(first, "tocsr"):
        from scipy.sparse import vstack

        whole = vstack(parts, "csr")
    else:
        whole = (
            [item for part in parts for item in part] if isinstance(first, list) else np.concatenate(parts)
        )
    return rows_of(whole, order)
