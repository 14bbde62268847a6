"""`treat` as a transformer, for pipelines."""

from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from uncurse._native.threads import Team
from uncurse.measures.subject import NotApplicableError
from uncurse.sklearn.engines import workers
from uncurse.spaces.arrays import column_names
from uncurse.treatment.api import treated
from uncurse.treatment.result import Cure
from uncurse.treatment.search import Settings
from uncurse.treatment.table import Table


class Treatment(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Puts rows into the representation in which neighbours predict best, as `uncurse.treat` finds it.

    Args:
        metric: The metric of the next step in the pipeline: "euclidean", "manhattan" or "cosine". Only
            representations that suit it are chosen.
        task: "classification" or "regression", where the target could be either.
        n_neighbors: The number of neighbours that predict.
        quick: Whether to use at most 3,000 rows, and no forest's votes.
        n_jobs: The number of threads. None and -1 mean every core that is allowed.
        random_state: A seed, a `Generator` or a `RandomState`, for the splits.

    Attributes:
        cure_: The whole `Cure`; or None where there was too little data to judge by, and nothing is changed.

    Example:
        >>> from sklearn.pipeline import make_pipeline
        >>> from uncurse.datasets import cube
        >>> from uncurse.sklearn import KNeighborsClassifier, Treatment
        >>> X = cube(400, 10).data
        >>> y = X[:, 3] > 0.5
        >>> model = make_pipeline(Treatment(), KNeighborsClassifier()).fit(X[100:], y[100:])
        >>> model.score(X[:100], y[:100]) > 0.9
        True
    """

    def __init__(
        self,
        metric: str = "euclidean",
        *,
        task: str | None = None,
        n_neighbors: int = 5,
        quick: bool = False,
        n_jobs: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.metric, self.task, self.n_neighbors, self.quick = metric, task, n_neighbors, quick
        self.n_jobs, self.random_state = n_jobs, random_state

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Choose and fit the representation.

        Args:
            X: A matrix, dense or sparse, or a data frame, which may have categories and gaps.
            y: A class or a number for each row, or None.
            groups: A group for each row. None is on both sides of a split.

        Returns:
            The estimator.

        Raises:
            ValueError: A parameter is invalid, or `X` holds infinite values.

        Example:
            >>> from uncurse.datasets import cube
            >>> from uncurse.sklearn import Treatment
            >>> Treatment().fit(cube(300, 3).data).cure_.changed
            False
        """
        X = self._checked(X, reset=True)
        y, groups = (None if each is None else np.asarray(each) for each in (y, groups))
        seed = (
            self.random_state.randint(2**31) if hasattr(self.random_state, "randint") else self.random_state
        )
        settings = Settings(self.metric, self.n_neighbors, self.quick, is_metric_fixed=True)
        try:
            with Team(workers(self.n_jobs)) as team:
                self.cure_: Cure | None = treated(
                    X, y, self.task, (groups, None), settings, team, np.random.default_rng(seed)
                )
            self._transform = self.cure_._transform
        except NotApplicableError:
            self.cure_, self._transform = None, Table.of(X).inputs
        self._n_features_out = self._transform.apply(X[:1], Team(1)).shape[1]
        return self

    def transform(self, X: Any) -> Any:
        """Put rows into the representation.

        Args:
            X: Rows like those that were fitted.

        Returns:
            A matrix with a row for each.

        Raises:
            ValueError: The rows are not like those that were fitted.

        Example:
            >>> from uncurse.datasets import cube
            >>> from uncurse.sklearn import Treatment
            >>> X = cube(300, 3).data
            >>> Treatment().fit(X).transform(X[:2]).shape
            (2, 3)
        """
        check_is_fitted(self)
        return self._transform.apply(self._checked(X, reset=False), Team(workers(self.n_jobs)), "rows")

    def _checked(self, X: Any, *, reset: bool) -> Any:
        if column_names(X) is not None:  # a frame keeps the kinds of its columns
            return validate_data(self, X, reset=reset, skip_check_array=True)
        is_numeric = issparse(X) or np.asarray(X).dtype.kind not in "OUS"
        X = X if is_numeric or not isinstance(X, list) else np.array(X, object)
        kind = "numeric" if is_numeric else None
        return validate_data(
            self,
            X,
            reset=reset,
            accept_sparse="csr",
            dtype=kind,
            ensure_all_finite="allow-nan" if is_numeric else False,
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
