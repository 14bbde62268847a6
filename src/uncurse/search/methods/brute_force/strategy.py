"""The strategies that compare every pair in full."""

from typing import Any

from uncurse._native.threads import Team
from uncurse.search.engine.block_scan import CountedAsScan
from uncurse.search.engine.filter import Filter
from uncurse.search.engine.norms import has_norm
from uncurse.search.methods.brute_force import products
from uncurse.search.methods.brute_force.bounded import BoundedScan
from uncurse.search.methods.brute_force.direct import DirectScan
from uncurse.search.methods.brute_force.matrix import MatrixScan
from uncurse.search.methods.brute_force.vectorized import VectorizedScan, item_cost
from uncurse.search.planning.machine import Machine
from uncurse.search.planning.request import Request
from uncurse.search.planning.strategy import (
    Estimate,
    Precision,
    Strategy,
    answer_cost,
    refinement_cost,
)
from uncurse.spaces.base import Space
from uncurse.spaces.custom.objects import Objects
from uncurse.spaces.custom.precomputed import Precomputed
from uncurse.spaces.dense.sums import FEWEST_IN_BLOCK
from uncurse.spaces.dense.vectors import EuclideanSpace, Vectors


class Direct(Strategy[Space[Any]]):
    name = "direct scan"

    @classmethod
    def supports(cls, space: Space[Any]) -> bool:
        return True

    def estimate(self, request: Request, machine: Machine) -> Estimate:
        space, passes = self.space, request.passes
        if passes < FEWEST_IN_BLOCK:
            item = passes * machine.lone_pair * space.cost
        elif space.batch_cost is None:
            item = passes * machine.batch_pair * space.cost
        else:
            item = passes * machine.block_pair * space.batch_cost + machine.block_loading * space.cost
        offers = (
            request.size * (request.k or 0) * (machine.mutual_offer if request.is_mutual else machine.offer)
        )
        return Estimate(0, len(space) * item + offers + answer_cost(request, machine))

    def build(self, request: Request, team: Team) -> Filter:
        return DirectScan()


class Bounded(Strategy[Objects]):
    name = "scan under the lower bound"

    @classmethod
    def supports(cls, space: Space[Any]) -> bool:
        return isinstance(space, Objects) and space.declared.lower_bound is not None

    def estimate(self, request: Request, machine: Machine) -> Estimate:
        return Estimate(0, request.size * len(self.space) * self.space.cost * machine.bounded_share)

    def build(self, request: Request, team: Team) -> Filter:
        return BoundedScan(self.space)


class Vectorized(Strategy[Vectors]):
    name = "vectorised scan"

    @classmethod
    def supports(cls, space: Space[Any]) -> bool:
        return has_norm(space)

    def estimate(self, request: Request, machine: Machine) -> Estimate:
        space, size = self.space, request.size
        scan = size * space.width * machine.transposed_value + len(space) * item_cost(space, size, machine)
        return Estimate(machine.vectorized_call, scan + refinement_cost(space, request, machine))

    def build(self, request: Request, team: Team) -> Filter:
        return VectorizedScan(self.space)


class Products(Strategy[EuclideanSpace]):
    name, precision = "matrix product scan", Precision.WORDS

    @classmethod
    def supports(cls, space: Space[Any]) -> bool:
        return isinstance(space, EuclideanSpace) and products.fits(space)

    def estimate(self, request: Request, machine: Machine) -> Estimate:
        space, k = self.space, request.k or 0
        framing = machine.framed_value * space.width
        build = machine.encoding_call + machine.encoding_column * space.width + len(space) * framing
        product = min(machine.product, machine.product_bytes * machine.swept_byte)
        scan = framing + len(space) * (machine.keyed_item + product * space.width)
        answer = machine.keyed_query + k * (machine.neighbor + machine.refinement * space.cost)
        return Estimate(build, request.size * (scan + answer), 4 * len(space) * space.width)

    def build(self, request: Request, team: Team) -> Filter:
        return CountedAsScan(products.ProductScan(self.space))


class Matrix(Strategy[Precomputed]):
    name = "matrix scan"

    @classmethod
    def supports(cls, space: Space[Any]) -> bool:
        return isinstance(space, Precomputed)

    def estimate(self, request: Request, machine: Machine) -> Estimate:
        return Estimate(0, answer_cost(request, machine))  # its distances are there already

    def build(self, request: Request, team: Team) -> Filter:
        return MatrixScan(self.space.places)
