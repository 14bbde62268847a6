"""`recall=` keeps its promise, by the oracle's count, in every kind of call."""

import functools
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import oracle
import pytest
from engines import approximated, assert_same
from samples import embeddings
from scipy.spatial.distance import cdist

from uncurse import Index, _mapped, load
from uncurse.search.api import audits
from uncurse.search.methods.graph import forest
from uncurse.search.methods.graph.strategy import GraphForOneJoin, NavigableGraph
from uncurse.search.methods.quantized_lists.strategy import CellSkipping
from uncurse.search.planning.approximator import Approximator

ROWS = embeddings(np.random.default_rng(0), 9000)
ITEMS, QUERIES = ROWS[1000:], ROWS[:1000]
FOREIGN = 3 * np.random.default_rng(1).standard_normal((1500, 48), np.float32)
SEARCHING = [CellSkipping, NavigableGraph]
APPROXIMATIONS = [*SEARCHING, GraphForOneJoin]
LARGE = embeddings(np.random.default_rng(2), 24_600, width=200)  # enough for the planner to want a graph


def by_name(kind):
    return kind.name


@functools.cache
def between_items():
    distances = cdist(ITEMS[:4000], ITEMS[:4000])
    np.fill_diagonal(distances, np.inf)
    return distances


def share_found(ids, truth):
    """An item that ties with the k-th counts."""
    limits = np.partition(truth, ids.shape[1] - 1)[:, ids.shape[1] - 1 : ids.shape[1]]
    return np.mean(np.take_along_axis(truth, ids, 1) <= limits + 1e-12 * np.abs(limits))


def assert_kept(hits, truth, recall):
    np.testing.assert_allclose(hits.distances, np.take_along_axis(truth, hits.indices, 1), rtol=1e-7)
    assert recall <= hits.recall.lower <= hits.recall.estimate
    assert (
        recall
        <= share_found(hits.indices, truth)
        == pytest.approx(hits.recall.estimate, abs=(1 - recall) / 2)
    )


def one_a_call(index, queries, **options):
    hits = [index.knn(query, 10, **options) for query in queries]
    return np.vstack([each.indices for each in hits]), [each.plan.method for each in hits]


@pytest.mark.parametrize(("k", "recall"), [(10, 0.95), (1, 0.9), (100, 0.99)])
@pytest.mark.parametrize("kind", SEARCHING, ids=by_name)
def test_a_batch_has_the_recall_and_true_distances(kind, k, recall):
    hits = approximated(ITEMS, kind).knn(QUERIES, k, recall=recall)
    assert (hits.plan.strategy, hits.recall.audited > 0) == (kind.name, True)
    assert_kept(hits, cdist(QUERIES, ITEMS), recall)


@pytest.mark.parametrize("metric", ["cosine", "dot", "correlation", "mahalanobis", "hellinger"])
@pytest.mark.parametrize("kind", SEARCHING, ids=by_name)
def test_every_metric_that_reduces_to_the_euclidean_one_is_approximated(kind, metric):
    rows = (np.abs(ROWS) if metric == "hellinger" else ROWS)[:3400, :32].astype(float)
    hits = approximated(rows[400:], kind, metric).knn(rows[:400], 10, recall=0.9)
    assert hits.plan.strategy == kind.name
    assert_kept(hits, oracle.distances(rows[400:], rows[:400], metric), 0.9)


@pytest.mark.parametrize(
    ("items", "metric"),
    [
        (ITEMS, "manhattan"),
        (ITEMS[:, :2], "euclidean"),
        (ITEMS[:300], "euclidean"),
        (["ash", "beech", "birch"] * 30, "levenshtein"),
        (np.random.default_rng(0).standard_normal((12_000, 200)), "euclidean"),
    ],
    ids=["no method", "few coordinates", "few items", "strings", "noise"],
)
def test_where_exact_search_is_cheaper_the_answer_is_exact_and_says_so(items, metric):
    index, queries = Index(items, metric).prepare(recall=0.99), items[:80]
    assert_same(hits := index.knn(queries, 10, recall=0.99), Index(items, metric).knn(queries, 10))
    assert (hits.recall.estimate, hits.recall.lower, str(hits.recall)) == (1, 1, "exact")
    assert "exact search is the cheapest way to a recall of 0.99" in hits.plan.reason
    for query in queries:
        assert_same(index.knn(query, 3, recall=0.99), index.knn(query, 3))


def test_the_default_stays_exact_beside_a_graph():
    index, scan = approximated(ITEMS, NavigableGraph).prepare(recall=0.5), Index(ITEMS, method="scan")
    assert one_a_call(index, QUERIES[:99], recall=0.5)[1][-1] == "graph"
    for queries in (QUERIES, QUERIES[0], QUERIES[1]):
        assert_same(hits := index.knn(queries), scan.knn(queries))
        assert hits.recall.lower == 1


@pytest.mark.parametrize("kind", SEARCHING, ids=by_name)
def test_an_audit_catches_queries_of_another_kind(kind):
    index = approximated(ITEMS, kind)
    index.knn(QUERIES, recall=0.95)
    for queries in (FOREIGN, QUERIES, FOREIGN[::-1]):
        assert_kept(hits := index.knn(queries, recall=0.95), cdist(queries, ITEMS), 0.95)
        assert hits.plan.strategy == kind.name


def test_a_calibration_that_is_wrong_is_overruled_though_the_queries_look_usual():
    index = approximated(ITEMS, NavigableGraph).prepare(recall=0.99)
    (ledger,) = index._state.segments[0].approximator.kept.ledgers.values()
    ledger.usual.evidence.misses[:] = 0
    del vars(ledger.usual.evidence)["plain_curve"]
    ledger.expect_items()
    assert ledger.level_for(0.99, 1000) == 0
    assert share_found(index.knn(QUERIES, recall=0.99).indices, cdist(QUERIES, ITEMS)) >= 0.99


def test_lone_queries_are_audited_in_arrears_and_again_when_they_drift():
    index = approximated(ITEMS, NavigableGraph).prepare(recall=0.95)
    for queries in (QUERIES[:600], FOREIGN[:600], QUERIES[600:]):
        ids, methods = one_a_call(index, queries, recall=0.95)
        assert share_found(ids, cdist(queries, ITEMS)) >= 0.95
        assert methods.count("graph") > 0.7 * len(queries)
        assert index.knn(queries[0], recall=0.95).recall.audited >= 32


@pytest.mark.parametrize("kind", SEARCHING, ids=by_name)
def test_a_mask_is_obeyed_even_if_it_excludes_the_region_of_the_queries(kind):
    index, queries = approximated(ITEMS, kind), ROWS[ROWS[:, 0] > np.quantile(ROWS[:, 0], 0.9)]
    for where in (np.arange(len(ITEMS)) % 2 == 0, ITEMS[:, 0] < np.quantile(ITEMS[:, 0], 0.6)):
        truth = np.where(where, cdist(queries, ITEMS), np.inf)
        assert_kept(hits := index.knn(queries, where=where, recall=0.95), truth, 0.95)
        assert where[hits.indices].all()
    assert share_found(one_a_call(index, queries[:300], where=where, recall=0.95)[0], truth[:300]) >= 0.95


def test_masses_of_duplicates_cost_no_more_than_one_item():
    items = np.vstack([ITEMS[:3000], ITEMS[:3].repeat(3000, 0)])
    queries = np.vstack([QUERIES, ITEMS[:3].repeat(100, 0) + 0.1])
    assert_kept(
        hits := approximated(items, NavigableGraph).knn(queries, recall=0.95), cdist(queries, items), 0.95
    )
    assert hits.evaluations.max() < 300


@pytest.mark.parametrize("kind", SEARCHING, ids=by_name)
def test_ranges_and_bounded_neighbours(kind):
    index, truth = approximated(ITEMS, kind), cdist(QUERIES, ITEMS)
    radius = np.quantile(truth, 0.002)
    for found, most in (
        (index.range(QUERIES, radius, recall=0.95), np.inf),
        (index.knn(QUERIES, 5, max_distance=radius, recall=0.95), 5),
    ):
        assert (found.plan.strategy, found.distances.max() <= radius) == (kind.name, True)
        assert len(found.indices) >= 0.95 * np.minimum((truth <= radius).sum(axis=1), most).sum()
    pieces = [piece for _, piece in index.range_chunks(QUERIES, radius, size=6000, recall=0.95)]
    assert len(pieces) > 1
    assert sum(each.entries for each in pieces) >= 0.95 * (truth <= radius).sum()
    assert np.diff(index.range(ITEMS[:500], 0, recall=0.95).offsets).mean() >= 0.95


@pytest.mark.parametrize("kind", APPROXIMATIONS, ids=by_name)
def test_graphs_and_pairs(kind):
    index, truth = approximated(ITEMS[:4000], kind), between_items()
    assert_kept(graph := index.knn_graph(10, recall=0.97), truth, 0.97)
    radius = np.quantile(truth[:200], 0.003)
    pairs, both_ways = index.pairs(radius, recall=0.97), index.range_graph(radius, recall=0.97)
    assert {each.plan.strategy for each in (graph, pairs, both_ways)} == {kind.name}
    assert (
        len(set(zip(pairs.left, pairs.right, strict=True)))
        == len(pairs)
        >= 0.97 * (truth <= radius).sum() / 2
    )
    assert (pairs.left < pairs.right).all()
    np.testing.assert_allclose(pairs.distances, truth[pairs.left, pairs.right])
    assert 0.97 <= both_ways.entries / (truth <= radius).sum() <= 1
    assert (index.explain().index_bytes == 0) == (kind is GraphForOneJoin)


def test_graphs_and_pairs_in_pieces():
    index, truth = approximated(ITEMS[:4000], NavigableGraph), between_items()
    for piece in index.knn_graph_chunks(3, size=4000, recall=0.9):
        assert_kept(piece, truth[piece.query_ids], 0.9)
        assert piece.plan.method == "graph"
    for piece in index.knn_chunks(QUERIES, size=5000, recall=0.9):
        assert_kept(piece, cdist(QUERIES[piece.query_ids], ITEMS[:4000]), 0.9)
    radius = np.quantile(truth[:200], 0.002)
    pieces = list(index.pairs_chunks(radius, size=9000, recall=0.9))
    assert (len(pieces) > 1, pieces[0].recall.lower < 1) == (True, True)
    assert sum(map(len, pieces)) >= 0.9 * (truth <= radius).sum() / 2


@pytest.mark.parametrize("kind", APPROXIMATIONS, ids=by_name)
def test_the_same_calls_give_the_same_answers_whatever_the_threads(kind):
    def answers(workers):
        index = approximated(ITEMS, kind, workers=workers)
        return (
            index.knn(QUERIES, 70, recall=0.8),
            index.knn(QUERIES[0], recall=0.8),
            index.knn_graph(5, recall=0.8),
        )

    for one, many in zip(answers(1), answers(5), strict=True):
        assert_same(one, many)
        assert one.recall == many.recall


def test_threads_may_share_an_index():
    index = approximated(ITEMS, NavigableGraph)

    def ask(number):
        return (
            one_a_call(index, QUERIES, recall=0.9)[0]
            if number % 2
            else index.knn(QUERIES, recall=0.9).indices
        )

    with ThreadPoolExecutor(4) as pool:
        assert min(share_found(ids, cdist(QUERIES, ITEMS)) for ids in pool.map(ask, range(4))) >= 0.9


def test_the_planner_builds_only_what_the_queries_repay():
    index = Index(LARGE[600:])
    assert index.knn(LARGE[:100], recall=0.9).recall.lower == 1
    assert index.explain().index_bytes == 0
    methods = [index.knn(query, recall=0.9).plan.method for query in np.tile(LARGE[:600], (20, 1))]
    assert (methods[0], methods[-1]) == ("scan", "graph")


def test_no_graph_is_built_where_a_pilot_finds_a_tree_far_quicker(monkeypatch):
    rng = np.random.default_rng(0)
    flat = np.sin(rng.random((60_000, 2)) @ rng.standard_normal((2, 40)))
    monkeypatch.setattr(Approximator, "build", lambda *_: pytest.fail("an approximation was built"))
    assert Index(flat).knn_graph(10, recall=0.95).plan.strategy == "k-d tree for one batch"


def test_audits_stop_early_where_matches_are_too_rare_to_show_a_recall(monkeypatch):
    audited, audit = [], audits.audit
    monkeypatch.setattr(
        audits, "audit", lambda *given, **named: audited.append(given[1].size) or audit(*given, **named)
    )
    found = approximated(LARGE, GraphForOneJoin).pairs(1e-3, recall=0.95)
    assert (len(found), found.recall.lower) == (0, 1)
    assert 0 < sum(audited) < len(LARGE) / 20


def test_updates_carry_the_graph_over(monkeypatch):
    queries, added = np.vstack([LARGE[:300], LARGE[300:600] + 2]), LARGE[600:6600][::-1] + 2
    index, placed = Index(LARGE[600:]).prepare(recall=0.95), []
    candidates = forest.candidates

    def counted(rows, nodes, size, *others):
        placed.append(len(nodes) * size.trees)
        return candidates(rows, nodes, size, *others)

    def check():
        truth = cdist(queries, np.vstack([LARGE[600:], added])[: index.next_id])
        truth[:, np.setdiff1d(np.arange(index.next_id), index.ids)] = np.inf
        for _ in range(4):
            assert_kept(hits := index.knn(queries, recall=0.95), truth, 0.95)
        ids, methods = one_a_call(index, queries, recall=0.95)
        assert share_found(ids, truth) >= 0.95
        return hits.plan.method, methods[-1]

    monkeypatch.setattr(forest, "candidates", counted)
    index.add(added[:50]), index.remove(ids=np.arange(0, 24_000, 20))
    assert (check(), placed) == (("graph", "graph"), [])
    index.add(added[50:])  # which merges the segments
    assert 0 < sum(placed) < len(index) * NavigableGraph.forest.trees / 3
    assert check()[1] == "graph"
    index.remove(ids=index.ids[::3])
    assert check()[1] == "graph"


@pytest.mark.parametrize("is_mapped", [False, True])
def test_the_graph_and_its_calibration_are_saved(tmp_path, monkeypatch, is_mapped):
    items = LARGE[600:]
    if is_mapped:
        monkeypatch.setattr(_mapped, "LARGEST_COPIED", 0)
        np.save(tmp_path / "items.npy", items)
        items = np.load(tmp_path / "items.npy", mmap_mode="r")
    (index := Index(items).prepare(recall=0.95)).save(path := tmp_path / "index.uncurse")
    others = load(path), pickle.loads(pickle.dumps(index))
    expected = index.knn(LARGE[:20], recall=0.95)
    for other in others:
        assert_same(hits := other.knn(LARGE[:20], recall=0.95), expected)
        assert (hits.plan.method, hits.recall) == ("graph", expected.recall)
    assert load(path, rebuild=True).explain().index_bytes == 0


def test_a_build_reports_progress_and_stops_when_interrupted():
    shares = []

    def progress(activity, done):
        shares.append((activity, done))
        if len(shares) == 20:
            raise KeyboardInterrupt

    index = approximated(ITEMS, NavigableGraph, progress=progress)
    with pytest.raises(KeyboardInterrupt):
        index.prepare(recall=0.9)
    assert index.explain().index_bytes == 0
    first = len(shares)
    activities, done = zip(*(shares[first:] if index.prepare(recall=0.9) else ()), strict=True)
    assert (set(activities), done[-1], done[-2] > 0.95) == ({"Building"}, 1, True)
    assert list(done) == sorted(done)


@pytest.mark.parametrize("recall", [0, 99, -0.5, np.nan, "0.9", None, True])
def test_a_recall_that_is_no_share_is_refused(recall):
    index = Index(ITEMS[:50])
    for call in (
        lambda: index.knn(QUERIES[0], recall=recall),
        lambda: index.range(QUERIES, 1, recall=recall),
        lambda: index.knn_graph(recall=recall),
        lambda: index.pairs_chunks(1, recall=recall),
        lambda: index.prepare(recall=recall),
    ):
        with pytest.raises((TypeError, ValueError), match=r"recall must be a .* such as 0\.99"):
            call()
