"""The estimators that only search. scikit-learn reads their parameters from each one's constructor."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from uncurse.sklearn.base import KNeighborsSearch, NeighborSearch, RadiusSearch
from uncurse.sklearn.engines import Exact


class NearestNeighbors(KNeighborsSearch, RadiusSearch):
    """Finds the nearest samples of each query, or those within a radius.

    It stands in for `sklearn.neighbors.NearestNeighbors`, and also takes whatever `Index` takes. Ties go to
    the earlier sample.

    Args:
        n_neighbors: How many neighbours to find for each query.
        radius: The largest distance of a neighbour, inclusive.
        algorithm: Ignored, unless scikit-learn does the search. "ball_tree" asks for that under a bare
            function.
        leaf_size: Ignored, unless scikit-learn does the search.
        metric: A metric of scikit-learn, in its units; a metric of `Index`; a `Metric`; or a bare function.
            For strings, sets and `Bits` the default means the usual metric for them.
        p: The exponent of "minkowski".
        metric_params: Keyword arguments of the metric.
        n_jobs: The number of threads. None and -1 mean every core that is allowed.
        recall: The share of the true neighbours that must be found, as for `Index.knn`. 1 is exact.

    Attributes:
        n_samples_fit_: The number of samples.
        n_features_in_: The number of columns, if the samples were a matrix.
        feature_names_in_: The names of the columns, if they had names.
        effective_metric_: The metric, under its own name if it is a special case of "minkowski".
        effective_metric_params_: That metric's keyword arguments.

    Example:
        >>> from uncurse.sklearn import NearestNeighbors
        >>> search = NearestNeighbors(n_neighbors=2).fit([[0, 0], [3, 4], [9, 9]])
        >>> distances, indices = search.kneighbors([[3, 0]])
        >>> distances.tolist(), indices.tolist()
        ([[3.0, 4.0]], [[0, 1]])
    """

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
        recall: float = 1.0,
    ) -> None:
        self.n_neighbors, self.radius = n_neighbors, radius
        self._keep_settings(algorithm, leaf_size, metric, p, metric_params, n_jobs, recall)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Index the samples.

        Args:
            X: The samples: a matrix, or any items that `Index` takes. Under "precomputed", a square matrix of
                distances or a sparse graph.
            y: Ignored.

        Returns:
            The estimator.

        Raises:
            ValueError: A parameter is invalid, or `X` holds values that the metric cannot measure.
            TypeError: The metric does not compare items of this kind.

        Example:
            >>> from uncurse.sklearn import NearestNeighbors
            >>> NearestNeighbors().fit([[0], [1], [5]]).n_samples_fit_
            3
        """
        return self._fit(X)


class _GraphTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, NeighborSearch):  # type: ignore[misc]
    def fit(self, X: Any, y: Any = None) -> Self:
        """Index the samples.

        Args:
            X: The samples: a matrix, or any items that `Index` takes. Under "precomputed", a square matrix of
                distances or a sparse graph.
            y: Ignored.

        Returns:
            The estimator.

        Raises:
            ValueError: A parameter is invalid, or `X` holds values that the metric cannot measure.
            TypeError: The metric does not compare items of this kind.

        Example:
            >>> from uncurse.sklearn import KNeighborsTransformer
            >>> KNeighborsTransformer().fit([[0], [1], [5]]).n_samples_fit_
            3
        """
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
    """Turns samples into a sparse graph of their nearest neighbours.

    It stands in for `sklearn.neighbors.KNeighborsTransformer`, and also takes whatever `Index` takes. Ties go
    to the earlier sample. In distance mode a row has one entry more than `n_neighbors`, for the sample
    itself.

    Args:
        mode: "distance" to store the distances, or "connectivity" to store ones.
        n_neighbors: How many neighbours to find for each query.
        algorithm: Ignored, unless scikit-learn does the search. "ball_tree" asks for that under a bare
            function.
        leaf_size: Ignored, unless scikit-learn does the search.
        metric: A metric of scikit-learn, in its units; a metric of `Index`; a `Metric`; or a bare function.
            For strings, sets and `Bits` the default means the usual metric for them.
        p: The exponent of "minkowski".
        metric_params: Keyword arguments of the metric.
        n_jobs: The number of threads. None and -1 mean every core that is allowed.
        recall: The share of the true neighbours that must be found, as for `Index.knn`. 1 is exact.

    Attributes:
        n_samples_fit_: The number of samples.
        n_features_in_: The number of columns, if the samples were a matrix.
        feature_names_in_: The names of the columns, if they had names.
        effective_metric_: The metric, under its own name if it is a special case of "minkowski".
        effective_metric_params_: That metric's keyword arguments.

    Example:
        >>> from uncurse.sklearn import KNeighborsTransformer
        >>> KNeighborsTransformer(n_neighbors=1).fit_transform([[0], [1], [5]]).toarray().tolist()
        [[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 4.0, 0.0]]
    """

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
        recall: float = 1.0,
    ) -> None:
        self.mode, self.n_neighbors = mode, n_neighbors
        self._keep_settings(algorithm, leaf_size, metric, p, metric_params, n_jobs, recall)

    def transform(self, X: Any) -> csr_matrix:
        """Build the graph of each query's nearest samples.

        Args:
            X: The queries, in the form of the samples. Under "precomputed", their distances to the samples;
                an entry that a sparse graph lacks is no neighbour.

        Returns:
            A CSR matrix with a row for each query and a column for each sample. Rows ascend by distance, and
            zeros are stored.

        Raises:
            NotFittedError: The estimator has not been fitted.
            ValueError: The queries are unlike the samples, or there are too few samples for `n_neighbors`.

        Example:
            >>> from uncurse.sklearn import KNeighborsTransformer
            >>> KNeighborsTransformer(n_neighbors=1).fit([[0], [1], [5]]).transform([[4]]).toarray().tolist()
            [[0.0, 3.0, 1.0]]
        """
        return self.kneighbors_graph(X, self.n_neighbors + (self.mode == "distance"), self.mode)

    def fit_transform(self, X: Any, y: Any = None) -> csr_matrix:
        """Index the samples, and build their own graph.

        Each sample comes first in its own row, even among its duplicates, as scanpy and UMAP expect.

        Args:
            X: The samples: a matrix, or any items that `Index` takes. Under "precomputed", a square matrix of
                distances or a sparse graph.
            y: Ignored.

        Returns:
            A square CSR matrix. Rows ascend by distance, and zeros are stored.

        Raises:
            ValueError: A parameter is invalid, or `X` holds values that the metric cannot measure.
            TypeError: The metric does not compare items of this kind.

        Example:
            >>> from uncurse.sklearn import KNeighborsTransformer
            >>> KNeighborsTransformer(n_neighbors=1).fit_transform([[0], [1], [5]]).indices.tolist()
            [0, 1, 1, 0, 2, 1]
        """
        X = self._fit_samples(X)
        others = self.n_neighbors - (self.mode != "distance")
        if not others or not self._leads_own_row:
            return self.transform(X)
        distances, ids = self.kneighbors(None, others)
        distances = np.column_stack([np.zeros(len(ids)), distances])
        ids = np.column_stack([np.arange(len(ids)), ids])
        return self._graph(np.arange(len(ids) + 1) * (others + 1), distances, ids, self.mode)


class RadiusNeighborsTransformer(_GraphTransformer, RadiusSearch):
    """Turns samples into a sparse graph of their neighbours within a radius.

    It stands in for `sklearn.neighbors.RadiusNeighborsTransformer`, and also takes whatever `Index` takes.
    Ties go to the earlier sample.

    Args:
        mode: "distance" to store the distances, or "connectivity" to store ones.
        radius: The largest distance of a neighbour, inclusive.
        algorithm: Ignored, unless scikit-learn does the search. "ball_tree" asks for that under a bare
            function.
        leaf_size: Ignored, unless scikit-learn does the search.
        metric: A metric of scikit-learn, in its units; a metric of `Index`; a `Metric`; or a bare function.
            For strings, sets and `Bits` the default means the usual metric for them.
        p: The exponent of "minkowski".
        metric_params: Keyword arguments of the metric.
        n_jobs: The number of threads. None and -1 mean every core that is allowed.
        recall: The share of the true neighbours that must be found, as for `Index.knn`. 1 is exact.

    Attributes:
        n_samples_fit_: The number of samples.
        n_features_in_: The number of columns, if the samples were a matrix.
        feature_names_in_: The names of the columns, if they had names.
        effective_metric_: The metric, under its own name if it is a special case of "minkowski".
        effective_metric_params_: That metric's keyword arguments.

    Example:
        >>> from uncurse.sklearn import RadiusNeighborsTransformer
        >>> RadiusNeighborsTransformer(radius=2).fit_transform([[0], [1], [5]]).toarray().tolist()
        [[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 0.0, 0.0]]
    """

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
        recall: float = 1.0,
    ) -> None:
        self.mode, self.radius = mode, radius
        self._keep_settings(algorithm, leaf_size, metric, p, metric_params, n_jobs, recall)

    def transform(self, X: Any) -> csr_matrix:
        """Build the graph of the samples within the radius of each query.

        Args:
            X: The queries, in the form of the samples. Under "precomputed", their distances to the samples;
                an entry that a sparse graph lacks is no neighbour.

        Returns:
            A CSR matrix with a row for each query and a column for each sample. Rows ascend by distance, and
            zeros are stored.

        Raises:
            NotFittedError: The estimator has not been fitted.
            ValueError: The queries are unlike the samples, or the radius is negative.

        Example:
            >>> from uncurse.sklearn import RadiusNeighborsTransformer
            >>> RadiusNeighborsTransformer(radius=2).fit([[0], [1], [5]]).transform([[2]]).toarray().tolist()
            [[2.0, 1.0, 0.0]]
        """
        return self.radius_neighbors_graph(X, mode=self.mode)

    def fit_transform(self, X: Any, y: Any = None) -> csr_matrix:
        """Index the samples, and build their own graph.

        Each sample comes first in its own row, even among its duplicates.

        Args:
            X: The samples: a matrix, or any items that `Index` takes. Under "precomputed", a square matrix of
                distances or a sparse graph.
            y: Ignored.

        Returns:
            A square CSR matrix. Rows ascend by distance, and zeros are stored.

        Raises:
            ValueError: A parameter is invalid, or `X` holds values that the metric cannot measure.
            TypeError: The metric does not compare items of this kind.

        Example:
            >>> from uncurse.sklearn import RadiusNeighborsTransformer
            >>> RadiusNeighborsTransformer(radius=2).fit_transform([[0], [1], [5]]).indices.tolist()
            [0, 1, 1, 0, 2]
        """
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
