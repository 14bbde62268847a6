"""An `Index`'s searches among its own items. Each checks its arguments, and names the answer."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from uncurse._native import Array
from uncurse.search import arguments
from uncurse.search.api import chunks, excluding, joins, spanning
from uncurse.search.api.limits import check_size
from uncurse.search.api.searchable import Searchable
from uncurse.search.results import Matches, Neighbors, Pairs, named
from uncurse.search.store.snapshot import Snapshot
from uncurse.search.tree import SpanningTree


class SelfJoins(Searchable):
    def knn_graph(
        self,
        k: int = 10,
        *,
        ids: ArrayLike | None = None,
        recall: float = 1,
        exclude_same: ArrayLike | None = None,
        exclude_within: int | None = None,
    ) -> Neighbors:
        """Find the k nearest other items of every item.

        An item is left out of its own row by its id, so its duplicates stay in.

        Args:
            k: How many to find. If some item has fewer to choose from, every row is that short.
            ids: Only the rows of these items are made, in this order.
            recall: As for `knn`.
            exclude_same: A group for each id, such as its batch, patient or fold. An item then finds only
                items of other groups. A pandas Series is aligned by label.
            exclude_within: An item finds none whose id is within so many of its own: Theiler's window,
                for rows that follow a trajectory.

        Returns:
            `Neighbors`, whose `query_ids` say which item each row belongs to.

        Raises:
            ValueError: `k` is below 1, or an id is not that of an item.
            ResultTooLargeError: The answer would pass `max_results`.

        Example:
            >>> import uncurse
            >>> uncurse.Index([0, 1, 5]).knn_graph(k=1).indices.tolist()
            [[1], [0], [1]]
        """
        k, graph_of = _graph_maker(state := self._whole(), k, recall, exclude_same, exclude_within)
        places = None if ids is None else state.places_of(arguments.item_ids(ids, state.next_id))
        rows = state.size if places is None else len(places)
        check_size(rows * k, self._max_results, "Use knn_graph_chunks() to get it in pieces")
        return self._checked(named(graph_of(places), state.labels.values, state.labels.values))

    def pairs(self, radius: float, *, inclusive: bool = True, recall: float = 1) -> Pairs:
        """Find every pair of items within a radius of each other.

        Args:
            radius: The largest distance.
            inclusive: Whether a pair exactly at the radius is found.
            recall: The share of the pairs that must be found, as for `knn`.

        Returns:
            `Pairs`, each once, with the smaller id on the left.

        Raises:
            ValueError: The radius is negative or NaN.
            ResultTooLargeError: The answer would pass `max_results`.

        Example:
            >>> import uncurse
            >>> found = uncurse.Index([0, 1, 5]).pairs(radius=2)
            >>> found.left, found.right
            (array([0]), array([1]))
        """
        state, threshold = self._join(radius, inclusive)
        found = joins.pairs(state, threshold, self._max_results, arguments.recall(recall))
        return self._checked(named(found, state.labels.values))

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
            >>> import uncurse
            >>> uncurse.Index([0, 9, 1, 2]).groups(radius=1)
            array([0, 1, 0, 0])
        """
        return self._checked(spanning.groups(*self._join(radius, inclusive)))

    def spanning_tree(self, min_samples: int = 1, *, recall: float = 1) -> SpanningTree:
        """Find the minimum spanning tree of the items, in linear memory. The distance must be symmetric.

        Args:
            min_samples: Above 1, an edge weighs its mutual reachability, as in HDBSCAN: at least the radius
                that holds so many items around either end, that end included.
            recall: Below 1, the tree is the least within a k-NN graph of that recall, and a few searches
                join the graph's parts. It may then be a little heavier than the least.

        Returns:
            A `SpanningTree`. Where edges tie, it is one of the least trees.

        Raises:
            ValueError: `min_samples` is more than the number of items, or the metric is "dot".

        Example:
            >>> import uncurse
            >>> tree = uncurse.Index([0, 9, 1, 3]).spanning_tree()
            >>> tree.left, tree.right, tree.distances
            (array([0, 2, 1]), array([2, 3, 3]), array([1., 2., 6.]))
        """
        whole, min_samples = self._whole(), arguments.whole_number(min_samples, "min_samples")
        if min_samples > max(whole.size, 1):
            raise ValueError(f"min_samples is {min_samples:,}, but there are only {whole.size:,} items.")
        if whole.newest.signed:
            raise ValueError(
                'An inner product is no distance, so it has no tree. Use "cosine" or "euclidean".'
            )
        check_size(whole.size * min_samples, self._max_results, "Ask for a smaller min_samples")
        edges, cores, graph = spanning.spanning_forest(whole, min_samples, arguments.recall(recall))
        ids = whole.ids().astype(np.int64)
        left, right = (ids[pick(edges.left, edges.right)] for pick in (np.minimum, np.maximum))
        labels = whole.labels.values
        return self._checked(
            SpanningTree(left, right, edges.weights, cores, ids, labels, graph.plan, graph.recall)
        )

    def range_graph(self, radius: float, *, inclusive: bool = True, recall: float = 1) -> Matches:
        """Find the other items within a radius of every item.

        Args:
            radius: The largest distance.
            inclusive: Whether an item exactly at the radius is found.
            recall: As for `range`.

        Returns:
            `Matches`, with a row for each item, in the order of `ids`.

        Raises:
            ValueError: The radius is negative or NaN.
            ResultTooLargeError: The answer would pass `max_results`.

        Example:
            >>> import uncurse
            >>> [ids.tolist() for ids, _ in uncurse.Index([0, 1, 5]).range_graph(radius=2)]
            [[1], [0], []]
        """
        state, threshold = self._join(radius, inclusive)
        found = joins.range_graph(state, threshold, self._max_results, arguments.recall(recall))
        labels = state.labels.values
        return self._checked(named(found, labels, state.ids() if labels is None else labels[state.ids()]))

    def knn_graph_chunks(
        self,
        k: int = 10,
        *,
        size: int = chunks.SIZE,
        limit: float = np.inf,
        recall: float = 1,
        exclude_same: ArrayLike | None = None,
        exclude_within: int | None = None,
    ) -> Iterator[Neighbors]:
        """Give the answer of `knn_graph` in consecutive pieces, for the items as they are now.

        Args:
            k: As for `knn_graph`.
            size: The most entries in a piece, unless k is more.
            limit: The most entries in all the pieces.
            recall: As for `knn`. It is promised for each piece.
            exclude_same: As for `knn_graph`.
            exclude_within: As for `knn_graph`.

        Returns:
            An iterator of `Neighbors`, whose `query_ids` say which item each row belongs to.

        Raises:
            ValueError: `k` or `size` is below 1.
            ResultTooLargeError: The answer would pass `limit`.

        Example:
            >>> import uncurse
            >>> [piece.indices.tolist() for piece in uncurse.Index([0, 1, 5]).knn_graph_chunks(k=1, size=2)]
            [[[1], [0]], [[1]]]
        """
        k, graph_of = _graph_maker(state := self._whole(), k, recall, exclude_same, exclude_within)
        pieces = self._watched(chunks.graph(state.size, k, self._sizes(size, limit), graph_of))
        return (named(piece, state.labels.values, state.labels.values) for piece in pieces)

    def pairs_chunks(
        self,
        radius: float,
        *,
        inclusive: bool = True,
        size: int = chunks.SIZE,
        limit: float = np.inf,
        recall: float = 1,
    ) -> Iterator[Pairs]:
        """Give the answer of `pairs` in consecutive pieces, for the items as they are now.

        Args:
            radius: As for `pairs`.
            inclusive: As for `pairs`.
            size: The most pairs in a piece, unless one item alone has more.
            limit: The most pairs in all the pieces.
            recall: As for `knn`. It is promised for each piece.

        Returns:
            An iterator of `Pairs`.

        Raises:
            ValueError: The radius is negative or NaN.
            ResultTooLargeError: The answer would pass `limit`.

        Example:
            >>> import uncurse
            >>> sum(len(piece) for piece in uncurse.Index([0, 1, 2]).pairs_chunks(radius=2, size=2))
            3
        """
        state, threshold = self._join(radius, inclusive)
        pieces = self._watched(
            chunks.pairs(state, threshold, self._sizes(size, limit), arguments.recall(recall))
        )
        return (named(piece, state.labels.values) for piece in pieces)

    def _join(self, radius: float, inclusive: bool) -> tuple[Snapshot, float]:
        state = self._whole()
        return state, arguments.join_threshold(radius, state.newest, inclusive=inclusive)


def _graph_maker(
    whole: Snapshot, k: int, recall: float, groups: Any, window: int | None
) -> tuple[int, Callable[[Array | None], Neighbors]]:
    """Check a graph's arguments. Return the length of its rows, and what makes those at some places."""
    k, recall = min(arguments.whole_number(k, "k"), max(whole.size - 1, 0)), arguments.recall(recall)
    if (exclusions := excluding.exclusions_of(whole, groups, window)) is None:
        return k, partial(joins.graph, whole, k, recall=recall)
    k = min(k, excluding.most_neighbors(exclusions))
    return k, partial(excluding.graph, whole, k, exclusions, recall=recall)
