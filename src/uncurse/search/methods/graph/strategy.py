"""The approximations on a graph: one that is kept, and a rougher one for a single join."""

from collections.abc import Callable
from functools import partial
from typing import Any

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.search.engine.job import Job
from uncurse.search.engine.lone import Lone, Step
from uncurse.search.engine.saved_state import State
from uncurse.search.methods.graph import coding, state
from uncurse.search.methods.graph.build import Earlier, build
from uncurse.search.methods.graph.filter import CodedGraph
from uncurse.search.methods.graph.forest import Forest
from uncurse.search.methods.graph.panel import BLOCK
from uncurse.search.methods.graph.pruning import STAND_IN
from uncurse.search.methods.graph.scan import scan
from uncurse.search.planning.approximation import Approximation, KeptApproximation
from uncurse.search.planning.machine import Machine
from uncurse.search.planning.planner import Planner
from uncurse.search.planning.request import Request
from uncurse.spaces.dense.vectors import EuclideanSpace

_MOST_WIDTH, _MOST_K = 1 << 14, 1024
_USUAL_NODES, _USUAL_NODES_A_NEIGHBOUR = 600, 30  # that a query estimates on embeddings
_LEAST_CARRIED = 0.4  # of the items: where fewer were in the earlier graph, it is no help
_CARRYING = 0.4  # of a build


class _OnGraph(Approximation[EuclideanSpace]):
    forest: Forest
    built: CodedGraph | None = None

    @classmethod
    def supports(cls, planner: Planner) -> bool:
        space, kept = planner.space, planner.kept
        return (
            isinstance(space, EuclideanSpace)
            and space.width <= _MOST_WIDTH
            and kept is not None
            and kept.method == "codes"
        )

    def serves(self, request: Request) -> bool:
        return (request.k or 0) < _MOST_K and not request.exclusions.items.size

    @property
    def is_built(self) -> bool:
        return self.built is not None

    @property
    def _size(self) -> int:
        return coding.largest_size(self.space.width) if self.built is None else self.built.coding.size

    def build_cost(self, machine: Machine) -> float:
        width, size = self.space.width, self._size
        fitting = (
            machine.product * width * width * coding.SAMPLED_ROWS
            + machine.eigenvalue_step * min(width, 1024) ** 3
        )
        linking = machine.linked_item + self.forest.trees * (machine.leaf_item + machine.leaf_byte * size)
        item = machine.listed_value * width + machine.product * width * size + linking
        return machine.graph_call + fitting + len(self.space) * item

    def usual_cost(self, request: Request, machine: Machine) -> float:
        nodes: float = _USUAL_NODES + _USUAL_NODES_A_NEIGHBOUR * (request.k or 10)
        nodes /= 1 if request.own is None else 3  # an item starts from its own node
        return nodes * (machine.graph_node + machine.graph_byte * self._size)

    def build(self, team: Team) -> None:
        self.built = build(self.space, self.forest, team, self.planner.rng)

    def search(self, job: Job, request: Request) -> tuple[Array, float]:
        assert self.built is not None
        assert request.effort is not None
        return self.built.search(job, request.effort, request.own)

    def exact_scan(self) -> Callable[[Job], None] | None:
        return None if self.built is None else partial(scan, self.built)

    def scan_cost(self, queries: int, machine: Machine) -> float:
        return max(queries, BLOCK) * len(self.space) * (machine.swept_item + self._size * machine.swept_byte)


class GraphForOneJoin(_OnGraph):
    name, method = "graph for one join", "scan"
    forest = Forest(10, 4)
    is_for_one_call = True

    def serves(self, request: Request) -> bool:
        return request.is_join and super().serves(request)


class NavigableGraph(_OnGraph, KeptApproximation[EuclideanSpace]):
    name, method, saved_as, version = "graph", "graph", "graph", state.VERSION
    forest = Forest(40, 2)  # the more trees, the more the links differ in length and direction

    @property
    def nbytes(self) -> int:
        return 0 if self.built is None else self.built.nbytes

    def describe(self) -> str:
        assert self.built is not None
        return f"a graph over 8-bit codes of {self.built.coding.projection.describe()}"

    def stand_ins(self) -> Array:
        assert self.built is not None
        return self.built.graph.nodes % STAND_IN == STAND_IN - 1

    def lone_step(self, lone: Lone, level: float) -> Step:
        assert self.built is not None
        return self.built.lone_step(lone, level)

    def carrying_cost(self, machine: Machine) -> float:
        return _CARRYING * self.build_cost(machine)

    def carry(self, earlier: Any, places: Array, team: Team) -> None:
        is_help = (places >= 0).sum() >= _LEAST_CARRIED * max(len(self.space), len(places))
        known = Earlier(earlier.built, places) if is_help else None
        self.built = build(self.space, self.forest, team, self.planner.rng, known)

    def saved(self) -> dict[str, Any]:
        assert self.built is not None
        return state.save(self.built)

    def restore(self, saved: State) -> None:
        self.built = state.restore(self.space, saved)
