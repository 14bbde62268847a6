"""Searches a batch without a table: each query is a pivot for the later ones.

A query's distance to an item is known only if it had to measure that. So the first query scans, and the
distances gather just where bounds were lacking, as in Vidal's AESA.
"""

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import kernel
from uncurse.search.engine.job import Hook, Job, measure_together
from uncurse.search.engine.shortlist import empty_shortlist
from uncurse.spaces.base import Geometry
from uncurse.spaces.custom import laws

_MOST_KNOWN = 64  # distances kept for each item, on average
_LEAST_PRUNED = 0.1  # of the items; after `_TRIED` queries, less is not worth measuring between queries
_TRIED = 16


class _Record(Hook):
    """Keeps one query's distances, and refuses a function that falls under a bound."""

    def __init__(self, bounds: Array) -> None:
        self._bounds, self.ids, self.distances = bounds, [np.empty(0, np.int32)], [np.empty(0)]

    def before_offer(self, job: Job, rows: Array, ids: Array, distances: Array) -> None:
        for pair in np.flatnonzero(self._bounds[ids] > distances)[:1]:
            raise laws.broken_bound(
                job.space, job.queries, rows[pair], ids[pair], distances[pair], self._bounds[ids[pair]]
            )
        is_finite = distances < np.inf
        self.ids.append(ids[is_finite])
        self.distances.append(distances[is_finite])


class QueryPivots:
    def __init__(self, geometry: Geometry) -> None:
        self._rtol = geometry.rtol

    def search(self, job: Job) -> None:
        space, items, count = job.space, len(job.space), len(job)
        among, shortlist = space.holding(job.queries), empty_shortlist(np.zeros(1, np.int32), items)
        ids, distances = np.empty((_MOST_KNOWN + 1) * items, np.int32), np.empty((_MOST_KNOWN + 1) * items)
        starts, between, slack = [0], np.empty((count, count)), 0.0
        nearest, left, bounds = np.full(count, np.inf), np.arange(count, dtype=np.int32), np.empty(items)
        for turn in range(count):
            # The query that is furthest from those before it adds most for the rest.
            row, pivots = left[nearest[left].argmax()], len(starts) - 1
            left = left[left != row]
            _fill_bounds(
                ids, distances, np.array(starts), between[row, :pivots].copy(), 3 * self._rtol, slack, bounds
            )
            shortlist.rows[0], shortlist.counts[0] = row, items
            shortlist.ids[0, :items], shortlist.bounds[0, :items] = np.arange(items), bounds
            job.with_hook(record := _Record(bounds)).refine(shortlist, items)
            job.team.advance(1 / count)
            found = np.concatenate(record.ids)
            is_futile = turn >= _TRIED and starts[-1] > (1 - _LEAST_PRUNED) * items * pivots
            if len(left) and len(found) and starts[-1] <= _MOST_KNOWN * items and not is_futile:
                starts.append(starts[-1] + len(found))
                ids[starts[-2] : starts[-1]] = found
                distances[starts[-2] : starts[-1]] = np.concatenate(record.distances)
                slack = slack or 3 * self._rtol * laws.typical_distance(distances[: starts[-1]])
                between[left, pivots] = measure_together(
                    among, job.queries, np.full_like(left, row), left, job.team
                )
                job.collector.evaluations[left] += 1
                nearest[left] = np.minimum(nearest[left], between[left, pivots])

    join = search


@kernel
def _fill_bounds(
    ids: Array, distances: Array, starts: Array, to_pivots: Array, rtol: float, slack: float, out: Array
) -> None:
    for item in range(out.size):
        out[item] = 0
    for pivot in range(to_pivots.size):
        own = to_pivots[pivot]
        for place in range(starts[pivot], starts[pivot + 1] if own < np.inf else 0):
            bound = abs(own - distances[place]) - rtol * (own + distances[place]) - slack
            out[ids[place]] = max(out[ids[place]], bound)
