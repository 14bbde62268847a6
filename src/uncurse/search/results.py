"""What searches return."""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from uncurse._native import Array
from uncurse.search.engine import union_find

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix


class ResultTooLargeError(ValueError):
    """The answer would have more entries than the index's `max_results`."""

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
        """These rows of it."""

    def to_frame(self) -> Any:
        """A pandas frame with the columns query, rank, neighbor and distance; or left, right and distance."""
        import pandas

        return pandas.DataFrame(self.columns(np.arange(self.entries)))


def _names(labels: Array | None, ids: Array) -> Array:
    return ids if labels is None else labels[ids]


@dataclass(frozen=True, repr=False, eq=False)
class Neighbors(Table):
    """The k nearest items of each query, ordered by distance and then by id."""

    indices: Array  # int64, (queries, k)
    distances: Array  # float64, (queries, k)
    evaluations: Array  # full distance computations, per query
    query_ids: Array  # the item that each row belongs to in a graph; otherwise 0, 1, 2, …
    n_items: int  # the ids given so far, those of removed items included
    labels: Array | None = None  # of the items, by id
    query_labels: Array | None = None  # by row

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
        """Distances as a queries × items matrix: rows ascend by distance, and zeros stay explicit."""
        from scipy.sparse import csr_matrix

        offsets = np.arange(len(self) + 1) * self.indices.shape[1]
        entries = (self.distances.ravel(), self.indices.ravel(), offsets)
        return csr_matrix(entries, shape=(len(self), self.n_items), copy=True)


@dataclass(frozen=True, repr=False, eq=False)
class Matches(Table):
    """Any number of items for each query: those of query i are at `offsets[i]:offsets[i + 1]`.

    `matches[i]` gives their ids and distances, ordered by distance and then by id.
    """

    offsets: Array  # int64, (queries + 1,)
    indices: Array  # int64
    distances: Array  # float64
    evaluations: Array  # full distance computations, per query
    labels: Array | None = None  # of the items, by id
    query_labels: Array | None = None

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
    """Pairs of items, each once with `left < right`, ordered by left and then by right."""

    left: Array  # int64
    right: Array  # int64
    distances: Array  # float64
    evaluations: int  # full distance computations, in all
    n_items: int  # the ids given so far, those of removed items included
    labels: Array | None = None  # by id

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
        """A label for each item, shared by those that a chain of pairs connects.

        Labels count from 0, in the order of each group's first item; an unpaired item has its own.
        """
        return connected([self], self.n_items)


def connected(pieces: Iterable[Pairs], items: int) -> Array:
    parents = union_find.unlinked(items)
    for pairs in pieces:
        union_find.link(parents, pairs.left, pairs.right)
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


Result = TypeVar("Result", Neighbors, Matches, Pairs)


def named(found: Result, labels: Array | None, query_labels: Array | None = None) -> Result:
    """With the items' labels, and the queries', which are by `query_ids` where it has those."""
    if isinstance(found, Pairs) or query_labels is None:
        return found if labels is None else replace(found, labels=labels)
    if isinstance(found, Neighbors):
        return replace(found, labels=labels, query_labels=query_labels[found.query_ids])
    return replace(found, labels=labels, query_labels=query_labels)


def _effort(evaluations: Array) -> str:
    return f", {evaluations.mean():,.0f} evaluations a query" if len(evaluations) else ""
