"""Picks the filter for each call."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from uncurse._native.threads import ForkSafeLock, Team
from uncurse.search.filters import costs
from uncurse.search.filters.base import Filter
from uncurse.search.filters.codes.build import CodedScan, cell_count, tuned_codes
from uncurse.search.filters.codes.filter import CodeFilter
from uncurse.search.filters.codes.table import MAX_WIDTH
from uncurse.search.filters.scan import Scan
from uncurse.search.filters.side_by_side import SideBySideScan
from uncurse.search.job import Job
from uncurse.spaces.base import Space
from uncurse.spaces.coordinates import EuclideanSpace

METHODS = ("auto", "scan", "codes")

_FEWEST_FILTERED = 64  # items
_MOST_SIDE_BY_SIDE = 256  # queries
# What the filter will save is unknown until it is built: next to nothing on noise, nearly all on a manifold.
_EXPECTED_SAVING = 0.6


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

    def __init__(self, space: Space[Any], method: str, rng: np.random.Generator) -> None:
        if not isinstance(method, str) or method not in METHODS:
            raise ValueError(f"Unknown method {method!r}. Choose from: {', '.join(METHODS)}.")
        self._space, self._method, self._rng = space, method, rng
        self._codable = space if isinstance(space, EuclideanSpace) and space.width <= MAX_WIDTH else None
        self._built: CodeFilter | None = None
        self._reason = f'method="{method}" was asked for.'
        self._wasted = 0.0
        self._building = ForkSafeLock()

    def _buildable(self) -> EuclideanSpace[Any] | None:
        fewest = {"auto": _FEWEST_FILTERED, "codes": 1, "scan": np.inf}[self._method]
        return self._codable if len(self._space) >= fewest else None

    def prepare(self, team: Callable[[str], Team], reason: str = "prepare() was called.") -> None:
        with self._building:
            if self._built is None and (space := self._buildable()) is not None:
                self._built = tuned_codes(space, team("Building"), self._rng)
                self._reason = reason if self._method == "auto" else self._reason

    def choose(self, job: Job, team: Callable[[str], Team]) -> Filter:
        if self._built is not None:
            return self._built
        cost, scan = self._cheapest_scan(job)
        if (space := self._buildable()) is not None:
            self._wasted += _EXPECTED_SAVING * max(cost - costs.QUERY * len(job), 0)
            if self._method == "codes" or self._paid_share(space) >= 1:
                self.prepare(team, "the queries asked have paid for building the filter.")
        return self._built or scan

    def _cheapest_scan(self, job: Job) -> tuple[float, Filter]:
        queries = len(job) / 2 if job.joining else len(job)
        scans: list[tuple[float, Filter]] = [(costs.direct_scan(self._space, queries), Scan())]
        if (space := self._codable) is not None:
            scans.append((costs.coded_scan(space, queries), CodedScan(space)))
            if len(job) <= _MOST_SIDE_BY_SIDE:
                scans.append((costs.side_by_side_scan(space, len(job)), SideBySideScan(space)))
        return min(scans, key=lambda scan: scan[0])

    def _paid_share(self, space: EuclideanSpace[Any]) -> float:
        return self._wasted / costs.build(space, cell_count(len(space)))

    def explain(self) -> Explanation:
        space, reason = self._space, self._reason
        if self._built is not None:
            return Explanation(
                space.description, "codes", self._built.describe(), reason, space.nbytes, self._built.nbytes
            )
        buildable = self._buildable()
        if buildable is not None and self._method == "codes":
            return Explanation(space.description, "codes", "built on first use", reason, space.nbytes, 0)
        if buildable is not None:
            paid = self._paid_share(buildable)
            reason = f"the queries so far would have repaid {paid:.0%} of a build. prepare() builds at once."
        elif self._method != "scan":
            reason = (
                "too few items for a filter to pay."
                if self._codable is not None
                else "no filter suits these items."
            )
        return Explanation(
            space.description, "scan", "every item is compared with every query", reason, space.nbytes, 0
        )
