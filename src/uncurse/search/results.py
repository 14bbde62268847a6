"""What searches return."""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from uncurse._native import Array
from uncurse.search.engine import union_find
from uncurse.search.plan import EXACT, NOTHING_TO_SEARCH, Plan, Recall

if TYPE_CHECKING:
    from pandas import DataFrame
    from scipy.sparse import csr_matrix


class ResultTooLargeError(ValueError):
    """The answer would have more entries than the index's `max_results`.

    Attributes:
        problem: How large the answer would be, in words.
        remedy: What to do instead.
        entries: The answer has at least this many.
    """

    def __init__(self, problem: str, remedy: str, entries: float) -> None:
        super().__init__(problem, remedy, entries)
        self.problem, self.remedy, self.entries = problem, remedy, entries

    def __str__(self) -> str:
        return f"{self.problem} {self.remedy}"


class Table(ABC):
    """A result as rows, in which queries and items go by their labels, if they have any."""

    distances: Array

    @property
    def entries(self) -> int:
        return self.distances.size

    @abstractmethod
    def columns(self, entries: Array) -> dict[str, Array]:
        """Take some rows of the table that `to_frame` gives, without pandas.

        Args:
            entries: The numbers of the rows, each below `entries`.

        Returns:
            An array for each column, by name.

        Example:
            >>> import numpy as np, uncurse
            >>> uncurse.Index([0, 5]).knn([1], k=2).columns(np.array([1]))["distance"].tolist()
            [4.0]
        """

    def to_frame(self) -> DataFrame:
        """Return the result as a pandas frame, in which items and queries go by their labels.

        Returns:
            A frame with the columns query, rank, neighbor and distance; or, for pairs, left, right and
            distance. Ranks count from 1.

        Raises:
            ImportError: pandas is not installed.

        Example:
            >>> import uncurse
            >>> uncurse.Index([1, 5], labels=["low", "high"]).knn([4], k=1).to_frame()
               query  rank neighbor  distance
            0      0     1     high       1.0
        """
        import pandas

        return pandas.DataFrame(self.columns(np.arange(self.entries)))


def _names(labels: Array | None, ids: Array) -> Array:
    return ids if labels is None else labels[ids]


@dataclass(frozen=True, repr=False, eq=False)
class Neighbors(Table):
    """The k nearest items of each query, ordered by distance and then by id.

    `hits[i]` gives the ids and the distances of query i.

    Attributes:
        indices: The ids, as an int64 array of shape (queries, k).
        distances: Their distances, as a float64 array of that shape.
        evaluations: How many full distances each query took.
        query_ids: In a graph, the item that each row belongs to; otherwise 0, 1, 2, ….
        n_items: How many ids the index has given out, those of removed items included.
        labels: The items' labels by id, or None.
        query_labels: The queries' labels by row, or None.
        plan: What ran for this call, and why.
        recall: The share of the true answer that this holds, as a `Recall`.
    """

    indices: Array
    distances: Array
    evaluations: Array
    query_ids: Array
    n_items: int
    labels: Array | None = None
    query_labels: Array | None = None
    plan: Plan = NOTHING_TO_SEARCH
    recall: Recall = EXACT

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, query: int) -> tuple[Array, Array]:
        return self.indices[query], self.distances[query]

    def __iter__(self) -> Iterator[tuple[Array, Array]]:
        return zip(self.indices, self.distances, strict=True)

    def __repr__(self) -> str:
        return f"Neighbors({len(self):,} queries, k={self.indices.shape[1]}{_effort(self.evaluations)})"

    def columns(self, entries: Array) -> dict[str, Array]:
        rows, places = np.divmod(entries, max(self.indices.shape[1], 1))
        return {
            "query": (self.query_ids if self.query_labels is None else self.query_labels)[rows],
            "rank": places + 1,
            "neighbor": _names(self.labels, self.indices[rows, places]),
            "distance": self.distances[rows, places],
        }

    def to_sparse(self) -> csr_matrix:
        """Return the distances as a sparse graph, in the form that scikit-learn takes.

        Returns:
            A CSR matrix of shape (queries, n_items). Rows ascend by distance, and zeros stay explicit.

        Example:
            >>> import uncurse
            >>> uncurse.Index([0, 1, 5]).knn_graph(k=1).to_sparse().toarray().tolist()
            [[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 4.0, 0.0]]
        """
        from scipy.sparse import csr_matrix

        offsets = np.arange(len(self) + 1) * self.indices.shape[1]
        entries = (self.distances.ravel(), self.indices.ravel(), offsets)
        return csr_matrix(entries, shape=(len(self), self.n_items), copy=True)


@dataclass(frozen=True, repr=False, eq=False)
class Matches(Table):
    """Any number of items for each query, ordered by distance and then by id.

    `matches[i]` gives the ids and the distances of query i.

    Attributes:
        offsets: The matches of query i are at `offsets[i]:offsets[i + 1]`.
        indices: The ids of all the matches, end to end, as int64.
        distances: Their distances, as float64.
        evaluations: How many full distances each query took.
        labels: The items' labels by id, or None.
        query_labels: The queries' labels by row, or None.
        plan: What ran for this call, and why.
        recall: The share of the true answer that this holds, as a `Recall`.
    """

    offsets: Array
    indices: Array
    distances: Array
    evaluations: Array
    labels: Array | None = None
    query_labels: Array | None = None
    plan: Plan = NOTHING_TO_SEARCH
    recall: Recall = EXACT

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def columns(self, entries: Array) -> dict[str, Array]:
        rows = np.searchsorted(self.offsets, entries, side="right") - 1
        return {
            "query": _names(self.query_labels, rows),
            "rank": entries - self.offsets[rows] + 1,
            "neighbor": _names(self.labels, self.indices[entries]),
            "distance": self.distances[entries],
        }

    def __getitem__(self, query: int) -> tuple[Array, Array]:
        if not -len(self) <= operator.index(query) < len(self):
            raise IndexError(f"There is no query {query} among {len(self)}.")
        start, stop = self.offsets[query % len(self) :][:2]
        return self.indices[start:stop], self.distances[start:stop]

    def __iter__(self) -> Iterator[tuple[Array, Array]]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return f"Matches({len(self):,} queries, {len(self.indices):,} matches{_effort(self.evaluations)})"


@dataclass(frozen=True, repr=False, eq=False)
class Pairs(Table):
    """Pairs of items, each once with `left < right`, ordered by left and then by right.

    Attributes:
        left: The smaller id of each pair, as int64.
        right: The larger one.
        distances: Their distance, as float64.
        evaluations: How many full distances it took to find them all.
        n_items: How many ids the index has given out, those of removed items included.
        labels: The items' labels by id, or None.
        plan: What ran for this call, and why.
        recall: The share of the true answer that this holds, as a `Recall`.
    """

    left: Array
    right: Array
    distances: Array
    evaluations: int
    n_items: int
    labels: Array | None = None
    plan: Plan = NOTHING_TO_SEARCH
    recall: Recall = EXACT

    def __len__(self) -> int:
        return len(self.left)

    def __repr__(self) -> str:
        return f"Pairs({len(self):,} pairs among {self.n_items:,} items, {self.evaluations:,} evaluations)"

    def columns(self, entries: Array) -> dict[str, Array]:
        ends = {"left": self.left[entries], "right": self.right[entries]}
        return {end: _names(self.labels, ids) for end, ids in ends.items()} | {
            "distance": self.distances[entries]
        }

    def groups(self) -> Array:
        """Group the items that a chain of pairs connects.

        Returns:
            A group's number for each id. They count from 0, in the order of each group's first item. An
            item in no pair has a group of its own.

        Example:
            >>> import uncurse
            >>> uncurse.Index([0, 9, 1, 2]).pairs(radius=1).groups()
            array([0, 1, 0, 0])
        """
        parents = union_find.unlinked(self.n_items)
        union_find.link(parents, self.left, self.right)
        return union_find.labelled(parents)


class Groups(Table):
    """A row for each of the items `ids`, with its group."""

    def __init__(self, groups_by_id: Array, ids: Array, labels: Array | None) -> None:
        self._ids, self._labels = ids, labels
        _, self._groups, self._sizes = np.unique(groups_by_id[ids], return_inverse=True, return_counts=True)

    @property
    def entries(self) -> int:
        return len(self._ids)

    def columns(self, entries: Array) -> dict[str, Array]:
        groups = self._groups[entries]
        return {
            "item": _names(self._labels, self._ids[entries]),
            "group": groups,
            "size": self._sizes[groups],
        }


def named[Result: (Neighbors, Matches, Pairs)](
    found: Result, labels: Array | None, query_labels: Array | None = None
) -> Result:
    """Attach the items' labels, and the queries', which go by `query_ids` where the result has those."""
    if isinstance(found, Pairs) or query_labels is None:
        return found if labels is None else replace(found, labels=labels)
    if isinstance(found, Neighbors):
        return replace(found, labels=labels, query_labels=query_labels[found.query_ids])
    return replace(found, labels=labels, query_labels=query_labels)


def _effort(evaluations: Array) -> str:
    return f", {evaluations.mean():,.0f} evaluations a query" if len(evaluations) else ""
