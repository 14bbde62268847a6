"""A sharded index as the measures see it. Searches cover every shard; only samples reach this worker."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse.distributed.shard import Shard
from uncurse.measures.subject import Subject
from uncurse.search.results import Matches, Neighbors
from uncurse.search.store.labels import Labels

_MOST_FETCHED, _MOST_FETCHED_BYTES = 20_000, 1 << 27
_CENTERS_AT_ONCE = 256


class ShardedSubject(Subject):
    """Its `space` holds a few items, and tells only their form and their metric."""

    def __init__(self, index: Any) -> None:
        """`index` is a `ShardedIndex`."""
        super().__init__(index._model)
        self._sharded, self._shards = index, index._shards
        self.index = index

    def __len__(self) -> int:
        return len(self._sharded)

    @property
    def description(self) -> str:
        return self._sharded._description

    @property
    def labels(self) -> Labels:
        return self._sharded._names

    def names(self, given: Any) -> Array | None:
        return self._sharded.labels if given is None else super().names(given)

    def subset(self, ids: Array) -> Subject:
        if len(ids) <= min(_MOST_FETCHED, _MOST_FETCHED_BYTES * len(self.space) / max(self.space.nbytes, 1)):
            return self.here(ids)
        if len(ids) == len(self):
            return self
        return ShardedSubject(self._sharded._on_a_worker(self._shards.subset(ids)))

    def excluding(self, groups: Any, window: int | None) -> Subject:
        if groups is not None or window is not None:
            raise ValueError("A sharded index takes neither exclude_same nor exclude_within.")
        return self

    def rows(self, ids: Array | slice) -> Any:
        self.require_coordinates("This")
        ids = np.arange(*ids.indices(len(self))) if isinstance(ids, slice) else ids
        return self.here(ids).rows(slice(None))

    def here(self, ids: Array) -> Subject:
        return Subject(self._sharded._local(self._items(ids)))

    def _items(self, ids: Array) -> Any:
        return self._shards.items(ids).result()

    def _graph(self, k: int, centers: Array | None, recall: float) -> Neighbors:
        return self._sharded.knn_graph(k, ids=centers, recall=recall).compute()

    def _neighbors_in(self, part: Subject, centers: Array, k: int) -> Neighbors:
        return part.index.knn(self._items(centers), k)

    def _matches(self, centers: Array, limits: Array) -> Iterator[tuple[int, Matches]]:
        for first in range(0, len(centers), _CENTERS_AT_ONCE):
            some = slice(first, first + _CENTERS_AT_ONCE)
            yield first, self._sharded.range(self._items(centers[some]), limits[some])

    def _count(self, centers: Array, limits: Array) -> Array:
        return self._sharded.count(self._items(centers), limits)

    def _measure(self, rows: Array, ids: Array) -> Array:
        shards, distances, pending = self._shards, np.empty(len(ids)), []
        for number, some, places in shards.split(ids):
            for start in range(0, len(some), 1 << 19):  # Dask warns of larger messages
                run = slice(start, start + (1 << 19))
                others, back = np.unique(rows[some[run]], return_inverse=True)
                pending.append(
                    (
                        some[run],
                        shards.at(
                            number, Shard.measure, shards.items(others), back.astype(np.int32), places[run]
                        ),
                    )
                )
        for some, future in pending:
            distances[some] = future.result()
        return distances
