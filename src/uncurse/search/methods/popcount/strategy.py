"""The strategy for rows of bits."""

from typing import Any

from uncurse._native.threads import Team
from uncurse.search.engine.filter import KeptFilter
from uncurse.search.methods.popcount import state
from uncurse.search.methods.popcount.filter import PopcountScan, sweep_cost
from uncurse.search.planning.machine import Machine
from uncurse.search.planning.request import Request
from uncurse.search.planning.strategy import (
    KeptStrategy,
    answer_cost,
)
from uncurse.spaces.base import Space
from uncurse.spaces.bits.space import BitRows


class Popcount(KeptStrategy[BitRows]):
    name, method, saved_as, state = "popcount scan", "codes", "popcount", state

    @classmethod
    def supports(cls, space: Space[Any]) -> bool:
        return isinstance(space, BitRows)

    def build_cost(self, machine: Machine) -> float:
        return machine.rearranging_call + machine.transposed_byte * self.space.nbytes

    def query_cost(self, request: Request, machine: Machine) -> float:
        passes = request.passes if request.k is None else request.size
        return passes * sweep_cost(len(self.space), self.space.bits, machine) + answer_cost(request, machine)

    def built_for(self, queries: float, team: Team) -> KeptFilter:
        return PopcountScan(self.space, team)
