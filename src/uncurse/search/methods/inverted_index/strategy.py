"""The strategies on an inverted index: of every column, which is kept, or of those that one batch uses."""

from typing import Any

from uncurse._native.threads import Team
from uncurse.search.engine.block_scan import CountedAsScan
from uncurse.search.engine.filter import Filter, KeptFilter
from uncurse.search.methods.inverted_index import state
from uncurse.search.methods.inverted_index.filter import InvertedIndex
from uncurse.search.planning.machine import Machine
from uncurse.search.planning.request import Request
from uncurse.search.planning.strategy import (
    Estimate,
    KeptStrategy,
    Strategy,
    refinement_cost,
)
from uncurse.spaces.base import Space
from uncurse.spaces.sparse.space import SparseRows

_LEAST_LISTED, _QUERIES_FOR_HALF = (
    0.4,
    30,
)  # the share of the work that any batch needs, and how the rest grows


def _query_cost(space: SparseRows, request: Request, machine: Machine) -> float:
    return request.size * len(space) * (machine.overlap + machine.postings) + refinement_cost(
        space, request, machine
    )


class Inverted(KeptStrategy[SparseRows]):
    name, method, saved_as, state = "inverted index", "postings", "inverted_index", state

    @classmethod
    def supports(cls, space: Space[Any]) -> bool:
        return isinstance(space, SparseRows)

    def build_cost(self, machine: Machine) -> float:
        return machine.inversion_call + machine.inverted_byte * self.space.nbytes

    def query_cost(self, request: Request, machine: Machine) -> float:
        return _query_cost(self.space, request, machine)

    def built_for(self, queries: float, team: Team) -> KeptFilter:
        return InvertedIndex.build(self.space, team)


class InvertedForOneBatch(Strategy[SparseRows]):
    name = "inverted index of the queries' columns"

    @classmethod
    def supports(cls, space: Space[Any]) -> bool:
        return Inverted.supports(space)

    def serves(self, request: Request) -> bool:
        return not request.is_join

    def estimate(self, request: Request, machine: Machine) -> Estimate:
        share = 1 - (1 - _LEAST_LISTED) / (1 + request.size / _QUERIES_FOR_HALF)
        build = 1.5 * machine.inversion_call + machine.partial_byte * share * self.space.nbytes
        return Estimate(build, _query_cost(self.space, request, machine), share * self.space.nbytes)

    def build(self, request: Request, team: Team) -> Filter:
        return CountedAsScan(InvertedIndex.build(self.space, team, request.queries))
