"""Proxies, budgets and bound checks compose around one job."""

import threading

import numpy as np
import oracle
import pytest
from engines import make_index, planner_of

import uncurse
from uncurse._native.threads import Team
from uncurse.search.engine.budgets import Allowance
from uncurse.search.engine.collectors import Nearest
from uncurse.search.engine.job import EVERYTHING, Job
from uncurse.search.engine.reduced import as_filters_see
from uncurse.search.methods.brute_force.direct import DirectScan

RNG = np.random.default_rng(0)
ROWS = RNG.standard_normal((440, 3)) @ RNG.standard_normal((3, 9)) + 1
ITEMS, QUERIES = ROWS[:400], np.r_[ROWS[400:], np.zeros((1, 9))]


@pytest.mark.parametrize("pivots", [None, 6])
@pytest.mark.parametrize("engine", ["pivot table", "n-simplex table"])
def test_pivots_on_a_proxy_give_the_real_distances(engine, pivots):
    index = make_index(ITEMS, "dot", engine)
    planner_of(index).kept._pivots = pivots
    index.prepare()
    truth, among = (oracle.distances(ITEMS, rows, "dot") for rows in (QUERIES, ITEMS))
    radius, mask = np.quantile(among, 0.02), np.arange(400) % 4 > 0

    hits = index.knn(QUERIES, 5)
    oracle.check_knn(hits, truth, 5, "dot")
    assert np.median(hits.evaluations) < len(ITEMS) / 2
    oracle.check_range(index.range(QUERIES, radius), truth, radius, "dot")
    for k in (1, 7):
        oracle.check_knn(index.knn_graph(k), oracle.without_self(among), k, "dot")
    oracle.check_pairs(index.pairs(radius), among, radius, "dot")
    masked = index.knn(QUERIES, 5, where=mask)
    np.testing.assert_array_equal(masked.indices, np.where(mask, truth, np.inf).argsort(kind="stable")[:, :5])
    np.testing.assert_allclose(masked.distances, np.take_along_axis(truth, masked.indices, 1))


def test_rows_too_wide_to_quantise_give_the_real_distances():
    items = RNG.integers(0, 3, (33, 1 << 20), np.uint8).astype(np.float32)
    index = uncurse.Index(items, "dot").prepare()
    np.testing.assert_array_equal(index.knn(items[:2], 3).distances, np.sort(-items[:2] @ items.T)[:, :3])


@pytest.mark.parametrize("metric", ["euclidean", "dot"])
def test_an_allowance_stops_the_measuring_with_or_without_a_proxy(metric):
    space = uncurse.Index(ITEMS, metric)._state.newest
    for evaluations, measured in ((1e6, len(ITEMS) * len(QUERIES)), (10, 0)):
        collector, allowance = Nearest(np.full(len(QUERIES), np.inf), 3), Allowance(evaluations)
        job = Job(
            space,
            space.admit(QUERIES, Team(1)),
            collector,
            Team(1),
            False,
            threading.Lock(),
            None,
            EVERYTHING,
        )
        DirectScan().search(as_filters_see(job).with_hook(allowance))
        assert (collector.evaluations.sum(), allowance.left < 0) == (measured, not measured)
