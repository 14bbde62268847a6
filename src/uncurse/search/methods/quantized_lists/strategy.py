"""The strategies on 8-bit and 16-bit codes: lists that are kept, exact or not, and scans for one call."""

from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.search.engine.block_scan import CountedAsScan
from uncurse.search.engine.filter import Filter, KeptFilter
from uncurse.search.engine.job import Job
from uncurse.search.methods.quantized_lists import state
from uncurse.search.methods.quantized_lists.build import cell_count, plain_codes, tuned_codes
from uncurse.search.methods.quantized_lists.filter import QuantizedLists
from uncurse.search.methods.quantized_lists.table import MAX_WIDTH
from uncurse.search.methods.quantized_lists.tuning import MAX_AXES, SAMPLED_ROWS
from uncurse.search.planning.approximation import Approximation
from uncurse.search.planning.evidence import LEVELS
from uncurse.search.planning.ledger import SMALLEST_BATCH
from uncurse.search.planning.machine import MACHINE, Machine
from uncurse.search.planning.planner import Planner
from uncurse.search.planning.request import Request
from uncurse.search.planning.strategy import (
    Estimate,
    KeptStrategy,
    Precision,
    Strategy,
    refinement_cost,
)
from uncurse.spaces.base import Space
from uncurse.spaces.dense.vectors import EuclideanSpace

_MOST_STRETCH = 12  # of the cells' bounds, at the least effort
_UNSKIPPED = 0.4  # of an exact sweep, on embeddings


def _is_codable(space: Space[Any]) -> bool:
    return isinstance(space, EuclideanSpace) and space.width <= MAX_WIDTH


def _sweep(space: EuclideanSpace, size: int, machine: Machine) -> float:
    """Estimate one query's pass over codes of so many bytes."""
    return len(space) * (machine.swept_item + size * machine.swept_byte)


def _waste(space: EuclideanSpace, request: Request, machine: Machine) -> float:
    """Estimate what a query measures in vain under 8-bit codes. Distances concentrate as rows widen."""
    return ((request.k or 0) + 10) * space.width * machine.quantization_waste * space.cost


class Lists(KeptStrategy[EuclideanSpace]):
    name, method, saved_as, state = "quantised lists", "codes", "quantized_lists", state

    @classmethod
    def supports(cls, space: Space[Any]) -> bool:
        return _is_codable(space)

    @property
    def precision(self) -> Precision:  # type: ignore[override]
        """Codes taken around each cell's centroid may be as good as 16 bits, so a build is worth a try."""
        return Precision.WORDS if self.filter is None else Precision.BYTES

    def build_cost(self, machine: Machine) -> float:
        items, width, cells = len(self.space), self.space.width, cell_count(len(self.space))
        axes, kept = min(width, MAX_AXES), min(width, 64 + width // 4)  # how many are kept is a guess
        tuning = (
            2 * machine.product * width * axes * min(items, SAMPLED_ROWS) + machine.eigenvalue_step * axes**3
        )
        item = (
            machine.listed_item + machine.listed_value * width + machine.product * kept * (2 * width + cells)
        )
        return machine.tuning_call + tuning + cells * machine.cell + items * item

    def query_cost(self, request: Request, machine: Machine) -> float:
        swept = machine.swept_share * _sweep(self.space, self.space.width, machine)
        query = machine.probe + swept + _waste(self.space, request, machine)
        return request.passes * query + refinement_cost(self.space, request, machine)

    def estimate(self, request: Request, machine: Machine) -> Estimate:
        swept = min(
            machine.pruned_share * _sweep(self.space, self.space.width, machine), machine.pruned_sweep
        )
        least = request.size * (machine.probe + swept) + refinement_cost(self.space, request, machine)
        size = len(self.space) * self.space.width
        return Estimate(self.build_cost(machine), self.query_cost(request, machine), size, least)

    def built_for(self, queries: float, team: Team) -> KeptFilter:
        return tuned_codes(self.space, team, self.preferences.rng)


class CellSkipping(Approximation[EuclideanSpace]):
    """The kept lists, less the cells whose bisecting plane lies beyond a share of the threshold."""

    name, method, handles_duplicates = "quantised lists, skipping far cells", "codes", False

    @classmethod
    def supports(cls, planner: Planner) -> bool:
        return isinstance(planner.kept, Lists)

    def serves(self, request: Request) -> bool:
        return request.size >= SMALLEST_BATCH  # it is the sharing of each cell that makes it quick

    @property
    def is_built(self) -> bool:
        return self.planner.is_built

    def build_cost(self, machine: Machine) -> float:
        return self.planner.first_build_cost

    def usual_cost(self, request: Request, machine: Machine) -> float:
        return machine.probe + _UNSKIPPED * machine.swept_share * _sweep(
            self.space, self.space.width, machine
        )

    def build(self, team: Team) -> None:
        self.planner.prepare()

    def search(self, job: Job, request: Request) -> tuple[Array, float]:
        assert self.planner.kept is not None
        lists = self.planner.kept.filter
        assert isinstance(lists, QuantizedLists)
        assert request.effort is not None
        swept = lists.search_stretched(job, _MOST_STRETCH ** (1 - request.effort.level / LEVELS))
        size = lists.codes.projection.width * (1 + lists.codes.table.is_fine)
        cost = len(job) * MACHINE.probe + swept / len(self.space) * _sweep(self.space, size, MACHINE)
        return np.empty(0, np.int32), cost


class ByteScan(Strategy[EuclideanSpace]):
    name, precision = "8-bit scan", Precision.BYTES

    @classmethod
    def supports(cls, space: Space[Any]) -> bool:
        return _is_codable(space)

    def estimate(self, request: Request, machine: Machine) -> Estimate:
        space, is_fine = self.space, self.precision == Precision.WORDS
        size = space.width * (1 + is_fine)
        item = machine.encoded_item + machine.encoded_value * (space.width + size)
        build = machine.encoding_call + machine.encoding_column * space.width + len(space) * item
        query = request.passes * (
            _sweep(space, size, machine) + (0 if is_fine else _waste(space, request, machine))
        )
        query += request.size * machine.framed_value * space.width + refinement_cost(space, request, machine)
        return Estimate(build, query, len(space) * size)

    def build(self, request: Request, team: Team) -> Filter:
        return CountedAsScan(plain_codes(self.space, team, is_fine=self.precision == Precision.WORDS))


class WordScan(ByteScan):
    name, precision = "16-bit scan", Precision.WORDS
