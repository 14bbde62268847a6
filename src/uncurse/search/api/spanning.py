"""The minimum spanning tree: Borůvka's rounds on the k-NN graph, with searches where that is not enough.

A pair that neither end lists lies at least as far apart as either's k-th neighbour. So its mutual
reachability is its distance, and that k-th distance is a floor for both ends.
"""

from dataclasses import replace

import numpy as np

from uncurse._native import Array
from uncurse.search.api import joins, searching
from uncurse.search.engine import union_find
from uncurse.search.engine.boruvka import Edges, Forest, graph_edges
from uncurse.search.engine.exclusions import Exclusions
from uncurse.search.methods.kd_tree.strategy import Tree
from uncurse.search.planning.request import Request
from uncurse.search.results import Matches, Neighbors
from uncurse.search.store.snapshot import Snapshot

_SPARE = 4  # neighbours beyond those that the core distance needs
_FEWEST_LISTED = 6
_PROBES = 4  # members of a component that search first, and give the others a radius
_FOUND = 2  # by each search, at first
_FEWEST_FOR_A_FOREST, _SAMPLED_PAIRS = 4000, 2000
_DENSE = 0.02  # of all pairs
_MOST_PASSED_OVER, _MOST_MASKS = 256, 16
_ROUNDING = 1e-4  # by which a distance may differ from its reverse


def spanning_forest(
    whole: Snapshot, min_samples: int, recall: float = 1, limit: float = np.inf
) -> tuple[Edges, Array, Neighbors]:
    """Return the edges within `limit`, lightest first, the core distances and the graph; all in places."""
    k = min(max(min_samples - 1 + _SPARE, _FEWEST_LISTED), max(whole.size - 1, 0))
    whole = Snapshot.of(whole.newest, whole.preferences.automatic) if whole.size < whole.next_id else whole
    graph, everyone = joins.graph(whole, k, recall=recall), np.arange(whole.size, dtype=np.int32)
    cores = graph.distances[:, min_samples - 2].copy() if min_samples > 1 and k else np.zeros(whole.size)
    if not k:
        return Edges(everyone[:0], everyone[:0], np.empty(0)), cores, graph

    if not whole.newest.symmetric:
        _refuse_asymmetry(whole, graph)

    # A copy hangs from its original, and takes no further part.
    originals = joins.originals_within(whole, 0)
    distinct, copies = everyone[originals == everyone], everyone[originals != everyone]
    hanging = Edges(originals[copies], copies, cores[copies])
    if len(copies):
        whole = whole.part(distinct)
        places = distinct.searchsorted(originals)
        listed = replace(graph, indices=places[graph.indices[distinct]], distances=graph.distances[distinct])
    else:
        listed = graph
    found = _Rounds(whole.unwatched(), listed, cores[distinct], limit, is_exact=recall == 1).run()
    found = Edges(distinct[found.left], distinct[found.right], found.weights)
    edges = Edges(*map(np.concatenate, zip(hanging, found, strict=True)))
    edges = edges.lightest_first()
    return edges.at(slice(edges.weights.searchsorted(limit, "right"))), cores, graph


def _refuse_asymmetry(whole: Snapshot, graph: Neighbors) -> None:
    """Measure the way back from each item's nearest neighbour."""
    space, nearest, forth = whole.newest, graph.indices[:, 0].astype(np.int32), graph.distances[:, 0]
    back = space.measure(space.items, nearest, np.arange(whole.size, dtype=np.int32))
    rounding = _ROUNDING * graph.distances[np.isfinite(graph.distances)].max(initial=0)
    for item in np.flatnonzero(~np.isclose(forth, back, _ROUNDING, rounding))[:1]:
        raise ValueError(
            f"A spanning tree needs a symmetric distance, but item {item} is at {forth[item]:g} from item "
            f"{nearest[item]}, which is at {back[item]:g} from it."
        )


def groups(whole: Snapshot, threshold: float) -> Array:
    """Label the groups within a radius: from their pairs or, if those are very many, from a forest."""
    space = whole.newest
    if (
        whole.size < _FEWEST_FOR_A_FOREST
        or space.opaque
        or space.signed
        or not space.symmetric
        or threshold == np.inf
    ):
        return joins.groups(whole, threshold)
    left, right = np.random.default_rng(0).integers(whole.size, size=(2, _SAMPLED_PAIRS), dtype=np.int32)
    if np.count_nonzero(space.measure(space.items, left, right) <= threshold) < _DENSE * _SAMPLED_PAIRS:
        return joins.groups(whole, threshold)
    edges, ids = spanning_forest(whole, 1, limit=threshold)[0], whole.ids()
    union_find.link(parents := union_find.unlinked(whole.next_id), ids[edges.left], ids[edges.right])
    return union_find.labelled(parents)


class _Rounds:
    def __init__(
        self, whole: Snapshot, graph: Neighbors, cores: Array, limit: float, *, is_exact: bool
    ) -> None:
        self._whole, self._cores, self._limit, self._is_exact = whole, cores, limit, is_exact
        floors = graph.distances[:, -1].copy() if is_exact else np.full(whole.size, np.inf)
        neighbors = graph.indices.astype(np.int64, copy=False)
        horizons = floors if is_exact else np.zeros(whole.size)
        edges = graph_edges(neighbors, graph.distances, cores, horizons, float(limit))
        if limit < np.inf:  # only the components matter, so any edge within the limit is as good as another
            edges.weights[:] = 0
        self._forest = Forest(floors, edges)

    def run(self) -> Edges:
        forest = self._forest
        forest.grow()
        while forest.size < self._whole.size - 1:
            before, sizes = forest.size, np.bincount(forest.components, minlength=self._whole.size)
            # The largest component need not search, as all the others do.
            asking = np.flatnonzero(forest.components != sizes.argmax()).astype(np.int32)
            if self._is_exact:
                asking = self._unsure(asking)
            probes = self._probes(asking, sizes)
            self._search(probes, sizes, _FOUND)
            k = _FOUND
            while self._is_exact and len(asking := self._unsure(asking)):
                self._search(asking, sizes, k)
                k *= 4
            forest.grow()
            if forest.size == before:
                break
        return forest.taken

    def _edges(self, rows: Array, items: Array, distances: Array) -> Edges:
        weights = np.maximum(np.maximum(self._cores[rows], self._cores[items]), distances)
        return Edges(rows, items.astype(np.int32), weights)

    def _radii(self, items: Array) -> Array:
        return np.minimum(self._forest.lightest[self._forest.components[items]], self._limit)

    def _unsure(self, items: Array) -> Array:
        """Keep the items that may have an unlisted edge lighter than their component's lightest."""
        floors = self._forest.floors[items]
        return items[
            (floors < self._forest.lightest[self._forest.components[items]]) & (floors <= self._limit)
        ]

    def _probes(self, items: Array, sizes: Array) -> Array:
        """Choose a few members of each component that has no edge out yet."""
        components = self._forest.components
        if self._is_exact:  # their floors may all be infinite, which leaves nothing unsure
            items = np.flatnonzero(
                (self._forest.lightest[components] == np.inf)
                & (components != sizes.argmax())
                & (self._limit == np.inf)
            )
        items = items[np.argsort(components[items], kind="stable")].astype(np.int32)
        starts = components[items].searchsorted(components[items])
        steps = -(-sizes[components[items]] // (_PROBES * (1 if self._is_exact else 2)))
        return np.sort(items[(np.arange(len(items)) - starts) % steps == 0])

    def _search(self, items: Array, sizes: Array, k: int) -> None:
        """Find each item's k nearest in other components, list those edges, and raise its floor."""
        whole, forest, space = self._whole, self._forest, self._whole.newest
        components, k = forest.components, min(k, whole.size - 1)
        # Passing over a large component's own members costs more than a search without them.
        is_masked = sizes[components[items]] > max(_MOST_PASSED_OVER, whole.size // _MOST_MASKS)
        if Tree.is_default(space) or space.opaque:
            is_masked[:] = False
        batches = [(items[~is_masked], -1)]
        batches += [
            (items[components[items] == root], root)
            for root in np.unique(components[items[is_masked]]).tolist()
        ]
        for rows, root in batches:
            if not len(rows):
                continue
            radii, state = self._radii(rows), whole
            request = Request.of("knn", space, space.take(space.items, rows), k=k, radii=radii)
            if root < 0:
                keys = np.column_stack([components, np.arange(whole.size, dtype=np.int32)])
                request = request._replace(exclusions=Exclusions(keys, keys[rows], 0))
            else:
                state, request = searching.narrowed(whole, request._replace(mask=components != root))
            self._learn(rows, searching.matches(state, request), radii, k)

    def _learn(self, rows: Array, found: Matches, radii: Array, k: int) -> None:
        counts, floors = np.diff(found.offsets), np.nextafter(radii, np.inf)
        floors[counts == k] = found.distances[found.offsets[1:][counts == k] - 1]
        self._forest.floors[rows] = np.maximum(self._forest.floors[rows], floors)
        edges = self._edges(rows.repeat(counts), found.indices, found.distances)
        if self._limit < np.inf:
            edges.weights[:] = 0
        self._forest.offer(edges)
