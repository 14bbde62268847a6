"""The built graph, and how a search of it is shared out among threads."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import bound
from uncurse._native.simd import aligned
from uncurse._native.threads import Team
from uncurse.search.engine.job import EVERYTHING, Job
from uncurse.search.engine.lone import Candidates, Lone, Refiner, Step
from uncurse.search.engine.projection import padded
from uncurse.search.engine.shortlist import SKIP_NONE
from uncurse.search.methods.graph.beam import MOST_LISTED, Beam, Graph
from uncurse.search.methods.graph.codes import Query
from uncurse.search.methods.graph.coding import Coding
from uncurse.search.methods.graph.search import (
    MOST_ITEMS,
    PAIRS_AT_ONCE,
    Searcher,
    Settings,
    find_nodes,
    list_pairs,
    lone_search,
)
from uncurse.search.planning.machine import MACHINE
from uncurse.search.planning.request import Effort

_LEAST_SLACK, _SLACK_STEP = 0.01, 1.4  # at the first level of effort, and from each to the next
_USUAL_SLACK = 0.2  # beyond this, more items are measured too
_MOST_LISTED_SHARE = 1 / 32  # of the nodes: to list more would take as long as a scan
_MARGIN_QUERIES, _MARGIN_K, _MARGIN_NODES = 256, 10, 48
_MARGIN_QUANTILE = 0.998
_NOBODY = np.empty(0, np.int32)


@dataclass(frozen=True)
class CodedGraph:
    coding: Coding
    graph: Graph
    errors: Array  # float32: how far each node's code may be from its members' projections
    margin: float = 0  # the share by which a true neighbour's estimate may exceed the k-th lowest
    _idle: list[Searcher] = field(default_factory=list)

    @property
    def nbytes(self) -> int:
        arrays = *self.graph, self.errors, self.coding.projecting.axes
        return self.coding.projection.nbytes + sum(array.nbytes for array in arrays)

    @property
    def estimate_cost(self) -> float:
        return MACHINE.graph_node + MACHINE.graph_byte * self.coding.size

    def _new_searcher(self) -> Searcher:
        framed = np.zeros((1, padded(self.coding.projection.space.width)), np.float32)
        rows, ids = np.zeros((2, PAIRS_AT_ONCE + MOST_ITEMS + 2), np.int32)
        point = aligned((self.coding.size,), np.float32)
        return Searcher(
            Beam.empty(self.graph.rows), framed, np.empty(1), Query.empty(framed.size), point, rows, ids
        )

    @contextlib.contextmanager
    def _searcher(self) -> Iterator[Searcher]:
        """Lend scratch. It is kept for the next call, as it has a byte for every node."""
        try:
            searcher = self._idle.pop()
        except IndexError:
            searcher = self._new_searcher()
        yield searcher
        self._idle.append(searcher)

    def _settings(self, level: float, k: int, skip: int = SKIP_NONE, is_held_out: bool = False) -> Settings:
        slack = _LEAST_SLACK * _SLACK_STEP**level
        cut = min(slack, self.margin * max(slack / _USUAL_SLACK, 1) + max(slack - _USUAL_SLACK, 0) / 16)
        most = min(int(len(self.graph.rows) * _MOST_LISTED_SHARE) + 4 * k + 256, MOST_LISTED * 3 // 4)
        return Settings(k, 1.0 + slack, 1.0 + cut, most, skip, is_held_out)

    def search(self, job: Job, effort: Effort, own: Array | None) -> tuple[Array, float]:
        """Hand the job the items that the graph finds. Return the queries given up, and the nanoseconds."""
        job, k, graph = job.unshared(), job.collector.k, self.graph
        skip = job.collector.skip(joining=job.joining, mutual=False)
        settings = self._settings(effort.level, 0 if k is None else k + job.joining, skip, effort.is_held_out)
        radii = np.empty(0) if k else self.coding.units.scaled_radii(job.collector.thresholds)
        order = graph.members if job.joining else np.arange(len(job), dtype=np.int32)
        # A proxy's queries are not its items, so they can't start from their own nodes.
        own = _NOBODY if own is None or (job.proxy is not None and not effort.is_held_out) else own
        is_given_up, estimated = np.zeros(len(job), bool), []

        def run(part: slice) -> None:
            with self._searcher() as searcher:
                rows, searcher.beam.counters[1] = order[part], 0
                while len(rows):
                    done, count = list_pairs(
                        graph, self.coding.projecting, job.queries, rows, own, radii,
                        settings, job.allowed, searcher, is_given_up,
                    )  # fmt: skip
                    job.evaluate(searcher.rows[:count], searcher.ids[:count])
                    rows = rows[done:]
                estimated.append(int(searcher.beam.counters[1]))
            job.team.advance((part.stop - part.start) / len(job))

        job.team.run(run, job.team.taper(len(job), most=1024 if job.joining else 256, least=32))
        return np.flatnonzero(is_given_up).astype(np.int32), sum(estimated) * self.estimate_cost

    def lone_step(self, lone: Lone, level: float) -> Step:
        refiner, searcher = Refiner.of(self.coding.projection.space, lone), self._new_searcher()
        candidates = Candidates.of(lone, 0)._replace(
            rows=searcher.rows, places=searcher.ids, distances=np.empty(len(searcher.ids))
        )
        arguments = self.graph, self.coding.projecting, searcher, refiner.pairs, lone.answer, candidates
        return bound(
            lone_search(refiner.offer), *arguments, self._settings(level, lone.k), later=(EVERYTHING,)
        )

    def nearest_nodes(self, queries: Any, rows: Array, count: int, team: Team) -> tuple[Array, Array]:
        """Return so many near nodes of each query, and their estimates, ascending. The last may repeat."""
        found, squares = np.empty((len(rows), count), np.int32), np.empty((len(rows), count), np.float32)

        def run(part: slice) -> None:
            with self._searcher() as searcher:
                find_nodes(
                    self.graph,
                    self.coding.projecting,
                    queries,
                    rows[part],
                    EVERYTHING,
                    searcher,
                    found[part],
                    squares[part],
                )

        team.run(run, team.split(len(rows), most=512, least=32))
        return found, squares

    def with_margin(self, rng: np.random.Generator) -> CodedGraph:
        """Measure, on some items' near nodes, how far estimates put true neighbours beyond the k-th."""
        space, graph = self.coding.projection.space, self.graph
        items = graph.members[graph.starts[rng.integers(len(graph.rows), size=_MARGIN_QUERIES)]]
        nodes, squares = self.nearest_nodes(space.items, items, _MARGIN_NODES, Team(1))
        others = graph.members[graph.starts[nodes.ravel()]]
        distances = space.measure(space.items, items.repeat(_MARGIN_NODES), others).reshape(nodes.shape)
        needed = np.take_along_axis(squares, distances.argsort(kind="stable")[:, 1 : _MARGIN_K + 1], 1)
        ratios = needed / np.maximum(squares[:, [_MARGIN_K]], np.float32(1e-20)).astype(np.float64)
        return replace(self, margin=float(np.clip(np.quantile(ratios, _MARGIN_QUANTILE) - 1, 0, 1)))
