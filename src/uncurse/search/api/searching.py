"""Runs each kind of query on a snapshot. Its arguments have been checked, and its queries admitted."""

import threading
from dataclasses import replace
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.search.api.limits import size_guard
from uncurse.search.engine import union_find
from uncurse.search.engine.collectors import Collector, Count, Linked, Nearest, Within
from uncurse.search.engine.job import Job
from uncurse.search.engine.reduced import as_filters_see
from uncurse.search.planning import outliers
from uncurse.search.results import Matches, Neighbors, Pairs
from uncurse.search.store import duplicates
from uncurse.search.store.segments import Snapshot


def collect(state: Snapshot, batch: Any, collector: Collector) -> Team:
    """A whole snapshot's own batch of items makes a self-join, whose answer is in places, not ids."""
    evaluations = collector.evaluations
    with state.plan.new_team("Searching") as team:
        for number, segment in enumerate(state.segments):
            if not (joining := batch is segment.space.items) and collector.k:
                segment = segment.thinned(len(evaluations), collector.k, state.plan)
            space, planner, ids, allowed = segment
            job = Job(
                space, batch, collector, team, joining, threading.Lock(), None if joining else ids, allowed
            )
            if len(job) and len(space) and collector.k != 0:
                if number:  # some filters set them, rather than add
                    collector.evaluations = np.zeros_like(evaluations)
                chosen = planner.choose(seen := as_filters_see(job))
                if budget := None if number or state.plan.asked else outliers.budget(chosen, seen):
                    job.hooks = (budget,)
                (chosen.join if seen.is_mutual else chosen.search)(seen)
                if budget and budget.given_up:
                    outliers.search_again(job, budget.given_up)
                if number:
                    evaluations += collector.evaluations
    collector.evaluations = evaluations
    return team


def neighbors(state: Snapshot, batch: Any, k: int) -> Neighbors:
    count = state.newest.size(batch)
    collector = Nearest(np.full(count, np.inf), k)
    ids, distances = collector.rows(collect(state, batch, collector))
    return Neighbors(ids, distances, collector.evaluations, np.arange(count), state.next_id)


def graph(whole: Snapshot, k: int, places: Array | None) -> Neighbors:
    """Of the items at these places, or of all."""
    ((space, _, ids, _),) = whole.segments
    if places is None:
        found = _self_join(whole, k)
        return (
            found
            if ids is None
            else replace(found, indices=ids[found.indices].astype(np.int64), query_ids=whole.ids())
        )
    found = neighbors(whole, space.take(space.items, places), k + 1)
    return without_themselves(found, places if ids is None else ids[places])


def _self_join(whole: Snapshot, k: int) -> Neighbors:
    space = whole.newest
    if (stand_ins := duplicates.stand_ins(space, k + 1)) is None:
        return neighbors(whole, space.items, k)
    kept = np.flatnonzero(stand_ins == np.arange(len(space)))
    fewer = Snapshot.of(space.subset(kept), None, whole.plan.free)
    found, rows = neighbors(fewer, fewer.newest.items, k), np.searchsorted(kept, stand_ins)
    evaluations = np.zeros(len(space), np.int64)
    evaluations[kept] = found.evaluations
    return Neighbors(
        kept[found.indices][rows], found.distances[rows], evaluations, np.arange(len(space)), whole.next_id
    )


def without_themselves(found: Neighbors, own: Array) -> Neighbors:
    """From the k + 1 nearest of the items `own`, their k nearest others."""
    k = found.indices.shape[1] - 1
    others = found.indices != own[:, np.newaxis]
    others[:, k] &= ~others.all(axis=1)  # enough duplicates come before the item itself
    indices, distances = (column[others].reshape(len(own), k) for column in (found.indices, found.distances))
    return replace(found, indices=indices, distances=distances, query_ids=own.astype(np.int64))


def count(state: Snapshot, batch: Any, thresholds: Array) -> Array:
    collector = Count(thresholds)
    collect(state, batch, collector)
    return collector.counts


def matches(state: Snapshot, batch: Any, thresholds: Array, limit: int) -> Matches:
    collector = _within(state, batch, thresholds, limit)
    return collector.matches(collect(state, batch, collector))


def pairs(whole: Snapshot, thresholds: Array, limit: int) -> Pairs:
    collector = _within(whole, whole.newest.items, thresholds, limit)
    found, ids = collector.pairs(collect(whole, whole.newest.items, collector)), whole.segments[0].ids
    if ids is None:
        return found
    return replace(
        found,
        left=ids[found.left].astype(np.int64),
        right=ids[found.right].astype(np.int64),
        n_items=whole.next_id,
    )


def groups(whole: Snapshot, thresholds: Array) -> Array:
    """As `Pairs.groups` gives them. Copies follow their original, and take no part in the search."""
    space, ids, parents = whole.newest, whole.ids(), union_find.unlinked(whole.next_id)
    if (originals := duplicates.stand_ins(space, 1)) is not None:
        # A row of zeros under cosine, for one, is not near its own copies.
        is_copy = originals != (places := np.arange(len(space), dtype=np.int32))
        is_copy[is_copy] = space.measure(space.items, originals[is_copy], places[is_copy]) <= thresholds[0]
        parents[ids[is_copy]] = ids[originals[is_copy]]
        whole, ids = Snapshot.of(space.subset(places[~is_copy]), None, whole.plan.free), ids[~is_copy]
    collect(whole, whole.newest.items, collector := Linked(thresholds[: len(ids)]))
    parents[ids] = ids[collector.parents]
    return union_find.labelled(parents)


def range_graph(whole: Snapshot, thresholds: Array, limit: int) -> Matches:
    space, ids = whole.newest, whole.ids()
    if space.symmetric:
        collector = _within(whole, space.items, thresholds, limit // 2)
        team = collect(whole, space.items, collector)
        found = collector.mirrored().matches(team)
        return found if whole.size == whole.next_id else replace(found, indices=ids[found.indices])
    found = matches(whole, space.take(space.items, slice(None)), thresholds, limit)
    others = found.indices != ids.repeat(np.diff(found.offsets))
    return Matches(
        np.r_[0, others.cumsum()][found.offsets],
        found.indices[others],
        found.distances[others],
        found.evaluations,
    )


def _within(state: Snapshot, batch: Any, thresholds: Array, limit: int) -> Within:
    largest = state.segments[0]
    return Within(thresholds, size_guard(largest.space, largest.allowed, batch, thresholds, limit))
