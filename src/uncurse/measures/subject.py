"""The distances and neighbours of the data under measurement, with any exclusions applied."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.datasets.dataset import Dataset, Layout
from uncurse.measures.items import Items, NotApplicableError
from uncurse.search.api import chunks, excluding, joins, searching
from uncurse.search.engine.exclusions import TIME, Exclusions
from uncurse.search.engine.job import measure_together
from uncurse.search.index import Index
from uncurse.search.planning.request import Kind, Request
from uncurse.search.results import Matches, Neighbors
from uncurse.spaces.arrays import Borrowed
from uncurse.spaces.base import DataWarning, Space
from uncurse.spaces.inputs import unwrapped
from uncurse.spaces.registry import make_space
from uncurse.spaces.sparse.space import SparseRows
from uncurse.spaces.tables.space import TableRows

__all__ = ["Graph", "MetricChoice", "NotApplicableError", "Subject"]

MetricChoice = str | Callable[..., Any] | None

_FEWEST_PERMITTED = 32
_COSTLY = 2000  # nanoseconds
_MATCHES_AT_ONCE = 1 << 21
_FULL = 1 / 16  # of a sparse matrix. Dense float32 then takes at most five times the memory.
_FEWEST_MADE_DENSE, _MOST_MADE_DENSE = 1 << 20, 1 << 28  # values
_MOST_COPIED = 1 << 28  # bytes; a copy may be narrower, and so quicker to search


class Graph(NamedTuple):
    """The nearest other items of some items, nearest first."""

    centers: Array
    ids: Array
    distances: Array

    def first(self, k: int) -> Graph:
        return Graph(self.centers, self.ids[:, :k], self.distances[:, :k])


class Subject(Items):
    """Items and their distances. These are always in the true metric: chords, under cosine."""

    exclusions: Exclusions | None = None  # the pairs that are not to be neighbours
    _kept: Graph | None = None

    @classmethod
    def of(cls, data: Any, metric: MetricChoice, params: Mapping[str, Any] | None, workers: int) -> Subject:
        if isinstance(data, Subject):
            return data
        data = unwrapped(data)
        values = data.data if isinstance(data, Dataset) else data
        if type(values) is np.ndarray and values.nbytes > _MOST_COPIED:
            data = values.view(Borrowed) if values is data else replace(data, data=values.view(Borrowed))
        if not hasattr(data, "knn_graph"):
            return cls(Index(data, metric, workers=workers, metric_params=params))._dense_if_full()
        if metric is not None or params is not None:
            raise ValueError(
                "An Index brings its own metric, so pass neither metric nor metric_params with it."
            )
        return cls(data)._dense_if_full() if isinstance(data, Index) else data._subject()

    def _dense_if_full(self) -> Subject:
        """Hold well-filled sparse rows densely, which gives the same distances many times sooner."""
        space, values = self.space, len(self) * (self.width or 0)
        if not isinstance(space, SparseRows) or not _FEWEST_MADE_DENSE <= values <= _MOST_MADE_DENSE:
            return self
        if space.usual_entries < _FULL * space.columns:
            return self
        rows = space.originals()
        rows = rows.astype(np.float32) if np.array_equal(rows.data.astype(np.float32), rows.data) else rows
        data = Dataset("data", rows.toarray().view(Borrowed), layout=Layout(space._column_names))
        with warnings.catch_warnings(action="ignore", category=DataWarning):  # they have been given
            return self._in(make_space(data, space.metric, {}, Team(self._threads), 1))

    def _in(self, space: Space[Any]) -> Subject:
        """Return the same items, with their ids and names, in another space."""
        other = Subject(self.index._over(space, self.labels))
        other._ids, other.given = self._ids, self.given
        return other

    def excluding(self, groups: Any, window: int | None) -> Subject:
        """Apply `exclude_same` and `exclude_within`, if either is given."""
        if groups is None and window is None:
            return self
        subject = self._under(exclusions := excluding.exclusions_of(self._state, groups, window))
        if exclusions is not None and self._ids is not None:  # removed items have left gaps in time
            exclusions.items[:, TIME] = self._ids
        return subject

    def for_finding_copies(self) -> Subject:
        """A row with missing cells is at 0 from all that agree with its others, but it is no copy of them."""
        return self._in(self.space.minding_gaps()) if isinstance(self.space, TableRows) else self

    def unrestricted(self) -> Subject:
        return self if self.exclusions is None else self._under(None)

    def _under(self, exclusions: Exclusions | None) -> Subject:
        other = copy.copy(self)
        other.exclusions, other._kept = exclusions, None
        return other

    @property
    def most_neighbors(self) -> int:
        """The number of neighbours that every item has."""
        return len(self) - 1 if self.exclusions is None else excluding.most_neighbors(self.exclusions)

    def permits(self, left: Array, right: Array) -> Array:
        """Tell which pairs of items may be neighbours. The two broadcast against each other."""
        if self.exclusions is None:
            return left != right
        rows, places = (each.astype(np.int32).ravel() for each in np.broadcast_arrays(left, right))
        return self.exclusions.permits(rows, places).reshape(np.broadcast_shapes(left.shape, right.shape))

    def of_points(self, points: Any, p: float = 2, ids: Array | None = None) -> Subject:
        """Take other data under an Lp distance. If it stands for the items `ids`, it has their exclusions."""
        metric = {1.0: "manhattan", 2.0: "euclidean"}.get(p)
        other = Subject.of(points, metric or "minkowski", None if metric else {"p": p}, self._threads)
        return other if ids is None else other._under(self.exclusions_among(ids))

    def exclusions_among(self, ids: Array) -> Exclusions | None:
        if self.exclusions is None:
            return None
        return Exclusions(keys := self.exclusions.items[ids], keys, self.exclusions.window)

    def require(self, items: int, measure: str, kind: str = "items") -> None:
        if len(self) < items:
            raise NotApplicableError(
                f"{measure} needs at least {items:,} {kind}, and the data has {len(self):,}."
            )
        if self.most_neighbors < min(items - 1, _FEWEST_PERMITTED):
            raise NotApplicableError(
                f"{measure} needs more than the {self.most_neighbors} neighbours that the exclusions leave."
            )

    def require_unseen_targets(self) -> None:
        """Refuse to judge neighbours by a target that their coordinates may give away."""
        if (treatment := getattr(self.index, "_treatment", None)) is not None and treatment.recalls_targets:
            raise NotApplicableError(
                "The index's treatment has a forest that learned the target by heart, so its neighbours "
                "would look better than they are. Use the data itself, or the transform of rows that the "
                "treatment has not seen."
            )

    def afford(self, cheap: int, costly: int) -> int:
        """Choose a sample's size: smaller where a distance is slow, as a Python function is."""
        return cheap if self.space.threaded and self.space.cost < _COSTLY else costly

    def subset(self, ids: Array) -> Subject:
        """`ids` ascend, without repeats."""
        if len(ids) == len(self):
            return self
        return Subject(self.index._over(self.space.subset(ids)))._under(self.exclusions_among(ids))

    def thinned(self, count: int, rng: np.random.Generator) -> Subject:
        return self.subset(self.sample(count, rng))

    def thinned_here(self, count: int, rng: np.random.Generator) -> Subject:
        """Thin the items for a measure that reads their `space`, and so needs them in this process."""
        return self.here(self.sample(count, rng))

    def here(self, ids: Array) -> Subject:
        return self.subset(ids)

    def groups(self, radius: float) -> Array:
        return self.index.groups(self.geometry.reported(radius))

    def graph(self, k: int, centers: Array, recall: float = 1) -> Graph:
        """`centers` ascend, without repeats."""
        if self._kept is not None and k <= self._kept.ids.shape[1]:
            return Graph(centers, self._kept.ids[centers, :k], self._kept.distances[centers, :k])
        found = self._graph(k, None if len(centers) == len(self) else centers, recall)
        return Graph(
            centers, found.indices, self._lengths(found.distances, centers[:, np.newaxis], found.indices)
        )

    def keep_graph(self, k: int) -> None:
        """Find every item's k nearest now, for several measures that will ask for them."""
        self._kept = self.graph(k, np.arange(len(self)))

    def nearest_among(self, ids: Array, k: int, centers: Array) -> Graph:
        """Find each centre's nearest among `ids`, of which there are more than k, leaving itself out."""
        found = self._neighbors_in(self.subset(ids), centers, k + (self.exclusions is None))
        found = replace(found, indices=ids[found.indices])
        found = found if self.exclusions is not None else joins.without_themselves(found, centers)
        lengths = self._lengths(found.distances, centers[:, np.newaxis], found.indices)
        return Graph(centers, found.indices, lengths)

    def search(self, queries: Any, k: int) -> tuple[Array, Array]:
        """Return the ids and distances of the nearest items to a user's own queries."""
        found = self.index.knn(queries, k)
        return found.indices, self.geometry.true_metric(found.distances)

    def of_queries(self, queries: Any) -> Subject:
        """Take a user's queries as items under the same metric."""
        if self.space.family == "matrix" or not isinstance(self.index, Index):
            raise NotApplicableError("Queries cannot be corrected under a precomputed matrix, or on Dask.")
        state, batch = self.index._admit(unwrapped(queries))
        return Subject(self.index._over(state.newest.holding(batch)))

    def nearest_in(self, other: Subject, k: int) -> Array:
        """Return each item's distances to its k nearest among another subject's items."""
        request = Request.of("knn", self.space, self.space.items, k=k)
        return self.geometry.true_metric(searching.neighbors(other._state, request).distances)

    def within(self, centers: Array, radii: Array) -> Iterator[tuple[Array, Array, Array]]:
        """Pieces of (place in `centers`, item, distance), for the items within each centre's radius."""
        for first, found in self._matches(centers, self.geometry.reported(radii)):
            places = first + np.repeat(np.arange(len(found)), np.diff(found.offsets))
            is_other = self.permits(centers[places], found.indices)
            yield (
                places[is_other],
                found.indices[is_other],
                self.geometry.true_metric(found.distances[is_other]),
            )

    def count(self, centers: Array, radii: Array | float) -> Array:
        """Count the other items within a radius of each centre."""
        if self.exclusions is not None:
            pieces = self.within(centers, np.full(len(centers), radii, np.float64))
            return np.asarray(sum(np.bincount(places, minlength=len(centers)) for places, _, _ in pieces))
        limits = np.full(len(centers), self.geometry.reported(radii), np.float64)
        return self._count(centers, limits) - (self.distances(centers, centers) <= radii)

    def distances(self, left: Array | int, right: Array | int) -> Array:
        """Measure from the items `left` to the items `right`, which broadcast against each other."""
        left, right = np.broadcast_arrays(left, right)
        rows, ids = left.astype(np.int32).ravel(), right.astype(np.int32).ravel()
        back: Array | slice = slice(None)
        if self.space.opaque or self.space.cost > _COSTLY:  # so measure each pair once
            ends = np.sort([rows, ids], axis=0) if self.space.symmetric else np.array([rows, ids])
            pairs, back = np.unique(ends[0].astype(np.int64) * len(self) + ends[1], return_inverse=True)
            rows, ids = (end.astype(np.int32) for end in np.divmod(pairs, len(self)))
        return self._lengths(self._measure(rows, ids)[back].reshape(left.shape), left, right)

    def between(self, groups: Array) -> Array:
        """Return the matrix of distances within each group of items, which is the last axis."""
        size = groups.shape[-1]
        first, second = np.triu_indices(size, 1)
        groups = groups.astype(np.int32)
        measured = self.distances(groups.take(first, axis=-1), groups.take(second, axis=-1))
        places = np.zeros((size, size), np.intp)
        places[first, second] = places[second, first] = np.arange(len(first))
        matrices = measured.take(places, axis=-1)
        matrices[..., np.arange(size), np.arange(size)] = 0
        return matrices

    def originals(self, ids: Array) -> Any:
        """Return some items as the user gave them."""
        return self.here(ids).space.originals()

    def _about(self, kind: Kind, centers: Array, **asked: Any) -> Request:
        return Request.of(kind, self.space, self.space.take(self.space.items, centers), **asked)

    # A sharded index does these five otherwise.

    def _graph(self, k: int, centers: Array | None, recall: float) -> Neighbors:
        if self.exclusions is None:
            return self.index.knn_graph(k, ids=centers, recall=recall)
        return excluding.graph(self._state, min(k, self.most_neighbors), self.exclusions, centers, recall)

    def _neighbors_in(self, part: Subject, centers: Array, k: int) -> Neighbors:
        request = self._about("knn", centers, k=k)
        if self.exclusions is not None and part.exclusions is not None:
            between = part.exclusions._replace(queries=self.exclusions.items[centers])
            request = request._replace(exclusions=between)
        return searching.neighbors(part._state, request)

    def _matches(self, centers: Array, limits: Array) -> Iterator[tuple[int, Matches]]:
        return chunks.matches(
            self._state, self._about("range", centers, radii=limits), chunks.Sizes(_MATCHES_AT_ONCE)
        )

    def _count(self, centers: Array, limits: Array) -> Array:
        return searching.count(self._state, self._about("count", centers, radii=limits))

    def _measure(self, rows: Array, ids: Array) -> Array:
        with self.team() as team:
            return measure_together(self.space, self.space.items, rows, ids, team, 1)

    def _lengths(self, distances: Array, left: Array, right: Array) -> Array:
        if self.space.signed:
            raise NotApplicableError(
                'An inner product is no distance, so it cannot be measured. Use "cosine" or "euclidean".'
            )
        if distances.max(initial=0) == np.inf:
            place = np.unravel_index(distances.argmax(), distances.shape)
            a, b = (
                self.space.describe_item(int(np.broadcast_to(end, distances.shape)[place]))
                for end in (left, right)
            )
            raise ValueError(
                f"The distance from {a} to {b} is infinite, and measures need finite ones. "
                "Measure each connected part by itself."
            )
        return self.geometry.true_metric(distances)
