"""The strategy for strings."""

from typing import Any

from uncurse._native.cpu import WORKING_BYTES
from uncurse._native.threads import Team
from uncurse.search.engine.filter import KeptFilter
from uncurse.search.methods.edit_distance import state
from uncurse.search.methods.edit_distance.filter import BitParallelScan
from uncurse.search.methods.edit_distance.table import LANE_BITS, MAX_LENGTH
from uncurse.search.planning.machine import Machine
from uncurse.search.planning.request import Request
from uncurse.search.planning.strategy import (
    KeptStrategy,
    answer_cost,
)
from uncurse.spaces.base import Space
from uncurse.spaces.strings.space import Strings

_UNSKIPPED = 0.5  # the share of the blocks whose lengths alone don't rule them out


class BitParallel(KeptStrategy[Strings]):
    name, method, saved_as, state = "bit-parallel scan", "codes", "edit_distance", state

    @classmethod
    def supports(cls, space: Space[Any]) -> bool:
        return isinstance(space, Strings) and space.longest <= MAX_LENGTH

    def build_cost(self, machine: Machine) -> float:
        return machine.rearranging_call + machine.packed_byte * self.space.nbytes

    def query_cost(self, request: Request, machine: Machine) -> float:
        length = self.space.usual_length
        lane = max(1.3 * length, LANE_BITS[0])  # an item seldom fills its lane
        steps = _UNSKIPPED * length * len(self.space) * lane / (8 * WORKING_BYTES)
        passes = request.passes if request.k is None else request.size
        return passes * steps * machine.alignment_step + answer_cost(request, machine)

    def built_for(self, queries: float, team: Team) -> KeptFilter:
        return BitParallelScan(self.space, team)
