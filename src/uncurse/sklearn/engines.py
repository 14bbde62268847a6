"""What answers an estimator's searches, in scikit-learn's units: an index, or else scikit-learn itself."""

from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn import config_context
from sklearn.metrics import DistanceMetric
from sklearn.neighbors import NearestNeighbors

from uncurse._native import Array
from uncurse._native.threads import available_cores
from uncurse.search import arguments
from uncurse.search.index import Index
from uncurse.sklearn import graphs
from uncurse.sklearn.metrics import Translation
from uncurse.spaces.metric import Metric


def workers(n_jobs: int | None) -> int:
    """Translate `n_jobs`. None means every core allowed, as it does for scikit-learn's own brute force."""
    if n_jobs is None or arguments.whole_number(n_jobs, "n_jobs", least=None) == -1:
        return -1
    if n_jobs == 0:
        raise ValueError("n_jobs must not be 0. Give a number of threads, or -1 for every core.")
    return n_jobs if n_jobs > 0 else max(available_cores() + 1 + n_jobs, 1)


class Exact:
    """Answers from an index. Queries of None are the items, each without itself."""

    def __init__(self, data: Any, translation: Translation, n_jobs: int | None) -> None:
        self._translation = translation
        method = (
            "scan" if callable(translation.metric) and not isinstance(translation.metric, Metric) else "auto"
        )
        self.index = Index(
            translation.rows(data),
            translation.metric,
            method,
            workers(n_jobs),
            metric_params=translation.params,
            max_results=2**62,
        )

    def __len__(self) -> int:
        return len(self.index)

    def nearest(self, queries: Any, k: int, recall: float) -> tuple[Array, Array]:
        if self._is_graph(queries):
            return graphs.nearest(queries, k)
        found = (
            self.index.knn_graph(k, recall=recall)
            if queries is None
            else self.index.knn(self._translation.rows(queries), k, recall=recall)
        )
        return self._translation.theirs(found.distances), found.indices

    def within(self, queries: Any, radius: Any, recall: float) -> tuple[Array, Array, Array]:
        """Return the offsets, distances and ids of the matches."""
        if self._is_graph(queries):
            return graphs.within(queries, radius)
        reach = self._translation.ours(radius)
        found = (
            self.index.range_graph(reach, recall=recall)
            if queries is None
            else self.index.range(self._translation.rows(queries), reach, recall=recall)
        )
        distances = self._translation.theirs(found.distances)
        if reach is radius:
            return found.offsets, distances, found.indices
        is_kept = distances <= np.broadcast_to(radius, len(found)).repeat(np.diff(found.offsets))
        return np.r_[0, is_kept.cumsum()][found.offsets], distances[is_kept], found.indices[is_kept]

    def _is_graph(self, queries: Any) -> bool:
        return self._translation.metric == "precomputed" and issparse(queries)


class Theirs:
    """Answers from scikit-learn's own search, which is exact whatever the recall."""

    _n_jobs: int | None = None  # as it stays in a pickle from version 0.1.0

    def __init__(self, data: Any, settings: dict[str, Any]) -> None:
        # Its regressor takes a `DistanceMetric`, which the class used here can search with but would refuse.
        with config_context(skip_parameter_validation=isinstance(settings["metric"], DistanceMetric) or None):
            self._search = NearestNeighbors(**settings).fit(data)
        self._n_jobs = settings["n_jobs"]

    def __len__(self) -> int:
        return self._search.n_samples_fit_

    def _limited(self) -> Any:
        """Return the search, held to the cores allowed now: joblib's -1 would take them all."""
        if self._n_jobs is not None:
            self._search.n_jobs = available_cores() if (count := workers(self._n_jobs)) == -1 else count
        return self._search

    def nearest(self, queries: Any, k: int, recall: float) -> tuple[Array, Array]:
        return self._limited().kneighbors(queries, k)

    def within(self, queries: Any, radius: Any, recall: float) -> tuple[Array, Array, Array]:
        distances, ids = self._limited().radius_neighbors(queries, radius, sort_results=True)
        return np.r_[0, np.cumsum(list(map(len, ids)))], np.concatenate(distances), np.concatenate(ids)
