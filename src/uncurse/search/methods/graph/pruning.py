"""Chooses each node's links among its candidates, by the relative-neighbourhood rule with some slack."""

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import kernel
from uncurse.search.methods.graph.beam import Beam, forget_visits, key_of, lowest_slot, visit
from uncurse.search.methods.graph.codes import estimate, prefetch_rows, take_as_query

# One node in so many drops no candidate. The graph is then whole without it, and its item can stand in for
# a new query in a calibration.
STAND_IN = 16
_SLACK = 1.2  # a candidate is dropped if a link is this many times nearer to it, in squared distance


@kernel
def prune(rows: Array, first: int, candidates: Array, beam: Beam, out: Array) -> None:
    """Link each node to its nearest candidate, drop those that are nearer to that one, and so on."""
    alive, squares, keys = beam.offered[0], beam.squares, beam.keys
    for row in range(len(out)):
        forget_visits(beam)
        beam.visits[first + row] = beam.counters[0]
        count, links, linked = visit(beam, candidates[row], alive, 0), out[row], 0
        prefetch_rows(rows, alive, count)
        take_as_query(beam.query, rows, first + row)
        estimate(beam.query, rows, alive, count, squares)
        for slot in range(count):
            keys[slot] = key_of(squares[slot], slot)
        while count and linked < links.size:
            slot = lowest_slot(keys, count)
            links[linked], linked, count = alive[slot], linked + 1, count - 1
            link, square = alive[slot], squares[count]
            alive[slot], squares[slot], keys[slot] = alive[count], square, key_of(square, slot)
            if link % STAND_IN == STAND_IN - 1:
                continue
            take_as_query(beam.query, rows, link)
            estimate(beam.query, rows, alive, count, beam.estimates)
            kept = np.uint64(0)
            for place in range(np.uint64(count)):
                square = squares[place]
                alive[kept], squares[kept], keys[kept] = alive[place], square, key_of(square, kept)
                kept += np.uint64(_SLACK * beam.estimates[place] > square)
            count = np.int64(kept)
        for place in range(linked, links.size):
            links[place] = first + row


@kernel
def add_reverses(links: Array, first: int, stop: int, start: int, counts: Array, out: Array) -> None:
    """For the links in some columns, append each node to the row of its target, while that has room.

    `counts` and `out` are those of the targets from `start` on, and other targets are passed over.
    """
    for node in range(len(links)):
        for target in links[node, first:stop]:
            row = np.uint64(target - start)
            if row < np.uint64(counts.size) and target != node and counts[row] < out.shape[1]:
                out[row, counts[row]] = node
                counts[row] += 1


@kernel
def merge(first: int, links: Array, reverses: Array, beam: Beam, out: Array) -> None:
    """Write each node's links and then its reverses, each once, as far as there is room."""
    for row in range(len(links)):
        node = first + row
        forget_visits(beam)
        beam.visits[node] = beam.counters[0]
        count = visit(beam, reverses[row], beam.offered[0], visit(beam, links[row], beam.offered[0], 0))
        for place in range(out.shape[1]):
            out[row, place] = beam.offered[0, place] if place < count else node
