"""Many queries among a few items, as when points are assigned to centroids or names to a vocabulary."""

import numpy as np
import oracle
import pytest
from engines import assert_same, make_index
from hypothesis import given
from hypothesis import strategies as st

import uncurse
from uncurse.search.engine.job import Job

PRODUCTS = "matrix product scan"


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "dot"])
def test_centroids_are_scanned_by_a_matrix_product(metric):
    rng = np.random.default_rng(0)
    centroids = rng.standard_normal((50, 100), np.float32)
    points = centroids[rng.integers(50, size=6000)] + rng.standard_normal((6000, 100), np.float32)
    hits = uncurse.Index(centroids, metric).knn(points, 2)
    assert hits.plan.strategy == PRODUCTS
    oracle.check_knn(hits, oracle.distances(centroids, points, metric), 2, metric)


@given(
    seed=st.integers(0, 2**32),
    width=st.sampled_from([1, 3, 40, 900]),
    gap=st.sampled_from([1e2, 1e3, 1e4, 1e6, 1e13]),
    k=st.sampled_from([1, 5, 70]),
)
def test_products_that_cancel_lose_no_neighbour(seed, width, gap, k):
    """Far from the origin, float32 products are off by more than neighbours differ."""
    rng = np.random.default_rng(seed)
    rows = rng.standard_normal((340, width)) + gap * rng.standard_normal((3, width))[np.arange(340) % 3]
    items, queries = rows[40:], rows[:40]
    index, direct = (make_index(items, "euclidean", engine) for engine in (PRODUCTS, "direct scan"))
    assert_same(index.knn(queries, k), hits := direct.knn(queries, k))
    assert_same(index.range(queries, hits.distances[0, -1]), direct.range(queries, hits.distances[0, -1]))


def test_ties_survive_a_blas_that_rounds_each_batch_differently(monkeypatch):
    rng, matmul, multiplied = np.random.default_rng(0), np.matmul, []

    def rounding_at_random(left, right, out):
        multiplied.append(len(left))
        exact = matmul(left, right, dtype=np.float64)
        out[:] = exact * (1 + 2.0**-22 * rng.uniform(-1, 1, exact.shape))

    items, queries = np.split(rng.integers(0, 2, (4000, 6)).astype(float), [2000])
    queries[::2] += rng.random((1000, 6))  # only some have more ties than a first pass holds
    monkeypatch.setattr(np, "matmul", rounding_at_random)
    hits = make_index(items, "euclidean", PRODUCTS, workers=1).knn(queries, 3)
    assert sum(multiplied) == len(queries)
    assert_same(hits, make_index(items, "euclidean", "direct scan").knn(queries, 3))


@pytest.mark.parametrize("metric", ["levenshtein", "hamming"])
def test_queries_share_calls_when_the_items_are_few(metric, monkeypatch):
    rows = np.random.default_rng(0).integers(97, 103, (8060, 8), np.uint8)
    items, queries = (
        uncurse.Bits(part) if metric == "hamming" else [bytes(row).decode() for row in part]
        for part in np.split(rows, [60])
    )
    calls, refine = [], Job.refine
    monkeypatch.setattr(Job, "refine", lambda *given, **more: (calls.append(1), refine(*given, **more)))
    hits = make_index(items, metric, "codes", workers=2).knn(queries, 1)
    assert 0 < len(calls) < 8000 / 200
    assert_same(hits, make_index(items, metric, "direct scan").knn(queries, 1))
