"""The data under measurement: the one place where the measures touch an index."""

from __future__ import annotations

import copy
import functools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.datasets.dataset import Dataset
from uncurse.search.api import chunks, excluding, joins, searching
from uncurse.search.engine.exclusions import TIME, Exclusions
from uncurse.search.engine.job import measure_together
from uncurse.search.index import Index
from uncurse.search.planning.request import Kind, Request
from uncurse.search.results import Matches, Neighbors
from uncurse.search.store.labels import Labels
from uncurse.spaces.arrays import Borrowed
from uncurse.spaces.base import Geometry, Space
from uncurse.spaces.custom.precomputed import Precomputed
from uncurse.spaces.dense.rows import as_float64
from uncurse.spaces.dense.vectors import Vectors
from uncurse.spaces.inputs import is_sparse, unwrapped
from uncurse.spaces.sparse.space import SparseRows
from uncurse.spaces.transforms.steps import Normalize
from uncurse.spaces.transforms.transform import Transform

MetricChoice = str | Callable[..., Any] | None
Measure = TypeVar("Measure", bound=Callable[..., Any])

_FEWEST_PERMITTED = 32
_COSTLY = 2000  # nanoseconds
_SPARSE_NORMS = ("euclidean", "cosine", "manhattan")
_MATRIX_RTOL = 1e-5
_MATCHES_AT_ONCE = 1 << 21
_MOST_COPIED = 1 << 28  # bytes; a copy may be narrower, and so quicker to search


class NotApplicableError(ValueError):
    """A measure has no meaning on this data, such as one that needs more items, or coordinates."""


def beside_the_data(measure: Measure) -> Measure:
    """Wrap a public measure, so that a sharded index runs it where its items are."""

    @functools.wraps(measure)
    def run(data: Any, *settings: Any, **named: Any) -> Any:
        if hasattr(data, "_relay") and not data._is_on_worker:
            return data._relay(lambda index: run(index, *settings, **named))
        return measure(data, *settings, **named)

    return cast(Measure, run)


class Graph(NamedTuple):
    """The nearest other items of some items, nearest first."""

    centers: Array
    ids: Array
    distances: Array

    def first(self, k: int) -> Graph:
        return Graph(self.centers, self.ids[:, :k], self.distances[:, :k])


class Subject:
    """Items and their distances. These are always in the true metric: chords, under cosine."""

    exclusions: Exclusions | None = None  # the pairs that are not to be neighbours
    _kept: Graph | None = None

    def __init__(self, index: Index) -> None:
        state = index._whole()
        self._ids = state.ids() if state.size < state.next_id else None
        if state.size < state.next_id:  # measures number the items that are left, so their ids become names
            index = index._over(state.newest, state.labels.of_some(state.ids()))
        self.index, self.space, self._state = index, state.newest, index._state
        self.geometry, self._threads = self.space.geometry or Geometry(), index._threads

    @classmethod
    def of(cls, data: Any, metric: MetricChoice, params: Mapping[str, Any] | None, workers: int) -> Subject:
        if isinstance(data, Subject):
            return data
        data = unwrapped(data)
        values = data.data if isinstance(data, Dataset) else data
        if type(values) is np.ndarray and values.nbytes > _MOST_COPIED:
            data = values.view(Borrowed) if values is data else replace(data, data=values.view(Borrowed))
        if not hasattr(data, "knn_graph"):
            return cls(Index(data, metric, workers=workers, metric_params=params))
        if metric is not None or params is not None:
            raise ValueError(
                "An Index brings its own metric, so pass neither metric nor metric_params with it."
            )
        return cls(data) if isinstance(data, Index) else data._subject()

    def excluding(self, groups: Any, window: int | None) -> Subject:
        """Apply `exclude_same` and `exclude_within`, if either is given."""
        if groups is None and window is None:
            return self
        subject = self._under(exclusions := excluding.exclusions_of(self._state, groups, window))
        if exclusions is not None and self._ids is not None:  # removed items have left gaps in time
            exclusions.items[:, TIME] = self._ids
        return subject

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

    def __len__(self) -> int:
        return len(self.space)

    @property
    def description(self) -> str:
        return self.space.description

    def team(self) -> Team:
        return self._state.preferences.new_team("Measuring")

    def require(self, items: int, measure: str, kind: str = "items") -> None:
        if len(self) < items:
            raise NotApplicableError(
                f"{measure} needs at least {items:,} {kind}, and the data has {len(self):,}."
            )
        if self.most_neighbors < min(items - 1, _FEWEST_PERMITTED):
            raise NotApplicableError(
                f"{measure} needs more than the {self.most_neighbors} neighbours that the exclusions leave."
            )

    def afford(self, cheap: int, costly: int) -> int:
        """Choose a sample's size: smaller where a distance is slow, as a Python function is."""
        return cheap if self.space.threaded and self.space.cost < _COSTLY else costly

    @property
    def labels(self) -> Labels:
        """The items' names, by which a pandas Series is aligned with them."""
        return self._state.labels

    def names(self, given: Any) -> Array | None:
        if given is not None:
            return self.labels.one_each(given, "labels")
        return self.space.texts() if self.index.labels is None else self.index.labels

    def subset(self, ids: Array) -> Subject:
        """`ids` ascend, without repeats."""
        if len(ids) == len(self):
            return self
        return Subject(self.index._over(self.space.subset(ids)))._under(self.exclusions_among(ids))

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Return the ids of at most `count` random items, in ascending order."""
        return (
            np.arange(len(self))
            if count >= len(self)
            else np.sort(rng.choice(len(self), count, replace=False))
        )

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

    def distances_to(self, other: Subject, own: Array, theirs: Array) -> Array:
        """Return the matrix of distances from some items to some of a subject's, which may be this one."""
        if other is self:
            return self.distances(own[:, np.newaxis], theirs)
        rows, ids = own.repeat(len(theirs)).astype(np.int32), np.tile(theirs, len(own)).astype(np.int32)
        with self.team() as team:
            found = measure_together(other.space, self.space.items, rows, ids, team, 1)
        return self.geometry.true_metric(found).reshape(len(own), len(theirs))

    def own_ids(self, places: Array) -> Array:
        """Turn the numbers of items here into their ids in the user's index, which may have had removals."""
        return places if self._ids is None else self._ids[places]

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

    def as_true_metric(self) -> Space[Any]:
        """Return the space for pivots. A matrix is taken for a metric if a sample of it is one."""
        if self.space.geometry is not None:
            return self.space
        if isinstance(self.space, Precomputed):
            space = copy.copy(self.space)
            space.geometry = Geometry(rtol=_MATRIX_RTOL)
            some = self.sample(64, np.random.default_rng(0))
            sides = self.distances(some[:, np.newaxis], some)
            detours = (sides[:, :, np.newaxis] + sides).min(axis=1)
            if np.all(np.maximum(sides, sides.T) <= detours + _MATRIX_RTOL * sides.max()):
                return space
        remedy = " If your function is one, wrap it in uncurse.Metric." * self.space.opaque
        raise NotApplicableError(
            f"Pivots need a true metric, and this distance is not known to be one.{remedy}"
        )

    @property
    def width(self) -> int | None:
        """The number of coordinates, dense or sparse; or None if the items have none."""
        if isinstance(self.space, SparseRows) and self.space.metric in _SPARSE_NORMS:
            return self.space.columns
        return self.space.width if isinstance(self.space, Vectors) else None

    def require_coordinates(self, measure: str) -> int:
        if self.width is None:
            raise NotApplicableError(f"{measure} needs coordinates, and this data has only distances.")
        return self.width

    def rows(self, ids: Array | slice) -> Any:
        """Return items' coordinates in float64, scaled to length 1 under cosine. Sparse rows stay sparse."""
        self.require_coordinates("This")
        if isinstance(self.space, Vectors):
            return as_float64(self.space.items, ids)
        part = self.space.holding(self.space.take(self.space.items, ids))
        return Normalize(2).apply(part.originals()) if part.metric == "cosine" else part.originals()

    def coordinates(self, ids: Array | slice) -> Array:
        """Return `rows` as an array."""
        return rows.toarray() if is_sparse(rows := self.rows(ids)) else rows

    def inputs(self) -> Transform:
        """Return what takes a user's rows to the form of the items, which must have coordinates."""
        space = cast(Vectors | SparseRows, self.space)
        if (treatment := getattr(self.index, "_treatment", None)) is not None:
            return replace(treatment, metric="euclidean")
        if isinstance(space, Vectors):
            return Transform(tuple(space.item_shape), space.columns)
        return Transform((space.columns,), space._column_names, is_sparse=True)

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
