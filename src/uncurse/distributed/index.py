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
from uncurse.distributed.rounds import Blocks, Rounds
from uncurse.distributed.shard import Question, Shard
from uncurse.distributed.shards import Shards, blocks_of
from uncurse.distributed.subject import ShardedSubject
from uncurse.search import arguments
from uncurse.search.api import joins
from uncurse.search.api.limits import check_size
from uncurse.search.arguments import MAX_RESULTS
from uncurse.search.engine import union_find
from uncurse.search.index import Index
from uncurse.search.plan import Explanation
from uncurse.search.results import Matches, Neighbors, named
from uncurse.search.store.labels import Column, Labels, pandas_index
from uncurse.search.store.lookup import Lookup
from uncurse.spaces.inputs import bare, unwrapped

_SAMPLED = 64  # items, from which the client learns their form
_FEWEST_QUERIES, _MOST_BYTES = 256, 1 << 22  # in a block
_OF_THE_WHOLE = {
    "mahalanobis": 'Whiten the data, and use "euclidean".',
    "gower": "Search the table with an Index.",
    "precomputed": "Search the matrix with an Index.",
}


class ShardedIndex:
    """One `Index` for each shard, built and kept on the workers. Exact answers are those of one machine.

    The methods are those of `Index`. Graphs, pairs, and the answers to a Dask collection of queries are
    `Pieces`, which stay on the workers.

    Args:
        data: A Dask array or bag, whose blocks are the shards; or a path that every worker can `read`.
        metric: As for `Index`, but not "mahalanobis", "gower" or "precomputed".
        client: The Dask client; by default, the current one.
        shards: For a path; by default, one for each of the workers' threads.
        read_options: For a path, the arguments of `read`.
        workers: Threads for each shard's search. Dask's own threads search several shards at once.
        max_results: The most entries in an answer that comes to the client.
        **options: Those of `Index`, such as `metric_params` and `method`.

    Raises:
        ValueError: The data has no items or is not valid, or an option needs the items in one place.
        TypeError: The data is neither a path nor a Dask array or bag.

    Example:
        This, and the examples of the methods, need a running `distributed.Client`.

        >>> import dask.array as da, numpy as np
        >>> ShardedIndex(da.from_array(np.eye(4), chunks=2), "cosine")
        ShardedIndex(4 vectors of 4 float64, cosine)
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
        self._model = self._local(items, "scan")
        return self

    @classmethod
    def _on_a_worker(cls, shards: Shards) -> Self:
        return object.__new__(cls)._hold(shards, is_on_worker=True)

    def _local(self, items: Any, method: str = "auto") -> Index:
        """Return an index of some items in this process, with the data's metric and its columns' names."""
        parameters = self._shards.options.get("metric_params")
        return Index(
            Dataset("", items, layout=self.layout),
            self._metric,
            method,
            metric_params=parameters,
            progress=False,
        )

    def __len__(self) -> int:
        return self._shards.starts[-1]

    def __repr__(self) -> str:
        return f"ShardedIndex({self._description})"

    @property
    def _description(self) -> str:
        return f"{len(self):,} {self._model._state.newest.kind}"

    @cached_property
    def labels(self) -> Array | None:
        """A file's own ids, by id. They are brought to the client when a result first needs them."""
        return self._shards.column("labels")

    @cached_property
    def _names(self) -> Labels:
        return Labels(len(self), None if self.labels is None else Column.of(self.labels))

    @cached_property
    def _lookup(self) -> Lookup:
        ids = np.arange(len(self))
        return Lookup(ids if self.labels is None else self.labels, ids)

    @cached_property
    def target(self) -> Array | None:
        """A file's target, by id, or None if it has none."""
        return self._shards.column("target")

    def ids_of(self, labels: Any) -> Array:
        """Find the ids of the items with these labels.

        Args:
            labels: Labels as results show them, or one label. Items without labels go by their ids.

        Returns:
            An int64 array with an id for each label.

        Raises:
            ValueError: No item has one of the labels, or several do.

        Example:
            >>> index = ShardedIndex(da.from_array(np.array([[0], [1], [5], [9]]), chunks=2))
            >>> index.ids_of([3, 0])
            array([3, 0])
        """
        return self._lookup.ids_of(labels, are_unique=True)

    def items(self, ids: ArrayLike) -> Any:
        """Bring some items to the client.

        Args:
            ids: A list of ids, or one id.

        Returns:
            The items, in the form of the data.

        Raises:
            ValueError: An id is not that of an item.

        Example:
            >>> index = ShardedIndex(da.from_array(np.array([[0], [1], [5], [9]]), chunks=2))
            >>> index.items([3, 0]).tolist()
            [[9], [0]]
        """
        self._shards.locate()
        return self._shards.items(arguments.item_ids(ids, len(self))).result()

    def prepare(self, *, recall: float = 1, k: int = 10) -> Self:
        """Build now what a recall below 1 needs. The shards are prepared for exact search from the start.

        Args:
            recall: As for `Index.prepare`.
            k: As for `Index.prepare`.

        Returns:
            The index itself.

        Example:
            >>> ShardedIndex(da.from_array(np.eye(4), chunks=2)).prepare(recall=0.9)
            ShardedIndex(4 vectors of 4 float64, euclidean)
        """
        shards, asked = self._shards, (arguments.recall(recall), arguments.whole_number(k, "k"))
        shards.locate()
        shards.client.gather([shards.at(each, Shard.prepare, *asked) for each in range(len(shards))])
        return self

    def explain(self) -> Explanation:
        """Say which filter the first shard holds, and how much memory all the shards take.

        Returns:
            An `Explanation`, which prints in words.

        Example:
            >>> index = ShardedIndex(da.from_array(np.array([[0], [1], [5], [9]]), chunks=2))
            >>> index.explain().items
            '4 vectors of 1 int64, euclidean, in 2 shards'
        """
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
        recall: float = 1,
    ) -> Neighbors | Matches | Pieces:
        """Find the k nearest items of each query.

        Args:
            queries: As for `Index.knn`, or a Dask array or bag of them.
            k: How many to find. If there are fewer items, all are found.
            max_distance: No item beyond this is found. It is one number, or one for each query.
            where: A boolean for each id; only the items that it allows are found.
            recall: As for `Index.knn`. Each shard keeps it for its own part of the answer.

        Returns:
            `Neighbors`, or `Matches` with `max_distance`. For Dask queries, `Pieces` of those.

        Raises:
            ValueError: A query is not valid, or an argument is out of range.
            ResultTooLargeError: The answer would pass `max_results`.

        Example:
            >>> index = ShardedIndex(da.from_array(np.array([[0], [1], [5], [9]]), chunks=2))
            >>> index.knn([[4]], k=2).indices
            array([[2, 1]])
        """
        blocks, (rounds, allowed) = self._blocks(queries), self._rounds(where)
        k = min(arguments.whole_number(k, "k"), allowed)
        if not dask.is_dask_collection(queries):
            check_size(blocks[-1][0].stop * k, self._limit, "Pass the queries as a Dask collection")
        question = self._question(
            max(k, 1), np.inf if max_distance is None else max_distance, queries, blocks
        )._replace(recall=arguments.recall(recall))
        pieces = rounds.nearest(blocks, question, k if max_distance is None else None)
        return self._answer(queries, pieces, is_checked=True)

    def range(
        self,
        queries: Any,
        radius: ArrayLike,
        *,
        inclusive: bool = True,
        where: ArrayLike | None = None,
        recall: float = 1,
    ) -> Matches | Pieces:
        """Find the items within a radius of each query.

        Args:
            queries: As for `Index.knn`, or a Dask array or bag of them.
            radius: The largest distance, as one number or one for each query.
            inclusive: Whether an item exactly at the radius counts.
            where: A boolean for each id; only the items that it allows are found.
            recall: As for `Index.knn`. Each shard keeps it for its own part of the answer.

        Returns:
            `Matches`; or, for a Dask collection of queries, `Pieces` of them.

        Raises:
            ValueError: A query is not valid, or an argument is out of range.
            ResultTooLargeError: The answer would pass `max_results`.

        Example:
            >>> index = ShardedIndex(da.from_array(np.array([[0], [1], [5], [9]]), chunks=2))
            >>> index.range([[3]], radius=2).indices
            array([1, 2])
        """
        pieces = [
            self._shards.anywhere(merging.numbered, None, first, *parts)
            for first, parts in self._balls(
                Rounds.search, queries, radius, inclusive, where, arguments.recall(recall)
            )
        ]
        return self._answer(queries, pieces)

    def count(
        self, queries: Any, radius: ArrayLike, *, inclusive: bool = True, where: ArrayLike | None = None
    ) -> Array | Pieces:
        """Count the items within a radius of each query.

        Args:
            queries: As for `Index.knn`, or a Dask array or bag of them.
            radius: The largest distance, as one number or one for each query.
            inclusive: Whether an item exactly at the radius counts.
            where: A boolean for each id; only the items that it allows are found.

        Returns:
            A count for each query; or, for a Dask collection of queries, `Pieces` of those.

        Raises:
            ValueError: A query is not valid, or an argument is out of range.

        Example:
            >>> index = ShardedIndex(da.from_array(np.array([[0], [1], [5], [9]]), chunks=2))
            >>> index.count([[3], [20]], radius=2)
            array([2, 0])
        """
        balls = self._balls(Rounds.count, queries, radius, inclusive, where)
        return self._answer(
            queries, [self._shards.anywhere(merging.total, *parts) for _, parts in balls], is_checked=True
        )

    def knn_graph(self, k: int = 10, *, ids: ArrayLike | None = None, recall: float = 1) -> Pieces:
        """Find the k nearest other items of every item.

        Args:
            k: How many to find. If there are fewer other items, all are found.
            ids: Only the rows of these items are made, in this order.
            recall: As for `Index.knn`. Each shard keeps it for its own part of the answer.

        Returns:
            `Pieces` of `Neighbors`, which stay on the workers.

        Raises:
            ValueError: `k` is below 1, or an id is not that of an item.

        Example:
            >>> index = ShardedIndex(da.from_array(np.array([[0], [1], [5], [9]]), chunks=2))
            >>> index.knn_graph(k=1).compute().indices.tolist()
            [[1], [0], [1], [2]]
        """
        k, shards = min(arguments.whole_number(k, "k"), len(self) - 1), self._shards
        rounds, question = Rounds(shards), Question(k, np.array(np.inf), recall=arguments.recall(recall))
        shards.locate()
        if ids is not None:
            own = arguments.item_ids(ids, len(self))
            # Each item finds itself, which is no part of its recall.
            question = question._replace(k=k + 1, recall=(k * question.recall + 1) / (k + 1))
            (found,) = rounds.nearest([(slice(0, len(own)), shards.items(own))], question, k + 1)
            pieces = [shards.anywhere(joins.without_themselves, found, own)]
        else:
            asked, pieces = shards.sent(question), []
            for lead, start in enumerate(shards.starts[:-1]):
                first = shards.at(lead, Shard.graph, start, k, question.recall)
                parts = rounds.after_lead(lead, first, self._own(lead), asked)
                pieces.append(shards.anywhere(merging.nearest, k, start, len(self), *parts))
        return Pieces(pieces, self._limit, lambda found: named(found, self.labels, self.labels))

    def pairs(self, radius: float, *, inclusive: bool = True, recall: float = 1) -> Pieces:
        """Find every pair of items within a radius of each other.

        Args:
            radius: The largest distance.
            inclusive: Whether a pair exactly at the radius is found.
            recall: As for `Index.knn`. Each shard keeps it for its own part of the answer.

        Returns:
            `Pieces` of `Pairs`, which stay on the workers.

        Raises:
            ValueError: The radius is negative or NaN.

        Example:
            >>> index = ShardedIndex(da.from_array(np.array([[0], [1], [5], [9]]), chunks=2))
            >>> index.pairs(radius=4).compute().right
            array([1, 2, 3])
        """
        shards, pieces = self._shards, []
        asked, rounds = self._join_question(radius, inclusive, arguments.recall(recall)), Rounds(shards)
        for lead, start in enumerate(shards.starts[:-1]):
            block = self._own(lead)
            later = (rounds.search(each, block, asked) for each in range(lead + 1, len(shards)))
            pieces.append(
                shards.anywhere(
                    merging.paired, start, len(self), shards.at(lead, Shard.pairs, start, asked), *later
                )
            )
        return Pieces(pieces, self._limit, lambda found: named(found, self.labels))

    def groups(self, radius: float, *, inclusive: bool = True) -> Array:
        """Group the items that a chain of pairs within a radius connects, without holding the pairs.

        Args:
            radius: The largest distance of a pair.
            inclusive: Whether a pair exactly at the radius connects.

        Returns:
            A group's number for each id. They count from 0, in the order of each group's first item.

        Raises:
            ValueError: The radius is negative or NaN.

        Example:
            >>> index = ShardedIndex(da.from_array(np.array([[0], [1], [5], [9]]), chunks=2))
            >>> index.groups(radius=1)
            array([0, 0, 1, 2])
        """
        shards, asked, links = self._shards, self._join_question(radius, inclusive), []
        for number, start in enumerate(shards.starts[:-1]):
            links.append(shards.at(number, Shard.links, start, asked))
            block = self._own(number)
            for later in range(number + 1, len(shards)):
                links.append(shards.at(later, Shard.links_to, shards.starts[later], block, start, asked))
        parents = union_find.unlinked(len(self))
        while links:
            union_find.link(parents, *links.pop(0).result())
        return union_find.labelled(parents)

    def _join_question(self, radius: float, inclusive: bool, recall: float = 1) -> Any:
        arguments.join_threshold(radius, self._model._state.newest, inclusive=inclusive)
        self._shards.locate()
        return self._shards.sent(Question(None, np.array(radius, np.float64), inclusive, recall))

    def _relay(self, measure: Callable[[Any], Any]) -> Any:
        """Measure on a worker, so that the items sampled go there and not to the client."""
        return self._shards.from_a_worker(partial(_measured, measure))

    def _subject(self) -> ShardedSubject:
        return ShardedSubject(self)

    def _own(self, number: int) -> Any:
        return self._shards.at(number, _all_items)

    def _balls(
        self,
        ask: Callable[..., Any],
        queries: Any,
        radius: ArrayLike,
        inclusive: bool,
        where: ArrayLike | None,
        recall: float = 1,
    ) -> Iterator[tuple[int, list[Any]]]:
        """Yield, for each block of queries, the number of its first, and every shard's answer."""
        blocks, rounds = self._blocks(queries), self._rounds(where)[0]
        question = self._question(None, radius, queries, blocks, inclusive)._replace(recall=recall)
        for rows, block in blocks:
            asked = self._shards.sent(question.about(rows))
            yield rows.start, [ask(rounds, each, block, asked) for each in range(len(self._shards))]

    def _blocks(self, queries: Any) -> Blocks:
        shards = self._shards
        shards.locate()
        if dask.is_dask_collection(queries):
            futures = shards.client.compute(blocks_of(queries))
            edges = np.cumsum([0, *shards.client.gather(shards.client.map(length, futures))]).tolist()
            return [
                (slice(*ends), each) for ends, each in zip(itertools.pairwise(edges), futures, strict=True)
            ]
        # They are admitted whole, so that an error names the right row.
        state, batch = self._model._admit(queries := unwrapped(queries))
        count = state.newest.size(batch)
        if count <= 1:
            return [(slice(0, count), shards.sent(queries))]
        parts = min(len(shards), -(-count // _FEWEST_QUERIES))
        parts = min(parts * (sizeof(bare(queries)) // (parts * _MOST_BYTES) + 1), count)
        runs = itertools.starmap(
            slice, itertools.pairwise(count * part // parts for part in range(parts + 1))
        )
        return [
            (run, shards.sent(queries.part(run) if isinstance(queries, Dataset) else rows_of(queries, run)))
            for run in runs
        ]

    def _rounds(self, where: ArrayLike | None) -> tuple[Rounds, int]:
        """Return the rounds of a search among the items that `where` allows, and how many those are."""
        shards = self._shards
        if where is None:
            return Rounds(shards), len(self)
        names = Labels(len(self)) if pandas_index(where) is None else self._names
        mask = names.mask(where, lambda: np.arange(len(self)))
        return Rounds(shards, list(map(shards.sent, np.split(mask, shards.starts[1:-1])))), int(mask.sum())

    def _question(
        self, k: int | None, radius: ArrayLike, queries: Any, blocks: Blocks, inclusive: bool = True
    ) -> Question:
        count = blocks[-1][0].stop if np.ndim(radius) else 1
        name = "radius" if k is None else "max_distance"
        radius = radius if pandas_index(radius) is None else Labels.of(queries, count).one_each(radius, name)
        arguments.thresholds(radius, name, count, self._model._state.newest)
        return Question(k, np.array(radius, np.float64), inclusive)

    def _answer(self, queries: Any, futures: list[Any], *, is_checked: bool = False) -> Any:
        def name(found: Any) -> Any:
            if isinstance(found, np.ndarray):
                return found
            is_local = not dask.is_dask_collection(queries)
            return named(
                found, self.labels, Labels.of(unwrapped(queries), len(found)).values if is_local else None
            )

        pieces = Pieces(futures, self._limit, name)
        if dask.is_dask_collection(queries):
            return pieces
        return pieces._gathered() if is_checked else pieces.compute()


def _measured(measure: Callable[[Any], Any], shards: Shards) -> Any:
    return measure(ShardedIndex._on_a_worker(shards))


def _explain(shard: Shard) -> Explanation:
    return shard.index.explain()


def _all_items(shard: Shard) -> Any:
    return shard.data.data
