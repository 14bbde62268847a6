"""The bounds and the tests of drift behind a stated recall, on simulated audits."""

import numpy as np
import pytest

from uncurse.search.planning.evidence import LEVELS, Evidence, Reference, Sample
from uncurse.search.planning.ledger import Ledger, Pool

RATES = 0.3 * 0.6 ** np.arange(LEVELS)


def misses(rng, queries, k, rates=RATES):
    """Some queries are much harder than others, and more effort finds all that less did."""
    hardness = rng.gamma(0.4, 1 / 0.4, (queries, 1, 1))
    return (rng.random((queries, k, 1)) < hardness * rates).sum(axis=1).astype(float)


def evidence(rng, queries, k=10, rates=RATES):
    found = misses(rng, queries, k, rates)
    return Evidence(found, np.full(queries, float(k)), distances(rng, found), np.ones(queries, bool))


def distances(rng, missed):
    """Return each query's k-th distance at each level, and its true one. Each miss makes it longer."""
    return rng.random((len(missed), 1)) + 0.03 * np.pad(missed, [(0, 0), (0, 1)])


@pytest.mark.parametrize(("k", "recall", "records"), [(10, 0.99, 2000), (1, 0.9, 200), (30, 0.95, 128)])
def test_the_chosen_effort_keeps_the_promise_in_95_runs_of_100(k, recall, records):
    rng, missed = np.random.default_rng(0), []
    for _ in range(200):
        level = Ledger(Pool(evidence(rng, records, k), np.zeros(LEVELS))).level_for(recall, 500)
        missed.append(misses(rng, 500, k, np.array([0.3 * 0.6**level])).mean() / k)
    assert np.mean(np.array(missed) <= 1 - recall) >= 0.95
    assert np.mean(missed) > (1 - recall) / 4  # nor is it far too careful


def test_few_records_show_no_high_recall():
    ledger = Ledger(Pool(evidence(np.random.default_rng(0), 50, 1, 0 * RATES), np.zeros(LEVELS)))
    assert (ledger.level_for(0.99, 1000), ledger.hoped_level(0.99, 1000)) == (None, 0)


def test_drift_is_seen_and_seldom_imagined():
    rng = np.random.default_rng(0)
    reference = Reference.of(rng.random((2000, 1)))
    assert sum(reference.is_unlike(Sample(rng.random(size))) for size in (8, 64, 2000) * 100) <= 3
    assert reference.is_unlike(Sample(0.9 + rng.random(8)))
    assert reference.is_unlike(Sample(np.r_[rng.random(970), np.full(30, 5)]))
    assert not Reference.of(np.zeros((100, 1))).is_unlike(Sample(np.zeros(100)))


def test_the_longer_distances_of_a_low_effort_are_not_taken_for_drift():
    rng = np.random.default_rng(0)
    usual = Pool(evidence(rng, 3000), np.zeros(LEVELS))
    ledger, found = Ledger(usual), distances(rng, misses(rng, 5000, 10))[:, 1]
    ledger.observe(Sample(found, 1), len(found))
    assert ledger.pool is usual
    for unlike in (Sample(found), Sample(found + 0.05, 1)):
        ledger.observe(unlike, len(found))
        assert ledger.pool is None


def test_an_audit_raises_doubt_only_if_it_misses_more():
    rng = np.random.default_rng(0)
    known = evidence(rng, 2000)
    assert sum(known.excess_of(evidence(rng, 64)) > 2 for _ in range(200)) <= 24
    assert sum(known.excess_of(evidence(rng, 64, rates=RATES + 0.02)) > 2 for _ in range(50)) >= 42
