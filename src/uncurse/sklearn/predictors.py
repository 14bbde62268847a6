"""The estimators that predict from the neighbours."""

import warnings
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import check_array, check_consistent_length
from sklearn.utils.multiclass import check_classification_targets

from uncurse._native import Array
from uncurse.search import arguments
from uncurse.sklearn.base import KNeighborsSearch


class _Predictor(KNeighborsSearch):
    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        weights: Any = "uniform",
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: Any = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        recall: float = 1.0,
    ) -> None:
        self.n_neighbors, self.weights = n_neighbors, weights
        self._keep_settings(algorithm, leaf_size, metric, p, metric_params, n_jobs, recall)

    def _fit_to(self, X: Any, y: Any) -> Array:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        if self.weights is not None and not callable(self.weights):
            arguments.one_of(self.weights, ("uniform", "distance"), "weights")
        y = y.toarray() if issparse(y) else y
        target = check_array(y, ensure_2d=False, dtype=None, input_name="y", copy=True)
        check_consistent_length(range(self._fit(X).n_samples_fit_), target)
        if self.weights == "distance" and self.effective_metric_ == "dot":
            raise ValueError(
                'Under "dot" a distance is a negative product, and weights="distance" cannot invert it. '
                'Use "uniform" weights, a function, or the "cosine" metric.'
            )
        return target

    def _votes(self, X: Any) -> tuple[Array, Array]:
        """Find the neighbours and their weights. Under "distance", any at 0 share all the weight."""
        distances, ids = self.kneighbors(X)
        if callable(self.weights):
            return ids, self.weights(distances)
        if self.weights != "distance":
            return ids, np.ones(ids.shape)
        with np.errstate(divide="ignore"):
            return ids, np.where(distances[:, :1] == 0, distances == 0, 1 / distances)


class KNeighborsClassifier(ClassifierMixin, _Predictor):  # type: ignore[misc]
    """Predicts a class by the vote of the nearest samples.

    It stands in for `sklearn.neighbors.KNeighborsClassifier`, and also takes whatever `Index` takes. Ties go
    to the earlier sample.

    Args:
        n_neighbors: How many neighbours to find for each query.
        weights: "uniform"; "distance" for inverse distances; or a function from an array of distances to
            their weights.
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
        classes_: The classes in ascending order, or a list of them for each output.
        outputs_2d_: Whether `y` had several columns.
        n_samples_fit_: The number of samples.
        n_features_in_: The number of columns, if the samples were a matrix.
        feature_names_in_: The names of the columns, if they had names.
        effective_metric_: The metric, under its own name if it is a special case of "minkowski".
        effective_metric_params_: That metric's keyword arguments.

    Example:
        >>> from uncurse.sklearn import KNeighborsClassifier
        >>> classifier = KNeighborsClassifier(1).fit(["colour", "center"], ["UK", "US"])
        >>> classifier.predict(["centers"]).tolist()
        ['US']
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Index the samples, and keep their classes.

        Args:
            X: The samples: a matrix, or any items that `Index` takes. Under "precomputed", a square matrix of
                distances or a sparse graph.
            y: The class of each sample, by position; or a column of classes for each output.

        Returns:
            The estimator.

        Raises:
            ValueError: A parameter is invalid, `X` holds values that the metric cannot measure, or `y` does
                not have one valid value for each sample.
            TypeError: The metric does not compare items of this kind.

        Example:
            >>> from uncurse.sklearn import KNeighborsClassifier
            >>> model = KNeighborsClassifier(2).fit([[0], [1], [5]], ["a", "a", "b"])
            >>> model.classes_.tolist()
            ['a', 'b']
        """
        target = self._fit_to(X, y)
        check_classification_targets(target)
        if target.shape[1:] == (1,):
            message = "A column-vector y was passed when a 1d array was expected. Flatten it with ravel()."
            warnings.warn(message, DataConversionWarning, stacklevel=2)
        outputs = [np.unique(column, return_inverse=True) for column in target.reshape(len(target), -1).T]
        self._classes, self._codes = map(list, zip(*outputs, strict=True))
        self.outputs_2d_ = len(outputs) > 1
        self.classes_ = self._classes if self.outputs_2d_ else self._classes[0]
        return self

    def predict(self, X: Any) -> Array:
        """Predict the class of each query. A tied vote goes to the first of `classes_`.

        Args:
            X: The queries, in the form of the samples. Under "precomputed", their distances to the samples;
                an entry that a sparse graph lacks is no neighbour. None means the samples, each without
                itself.

        Returns:
            A class for each query, with a column for each output if there are several.

        Raises:
            NotFittedError: The estimator has not been fitted.
            ValueError: The queries are unlike the samples, or there are too few samples for `n_neighbors`.

        Example:
            >>> from uncurse.sklearn import KNeighborsClassifier
            >>> model = KNeighborsClassifier(2).fit([[0], [1], [5]], ["a", "a", "b"])
            >>> model.predict([[0]]).tolist()
            ['a']
        """
        tallies = self._tallies(X)
        winners = [
            classes[tally.argmax(axis=1)] for tally, classes in zip(tallies, self._classes, strict=True)
        ]
        return np.column_stack(winners) if self.outputs_2d_ else winners[0]

    def predict_proba(self, X: Any) -> Any:
        """Estimate each class's probability as its share of the neighbours' weight.

        Args:
            X: The queries, in the form of the samples. Under "precomputed", their distances to the samples;
                an entry that a sparse graph lacks is no neighbour. None means the samples, each without
                itself.

        Returns:
            An array with a row for each query and a column for each of `classes_`, or a list of such arrays
            if there are several outputs.

        Raises:
            NotFittedError: The estimator has not been fitted.
            ValueError: The queries are unlike the samples, or there are too few samples for `n_neighbors`.

        Example:
            >>> from uncurse.sklearn import KNeighborsClassifier
            >>> model = KNeighborsClassifier(2).fit([[0], [1], [5]], ["a", "a", "b"])
            >>> model.predict_proba([[4]]).tolist()
            [[0.5, 0.5]]
        """
        shares = [tally / tally.sum(axis=1, keepdims=True) for tally in self._tallies(X)]
        return shares if self.outputs_2d_ else shares[0]

    def _tallies(self, X: Any) -> list[Array]:
        ids, weights = self._votes(X)
        if not weights.any(axis=1).all():
            raise ValueError("All the neighbours of some sample have a weight of 0.")
        rows = np.arange(len(ids))[:, np.newaxis]
        return [
            np.bincount(
                (rows * len(classes) + codes[ids]).ravel(), weights.ravel(), len(ids) * len(classes)
            ).reshape(len(ids), -1)
            for classes, codes in zip(self._classes, self._codes, strict=True)
        ]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class KNeighborsRegressor(RegressorMixin, _Predictor):  # type: ignore[misc]
    """Predicts a number as the weighted mean over the nearest samples.

    It stands in for `sklearn.neighbors.KNeighborsRegressor`, and also takes whatever `Index` takes. Ties go
    to the earlier sample.

    Args:
        n_neighbors: How many neighbours to find for each query.
        weights: "uniform"; "distance" for inverse distances; or a function from an array of distances to
            their weights.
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
        >>> from uncurse.sklearn import KNeighborsRegressor
        >>> KNeighborsRegressor(2).fit([[0], [1], [5]], [10, 20, 60]).predict([[0.4]]).tolist()
        [15.0]
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Index the samples, and keep their targets.

        Args:
            X: The samples: a matrix, or any items that `Index` takes. Under "precomputed", a square matrix of
                distances or a sparse graph.
            y: The target of each sample, by position; or a column of targets for each output.

        Returns:
            The estimator.

        Raises:
            ValueError: A parameter is invalid, `X` holds values that the metric cannot measure, or `y` does
                not have one valid value for each sample.
            TypeError: The metric does not compare items of this kind.

        Example:
            >>> from uncurse.sklearn import KNeighborsRegressor
            >>> model = KNeighborsRegressor(2).fit([[0], [1], [5]], [10, 20, 60])
            >>> model.n_samples_fit_
            3
        """
        self._target = self._fit_to(X, y).astype(np.float64)
        return self

    def predict(self, X: Any) -> Array:
        """Predict the target of each query.

        Args:
            X: The queries, in the form of the samples. Under "precomputed", their distances to the samples;
                an entry that a sparse graph lacks is no neighbour. None means the samples, each without
                itself.

        Returns:
            A number for each query, with a column for each output if `y` had columns.

        Raises:
            NotFittedError: The estimator has not been fitted.
            ValueError: The queries are unlike the samples, or there are too few samples for `n_neighbors`.

        Example:
            >>> from uncurse.sklearn import KNeighborsRegressor
            >>> model = KNeighborsRegressor(2).fit([[0], [1], [5]], [10, 20, 60])
            >>> model.predict([[0], [4]]).tolist()
            [15.0, 40.0]
        """
        ids, weights = self._votes(X)
        return np.einsum("qk,qk...->q...", weights / weights.sum(axis=1, keepdims=True), self._target[ids])
