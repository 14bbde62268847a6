"""When the filter is built, and that it prunes. Work is counted here, never timed."""

import numpy as np
import pytest
from engines import assert_same, planner_of

import uncurse
from uncurse.search.methods.quantized_lists import join

RNG = np.random.default_rng(0)
MANIFOLD = np.sin(RNG.random((20_500, 3)) @ RNG.standard_normal((3, 200))).astype(np.float32)
ITEMS, QUERIES = MANIFOLD[500:], MANIFOLD[:500]


def test_a_few_queries_build_nothing():
    index = uncurse.Index(ITEMS)
    assert (index.knn(QUERIES[:50]).evaluations == len(ITEMS)).all()
    assert (index.explain().method, index.explain().index_bytes) == ("scan", 0)
    assert "prepare()" in str(index.explain())


def test_queries_that_keep_coming_pay_for_the_filter():
    index = uncurse.Index(ITEMS)
    evaluations = [index.knn(query).evaluations[0] for query in QUERIES]
    assert evaluations[0] == len(ITEMS)
    assert evaluations[-1] < 100
    assert "paid for" in index.explain().reason


def test_a_scan_stays_a_scan():
    index = uncurse.Index(ITEMS, method="scan").prepare()
    assert index.knn_graph().evaluations.sum() == len(ITEMS) * (len(ITEMS) - 1) // 2
    assert index.explain().method == "scan"


def test_low_dimension_gives_short_codes_and_few_evaluations():
    index = uncurse.Index(ITEMS).prepare()
    assert index.explain().index_bytes < 0.1 * ITEMS.nbytes
    assert index.knn(QUERIES).evaluations.mean() < 40


def test_most_cells_are_skipped_in_low_dimension():
    index = uncurse.Index(ITEMS).prepare()
    codes, radii = planner_of(index).kept.filter.codes, index.knn(QUERIES).distances[:, -1:]
    lower_bounds = codes.probe(index._admit(QUERIES)[1], np.arange(500, dtype=np.int32)).lower_bounds
    assert (lower_bounds <= radii * codes.units.scale).mean() < 0.15


@pytest.mark.parametrize("row", [0, 12_345])
def test_an_outlier_spoils_no_other_bound(row):
    spoiled = ITEMS.copy()
    spoiled[row] *= 1e6
    before, after = (
        uncurse.Index(items).prepare().knn(QUERIES).evaluations.mean() for items in (ITEMS, spoiled)
    )
    assert after < 1.2 * before


def test_a_graph_of_noise_compares_most_pairs_once(monkeypatch):
    join_cells, plans = join._join_cells, []

    def recording(codes, job, modes, **options):
        plans.append(modes)
        join_cells(codes, job, modes, **options)

    monkeypatch.setattr(join, "_join_cells", recording)
    noise = np.random.default_rng(0).standard_normal((20_000, 32), np.float32)
    index = uncurse.Index(noise).prepare()
    graph = index.knn_graph(5)
    assert 0.3 < (plans[0] != 0).mean() < 0.5
    assert_same(graph, index.knn_graph(5, ids=np.arange(len(noise))))


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_a_large_batch_takes_a_tree_only_where_it_prunes(metric):
    thin, noise = ITEMS[:6000, :30], np.random.default_rng(0).standard_normal((6000, 30))
    for items, ask, pays in (
        (thin, lambda index: index.knn_graph(1), True),
        (thin, lambda index: index.pairs(0.001), True),
        (thin, lambda index: index.knn(ITEMS[6000:12_000, :30], where=np.arange(6000) % 3 > 0), True),
        (thin, lambda index: index.knn(QUERIES[:, :30]), False),
        (thin, lambda index: index.knn(5 * noise), False),
        (noise, lambda index: index.knn_graph(1), False),
    ):
        assert_same(found := ask(uncurse.Index(items, metric)), ask(uncurse.Index(items, metric, "scan")))
        assert (found.plan.method == "tree") == pays


def test_progress_runs_to_the_end():
    seen = {}
    index = uncurse.Index(ITEMS, progress=lambda activity, share: seen.setdefault(activity, []).append(share))
    for call in (lambda: index.knn(QUERIES), lambda: index.knn(QUERIES[:9]), index.prepare, index.knn_graph):
        seen.clear()
        call()
        (shares,) = seen.values()
        assert shares == sorted(shares)
        assert shares[-1] == pytest.approx(1)
