"""Estimates what a graph still misses, from pairs whose distances the graph's maker is not told.

Whole rows would cost a distance for every item. So some items are each measured against a sample of the
others: nearly all that the graph or the points put near, and fewer further out. A drawn pair that the graph
lacks, though it is nearer than the item's k-th, stands for as many as it was drawn from (Horvitz and Thompson
1952).
"""

from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse.search.engine.job import Job, measure_together
from uncurse.search.methods.landmarks.candidates import Known
from uncurse.search.plan import Recall
from uncurse.search.planning.evidence import ONE_SIDED_95, Curve
from uncurse.spaces import arrays

_ITEMS, _MOST_ITEMS = 30, 4000  # audited items, for each share of the neighbours that may be missed
_AT_ONCE = 1 << 20  # pairs of an audited item and another
_LINKS, _WALK = 16, 4  # of each item, and the steps that a random walk takes along them
_ALL_DRAWN = 0.8  # times k: so many of the likeliest are all drawn, and twice as many by half
_FAR_SHARE = 0.2  # of the calls so far: where neighbours are hard to find, a surer audit saves more
_FAR_DRAWS = 7  # far neighbours that would be drawn, if the graph missed just as many as it may


def far_calls(k: int, recall: float) -> float:
    """Return the calls for each item that go on far pairs."""
    return _FAR_DRAWS / ((1 - recall) * k)


class Audit:
    def __init__(
        self, job: Job, known: Known, recall: float, thoroughness: float, rng: np.random.Generator
    ) -> None:
        """Draw among the pairs that are not yet measured. With more `thoroughness`, more are drawn."""
        items, self._k = len(job.space), job.collector.k or 1
        self._count = count = int(min(thoroughness * _ITEMS / (1 - recall), _MOST_ITEMS, items))
        least = (
            max(thoroughness * far_calls(self._k, recall), _FAR_SHARE * len(known.others) / 2 / items) / count
        )
        chances = np.clip(_ALL_DRAWN * max(self._k, 10) / np.arange(1, items + 1), least, 1)
        self._largest_weight, drawn, steps = 1 / chances[-1], [], _steps(known)
        for some in np.array_split(rng.choice(items, count, replace=False), -(-count * items // _AT_ONCE)):
            job.team.check()
            for item, visits in zip(some, _visits(steps, some), strict=True):
                order = _likeliest_first(known, item, visits)
                ranks = np.flatnonzero(rng.random(len(order)) < chances[: len(order)])
                drawn.append((np.full(len(ranks), item), order[ranks], 1 / chances[ranks]))
        rows, others, self._weights = map(np.concatenate, zip(*drawn, strict=True))
        self.rows, self.others = rows.astype(np.int32), others.astype(np.int32)
        self.distances = measure_together(job.space, job.queries, self.rows, self.others, job.team)

    def recall(self, known: Known, is_measured: Array) -> Recall:
        """Judge a graph by its measured pairs, among which are those of the drawn ones that are marked."""
        k, misses = self._k, np.zeros(self._count)
        firsts = known.starts[self.rows]
        kth = np.where(
            known.starts[self.rows + 1] - firsts >= k,
            known.distances.take(firsts + k - 1, mode="clip"),
            np.inf,
        )
        nearer = np.flatnonzero((self.distances < kth) & ~is_measured)
        for place, own in enumerate(
            np.split(nearer, np.flatnonzero(np.diff(self.rows[nearer])) + 1) if len(nearer) else ()
        ):
            # Drawn pairs push neighbours out for certain. Each that stays in stands for undrawn ones too.
            row, drawn = self.rows[own[0]], self.distances[own]
            listed = known.distances[known.starts[row] : known.starts[row + 1]][:k]
            merged = np.sort(np.r_[listed, drawn])
            misses[place] = k - np.sum(listed <= merged[:k][-1])
            misses[place] += (self._weights[own] - 1) @ (merged.searchsorted(drawn, "right") <= k)
        misses /= self._count * k
        unseen = self._largest_weight / (
            self._count * self._k
        )  # the clump that the sample may just have missed
        clump = (misses @ misses + unseen**2) / (misses.sum() + unseen)
        curve = Curve(np.array([min(misses.sum(), 1)]), np.array([clump]), self._count)
        return Recall(
            1 - float(curve.rates[0]), 1 - float(curve.upper(ONE_SIDED_95, np.array(np.inf))[0]), self._count
        )


def _steps(known: Known) -> Any:
    """Return the matrix that spreads a random walk from each item to its nearest ones, and back."""
    from scipy.sparse import csr_array

    items, counts = len(known.radii), np.diff(known.starts).clip(max=_LINKS)
    others = arrays.gather(known.others, known.starts[:-1], counts)
    links = csr_array((np.ones(len(others), np.float32), others, np.r_[0, counts.cumsum()]), (items, items))
    links = links + links.T
    return (
        links / np.sqrt(links.sum(axis=0)).clip(1) / np.sqrt(links.sum(axis=1)).clip(1)[:, np.newaxis]
    ).tocsr()


def _visits(steps: Any, starts: Array) -> Array:
    """Return how much of a short walk from each of these items reaches every item."""
    here = steps[starts].toarray().T.copy()
    visits = np.zeros_like(here)
    for _ in range(_WALK - 1):
        visits += (here := steps @ here)
    return visits.T


def _likeliest_first(known: Known, item: int, visits: Array) -> Array:
    """Order the items not yet measured against this one, taking turns between the walk and the points."""
    is_open = np.ones(len(visits), bool)
    is_open[known.others[known.starts[item] : known.starts[item + 1]]] = is_open[item] = False
    others = np.flatnonzero(is_open)
    squares = np.einsum("ij,ij->i", gaps := known.points[others] - known.points[item], gaps)
    ranks = np.empty(len(others))
    ranks[squares.argsort()] = 3 * np.arange(len(others)) + 0.5
    walked = np.flatnonzero(visits[others])
    walked = walked[np.argsort(-visits[others[walked]])]
    ranks[walked] = np.minimum(ranks[walked], np.arange(len(walked)))
    return others[ranks.argsort()]
