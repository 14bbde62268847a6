"""Spanning trees and clusters, against Prim's algorithm on the whole matrix and against scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import cophenet, is_valid_linkage, linkage
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist, pdist
from sklearn import cluster, neighbors
from sklearn.metrics import adjusted_rand_score

import uncurse
from uncurse import sklearn as ours
from uncurse.tasks.hierarchy import Selection, condense, flat_clusters


def blobs(n, width, count=6, reach=12, seed=0):
    rng = np.random.default_rng(seed)
    members = rng.integers(count, size=n)
    spreads = rng.uniform(0.4, 1.5, (count, 1))[members]
    return reach * rng.standard_normal((count, width))[members] + spreads * rng.standard_normal((n, width))


def reachabilities(matrix, min_samples):
    cores = np.sort(matrix - np.diag(np.diag(matrix)), axis=1)[:, min_samples - 1]
    return np.maximum(matrix, np.maximum.outer(cores, cores))


def prim(matrix):
    best, left, weights = matrix[0].copy(), np.arange(1, len(matrix)), []
    while len(left):
        item = left[best[left].argmin()]
        weights.append(best[item])
        best, left = np.minimum(best, matrix[item]), left[left != item]
    return np.sort(weights)


def check(tree, matrix, min_samples):
    weights = reachabilities(matrix, min_samples)
    np.testing.assert_allclose(tree.distances, prim(weights), atol=1e-9)
    np.testing.assert_allclose(tree.distances, weights[tree.left, tree.right], atol=1e-9)
    links = csr_array((np.ones(len(tree)), (tree.left, tree.right)), matrix.shape)
    assert connected_components(links)[0] == 1


RNG = np.random.default_rng(1)
SETS = {
    "plane": (blobs(2500, 2, 30), "euclidean"),
    "far clusters": (blobs(1500, 40, 3), "euclidean"),
    "many clusters": (blobs(1500, 20, 60), "cityblock"),
    "noise": (RNG.standard_normal((800, 100)), "cosine"),
    "lattice": (RNG.integers(12, size=(900, 3)) ** 2.0, "chebyshev"),
    "copies": (blobs(40, 12)[np.minimum(RNG.zipf(1.3, 1200), 40) - 1], "euclidean"),
    "bits": (blobs(600, 64) > 0, "jaccard"),
}


@pytest.mark.parametrize("min_samples", [1, 10])
@pytest.mark.parametrize("name", SETS)
def test_the_tree_is_the_least(name, min_samples):
    data, metric = SETS[name]
    check(uncurse.Index(data, metric).spanning_tree(min_samples), cdist(data, data, metric), min_samples)


@given(st.lists(st.integers(0, 400), min_size=1, max_size=60), st.integers(1, 5), st.integers(1, 3))
def test_any_points_on_a_line(values, min_samples, power):
    points, min_samples = np.array(values, float)[:, None] ** power, min(min_samples, len(values))
    check(uncurse.Index(points).spanning_tree(min_samples), cdist(points, points), min_samples)


def test_other_kinds_of_item():
    data = blobs(200, 4)
    matrix = cdist(data, data)
    for index in (
        uncurse.Index(matrix, "precomputed"),
        uncurse.Index(csr_array(data)),
        uncurse.Index(list(data), uncurse.Metric(lambda a, b: float(np.linalg.norm(a - b)))),
    ):
        check(index.spanning_tree(3), matrix, 3)
    words = [prefix * 5 + f"{n:b}" for prefix in "abc" for n in range(30)]
    every = uncurse.Index(words).knn(words, len(words))
    np.put_along_axis(matrix := np.zeros((90, 90)), every.indices, every.distances, axis=1)
    check(uncurse.Index(words).spanning_tree(4), matrix, 4)


def test_parts_that_are_infinitely_far_apart_are_joined():
    matrix = cdist(*[blobs(40, 2)] * 2)
    matrix[:20, 20:] = matrix[20:, :20] = np.inf
    check(uncurse.Index(matrix, "precomputed").spanning_tree(), matrix, 1)


def test_the_linkage_is_scipys_and_ids_survive_removal():
    data = blobs(300, 5)
    index = uncurse.Index(data, labels=[f"p{row}" for row in range(300)])
    index.remove(ids=np.arange(0, 300, 3))
    tree = index.spanning_tree()
    assert is_valid_linkage(tree.linkage())
    np.testing.assert_allclose(cophenet(tree.linkage()), cophenet(linkage(pdist(data[index.ids]))))
    np.testing.assert_allclose(np.linalg.norm(data[tree.left] - data[tree.right], axis=1), tree.distances)
    assert tree.to_frame().left[0] == f"p{tree.left[0]}"
    assert uncurse.clusters(index).to_frame().item[0] == "p1"


def test_a_stated_recall_gives_nearly_the_same_clusters():
    data = blobs(6000, 48, 20, reach=3)
    exact, rough = (uncurse.clusters(data, 20, 10, recall=recall) for recall in (1, 0.9))
    assert len(rough.tree) == len(data) - 1
    assert adjusted_rand_score(exact.labels, rough.labels) > 0.95


@pytest.mark.parametrize(("width", "radius"), [(2, 3), (2, 9), (30, 12), (30, 70)])
def test_groups_at_a_large_radius(width, radius):
    data = blobs(4200, width)
    expected = connected_components(csr_array(cdist(data, data) <= radius))[1]
    np.testing.assert_array_equal(uncurse.Index(data).groups(radius), expected)


SETTINGS = [
    {},
    {"min_cluster_size": 25},
    {"cluster_selection_method": "leaf", "min_cluster_size": 12},
    {"cluster_selection_epsilon": 1.0},
    {"max_cluster_size": 60},
    {"allow_single_cluster": True, "min_cluster_size": 250},
    {"metric": "manhattan", "store_centers": "both", "min_cluster_size": 25},
]


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_hdbscan_is_scikit_learns(settings):
    # With one sample no edges tie, so the two must agree to the last item.
    data, settings = blobs(600, 2, reach=5), {"min_samples": 1} | settings
    mine, theirs = ours.HDBSCAN(**settings).fit(data), cluster.HDBSCAN(**settings, copy=True).fit(data)
    np.testing.assert_array_equal(mine.labels_ < 0, theirs.labels_ < 0)
    assert adjusted_rand_score(mine.labels_, theirs.labels_) == 1
    np.testing.assert_allclose(mine.probabilities_, theirs.probabilities_)
    assert adjusted_rand_score(mine.dbscan_clustering(0.4), theirs.dbscan_clustering(0.4)) == 1
    for name in ("centroids_", "medoids_") * ("store_centers" in settings):
        np.testing.assert_allclose(*(np.sort(getattr(each, name), axis=0) for each in (mine, theirs)))


def test_leaves_within_epsilon_are_merged():
    points = np.add.outer([0, 3, 50, 53, 200], np.arange(5) / 4).reshape(-1, 1)
    found = [uncurse.clusters(points, 5, 1, selection="leaf", epsilon=each).labels[::5] for each in (0, 5)]
    np.testing.assert_array_equal(found, [[0, 1, 2, 3, 4], [0, 0, 1, 1, 2]])


def test_hdbscan_with_core_distances_and_missing_values():
    data = blobs(900, 8, reach=3)
    data[3, 0], data[5, 1] = np.nan, np.inf
    mine, theirs = ours.HDBSCAN(15, 10).fit(data), cluster.HDBSCAN(15, 10, copy=True).fit(data)
    assert (mine.labels_[3], mine.labels_[5]) == (theirs.labels_[3], theirs.labels_[5]) == (-3, -2)
    assert adjusted_rand_score(mine.labels_, theirs.labels_) > 0.99


def test_masses_of_copies_are_clusters():
    labels = uncurse.clusters(np.repeat([[0, 0], [5, 5], [9, 0]], 3000, axis=0)).labels
    np.testing.assert_array_equal(labels, np.repeat([0, 1, 2], 3000))
    tree = uncurse.Index(np.zeros((20, 2))).spanning_tree(5)
    assert not flat_clusters(condense(tree.linkage(), 5), Selection(allow_single=True))[0].any()


@pytest.mark.parametrize(
    "settings",
    [
        {"eps": 0.35},
        {"eps": 3, "min_samples": 200},
        {"eps": 0.1, "min_samples": 1},
        {"eps": 1e-4, "metric": "cosine"},
    ],
    ids=str,
)
@pytest.mark.parametrize("lightest", [None, -4, 0])
def test_dbscan_is_scikit_learns(settings, lightest):
    data = blobs(1200, 2, reach=3)
    weights = None if lightest is None else np.random.default_rng(0).integers(lightest, 9, len(data)) / 4
    mine, theirs = (kind.DBSCAN(**settings).fit(data, sample_weight=weights) for kind in (ours, cluster))
    for name in ("labels_", "core_sample_indices_", "components_"):
        np.testing.assert_array_equal(getattr(mine, name), getattr(theirs, name))


@pytest.mark.parametrize("contamination", ["auto", 0.1])
def test_the_local_outlier_factor_is_scikit_learns(contamination):
    data, new = np.split(blobs(500, 6), [400])
    mine, theirs = (kind.LocalOutlierFactor(contamination=contamination) for kind in (ours, neighbors))
    np.testing.assert_array_equal(mine.fit_predict(data), theirs.fit_predict(data))
    np.testing.assert_allclose(mine.negative_outlier_factor_, theirs.negative_outlier_factor_)
    assert not hasattr(mine, "predict")
    mine, theirs = (each.set_params(novelty=True).fit(pd.DataFrame(data)) for each in (mine, theirs))
    np.testing.assert_allclose(mine.decision_function(new), theirs.decision_function(new))


def test_an_asymmetric_distance_has_no_tree():
    matrix = np.random.default_rng(0).random((30, 30)) * (1 - np.eye(30))
    with pytest.raises(ValueError, match="symmetric distance, but item 0"):
        uncurse.Index(matrix, "precomputed").spanning_tree()


@pytest.mark.parametrize("min_samples", [5, 150])
def test_dbscan_among_masses_of_duplicates(min_samples):
    from sklearn.cluster import DBSCAN

    rows = np.random.default_rng(0).random((1500, 2))
    rows[::3], rows[1::12] = 0.2, 0.8
    ours, theirs = (
        kind(0.03, min_samples=min_samples).fit(rows) for kind in (uncurse.sklearn.DBSCAN, DBSCAN)
    )
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_array_equal(ours.core_sample_indices_, theirs.core_sample_indices_)
