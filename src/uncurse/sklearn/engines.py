"""What answers an estimator's searches, in scikit-learn's units: an index, or else scikit-learn itself."""

from typing import Any

import numpy as np
from joblib import effective_n_jobs

from uncurse._native import Array
from uncurse.search.index import Index
from uncurse.sklearn.metrics import Translation
from uncurse.spaces.metric import Metric


def workers(n_jobs: int | None) -> int:
    """None means every core, as it does for scikit-learn's own brute force."""
    return -1 if n_jobs in (None, -1) else effective_n_jobs(n_jobs)


class Exact:
    """Queries of None are the items, each without itself."""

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

    def nearest(self, queries: Any, k: int) -> tuple[Array, Array]:
        found = (
            self.index.knn_graph(k) if queries is None else self.index.knn(self._translation.rows(queries), k)
        )
        return self._translation.theirs(found.distances), found.indices

    def within(self, queries: Any, radius: Any) -> tuple[Array, Array, Array]:
        """Offsets, distances and ids."""
        reach = self._translation.ours(radius)
        found = (
            self.index.range_graph(reach)
            if queries is None
            else self.index.range(self._translation.rows(queries), reach)
        )
        distances = self._translation.theirs(found.distances)
        if reach is radius:
            return found.offsets, distances, found.indices
        is_kept = distances <= np.broadcast_to(radius, len(found)).repeat(np.diff(found.offsets))
        return np.r_[0, is_kept.cumsum()][found.offsets], distances[is_kept], found.indices[is_kept]


class Theirs:
    def __init__(self, data: Any, settings: dict[str, Any]) -> None:
        from sklearn.neighbors import NearestNeighbors

        self._search = NearestNeighbors(**settings).fit(data)

    def nearest(self, queries: Any, k: int) -> tuple[Array, Array]:
        return self._search.kneighbors(queries, k)

    def within(self, queries: Any, radius: Any) -> tuple[Array, Array, Array]:
        distances, ids = self._search.radius_neighbors(queries, radius, sort_results=True)
        return np.r_[0, np.cumsum(list(map(len, ids)))], np.concatenate(distances), np.concatenate(ids)
