"""A few queries or items that lie far from the rest cost no more than a scan, and change no answer."""

import numpy as np
import pytest
from engines import assert_same

import uncurse
from uncurse.search.engine import budgets
from uncurse.search.engine.job import Job
from uncurse.search.planning import outliers

RNG = np.random.default_rng(0)
FLAT = (RNG.standard_normal((13_000, 6)) @ RNG.standard_normal((6, 200))).astype(np.float32)
FLAT[7:4000:100] += 3000 * RNG.standard_normal((40, 200))
ITEMS, QUERIES = FLAT[1000:], FLAT[:1000]


@pytest.fixture
def given_up(monkeypatch):
    rows, again = [], outliers.search_again
    monkeypatch.setattr(outliers, "search_again", lambda job, some: (rows.extend(some), again(job, some)))
    return rows


def test_outliers_are_not_measured_against_every_item(given_up, monkeypatch):
    index, counts, offer = uncurse.Index(ITEMS).prepare(), [], Job.offer
    monkeypatch.setattr(Job, "offer", lambda own, *pairs: (counts.append(len(pairs[0])), offer(own, *pairs)))
    index.knn(QUERIES)
    with_outliers = sum(counts)
    counts.clear()
    index.knn(np.delete(QUERIES, given_up, axis=0))
    assert sorted(given_up) == list(range(7, 1000, 100))
    assert with_outliers - sum(counts) < 10 * len(ITEMS) / 2


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "dot", "manhattan"])
@pytest.mark.parametrize("k", [1, 10, 100])
def test_giving_up_changes_no_answer(metric, k, given_up, monkeypatch):
    monkeypatch.setattr(
        outliers, "budget", lambda *_: budgets.QueryBudget(k)
    )  # so that many are, at any stage
    monkeypatch.setattr(budgets, "_FIRST_GIVEN_UP", 0)
    items = np.r_[FLAT[1000:4000], FLAT[[1500] * 30]]
    index, scan = uncurse.Index(items, metric).prepare(), uncurse.Index(items, metric, "scan")
    limits = scan.knn(QUERIES, k + 1).distances[np.arange(1000), np.arange(1000) % (k + 1)]

    def check(ask):
        given_up.clear()
        assert_same(ask(index), ask(scan))
        assert given_up

    check(lambda each: each.knn_graph(k))
    for each in (index, scan):
        each.remove(range(1, 900))  # enough for the rest to move, so that ids differ from places
        each.add(FLAT[5000:5100])
    check(lambda each: each.knn(QUERIES, k))
    check(lambda each: each.knn(QUERIES, k, where=np.arange(3130) % 5 > 0))
    assert_same(index.knn(QUERIES, k, max_distance=limits), scan.knn(QUERIES, k, max_distance=limits))
