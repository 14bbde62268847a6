"""Agreement with published answers and with other libraries."""

import numpy as np
import oracle
import pytest
from scipy.spatial import KDTree
from sklearn.datasets import load_digits
from sklearn.neighbors import NearestNeighbors

import uncurse
from uncurse.io.read import read


@pytest.mark.parametrize("method", ["auto", "scan", "codes", "pivots", "simplex"])
def test_sift_ground_truth(public_data, method):
    items, queries = (read(str(public_data / f"siftsmall_{part}.fvecs")) for part in ("base", "query"))
    published = np.fromfile(public_data / "siftsmall_groundtruth.ivecs", "<i4").reshape(-1, 101)[:, 1:]
    hits = uncurse.Index(items, method=method).knn(queries, 100)
    np.testing.assert_array_equal(
        hits.distances, np.take_along_axis(oracle.distances(items, queries), published, 1)
    )
    assert (hits.indices == published).mean() > 0.998  # the rest are ties


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_mnist(public_data, metric):
    images = np.load(public_data / "mnist_test.npz")["images"]
    graph = uncurse.Index(images, metric).prepare().knn_graph(10)
    truth = oracle.distances(images, images[:25], metric)
    np.fill_diagonal(truth, np.inf)
    np.testing.assert_array_equal(graph.indices[:25], truth.argsort(axis=1, kind="stable")[:, :10])


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan", "chebyshev"])
def test_scikit_learn(metric):
    digits = load_digits().data
    expected, _ = NearestNeighbors(n_neighbors=8, metric=metric).fit(digits).kneighbors()
    np.testing.assert_allclose(
        uncurse.Index(digits, metric).prepare().knn_graph(8).distances, expected, rtol=1e-9
    )


def test_scipy():
    points = np.random.default_rng(0).integers(0, 300, (30_000, 3))
    pairs = uncurse.Index(points).prepare().pairs(5)
    assert set(zip(pairs.left.tolist(), pairs.right.tolist(), strict=True)) == KDTree(points).query_pairs(5)


def test_faiss(python):
    # In a process of its own: its OpenMP and BLAS need not get along with the other peers'.
    program = """
import faiss, numpy as np, uncurse
rows = np.random.default_rng(0).standard_normal((20_200, 48), np.float32)
squares, ids = faiss.knn(rows[:200], rows[200:], 10)
hits = uncurse.Index(rows[200:]).prepare().knn(rows[:200], 10)
print(np.abs(hits.distances - np.sqrt(squares)).max(), (hits.indices == ids).mean())
"""
    difference, agreement = map(float, python("-c", program).stdout.split())
    assert difference < 1e-4
    assert agreement > 0.99
