"""The public sharded index."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Self

import dask
import numpy as np
from dask.sizeof import sizeof
from distributed import get_client
from numpy.typing import ArrayLike

from uncurse._native import Array
from uncurse.datasets import Dataset
from uncurse.datasets.dataset import length, rows_of
from uncurse.distributed import merging
from uncurse.distributed.pieces import Pieces
from uncurse.distributed.shard import Question, Shard
from uncurse.distributed.shards import Shards, blocks_of
from uncurse.search.api import arguments, searching
from uncurse.search.api.limits import MAX_RESULTS, check_size
from uncurse.search.index import Index
from uncurse.search.planning.planner import Explanation
from uncurse.search.results import connected, named

_SAMPLED = 64  # items, from which the client learns their form
_FEWEST_QUERIES, _MOST_BYTES = 256, 1 << 22  # in a block
_OF_THE_WHOLE = {
    "mahalanobis": 'Whiten the data, and use "euclidean".',
    "precomputed": "Search the matrix with an Index.",
}
Blocks = list[tuple[slice, Any]]  # the numbers of some queries, and their future


class ShardedIndex:
    """One `Index` for each shard, built and kept on the workers. Answers are exactly those of one machine.

    The methods are those of `Index`. Graphs, pairs, and the answers to a Dask collection of queries are
    `Pieces`, which stay on the workers.

    Args:
        data: A Dask array or bag, whose blocks are the shards; or a path that every worker can `read`.
        client: By default, the current one.
        shards: For a path; by default, one for each of the workers' threads.
        read_options: For a path, the arguments of `read`.
        workers: Threads for each shard's search. Dask's own threads search several shards at once.
        options: Those of `Index`, such as `metric_params` and `method`.
    """

    def __init__(
        self,
        data: Any,
        metric: str | Callable[..., Any] | None = None,
        *,
        client: Any = None,
        shards: int | None = None,
        read_options: Mapping[str, Any] | None = None,
        workers: int = 1,
        max_results: int = MAX_RESULTS,
        **options: Any,
    ) -> None:
        if isinstance(metric, str) and metric in _OF_THE_WHOLE:
            raise ValueError(f"No shard can apply {metric} by itself. {_OF_THE_WHOLE[metric]}")
        if "labels" in options or np.ndim(options.get("pivots", 0)):
            raise ValueError(
                "A sharded index takes no labels and no ids of pivots. A file's id column names its items."
            )
        count = None if shards is None else arguments.whole_number(shards, "shards")
        options |= {"metric": metric, "workers": workers, "max_results": max_results}
        client = client or get_client()
        if isinstance(data, str | os.PathLike):
            self._hold(Shards.of_file(client, os.fspath(data), count, read_options or {}, options))
        elif count is None and not read_options:
            self._hold(Shards.of_collection(client, data, options))
        else:
            raise ValueError("shards and read_options are for a path. A collection's blocks are its shards.")

    def _hold(self, shards: Shards, *, is_on_worker: bool = False) -> Self:
        self._is_on_worker = is_on_worker
        self._shards, self._limit = shards, shards.options["max_results"]
        spaced = np.unique(np.arange(_SAMPLED) * len(self) // _SAMPLED)
        head, items = shards.client.gather([shards.at(0, Shard.head), shards.items(spaced)])
        self.layout, self.notes = head.layout, head.notes
        self._metric = shards.options["metric"] or head.metric
        self._model = self._local(replace(head, data=items), "scan")
        return self

    def _local(self, items: Any, method: str = "auto") -> Index:
        """An index in this process, under the same metric."""
        parameters = self._shards.options.get("metric_params")
        return Index(items, self._metric, method, metric_params=parameters, progress=False)

    def __len__(self) -> int:
        return self._shards.starts[-1]

    def __repr__(self) -> str:
        return f"ShardedIndex({self._description})"

    @property
    def _description(self) -> str:
        return f"{len(self):,} {self._model.explain().items.partition(' ')[2]}"

    @cached_property
    def labels(self) -> Array | None:
        """A file's own ids, by id. They are brought to the client when a result first needs them."""
        return self._shards.column("labels")

    @cached_property
    def target(self) -> Array | None:
        return self._shards.column("target")

    def explain(self) -> Explanation:
        """The first shard's method, and the memory of them all."""
        shards = self._shards
        told = shards.client.gather([shards.at(each, _explain) for each in range(len(shards))])
        return replace(
            told[0],
            items=f"{self._description}, in {len(shards):,} shards",
            data_bytes=sum(each.data_bytes for each in told),
            index_bytes=sum(each.index_bytes for each in told),
        )

    def knn(
        self,
        queries: Any,
        k: int = 10,
        *,
        max_distance: ArrayLike | None = None,
        where: ArrayLike | None = None,
    ) -> Any:
        blocks, (masks, allowed) = self._blocks(queries), self._masks(where)
        k = min(arguments.whole_number(k, "k"), allowed)
        if not dask.is_dask_collection(queries):
            check_size(blocks[-1][0].stop * k, self._limit, "Pass the queries as a Dask collection")
        question = self._question(max(k, 1), np.inf if max_distance is None else max_distance, blocks)
        pieces = self._nearest(blocks, question, masks, k if max_distance is None else None)
        return self._answer(queries, pieces, is_checked=True)

    def range(
        self, queries: Any, radius: ArrayLike, *, inclusive: bool = True, where: ArrayLike | None = None
    ) -> Any:
        pieces = [
            self._shards.anywhere(merging.numbered, None, first, *parts)
            for first, parts in self._balls(self._search, queries, radius, inclusive, where)
        ]
        return self._answer(queries, pieces)

    def count(
        self, queries: Any, radius: ArrayLike, *, inclusive: bool = True, where: ArrayLike | None = None
    ) -> Any:
        balls = self._balls(self._count, queries, radius, inclusive, where)
        return self._answer(
            queries, [self._shards.anywhere(merging.total, *parts) for _, parts in balls], is_checked=True
        )

    def knn_graph(self, k: int = 10, *, ids: ArrayLike | None = None) -> Pieces:
        k, shards = min(arguments.whole_number(k, "k"), len(self) - 1), self._shards
        masks, question = [None] * len(shards), Question(k, np.array(np.inf))
        shards.locate()
        if ids is not None:
            own = arguments.item_ids(ids, len(self))
            (found,) = self._nearest(
                [(slice(0, len(own)), shards.items(own))], question._replace(k=k + 1), masks, k + 1
            )
            pieces = [shards.anywhere(searching.without_themselves, found, own)]
        else:
            asked, pieces = shards.sent(question), []
            for home, start in enumerate(shards.starts[:-1]):
                parts = self._rounds(
                    home, shards.at(home, Shard.graph, start, k), self._own(home), asked, masks
                )
                pieces.append(shards.anywhere(merging.nearest, k, start, len(self), *parts))
        return Pieces(pieces, self._limit, lambda found: named(found, self.labels, self.labels))

    def pairs(self, radius: float, *, inclusive: bool = True) -> Pieces:
        shards, pieces = self._shards, []
        arguments.single(radius)
        shards.locate()
        asked, masks = shards.sent(self._question(None, radius, [], inclusive)), [None] * len(shards)
        for home, start in enumerate(shards.starts[:-1]):
            block = self._own(home)
            later = (self._search(each, block, asked, masks) for each in range(home + 1, len(shards)))
            pieces.append(
                shards.anywhere(
                    merging.paired, start, len(self), shards.at(home, Shard.pairs, start, asked), *later
                )
            )
        return Pieces(pieces, self._limit, lambda found: named(found, self.labels))

    def groups(self, radius: float, *, inclusive: bool = True) -> Array:
        """The pairs stay on the workers, but for one piece at a time."""
        return connected(self.pairs(radius, inclusive=inclusive), len(self))

    def _relay(self, measure: Callable[[Any], Any]) -> Any:
        """Measure on a worker, so that the items sampled go there and not to the client."""
        return self._shards.from_a_worker(partial(_measured, measure))

    def _subject(self) -> Any:
        from uncurse.distributed.subject import ShardedSubject

        return ShardedSubject(self)

    def _own(self, number: int) -> Any:
        return self._shards.at(number, _all_items)

    def _nearest(
        self, blocks: Blocks, question: Question, masks: list[Any], columns: int | None
    ) -> list[Any]:
        """Each block has a home, in turn, so that all shards work in both rounds."""
        shards, pieces = self._shards, []
        for number, (rows, block) in enumerate(blocks):
            home, asked = number % len(shards), shards.sent(question.about(rows))
            parts = self._rounds(home, self._search(home, block, asked, masks), block, asked, masks)
            if columns is None:
                pieces.append(shards.anywhere(merging.numbered, question.k, rows.start, *parts))
            else:
                pieces.append(shards.anywhere(merging.nearest, columns, rows.start, len(self), *parts))
        return pieces

    def _rounds(self, home: int, first: Any, block: Any, asked: Any, masks: list[Any]) -> list[Any]:
        """Every shard's answer. The home shard's, which is the first, bounds the others."""
        return [
            first if each == home else self._search(each, block, asked, masks, first)
            for each in range(len(self._shards))
        ]

    def _search(self, number: int, block: Any, asked: Any, masks: list[Any], first: Any = None) -> Any:
        start = self._shards.starts[number]
        return self._shards.at(number, Shard.search, start, block, asked, masks[number], first)

    def _count(self, number: int, block: Any, asked: Any, masks: list[Any]) -> Any:
        return self._shards.at(number, Shard.count, block, asked, masks[number])

    def _balls(
        self,
        ask: Callable[..., Any],
        queries: Any,
        radius: ArrayLike,
        inclusive: bool,
        where: ArrayLike | None,
    ) -> Iterator[tuple[int, list[Any]]]:
        """For each block of queries: the number of its first, and every shard's answer."""
        blocks, masks = self._blocks(queries), self._masks(where)[0]
        question = self._question(None, radius, blocks, inclusive)
        for rows, block in blocks:
            asked = self._shards.sent(question.about(rows))
            yield rows.start, [ask(each, block, asked, masks) for each in range(len(self._shards))]

    def _blocks(self, queries: Any) -> Blocks:
        shards = self._shards
        shards.locate()
        if dask.is_dask_collection(queries):
            futures = shards.client.compute(blocks_of(queries))
            edges = np.cumsum([0, *shards.client.gather(shards.client.map(length, futures))]).tolist()
            return [
                (slice(*ends), each) for ends, each in zip(itertools.pairwise(edges), futures, strict=True)
            ]
        queries = queries.data if isinstance(queries, Dataset) else queries
        queries = list(queries) if isinstance(queries, Iterator) else queries
        count = self._model._admit(queries, None)[2]  # so that an error names the right row
        if count <= 1:
            return [(slice(0, count), shards.sent(queries))]
        parts = min(len(shards), -(-count // _FEWEST_QUERIES))
        parts = min(parts * (sizeof(queries) // (parts * _MOST_BYTES) + 1), count)
        runs = itertools.starmap(
            slice, itertools.pairwise(count * part // parts for part in range(parts + 1))
        )
        return [(run, shards.sent(rows_of(queries, run))) for run in runs]

    def _masks(self, where: ArrayLike | None) -> tuple[list[Any], int]:
        if where is None:
            return [None] * len(self._shards), len(self)
        mask = arguments.mask(where, len(self))
        return list(map(self._shards.sent, np.split(mask, self._shards.starts[1:-1]))), int(mask.sum())

    def _question(self, k: int | None, radius: ArrayLike, blocks: Blocks, inclusive: bool = True) -> Question:
        count = blocks[-1][0].stop if np.ndim(radius) else 1
        name = "radius" if k is None else "max_distance"
        arguments.thresholds(radius, name, count, signed=self._model._state.newest.signed)
        return Question(k, np.array(radius, np.float64), inclusive)

    def _answer(self, queries: Any, futures: list[Any], *, is_checked: bool = False) -> Any:
        def name(found: Any) -> Any:
            if isinstance(found, np.ndarray):
                return found
            is_local = not dask.is_dask_collection(queries)
            return named(
                found, self.labels, arguments.labels(None, queries, len(found)) if is_local else None
            )

        pieces = Pieces(futures, self._limit, name)
        if dask.is_dask_collection(queries):
            return pieces
        return pieces._gathered() if is_checked else pieces.compute()


def _measured(measure: Callable[[Any], Any], shards: Shards) -> Any:
    return measure(object.__new__(ShardedIndex)._hold(shards, is_on_worker=True))


def _explain(shard: Shard) -> Explanation:
    return shard.index.explain()


def _all_items(shard: Shard) -> Any:
    return shard.data.data
