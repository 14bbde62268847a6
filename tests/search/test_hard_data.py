"""Data too fine for 8-bit codes, or with thousands of ties: answers are exact, and little is measured."""

import warnings

import numpy as np
import oracle
import pytest
from engines import assert_same, make_index
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

import uncurse
from uncurse._native.threads import Team
from uncurse.search.engine import ranking
from uncurse.search.engine.job import Job


@pytest.fixture
def measured(monkeypatch):
    """The pairs handed to collectors, call by call."""
    counts, offer = [], Job.offer
    monkeypatch.setattr(Job, "offer", lambda job, *pairs: (counts.append(len(pairs[0])), offer(job, *pairs)))
    return counts


def _noise(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def _clusters():
    rows = _noise(6400, 200) + 1e5 * _noise(3, 200)[np.arange(6400) % 3]
    return rows[400:], rows[:400]


TOO_FINE = {
    "far queries": ("euclidean", lambda: (_noise(6000, 400), 300 * _noise(400, 400))),
    "tight clusters": ("euclidean", _clusters),
    "a few huge items": (
        "dot",
        lambda: (_noise(6000, 300) * np.r_[1e3, np.ones(5999)][:, None], _noise(400, 300)),
    ),
    "heavy tails": ("manhattan", lambda: np.split(_noise(6400, 300) / _noise(6400, 1) ** 2, [6000])),
}


@pytest.mark.parametrize("prepared", [False, True])
@pytest.mark.parametrize("name", TOO_FINE)
def test_a_batch_moves_on_to_bounds_that_are_tight_enough(name, prepared, measured):
    metric, make = TOO_FINE[name]
    items, queries = make()
    index = uncurse.Index(items, metric)
    found = (index.prepare() if prepared else index).knn(queries)
    assert sum(measured) < 150 * len(queries)
    assert_same(found, make_index(items, metric, "direct scan").knn(queries))


def test_wide_noise_gets_fine_codes():
    assert "16-bit" in uncurse.Index(_noise(4000, 3000)).prepare().explain().details
    assert "8-bit" in uncurse.Index(_noise(4000, 30)).prepare().explain().details


@pytest.mark.parametrize("share", [0.08, 0.7])
@pytest.mark.parametrize(
    ("metric", "width"), [("euclidean", 3), ("cosine", 40), ("dot", 40), ("hamming", 90)]
)
def test_queries_pass_over_duplicates(metric, width, share, measured):
    items = _noise(9000, width) > 0 if metric == "hamming" else _noise(9000, width)
    items[np.random.default_rng(0).random(9000) < share] = items[5000]
    queries, index = np.concatenate([items[:50], items[[5000] * 50]]), uncurse.Index(items, metric).prepare()
    for k in (3, 1, 40):
        measured.clear()
        found = index.knn(queries, k)
        assert sum(measured) < (100 + 6 * k) * len(queries)
        assert_same(found, uncurse.Index(items, metric, "scan").knn(queries, k))
    assert ("duplicates" in index.explain().details) == (share > 0.1)
    first = index.knn(items[5000], 64).indices[0]
    index.remove(first)
    assert index.knn(queries, 3).distances[-1, -1] == found.distances[-1, 0]
    assert not np.isin(index.knn(queries, 3).indices, first).any()
    scan = uncurse.Index(items, metric, "scan")
    scan.remove(first)
    for k, where in ((3, None), (5, None), (5, np.arange(9000) % 2 == 0), (5, np.arange(9000) % 2 == 1)):
        measured.clear()
        found = index.knn(queries, k, where=where)
        assert sum(measured) < 200 * len(queries)
        assert_same(found, scan.knn(queries, k, where=where))


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "dot"])
@pytest.mark.parametrize("radius", [0, 0.2, 1])
def test_groups_of_copies_rows_of_zeros_and_removed_items(metric, radius):
    items = _noise(900, 9)
    items[::3], items[1::7] = items[5], 0
    with warnings.catch_warnings(action="ignore", category=uncurse.DataWarning):
        index = uncurse.Index(items, metric)
    index.remove([0, 1, 400])
    radius *= -5 if metric == "dot" else 1
    for inclusive in (True, False):
        expected = oracle.groups(index.pairs(radius, inclusive=inclusive))
        np.testing.assert_array_equal(index.groups(radius, inclusive=inclusive), expected)


@pytest.mark.parametrize("spread", [0, 1e-3])
def test_groups_measure_few_of_their_pairs(spread, measured):
    items = 10 * _noise(2, 100)[np.arange(10_000) % 2] + spread * _noise(10_000, 100)
    assert uncurse.Index(items, max_results=1000).groups(1).tolist() == [0, 1] * 5000
    assert sum(measured) < 25e6 / 20


@pytest.mark.parametrize("k", [64, 65, 300, 2999])
@pytest.mark.parametrize(
    ("width", "engine"), [(2, "tree"), (30, "codes"), (30, "axes"), (600, "direct scan")]
)
def test_many_neighbours_come_in_order(k, width, engine):
    items = np.round(_noise(3000, width) * 3).astype(np.float64)  # with ties
    exact = np.sqrt(((items[:40, None] - items) ** 2).sum(axis=2))
    index = make_index(items, "euclidean", engine)
    np.testing.assert_array_equal(index.knn(items[:40], k).indices, exact.argsort(kind="stable")[:, :k])
    np.fill_diagonal(exact, np.inf)
    graph = index.knn_graph(k)
    np.testing.assert_array_equal(graph.indices[:40], exact.argsort(kind="stable")[:, :k])
    np.testing.assert_array_equal(graph.distances[:40], np.sort(exact)[:, :k])


@given(
    st.lists(st.integers(-(2**63), 2**63 - 1), min_size=1, max_size=40),
    st.integers(0, 5000),
    st.integers(0, 63),
)
def test_sorting_agrees_with_numpy(values, size, spread):
    rng = np.random.default_rng(size)
    keys, ties = rng.choice(values, size) ^ rng.integers(2**spread, size=size), rng.permutation(size)
    offsets = np.array([0, size // 3, size])
    order = np.lexsort([ties, keys, np.arange(size) >= size // 3])
    expected = keys[order], ties[order]
    ranking.sort_runs(keys, ties, offsets, ranking.scratch_for(size))
    np.testing.assert_array_equal((keys, ties), expected)


def test_long_strings_that_are_alike_in_two_segments():
    rng = np.random.default_rng(0)
    genomes = np.tile(rng.choice(list("ACGT"), 4500), (303, 1))
    for genome, changes in zip(genomes, [9] * 267 + [1] * 36, strict=True):
        genome[rng.choice(4500, changes, replace=False)] = "N"
    texts = list(map("".join, genomes))
    index, plain = uncurse.Index(texts[:267], method="codes"), uncurse.Index(texts[:300], method="scan")
    index.add(texts[267:300])
    index._state.segments[1].planner.prepare()
    assert_same(index.knn(texts[300:], 2), plain.knn(texts[300:], 2))
    assert_same(index.knn_graph(2), plain.knn_graph(2))


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "dot", "manhattan", "jensenshannon"])
def test_wide_rows_measured_item_by_item_agree_to_the_bit(metric):
    items = np.abs(_noise(1000, 2701) * np.float64(1.1))
    space = uncurse.Index(items, metric)._state.newest
    queries = space.admit(items[:40].astype(np.float32), Team(1))
    rows, ids = np.arange(40, dtype=np.int32).repeat(50), np.tile(np.arange(0, 1000, 20, dtype=np.int32), 40)
    assert space._from_block(queries, rows, ids) is None
    assert space._by_item(queries, rows, ids) is not None
    singly = [
        space.measure(queries, *pairs) for pairs in zip(np.split(rows, 40), np.split(ids, 40), strict=True)
    ]
    np.testing.assert_array_equal(space.measure(queries, rows, ids), np.concatenate(singly))


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "dot", "manhattan", "chebyshev", "hamming"])
@pytest.mark.parametrize(
    ("width", "dtype"), [(128, "f8"), (203, "f2"), (800, "f4"), (809, "i1"), (1625, "f4")]
)
def test_blocks_agree_with_pairs_to_the_bit(metric, width, dtype):
    items = (20 * _noise(400, width)).astype(dtype)
    items[30:40] = items[20]
    if width > 1000:  # whole numbers are kept as bytes, and the odd row is spilled
        items, items[25, 3] = np.round(items), 0.3
    space = uncurse.Index(items, metric)._state.newest
    rows, ids = np.indices((71, 58), np.int32).reshape(2, -1) + np.int32([[3], [11]])
    singly = [
        space.measure(space.items, *pairs)
        for pairs in zip(np.split(rows, 71), np.split(ids, 71), strict=True)
    ]
    np.testing.assert_array_equal(
        space._from_block(space.items, rows, ids), np.concatenate(singly), strict=True
    )


@pytest.mark.parametrize(
    ("metric", "engine"), [("euclidean", "vectorised scan"), ("manhattan", "codes"), ("hamming", "codes")]
)
def test_sorted_items_do_not_each_beat_the_last(metric, engine, measured):
    items = np.linspace(0, 1, 200_003)[:, None] + np.linspace(0, 1, 12)
    items = items > 1 if metric == "hamming" else items
    found = make_index(items, metric, engine).knn(items[[-1, 150_000]], 200)
    assert sum(measured) < 100_000
    assert_same(found, make_index(items, metric, "direct scan").knn(items[[-1, 150_000]], 200))


def test_sparse_rows_that_nearly_coincide_keep_their_precision():
    rows = np.abs(_noise(1, 300)) * (_noise(1, 300) > 0) * np.float64(1e4)
    rows = rows * (1 + np.logspace(-12, 0, 400)[:, None] * _noise(400, 300))
    exact = np.sort(np.linalg.norm(rows[:40, None] - rows, axis=2))
    index = uncurse.Index(csr_array(rows))
    found = index.knn(csr_array(rows[:40]), 400)
    np.testing.assert_allclose(found.distances, exact, rtol=1e-13)
    np.testing.assert_array_equal(index.knn(csr_array(rows[:1]), 5).distances, found.distances[:1, :5])
