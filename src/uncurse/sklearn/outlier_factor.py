"""The local outlier factor (Breunig et al. 2000), with scikit-learn's parameters, attributes and results."""

import warnings
from collections.abc import Callable
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from uncurse._native import Array
from uncurse.sklearn.base import KNeighborsSearch


def _if_novelty_is(wanted: bool) -> Callable[[Any], Any]:
    def check(estimator: Any) -> bool:
        if bool(estimator.novelty) != wanted:
            raise AttributeError(
                f"This needs novelty={wanted}: True scores new samples, and False the fitted ones."
            )
        return True

    return available_if(check)


class LocalOutlierFactor(OutlierMixin, KNeighborsSearch):  # type: ignore[misc]
    """Scores samples by how much sparser their surroundings are than their neighbours'.

    Args:
        n_neighbors: The number of neighbours that density is measured by.
        algorithm: As for `NearestNeighbors`.
        leaf_size: As for `NearestNeighbors`.
        metric: As for `NearestNeighbors`.
        p: The exponent of "minkowski".
        metric_params: Keyword arguments of the metric.
        contamination: The share of the samples to call outliers, up to 0.5; or "auto", for a factor over 1.5.
        novelty: True to score new samples, with `predict`; False for the fitted ones, with `fit_predict`.
        n_jobs: The number of threads. None and -1 mean every core that is allowed.
        recall: Below 1, neighbours are found approximately.

    Attributes:
        negative_outlier_factor_: Minus each fitted sample's factor: about −1, and lower for an outlier.
        n_neighbors_: The number of neighbours that was used.
        offset_: The score below which a sample is an outlier.

    Example:
        >>> from uncurse.sklearn import LocalOutlierFactor
        >>> LocalOutlierFactor(2).fit_predict([[0], [1], [2], [50]])
        array([ 1,  1,  1, -1])
    """

    def __init__(
        self,
        n_neighbors: int = 20,
        *,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: Any = "minkowski",
        p: float | None = 2,
        metric_params: dict[str, Any] | None = None,
        contamination: float | str = "auto",
        novelty: bool = False,
        n_jobs: int | None = None,
        recall: float = 1.0,
    ) -> None:
        self.n_neighbors, self.contamination, self.novelty = n_neighbors, contamination, novelty
        self._keep_settings(algorithm, leaf_size, metric, p, metric_params, n_jobs, recall)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Measure the density around each sample.

        Args:
            X: A matrix, or any items that `Index` takes.
            y: Ignored.

        Returns:
            The estimator.

        Raises:
            ValueError: A parameter is invalid, or there is one sample alone.

        Example:
            >>> from uncurse.sklearn import LocalOutlierFactor
            >>> LocalOutlierFactor(1).fit([[0], [1], [5]]).negative_outlier_factor_.round(3)
            array([-1., -1., -4.])
        """
        share = self.contamination
        if share != "auto" and not (isinstance(share, Real) and 0 < float(share) <= 0.5):
            raise ValueError(f'contamination must be "auto", or above 0 and at most 0.5, not {share!r}.')
        if self.n_neighbors > (count := self._fit(X).n_samples_fit_):
            message = (
                f"n_neighbors ({self.n_neighbors}) is greater than the total number of samples ({count})."
            )
            warnings.warn(f"{message} All the others are used.", stacklevel=2)
        if count == 1:
            raise ValueError("X has one sample, and so no neighbours to compare it with.")
        self.n_neighbors_ = min(self.n_neighbors, count - 1)
        distances, ids = self.kneighbors(n_neighbors=self.n_neighbors_)
        self._radii = distances[:, -1].copy()
        self._densities = self._density(distances, ids)
        self.negative_outlier_factor_ = -self._densities[ids].mean(axis=1) / self._densities
        self.offset_ = -1.5 if share == "auto" else np.quantile(self.negative_outlier_factor_, float(share))
        if self.negative_outlier_factor_.min() < -1e7 and not self.novelty:
            warnings.warn("Duplicate values make some factors huge. Increase n_neighbors.", stacklevel=2)
        return self

    @_if_novelty_is(False)
    def fit_predict(self, X: Any, y: Any = None) -> Array:
        """Fit the samples, and tell which of them are outliers.

        Args:
            X: A matrix, or any items that `Index` takes.
            y: Ignored.

        Returns:
            −1 for each outlier, and 1 for each other sample.

        Example:
            >>> from uncurse.sklearn import LocalOutlierFactor
            >>> LocalOutlierFactor(1).fit_predict([[0], [1], [5]])
            array([ 1,  1, -1])
        """
        return np.where(self.fit(X).negative_outlier_factor_ < self.offset_, -1, 1)

    @_if_novelty_is(True)
    def predict(self, X: Any = None) -> Array:
        """Tell which new samples are outliers.

        Args:
            X: The samples; by default the fitted ones, each without itself.

        Returns:
            −1 for each outlier, and 1 for each other sample.

        Example:
            >>> from uncurse.sklearn import LocalOutlierFactor
            >>> LocalOutlierFactor(1, novelty=True).fit([[0], [1]]).predict([[2], [5]])
            array([ 1, -1])
        """
        return np.where(self.decision_function(X) < 0, -1, 1)

    @_if_novelty_is(True)
    def decision_function(self, X: Any) -> Array:
        """Score new samples so that outliers are negative.

        Args:
            X: The samples.

        Returns:
            `score_samples`, less `offset_`.

        Example:
            >>> from uncurse.sklearn import LocalOutlierFactor
            >>> LocalOutlierFactor(1, novelty=True).fit([[0], [1]]).decision_function([[5]]).round(3)
            array([-2.5])
        """
        return self.score_samples(X) - self.offset_

    @_if_novelty_is(True)
    def score_samples(self, X: Any) -> Array:
        """Score new samples.

        Args:
            X: The samples.

        Returns:
            Minus each one's local outlier factor.

        Example:
            >>> from uncurse.sklearn import LocalOutlierFactor
            >>> LocalOutlierFactor(1, novelty=True).fit([[0], [1]]).score_samples([[5]]).round(3)
            array([-4.])
        """
        check_is_fitted(self)
        distances, ids = self.kneighbors(X, self.n_neighbors_)
        return -self._densities[ids].mean(axis=1) / self._density(distances, ids)

    def _density(self, distances: Array, ids: Array) -> Array:
        return 1 / (np.maximum(distances, self._radii[ids]).mean(axis=1) + 1e-10)
