"""For each kind of space: how to build the filter that it may keep."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from uncurse._native.threads import Team
from uncurse.search.api import arguments
from uncurse.search.engine.filter import KeptFilter
from uncurse.search.engine.job import Job
from uncurse.search.methods.edit_distance.filter import BitParallelScan
from uncurse.search.methods.edit_distance.table import MAX_LENGTH
from uncurse.search.methods.inverted_index.filter import InvertedIndex
from uncurse.search.methods.kd_tree.filter import KDTree
from uncurse.search.methods.pivots.classic import ClassicTable
from uncurse.search.methods.pivots.filter import PivotFilter
from uncurse.search.methods.pivots.pruning import Pruning
from uncurse.search.methods.pivots.selection import MAX_PIVOTS, SELECTIONS, Grower
from uncurse.search.methods.pivots.simplex import SimplexTable
from uncurse.search.methods.pivots.table import PivotTable
from uncurse.search.methods.popcount.filter import PopcountScan
from uncurse.search.methods.quantized_lists.build import cell_count, tuned_codes
from uncurse.search.methods.uniform_quantization.filter import UniformQuantization
from uncurse.search.planning import costs
from uncurse.search.planning.scans import is_coded
from uncurse.spaces.base import Space
from uncurse.spaces.bits.space import BitRows
from uncurse.spaces.dense.vectors import EuclideanSpace
from uncurse.spaces.sparse.space import SparseRows
from uncurse.spaces.strings.space import Strings

METHODS = ("auto", "scan", "codes", "tree", "postings", "pivots", "simplex")

_WIDEST_TREE = 8  # coordinates; beyond, a tree is tried batch by batch
_FIRST_PIVOTS_COST = 14  # in scans: the first few pivots, and choosing them


class Recipe(ABC):
    method: str
    price: float  # what scanning must have wasted before the next build; infinite if there is none

    @abstractmethod
    def build(self, team: Team, queries: float) -> KeptFilter:
        """The best filter for so many queries."""

    def adopt(self, built: KeptFilter, price: float) -> None:
        """Take a restored filter of this method as if it had been built here. `price` was saved with it."""
        self.price = math.inf

    def objection(self, job: Job | None) -> str | None:
        """Why the filter built would not beat a scan, on this job or a 10-NN query; None if it would."""
        return None


class _Once(Recipe):
    def __init__(self, method: str, make: Callable[[Team], KeptFilter], price: float) -> None:
        self.method, self._make, self.price = method, make, price

    def build(self, team: Team, queries: float) -> KeptFilter:
        built = self._make(team)
        self.price = math.inf
        return built


class _Pivots(Recipe):
    def __init__(self, empty: PivotTable, pivots: Any, selection: str, rng: np.random.Generator) -> None:
        self.method, self._space = empty.name, empty.space
        self._pivots = None if pivots is None else arguments.pivots(pivots, len(empty.space), MAX_PIVOTS)
        self._grower = Grower(empty, selection, rng)
        self._pruning: Pruning | None = None
        self._scan = len(empty.space) * empty.space.cost
        self._pilots = 0 if empty.space.opaque else costs.pivot_pilots(len(empty.space))
        self.price = _FIRST_PIVOTS_COST * self._scan + self._pilots

    def build(self, team: Team, queries: float) -> KeptFilter:
        grower, may_grow = self._grower, False
        if self._pivots is None:
            may_grow = grower.grow_for(queries, team)
        elif isinstance(self._pivots, int):
            grower.grow_to(self._pivots, team)
        else:
            grower.take(self._pivots, team)
        self.price = 2 * queries * self._scan + self._pilots if may_grow else math.inf
        built = grower.built()
        self._pruning = built.pruning
        return built

    def adopt(self, built: KeptFilter, price: float) -> None:
        assert isinstance(built, PivotFilter)
        self._grower.resume(built)
        self._pruning, self.price = built.pruning, price if self._pivots is None else math.inf

    def objection(self, job: Job | None) -> str | None:
        estimate, pivots, items = self._pruning, len(self._grower.table.pivots), len(self._space)
        if estimate is None:
            return None
        if costs.pivot_query(self._space, items, pivots, estimate.survivors) < costs.CURSED:
            return None
        # Small radii, as in finding duplicates, are pruned even where neighbours are not.
        radius = math.inf if job is None else max(job.collector.thresholds.max(), 0)
        if self._grower.table.geometry.true_metric(radius) < estimate.typical_bound:
            return None
        return (
            f"the curse of dimensionality wins: {pivots} pivots left {estimate.survivors:,.0f} of "
            f"{items:,} items ({estimate.survivors / items:.0%}) for a 10-NN query, "
            "so they serve only small radii."
        )


def choose_recipe(
    space: Space[Any], method: Any, pivots: Any, selection: Any, rng: np.random.Generator
) -> Recipe | None:
    """None if the space is only to be scanned."""
    arguments.one_of(method, METHODS, "method")
    arguments.one_of(selection, SELECTIONS, "pivot_selection")
    if pivots is not None and method not in ("auto", "pivots", "simplex"):
        raise ValueError(f'method="{method}" takes no pivots. Use method="pivots" or "simplex".')
    if method == "scan":
        return None
    if method not in ("pivots", "simplex") and pivots is None:
        suited = {recipe.method: recipe for recipe in _own_filters(space, method == "tree", rng)}
        if method in suited or (method == "auto" and suited):
            return suited.get(method) or next(iter(suited.values()))
        if method != "auto":
            others = ["auto", "scan", *suited, *["pivots"] * (space.geometry is not None)]
            raise ValueError(
                f'method="{method}" is not for {space.description}. Choose from: {", ".join(others)}.'
            )
        if space.geometry is None:
            return None
    return _Pivots(empty_table(space, method), pivots, selection, rng)


def _own_filters(space: Any, wants_tree: bool, rng: np.random.Generator) -> Iterator[_Once]:
    """Those made for this kind of space, best first."""
    if is_coded(space):
        if wants_tree or space.width <= _WIDEST_TREE:
            yield _Once("tree", partial(KDTree.build, space), costs.tree_build(space, len(space)))
        if isinstance(space, EuclideanSpace):
            yield _Once(
                "codes", partial(tuned_codes, space, rng=rng), costs.build(space, cell_count(len(space)))
            )
        else:
            yield _Once("codes", partial(UniformQuantization.build, space), costs.grid_encoding(space))
    elif isinstance(space, BitRows):
        yield _Once("codes", partial(PopcountScan, space), costs.one_pass_build(space))
    elif isinstance(space, Strings) and space.longest <= MAX_LENGTH:
        yield _Once("codes", partial(BitParallelScan, space), costs.one_pass_build(space))
    elif isinstance(space, SparseRows):
        yield _Once("postings", partial(InvertedIndex.build, space), costs.one_pass_build(space))


def empty_table(space: Space[Any], method: str) -> PivotTable:
    if space.geometry is None:
        raise ValueError(
            f"Pivots need a true metric, and this is not known to be one: {space.description}. "
            "If your own function is one, wrap it in uncurse.Metric."
        )
    if method == "simplex" and not space.geometry.hilbert:
        raise ValueError('method="simplex" needs euclidean, cosine, or a Metric with hilbert=True.')
    kind = SimplexTable if space.geometry.hilbert and method != "pivots" else ClassicTable
    return kind(space, space.geometry)
