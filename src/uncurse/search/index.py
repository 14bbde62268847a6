"""The public index."""

from __future__ import annotations

import builtins
import copy
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from uncurse._native import Array
from uncurse._native.threads import Progress, Team
from uncurse.search import arguments
from uncurse.search.collectors import Collector, Count, Nearest, Within
from uncurse.search.job import Job
from uncurse.search.limits import MAX_ITEMS, MAX_RESULTS, check_size, size_guard
from uncurse.search.planner import Explanation, Planner
from uncurse.search.progress import reporter
from uncurse.search.recipes import choose_recipe
from uncurse.search.results import Matches, Neighbors, Pairs
from uncurse.search.reduced import ProxyJob
from uncurse.spaces.base import Space
from uncurse.spaces.reduction import Reduced
from uncurse.spaces.laws import vet
from uncurse.spaces.registry import make_space

_COUNTED_AT_ONCE = 4096


def _new_team(threads: int, progress: Progress | bool | None, may_be_slow: bool, activity: str) -> Team:
    return Team(threads, reporter(progress, may_be_slow=may_be_slow), activity)


def _filtered(space: Space[Any]) -> Space[Any]:
    return space.proxy if isinstance(space, Reduced) else space


class Index:
    """Exact nearest-neighbour search. Items are numbered from 0, in the order given.

    Answers are those of a float64 scan, ordered by (distance, id), whatever the method, the batch and
    the number of threads. Any number of threads may search one index at once.

    Args:
        data: The items, one per row: an array of any real type and layout, a data frame, a list of
            vectors or a stack of images. It is copied, unless it is a read-only `numpy.memmap`.
        metric: "euclidean", "cosine", "manhattan", "chebyshev", "minkowski" or "precomputed"; a `Metric`,
            for any objects; or a bare function of two items, which promises nothing and so is scanned.
        method: "auto" scans until the queries asked would have paid for the best filter. "scan" keeps
            none. "codes", "pivots" and "simplex" build that filter now.
        workers: Threads for each call; -1 means every core that this process may use.
        metric_params: Keyword arguments of the metric, such as {"p": 3} for "minkowski".
        labels: A name for each item, for reports to show. By default a pandas frame's own index.
        pivots: How many pivots, or their ids. By default, as many as measurably pay.
        pivot_selection: "incremental", "farthest" (farthest-first) or "random".
        processes: Processes that call a Python metric; -1 means one for every core.
        max_results: The most entries that one answer may have, at 16 bytes each.
        progress: True for a bar on a terminal, False for none, or a function to call, from any thread, with
            an activity's name and the share of it that is done. By default, slow work under your own
            metric shows a bar.
        rng: Seed or generator for the samples that tune the filter. It affects speed, never answers.
    """

    def __init__(
        self,
        data: Any,
        metric: str | Callable[..., Any] | None = None,
        method: str = "auto",
        workers: int = -1,
        *,
        metric_params: Mapping[str, Any] | None = None,
        labels: Any = None,
        pivots: int | Sequence[int] | Array | None = None,
        pivot_selection: str = "incremental",
        processes: int = 1,
        max_results: int = MAX_RESULTS,
        progress: Progress | bool | None = None,
        rng: int | np.random.Generator | None = 0,
    ) -> None:
        threads, generator = arguments.core_count(workers, "workers"), np.random.default_rng(rng)
        self._max_results = arguments.whole_number(max_results, "max_results")
        processes = arguments.core_count(processes, "processes")
        self._space = space = make_space(data, metric, metric_params or {}, Team(threads), processes)
        if len(space) > MAX_ITEMS:
            raise ValueError(f"The data has {len(space):,} items, and an index holds {MAX_ITEMS:,}.")
        self.labels = arguments.labels(labels, data, len(space))
        self._thresholds = partial(arguments.thresholds, signed=space.signed)
        self._threads = threads if space.threaded else 1
        # Not a method: the planner keeps it, and a cycle would delay freeing the data.
        self._new_team = partial(_new_team, self._threads, progress, space.opaque)

        if space.signed and (method in ("pivots", "simplex") or pivots is not None):
            raise ValueError("Pivots need a true metric, and the inner product is not one.")
        recipe = choose_recipe(_filtered(space), method, pivots, pivot_selection, generator)
        if space.opaque and method != "scan":
            vet(space, generator)
        asked = f'method="{method}"' if method != "auto" else None if pivots is None else "a choice of pivots"
        self._planner = Planner(_filtered(space), recipe, asked, self._new_team)

    def __len__(self) -> int:
        return len(self._space)

    def __repr__(self) -> str:
        return f"Index({self._space.description})"

    def prepare(self) -> Self:
        """Build the filter now, so that no query pays for it, and return the index."""
        self._planner.prepare()
        return self

    def explain(self) -> Explanation:
        """The method that searches use now, why, and the memory it takes."""
        return replace(self._planner.explain(), items=self._space.description)

    def knn(self, queries: Any, k: int = 10, *, max_distance: ArrayLike | None = None) -> Any:
        """The `k` nearest items of each query, as `Neighbors`; all the items, if there are fewer.

        With `max_distance` (one, or one per query) none lies beyond it, and the result is `Matches`.
        """
        k = min(arguments.whole_number(k, "k"), len(self))
        batch = self._admit(queries)
        count = self._space.size(batch)
        check_size(count * k, self._max_results, "Pass the queries in pieces")
        if max_distance is None:
            return self._neighbors(batch, k, np.arange(count))
        collector = Nearest(self._thresholds(max_distance, "max_distance", count), k)
        return collector.matches(self._collect(batch, collector))

    def knn_graph(self, k: int = 10, *, ids: ArrayLike | None = None) -> Neighbors:
        """The `k` nearest other items of every item, or of those in `ids`.

        An item is left out of its own row by its id, so its duplicates stay in.
        """
        k = min(arguments.whole_number(k, "k"), max(len(self) - 1, 0))
        own = np.arange(len(self)) if ids is None else arguments.item_ids(ids, len(self))
        check_size(len(own) * k, self._max_results, "Use knn_graph(k, ids=...) to get it in pieces")
        if ids is None:
            return self._neighbors(self._space.items, k, own)
        hits = self._neighbors(self._space.take(self._space.items, own), k + 1, own)
        others = hits.indices != own[:, np.newaxis]
        others[:, k] &= ~others.all(axis=1)  # enough duplicates come before the item itself
        indices, distances = (
            column[others].reshape(len(own), k) for column in (hits.indices, hits.distances)
        )
        return Neighbors(indices, distances, hits.evaluations, own, len(self))

    def range(self, queries: Any, radius: ArrayLike, *, inclusive: bool = True) -> Matches:
        """The items within `radius` (one, or one per query) of each query."""
        batch, thresholds = self._balls(queries, radius, inclusive)
        collector = self._within(batch, thresholds)
        return collector.matches(self._collect(batch, collector))

    def count(self, queries: Any, radius: ArrayLike, *, inclusive: bool = True) -> Array:
        """How many items `range` would find for each query, however many that is."""
        return self._count(*self._balls(queries, radius, inclusive))

    def pairs(self, radius: float, *, inclusive: bool = True) -> Pairs:
        """Every pair of items within `radius` of each other."""
        collector = self._within(self._space.items, self._pair_thresholds(radius, inclusive))
        return collector.pairs(self._collect(self._space.items, collector))

    def range_chunks(
        self, queries: Any, radius: ArrayLike, *, inclusive: bool = True, size: int = 10_000_000
    ) -> Iterator[tuple[int, Matches]]:
        """`range` in pieces: the first query's number, and the matches of it and the next few.

        A piece has at most `size` matches, unless one query alone has more.
        """
        return self._chunks(*self._balls(queries, radius, inclusive), arguments.whole_number(size, "size"))

    def pairs_chunks(
        self, radius: float, *, inclusive: bool = True, size: int = 10_000_000
    ) -> Iterator[Pairs]:
        """`pairs` in consecutive pieces of at most `size`, unless one item alone is in more."""
        everything = self._space.take(self._space.items, slice(None))
        thresholds = self._pair_thresholds(radius, inclusive)
        chunks = self._chunks(everything, thresholds, arguments.whole_number(size, "size"))
        return (self._later_pairs(*chunk) for chunk in chunks)

    def _subset(self, ids: Array) -> Self:
        """An index of these items alone, which chooses its own method."""
        part = copy.copy(self)
        part._space, part.labels = self._space.subset(ids), None
        recipe = choose_recipe(_filtered(part._space), "auto", None, "incremental", np.random.default_rng(0))
        part._planner = Planner(_filtered(part._space), recipe, None, self._new_team)
        return part

    def _admit(self, queries: Any) -> Any:
        return self._space.admit(queries, Team(self._threads))

    def _balls(self, queries: Any, radius: ArrayLike, inclusive: bool) -> tuple[Any, Array]:
        batch = self._admit(queries)
        return batch, self._thresholds(radius, "radius", self._space.size(batch), inclusive=inclusive)

    def _pair_thresholds(self, radius: float, inclusive: bool) -> Array:
        if np.ndim(radius):
            raise TypeError("The radius of pairs must be a single number.")
        return self._thresholds(radius, "radius", len(self), inclusive=inclusive)

    def _collect(self, batch: Any, collector: Collector) -> Team:
        """Run one search. Searching for the space's own batch of items is a self-join."""
        with self._new_team("Searching") as team:
            job = Job(self._space, batch, collector, team, batch is self._space.items, threading.Lock())
            if len(job) and len(self) and collector.wanted != 0:
                job = ProxyJob.of(job, self._space) if isinstance(self._space, Reduced) else job
                chosen = self._planner.choose(job)
                (chosen.join if job.is_mutual else chosen.search)(job)
        return team

    def _neighbors(self, batch: Any, k: int, query_ids: Array) -> Neighbors:
        collector = Nearest(np.full(len(query_ids), np.inf), k)
        ids, distances = collector.sorted(self._collect(batch, collector))
        return Neighbors(ids, distances, collector.evaluations, query_ids, len(self))

    def _count(self, batch: Any, thresholds: Array) -> Array:
        collector = Count(thresholds)
        self._collect(batch, collector)
        return collector.counts

    def _within(self, batch: Any, thresholds: Array) -> Within:
        return Within(thresholds, size_guard(self._space, batch, thresholds, self._max_results))

    def _chunks(self, batch: Any, thresholds: Array, size: int) -> Iterator[tuple[int, Matches]]:
        for first in builtins.range(0, len(thresholds), _COUNTED_AT_ONCE):
            counted = slice(first, first + _COUNTED_AT_ONCE)
            totals = np.cumsum(self._count(self._space.take(batch, counted), thresholds[counted]))
            done = 0
            while done < len(totals):
                room = min(size, self._max_results) + (totals[done - 1] if done else 0)
                end = max(int(np.searchsorted(totals, room, side="right")), done + 1)
                piece = slice(first + done, first + end)
                collector = Within(thresholds[piece], lambda entries: None)
                yield piece.start, collector.matches(self._collect(self._space.take(batch, piece), collector))
                done = end

    def _later_pairs(self, first: int, matches: Matches) -> Pairs:
        left = first + np.repeat(np.arange(len(matches)), np.diff(matches.offsets))
        later = np.flatnonzero(matches.indices > left)
        later = later[np.argsort(left[later] * len(self) + matches.indices[later])]
        evaluations = int(matches.evaluations.sum())
        return Pairs(left[later], matches.indices[later], matches.distances[later], evaluations, len(self))
