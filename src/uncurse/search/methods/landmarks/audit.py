"""Estimates what a graph still misses, from pairs that were drawn before it was made.

Whole rows would cost a distance for every item. So some items are each measured against a sample of the
others: nearly all whose points are near, and fewer further out. A drawn pair that the graph lacks, though
it is nearer than the item's k-th, stands for as many as it was drawn from (Horvitz and Thompson 1952).
"""

from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.search.engine.job import measure_together
from uncurse.search.plan import Recall
from uncurse.search.planning.evidence import ONE_SIDED_95, Curve
from uncurse.spaces.base import Space

_ITEMS, _MOST_ITEMS = 30, 4000  # audited items, for each share of the neighbours that may be missed
_ALL_DRAWN = 1.5  # times k: so many nearest points are all drawn, and twice as many by half
_FAR_DRAWS = 7  # far neighbours that would be drawn, if the graph missed just as many as it may


def far_calls(k: int, recall: float) -> float:
    """Return the calls for each item that go on far pairs."""
    return _FAR_DRAWS / ((1 - recall) * k)


class Audit:
    def __init__(
        self, space: Space[Any], points: Array, k: int, recall: float, team: Team, rng: np.random.Generator
    ) -> None:
        items, self._k = len(space), k
        self._count = count = int(min(_ITEMS / (1 - recall), _MOST_ITEMS, items))
        chances = np.clip(_ALL_DRAWN * max(k, 10) / np.arange(1, items), far_calls(k, recall) / count, 1)
        self._largest_weight, drawn = 1 / chances[-1], []
        for item in rng.choice(items, count, replace=False):
            team.check()
            squares = np.einsum("ij,ij->i", gaps := points - points[item], gaps)
            squares[item] = np.inf
            ranks = np.flatnonzero(rng.random(items - 1) < chances)
            drawn.append((np.full(len(ranks), item), squares.argsort()[ranks], 1 / chances[ranks]))
        rows, others, self._weights = map(np.concatenate, zip(*drawn, strict=True))
        self.rows, self.others = rows.astype(np.int32), others.astype(np.int32)
        self.distances = measure_together(space, space.items, self.rows, self.others, team, 0.2)

    def recall(self, radii: Array, is_measured: Array, deviations: float = ONE_SIDED_95) -> Recall:
        """Judge a graph by its items' k-th distances, and by which of the drawn pairs it has measured."""
        is_missed = (self.distances < radii[self.rows]) & ~is_measured
        misses = np.bincount(self.rows[is_missed], self._weights[is_missed]) / (self._count * self._k)
        unseen = self._largest_weight / (
            self._count * self._k
        )  # the clump that the sample may just have missed
        clump = (misses @ misses + unseen**2) / (misses.sum() + unseen)
        curve = Curve(np.array([min(misses.sum(), 1)]), np.array([clump]), self._count)
        return Recall(
            1 - float(curve.rates[0]), 1 - float(curve.upper(deviations, np.array(np.inf))[0]), self._count
        )
