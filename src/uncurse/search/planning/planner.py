"""Picks the filter for each call."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, cast

from uncurse._native import Array
from uncurse._native.threads import ForkSafeLock, Team
from uncurse.search.engine.filter import Filter, KeptFilter
from uncurse.search.engine.job import Job
from uncurse.search.methods.kd_tree.trial import tree_that_pays
from uncurse.search.planning import costs
from uncurse.search.planning.recipes import Recipe
from uncurse.search.planning.scans import (
    FEWEST_REHEARSED,
    FINE,
    ROUGH,
    Option,
    is_coded,
    precise_enough,
    scans,
)
from uncurse.search.store.duplicates import Surplus
from uncurse.spaces.base import Space
from uncurse.spaces.dense.vectors import EuclideanSpace, Vectors

_FEWEST_FILTERED = 32  # items
# What a filter will save is unknown until it is built: next to nothing on noise, nearly all on a manifold.
_EXPECTED_SAVING = 0.6
_BUILD_RISK = 3  # a build mends only one of the causes of loose bounds
_ALWAYS_REHEARSED = 1000  # queries
_USUALLY_MEASURED = 15  # items for each neighbour, at most
_PAID = "the queries asked have paid for building the filter."


@dataclass(frozen=True, repr=False)
class Explanation:
    """How an index searches at present."""

    items: str
    method: str
    details: str
    reason: str
    data_bytes: int  # the index's copy of the data
    index_bytes: int  # and all that it keeps beyond that

    def __repr__(self) -> str:
        return (
            f"Items:   {self.items}\n"
            f"Method:  {self.method}: {self.details}\n"
            f"Why:     {self.reason}\n"
            f"Memory:  {self.data_bytes / 1e6:,.2f} MB of data, {self.index_bytes / 1e6:,.2f} MB of index"
        )


class Planner:
    """Scans until scanning has wasted what a build costs: at worst, twice the best plan in hindsight."""

    def __init__(
        self, space: Space[Any], recipe: Recipe | None, asked: str | None, new_team: Callable[[str], Team]
    ) -> None:
        """`asked` is what the user chose, in words, or None to leave the choice to the planner."""
        self._space, self._new_team, self._is_free = space, new_team, asked is None
        self._recipe = recipe if len(space) >= (_FEWEST_FILTERED if self._is_free else 1) else None
        self.first_price = 0 if self._recipe is None else self._recipe.price
        self._built: KeptFilter | None = None
        self._queries = self._wasted = 0.0
        self._building = ForkSafeLock()
        self._last_evaluations: Array | None = None
        self.surplus = Surplus()
        self._reason = "too few items for a filter to pay."
        if asked is not None:
            self._reason = f"{asked} was asked for."
        elif recipe is None:
            self._reason = "the distance is not known to be a true metric, so no bound can be trusted."

    @property
    def built(self) -> tuple[KeptFilter, float] | None:
        """The filter, and the price of the next build."""
        return None if self._built is None or self._recipe is None else (self._built, self._recipe.price)

    def adopt(self, built: KeptFilter, price: float) -> None:
        """Use a restored filter, unless it is of another method than this planner would build."""
        if self._recipe is not None and self._recipe.method == built.method:
            self._recipe.adopt(built, price)
            self._built, self._reason = built, "it was saved with the index."

    def prepare(self) -> None:
        self._build(math.inf, math.inf, "prepare() was called." if self._is_free else self._reason)

    def _build(self, budget: float, queries: float, reason: str) -> None:
        with self._building:
            if self._recipe is not None and self._recipe.price <= budget and self._recipe.price < math.inf:
                with self._new_team("Building") as team:
                    self._built = self._recipe.build(team, queries)
                self._reason = reason

    def choose(self, job: Job) -> Filter:
        recipe, options = self._recipe, None
        is_coded_batch = len(job) >= FEWEST_REHEARSED and self._keeps_codes
        if is_coded_batch and self._is_free and (tree := tree_that_pays(cast(Vectors, self._space), job)):
            return tree
        if recipe is not None and recipe.price < math.inf and not self._is_free:
            self.prepare()
        elif recipe is not None and recipe.price < math.inf:
            options = scans(self._space, job)
            self._queries += len(job) / 2 if job.joining else len(job)
            unsaved = costs.unsaved(self._space, recipe.method, len(job), is_mutual=job.is_mutual)
            self._wasted += _EXPECTED_SAVING * max(options[0].cost - unsaved, 0)
            if self._wasted >= recipe.price:
                self._build(self._wasted, self._queries, _PAID)
        if self._built is None or self._objection(job):
            chosen, *others = options or scans(self._space, job)
            if self._keeps_codes and isinstance(self._space, EuclideanSpace):
                # Built codes are taken around each cluster, which makes them finer.
                price = _BUILD_RISK * self.first_price + self._cost_if_built(job)
                others.append(Option(price, FINE, self._codes))
        elif is_coded_batch and self._is_in_doubt(job):
            chosen, others = Option(self._cost_if_built(job), ROUGH, self._codes), scans(self._space, job)
        else:
            return self._built
        return precise_enough(chosen, others, job)

    @property
    def _keeps_codes(self) -> bool:
        return self._recipe is not None and self._recipe.method == "codes" and is_coded(self._space)

    def _codes(self) -> Filter:
        self._build(math.inf, self._queries, _PAID)
        assert self._built is not None
        return self._built

    def _cost_if_built(self, job: Job) -> float:
        return costs.kept_codes(cast(Vectors, self._space), len(job))

    def _is_in_doubt(self, job: Job) -> bool:
        """Whether to rehearse the kept codes. A modest batch is taken to be like the one before."""
        before, self._last_evaluations = self._last_evaluations, job.collector.evaluations[:_ALWAYS_REHEARSED]
        usual = _USUALLY_MEASURED * ((job.collector.k or 0) + 10)
        return len(job) >= _ALWAYS_REHEARSED or before is None or before.mean() > usual

    def _objection(self, job: Job | None) -> str | None:
        return self._recipe.objection(job) if self._recipe is not None and self._is_free else None

    def explain(self) -> Explanation:
        method, details, reason = "scan", "every item is compared with every query", self._reason
        if self._recipe is not None:
            if self._built is None:
                paid = self._wasted / self._recipe.price
                reason = (
                    f"the queries so far would have repaid {paid:.0%} of a build. prepare() builds at once."
                )
            elif objection := self._objection(None):
                reason = objection
            else:
                method, details = self._recipe.method, self._built.describe()
        index_bytes = 0 if self._built is None else self._built.nbytes
        return Explanation(self._space.description, method, details, reason, self._space.nbytes, index_bytes)
