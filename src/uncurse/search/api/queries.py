"""An `Index`'s searches for queries. Each checks its arguments, makes a request, and names the answer."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from uncurse import _mapped
from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.search import arguments
from uncurse.search.api import chunks, promise, searching
from uncurse.search.api.limits import check_size
from uncurse.search.api.searchable import Searchable
from uncurse.search.planning.machine import MACHINE
from uncurse.search.planning.request import Kind, Request
from uncurse.search.results import Matches, Neighbors, named
from uncurse.search.store.labels import Labels, pandas_index
from uncurse.search.store.snapshot import Snapshot
from uncurse.spaces.arrays import with_column_names
from uncurse.spaces.base import QUERIES, NotBitsError
from uncurse.spaces.inputs import bare, unwrapped


class Queries(Searchable):
    @overload
    def knn(
        self,
        queries: Any,
        k: int = 10,
        *,
        max_distance: None = None,
        where: ArrayLike | None = None,
        recall: float = 1,
    ) -> Neighbors: ...

    @overload
    def knn(
        self,
        queries: Any,
        k: int = 10,
        *,
        max_distance: ArrayLike,
        where: ArrayLike | None = None,
        recall: float = 1,
    ) -> Matches: ...

    def knn(
        self,
        queries: Any,
        k: int = 10,
        *,
        max_distance: ArrayLike | None = None,
        where: ArrayLike | None = None,
        recall: float = 1,
    ) -> Neighbors | Matches:
        """Find the k nearest items of each query.

        Args:
            queries: Items of the same kind as the data. A lone vector or string is a batch of one.
            k: How many to find. If there are fewer items, all are found.
            max_distance: No item beyond this is found. It is one number, or one for each query.
            where: A boolean for each id; only the items that it allows are found. A pandas Series is
                aligned by label.
            recall: The share of the true neighbours that must be found, over the queries asked. Below 1 the
                search may be approximate and much quicker. Distances are still the true ones, and the
                result's `recall` says what was reached.

        Returns:
            `Neighbors`, with k columns. With `max_distance`, `Matches`, with at most k for each query.

        Raises:
            ValueError: A query holds NaN or has the wrong shape, or an argument is out of range.
            ResultTooLargeError: The answer would pass `max_results`.

        Example:
            >>> import uncurse
            >>> hits = uncurse.Index([[0, 0], [3, 4], [6, 8]]).knn([[3, 5]], k=2)
            >>> hits.indices, hits.distances.round(2)
            (array([[1, 2]]), array([[1.  , 4.24]]))
        """
        if where is None and self._treatment is None:
            lone: Neighbors | Matches | None = None
            if type(recall) is float and 0 < recall < 1 and max_distance is None:
                lone = self._lone.approximate_knn(
                    self._settled(is_lone=True, is_approximate=True), queries, k, recall
                )
            elif (state := self._exact_for_lone(recall)) is not None:
                lone = self._lone.knn(state, queries, k, max_distance)
            if lone is not None:
                return self._checked(lone)
        state, request, names = self._request("knn", queries, where, max_distance, k=k, recall=recall)
        check_size(request.size * (request.k or 0), self._max_results, "Use knn_chunks() to get it in pieces")
        if max_distance is None:
            return self._checked(named(promise.neighbors(state, request), state.labels.values, names))
        return self._checked(named(promise.matches(state, request), state.labels.values, names))

    def range(
        self,
        queries: Any,
        radius: ArrayLike,
        *,
        inclusive: bool = True,
        where: ArrayLike | None = None,
        recall: float = 1,
    ) -> Matches:
        """Find the items within a radius of each query.

        Args:
            queries: As for `knn`.
            radius: The largest distance, as one number or one for each query.
            inclusive: Whether an item exactly at the radius is found.
            where: As for `knn`.
            recall: The share of all the queries' matches that must be found, as for `knn`.

        Returns:
            The `Matches` of each query, nearest first.

        Raises:
            ValueError: A query is not valid, or a radius is negative or NaN.
            ResultTooLargeError: The answer would pass `max_results`.

        Example:
            >>> import uncurse
            >>> uncurse.Index(["cat", "cart", "dog"]).range("cast", radius=1)[0]
            (array([0, 1]), array([1., 1.]))
        """
        if where is None and self._treatment is None and (state := self._exact_for_lone(recall)) is not None:
            lone = self._lone.range(state, queries, radius, inclusive)
            if lone is not None:
                return self._checked(lone)
        state, request, names = self._request(
            "range", queries, where, radius, inclusive=inclusive, recall=recall
        )
        return self._checked(named(promise.matches(state, request), state.labels.values, names))

    def count(
        self, queries: Any, radius: ArrayLike, *, inclusive: bool = True, where: ArrayLike | None = None
    ) -> Array:
        """Count the items within a radius of each query, without holding them.

        Args:
            queries: As for `knn`.
            radius: The largest distance, as one number or one for each query.
            inclusive: Whether an item exactly at the radius counts.
            where: As for `knn`.

        Returns:
            An int64 array with a count for each query.

        Raises:
            ValueError: A query is not valid, or a radius is negative or NaN.

        Example:
            >>> import uncurse
            >>> uncurse.Index([1, 2, 3, 10]).count([2, 9], radius=1)
            array([3, 1])
        """
        if where is None and self._treatment is None:
            lone = self._lone.count(self._settled(is_lone=True), queries, radius, inclusive)
            if lone is not None:
                return self._checked(lone)
        state, request, _ = self._request("count", queries, where, radius, inclusive=inclusive)
        return self._checked(searching.count(state, request))

    def knn_chunks(
        self,
        queries: Any,
        k: int = 10,
        *,
        where: ArrayLike | None = None,
        size: int = chunks.SIZE,
        limit: float = np.inf,
        recall: float = 1,
    ) -> Iterator[Neighbors]:
        """Give the answer of `knn` in consecutive pieces, for the queries and the items as they are now.

        Args:
            queries: As for `knn`.
            k: As for `knn`.
            where: As for `knn`.
            size: The most entries in a piece, unless one query alone has more.
            limit: The most entries in all the pieces.
            recall: As for `knn`. It is promised for each piece.

        Returns:
            An iterator of `Neighbors`, whose `query_ids` number their queries.

        Raises:
            ValueError: As for `knn`.
            ResultTooLargeError: The answer would pass `limit`.

        Example:
            >>> import uncurse
            >>> index = uncurse.Index([0, 5])
            >>> [piece.query_ids.tolist() for piece in index.knn_chunks([1, 2, 4], k=1, size=2)]
            [[0, 1], [2]]
        """
        state, request, names = self._request("knn", queries, where, None, k=k, recall=recall, is_lazy=True)
        pieces = self._watched(chunks.neighbors(state, request, self._sizes(size, limit)), queries)
        return (named(piece, state.labels.values, names) for piece in pieces)

    def range_chunks(
        self,
        queries: Any,
        radius: ArrayLike,
        *,
        inclusive: bool = True,
        where: ArrayLike | None = None,
        size: int = chunks.SIZE,
        limit: float = np.inf,
        recall: float = 1,
    ) -> Iterator[tuple[int, Matches]]:
        """Give the answer of `range` in consecutive pieces, for the queries and the items as they are now.

        Args:
            queries: As for `range`.
            radius: As for `range`.
            inclusive: As for `range`.
            where: As for `range`.
            size: The most entries in a piece, unless one query alone has more.
            limit: The most entries in all the pieces.
            recall: As for `knn`. It is promised for each piece.

        Returns:
            An iterator of pairs: the number of a piece's first query, and the `Matches` from there on.

        Raises:
            ValueError: As for `range`.
            ResultTooLargeError: The answer would pass `limit`.

        Example:
            >>> import uncurse
            >>> [first for first, _ in uncurse.Index([0, 5]).range_chunks([1, 2, 4], radius=9, size=4)]
            [0, 2]
        """
        state, request, names = self._request(
            "range", queries, where, radius, inclusive=inclusive, recall=recall, is_lazy=True
        )
        names = np.arange(request.size) if names is None else names
        pieces = self._watched(chunks.matches(state, request, self._sizes(size, limit)), queries)
        return (
            (first, named(piece, state.labels.values, names[first : first + len(piece)]))
            for first, piece in pieces
        )

    def _exact_for_lone(self, recall: Any) -> Snapshot | None:
        """Return the items to search, if a lone query's answer is to be exact without more ado."""
        state = self._settled(is_lone=True)
        if (type(recall) is int and recall == 1) or arguments.recall(recall) == 1:
            return state
        return None if state.segments[0].approximator.may_pay else state

    def _admit(self, queries: Any) -> tuple[Snapshot, Any]:
        """Return the items to search, and the queries as a batch of their space."""
        state, team = self._settled(), Team(self._threads)
        _mapped.watch_of(bare(queries := with_column_names(queries)))
        queries = self._treated(queries, QUERIES)
        try:
            return state, state.newest.admit(queries, team)
        except NotBitsError:
            state = state.widened(team)
        return state, state.newest.admit(queries, team)

    def _request(
        self,
        kind: Kind,
        queries: Any,
        where: Any,
        radius: Any,
        *,
        k: Any = None,
        inclusive: bool = True,
        recall: float = 1,
        is_lazy: bool = False,
    ) -> tuple[Snapshot, Request, Array | None]:
        """Return the items that the mask allows, what is asked of them, and the queries' labels."""
        state, batch = self._admit(queries := unwrapped(queries))
        space, radii = state.newest, None
        names = Labels.of(queries, size := space.size(batch))
        if len(state.segments) > 1:
            self._overhead += size * MACHINE.query
        if is_lazy and _mapped.watch_of(bare(queries)) is None:  # the caller may change its array meanwhile
            batch = space.take(batch, np.arange(size))
        if kind != "knn" or radius is not None:
            name = "max_distance" if kind == "knn" else "radius"
            radius = radius if pandas_index(radius) is None else names.one_each(radius, name)
            radii = arguments.thresholds(radius, name, size, space, inclusive=inclusive)
        k = arguments.whole_number(k, "k") if kind == "knn" else None
        mask = None if where is None else state.labels.mask(where, state.ids)
        return *searching.narrowed(
            state,
            Request(kind, batch, size, k, radii, mask, self._max_results, recall=arguments.recall(recall)),
        ), names.values
