"""The approximations for a costly distance: one for queries, and one that makes a whole graph."""

from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.search.engine.job import Job
from uncurse.search.methods.landmarks import audit, descent
from uncurse.search.methods.landmarks.embedding import Embedding, embedded, to_landmarks
from uncurse.search.planning.approximation import Approximation, SelfAudited
from uncurse.search.planning.machine import Machine
from uncurse.search.planning.planner import Planner
from uncurse.search.planning.request import Request
from uncurse.spaces.base import Space

_COSTLY = 2000  # nanoseconds: the work of choosing a pair is small beside such a distance
_FEWEST_ITEMS = 200
_LANDMARKS = 16
_LEAST_MEASURED, _STEP = (
    1.5,
    1.5,
)  # items for each neighbour at the least effort, and from each level to the next
_USUALLY_MEASURED, _USUALLY_PAIRED = 10, 5  # for each neighbour of a query, and of an item in a graph
_PAIRS_AT_ONCE = 1 << 20


def _is_costly(space: Space[Any]) -> bool:
    is_slow = space.opaque or (space.cost > _COSTLY and space.family != "vectors")
    return is_slow and len(space) >= _FEWEST_ITEMS


class Landmarks(Approximation[Space[Any]]):
    name, method = "landmarks", "landmarks"
    _embedding: Embedding | None = None

    @classmethod
    def supports(cls, planner: Planner) -> bool:
        return _is_costly(planner.space) and planner.is_free_to_approximate

    def serves(self, request: Request) -> bool:
        return request.k is not None and not request.exclusions.items.size and not request.is_mutual

    @property
    def is_built(self) -> bool:
        return self._embedding is not None

    def build_cost(self, machine: Machine) -> float:
        return _LANDMARKS * len(self.space) * self.space.cost

    def usual_cost(self, request: Request, machine: Machine) -> float:
        return (_LANDMARKS + _USUALLY_MEASURED * max(request.k or 0, 5)) * self.space.cost

    def build(self, team: Team) -> None:
        embedding = embedded(self.space, _LANDMARKS, team, self.planner.rng, 1)
        self._nearest = self.planner.searcher_of(embedding.points(embedding.distances))
        self._embedding = embedding

    def stand_ins(self) -> Array:
        assert self._embedding is not None
        return ~np.isin(np.arange(len(self.space)), self._embedding.landmarks)

    def search(self, job: Job, request: Request) -> tuple[Array, float]:
        assert self._embedding is not None
        assert request.effort is not None
        k, embedding = (job.collector.k or 0) + job.joining, self._embedding
        count = int(max(k, 3) * _LEAST_MEASURED * _STEP**request.effort.level) + 1
        if request.own is None:
            points = embedding.points(to_landmarks(self.space, job.queries, embedding.landmarks, job.team))
            job.collector.evaluations += _LANDMARKS
        else:
            points = embedding.points(embedding.distances[request.own])
        job = job.unshared()

        def measure(part: slice) -> None:
            ids = self._nearest(points[part], count, job.allowed)[0].astype(np.int32)
            rows = np.arange(part.start, part.stop, dtype=np.int32).repeat(ids.shape[1])
            is_kept = job.is_unskipped(rows, ids.ravel())
            job.evaluate(rows[is_kept], ids.ravel()[is_kept])
            job.team.advance((part.stop - part.start) / len(job))

        job.team.run(measure, job.team.split(len(job), most=min(_PAIRS_AT_ONCE // count, 256)))
        return np.empty(0, np.int32), 0.0


class Descent(SelfAudited[Space[Any]]):
    name, method = "descent from landmarks", "landmarks"

    @classmethod
    def supports(cls, planner: Planner) -> bool:
        return Landmarks.supports(planner) and planner.space.symmetric

    def serves(self, request: Request) -> bool:
        return request.is_join and request.k is not None and not request.exclusions.items.size

    def usual_cost(self, request: Request, machine: Machine) -> float:
        k = request.k or 1
        calls = descent.LANDMARKS + audit.far_calls(k, request.recall) + _USUALLY_PAIRED * max(k, 8)
        return calls * (self.space.cost + _COSTLY)

    def search(self, job: Job, request: Request) -> tuple[Array, float]:
        self.reached = descent.Descent(job, self.planner.searcher_of, self.planner.rng).run(request.recall)
        return np.arange(len(job) if self.reached is None else 0, dtype=np.int32), 0.0
