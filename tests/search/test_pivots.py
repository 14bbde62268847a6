"""Users' own metrics: exact answers, honest counts of calls, and few of them."""

import re
import threading
import warnings
from collections import Counter

import numba
import numpy as np
import oracle
import pytest
from engines import assert_same
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import uncurse
from uncurse import Index, Metric

RNG = np.random.default_rng(0)
POINTS = RNG.random((1260, 3)) @ RNG.standard_normal((3, 12))
ITEMS, QUERIES = POINTS[:1200], POINTS[1200:]


def manhattan(a, b):
    return np.abs(a - b).sum()


def euclidean(a, b):
    return np.sqrt(((a - b) ** 2).sum())


class Recorded:
    """A distance between the rows of a matrix, called with their numbers."""

    def __init__(self, matrix):
        self.matrix, self.calls = matrix, []

    def __call__(self, a, b):
        self.calls.append((a, b))
        return self.matrix[a, b]


def recorded_index(kind="cityblock", points=POINTS, items=1200, **options):
    function = Recorded(cdist(points, points, kind))
    index = Index(range(items), Metric(function, hilbert=kind == "euclidean", memory=0), **options).prepare()
    function.calls.clear()
    return index, function


SETUPS = [
    {},
    {"kind": "euclidean"},
    {"kind": "euclidean", "method": "pivots", "pivots": 9},
    {"kind": "euclidean", "pivots": 30, "pivot_selection": "random"},
    {"method": "pivots", "pivot_selection": "farthest"},
    {"method": "pivots", "pivots": [5, 1199, 5, 40]},
    {"method": "scan"},
    {"points": RNG.integers(0, 3, (1260, 9))},
]


@pytest.mark.parametrize("setup", SETUPS, ids=lambda setup: " ".join(setup))
def test_answers_are_exact_and_every_call_is_counted_once(setup):
    index, function = recorded_index(**setup)
    truth, among_items, queries = (
        function.matrix[1200:, :1200],
        function.matrix[:1200, :1200],
        range(1200, 1260),
    )
    radius = np.quantile(truth, 0.01, method="lower")

    def counted(result):
        calls = Counter(map(frozenset, function.calls))
        assert np.sum(result.evaluations) == len(function.calls) == len(calls)
        function.calls.clear()
        return result

    for k in (1, 10):
        oracle.check_knn(counted(index.knn(queries, k)), truth, k, exact_ties=True)
        oracle.check_knn(counted(index.knn_graph(k)), oracle.without_self(among_items), k, exact_ties=True)
    oracle.check_range(counted(index.range(queries, radius)), truth, radius, exact_ties=True)
    oracle.check_pairs(counted(index.pairs(radius)), among_items, radius, exact_ties=True)


def test_a_range_query_costs_the_pivots_and_what_they_leave():
    pivots, lattice = [3, 700, 41, 1100], RNG.integers(0, 30, (1260, 3))
    index, function = recorded_index(points=lattice, method="pivots", pivots=pivots)
    to_pivots = function.matrix[:, pivots]
    is_left = np.abs(to_pivots[1200:, np.newaxis] - to_pivots[:1200]).max(axis=2) <= 6
    is_left[:, pivots] = False  # already known
    np.testing.assert_array_equal(index.range(range(1200, 1260), 6).evaluations, 4 + is_left.sum(axis=1))


def test_nearest_first_measures_little_more_than_it_must():
    pivots = list(range(8))
    index, _ = recorded_index(method="pivots", pivots=pivots)
    hits = index.knn(range(1200, 1260), 10)
    unavoidable = index.range(range(1200, 1260), hits.distances[:, -1]).evaluations
    assert unavoidable.sum() <= hits.evaluations.sum() <= 1.05 * unavoidable.sum()


def test_better_bounds_and_better_pivots_save_calls():
    def calls(**setup):
        return recorded_index(**setup)[0].knn(range(1200, 1260), 10).evaluations.mean()

    assert calls(kind="euclidean") < 20 < calls(kind="euclidean", method="pivots") < 80
    assert calls(pivots=5) < calls(pivots=5, pivot_selection="random")


def test_a_graph_reuses_its_distances():
    index, _ = recorded_index()
    assert (
        index.knn_graph(10).evaluations.sum() < 0.6 * index.knn_graph(10, ids=range(1200)).evaluations.sum()
    )


def test_calls_are_the_same_every_time_and_in_any_batch():
    (first, _), (second, _) = recorded_index(), recorded_index()
    assert str(first.explain()) == str(second.explain())
    one_by_one = [second.knn([query], 5).evaluations[0] for query in range(1200, 1260)]
    assert first.knn(range(1200, 1260), 5).evaluations.tolist() == one_by_one


def test_a_few_queries_build_nothing_and_more_build_more():
    function = Recorded(cdist(POINTS, POINTS, "cityblock"))
    index = Index(range(1200), Metric(function))
    index.knn(range(1200, 1205))
    assert len(function.calls) < 5 * 1200 + 100
    assert index.explain().method == "scan"
    index.knn(range(1200, 1260))
    assert len(function.calls) < 0.25 * 65 * 1200
    assert index.explain().method == "scan"  # the queries were each other's pivots
    index.knn(range(1000, 1260))
    assert index.explain().method == "pivots"


def test_the_curse_is_noticed_early_and_explained():
    noise = RNG.random((1260, 128))
    index, _ = recorded_index(points=noise)
    explanation = index.explain()
    assert explanation.method == "scan"
    assert "curse" in explanation.reason
    assert "of 1,200 items" in explanation.reason
    assert int(re.search(r"(\d+) pivots", explanation.reason)[1]) < 16
    assert (index.knn([1200, 1201]).evaluations == 1200).all()
    assert index.pairs(0).evaluations < 1200  # small radii still prune


def test_a_simplex_persists_until_it_spans_the_data():
    index, _ = recorded_index("euclidean", points=RNG.standard_normal((1260, 40)))
    assert index.knn(range(1200, 1260)).evaluations.mean() < 80


@given(
    seed=st.integers(0, 2**32),
    width=st.integers(1, 6),
    flatness=st.sampled_from([1, 1e-3, 1e-6, 1e-9, 0]),
    scale=st.sampled_from([1e-30, 1, 1e30]),
    outlier=st.sampled_from([1, 1, 1e6, 1e20]),
    hilbert=st.booleans(),
    pivots=st.sampled_from([None, 1, 4, 25]),
    selection=st.sampled_from(["incremental", "farthest", "random"]),
)
def test_rounding_within_rtol_loses_nothing(
    seed, width, flatness, scale, outlier, hilbert, pivots, selection
):
    """Nearly dependent pivots, duplicates and outliers, under the worst rounding that is allowed."""
    rng = np.random.default_rng(seed)
    points = np.round(rng.standard_normal((130, width)), rng.choice([0, 12])) * [1, *[flatness] * (width - 1)]
    points[rng.integers(130, size=2)] *= outlier
    errors = np.triu(rng.choice([-4.99e-6, 4.99e-6], (130, 130)))
    matrix = cdist(points, points) * scale * (1 + errors + errors.T)
    method = "simplex" if hilbert else "pivots"
    metric = Metric(Recorded(matrix), hilbert=hilbert)
    index = Index(range(120), metric, method, pivots=pivots, pivot_selection=selection)
    hits = index.knn(range(120, 130), 4)
    oracle.check_knn(hits, matrix[120:, :120], 4, exact_ties=True)
    radii = hits.distances[:, -1]
    oracle.check_range(index.range(range(120, 130), radii), matrix[120:, :120], radii, exact_ties=True)
    oracle.check_knn(index.knn_graph(3), oracle.without_self(matrix[:120, :120]), 3, exact_ties=True)


@pytest.mark.parametrize(("function", "hilbert"), [(manhattan, False), (euclidean, False), (euclidean, True)])
def test_a_metric_computed_in_float32_is_accepted_and_exact(function, hilbert):
    items, queries = (rows.astype(np.float32) + 50 for rows in (ITEMS[:500], QUERIES))
    index = Index(items, Metric(function, hilbert=hilbert)).prepare()
    assert_same(index.knn(queries), Index(items, function, "scan").knn(queries))


def test_infinite_distances_are_allowed():
    def within_parity(a, b):
        return np.inf if (a - b) % 2 else abs(a - b)

    hits = Index(range(60), Metric(within_parity), "pivots").knn([10], 32)
    assert hits.indices[0, [0, 1, 2, 30, 31]].tolist() == [10, 8, 12, 1, 3]
    assert hits.distances[0, -1] == np.inf


def test_a_bare_function_is_scanned_and_its_user_told_once():
    with warnings.catch_warnings(record=True, action="always") as told:
        index = Index([0, 1, 2, 3], lambda a, b: (a - b) ** 2).prepare()
        assert index.range([5], 4.5).indices.tolist() == [3]
        index.knn([5])
    assert [(each.category, each.filename) for each in told] == [(uncurse.UndeclaredMetricWarning, __file__)]
    assert "uncurse.Metric(function)" in str(told[0].message)


def test_a_bare_function_need_not_be_symmetric():
    matrix = RNG.random((40, 40))
    index = Index(range(40), Recorded(matrix), "scan")
    oracle.check_knn(index.knn_graph(3), oracle.without_self(matrix), 3, exact_ties=True)
    oracle.check_pairs(index.pairs(0.2), matrix, 0.2, exact_ties=True)


@pytest.mark.parametrize(
    ("items", "metric", "message"),
    [
        (
            [0, 1, 2, 3],
            Metric(lambda a, b: (a - b) ** 2),
            r"is 4 from item 2 \(2\) to item 0 \(0\), but only 1 \+ 1 by way of item 1",
        ),
        (range(50), Metric(lambda a, b: abs(a - b) + 1), "at 1 from itself"),
        (range(50), Metric(lambda a, b: max(a - b, 2 * (b - a))), "back"),
        (POINTS[:, :2], Metric(manhattan, hilbert=True), "does not embed in Euclidean space"),
    ],
)
def test_a_false_declaration_is_refused_at_construction(items, metric, message):
    with pytest.raises(uncurse.NotAMetricError, match=message):
        Index(items, metric)


@pytest.mark.parametrize("hilbert", [False, True])
def test_the_build_finds_one_bad_item_among_many(hilbert):
    matrix = cdist(ITEMS, ITEMS)
    matrix[777] = matrix[:, 777] = matrix[777] / 20
    index = Index(range(1200), Metric(Recorded(matrix), hilbert=hilbert))
    with pytest.raises(uncurse.NotAMetricError) as caught:
        index.prepare()
    assert 777 in caught.value.items


@pytest.mark.parametrize("hilbert", [False, True])
def test_a_query_that_breaks_a_bound_is_refused(hilbert):
    def distance(a, b):
        return 0 if (a, b) == (50.5, 52) else abs(a - b)

    index = Index(range(100), Metric(distance, hilbert=hilbert), pivots=[0, 99])
    with pytest.raises(
        uncurse.NotAMetricError, match=r"query 0 \(50.5\) at 0 from item 52 \(52\).* at least 1.4"
    ):
        index.knn([50.5], 4)


def test_the_function_sees_only_the_users_own_objects():
    words = [("w", str(number)) for number in range(200)]
    known = set(map(id, words))

    def distance(a, b):
        assert {id(a), id(b)} <= known
        return abs(int(a[1]) - int(b[1]))

    assert Index(words, Metric(distance), "pivots").knn([words[7]], 3).indices.tolist() == [[7, 6, 8]]


@pytest.mark.parametrize("error", [KeyError("mine"), StopIteration("mine"), TypeError("mine")])
def test_an_exception_reaches_the_user_intact(error):
    def distance(a, b):
        if a == "odd":
            raise error
        return abs(a - b)

    index = Index(range(100), Metric(distance), "pivots")
    with pytest.raises(type(error)) as caught:
        index.knn(["odd"])
    assert caught.value is error
    assert index.knn([3], 1).indices.tolist() == [[3]]


def test_an_interrupted_build_can_be_resumed():
    calls = iter(range(10**9))

    def distance(a, b):
        if next(calls) == 9000:
            raise KeyboardInterrupt
        return manhattan(a, b)

    index = Index(ITEMS, Metric(distance), progress=False)
    with pytest.raises(KeyboardInterrupt):
        index.prepare()
    oracle.check_knn(index.prepare().knn(QUERIES), cdist(QUERIES, ITEMS, "cityblock"), 10)


@pytest.mark.parametrize("value", [np.nan, -1, None, "far", [1, 2]])
def test_a_bad_distance_names_the_pair(value):
    index = Index(range(9), lambda a, b: value if (a, b) in [(70, 4), (2, 6)] else 1, "scan")
    with pytest.raises((ValueError, TypeError), match=r"for query 1 \(70\) and item 4 \(4\)"):
        index.knn([60, 70])
    with pytest.raises((ValueError, TypeError), match=r"for item 2 \(2\) and item 6 \(6\)"):
        index.pairs(1)


@pytest.mark.parametrize("convert", [np.asarray, list])
def test_a_batch_function(convert):
    sizes = []

    def distances(a, many):
        assert isinstance(many, type(convert(ITEMS[:1])))
        sizes.append(len(many))
        return np.abs(np.asarray(many) - a).sum(axis=1)

    index = Index(convert(ITEMS), Metric(distances, batch=True)).prepare()
    assert max(sizes) > 1000
    sizes.clear()
    hits = index.knn(QUERIES)
    assert hits.evaluations.sum() == sum(sizes)
    oracle.check_knn(hits, cdist(QUERIES, ITEMS, "cityblock"), 10)
    with pytest.raises(ValueError, match="returned 1 distances for"):
        Index(ITEMS, Metric(manhattan, batch=True))


@numba.njit
def compiled(a, b):
    if a[0] == 99:
        raise ZeroDivisionError("mine")
    return np.abs(a - b).sum()


@pytest.mark.parametrize("convert", [np.asarray, list])
def test_a_compiled_function_runs_natively_with_the_same_calls_on_any_threads(convert):
    one, two = (Index(convert(ITEMS), Metric(compiled), workers=count).prepare() for count in (1, 2))
    assert "(compiled)" in repr(two)
    oracle.check_knn(two.knn(QUERIES), cdist(QUERIES, ITEMS, "cityblock"), 10)
    for call in (lambda index: index.knn(QUERIES), lambda index: index.knn_graph()):
        assert_same(call(one), call(two))
        np.testing.assert_array_equal(call(one).evaluations, call(two).evaluations)
    with pytest.raises(ZeroDivisionError, match="mine"):
        two.knn(np.full((70, 12), 99.0))


def test_a_python_function_is_called_from_the_callers_thread_alone():
    threads = set()
    Index(ITEMS[:300], Metric(lambda a, b: threads.add(threading.get_ident()) or manhattan(a, b))).knn_graph()
    assert threads == {threading.get_ident()}


def test_several_processes(python):
    program = """
import os, uncurse
parent = os.getpid()
def distance(a, b):
    if a == -1:
        raise KeyError(os.getpid() != parent)
    return abs(a - b)
index = uncurse.Index(range(200), uncurse.Metric(distance), "pivots", pivots=3, processes=2)
print(index.knn([7.2, 99], 2).indices.tolist())
try:
    index.knn([-1])
except KeyError as error:
    print(error)
"""
    assert python("-c", program).stdout.splitlines() == ["[[7, 8], [99, 98]]", "True"]


def test_a_build_reports_its_progress():
    seen = []
    Index(ITEMS, Metric(manhattan), pivots=6, progress=lambda *report: seen.append(report))
    assert {activity for activity, _ in seen} == {"Building"}
    assert [share for _, share in seen][:2] == pytest.approx([1 / 6, 2 / 6])
    assert seen[-1][1] == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Index(ITEMS, manhattan, "pivots"), "wrap it in uncurse.Metric"),
        (lambda: Index(ITEMS, "minkowski", "pivots", metric_params={"p": 0.5}), "need a true metric"),
        (lambda: Index(ITEMS, Metric(manhattan), "simplex"), "hilbert=True"),
        (lambda: Index(ITEMS, Metric(manhattan), "codes"), "is not for"),
        (lambda: Index(ITEMS, method="scan", pivots=3), "takes no pivots"),
        (lambda: Index(ITEMS, pivots=0), "pivots must be at least 1"),
        (lambda: Index(ITEMS, pivots=[1200]), "no item 1200"),
        (lambda: Index(ITEMS, pivots=1100), "at most 1,024 pivots"),
        (lambda: Index(ITEMS, pivot_selection="best"), "Choose from: incremental"),
        (lambda: Index(ITEMS, Metric(manhattan)).knn(QUERIES[0]), r"pass one as \[it\]"),
        (lambda: Index(["a"], Metric(lambda a, b: a != b)).knn("word"), "a list of items, not one str"),
        (lambda: Metric("manhattan"), "takes a function"),
        (lambda: Metric(manhattan, rtol=-1), "rtol must be"),
    ],
)
def test_misuse_is_explained(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


@pytest.mark.parametrize("items", [0, 1, 2, 3])
@pytest.mark.parametrize("method", ["auto", "pivots", "simplex"])
@pytest.mark.parametrize("pivots", [None, 5])
def test_tiny_sets(items, method, pivots):
    index = Index(
        range(items), Metric(lambda a, b: abs(a - b), hilbert=True), method, pivots=pivots
    ).prepare()
    assert index.knn([-1], 5).indices.tolist() == [list(range(items))]
    assert index.knn([], 5).indices.shape == (0, items)
    assert index.knn_graph(1).indices.ravel().tolist() == ([1, 0, 1][:items] if items > 1 else [])
    assert len(index.pairs(1)) == max(items - 1, 0)
