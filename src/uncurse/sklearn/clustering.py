"""HDBSCAN and DBSCAN, with scikit-learn's parameters, attributes and results, up to ties."""

from numbers import Real
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn import cluster
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_array, check_is_fitted

from uncurse._native import Array
from uncurse.datasets.dataset import rows_of
from uncurse.measures.subject import Subject
from uncurse.search import arguments
from uncurse.search.engine import union_find
from uncurse.sklearn import inputs
from uncurse.sklearn.engines import Exact
from uncurse.sklearn.unsupervised import NearestNeighbors
from uncurse.tasks.clusters import checked_selection
from uncurse.tasks.density import dbscan
from uncurse.tasks.hierarchy import NOISE, condense, flat_clusters

_INFINITE, _MISSING = -2, -3


class _Clusterer(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    def _engine_for(self, X: Any, p: float | None = None) -> Exact | None:
        """Index the samples, or return None if only scikit-learn has their metric."""
        names = ("algorithm", "leaf_size", "metric_params", "n_jobs")
        settings: dict[str, Any] = {name: getattr(self, name) for name in names}
        if self.metric != "euclidean" or self.metric_params:  # the default is the usual one for any items
            settings |= {"metric": self.metric, "p": 2 if p is None else p}
        search = NearestNeighbors(**settings)
        inputs.forget_features(self)
        search.fit(X)
        self._adopt(search, "_in_")
        return search._engine if isinstance(search._engine, Exact) else None

    def _adopt(self, fitted: Any, ending: str = "_") -> None:
        for name, value in vars(fitted).items():
            if name.endswith(ending):
                setattr(self, name, value)

    def _theirs(self, kind: Any) -> Any:
        return kind(**{name: value for name, value in self.get_params().items() if name != "recall"})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.string = inputs.takes_only_strings(self.metric)
        return tags


class HDBSCAN(_Clusterer):
    """Finds clusters of varying density from the exact spanning tree, as scikit-learn's HDBSCAN does.

    Args:
        min_cluster_size: The fewest samples that make a cluster.
        min_samples: The samples, itself included, whose radius is a sample's core distance; by default
            `min_cluster_size`.
        cluster_selection_epsilon: Clusters that lie nearer than this are merged.
        max_cluster_size: The most samples that "eom" allows in a cluster.
        metric: As for `NearestNeighbors`.
        metric_params: Keyword arguments of the metric.
        alpha: What distances are divided by, beside core distances. Any but 1 is left to scikit-learn.
        algorithm: As for `NearestNeighbors`.
        leaf_size: As for `NearestNeighbors`.
        n_jobs: The number of threads. None and -1 mean every core that is allowed.
        cluster_selection_method: "eom" keeps the most stable clusters, and "leaf" the finest.
        allow_single_cluster: Whether all the samples may be one cluster.
        store_centers: "centroid", "medoid" or "both", to compute those attributes.
        copy: Has no effect: the samples are never changed.
        recall: Below 1, neighbours are found approximately.

    Attributes:
        labels_: Each sample's cluster. −1 is noise, −2 a sample with an infinite value, and −3 one with NaN.
        probabilities_: How firmly each belongs to its cluster.
        centroids_: Each cluster's mean, weighted by those.
        medoids_: Each cluster's sample with the least weighted sum of distances to the others.

    Example:
        >>> from uncurse.sklearn import HDBSCAN
        >>> HDBSCAN(3).fit_predict([[0], [1], [2], [50], [51], [52], [200]])
        array([ 0,  0,  0,  1,  1,  1, -1])
    """

    def __init__(
        self,
        min_cluster_size: int = 5,
        min_samples: int | None = None,
        cluster_selection_epsilon: float = 0.0,
        max_cluster_size: int | None = None,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        alpha: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 40,
        n_jobs: int | None = None,
        cluster_selection_method: str = "eom",
        allow_single_cluster: bool = False,
        store_centers: str | None = None,
        copy: bool = True,
        *,
        recall: float = 1.0,
    ) -> None:
        self.min_cluster_size = min_cluster_size
        self.min_samples = min_samples
        self.max_cluster_size = max_cluster_size
        self.cluster_selection_epsilon = cluster_selection_epsilon
        self.cluster_selection_method = cluster_selection_method
        self.metric, self.metric_params, self.alpha, self.recall = metric, metric_params, alpha, recall
        self.algorithm, self.leaf_size, self.n_jobs, self.copy = algorithm, leaf_size, n_jobs, copy
        self.allow_single_cluster, self.store_centers = allow_single_cluster, store_centers

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the samples.

        Args:
            X: A matrix, or any items that `Index` takes.
            y: Ignored.

        Returns:
            The estimator.

        Raises:
            ValueError: A parameter is invalid, or there are fewer than 2 or than `min_samples` samples.

        Example:
            >>> from uncurse.sklearn import HDBSCAN
            >>> HDBSCAN(2).fit(["ant", "art", "zebra", "cobra"]).labels_
            array([0, 0, 1, 1])
        """
        least = arguments.whole_number(self.min_cluster_size, "min_cluster_size", least=2)
        selection = checked_selection(
            self.cluster_selection_method,
            self.cluster_selection_epsilon,
            self.max_cluster_size,
            self.allow_single_cluster,
        )
        if self.store_centers is not None:
            arguments.one_of(self.store_centers, ("centroid", "medoid", "both"), "store_centers")
            if self.metric == "precomputed":
                raise ValueError("Cannot store centers when using a precomputed distance matrix.")
        finite, self._faults = self._finite(X)
        if (engine := self._engine_for(finite)) is None or self.alpha != 1:
            self._other = self._theirs(cluster.HDBSCAN).set_params(copy=True).fit(X)
            self._adopt(self._other)
            return self
        if len(engine) == 1:
            raise ValueError("n_samples=1 while HDBSCAN requires more than one sample")
        tree = engine.index.spanning_tree(
            least if self.min_samples is None else self.min_samples, recall=self.recall
        )
        self._other, self._linkage = None, tree.linkage()
        self._linkage[:, 2] = engine._translation.theirs(self._linkage[:, 2])
        labels, strengths = flat_clusters(condense(self._linkage, least), selection)
        self.labels_ = self._spread(labels, self._faults)
        self.probabilities_ = self._spread(strengths, np.where(self._faults == _MISSING, np.nan, 0))
        if self.store_centers is not None:
            self._store_centers(check_array(finite), engine, labels, strengths)
        return self

    def dbscan_clustering(self, cut_distance: float, min_cluster_size: int = 5) -> Array:
        """Cut the hierarchy at one distance, which gives DBSCAN's clusters without their borders.

        Args:
            cut_distance: Samples are linked by a mutual reachability below this.
            min_cluster_size: Smaller clusters are noise.

        Returns:
            A label for each sample, as in `labels_`.

        Example:
            >>> from uncurse.sklearn import HDBSCAN
            >>> HDBSCAN(2).fit([[0], [1], [5], [6], [20]]).dbscan_clustering(2, 2)
            array([ 0,  0,  1,  1, -1])
        """
        check_is_fitted(self)
        if self._other is not None:
            return self._other.dbscan_clustering(cut_distance, min_cluster_size)
        count, merges = len(self._linkage) + 1, np.flatnonzero(self._linkage[:, 2] < cut_distance)
        union_find.link(
            parents := union_find.unlinked(2 * count),
            self._linkage[merges, :2].ravel(),
            (count + merges).repeat(2),
        )
        groups = union_find.labelled(parents)[:count]
        is_large = np.bincount(groups) >= min_cluster_size
        return self._spread(np.where(is_large, is_large.cumsum() - 1, NOISE)[groups], self._faults)

    def _finite(self, X: Any) -> tuple[Any, Array]:
        """Return the samples without NaN or infinity, and a label for each other one; 0 for the rest."""
        items = inputs.unwrapped(X)
        is_own = callable(self.metric) or self.metric in ("precomputed", "nan_euclidean", "gower")
        if is_own or not inputs.is_matrix(items, self.metric):
            return X, np.zeros(0, int)
        rows = items.tocsr() if issparse(items) else np.asarray(items)
        if rows.dtype.kind != "f" or rows.ndim != 2:
            return X, np.zeros(0, int)
        with np.errstate(all="ignore"):
            sums = np.ravel(rows.sum(axis=1, dtype=float))
        faults = np.select([np.isnan(sums), np.isinf(sums)], [_MISSING, _INFINITE], 0)
        return (rows[faults == 0], faults) if faults.any() else (X, faults[:0])

    def _spread(self, values: Array, others: Array) -> Array:
        if not len(self._faults):
            return values
        (every := others.astype(values.dtype))[self._faults == 0] = values
        return every

    def _store_centers(self, rows: Array, engine: Exact, labels: Array, strengths: Array) -> None:
        members = [np.flatnonzero(labels == label) for label in range(labels.max() + 1)]
        subject = Subject(engine.index)

        def medoid(ids: Array) -> int:
            pieces = np.array_split(ids, -(-(len(ids) ** 2) // (1 << 20)))
            lengths = (
                subject.geometry.reported(subject.distances(some[:, np.newaxis], ids)) for some in pieces
            )
            return ids[
                np.concatenate(
                    [engine._translation.theirs(each) @ strengths[ids] for each in lengths]
                ).argmin()
            ]

        if self.store_centers != "medoid":
            means = [np.average(rows[ids], axis=0, weights=strengths[ids]) for ids in members]
            self.centroids_ = np.reshape(means, (len(members), rows.shape[1]))
        if self.store_centers != "centroid":
            self.medoids_ = rows[list(map(medoid, members))].astype(float)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.metric != "precomputed"
        return tags


class DBSCAN(_Clusterer):
    """Finds clusters of one density, as scikit-learn's DBSCAN does, without ever holding all the pairs.

    Args:
        eps: The largest distance between neighbours.
        min_samples: The samples, or their total weight, within `eps` of a core sample, itself included.
        metric: As for `NearestNeighbors`.
        metric_params: Keyword arguments of the metric.
        algorithm: As for `NearestNeighbors`.
        leaf_size: As for `NearestNeighbors`.
        p: The exponent of "minkowski"; by default 2.
        n_jobs: The number of threads. None and -1 mean every core that is allowed.
        recall: Below 1, the neighbours that make a sample a core are found approximately.

    Attributes:
        labels_: Each sample's cluster; −1 is noise.
        core_sample_indices_: The numbers of the core samples.
        components_: A copy of those samples.

    Example:
        >>> from uncurse.sklearn import DBSCAN
        >>> DBSCAN(1, min_samples=2).fit_predict([[0], [1], [5], [6], [20]])
        array([ 0,  0,  1,  1, -1])
    """

    def __init__(
        self,
        eps: float = 0.5,
        *,
        min_samples: int = 5,
        metric: Any = "euclidean",
        metric_params: dict[str, Any] | None = None,
        algorithm: str = "auto",
        leaf_size: int = 30,
        p: float | None = None,
        n_jobs: int | None = None,
        recall: float = 1.0,
    ) -> None:
        self.eps, self.min_samples, self.metric, self.metric_params = eps, min_samples, metric, metric_params
        self.algorithm = algorithm
        self.leaf_size = leaf_size
        self.p = p
        self.n_jobs = n_jobs
        self.recall = recall

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Cluster the samples.

        Args:
            X: A matrix, or any items that `Index` takes.
            y: Ignored.
            sample_weight: How much each sample counts towards `min_samples`; by default 1.

        Returns:
            The estimator.

        Raises:
            ValueError: A parameter is invalid, or `X` holds values that the metric cannot measure.

        Example:
            >>> from uncurse.sklearn import DBSCAN
            >>> DBSCAN(1, min_samples=2).fit(["ant", "art", "zebra"]).labels_
            array([ 0,  0, -1])
        """
        if not isinstance(self.eps, Real) or not float(self.eps) > 0:
            raise ValueError(f"eps must be a number above 0, not {self.eps!r}.")
        least = arguments.whole_number(self.min_samples, "min_samples")
        if (engine := self._engine_for(X, self.p)) is None:
            self._adopt(self._theirs(cluster.DBSCAN).fit(X, sample_weight=sample_weight))
            return self
        if sample_weight is not None:
            sample_weight = (
                np.full(len(engine), sample_weight) if isinstance(sample_weight, Real) else sample_weight
            )
            sample_weight = check_array(
                sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight"
            )
            if sample_weight.shape != (len(engine),) or not sample_weight.any():
                raise ValueError(
                    f"sample_weight must have {len(engine):,} values, and not all weights may be zero."
                )
        radius = float(engine._translation.ours(self.eps))
        self.labels_, self.core_sample_indices_ = dbscan(
            engine.index, radius, least, sample_weight, self.recall
        )
        items = inputs.unwrapped(X)
        items = np.asarray(items) if hasattr(self, "n_features_in_") and not issparse(items) else items
        self.components_ = (
            rows_of(items, self.core_sample_indices_)
            if hasattr(items, "shape")
            else engine.index.items(self.core_sample_indices_)
        )
        return self
