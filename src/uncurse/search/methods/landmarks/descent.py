"""Makes a k-NN graph in rounds, each of which measures the likeliest pairs, until its audit is content."""

from collections.abc import Callable

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import serial_blas
from uncurse.search.engine.job import EVERYTHING, Job, measure_together
from uncurse.search.methods.landmarks import candidates
from uncurse.search.methods.landmarks.audit import Audit
from uncurse.search.methods.landmarks.candidates import Known, Model
from uncurse.search.methods.landmarks.embedding import embedded
from uncurse.search.plan import Recall
from uncurse.search.planning.strategy import PointSearch

LANDMARKS = 8
_FIRST = 4  # nearest points that each item is measured against at the start
_LEAST_K = 8  # a graph of fewer neighbours leads nowhere
_NEAR = 3  # times k: so many nearest points are always candidates
_A_ROUND, _GROWTH = 0.3, 0.08  # pairs for each neighbour, or else this share of those measured so far
_PROPOSED = 4  # times as many as are measured
_MOST_MEASURED = 0.4  # of all the pairs; then the graph is better made exactly
_AIM = 2.05  # standard deviations


class _Pairs:
    """The measured pairs, each once."""

    def __init__(self, items: int) -> None:
        self._items, self.keys, self.distances = items, np.empty(0, np.int64), np.empty(0)

    def keys_of(self, left: Array, right: Array) -> Array:
        return np.minimum(left, right).astype(np.int64) * self._items + np.maximum(left, right)

    def holds(self, keys: Array) -> Array:
        return self.keys[self.keys.searchsorted(keys).clip(0, len(self.keys) - 1)] == keys

    def ends(self, keys: Array) -> tuple[Array, Array]:
        return (keys // self._items).astype(np.int32), (keys % self._items).astype(np.int32)

    def add(self, left: Array, right: Array, distances: Array) -> None:
        keys = np.concatenate([self.keys, self.keys_of(left, right)[left != right]])
        order = keys.argsort(kind="stable")
        order = order[np.r_[True, np.diff(keys[order]) > 0]]
        self.keys, self.distances = (
            keys[order],
            np.concatenate([self.distances, distances[left != right]])[order],
        )

    def by_item(self) -> tuple[Array, Array, Array]:
        """Return where each item's others start, and those with their distances, nearest first."""
        order = self.distances.argsort(kind="stable")
        ends = np.column_stack(self.ends(self.keys[order]))
        listed = np.sort(ends.ravel().astype(np.int64) << 32 | np.arange(ends.size)) & (2**32 - 1)
        starts = np.r_[0, np.bincount(ends.ravel(), minlength=self._items).cumsum()]
        return starts, ends.ravel()[listed ^ 1], self.distances[order[listed >> 1]]


def descend(
    job: Job, recall: float, searcher_of: Callable[[Array], PointSearch], rng: np.random.Generator
) -> Recall | None:
    """Hand a join the pairs of a graph with this recall; or hand it none, and return None."""
    space, team, items, k = job.space, job.team, len(job.space), job.collector.k or 1
    wide, every, pairs = max(k, _LEAST_K), np.arange(items, dtype=np.int32), _Pairs(items)
    embedding = embedded(space, LANDMARKS, team, rng, 0.1)
    pairs.add(every.repeat(LANDMARKS), np.tile(embedding.landmarks, items), embedding.distances.ravel())
    points = embedding.points(embedding.distances)
    near, apart = searcher_of(points)(points, _NEAR * wide + 1, EVERYTHING)
    spreads, near = np.maximum(apart[:, min(wide, items - 1)], 1e-9), near.astype(np.int32)
    audit, model = Audit(space, points, k, recall, team, rng), Model()
    audited = pairs.keys_of(audit.rows, audit.others)

    def measure(keys: Array) -> Array:
        left, right = pairs.ends(keys)
        pairs.add(left, right, distances := measure_together(space, space.items, left, right, team, share))
        return distances

    share, keys = 0.05, np.unique(pairs.keys_of(every[:, np.newaxis], near[:, : _FIRST + 1]))
    measure(keys[~pairs.holds(keys) & np.not_equal(*pairs.ends(keys))])
    while len(pairs.keys) < _MOST_MEASURED * items * items / 2:
        starts, others, distances = pairs.by_item()
        if audit.recall(_kth(starts, distances, k), pairs.holds(audited), _AIM).lower >= recall:
            reached = audit.recall(_kth(starts, distances, k), pairs.holds(audited))
            pairs.add(audit.rows, audit.others, audit.distances)
            job.offer(*pairs.ends(pairs.keys), pairs.distances, True)
            return reached
        radii = _usable(_kth(starts, distances, wide))
        count, share = int(max(_A_ROUND * wide * items, _GROWTH * len(pairs.keys))), 0.9 * share
        known = Known(starts, others, distances, radii, points, near, spreads)
        proposed, scores, features = candidates.proposed(known, model, -(-_PROPOSED * count // items), team)
        best = np.argsort(-scores, axis=None, kind="stable")[
            : min(2 * count, np.count_nonzero(proposed >= 0))
        ]
        keys, firsts = np.unique(
            pairs.keys_of(best // scores.shape[1], proposed.ravel()[best]), return_index=True
        )
        if not len(keys):
            break
        taken = np.sort(firsts.argsort()[:count])
        left, right = pairs.ends(keys[taken])
        is_hit = measure(keys[taken]) < np.maximum(radii[left], radii[right])
        with serial_blas:
            model.learn(features.reshape(-1, candidates.FEATURES)[best[firsts[taken]]], is_hit)
    return None


def _kth(starts: Array, distances: Array, k: int) -> Array:
    """Return each item's k-th distance, which is infinite if it has fewer."""
    return np.where(
        np.diff(starts) >= k, distances[np.minimum(starts[:-1] + k - 1, len(distances) - 1)], np.inf
    )


def _usable(radii: Array) -> Array:
    usable = radii[(radii > 0) & (radii < np.inf)]
    return radii.clip(usable.min(), usable.max()) if usable.size else np.ones(len(radii))
