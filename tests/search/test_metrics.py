"""What is particular to the Minkowski family and to precomputed matrices."""

import numpy as np
import oracle
import pytest
from engines import assert_same
from scipy.spatial.distance import cdist, pdist

from uncurse import Index

ROWS = np.random.default_rng(0).standard_normal((420, 21))
ITEMS, QUERIES = ROWS[20:], ROWS[:20]


def minkowski(items, p, **options):
    return Index(items, "minkowski", metric_params={"p": p}, **options)


@pytest.mark.parametrize("p", [0.1, 0.5, 1, 1.01, 1.5, 1.7, 2, 3, 12, 30.5, np.inf])
def test_every_p_agrees_with_scipy(p):
    oracle.check_knn(
        minkowski(ITEMS, p).prepare().knn(QUERIES, 400), cdist(QUERIES, ITEMS, "minkowski", p=p), 400
    )


@pytest.mark.parametrize("p", [3, 7.3, 500])
@pytest.mark.parametrize("scale", [1e-140, 1e140])
def test_powers_neither_overflow_nor_vanish(p, scale):
    expected, found = minkowski(ITEMS, p).knn(QUERIES), minkowski(ITEMS * scale, p).knn(QUERIES * scale)
    np.testing.assert_array_equal(found.indices, expected.indices)
    np.testing.assert_allclose(found.distances, expected.distances * scale, rtol=1e-12)


@pytest.mark.parametrize("p", [0.3, 1.7, 3])
def test_identical_rows_are_at_zero(p):
    assert not minkowski(ITEMS, p).knn(ITEMS[:9], 1).distances.any()


def test_p_below_one_is_only_scanned():
    assert minkowski(ITEMS, 0.5).prepare().explain().method == "scan"


@pytest.mark.parametrize("metric", ["manhattan", "chebyshev"])
def test_the_grid_prunes_despite_an_outlier(metric):
    items = np.random.default_rng(0).standard_normal((20_000, 30))
    items[0] *= 1e6
    assert Index(items, metric).prepare().knn(items[1:99] + 0.1).evaluations.mean() < 200


@pytest.mark.parametrize("dtype", ["f8", "f4", "u1"])
def test_a_matrix_promises_nothing(dtype):
    matrix = (np.random.default_rng(0).random((1100, 1000)) * 255).astype(dtype)
    square, queries = matrix[:1000], matrix[1000:]
    index, how = Index(square, "precomputed").prepare(), {"exact_ties": True}
    for k in (1, 20, 1000):
        oracle.check_knn(index.knn(queries, k), queries.astype(float), k, **how)
        oracle.check_knn(index.knn_graph(k), oracle.without_self(square), k, **how)
    oracle.check_range(index.range(queries, 3), queries.astype(float), 3, **how)
    oracle.check_pairs(index.pairs(3), square.astype(float), 3, **how)
    np.testing.assert_array_equal(index.knn_graph(3, ids=[7]).indices[0], index.knn_graph(3).indices[7])
    assert index.knn(queries[0], 2).indices.shape == (1, 2)


def test_a_matrix_gives_the_answers_of_its_points_and_is_copied():
    points = np.random.default_rng(0).integers(0, 9, (300, 4))
    matrix = cdist(points, points)
    index = Index(matrix, "precomputed")
    matrix[:] = 0
    assert_same(index.knn_graph(6), Index(points).knn_graph(6))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: minkowski(ITEMS, 0), "above 0, not 0"),
        (lambda: minkowski(ITEMS, "3"), "above 0, not '3'"),
        (lambda: minkowski(ITEMS, 0.001), "would overflow"),
        (lambda: Index(ITEMS, "manhattan", metric_params={"p": 3}), "no parameter 'p'"),
        (lambda: Index(pdist(ITEMS), "precomputed"), "squareform"),
        (lambda: Index([[0, 1], [np.nan, 0]], "precomputed"), "nan in row 1, column 0 of the data"),
        (lambda: Index(np.eye(2), "precomputed").knn([[1, -2]]), "-2 in row 0, column 1 of the queries"),
        (lambda: Index(np.eye(2), "precomputed").knn([[1, 2, 3]]), "2 values, but these have 3"),
        (lambda: Index(np.eye(2), "precomputed", "pivots"), "need a true metric"),
    ],
)
def test_misuse_is_explained(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
