"""What the neighbour estimators share."""

from collections.abc import Set
from itertools import pairwise, starmap
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from uncurse._native import Array
from uncurse.search.api import arguments
from uncurse.sklearn.engines import Exact, Theirs
from uncurse.sklearn.metrics import translate
from uncurse.spaces.strings.texts import as_list

_ALGORITHMS = ("auto", "ball_tree", "kd_tree", "brute")  # all give the same answer, so none is heeded
_SETTINGS = ("algorithm", "leaf_size", "metric", "p", "metric_params", "n_jobs")


def checked(estimator: Any, X: Any, *, reset: bool) -> Any:
    """Strings and sets become a list; all else a matrix, as scikit-learn checks it."""
    cells = (
        X[:1]
        if isinstance(X, list | tuple)
        else np.asarray(X[:1]).tolist()
        if len(getattr(X, "shape", ())) == 1
        else []
    )
    if cells and isinstance(cells[0], str | bytes | Set):
        return as_list(X, "X", "items")
    # An index finds NaN itself, as it copies the data.
    return validate_data(estimator, X, reset=reset, accept_sparse="csr", ensure_all_finite=False)


class NeighborSearch(BaseEstimator):  # type: ignore[misc]
    def _keep_settings(self, *values: Any) -> None:
        for name, value in zip(_SETTINGS, values, strict=True):
            setattr(self, name, value)

    def _fit(self, X: Any) -> Self:
        arguments.one_of(self.algorithm, _ALGORITHMS, "algorithm")
        if getattr(self, "n_neighbors", None) is not None:
            arguments.whole_number(self.n_neighbors, "n_neighbors")
        X = checked(self, X, reset=True)
        translation = translate(self.metric, self.p, self.metric_params, X)
        self._engine = (
            Theirs(X, {name: getattr(self, name) for name in _SETTINGS})
            if translation is None
            else Exact(X, translation, self.n_jobs)
        )
        self.n_samples_fit_ = len(X) if isinstance(X, list) else X.shape[0]
        named = None if translation is None or self.metric != "minkowski" else translation.metric
        self.effective_metric_, self.effective_metric_params_ = (
            named or self.metric,
            dict(self.metric_params or {}),
        )
        return self

    def _queries(self, X: Any) -> Any:
        check_is_fitted(self)
        return None if X is None else checked(self, X, reset=False)

    def _graph(self, offsets: Array, distances: Array, ids: Array, mode: str) -> csr_matrix:
        """Rows ascend by distance, and zeros stay explicit."""
        arguments.one_of(mode, ("connectivity", "distance"), "mode")
        values = distances.ravel() if mode == "distance" else np.ones(ids.size)
        return csr_matrix((values, ids.ravel(), offsets), shape=(len(offsets) - 1, self.n_samples_fit_))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        return tags


class KNeighborsSearch(NeighborSearch):
    def kneighbors(self, X: Any = None, n_neighbors: int | None = None, return_distance: bool = True) -> Any:
        """Distances and indices of each row's nearest samples; without `X`, each sample's nearest others."""
        queries = self._queries(X)
        k = arguments.whole_number(self.n_neighbors if n_neighbors is None else n_neighbors, "n_neighbors")
        if k > self.n_samples_fit_ - (X is None):
            raise ValueError(
                f"Expected n_neighbors {'<' if X is None else '<='} n_samples_fit, but n_neighbors = {k}, "
                f"n_samples_fit = {self.n_samples_fit_}."
            )
        distances, ids = self._engine.nearest(queries, k)
        return (distances, ids) if return_distance else ids

    def kneighbors_graph(
        self, X: Any = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> csr_matrix:
        distances, ids = self.kneighbors(X, n_neighbors)
        return self._graph(np.arange(len(ids) + 1) * ids.shape[1], distances, ids, mode)


class RadiusSearch(NeighborSearch):
    def radius_neighbors(
        self, X: Any = None, radius: Any = None, return_distance: bool = True, sort_results: bool = False
    ) -> Any:
        """For each row, arrays of the distances and indices within the radius. They are always sorted."""
        offsets, *columns = self._within(X, radius)
        rows = list(starmap(slice, pairwise(offsets.tolist())))
        distances, ids = (np.fromiter(map(column.__getitem__, rows), object, len(rows)) for column in columns)
        return (distances, ids) if return_distance else ids

    def radius_neighbors_graph(
        self, X: Any = None, radius: Any = None, mode: str = "connectivity", sort_results: bool = False
    ) -> csr_matrix:
        return self._graph(*self._within(X, radius), mode)

    def _within(self, X: Any, radius: Any) -> tuple[Array, Array, Array]:
        queries = self._queries(X)
        return self._engine.within(queries, self.radius if radius is None else radius)
