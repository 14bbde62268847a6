"""The kernels that take queries through the graph, and list the items that are then to be measured."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper, kernel, kernel_around
from uncurse.search.engine.lone import Answer, Candidates
from uncurse.search.engine.projection import frame_rows
from uncurse.search.engine.shortlist import skipped
from uncurse.search.methods.graph.beam import (
    EXPANDED,
    GIVEN_UP,
    MOST_LISTED,
    Beam,
    Graph,
    Reach,
    enter,
    enter_at,
    key_of,
    lowest_slot,
    walk,
)
from uncurse.search.methods.graph.codes import ERROR, Query, encode_query, project
from uncurse.search.methods.graph.coding import Projecting

MOST_ITEMS = 2 * MOST_LISTED  # that are listed for one query
PAIRS_AT_ONCE = 1 << 13
# Numba would compile a callee anew for a literal.
_ZERO, _NONE = cast(int, np.int64(0)), cast(int, np.int64(-1))
_RANGE_K = 4  # a range is searched at least as far as so many nearest
_CODE_NOISE = 16  # times a query's squared error: how far its code may seem from that of an equal item


class Searcher(NamedTuple):
    """One thread's scratch, and the pairs that it has listed."""

    beam: Beam
    framed: Array
    square: Array
    whole: Query  # the code of all the query's coordinates
    point: Array
    rows: Array
    ids: Array


class Settings(NamedTuple):
    k: int  # 0 for a range
    factor: float  # as in `Reach`
    cut: float  # items are measured up to this many times the k-th squared estimate, or the radius
    most: int
    skip: int
    is_held_out: bool  # each query's own item is treated as if it were not in the graph


@helper
def _encode(projecting: Projecting, queries: Any, row: Array, searcher: Searcher) -> None:
    frame_rows(queries, row, projecting.origin, projecting.scale, searcher.framed, searcher.square)
    encode_query(searcher.whole, searcher.framed[0], projecting.zeros, 0.0)
    project(searcher.whole, projecting.axes, searcher.point)
    encode_query(searcher.beam.query, searcher.point, projecting.zeros, 0.0)


@kernel
def list_items(
    graph: Graph,
    projecting: Projecting,
    queries: Any,
    row: Array,
    own: int,
    radius: float,
    settings: Settings,
    allowed: Array,
    searcher: Searcher,
    count: int,
) -> int:
    """Append the items to measure for the one query `row`, and return the count; or give the query up.

    `own` is the item that the query is, or −1.
    """
    beam, k, held_out = searcher.beam, settings.k or _RANGE_K, -1
    node = graph.nodes[own] if own >= 0 else -1
    if own >= 0 and not settings.is_held_out:
        seeds, noise = enter_at(graph, beam, node), 0.0
    else:
        if own >= 0:
            k -= k > 1
            if graph.starts[node + 1] - graph.starts[node] == 1:
                searcher.rows[count], searcher.ids[count], held_out, count = row[0], own, node, count + 1
        _encode(projecting, queries, row, searcher)
        seeds, noise = enter(graph, beam, held_out, allowed), beam.query.terms[ERROR] ** 2
    reach = 0.0 if settings.k else radius * radius + _CODE_NOISE * noise
    listed = walk(graph, _ZERO, beam, seeds, Reach(k, settings.factor, settings.most), reach, allowed)
    if listed == GIVEN_UP or beam.best[k - 1] == np.inf:
        return GIVEN_UP
    limit, room = (beam.best[k - 1] if settings.k else reach) * settings.cut, count + MOST_ITEMS
    # Equal codes are mostly equal items, of which the first k will do. More effort takes more of them.
    copies = int(k * settings.factor**8) + 1 if settings.k else MOST_ITEMS
    first_skipped, last_skipped = skipped(row[0], settings.skip)
    for slot in range(listed):
        if beam.squares[slot] <= limit or (own >= 0 and beam.nodes[slot] == node):
            place = graph.starts[beam.nodes[slot]]
            stop = graph.starts[beam.nodes[slot] + 1]
            last = count + copies
            while place < stop and count < last:
                if count == room:
                    return GIVEN_UP
                item, place = graph.members[place], place + 1
                searcher.rows[count], searcher.ids[count] = row[0], item
                count += (item < first_skipped or item > last_skipped) and (not allowed.size or allowed[item])
    return count


@kernel
def list_pairs(
    graph: Graph,
    projecting: Projecting,
    queries: Any,
    rows: Array,
    own: Array,
    radii: Array,
    settings: Settings,
    allowed: Array,
    searcher: Searcher,
    is_given_up: Array,
) -> tuple[int, int]:
    """Search for the queries in turn, until enough pairs are listed. Return how many queries and pairs."""
    slot = count = 0
    while slot < rows.size and count < PAIRS_AT_ONCE:
        row = rows[slot : slot + 1]
        item, radius = int(own[row[0]]) if own.size else -1, radii[row[0]] if radii.size else 0.0
        listed = list_items(graph, projecting, queries, row, item, radius, settings, allowed, searcher, count)
        is_given_up[row[0]] = listed == GIVEN_UP
        count, slot = max(count, listed), slot + 1
    return slot, count


@kernel
def find_nodes(
    graph: Graph,
    projecting: Projecting,
    queries: Any,
    rows: Array,
    allowed: Array,
    searcher: Searcher,
    nodes: Array,
    squares: Array,
) -> None:
    beam, reach = searcher.beam, Reach(nodes.shape[1], 1.0, MOST_LISTED // 2)
    for slot in range(rows.size):
        _encode(projecting, queries, rows[slot : slot + 1], searcher)
        listed = walk(graph, _ZERO, beam, enter(graph, beam, _NONE, allowed), reach, 0.0, allowed)
        for place in range(listed):
            beam.keys[place] = key_of(beam.squares[place], place)
        place = 0
        for rank in range(nodes.shape[1]):
            if rank < listed:
                place = lowest_slot(beam.keys, listed)
                beam.keys[place] = EXPANDED
            nodes[slot, rank], squares[slot, rank] = beam.nodes[place], beam.squares[place]


@functools.cache
def lone_search(offer: Callable[..., None]) -> Callable[..., bool]:
    """Make the kernel of a lone query's whole search. Its candidates share the searcher's arrays."""

    def search_graph(
        graph: Graph,
        projecting: Projecting,
        searcher: Searcher,
        pairs: Any,
        answer: Answer,
        candidates: Candidates,
        settings: Settings,
        allowed: Array,
    ) -> bool:
        row = candidates.shortlist.rows
        count = list_items(graph, projecting, pairs[0], row, _NONE, 0.0, settings, allowed, searcher, _ZERO)
        if count != GIVEN_UP:
            offer(pairs, answer, candidates, count)
        return count != GIVEN_UP

    return kernel_around(offer, search_graph)
