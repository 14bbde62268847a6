"""What the two kinds of pivot table have in common."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.search.filters.pivots.sheet import Sheet, blank_sheet
from uncurse.search.filters.units import Units
from uncurse.spaces.base import Geometry, Space
from uncurse.spaces.metric import NotAMetricError


class PivotTable(ABC):
    """Every item's distances to the pivots. Distances here are those of the true metric.

    A table never changes: growing gives a new one, so searches may go on meanwhile.
    """

    name: str
    units: Units
    least_stage: int  # the fewest pivots that are worth adding at once
    audition_share: float  # of the distances that a pivot takes, what choosing it well is worth
    accumulates: bool  # squared bounds grow with each pivot, so many may prune where a few did not

    def __init__(self, space: Space[Any], geometry: Geometry) -> None:
        self.space, self.geometry = space, geometry
        self.pivots = np.empty(0, np.int32)

    @property
    def first_stage(self) -> int:
        """The pivots that every query takes."""
        return 2 * self.least_stage

    @property
    @abstractmethod
    def nbytes(self) -> int: ...

    @abstractmethod
    def grown(self, pivots: Array, columns: Array) -> "PivotTable":
        """With more pivots, given each one's distances to all items. Refuses what no metric could give."""

    @abstractmethod
    def place(self, distances: Array) -> Array:
        """The positions of queries with these distances to the pivots, or to the first few."""

    @abstractmethod
    def positions_of(self, ids: Array) -> Array:
        """The positions of items. Between two of these, the bound is the same either way, to the bit."""

    @abstractmethod
    def tighten(self, sheet: Sheet, lines: Array, positions: Array, first_pivot: int, reaches: Array) -> None:
        """Raise the bounds on some lines, where in reach, now that there are pivots from `first_pivot` on."""

    def novelty(self, isolation: Array) -> Array:
        """How unlike the pivots each item is, given its distance to the nearest one."""
        return isolation

    def sheet_of(self, ids: Array, team: Team | None = None) -> Sheet:
        """The bounds from some items to all the others."""
        sheet, lines, positions = (
            blank_sheet(len(ids), len(self.space)),
            np.arange(len(ids)),
            self.positions_of(ids),
        )
        sheet.bounds[lines, ids] = np.inf
        reaches, team = np.zeros(len(ids), np.float32), team or Team(1)
        parts = team.share_out(len(ids), len(self.space) * (1 + len(self.pivots) / 50))
        team.run(lambda part: self.tighten(sheet, lines[part], positions[part], 0, reaches), parts)
        return sheet

    @abstractmethod
    def refusal(self, item: int, other: int) -> NotAMetricError:
        """The error for two items whose bound has exceeded their distance."""

    @abstractmethod
    def best_additions(self, audition: "Audition", count: int) -> list[int]:
        """The rows of the candidates that together would discard the most of the audition's pairs."""


class Audition(NamedTuple):
    """Candidate pivots, and pairs of items that the table fails to prove further apart than their radius."""

    points: Array  # item ids, the candidates first
    distances: Array  # (candidates, points)
    left: Array  # places in `points`
    right: Array
    radii: Array
