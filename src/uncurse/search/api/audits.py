"""Compares an approximation with exact search on some queries, at every level of effort."""

import math
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse.search.api import searching
from uncurse.search.planning.approximation import Approximation
from uncurse.search.planning.evidence import LEVELS, Evidence, Sample
from uncurse.search.planning.ledger import Ledger, Pool
from uncurse.search.planning.request import Effort, Request
from uncurse.search.results import Matches, Neighbors
from uncurse.search.store.snapshot import Snapshot

_DEARER = 1.8  # from one level to the next, where that was not tried
_FEW = 4  # neighbours: a query with fewer tells less, and costs less


def statistics_of(found: Neighbors | Matches, request: Request) -> Array:
    """Return each query's k-th distance or, within a radius, how many it found."""
    if isinstance(found, Neighbors):
        return found.distances[:, -1].copy()
    if request.radii is None or np.isinf(request.radii).all():
        return _furthest(found)
    return np.diff(found.offsets).astype(np.float64)


def _furthest(found: Matches) -> Array:
    return np.r_[-np.inf, found.distances][found.offsets[1:]]


def calibrate(state: Snapshot, way: Approximation[Any], ledger: Ledger, k: int, recall: float) -> None:
    """Audit items that are searched for as if they were not in the index."""
    segment = state.segments[0]
    places = np.flatnonzero(segment.allowed) if segment.is_masked else np.arange(len(segment.space))
    count = min(segment.approximator.wanted_records(recall) * (2 if k < _FEW else 1), len(places))
    if len(fair := places[way.stand_ins()[places]]) >= count:
        places = fair
    own = np.random.default_rng(ledger.audits).choice(places, count, replace=False).astype(np.int32)
    queries = segment.space.take(segment.space.items, own)
    request = Request("knn", queries, count, k=min(k + 1, state.size), own=own)
    ledger.expect_items()
    audit(state, request, way, ledger, is_held_out=True)


def audit(
    state: Snapshot,
    request: Request,
    way: Approximation[Any],
    ledger: Ledger,
    *,
    is_held_out: bool = False,
    is_news: bool = False,
) -> None:
    """Record what the way misses of these queries' true answers.

    If `is_news`, they are a sample of a batch that the ledger has not yet seen.
    """
    state, request = state.unwatched(), request._replace(recall=1)
    segment = state.segments[0]
    # Masses of equal items would tie in the way's own scan, and the usual search passes over them.
    exactly = Effort(way, math.inf) if segment.duplicates.originals is None else None
    truth = searching.matches(state, request._replace(effort=exactly))
    counts, furthest, sample = np.diff(truth.offsets), _furthest(truth), Sample(statistics_of(truth, request))
    if is_news:
        ledger.observe(sample, 0)
    statistics = sample.statistics[:, np.newaxis].repeat(LEVELS + 1, axis=1)
    misses, costs = np.zeros((request.size, LEVELS)), np.zeros(LEVELS)
    rows, pilots = np.arange(request.size), min(ledger.wanted_pilots, request.size)
    approximator = segment.approximator
    lone = approximator.lone_cost
    exact = approximator.audit_cost(request, request.size) / request.size

    def attempt(some: Array, level: int) -> float:
        """Record what these queries miss at this level, and return what one of them costs."""
        effort = Effort(way, level, is_held_out, trials := list[tuple[Array, float]]())
        found = searching.matches(state, request.part(state.newest, some)._replace(effort=effort))
        owners = np.arange(len(some)).repeat(np.diff(found.offsets))
        # An item that ties with the last true one counts as found.
        missed = counts[some] - np.bincount(owners, found.distances <= furthest[some][owners], len(some))
        ((given_up, cost),) = trials
        missed[given_up] = 0
        misses[some, level] = missed
        statistics[some[missed > 0], level] = statistics_of(found, request)[missed > 0]
        cost += approximator.measured_cost(found.evaluations.sum()) + len(given_up) * exact
        return cost / len(some)

    for level in range(LEVELS):
        costs[level] = _DEARER * costs[level - 1] if pilots else ledger.cost_at(level)
        if level and (costs[level - 1] > lone or not misses[:, level - 1].any()):  # more effort is of no use
            misses[:, level], statistics[:, level] = misses[:, level - 1], statistics[:, level - 1]
            continue
        if pilots:
            costs[level] = attempt(np.arange(pilots), level)
        if len(rows := rows[rows >= pilots]):
            attempt(rows, level)
            rows = rows[misses[rows, level] > 0]  # more effort finds all that less did
    sizes = np.maximum(counts - request.finds_itself, 0).astype(np.float64)  # an item finds itself for free
    evidence = Evidence(misses, sizes, statistics, np.full(request.size, not is_held_out))
    ledger.record(Pool(evidence, costs, pilots))
