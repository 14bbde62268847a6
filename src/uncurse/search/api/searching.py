"""Answers a request about some queries, by running one collector over each segment in turn."""

import threading
from dataclasses import replace

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.search.api.limits import size_guard
from uncurse.search.engine.collectors import Collector, Count, Nearest, Within
from uncurse.search.engine.job import Job
from uncurse.search.plan import NOTHING_TO_SEARCH, Plan
from uncurse.search.planning.request import Request
from uncurse.search.results import Matches, Neighbors
from uncurse.search.store.snapshot import Snapshot


def collect(state: Snapshot, request: Request, collector: Collector) -> tuple[Team, Plan]:
    """Fill the collector. A join needs a whole snapshot, and its answer is in places, not ids."""
    evaluations, plans, joining = collector.evaluations, list[Plan](), request.is_join
    with state.preferences.new_team("Searching") as team:
        for whole in state.segments if request.size and collector.k != 0 else ():
            segment = whole
            is_approximate = request.effort is not None and whole is state.segments[0]
            if collector.k and not (joining or is_approximate or request.exclusions.items.size):
                segment = whole.without_duplicates(request.size, collector.k, state.preferences)
            if not len(segment.space):
                continue
            if plans:  # some filters set the counts, rather than add to them
                collector.evaluations = np.zeros_like(evaluations)
            ids = None if joining else segment.ids
            job = Job(
                segment.space,
                request.queries,
                collector,
                team,
                joining,
                threading.Lock(),
                ids,
                segment.allowed,
                exclusions=request.exclusions,
            )
            if is_approximate:
                plan = segment.approximator.run(job, request)
            else:
                plan = segment.planner.run(job, request, is_first=not plans)
            if plans:
                evaluations += collector.evaluations
            plans.append(plan if segment is whole else replace(plan, duplicates=whole.size - segment.size))
    state.newest.flush()
    collector.evaluations = evaluations
    return team, combined(plans)


def combined(plans: list[Plan]) -> Plan:
    """Return the first plan, with the rest as its `others`."""
    if len(plans) > 1:
        return replace(plans[0], others=(*plans[0].others, *plans[1:]))
    return plans[0] if plans else NOTHING_TO_SEARCH


def narrowed(state: Snapshot, request: Request) -> tuple[Snapshot, Request]:
    """Apply the request's mask, and ask for no more neighbours than there are items."""
    if request.mask is not None:
        every, state = state.size, state.only(request.mask, request.size)
        request = request._replace(mask=None, allowed_share=state.size / every if state.size else 1)
    return state, request if request.k is None or request.k <= state.size else request._replace(k=state.size)


def neighbors(state: Snapshot, request: Request) -> Neighbors:
    """Find the k nearest items of each query, however far."""
    assert request.k is not None
    collector = Nearest(request.thresholds(), request.k)
    team, plan = collect(state, request, collector)
    return Neighbors(
        *collector.rows(team), collector.evaluations, np.arange(request.size), state.next_id, plan=plan
    )


def matches(state: Snapshot, request: Request) -> Matches:
    """Find the items within each query's radius: all, or the k nearest."""
    collector = within(state, request) if request.k is None else Nearest(request.thresholds(), request.k)
    team, plan = collect(state, request, collector)
    return replace(collector.matches(team), plan=plan)


def count(state: Snapshot, request: Request) -> Array:
    collect(state, request, collector := Count(request.thresholds()))
    return collector.counts


def within(state: Snapshot, request: Request) -> Within:
    """Make the collector of a range search, which refuses an answer past the request's limit."""
    largest = state.segments[0]
    return Within(request.thresholds(), size_guard(largest.space, largest.allowed, request))
