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
from uncurse.search.api import arguments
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
    ) -> None:
        self.n_neighbors, self.weights = n_neighbors, weights
        self._keep_settings(algorithm, leaf_size, metric, p, metric_params, n_jobs)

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
    """As `sklearn.neighbors.KNeighborsClassifier`."""

    def fit(self, X: Any, y: Any) -> Self:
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
        tallies = self._tallies(X)
        winners = [
            classes[tally.argmax(axis=1)] for tally, classes in zip(tallies, self._classes, strict=True)
        ]
        return np.column_stack(winners) if self.outputs_2d_ else winners[0]

    def predict_proba(self, X: Any) -> Any:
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
    """As `sklearn.neighbors.KNeighborsRegressor`."""

    def fit(self, X: Any, y: Any) -> Self:
        self._target = self._fit_to(X, y).astype(np.float64)
        return self

    def predict(self, X: Any) -> Array:
        ids, weights = self._votes(X)
        return np.einsum("qk,qk...->q...", weights / weights.sum(axis=1, keepdims=True), self._target[ids])
