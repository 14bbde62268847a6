"""What the neighbour estimators share."""

from itertools import pairwise, starmap
from typing import Any, Self

import joblib
import numpy as np
from scipy.sparse import csr_array, csr_matrix, issparse
from sklearn import get_config
from sklearn.base import BaseEstimator, MultiOutputMixin
from sklearn.neighbors import BallTree, KDTree
from sklearn.utils.validation import check_is_fitted

from uncurse._native import Array
from uncurse.datasets.dataset import Dataset
from uncurse.search import arguments
from uncurse.sklearn.engines import Exact, Theirs
from uncurse.sklearn.graphs import GraphSearch
from uncurse.sklearn.inputs import Reader, forget_features, takes_only_strings
from uncurse.sklearn.metrics import effective, translate, translate_items
from uncurse.spaces.metric import Metric

_ALGORITHMS = ("auto", "ball_tree", "kd_tree", "brute")
_SETTINGS = ("algorithm", "leaf_size", "metric", "p", "metric_params", "n_jobs")
_FITTED = ("_reader", "_engine", "n_features_in_", "feature_names_in_")


def _engine_for(data: Any, settings: dict[str, Any], *, is_matrix: bool) -> Exact | GraphSearch | Theirs:
    metric, params = settings["metric"], settings["metric_params"]
    if not is_matrix:
        return Exact(data, translate_items(metric, params, data), settings["n_jobs"])
    if metric == "precomputed" and issparse(data):
        return GraphSearch(data)
    # A ball tree is right only for a true metric, so a bare function gets one only if the user asks.
    wants_tree = settings["algorithm"] == "ball_tree" and callable(metric) and not isinstance(metric, Metric)
    translation = None if wants_tree and data.ndim == 2 else translate(metric, settings["p"], params, data)
    return Theirs(data, settings) if translation is None else Exact(data, translation, settings["n_jobs"])


class NeighborSearch(MultiOutputMixin, BaseEstimator):  # type: ignore[misc]
    # Each of scikit-learn's estimators has both attributes, with None for one that is no parameter of it.
    n_neighbors: Any = None
    radius: Any = None
    recall: Any = 1.0  # as it stays in a pickle from version 0.1.0
    _reader: Reader | None
    _engine: Exact | GraphSearch | Theirs

    def _keep_settings(self, *values: Any) -> None:
        for name, value in zip((*_SETTINGS, "recall"), values, strict=True):
            setattr(self, name, value)

    def _fit(self, X: Any) -> Self:
        arguments.one_of(self.algorithm, _ALGORITHMS, "algorithm")
        arguments.recall(self.recall)
        if self.n_neighbors is not None:
            arguments.whole_number(self.n_neighbors, "n_neighbors")
        metric = "minkowski" if self.metric is None else self.metric
        if isinstance(X, Dataset) and X.metric and (metric, self.p) == ("minkowski", 2):
            metric = X.metric
        settings = {name: getattr(self, name) for name in _SETTINGS} | {"metric": metric}
        self.effective_metric_, self.effective_metric_params_ = effective(metric, self.p, self.metric_params)
        if isinstance(X, NeighborSearch):
            self._share_search(X)
        elif isinstance(X, BallTree | KDTree) or hasattr(X, "n_samples_fit_"):
            forget_features(self)
            self._reader, self._engine = None, Theirs(X, settings)
        else:
            self._reader = Reader(metric, self.metric_params)
            data = self._reader.samples(self, X)
            self._engine = _engine_for(data, settings, is_matrix=self._reader.is_matrix)
        self.n_samples_fit_ = len(self._engine)
        if not self.n_samples_fit_:
            raise ValueError(f"X has 0 samples, and {type(self).__name__} needs at least 1.")
        return self

    def _share_search(self, other: "NeighborSearch") -> None:
        """Search the samples of another fitted estimator, as scikit-learn allows."""
        check_is_fitted(other)
        mine, others = (
            joblib.hash((each.effective_metric_params_, str(each.effective_metric_)))
            for each in (self, other)
        )
        if mine != others:
            raise ValueError(
                f"X is an estimator that was fitted under another metric, {other.effective_metric_!r} with "
                f"{other.effective_metric_params_}. Give both the same, or fit on the samples."
            )
        shared = {name: getattr(other, name) for name in _FITTED if hasattr(other, name)}
        forget_features(self)
        for name, value in shared.items():
            setattr(self, name, value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_engine" in state and "_reader" not in state:  # version 0.1.0 pickled it
            self._reader = None
            if isinstance(self._engine, Exact):
                is_sparse = self._engine.index._state.newest.family == "sparse"
                width = state.get("n_features_in_")
                self._reader = Reader.by_position(self.metric, width, is_sparse=is_sparse)

    def _queries(self, X: Any) -> Any:
        check_is_fitted(self)
        return X if X is None or self._reader is None else self._reader.queries(self, X)

    def _graph(self, offsets: Array, distances: Array, ids: Array, mode: str) -> csr_matrix:
        """Build a graph whose rows ascend by distance, and whose zeros stay explicit."""
        arguments.one_of(mode, ("connectivity", "distance"), "mode")
        values = distances.ravel() if mode == "distance" else np.ones(ids.size)
        container = csr_array if get_config().get("sparse_interface") == "sparray" else csr_matrix
        return container((values, ids.ravel(), offsets), shape=(len(offsets) - 1, self.n_samples_fit_))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.allow_nan = self.metric in ("nan_euclidean", "gower")
        tags.input_tags.string = takes_only_strings(self.metric)
        return tags


class KNeighborsSearch(NeighborSearch):
    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """Find the nearest samples of each query.

        Args:
            X: The queries, in the form of the samples. Under "precomputed", their distances to the samples;
                an entry that a sparse graph lacks is no neighbour. None means the samples, each without
                itself.
            n_neighbors: How many to find; by default the estimator's own number.
            return_distance: Whether to return the distances too.

        Returns:
            The distances and the indices, or the indices alone. Each is an array with a row for each query,
            nearest first.

        Raises:
            NotFittedError: The estimator has not been fitted.
            ValueError: The queries are unlike the samples, or there are too few samples for `n_neighbors`.

        Example:
            >>> from uncurse.sklearn import NearestNeighbors
            >>> search = NearestNeighbors().fit([[0], [1], [5]])
            >>> search.kneighbors([[4]], 2)
            (array([[1., 3.]]), array([[2, 1]]))
        """
        queries = self._queries(X)
        k = arguments.whole_number(self.n_neighbors if n_neighbors is None else n_neighbors, "n_neighbors")
        if k > self.n_samples_fit_ - (X is None):
            raise ValueError(
                f"Expected n_neighbors {'<' if X is None else '<='} n_samples_fit, but n_neighbors = {k}, "
                f"n_samples_fit = {self.n_samples_fit_}."
            )
        distances, ids = self._engine.nearest(queries, k, self.recall)
        return (distances, ids) if return_distance else ids

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> csr_matrix:
        """Build the graph of each query's nearest samples.

        Args:
            X: The queries, in the form of the samples. Under "precomputed", their distances to the samples;
                an entry that a sparse graph lacks is no neighbour. None means the samples, each without
                itself.
            n_neighbors: How many to find; by default the estimator's own number.
            mode: "distance" to store the distances, or "connectivity" to store ones.

        Returns:
            A CSR matrix with a row for each query and a column for each sample. Rows ascend by distance, and
            zeros are stored.

        Raises:
            NotFittedError: The estimator has not been fitted.
            ValueError: The queries are unlike the samples, or there are too few samples for `n_neighbors`.

        Example:
            >>> from uncurse.sklearn import NearestNeighbors
            >>> search = NearestNeighbors().fit([[0], [1], [5]])
            >>> search.kneighbors_graph([[4]], 1).toarray().tolist()
            [[0.0, 0.0, 1.0]]
        """
        distances, ids = self.kneighbors(X, n_neighbors)
        return self._graph(np.arange(len(ids) + 1) * ids.shape[1], distances, ids, mode)


class RadiusSearch(NeighborSearch):
    def radius_neighbors(
        self, X: Any = None, radius: Any = None, return_distance: bool = True, sort_results: bool = False
    ) -> Any:
        """Find the samples within a radius of each query.

        Args:
            X: The queries, in the form of the samples. Under "precomputed", their distances to the samples;
                an entry that a sparse graph lacks is no neighbour. None means the samples, each without
                itself.
            radius: The largest distance, inclusive, as one number or one for each query; by default the
                estimator's own.
            return_distance: Whether to return the distances too.
            sort_results: Ignored, since results are always sorted.

        Returns:
            The distances and the indices, or the indices alone. Each is an object array that holds an array
            for each query, nearest first.

        Raises:
            NotFittedError: The estimator has not been fitted.
            ValueError: The queries are unlike the samples, or the radius is negative.

        Example:
            >>> from uncurse.sklearn import NearestNeighbors
            >>> search = NearestNeighbors().fit([[0], [1], [5]])
            >>> search.radius_neighbors([[2]], radius=2, return_distance=False)[0].tolist()
            [1, 0]
        """
        offsets, *columns = self._within(X, radius)
        rows = list(starmap(slice, pairwise(offsets.tolist())))
        distances, ids = (np.fromiter(map(column.__getitem__, rows), object, len(rows)) for column in columns)
        return (distances, ids) if return_distance else ids

    def radius_neighbors_graph(
        self, X: Any = None, radius: Any = None, mode: str = "connectivity", sort_results: bool = False
    ) -> csr_matrix:
        """Build the graph of the samples within a radius of each query.

        Args:
            X: The queries, in the form of the samples. Under "precomputed", their distances to the samples;
                an entry that a sparse graph lacks is no neighbour. None means the samples, each without
                itself.
            radius: The largest distance, inclusive, as one number or one for each query; by default the
                estimator's own.
            mode: "distance" to store the distances, or "connectivity" to store ones.
            sort_results: Ignored, since results are always sorted.

        Returns:
            A CSR matrix with a row for each query and a column for each sample. Rows ascend by distance, and
            zeros are stored.

        Raises:
            NotFittedError: The estimator has not been fitted.
            ValueError: The queries are unlike the samples, or the radius is negative.

        Example:
            >>> from uncurse.sklearn import NearestNeighbors
            >>> search = NearestNeighbors().fit([[0], [1], [5]])
            >>> search.radius_neighbors_graph([[2]], radius=2).toarray().tolist()
            [[1.0, 1.0, 0.0]]
        """
        return self._graph(*self._within(X, radius), mode)

    def _within(self, X: Any, radius: Any) -> tuple[Array, Array, Array]:
        queries = self._queries(X)
        return self._engine.within(queries, self.radius if radius is None else radius, self.recall)
