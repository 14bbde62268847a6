"""What runs on a worker. Ids in its answers are those of the whole index."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.datasets import Dataset
from uncurse.datasets.dataset import rows_of
from uncurse.search.index import Index
from uncurse.search.results import Matches, Pairs
from uncurse.spaces.arrays import Borrowed
from uncurse.spaces.packing import Bits


class Question(NamedTuple):
    k: int | None  # None for all within the radii
    radii: Array  # one for each query
    inclusive: bool = True

    def about(self, rows: slice) -> "Question":
        return self._replace(radii=self.radii[rows] if self.radii.ndim else self.radii)

    def bounded_by(self, found: Matches) -> "Question":
        """A query with k answers from one shard wants nothing further away from another."""
        radii, is_full = np.full(len(found), self.radii, np.float64), np.diff(found.offsets) == self.k
        radii[is_full] = found.distances[found.offsets[1:][is_full] - 1]
        return self._replace(radii=radii)


class Shard:
    def __init__(self, block: Any, number: int, options: dict[str, Any]) -> None:
        self._made_from = block, number, options
        self.data = block if isinstance(block, Dataset) else Dataset("", block)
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

    def __reduce__(self) -> tuple[Any, ...]:
        return Shard, self._made_from

    def __sizeof__(self) -> int:
        """By this, Dask knows to bring the queries to the shard."""
        return (told := self.index.explain()).data_bytes + told.index_bytes if len(self.data) else 0

    def summary(self) -> tuple[int, bool, bool]:
        return len(self.data), self.data.labels is not None, self.data.target is not None

    def column(self, name: str, start: int) -> Array:
        values = getattr(self.data, name)
        return start + np.arange(len(self.data)) if values is None else values

    def head(self) -> Dataset:
        """What the file said, without its rows."""
        return replace(self.data, data=None, parameters=None, target=None, labels=None)

    def items(self, places: Array | slice) -> Any:
        return rows_of(self.data.data, places)

    def search(
        self, start: int, queries: Any, question: Question, where: Array | None, first: Matches | None
    ) -> Matches:
        # Not a task of its own, which would wait behind some long search while this worker idles.
        question = question if first is None else question.bounded_by(first)
        if question.k is None:
            found = self.index.range(queries, question.radii, inclusive=question.inclusive, where=where)
        else:
            found = self.index.knn(queries, question.k, max_distance=question.radii, where=where)
        return Matches(found.offsets, found.indices + start, found.distances, found.evaluations)

    def count(self, queries: Any, question: Question, where: Array | None) -> Array:
        return self.index.count(queries, question.radii, inclusive=question.inclusive, where=where)

    def graph(self, start: int, k: int) -> Matches:
        found = self.index.knn_graph(max(k, 1))
        offsets = np.arange(len(found) + 1) * found.indices.shape[1]
        return Matches(offsets, found.indices.ravel() + start, found.distances.ravel(), found.evaluations)

    def pairs(self, start: int, question: Question) -> Pairs:
        found = self.index.pairs(float(question.radii), inclusive=question.inclusive)
        return replace(found, left=found.left + start, right=found.right + start)

    def measure(self, queries: Any, rows: Array, places: Array) -> Array:
        space = self.index._state.newest
        return space.measure(space.admit(queries, Team(1)), rows.astype(np.int32), places.astype(np.int32))


def joined(order: Array, *parts: Any) -> Any:
    """The items of the parts, which stand end to end, in this order."""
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
