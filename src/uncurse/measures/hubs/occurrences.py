"""How often each item is among the others' k nearest, with ties shared fairly."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from uncurse._native import Array
from uncurse.measures.duplicates import Census
from uncurse.measures.subject import Subject
from uncurse.search.results import Neighbors
from uncurse.spaces.base import warn

_TIED = 1e-10  # relative: what summing in another order can change


class Votes(NamedTuple):
    """Each copy of a voter gives a weight to each other copy of an item. Both are distinct items."""

    voters: Array
    items: Array
    weights: Array


def occurrences(
    subject: Subject, census: Census, k: int, classes: Array | None
) -> tuple[Array, Array | None]:
    """Count each item's k-occurrences, and the part of them that comes from items of another class."""
    group = np.searchsorted(census.distinct, census.originals)
    copies = np.bincount(group)
    own = np.minimum(k / np.maximum(copies - 1, 1), 1) * (copies > 1)  # what each copy gives each other one
    members = csr_array((np.ones(len(group)), (group, np.zeros_like(group) if classes is None else classes)))
    received = csr_array(members.shape)  # by each distinct item, from each class
    for voters, items, weights in _votes(subject.subset(census.distinct), copies, k):
        received += csr_array((weights, (items, voters)), shape=(len(copies),) * 2) @ members
    counts = (received.sum(axis=1) + own * (copies - 1))[group]
    if classes is None:
        return counts, None
    friendly = received[group, classes] + own[group] * (members[group, classes] - 1)
    return counts, np.maximum(counts - friendly, 0)


def occurrences_in(graph: Neighbors, k: int, classes: Array | None) -> tuple[Array, Array | None]:
    """Count the same from a graph, which shows only those of a tie that its rows have room for."""
    radii = graph.distances[:, k - 1 : k]
    is_tied = np.abs(graph.distances - radii) <= _TIED * np.abs(radii)
    is_nearer = (graph.distances < radii) & ~is_tied
    weights = is_nearer + is_tied * ((k - is_nearer.sum(axis=1)) / is_tied.sum(axis=1))[:, np.newaxis]
    ends_in_tie = is_tied[:, -3:].all(axis=1)
    in_order_of_id = ends_in_tie & (np.diff(graph.indices[:, -3:]) > 0).all(axis=1)
    if graph.indices.shape[1] > 2 and in_order_of_id.sum() > max(ends_in_tie.sum() / 2, 0.05 * len(graph)):
        warn("This graph broke its ties by id, so low ids seem to be hubs. Pass the data instead.")
    counts = np.bincount(graph.indices.ravel(), weights.ravel(), len(graph))
    if classes is None:
        return counts, None
    is_other = classes[graph.indices] != classes[:, np.newaxis]
    return counts, np.bincount(graph.indices.ravel(), (weights * is_other).ravel(), len(graph))


def _votes(distinct: Subject, copies: Array, k: int) -> Iterator[Votes]:
    places = k - (copies - 1)  # what an item's own copies leave
    voters = np.flatnonzero(places > 0)
    if not len(voters):
        return
    graph, places = distinct.graph(k + 1, voters), places[voters]
    last = (copies[graph.ids].cumsum(axis=1) < places[:, np.newaxis]).sum(axis=1)
    radii = graph.distances[np.arange(len(voters)), last]

    def shared(rows: Array, items: Array, distances: Array) -> Votes:
        is_tied, is_inside = distances >= radii[rows] * (1 - _TIED), distances <= radii[rows] * (1 + _TIED)
        rows, items, is_tied = rows[is_inside], items[is_inside], is_tied[is_inside]
        nearer, tied = (
            np.bincount(rows, copies[items] * mask, len(voters))[rows] for mask in (~is_tied, is_tied)
        )
        return Votes(voters[rows], items, np.where(is_tied, (places[rows] - nearer) / tied, 1))

    # Where the tie reaches the end of the row, more items may share it.
    is_open = (graph.distances[:, -1] <= radii * (1 + _TIED)) & (graph.ids.shape[1] < len(distinct) - 1)
    closed, opened = np.flatnonzero(~is_open), np.flatnonzero(is_open)
    yield shared(
        closed.repeat(graph.ids.shape[1]), graph.ids[closed].ravel(), graph.distances[closed].ravel()
    )
    for rows, items, distances in distinct.within(voters[opened], radii[opened] * (1 + 2 * _TIED)):
        yield shared(opened[rows], items, distances)
