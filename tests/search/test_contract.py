"""Every query type, metric and way of searching, against the oracle."""

import functools

import numpy as np
import oracle
import pytest
from engines import OTHER_SEARCHES, SEARCHES, assert_same, make_index
from samples import OTHERS, VECTORS

pytestmark = pytest.mark.filterwarnings("ignore::uncurse.DataWarning")  # rows of zeros

QUERIES = 70
SETTINGS = [("dense", shape, *search) for shape in VECTORS for search in SEARCHES]
SETTINGS += [(kind, shape, *search) for kind, *search in OTHER_SEARCHES for shape in OTHERS[kind]]


class Case:
    def __init__(self, kind, shape, metric):
        self.size = 310 if shape == "long" else 1100
        rows = OTHERS.get(kind, VECTORS)[shape](np.random.default_rng(0), self.size + QUERIES)
        self.items, self.queries, self.metric = rows[: self.size], rows[self.size :], metric
        self.truth = oracle.distances(self.items, self.queries, metric)
        self.among_items = oracle.distances(self.items, self.items, metric)
        is_whole = shape == "lattice" and metric in ("euclidean", "manhattan", "chebyshev", "dot")
        self.how = {
            "metric": metric,
            "exact_ties": is_whole or kind == "strings" or metric in ("hamming", "jaccard", "tanimoto"),
        }
        self.radius = np.quantile(self.among_items, 0.02, method="lower")
        self.reference = make_index(self.items, metric, "direct scan", workers=1)
        self.nearest = functools.cache(self._nearest)

    # The oracle checks each of these answers once, and every way of searching must then equal it.
    def _nearest(self, k):
        oracle.check_knn(hits := self.reference.knn(self.queries, k), self.truth, k, **self.how)
        return hits

    @functools.cached_property
    def graph(self):
        graph = self.reference.knn_graph(7)
        oracle.check_knn(graph, oracle.without_self(self.among_items), 7, **self.how)
        return graph

    @functools.cached_property
    def pairs(self):
        pairs = self.reference.pairs(self.radius)
        oracle.check_pairs(pairs, self.among_items, self.radius, **self.how)
        return pairs

    @functools.cached_property
    def groups(self):
        return oracle.groups(self.pairs)


_case = functools.cache(Case)


@pytest.fixture(scope="module", params=SETTINGS, ids=" ".join)
def setting(request):
    case = _case(*request.param[:3])
    return case, make_index(case.items, case.metric, request.param[3], workers=2)


@pytest.fixture
def case(setting):
    return setting[0]


@pytest.fixture
def index(setting):
    return setting[1]


@pytest.mark.parametrize("k", [1, 10, 300])
def test_knn(case, index, k):
    hits = index.knn(case.queries, k)
    assert_same(hits, case.nearest(k))
    assert (k <= hits.evaluations).all()
    assert (hits.evaluations <= case.size).all()


def test_knn_does_not_depend_on_the_batch(case, index):
    whole = index.knn(case.queries, 5)
    for rows in (slice(0, 1), slice(1, 4), slice(4, 25)):
        part = index.knn(case.queries[rows], 5)
        np.testing.assert_array_equal(part.indices, whole.indices[rows])
        np.testing.assert_array_equal(part.distances, whole.distances[rows])


def test_range_and_count(case, index):
    matches = index.range(case.queries, case.radius)
    oracle.check_range(matches, case.truth, case.radius, **case.how)
    assert_same(matches, case.reference.range(case.queries, case.radius))
    np.testing.assert_array_equal(index.count(case.queries, case.radius), np.diff(matches.offsets))


def test_a_radius_for_each_query_includes_its_boundary(case, index):
    everything = case.reference.knn(case.queries, case.size).distances
    radii = everything[:, 7]
    closed, opened = (index.count(case.queries, radii, inclusive=flag) for flag in (True, False))
    np.testing.assert_array_equal(closed, (everything <= radii[:, None]).sum(axis=1))
    np.testing.assert_array_equal(opened, (everything < radii[:, None]).sum(axis=1))


def test_knn_within_a_distance(case, index):
    limited = index.knn(case.queries, 6, max_distance=case.radius)
    for (ids, found), (all_ids, all_found) in zip(
        limited, case.reference.range(case.queries, case.radius), strict=True
    ):
        assert (ids.tolist(), found.tolist()) == (all_ids[:6].tolist(), all_found[:6].tolist())


def test_graph(case, index):
    graph = index.knn_graph(7)
    assert_same(graph, case.graph)
    some = index.knn_graph(7, ids=[300, 2, 2, 41])
    assert some.query_ids.tolist() == [300, 2, 2, 41]
    np.testing.assert_array_equal(some.indices, graph.indices[some.query_ids])


def test_pairs(case, index):
    pairs = index.pairs(case.radius)
    assert_same(pairs, case.pairs)
    # On a proxy space a pair is not mutual, so a pivot table measures it from each end that is a pivot.
    assert (
        len(pairs) <= pairs.evaluations <= case.size * (case.size - 1) // (1 if case.metric == "dot" else 2)
    )
    np.testing.assert_array_equal(index.groups(case.radius), case.groups, strict=True)
