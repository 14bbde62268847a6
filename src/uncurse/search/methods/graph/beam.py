"""The beam search of one query through the graph.

It follows the links of the nearest node that it has not yet expanded, until none is left within a factor of
the k-th nearest found (Al-Jazzazi et al. 2025, arXiv 2505.15636). So a hard query takes longer by itself.
"""

from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper, kernel
from uncurse._native.simd import (
    F32,
    I8,
    I32,
    I64,
    Code,
    Memory,
    Value,
    Variable,
    aligned,
    emitted,
    lowest_bit,
)
from uncurse.search.methods.graph.codes import TOGETHER, Query, estimate, prefetch_rows, take_as_query

DEGREE = 32  # links of a node; where it has fewer, it names itself
MOST_LISTED = 1 << 13  # nodes in a beam
MOST_OFFERED = 256  # nodes that are estimated in one step
GIVEN_UP = -1
_SLOT, EXPANDED = MOST_LISTED - 1, 2**31 - 1
_LANES = 16
_LEAST_FACTOR = 1.005
_UPPER_K = 4  # an upper layer is searched for so many nearest


class Graph(NamedTuple):
    """Each layer links the first so many nodes, so the few upper ones stay in the cache."""

    rows: Array  # uint8 (nodes, bytes)
    links: Array  # int32 (the nodes of all layers, DEGREE), the lowest layer first
    layers: Array  # where each layer's links start, and where the last one's end
    members: Array  # int32: the items, by node; those with the same code share one
    starts: Array  # int32: where each node's members start, and where the last one's end
    nodes: Array  # int32: the node of each item


class Reach(NamedTuple):
    """How far a search goes."""

    k: int
    factor: float  # nodes are expanded up to this many times the k-th squared distance, or the radius
    most: int  # listed nodes


class Beam(NamedTuple):
    """One thread's scratch."""

    query: Query
    visits: Array  # uint8: the epoch in which each node was last reached
    counters: Array  # the epoch, and how many distances have been estimated
    offered: Array  # int32 (2, MOST_OFFERED): one row is loading while the other is estimated
    estimates: Array
    nodes: Array  # those listed, with their estimates
    squares: Array
    keys: Array  # int32: the leading bits of each one's estimate, and its slot
    best: Array  # the lowest estimates of allowed nodes, ascending

    @classmethod
    def empty(cls, rows: Array) -> "Beam":
        listed = MOST_LISTED + _LANES
        return cls(
            Query.empty(rows.shape[1]),
            np.zeros(len(rows), np.uint8),
            np.zeros(2, np.int64),
            np.zeros((2, MOST_OFFERED + TOGETHER), np.int32),
            np.zeros(MOST_OFFERED + DEGREE, np.float32),
            np.zeros(listed, np.int32),
            np.zeros(listed, np.float32),
            aligned((listed,), np.int32),
            aligned((listed,), np.float32),
        )


@helper
def forget_visits(beam: Beam) -> None:
    beam.counters[0] += 1
    if beam.counters[0] == 256:
        beam.counters[0] = 1
        for node in range(beam.visits.size):
            beam.visits[node] = 0


@emitted("int64")
def visit(code: Code, beam: Any, links: Memory, out: Memory, count: Value) -> Value:
    """Append to `out` those of the links that are not yet visited, and return its length."""
    epoch, length = beam.counters.load(0).to(I8), Variable(count)
    for place in code.range(0, links.shape[0]):
        node = links.load(place)
        out.store(length.value, node)
        length.value += beam.visits.load(node).compare("!=", epoch).to(I64, signed=False)
        beam.visits.store(node, epoch)
    return length.value


@emitted("int64")
def lowest_slot(code: Code, keys: Memory, count: Value) -> Value:
    """Return the slot with the lowest key, or −1 if all are expanded."""
    keys.store(count, code.constant(EXPANDED, I32, _LANES))
    lowest = Variable(keys.load(0, _LANES))
    for start in code.range(_LANES, count, _LANES):
        lowest.value = lowest.value.min(keys.load(start, _LANES))
    key = lowest.value.reduce(Value.min)
    return (key & _SLOT).where(key.compare("!=", EXPANDED), -1).to(I64)


@emitted("int32")
def key_of(code: Code, square: Value, slot: Value) -> Value:
    return square.view(I32) & ~_SLOT | slot.to(I32)


@emitted("int64")
def _within(code: Code, estimates: Memory, count: Value, limit: Value) -> Value:
    mask = estimates.load(0, DEGREE).compare("<=", limit.to(F32)).mask()
    return mask & ((code.index(1) << count) - 1)


@emitted()
def _rank(code: Code, best: Memory, k: Value, square: Value) -> None:
    falling = Variable(square)
    for start in code.range(0, k, _LANES):
        ranks = best.load(start, _LANES)
        before, last = ranks.pushed(-np.inf)
        best.store(start, ranks.min(falling.value).max(before))
        falling.value = last.max(falling.value)


@emitted()
def _prefetch_links(code: Code, links: Memory, node: Value) -> None:
    for place in range(0, DEGREE, 16):
        links[node].prefetch(place)


@helper
def _is_allowed(graph: Graph, node: int, allowed: Array) -> bool:
    for place in range(graph.starts[node], graph.starts[node + 1]):  # noqa: SIM110
        if allowed[graph.members[place]]:
            return True
    return False


@helper
def _compact(beam: Beam, count: int, limit: float) -> int:
    kept = 0
    for slot in range(count):
        square, is_expanded = beam.squares[slot], beam.keys[slot] == EXPANDED
        beam.nodes[kept], beam.squares[kept] = beam.nodes[slot], square
        beam.keys[kept] = EXPANDED if is_expanded else key_of(square, kept)
        kept += square <= limit
    return kept


@kernel
def walk(
    graph: Graph, layer: int, beam: Beam, seeds: int, reach: Reach, radius: float, allowed: Array
) -> int:
    """Search one layer from the first row of `beam.offered`, and return how many nodes are listed.

    `radius` is squared, and 0 for a search that is only for the k nearest. Nodes that are not allowed are
    passed through, but don't count among the k.
    """
    links, rows = graph.links[graph.layers[layer] :], graph.rows
    k, best, last = reach.k, beam.best, np.uint64(reach.k - 1)
    for place in range((k + _LANES - 1) & -_LANES):
        best[place] = np.inf
    count, side, loaded, tidy_at, limit, factor = 0, 0, seeds, 256, np.inf, reach.factor
    while True:
        # The next node's neighbours load while those of the one before are estimated.
        slot, loading = lowest_slot(beam.keys, count), 0
        if slot >= 0 and beam.squares[np.uint64(slot)] <= limit:
            beam.keys[np.uint64(slot)] = EXPANDED
            loading = visit(beam, links[np.uint32(beam.nodes[np.uint64(slot)])], beam.offered[side ^ 1], 0)
            prefetch_rows(rows, beam.offered[side ^ 1], loading)
        elif not loaded:
            return count
        offered = beam.offered[side]
        estimate(beam.query, rows, offered, loaded, beam.estimates)
        beam.counters[1] += loaded
        mask = _within(beam.estimates, loaded, limit)
        while mask:
            lane, at = np.uint64(lowest_bit(mask)), np.uint64(count)
            mask &= mask - 1
            node, square = offered[lane], beam.estimates[lane]
            beam.nodes[at], beam.squares[at], beam.keys[at] = node, square, key_of(square, count)
            count += 1
            _prefetch_links(links, node)
            if square < best[last] and (not allowed.size or _is_allowed(graph, node, allowed)):
                _rank(best, k, square)
        limit = max(best[last], radius) * factor
        if count >= tidy_at:
            count = _compact(beam, count, limit)
            while count > reach.most:  # the query goes on with less slack, if that is what fills the beam
                if factor < _LEAST_FACTOR:
                    return GIVEN_UP
                factor = 1 + (factor - 1) * 0.8
                limit = max(best[last], radius) * factor
                count = _compact(beam, count, limit)
            tidy_at = min(2 * count + 128, MOST_LISTED - DEGREE)
        side, loaded = side ^ 1, loading


@kernel
def enter(graph: Graph, beam: Beam, held_out: int, allowed: Array) -> int:
    """Descend the upper layers, and return how many seeds that leaves for the lowest.

    The node `held_out`, unless it is −1, is treated as if it were not in the graph.
    """
    top = graph.layers.size - 2
    seeds = min(graph.layers[top + 1] - graph.layers[top], DEGREE)
    for node in range(seeds):
        beam.offered[1, node] = node
    for layer in range(top, -1, -1):
        forget_visits(beam)
        if held_out >= 0:
            beam.visits[held_out] = beam.counters[0]
        seeds = visit(beam, beam.offered[1, :seeds], beam.offered[0], 0)
        if layer:
            upper = Reach(_UPPER_K, 1.0, MOST_LISTED // 2)
            count, seeds = walk(graph, layer, beam, seeds, upper, 0.0, allowed[:0]), 0
            for slot in range(count):
                beam.offered[1, seeds] = beam.nodes[slot]
                seeds += (seeds < DEGREE) & (beam.squares[slot] <= beam.best[_UPPER_K - 1])
    return seeds


@helper
def enter_at(graph: Graph, beam: Beam, node: int) -> int:
    """Take a node as the query, and as the one seed."""
    take_as_query(beam.query, graph.rows, node)
    forget_visits(beam)
    beam.visits[node], beam.offered[0, 0] = beam.counters[0], node
    return 1
