"""The strategies for joins of bits or strings at a small radius."""

import math
from abc import abstractmethod
from typing import Any

from uncurse._native.threads import Team
from uncurse.search.engine.filter import Filter
from uncurse.search.engine.job import Job
from uncurse.search.methods.hash_joins.bits import BitKeys
from uncurse.search.methods.hash_joins.join import HashJoin, Keys, join_cost
from uncurse.search.methods.hash_joins.strings import LARGEST_RADIUS, DeletionKeys
from uncurse.search.planning import pilot
from uncurse.search.planning.machine import Machine
from uncurse.search.planning.request import Request
from uncurse.search.planning.strategy import (
    Estimate,
    Strategy,
)
from uncurse.spaces.base import Space
from uncurse.spaces.bits.space import BitRows
from uncurse.spaces.strings.space import Strings

_MOST_ENTRIES = 1 << 27  # of a table
_ONE_IN, _LEAST_SAMPLE = 64, 500  # items, for the pilot


class _ByKeys(Strategy[Any]):
    method, is_speculative = "codes", True
    _largest_radius: int

    @abstractmethod
    def _keys(self, radius: int) -> Keys: ...

    def serves(self, request: Request) -> bool:
        return (
            request.is_mutual and request.k is None and 0 <= request.largest_radius < self._largest_radius + 1
        )

    def estimate(self, request: Request, machine: Machine) -> Estimate:
        return Estimate(machine.call, join_cost(self.space, len(self.space), 0, machine), 8 * len(self.space))

    def build(self, request: Request, team: Team) -> HashJoin:
        items = len(self.space)
        sample = pilot.sample_of_items(items, max(items // _ONE_IN, _LEAST_SAMPLE))
        return HashJoin(self.space, self._keys(math.floor(request.largest_radius)), sample)

    def tried(self, job: Job, request: Request, rival: float) -> Filter | None:
        made = self.build(request, job.team)
        return made if made.entries.max() <= _MOST_ENTRIES and made.costs.sum() <= rival else None


class BitsByKeys(_ByKeys):
    name, _largest_radius = "hash join on subsets of the bits", 64

    @classmethod
    def supports(cls, space: Space[Any]) -> bool:
        return isinstance(space, BitRows) and not space.is_share

    def _keys(self, radius: int) -> Keys:
        return BitKeys(self.space, radius)


class StringsByKeys(_ByKeys):
    name, _largest_radius = "hash join on deletions", LARGEST_RADIUS

    @classmethod
    def supports(cls, space: Space[Any]) -> bool:
        return isinstance(space, Strings)

    def _keys(self, radius: int) -> Keys:
        return DeletionKeys(self.space, radius)
