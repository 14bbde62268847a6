"""Builds the graph: from nothing, or from the links that an earlier graph had between the same items."""

import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.simd import aligned
from uncurse._native.threads import Team, serial_blas
from uncurse.search.methods.graph import coding, forest, pruning
from uncurse.search.methods.graph.beam import DEGREE, Beam, Graph
from uncurse.search.methods.graph.filter import CodedGraph
from uncurse.search.methods.graph.forest import Forest
from uncurse.spaces.dense.vectors import EuclideanSpace

_THINNING = 32  # each layer has one in so many of the nodes below it
_OWN_LINKS = 24  # the rest of a node's links are reverses
_MOST_REVERSES = 64  # among its candidates
_UPPER_FOREST = Forest(12, 3)
_NEIGHBOURHOOD = 128  # nodes that lie together in memory
_AT_ONCE = 4096
_FOUND_FOR_NEW = 32  # candidates of an added item in the earlier graph


class Earlier(NamedTuple):
    """A graph of some of the items, and of some that are gone."""

    built: CodedGraph
    places: Array  # where each of its items is now, or −1


def build(
    space: EuclideanSpace,
    size: Forest,
    team: Team,
    rng: np.random.Generator,
    earlier: Earlier | None = None,
    *,
    share: float = 1,
) -> CodedGraph:
    """Link the items. With an earlier graph, only added items are put in all the trees."""
    with serial_blas:
        fitted = coding.fitted(space, team, rng)
        rows, errors, hashes = fitted.encoded(team, 0.15 * share)
    rows, sizes, members, starts, nodes = _nodes(rows, hashes, team, rng)
    team.advance(0.05 * share)
    layers = np.cumsum([0, *sizes])
    graph = Graph(rows, aligned((layers[-1], DEGREE), np.int32), layers, members, starts, nodes)
    for layer, count in enumerate(sizes):
        every = np.arange(count, dtype=np.int32)
        if layer:
            found = list(forest.candidates(rows[:count], every, _UPPER_FOREST, team, rng, 0))
        elif earlier is None:
            found = list(forest.candidates(rows, every, size, team, rng, 0.6 * share))
        else:
            found = _carried(graph, space, earlier, size, team, rng, 0.6 * share)
        _link(rows[:count], found, graph.links[layers[layer] : layers[layer + 1]], team)
        team.advance(0.2 * share * count / layers[-1])
    built = CodedGraph(fitted, graph, np.maximum.reduceat(errors[members], starts[:-1]))
    return built.with_margin(rng)


def _nodes(
    rows: Array, hashes: Array, team: Team, rng: np.random.Generator
) -> tuple[Array, list[int], Array, Array, Array]:
    """Make one node of equal rows. Nodes of upper layers come first, and then near ones lie together."""
    items = np.arange(len(rows), dtype=np.int32)
    _, firsts, groups = np.unique(hashes, return_index=True, return_inverse=True)
    originals = firsts[groups]
    for start in range(0, len(copies := np.flatnonzero(originals != items)), _AT_ONCE):
        some = copies[start : start + _AT_ONCE]  # rows may differ, and yet share a hash
        originals[some] = np.where((rows[some] == rows[originals[some]]).all(axis=1), originals[some], some)
    order = np.concatenate(forest.leaves(rows, items[originals == items], team, rng, _NEIGHBOURHOOD))
    depths, sizes = np.zeros(len(order), np.int8), [len(order)]
    while sizes[-1] > DEGREE:
        depths[:: _THINNING ** len(sizes)] -= 1
        sizes.append(-(-sizes[-1] // _THINNING))
    order = order[depths.argsort(kind="stable")]
    items[order] = np.arange(len(order))
    nodes, ordered = items[originals], aligned((len(order), rows.shape[1]), np.uint8)
    team.run(
        lambda part: np.take(rows, order[part], 0, ordered[part], "wrap"),
        team.split(len(order), most=1 << 16),
    )
    starts = np.r_[0, np.bincount(nodes).cumsum()].astype(np.int32)
    return ordered, sizes, nodes.argsort(kind="stable").astype(np.int32), starts, nodes


def _link(rows: Array, found: list[Array], out: Array, team: Team) -> None:
    """Choose each node's links among its candidates and their reverses, and then add the links' reverses."""
    beams, own = threading.local(), np.empty((len(rows), _OWN_LINKS), np.int32)

    def for_all(task: Callable[[slice, Beam], None]) -> None:
        def run(part: slice) -> None:
            if not hasattr(beams, "beam"):
                beams.beam = Beam.empty(rows)
            task(part, beams.beam)

        team.run(run, team.split(len(rows), most=_AT_ONCE, least=256))

    most = min(sum(each.shape[1] for each in found), _MOST_REVERSES)
    found.append(_reverses([(each, 0, each.shape[1]) for each in found], most, team))
    for_all(
        lambda part, beam: pruning.prune(
            rows, part.start, np.hstack([each[part] for each in found]), beam, own[part]
        )
    )
    found.clear()
    # The reverses of short links go first, so that nearly every node can be reached.
    reverses = _reverses([(own, 0, 1), (own, 1, 4), (own, 4, _OWN_LINKS)], DEGREE, team)
    for_all(lambda part, beam: pruning.merge(part.start, own[part], reverses[part], beam, out[part]))


def _reverses(columns: list[tuple[Array, int, int]], most: int, team: Team) -> Array:
    """Return at most so many of the nodes that name each node, taken from these columns in turn."""
    reverses = np.empty((len(columns[0][0]), most), np.int32)

    def fill(part: slice) -> None:
        reverses[part] = np.arange(part.start, part.stop)[:, np.newaxis]
        counts = np.zeros(part.stop - part.start, np.uint8)
        for links, first, stop in columns:
            team.check()
            pruning.add_reverses(links, first, stop, part.start, counts, reverses[part])

    team.run(fill, team.split(len(reverses), most=len(reverses), least=1 << 15))
    return reverses


def _carried(
    graph: Graph,
    space: EuclideanSpace,
    earlier: Earlier,
    size: Forest,
    team: Team,
    rng: np.random.Generator,
    share: float,
) -> list[Array]:
    """Return candidates: the earlier links, the added items' neighbours, and more where links were lost."""
    old, is_kept = earlier.built.graph, earlier.places >= 0
    every, renamed = np.arange(len(graph.rows), dtype=np.int32), np.full(len(old.rows), -1, np.int32)
    renamed[old.nodes[is_kept]] = graph.nodes[earlier.places[is_kept]]
    links = np.full((len(every), DEGREE), -1, np.int32)
    links[graph.nodes[earlier.places[is_kept]]] = renamed[old.links[old.nodes[is_kept]]]
    is_added = np.ones(len(every), bool)
    is_added[graph.nodes[earlier.places[is_kept]]] = False
    added = every[is_added]
    firsts = graph.members[graph.starts[added]]
    links[added] = renamed[earlier.built.nearest_nodes(space.items, firsts, _FOUND_FOR_NEW, team)[0]]
    np.copyto(links, every[:, np.newaxis], where=links < 0)
    half = size._replace(trees=size.trees // 2)
    mending = size._replace(trees=min(round(2 * size.trees * (1 - is_kept.mean())), half.trees))
    return [
        links,
        *(forest.candidates(graph.rows, added, half, team, rng, share / 2) if len(added) > 1 else ()),
        *forest.candidates(graph.rows, every, mending, team, rng, share / 2),
    ]
