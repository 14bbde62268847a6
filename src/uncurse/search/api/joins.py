"""Answers about the items themselves: their graph, their pairs and their groups. Snapshots here are whole."""

from dataclasses import replace

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.search.api import promise, searching
from uncurse.search.engine import union_find
from uncurse.search.engine.collectors import Linked
from uncurse.search.plan import pooled
from uncurse.search.planning.request import Request
from uncurse.search.results import Matches, Neighbors, Pairs
from uncurse.search.store.near_duplicates import crowded_balls
from uncurse.search.store.snapshot import Snapshot

_LEAST_OPAQUE_WASTE = 400  # pairs of duplicates for each item: leaving them out costs a new pivot table


def graph(whole: Snapshot, k: int, places: Array | None = None, recall: float = 1) -> Neighbors:
    """Find the k nearest others of the items at these places, or of all."""
    space, ids = whole.newest, whole.segments[0].ids
    if places is not None:
        own, queries = places.astype(np.int32), space.take(space.items, places)
        found = promise.neighbors(whole, Request.of("knn", space, queries, k=k + 1, recall=recall, own=own))
        return without_themselves(found, places if ids is None else ids[places])
    found = _graph_of_distinct(whole, k, recall)
    if ids is None:
        return found
    return replace(
        found, indices=ids[found.indices].astype(np.int64), query_ids=whole.ids(), n_items=whole.next_id
    )


def without_themselves(found: Neighbors, own: Array) -> Neighbors:
    """Turn the k + 1 nearest of the items `own` into their k nearest others."""
    k = found.indices.shape[1] - 1
    others = found.indices != own[:, np.newaxis]
    others[:, k] &= ~others.all(axis=1)  # enough duplicates come before the item itself
    indices, distances = (column[others].reshape(len(own), k) for column in (found.indices, found.distances))
    return replace(found, indices=indices, distances=distances, query_ids=own.astype(np.int64))


def _representatives(whole: Snapshot, kept: int) -> Array | None:
    found = whole.segments[0].duplicates.representatives(kept)
    if found is not None and whole.newest.opaque:
        sizes = np.bincount(found)
        return found if sizes @ sizes > _LEAST_OPAQUE_WASTE * len(found) else None
    return found


def _graph_of_distinct(whole: Snapshot, k: int, recall: float) -> Neighbors:
    """Return the graph in places. Each duplicate after the first k + 1 copies its representative's row."""
    if (representatives := _representatives(whole, k + 1)) is None:
        return _graph_in_parts(whole, k, recall)
    kept = np.flatnonzero(representatives == np.arange(whole.size))
    found, rows = _graph_in_parts(whole.part(kept), k, recall), np.searchsorted(kept, representatives)
    evaluations = np.zeros(whole.size, np.int64)
    evaluations[kept] = found.evaluations
    plan = replace(found.plan, duplicates=whole.size - len(kept))
    return Neighbors(
        kept[found.indices][rows],
        found.distances[rows],
        evaluations,
        np.arange(whole.size),
        whole.size,
        plan=plan,
        recall=found.recall,
    )


def _graph_in_parts(whole: Snapshot, k: int, recall: float) -> Neighbors:
    """Return the graph in places. A ball of near-duplicates is joined by itself, on its own scale."""
    space, team = whole.newest, _team(whole)
    parts, bounds, is_left = list[Array](), np.full(whole.size, np.inf), np.ones(whole.size, bool)
    for ball in () if whole.preferences.asked else crowded_balls(space, None, team):
        parts.append(ball.members)
        bounds, is_left[ball.members] = np.minimum(bounds, ball.lower_bounds()), False
    if not parts or len(parts[0]) == whole.size:
        return promise.neighbors(whole, Request.join("knn", space, k=k, recall=recall))

    assert space.geometry is not None
    indices, distances = np.empty((whole.size, k), np.int64), np.full((whole.size, k), np.inf)
    evaluations, plans, recalls, sizes = np.zeros(whole.size, np.int64), [], [], []
    for places in (np.flatnonzero(is_left), *parts):
        if len(places) > k:
            found = _graph_of_distinct(whole.part(places), k, recall)
            indices[places] = places[found.indices]
            distances[places] = found.distances
            evaluations[places] = found.evaluations
            plans.append(found.plan)
            recalls.append(found.recall)
            sizes.append(len(places))
    if len(unsure := np.flatnonzero(~(space.geometry.true_metric(distances[:, -1]) < bounds))):
        found = graph(whole, k, unsure, recall)  # another part may hold some of their neighbours
        recalls.append(found.recall)
        sizes.append(len(unsure))
        indices[unsure] = whole.places_of(found.indices.ravel()).reshape(-1, k)
        distances[unsure], evaluations[unsure] = found.distances, found.evaluations
        plans.append(found.plan)
    return Neighbors(
        indices,
        distances,
        evaluations,
        np.arange(whole.size),
        whole.size,
        plan=searching.combined(plans),
        recall=pooled(recalls, sizes),
    )


def pairs(whole: Snapshot, threshold: float, limit: float, recall: float = 1) -> Pairs:
    def search(whole: Snapshot, request: Request) -> Pairs:
        team, plan = searching.collect(whole, request, collector := searching.within(whole, request))
        return replace(collector.pairs(team), plan=plan)

    request = Request.join("range", whole.newest, threshold, limit=limit, recall=recall)
    found, ids = promise.kept(whole, request, search), whole.segments[0].ids
    if ids is not None:
        found = replace(found, left=ids[found.left].astype(np.int64), right=ids[found.right].astype(np.int64))
    return replace(found, n_items=whole.next_id)


def range_graph(whole: Snapshot, threshold: float, limit: int, recall: float = 1) -> Matches:
    def mirrored(whole: Snapshot, request: Request) -> Matches:
        team, plan = searching.collect(whole, request, collector := searching.within(whole, request))
        return replace(collector.mirrored().matches(team), plan=plan)

    space, ids = whole.newest, whole.ids()
    request = Request.join(
        "range", space, threshold, limit=limit // 2 if space.symmetric else limit, recall=recall
    )
    if space.symmetric:
        found = promise.kept(whole, request, mirrored)
        return found if whole.size == whole.next_id else replace(found, indices=ids[found.indices])
    found = promise.matches(whole, request.part(space, slice(None)))
    others = found.indices != ids.repeat(np.diff(found.offsets))
    offsets = np.r_[0, others.cumsum()][found.offsets]
    return replace(found, offsets=offsets, indices=found.indices[others], distances=found.distances[others])


def originals_within(whole: Snapshot, threshold: float) -> Array:
    """Return each item's place or, for a copy of a common item, the place of the first of those."""
    space, places = whole.newest, np.arange(whole.size, dtype=np.int32)
    if (originals := _representatives(whole, 1)) is None:
        return places
    # A row of zeros under cosine, for one, is not near its own duplicates.
    copies = places[originals != places]
    copies = copies[space.measure(space.items, originals[copies], copies) <= threshold]
    places[copies] = originals[copies]
    return places


def groups(whole: Snapshot, threshold: float) -> Array:
    """Label the groups that `pairs` would connect. Duplicates follow their original, and are not searched."""
    ids, parents = whole.ids(), union_find.unlinked(whole.next_id)
    originals, places = originals_within(whole, threshold), np.arange(whole.size)
    if (is_duplicate := originals != places).any():
        union_find.link(parents, ids[is_duplicate], ids[originals[is_duplicate]])
        whole, ids = whole.part(places[~is_duplicate]), ids[~is_duplicate]
    if len(rest := _link_crowds(whole, threshold, ids, parents)) < whole.size:
        whole, ids = whole.part(rest), ids[rest]
    request = Request.join("groups", whole.newest, threshold)
    searching.collect(whole, request, collector := Linked(request.thresholds()))
    union_find.link(parents, ids, ids[collector.parents])
    return union_find.labelled(parents)


def _link_crowds(whole: Snapshot, threshold: float, ids: Array, parents: Array) -> Array:
    """Link the members of each crowded ball, and the items they reach. Returns the places of the rest."""
    space, is_left = whole.newest, np.ones(whole.size, bool)
    for ball in crowded_balls(space, threshold, _team(whole)):
        assert space.geometry is not None
        linked, is_left[ball.members] = ball.members, False
        if len(
            near := np.flatnonzero(is_left & (ball.lower_bounds() <= space.geometry.true_metric(threshold)))
        ):
            # The ball is one group, so one match in it is enough.
            request = Request.of(
                "knn", space, space.take(space.items, near), k=1, radii=np.full(len(near), threshold)
            )
            linked = np.r_[
                linked, near[np.diff(searching.matches(whole.part(ball.members), request).offsets) > 0]
            ]
        union_find.link(parents, ids[linked], np.full(len(linked), ids[linked[0]]))
    return np.flatnonzero(is_left)


def _team(whole: Snapshot) -> Team:
    """Return threads for a step that reports no progress."""
    return Team(whole.preferences.threads)
