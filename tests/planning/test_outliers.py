"""A few queries or items that lie far from the rest cost no more than a scan, and change no answer."""

from dataclasses import replace

import numpy as np
import pytest
from engines import assert_same

import uncurse
from uncurse.search.engine import budgets
from uncurse.search.engine.job import Job
from uncurse.search.planning import pilot
from uncurse.search.planning.planner import Planner

RNG = np.random.default_rng(0)
FLAT = (RNG.standard_normal((13_000, 6)) @ RNG.standard_normal((6, 200))).astype(np.float32)
FLAT[7:4000:100] += 3000 * RNG.standard_normal((40, 200))
ITEMS, QUERIES = FLAT[1000:], FLAT[:1000]


def test_outliers_are_not_measured_against_every_item(monkeypatch):
    index, counts, offer = uncurse.Index(ITEMS).prepare(), [], Job.offer
    monkeypatch.setattr(Job, "offer", lambda own, *pairs: (counts.append(len(pairs[0])), offer(own, *pairs)))
    plan = index.knn(QUERIES).plan
    with_outliers = sum(counts)
    counts.clear()
    assert index.knn(np.delete(QUERIES, range(7, 1000, 100), axis=0)).plan.given_up == 0
    assert plan.given_up == 10
    assert f"went to the {plan.fallback}" in str(plan)
    assert with_outliers - sum(counts) < 10 * len(ITEMS) / 2


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "dot", "manhattan"])
@pytest.mark.parametrize("k", [1, 10, 100])
def test_giving_up_changes_no_answer(metric, k, monkeypatch):
    # So that many are given up, at any stage.
    monkeypatch.setattr(Planner, "_with_budget", lambda _, plan, request: replace(plan, budget=k))
    monkeypatch.setattr(pilot, "is_within", lambda *_: True)
    monkeypatch.setattr(budgets, "_FIRST_GIVEN_UP", 0)
    items = np.r_[FLAT[1000:4000], FLAT[[1500] * 30]]
    index, scan = uncurse.Index(items, metric).prepare(), uncurse.Index(items, metric, "scan")
    limits = scan.knn(QUERIES, k + 1).distances[np.arange(1000), np.arange(1000) % (k + 1)]

    def check(ask):
        assert_same(found := ask(index), ask(scan))
        assert found.plan.given_up

    check(lambda each: each.knn_graph(k))
    for each in (index, scan):
        each.remove(range(1, 900))  # enough for the rest to move, so that ids differ from places
        each.add(FLAT[5000:5100])
    check(lambda each: each.knn(QUERIES, k))
    check(lambda each: each.knn(QUERIES, k, where=np.arange(3130) % 5 > 0))
    assert_same(index.knn(QUERIES, k, max_distance=limits), scan.knn(QUERIES, k, max_distance=limits))
