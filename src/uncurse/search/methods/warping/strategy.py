"""The strategy for series under dynamic time warping."""

from typing import Any

from uncurse._native.threads import Team
from uncurse.search.engine.filter import KeptFilter
from uncurse.search.methods.warping import state
from uncurse.search.methods.warping.filter import WarpingFilter, query_cost
from uncurse.search.planning.machine import Machine
from uncurse.search.planning.request import Request
from uncurse.search.planning.strategy import KeptStrategy, refinement_cost
from uncurse.spaces.base import Space
from uncurse.spaces.series.space import WarpedSeries


class Warping(KeptStrategy[WarpedSeries]):
    name, method, saved_as, state = "bounded warping", "codes", "warping", state

    @classmethod
    def supports(cls, space: Space[Any]) -> bool:
        return isinstance(space, WarpedSeries)

    def build_cost(self, machine: Machine) -> float:
        return machine.rearranging_call + machine.framed_byte * self.space.nbytes

    def query_cost(self, request: Request, machine: Machine) -> float:
        return request.size * query_cost(self.space, machine) + refinement_cost(self.space, request, machine)

    def built_for(self, queries: float, team: Team) -> KeptFilter:
        return WarpingFilter(self.space)
