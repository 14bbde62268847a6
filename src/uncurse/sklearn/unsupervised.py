"""The estimators that only search. scikit-learn reads their parameters from each one's constructor."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from uncurse.sklearn.base import KNeighborsSearch, NeighborSearch, RadiusSearch
from uncurse.sklearn.engines import Exact


class NearestNeighbors(KNeighborsSearch, RadiusSearch):
    """As `sklearn.neighbors.NearestNeighbors`."""

    def __init__(
        self,
        *,
        n_neighbors: int = 5,
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: Any = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors, self.radius = n_neighbors, radius
        self._keep_settings(algorithm, leaf_size, metric, p, metric_params, n_jobs)

    def fit(self, X: Any, y: Any = None) -> Self:
        return self._fit(X)


class _GraphTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, NeighborSearch):  # type: ignore[misc]
    def fit(self, X: Any, y: Any = None) -> Self:
        return self._fit(X)

    @property
    def _n_features_out(self) -> int:
        return self.n_samples_fit_

    def _fit_samples(self, X: Any) -> Any:
        """Fit, and return the samples, which an iterator would give only once."""
        X = list(X) if isinstance(X, Iterator) else X
        self.fit(X)
        return X

    @property
    def _leads_own_row(self) -> bool:
        """Tell whether each sample may be put first in its own row, at 0, without measuring that."""
        return isinstance(self._engine, Exact) and self.effective_metric_ != "dot"


class KNeighborsTransformer(_GraphTransformer, KNeighborsSearch):
    """As `sklearn.neighbors.KNeighborsTransformer`: in distance mode a row has one entry more, for itself."""

    def __init__(
        self,
        *,
        mode: str = "distance",
        n_neighbors: int = 5,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: Any = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.mode, self.n_neighbors = mode, n_neighbors
        self._keep_settings(algorithm, leaf_size, metric, p, metric_params, n_jobs)

    def transform(self, X: Any) -> csr_matrix:
        return self.kneighbors_graph(X, self.n_neighbors + (self.mode == "distance"), self.mode)

    def fit_transform(self, X: Any, y: Any = None) -> csr_matrix:
        """Each sample comes first in its own row, even among its duplicates, as scanpy and UMAP expect."""
        X = self._fit_samples(X)
        others = self.n_neighbors - (self.mode != "distance")
        if not others or not self._leads_own_row:
            return self.transform(X)
        distances, ids = self.kneighbors(None, others)
        distances, ids = (
            np.column_stack([np.zeros(len(ids)), distances]),
            np.column_stack([np.arange(len(ids)), ids]),
        )
        return self._graph(np.arange(len(ids) + 1) * (others + 1), distances, ids, self.mode)


class RadiusNeighborsTransformer(_GraphTransformer, RadiusSearch):
    """As `sklearn.neighbors.RadiusNeighborsTransformer`."""

    def __init__(
        self,
        *,
        mode: str = "distance",
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: Any = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.mode, self.radius = mode, radius
        self._keep_settings(algorithm, leaf_size, metric, p, metric_params, n_jobs)

    def transform(self, X: Any) -> csr_matrix:
        return self.radius_neighbors_graph(X, mode=self.mode)

    def fit_transform(self, X: Any, y: Any = None) -> csr_matrix:
        X = self._fit_samples(X)
        if not self._leads_own_row:
            return self.transform(X)
        offsets, distances, ids = self._within(None, None)  # a join measures each pair once
        starts, samples = offsets[:-1], np.arange(len(offsets))
        return self._graph(
            offsets + samples,
            np.insert(distances, starts, 0),
            np.insert(ids, starts, samples[:-1]),
            self.mode,
        )
