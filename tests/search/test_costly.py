"""A costly function is called as seldom as can be, and never twice for a pair."""

import gc
import itertools
import math
import shutil
import sqlite3
from collections import Counter
from contextlib import closing

import numba
import numpy as np
import pytest
from engines import assert_same
from scipy.spatial.distance import cdist

import uncurse
from uncurse import Index, Metric, NotAMetricError
from uncurse.search.methods.landmarks.strategy import Descent

RNG = np.random.default_rng(0)
POINTS = np.sin(RNG.random((2600, 4)) @ RNG.standard_normal((4, 9)) * 2)
ITEMS, QUERIES = POINTS[:300], POINTS[300:320]
CHECKS = 6 + 32  # calls that test a declaration or a cache, which no memory may answer


class Counted:
    """The squared distance breaks the triangle inequality."""

    def __init__(self, power=2, scale=1):
        self.pairs, self._power, self._scale = Counter(), power, scale

    @property
    def calls(self):
        return self.pairs.total()

    def __call__(self, a, b, threshold=math.inf):
        self.pairs[frozenset((a.tobytes(), b.tobytes()))] += 1
        distance = self._scale * math.dist(a, b) ** self._power
        return distance if distance <= threshold else 1e9


def first_gap(a, b):
    return (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2


def answers(index):
    return index.knn(QUERIES, 4), index.knn_graph(4), index.range(QUERIES, 0.5), index.pairs(0.3)


def assert_right(index):
    for found, expected in zip(
        answers(index), answers(Index(ITEMS, Metric(Counted(), triangle=False, memory=0))), strict=True
    ):
        assert_same(found, expected)


def test_a_symmetric_function_is_called_once_a_pair_across_searches_and_measures():
    index = Index(ITEMS, Metric(function := Counted(), triangle=False))
    np.testing.assert_allclose(
        index.knn_graph(4).distances, np.sort(cdist(ITEMS, ITEMS, "sqeuclidean"))[:, 1:5]
    )
    assert function.calls <= 300 * 299 / 2 + CHECKS
    answers(index), answers(index), uncurse.diagnose(index), index.remove(ids=range(100)), index.knn_graph(9)
    assert function.calls - len(function.pairs) <= CHECKS


def test_a_function_that_is_not_symmetric_is_refused():
    with pytest.raises(NotAMetricError, match="back"):
        Index(ITEMS, Metric(lambda a, b: abs(a[0] - 2 * b[0]), triangle=False))


def test_a_small_memory_forgets_but_is_never_wrong():
    assert_right(index := Index(ITEMS, Metric(Counted(), triangle=False, memory=20_000)))
    assert index._state.newest._recollection._memory._keys.nbytes <= 10_000


def test_objects_that_look_alike_are_not_taken_for_each_other():
    things = [type("Thing", (), {})() for _ in range(50)]
    places = {id(each): float(place) for place, each in enumerate(things)}
    index = Index(things[:40], Metric(lambda a, b: abs(places[id(a)] - places[id(b)])))
    for place in (45, 41):
        assert index.knn([things[place]], 1).distances[0, 0] == place - 39


@pytest.mark.parametrize(
    "declared",
    [{"lower_bound": first_gap}, {"early_stop": True}, {"lower_bound": first_gap, "early_stop": True}],
)
def test_bounds_and_thresholds_change_no_answer(declared):
    assert_right(index := Index(ITEMS, Metric(function := Counted(), triangle=False, **declared)))
    calls = function.calls
    answers(index)
    assert function.calls == calls
    assert "lower_bound" not in declared or calls < 300 * 299 / 3


@pytest.mark.parametrize("form", ["python", "batch", "compiled", "pivots"])
def test_the_function_receives_a_threshold(form):
    def function(a, b, threshold):
        distance = np.sqrt(((a - b) ** 2).sum())
        return distance if distance <= threshold else np.inf

    def watched(a, b, threshold):
        thresholds.append(threshold)
        return [function(a, each, threshold) for each in b] if form == "batch" else function(a, b, threshold)

    thresholds = []
    metric = Metric(
        numba.njit(function) if form == "compiled" else watched, early_stop=True, batch=form == "batch"
    )
    index = Index(ITEMS, metric, "pivots" if form == "pivots" else "scan")
    thresholds.clear()
    for found, expected in zip(answers(index), answers(Index(ITEMS)), strict=True):
        np.testing.assert_allclose(found.distances, expected.distances)
    assert form == "compiled" or np.isfinite(thresholds).mean() > 0.5


def test_a_false_lower_bound_is_refused():
    with pytest.raises(NotAMetricError, match=r"lower_bound gives .* but their distance is"):
        Index(ITEMS, Metric(Counted(), triangle=False, lower_bound=lambda a, b: 3 * math.dist(a, b) ** 2))
    index = Index(ITEMS, Metric(Counted(), triangle=False, lower_bound=lambda a, b: 0.1))
    with pytest.raises(NotAMetricError, match="lower_bound gives"):
        index.knn(QUERIES, 4)


def test_a_batch_of_queries_serves_as_its_own_pivots():
    index, where = Index(POINTS[100:], Metric(function := Counted(power=1))), RNG.random(2500) < 0.8
    hits = index.knn(POINTS[:100], 5, where=where)
    np.testing.assert_array_equal(hits.indices, Index(POINTS[100:]).knn(POINTS[:100], 5, where=where).indices)
    assert (hits.plan.strategy, function.calls < 10 * 2500) == ("queries as pivots", True)


def cached(path, function, items=ITEMS, **declared):
    return Index(items, Metric(function, triangle=False, cache=path, **declared))


@pytest.mark.parametrize("declared", [{}, {"early_stop": True}])
def test_a_cache_answers_the_same_job_again(tmp_path, declared):
    first = answers(cached(tmp_path / "cache", Counted(), **declared))
    for found, expected in zip(
        answers(cached(tmp_path / "cache", again := Counted(), **declared)), first, strict=True
    ):
        assert_same(found, expected)
    assert again.calls <= CHECKS


def test_a_cache_goes_by_content(tmp_path):
    def function(a, b):
        calls.append(1)
        return len(a["tags"] ^ b["tags"])

    calls, things = [], [{"tags": set(RNG.choice(list("abcdefghij"), 5).tolist())} for _ in range(80)]
    cached(tmp_path / "cache", function, things).knn_graph(3)
    calls.clear()
    cached(
        tmp_path / "cache", function, [{"tags": each["tags"] | set()} for each in things[:9:-1]]
    ).knn_graph(3)
    assert len(calls) <= CHECKS + 10  # a set that was there twice may not have met itself


def test_a_cache_of_another_function_or_of_something_else_is_refused(tmp_path):
    cached(path := tmp_path / "cache", Counted()).knn_graph(2)
    with pytest.raises(ValueError, match="was made by another function"):
        cached(path, Counted(scale=1.001))
    cached(path, Counted(scale=2), POINTS[1000:1100]).knn_graph(2)  # nothing shows it, and it does no harm
    assert_right(cached(path, Counted()))
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE batches SET pairs = zeroblob(length(pairs))")
    with closing(sqlite3.connect(tmp_path / "other")) as database:
        database.execute("CREATE TABLE mine (x)")
    (tmp_path / "text").write_text("my notes, which are to stay as they are")
    for name, message in (("cache", "altered"), ("other", "something else"), ("text", "not a database")):
        with pytest.raises(ValueError, match=message):
            cached(tmp_path / name, Counted())
    assert (tmp_path / "text").read_text().startswith("my notes")
    with pytest.raises(OSError, match="Cannot use the cache"):
        cached(tmp_path / "no" / "folder", Counted())


def test_a_cache_that_can_no_longer_be_written_is_named_without_a_traceback_at_the_end(tmp_path):
    (folder := tmp_path / "folder").mkdir()

    def search():
        index = cached(folder / "cache", Counted())
        shutil.rmtree(folder)
        with pytest.raises(OSError, match="Cannot use the cache"):
            index.knn_graph(2)

    with pytest.warns(RuntimeWarning, match="distances were not kept"):
        search(), gc.collect()


def test_an_interrupted_job_goes_on_where_it_was():
    function, count = Counted(), itertools.count()

    def interrupted(a, b):
        if next(count) == 30_000:
            raise KeyboardInterrupt
        return function(a, b)

    index = Index(ITEMS, Metric(interrupted, triangle=False))
    with pytest.raises(KeyboardInterrupt):
        index.knn_graph()
    index.knn_graph()
    assert function.calls < 300 * 299 / 2 + 3000


def test_a_killed_job_resumes(python, tmp_path):
    program = """
import os, sys, time, uncurse
calls = 0
def function(a, b):
    global calls
    if (calls := calls + 1) == int(sys.argv[2]):
        os._exit(9)
    time.sleep(0.001 * (sys.argv[2] != "0"))
    return (a - b) ** 2
uncurse.Index(list(range(90)), uncurse.Metric(function, triangle=False, cache=sys.argv[1])).knn_graph()
print(calls)
"""
    assert python("-c", program, tmp_path / "cache", 3500, check=False).returncode == 9
    assert int(python("-c", program, tmp_path / "cache", 0).stdout) < 4005 - 3500 + 2000
    assert int(python("-c", program, tmp_path / "cache", 0).stdout) <= CHECKS


def found_share(distances, truth):
    return np.mean(distances <= np.sort(truth)[:, distances.shape[1] - 1 : distances.shape[1]] * (1 + 1e-9))


@pytest.mark.parametrize(
    ("k", "recall", "digits"), [(10, 0.95, 12), (1, 0.8, 12), (30, 0.99, 12), (10, 0.9, 1)]
)
def test_a_graph_keeps_its_recall_in_few_calls(k, recall, digits):
    function, truth = Counted(), np.round(cdist(POINTS, POINTS, "sqeuclidean"), digits)
    np.fill_diagonal(truth, np.inf)
    graph = Index(POINTS, Metric(lambda a, b: round(function(a, b), digits), triangle=False)).knn_graph(
        k, recall=recall
    )
    np.testing.assert_allclose(graph.distances, np.take_along_axis(truth, graph.indices, 1), atol=2e-12)
    assert recall <= graph.recall.lower <= found_share(graph.distances, truth + 2e-12)
    assert function.calls - CHECKS <= len(function.pairs) < len(POINTS) * (70 + 4 * k)


def test_on_noise_the_audit_holds_out_for_the_recall():
    noise = RNG.standard_normal((500, 200))
    graph = Index(noise, Metric(Counted(), triangle=False)).knn_graph(5, recall=0.9)
    assert found_share(graph.distances, cdist(noise, noise, "sqeuclidean") + np.diag([np.inf] * 500)) >= 0.9


def test_queries_keep_their_recall_under_a_function_that_is_not_even_symmetric():
    def function(a, b):
        calls.append(1)
        return math.dist(a, b) ** 2 * (1.2 if a[0] > b[0] else 1)

    calls, items, queries = [], POINTS[800:], POINTS[:800]
    hits = Index(items, function, "scan").knn(queries, 5, recall=0.9)
    assert (
        found_share(
            hits.distances,
            cdist(queries, items, "sqeuclidean") * np.where(queries[:, :1] > items[:, 0], 1.2, 1),
        )
        >= 0.9
    )
    assert (hits.plan.strategy, len(calls) < 800 * 1800 / 4) == ("landmarks", True)


def test_a_slow_built_in_metric_gains_a_recall():
    genes = [RNG.choice(list("acgt"), 700)]
    for _ in range(599):
        genes.append(
            np.where(RNG.random(700) < 0.02, RNG.choice(list("acgt"), 700), genes[RNG.integers(len(genes))])
        )
    index = Index(["".join(each) for each in genes])
    exact = index.knn_graph(5)
    approximator = index._state.segments[0].approximator
    assert Descent in map(type, approximator.ways)
    approximator.force(Descent)
    graph = index.knn_graph(5, recall=0.8)
    assert 0.8 <= graph.recall.lower <= np.mean(graph.distances <= exact.distances[:, -1:])
