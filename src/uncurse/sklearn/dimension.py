"""The intrinsic dimension as an estimator, as in scikit-dimension."""

from typing import Any, Self

from sklearn.base import BaseEstimator

from uncurse.datasets.dataset import Dataset, length
from uncurse.measures.dimension.api import intrinsic_dimension
from uncurse.measures.subject import NotApplicableError
from uncurse.sklearn import inputs
from uncurse.sklearn.engines import workers
from uncurse.sklearn.graphs import check_distances
from uncurse.spaces.arrays import column_names


class IntrinsicDimension(BaseEstimator):  # type: ignore[misc]
    """Estimates the intrinsic dimension, as `uncurse.intrinsic_dimension` does.

    Args:
        method: "auto", or a classic estimator such as "mle" or "twonn".
        method_params: The settings of a classic estimator, such as {"k": 20}.
        metric: A metric of `Index`, in its units; a `Metric`; or a bare function. By default it is the usual
            one for the data.
        metric_params: Keyword arguments of the metric.
        n_jobs: The number of threads. None and -1 mean every core that is allowed.
        random_state: A seed, a `Generator` or a `RandomState`, for the samples that are drawn.

    Attributes:
        dimension_: The estimate.
        interval_: The interval of method "auto", or None for another method.
        verdict_: The verdict of method "auto", or None for another method.
        result_: The whole `Dimension`.

    Example:
        >>> from uncurse.datasets import sphere
        >>> from uncurse.sklearn import IntrinsicDimension
        >>> round(IntrinsicDimension("mle").fit(sphere(500, 3).data).dimension_)
        3
    """

    def __init__(
        self,
        method: str = "auto",
        *,
        method_params: dict[str, Any] | None = None,
        metric: Any = None,
        metric_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.method = method
        self.method_params = method_params
        self.metric = metric
        self.metric_params = metric_params
        self.n_jobs, self.random_state = n_jobs, random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Estimate the dimension of the samples.

        Args:
            X: A matrix, any items that `Index` takes, or an `Index`.
            y: Ignored.

        Returns:
            The estimator.

        Raises:
            NotApplicableError: There are too few distinct samples, or the method has no answer on them.
            ValueError: A parameter is invalid, or `X` holds values that the metric cannot measure.
            TypeError: The metric does not compare items of this kind.

        Example:
            >>> import uncurse
            >>> from uncurse.sklearn import IntrinsicDimension
            >>> round(IntrinsicDimension().fit(uncurse.datasets.sphere(500, 3).data).dimension_)
            3
        """
        data = self._checked(X)
        seed = (
            self.random_state.randint(2**31) if hasattr(self.random_state, "randint") else self.random_state
        )
        settings = {"metric_params": self.metric_params, "workers": workers(self.n_jobs), "rng": seed}
        try:
            self.result_ = intrinsic_dimension(
                data, self.metric, self.method, **settings, **self.method_params or {}
            )
        except NotApplicableError as error:
            raise NotApplicableError(f"{error} (n_samples = {length(data)})") from None
        self.dimension_, self.interval_, self.verdict_ = (
            self.result_.value,
            self.result_.interval,
            self.result_.verdict,
        )
        return self

    def _checked(self, X: Any) -> Any:
        """Check a matrix as scikit-learn does, but keep any form whose names or type an index reads."""
        inputs.forget_features(self)
        if hasattr(X, "knn_graph"):
            return X
        items = inputs.unwrapped(X)
        metric = X.metric if isinstance(X, Dataset) and self.metric is None else self.metric
        if callable(metric):
            return inputs.Reader(metric, self.metric_params).samples(self, items)
        if inputs.is_matrix(items, metric):
            matrix = inputs.as_matrix(self, items, reset=True)
            if metric == "precomputed":
                check_distances(matrix)
            items = items if isinstance(items, list | tuple) or column_names(items) else matrix
        return X if isinstance(X, Dataset) else items

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.metric != "precomputed"
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.string = inputs.takes_only_strings(self.metric)
        return tags
