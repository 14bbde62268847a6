"""The graph's own parts: its codes, its links and the exact scan of its rows."""

import math

import numpy as np
import oracle
import pytest
from engines import approximated, assert_same
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import VECTORS, embeddings

from uncurse import Index
from uncurse.search.api import searching
from uncurse.search.methods.graph.strategy import NavigableGraph
from uncurse.search.planning.evidence import LEVELS
from uncurse.search.planning.request import Effort, Request


def with_graph(items, metric="euclidean", **options):
    index = approximated(items, NavigableGraph, metric, **options)
    approximator = index._state.segments[0].approximator
    approximator.build(approximator.kept)
    return index, approximator.kept


def searched(index, way, queries, level, k=None, radius=None):
    state, batch = index._admit(queries)
    radii = None if radius is None else np.full(len(queries), radius, float)
    return searching.matches(
        state, Request.of("knn", state.newest, batch, k=k, radii=radii, effort=Effort(way, level))
    )


def test_graph_kernels_find_more_with_more_effort_and_scan_exactly():
    rows = embeddings(np.random.default_rng(0), 4150, width=90)
    items, queries = rows[150:], rows[:150]
    (index, way), truth = with_graph(items), oracle.distances(items, queries)
    limits, shares = np.sort(truth)[:, 9:10], []
    for level in (0, 7, LEVELS - 2):
        found = searched(index, way, queries, level, k=10)
        assert not found.plan.given_up
        shares.append(np.mean(np.take_along_axis(truth, found.indices.reshape(-1, 10), 1) <= limits))
    assert 0.7 < shares[0] < shares[1] < shares[2]
    assert shares[2] > 0.995
    exact = searched(index, way, queries, math.inf, k=10)
    assert exact.plan.fallback == "exact scan of the graph's codes"
    np.testing.assert_array_equal(exact.indices.reshape(-1, 10), truth.argsort(kind="stable")[:, :10])


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "dot"])
@pytest.mark.parametrize("name", [name for name in VECTORS if name not in ("lattice", "sorted line")])
def test_the_scan_of_the_rows_is_exact_on_hard_data(name, metric):
    rows = VECTORS[name](np.random.default_rng(0), 1100)
    rows = np.tile(rows, 3) if rows.shape[1] < 30 else rows  # a tree would take narrow ones
    (index, way), scan = with_graph(rows[100:], metric), Index(rows[100:], metric, "scan")
    nearest = scan.knn(rows[:100], 7, max_distance=np.inf)
    assert_same(searched(index, way, rows[:100], math.inf, k=7), nearest)
    radius = float(np.median(nearest.distances))
    assert_same(searched(index, way, rows[:100], math.inf, radius=radius), scan.range(rows[:100], radius))


@settings(max_examples=25)
@given(
    st.integers(32, 400),
    st.integers(1, 400),
    st.integers(1, 40),
    st.integers(0, LEVELS - 1),
    st.integers(0, 99),
)
def test_any_effort_gives_k_distinct_items_at_their_true_distances(items, distinct, k, level, seed):
    rng = np.random.default_rng(seed)
    rows = embeddings(rng, distinct)[rng.integers(distinct, size=items)]
    (index, way), queries, k = with_graph(rows), embeddings(rng, 5), min(k, items)
    found = searched(index, way, queries, level, k=k)
    for (ids, distances), truth in zip(found, oracle.distances(rows, queries), strict=True):
        assert len(set(ids)) == k
        np.testing.assert_allclose(distances, truth[ids], rtol=1e-12)


def test_queries_that_are_given_up_are_answered_exactly():
    rows = embeddings(np.random.default_rng(0), 3000)
    index, way = with_graph(rows)
    found = searched(index, way, rows[:90], 0, radius=np.where(np.arange(90) % 30, 15, 1e3))
    assert found.plan.given_up == 3
    np.testing.assert_array_equal(found[30][0], oracle.distances(rows, rows[30:31])[0].argsort())


def test_equal_items_share_a_node_and_every_node_is_linked_to():
    rows = embeddings(np.random.default_rng(0), 3000)
    graph = with_graph(np.vstack([rows, rows[:1].repeat(2000, 0)]))[1].built.graph
    links = graph.links[:3000]
    assert (len(graph.rows), np.diff(graph.starts).max()) == (3000, 2001)
    assert len(np.unique(links[links != np.arange(3000)[:, np.newaxis]])) == 3000


def test_the_graph_takes_at_most_450_bytes_an_item_at_384_coordinates():
    items = np.random.default_rng(0).standard_normal((15_000, 384), np.float32)
    assert 390 < with_graph(items)[0].explain().index_bytes / len(items) <= 450
