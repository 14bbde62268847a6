"""The strategies on pivot tables, which grow for as long as queries repay them."""

import math
from functools import cached_property
from typing import Any, ClassVar

from uncurse._native.threads import Team
from uncurse.search import arguments
from uncurse.search.engine.filter import Filter, KeptFilter
from uncurse.search.methods.pivots import state
from uncurse.search.methods.pivots.classic import ClassicTable
from uncurse.search.methods.pivots.filter import PivotFilter
from uncurse.search.methods.pivots.query_pivots import QueryPivots
from uncurse.search.methods.pivots.selection import MAX_PIVOTS, Grower
from uncurse.search.methods.pivots.simplex import SimplexTable
from uncurse.search.methods.pivots.table import PivotTable
from uncurse.search.planning.machine import MACHINE, Machine
from uncurse.search.planning.request import Request
from uncurse.search.planning.strategy import (
    Estimate,
    KeptStrategy,
    Preferences,
    Strategy,
    answer_cost,
)
from uncurse.spaces.base import Space

CURSED = 0.9  # of a scan's cost: a table that takes more is not worth using
_FIRST_PIVOTS = 14  # scans that the first few pivots take, with choosing them
_PRUNED_SHARE = 0.4  # of a scan, before it is known: next to all on noise, and next to none on a manifold
_QUERIES_FOR_A_ROOT = 8  # of the number of items: so many serve as each other's pivots
_PRUNING_ROUNDS = 24  # times that a growing table is judged


def share_of_a_scan(space: Space[Any], items: int, pivots: Any, survivors: Any) -> Any:
    """Estimate the pivots, a pass over the table and the items that it leaves, as a share of a scan."""
    measured = (pivots + survivors) * (space.cost + MACHINE.pivot_candidate)
    return (measured + items * (MACHINE.pivot_item + pivots * MACHINE.pivot_entry)) / (items * space.cost)


class Pivots(KeptStrategy[Space[Any]]):
    name, method, saved_as, state, takes_pivots = "pivot table", "pivots", "pivots", state, True
    needs = "Pivots need a true metric; if your own function is one, wrap it in uncurse.Metric. "
    table: ClassVar[type[PivotTable]] = ClassicTable
    filter: PivotFilter | None = None

    def __init__(self, space: Space[Any], preferences: Preferences) -> None:
        super().__init__(space, preferences)
        given = preferences.pivots
        self._pivots = None if given is None else arguments.pivots(given, len(space), MAX_PIVOTS)
        self._growth_cost = math.inf

    @classmethod
    def supports(cls, space: Space[Any]) -> bool:
        return space.geometry is not None

    @cached_property
    def _grower(self) -> Grower:
        assert self.space.geometry is not None
        empty = self.table(self.space, self.space.geometry)
        return Grower(empty, self.preferences.selection, self.preferences.rng)

    def _judging_cost(self, machine: Machine) -> float:
        """Estimate trying a growing table on sample queries: with a cheap distance, most of a build."""
        items = len(self.space)
        queries = 0 if self.space.opaque else _PRUNING_ROUNDS * min(max(items / 64, 8), 256)
        return queries * (machine.pruning_query + 2 * items * machine.pivot_item)

    def build_cost(self, machine: Machine) -> float:
        return _FIRST_PIVOTS * len(self.space) * self.space.cost + self._judging_cost(machine)

    def query_cost(self, request: Request, machine: Machine) -> float:
        scan = len(self.space) * self.space.cost
        return request.passes * _PRUNED_SHARE * scan + answer_cost(request, machine)

    def known_cost(self, request: Request, machine: Machine) -> float:
        if self.filter is None or self.filter.pruning is None:
            return self.query_cost(request, machine)
        share = share_of_a_scan(
            self.space, len(self.space), len(self.filter.table.pivots), self.filter.pruning.survivors
        )
        return request.passes * share * len(self.space) * self.space.cost

    def built_for(self, queries: float, team: Team) -> PivotFilter:
        grower, may_grow = self._grower, False
        if self._pivots is None:
            may_grow = grower.grow_for(queries, team)
        elif isinstance(self._pivots, int):
            grower.grow_to(self._pivots, team)
        else:
            grower.take(self._pivots, team)
        doubling = 2 * queries * len(self.space) * self.space.cost + self._judging_cost(MACHINE)
        self._growth_cost = doubling if may_grow else math.inf
        return grower.built()

    def growth_cost(self) -> float:
        return self._growth_cost

    def adopt(self, restored: KeptFilter, growth_cost: float) -> None:
        assert isinstance(restored, PivotFilter)
        self._grower.resume(restored)
        self.filter, self._growth_cost = restored, growth_cost if self._pivots is None else math.inf

    def objection(self, radius: float) -> str | None:
        if self.filter is None or self.filter.pruning is None:
            return None
        (survivors, typical_bound), table, items = self.filter.pruning, self.filter.table, len(self.space)
        if share_of_a_scan(self.space, items, len(table.pivots), survivors) < CURSED:
            return None
        # Small radii, as in finding duplicates, are pruned even where neighbours are not.
        if table.geometry.true_metric(max(radius, 0)) < typical_bound:
            return None
        return (
            f"the curse of dimensionality wins: {len(table.pivots)} pivots left {survivors:,.0f} of "
            f"{items:,} items ({survivors / items:.0%}) for a 10-NN query, so they serve only small radii."
        )


class Simplex(Pivots):
    name, method, table = "n-simplex table", "simplex", SimplexTable
    needs = "It needs euclidean, cosine, or a Metric with hilbert=True. "

    @classmethod
    def supports(cls, space: Space[Any]) -> bool:
        return space.geometry is not None and space.geometry.hilbert


class QueriesAsPivots(Strategy[Space[Any]]):
    """It serves the first few hundred queries of a user's metric, which would not repay a table."""

    name, method, is_speculative, is_stopgap = "queries as pivots", "pivots", True, True

    def __init__(self, space: Space[Any], preferences: Preferences) -> None:
        super().__init__(space, preferences)
        self._served = 0

    @classmethod
    def supports(cls, space: Space[Any]) -> bool:
        return space.opaque and space.geometry is not None and not space.threaded

    def serves(self, request: Request) -> bool:
        most = _QUERIES_FOR_A_ROOT * math.sqrt(len(self.space))
        return not request.is_join and 1 < request.size <= most - self._served

    def estimate(self, request: Request, machine: Machine) -> Estimate:
        scans = min(request.size * _PRUNED_SHARE / 2 + 1, 3 * math.log(request.size) + 1)
        return Estimate(0, (scans * len(self.space) + request.size**2 / 2) * self.space.cost)

    def build(self, request: Request, team: Team) -> Filter:
        assert self.space.geometry is not None
        self._served += request.size
        return QueryPivots(self.space.geometry)


def empty_table(space: Space[Any], method: str) -> PivotTable:
    """Return the table of this method; or, for "auto", the best that the space allows."""
    kind = Simplex if method == "simplex" or (method == "auto" and Simplex.supports(space)) else Pivots
    if space.geometry is None or not kind.supports(space):
        raise ValueError(f'method="{kind.method}" is not for {space.description}. {kind.needs}'.strip())
    return kind.table(space, space.geometry)
