"""What the two kinds of pivot table have in common."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team, serial_blas
from uncurse.search.engine.units import Units
from uncurse.search.methods.pivots.bound_matrix import BoundMatrix, blank_matrix
from uncurse.spaces.base import Geometry, Space
from uncurse.spaces.custom import laws


class PivotTable(ABC):
    """Every item's distances to the pivots. Distances here are those of the true metric.

    A table in use never changes: growing gives a new one, so searches may go on meanwhile.
    """

    name: str
    scale: float  # from lengths to the table's own units; the first pivot fixes it
    units: Units
    least_stage: int  # the fewest pivots that are worth adding at once
    selection_share: float  # of the distances that a pivot takes, what choosing it well is worth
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
    def set_scale(self, scale: float) -> None:
        """Set the scale of a table that is not yet in use, and all that follows from it."""

    @abstractmethod
    def isolation(self) -> Array:
        """Return each item's distance to its nearest pivot, as the table has rounded it."""

    @abstractmethod
    def grown(self, pivots: Array, columns: Array) -> "PivotTable":
        """Return a table with more pivots, given their distances to all items. Refuse what is no metric."""

    @abstractmethod
    def place(self, known: Array, newest: Array) -> Array:
        """Locate queries by their distances to the pivots (NaN if not taken), and the newest taken."""

    @abstractmethod
    def positions_of(self, ids: Array) -> Array:
        """Return items' positions. Between two of them, the bound is the same either way, to the bit."""

    @abstractmethod
    def truncated(self, positions: Array, pivots: int) -> Array:
        """Return items' positions as the first few pivots alone give them."""

    @abstractmethod
    def tighten(self, matrix: BoundMatrix, slots: Array, positions: Array, scaled_radii: Array) -> None:
        """Raise the bounds of some queries, in the blocks that are still within their scaled radii."""

    @abstractmethod
    def next_pivots(self, stage: "StageResult") -> Array:
        """Choose, for each query, the pivots that are worth taking next, padded with −1."""

    def novelty(self, isolation: Array) -> Array:
        """Rate how unlike the pivots each item is, given its distance to the nearest one."""
        return isolation

    def bounds_from(self, ids: Array, team: Team | None = None) -> BoundMatrix:
        """Compute the bounds from some items to all the others."""
        matrix = blank_matrix(len(ids), len(self.space))
        slots = np.arange(len(ids))
        positions = self.positions_of(ids)
        matrix.bounds[slots, ids] = np.inf
        scaled_radii, team = np.zeros(len(ids), np.float32), team or Team(1)
        parts = team.share_out(len(ids), len(self.space) * (1 + len(self.pivots) / 50))
        team.run(lambda part: self.tighten(matrix, slots[part], positions[part], scaled_radii), parts)
        return matrix

    def check_bounds(self, bounds: Array, distances: Array, queries: Any, rows: Array, ids: Array) -> None:
        """Refuse a user's function if it has given a distance below its proved bound."""
        if (
            self.space.opaque
            and (is_broken := bounds > distances * (self.units.scale * (1 + 2.0**-20))).any()
        ):
            pair = int(is_broken.argmax())
            bound = float(bounds[pair]) / self.units.scale
            raise laws.broken_bound(self.space, queries, rows[pair], ids[pair], distances[pair], bound)

    def quiet_blas(self) -> AbstractContextManager[None]:
        """A Python function has the cores to itself, and may want BLAS to use them."""
        return serial_blas if self.space.threaded else nullcontext()

    @abstractmethod
    def best_additions(self, pool: "CandidatePivots", count: int) -> list[int]:
        """Return the rows of the candidates that together would discard the most of the pool's pairs."""


class StageResult(NamedTuple):
    """This is how the queries of a bound matrix stand after a stage of pivots."""

    matrix: BoundMatrix
    scaled_radii: Array  # −1 for a slot that has stopped
    known: Array  # distances to the pivots, NaN if not taken
    newest: Array  # the pivots of this stage
    discarded: Array | None  # by this stage, unless it was the first
    left: Array
    survivors: float  # what all the pivots leave of a typical query's items


class CandidatePivots(NamedTuple):
    """Candidate pivots, and pairs of items that the table fails to prove further apart than their radius."""

    points: Array  # item ids, the candidates first
    distances: Array  # (candidates, points)
    left: Array  # places in `points`
    right: Array
    radii: Array
