"""Makes a k-NN graph in rounds, each of which measures the likeliest pairs, until its audit is content."""

from collections.abc import Callable
from functools import partial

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

LANDMARKS = 12
_FIRST = 4  # nearest points that each item is measured against at the start
_LEAST_K = 8  # a graph of fewer neighbours leads nowhere
_NEAR = 3  # times k: so many nearest points are always candidates
_A_ROUND, _GROWTH = 0.3, 0.08  # pairs for each neighbour, or else this share of those measured so far
_PROPOSED = 4  # times as many as are measured
_MOST_MEASURED = 0.4  # of all the pairs; then the graph is better made exactly
_SETTLED = 0.035  # of the graph: once a round changes less, the audit is drawn
_PATIENCE = 2  # times the pairs at that point, after which it is drawn again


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


class Descent:
    def __init__(
        self, job: Job, searcher_of: Callable[[Array], PointSearch], rng: np.random.Generator
    ) -> None:
        self._job, self._rng, self._model, self._share = job, rng, Model(), 0.1
        self._k, items = job.collector.k or 1, len(job.space)
        self._wide = max(self._k, _LEAST_K)
        self._pairs = _Pairs(items)
        every = np.arange(items, dtype=np.int32)
        embedding = embedded(job.space, LANDMARKS, job.team, rng, 0.15)
        self._pairs.add(
            every.repeat(LANDMARKS), np.tile(embedding.landmarks, items), embedding.distances.ravel()
        )
        self._points = embedding.points(embedding.distances)
        self._nearest = partial(searcher_of(self._points), self._points)
        near, apart = self._nearest(_NEAR * self._wide + 1, EVERYTHING)
        self._spreads = np.maximum(apart[:, min(self._wide, items - 1)], 1e-9)
        self._near = near.astype(np.int32)
        keys = np.unique(self._pairs.keys_of(every[:, np.newaxis], near[:, : _FIRST + 1]))
        self._measure(keys[~self._pairs.holds(keys) & np.not_equal(*self._pairs.ends(keys))])

    def run(self, recall: float) -> Recall | None:
        """Hand the join the pairs of a graph with this recall; or hand it none, and return None."""
        pairs, items, gain = self._pairs, len(self._points), 1.0
        audit, thoroughness, patience = None, 1, 0.0
        while len(pairs.keys) < _MOST_MEASURED * items * items / 2:
            if audit is not None and len(pairs.keys) > patience:
                # Either the sample was unlucky, or some neighbours lie beyond the candidates.
                pairs.add(audit.rows, audit.others, audit.distances)
                audit, thoroughness = None, 2 * thoroughness
                self._near = self._nearest(2 * self._near.shape[1], EVERYTHING)[0].astype(np.int32)
            starts, others, distances = pairs.by_item()
            radii = _usable(_kth(starts, distances, self._wide))
            known = Known(starts, others, distances, radii, self._points, self._near, self._spreads)
            if audit is None and gain < max(_SETTLED, (1 - recall) / 2):
                audit = Audit(self._job, known, recall, thoroughness, self._rng)
                patience = _PATIENCE * len(pairs.keys)
            if audit is not None:
                is_measured = pairs.holds(pairs.keys_of(audit.rows, audit.others))
                if (reached := audit.recall(known, is_measured)).lower >= recall:
                    pairs.add(audit.rows, audit.others, audit.distances)
                    self._job.offer(*pairs.ends(pairs.keys), pairs.distances, True)
                    return reached
            before, gain = len(pairs.keys), self._round(known)
            if len(pairs.keys) == before and audit is not None:
                patience = 0
        return None

    def _round(self, known: Known) -> float:
        """Measure the likeliest pairs, and return about what share of the graph they have changed."""
        pairs, items = self._pairs, len(self._points)
        count = int(max(_A_ROUND * self._wide * items, _GROWTH * len(pairs.keys)))
        proposed, scores, features = candidates.proposed(
            known, self._model, -(-_PROPOSED * count // items), self._job.team
        )
        best = np.argsort(-scores, axis=None)[: min(2 * count, np.count_nonzero(proposed >= 0))]
        keys, firsts = np.unique(
            pairs.keys_of(best // scores.shape[1], proposed.ravel()[best]), return_index=True
        )
        if not len(taken := np.sort(firsts.argsort()[:count])):
            return 0
        left, right = pairs.ends(keys[taken])
        is_hit = self._measure(keys[taken]) < np.maximum(known.radii[left], known.radii[right])
        with serial_blas:
            self._model.learn(features.reshape(-1, candidates.FEATURES)[best[firsts[taken]]], is_hit)
        return is_hit.sum() / (self._wide * items)

    def _measure(self, keys: Array) -> Array:
        job, (left, right) = self._job, self._pairs.ends(keys)
        self._share *= 0.9  # nobody knows how many rounds are to come
        distances = measure_together(job.space, job.queries, left, right, job.team, self._share)
        self._pairs.add(left, right, distances)
        return distances


def _kth(starts: Array, distances: Array, k: int) -> Array:
    """Return each item's k-th distance, which is infinite if it has fewer."""
    return np.where(
        np.diff(starts) >= k, distances[np.minimum(starts[:-1] + k - 1, len(distances) - 1)], np.inf
    )


def _usable(radii: Array) -> Array:
    usable = radii[(radii > 0) & (radii < np.inf)]
    return radii.clip(usable.min(), usable.max()) if usable.size else np.ones(len(radii))
