"""Duplicates cost no more than distinct items, whatever their kind. Work is counted here, never timed."""

import numpy as np
import oracle
import pytest
from engines import assert_same, make_index
from scipy.sparse import csr_array

from uncurse import Index

KINDS = {
    "vectors": lambda rows: rows,
    "vectors 1e-7 apart": lambda rows: rows + np.random.default_rng(0).normal(0, 1e-7, rows.shape),
    "sparse": lambda rows: csr_array(rows * (rows > 12)),
    "sets": lambda rows: [set(row) for row in (rows + 26 * np.arange(24)).astype(int).tolist()],
    "strings": lambda rows: [bytes(row).decode() for row in (rows + 97).astype(np.uint8)],
    "bits": lambda rows: np.unpackbits(rows.astype(np.uint8), axis=1).astype(bool),
}


def half_copies(kind, count):
    rng = np.random.default_rng(0)
    rows = rng.integers(26, size=(count, 24)).astype(float)
    rows[rng.random(count) < 0.5] = rows[7]
    return KINDS[kind](rows)


@pytest.mark.parametrize("kind", KINDS)
def test_answers_are_those_of_a_direct_scan(kind):
    items = half_copies(kind, 3000)
    index, scan = Index(items), make_index(items, None, "direct scan")
    assert_same(index.knn_graph(5), scan.knn_graph(5, ids=np.arange(3000)))
    where = np.arange(3000) % 3 > 0
    assert_same(index.knn(items[:200], 5, where=where), scan.knn(items[:200], 5, where=where))
    for radius in (0, 5e-7, 0.5):
        np.testing.assert_array_equal(index.groups(radius), oracle.groups(scan.pairs(radius)))


@pytest.mark.parametrize("kind", KINDS)
def test_copies_are_not_all_compared_with_each_other(kind):
    items = half_copies(kind, 8000)
    graph = Index(items).prepare().knn_graph(5)
    copies = graph.distances[:, 0] < 1e-5
    if kind == "vectors 1e-7 apart":  # they are searched by themselves, as any distinct items would be
        assert graph.plan.others
        assert graph.evaluations.sum() < 0.55 * 8000 * 7999 / 2
    else:
        assert graph.evaluations[copies].mean() < copies.sum() / 10


def test_a_plan_counts_the_duplicates_that_it_passed_over():
    items = half_copies("strings", 3000)
    assert Index(items).knn(items[:200], 5).plan.duplicates == items.count(items[7]) - 8  # k, rounded up
