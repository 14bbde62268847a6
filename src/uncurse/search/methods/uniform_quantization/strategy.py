"""The strategies on uniformly quantised coordinates: codes that are kept, and a scan for one call."""

from typing import Any

from uncurse._native.threads import Team
from uncurse.search.engine.block_scan import CountedAsScan
from uncurse.search.engine.filter import Filter, KeptFilter
from uncurse.search.engine.norms import has_norm
from uncurse.search.methods.uniform_quantization import state
from uncurse.search.methods.uniform_quantization.filter import MAX_WIDTH, UniformQuantization, sweep_cost
from uncurse.search.planning.machine import Machine
from uncurse.search.planning.request import Request
from uncurse.search.planning.strategy import (
    Estimate,
    KeptStrategy,
    Precision,
    Strategy,
    refinement_cost,
)
from uncurse.spaces.base import Space
from uncurse.spaces.dense.vectors import EuclideanSpace, Vectors


class Grid(KeptStrategy[Vectors]):
    name, method, precision = "uniform quantisation", "codes", Precision.BYTES
    saved_as, state = "uniform_quantization", state

    @classmethod
    def supports(cls, space: Space[Any]) -> bool:
        return has_norm(space) and not isinstance(space, EuclideanSpace) and space.width <= MAX_WIDTH

    def build_cost(self, machine: Machine) -> float:
        width = self.space.width
        encoding = len(self.space) * (machine.grid_item + machine.grid_value * width)
        return machine.encoding_call + machine.encoding_column * width + encoding

    def query_cost(self, request: Request, machine: Machine) -> float:
        query = machine.grid_query + sweep_cost(len(self.space), self.space.width, machine)
        return request.size * query + refinement_cost(self.space, request, machine)

    def built_for(self, queries: float, team: Team) -> KeptFilter:
        return UniformQuantization.build(self.space, team)


class GridScan(Strategy[Vectors]):
    name, precision = "uniformly quantised scan", Precision.BYTES

    @classmethod
    def supports(cls, space: Space[Any]) -> bool:
        return Grid.supports(space)

    def estimate(self, request: Request, machine: Machine) -> Estimate:
        return Grid(self.space, self.preferences).estimate(request, machine)

    def build(self, request: Request, team: Team) -> Filter:
        return CountedAsScan(UniformQuantization.build(self.space, team))
