"""The public index."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from uncurse._native import Array
from uncurse._native.threads import ForkSafeLock, Progress, Team
from uncurse.datasets.dataset import Dataset, Layout
from uncurse.search.api import arguments, chunks, searching
from uncurse.search.api.limits import MAX_ITEMS, MAX_RESULTS, check_size
from uncurse.search.api.progress import reporter
from uncurse.search.engine.collectors import Nearest
from uncurse.search.planning.planner import Explanation
from uncurse.search.results import Matches, Neighbors, Pairs, Result, named
from uncurse.search.store.saving import container, document
from uncurse.search.store.segments import Plan, Snapshot
from uncurse.spaces.base import Space
from uncurse.spaces.custom.laws import vet
from uncurse.spaces.registry import make_space


def _new_team(threads: int, progress: Progress | bool | None, may_be_slow: bool, activity: str) -> Team:
    return Team(threads, reporter(progress, may_be_slow=may_be_slow), activity)


def _unwrapped(values: Any) -> Any:
    """A `Dataset` stands for its data, and stays only to name its columns."""
    return (
        values.data
        if isinstance(values, Dataset) and (values.columns is None or not isinstance(values.data, np.ndarray))
        else values
    )


class Index:
    """Exact nearest-neighbour search. Items are numbered from 0, in the order given.

    Answers are those of a float64 scan, ordered by (distance, id), whatever the method, the batch and
    the number of threads. Any number of threads may search one index at once, and while it is updated:
    each search sees the items as they were before an update, or as they are after it.

    Args:
        data: The items: rows of numbers (an array, a data frame, a stack of images or a sparse matrix),
            strings, sets, `Bits`, or what `read` gives. Only a read-only `numpy.memmap` is not copied.
        metric: A name, such as "euclidean", "cosine", "levenshtein" or "jaccard"; by default the usual one
            for the data. Or a `Metric`, for any objects; or a bare function of two items, which promises
            nothing and so is scanned.
        method: "auto" scans until the queries asked would have paid for the best filter. "scan" keeps
            none. "codes", "tree", "postings", "pivots" and "simplex" build that filter now.
        workers: Threads for each call; -1 means every core that this process may use.
        metric_params: Keyword arguments of the metric, such as {"p": 3} for "minkowski".
        labels: A name for each item, for `to_frame` and reports. By default a pandas frame's own index.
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
        self._configure(workers, processes, max_results, progress)
        self.layout = data.layout if isinstance(data, Dataset) else Layout()
        self._metric = data.metric if metric is None and isinstance(data, Dataset) else metric
        self._parameters = dict(metric_params or {})
        self._start(data, labels, method, pivots, pivot_selection, np.random.default_rng(rng))

    def _configure(
        self, workers: int, processes: int, max_results: int, progress: Progress | bool | None
    ) -> None:
        self._workers, self._threads = workers, arguments.core_count(workers, "workers")
        self._processes = arguments.core_count(processes, "processes")
        self._max_results, self._progress = arguments.whole_number(max_results, "max_results"), progress
        self._updating, self._split_calls = ForkSafeLock(), 0

    def _start(self, data: Any, labels: Any, *choices: Any) -> None:
        space = make_space(
            _unwrapped(data), self._metric, self._parameters, Team(self._threads), self._processes
        )
        _check_ids(len(space))
        state = Snapshot.of(space, arguments.labels(labels, data, len(space)), self._plan(space, *choices))
        if space.opaque and state.plan.method != "scan":
            vet(space, state.plan.rng)
        if state.plan.asked:
            state.segments[0].planner.prepare()
        self._state = state

    def _plan(
        self, space: Space[Any], method: str, pivots: Any, selection: str, rng: np.random.Generator
    ) -> Plan:
        # Not a method: planners keep it, and a cycle would delay freeing the data.
        new_team = partial(_new_team, self._threads if space.threaded else 1, self._progress, space.opaque)
        return Plan(method, pivots, selection, rng, new_team)

    def __len__(self) -> int:
        return self._state.size

    def __repr__(self) -> str:
        return f"Index({self.explain().items})"

    @property
    def ids(self) -> Array:
        """Those of the items that it holds, ascending."""
        return self._state.ids()

    @property
    def next_id(self) -> int:
        """The id that the next item will get, and so the length of a mask."""
        return self._state.next_id

    @property
    def labels(self) -> Array | None:
        """By id."""
        return self._state.labels

    def prepare(self) -> Self:
        """Build the filter now, over all the items, so that no query pays for it; and return the index."""
        self._whole().segments[0].planner.prepare()
        return self

    def explain(self) -> Explanation:
        """The method that searches use now, why, and the memory it takes."""
        state = self._state
        first, *later = (segment.explain() for segment in state.segments)
        kind = state.segments[0].space.description.partition(" ")[2]
        return replace(
            first,
            items=f"{state.size:,} {kind}",
            details=first.details
            + "".join(f"; {each.items.partition(' ')[0]} newer items by {each.method}" for each in later),
            data_bytes=sum(each.data_bytes for each in (first, *later)),
            index_bytes=sum(each.index_bytes for each in (first, *later)),
        )

    def knn(
        self,
        queries: Any,
        k: int = 10,
        *,
        max_distance: ArrayLike | None = None,
        where: ArrayLike | None = None,
    ) -> Any:
        """The `k` nearest items of each query, as `Neighbors`; all the items, if there are fewer.

        With `max_distance` (one, or one per query) none lies beyond it, and the result is `Matches`.
        `where` is a boolean for each id, and only the items that it allows are found.
        """
        state, batch, count = self._admit(queries, where)
        k = min(arguments.whole_number(k, "k"), state.size)
        check_size(count * k, self._max_results, "Use knn_chunks() to get it in pieces")
        if max_distance is None:
            return _named(searching.neighbors(state, batch, k), state, queries)
        collector = Nearest(
            arguments.thresholds(max_distance, "max_distance", count, signed=state.newest.signed), k
        )
        return _named(collector.matches(searching.collect(state, batch, collector)), state, queries)

    def knn_graph(self, k: int = 10, *, ids: ArrayLike | None = None) -> Neighbors:
        """The `k` nearest other items of every item, or of those in `ids`.

        An item is left out of its own row by its id, so its duplicates stay in.
        """
        state, places = self._whole(), None
        k = min(arguments.whole_number(k, "k"), max(state.size - 1, 0))
        if ids is not None:
            own = arguments.item_ids(ids, state.next_id)
            places = state.segments[0].places_of(own)
            if (places < 0).any():
                raise ValueError(f"Item {own[places < 0][0]} has been removed.")
        rows = state.size if places is None else len(places)
        check_size(rows * k, self._max_results, "Use knn_graph_chunks() to get it in pieces")
        return named(searching.graph(state, k, places), state.labels, state.labels)

    def range(
        self, queries: Any, radius: ArrayLike, *, inclusive: bool = True, where: ArrayLike | None = None
    ) -> Matches:
        """The items within `radius` (one, or one per query) of each query, if `where` allows them."""
        state, batch, thresholds = self._balls(queries, radius, inclusive, where)
        return _named(searching.matches(state, batch, thresholds, self._max_results), state, queries)

    def count(
        self, queries: Any, radius: ArrayLike, *, inclusive: bool = True, where: ArrayLike | None = None
    ) -> Array:
        """How many items `range` would find for each query, however many that is."""
        return searching.count(*self._balls(queries, radius, inclusive, where))

    def pairs(self, radius: float, *, inclusive: bool = True) -> Pairs:
        """Every pair of items within `radius` of each other."""
        state, thresholds = self._join(radius, inclusive)
        return named(searching.pairs(state, thresholds, self._max_results), state.labels)

    def groups(self, radius: float, *, inclusive: bool = True) -> Array:
        """The labels that `pairs(radius).groups()` gives, however many the pairs: it keeps none."""
        return searching.groups(*self._join(radius, inclusive))

    def range_graph(self, radius: float, *, inclusive: bool = True) -> Matches:
        """For every item, in the order of `ids`, the other items within `radius` of it."""
        state, thresholds = self._join(radius, inclusive)
        found = searching.range_graph(state, thresholds, self._max_results)
        return named(found, state.labels, state.ids() if state.labels is None else state.labels[state.ids()])

    def knn_chunks(
        self, queries: Any, k: int = 10, *, size: int = chunks.SIZE, limit: float = np.inf
    ) -> Iterator[Neighbors]:
        """`knn` in consecutive pieces of at most `size` entries, unless one query alone has more.

        Each piece's `query_ids` number its queries. With more than `limit` entries in all, it is refused.
        """
        state, batch, count = self._admit(queries, None)
        k, names = min(arguments.whole_number(k, "k"), state.size), arguments.labels(None, queries, count)
        return (
            named(each, state.labels, names)
            for each in chunks.neighbors(state, batch, k, self._sizes(size, limit))
        )

    def knn_graph_chunks(
        self, k: int = 10, *, size: int = chunks.SIZE, limit: float = np.inf
    ) -> Iterator[Neighbors]:
        """`knn_graph` in pieces, as for `knn_chunks`."""
        state = self._whole()
        found = chunks.graph(
            state, min(arguments.whole_number(k, "k"), max(state.size - 1, 0)), self._sizes(size, limit)
        )
        return (named(each, state.labels, state.labels) for each in found)

    def range_chunks(
        self,
        queries: Any,
        radius: ArrayLike,
        *,
        inclusive: bool = True,
        where: ArrayLike | None = None,
        size: int = chunks.SIZE,
        limit: float = np.inf,
    ) -> Iterator[tuple[int, Matches]]:
        """`range` in pieces, as for `knn_chunks`: the first query's number, and the matches from there on."""
        state, batch, thresholds = self._balls(queries, radius, inclusive, where)
        names = arguments.labels(None, queries, len(thresholds))
        names = np.arange(len(thresholds)) if names is None else names
        found = chunks.matches(state, batch, thresholds, self._sizes(size, limit))
        return ((first, named(each, state.labels, names[first : first + len(each)])) for first, each in found)

    def pairs_chunks(
        self, radius: float, *, inclusive: bool = True, size: int = chunks.SIZE, limit: float = np.inf
    ) -> Iterator[Pairs]:
        """`pairs` in pieces, as for `knn_chunks`."""
        state, thresholds = self._join(radius, inclusive)
        return (
            named(each, state.labels) for each in chunks.pairs(state, thresholds, self._sizes(size, limit))
        )

    def add(self, items: Any, *, labels: Any = None) -> Array:
        """Add items, given as queries are, and return their ids. If any is refused, none is added."""
        with self._updating:
            state, team = self._state, Team(self._threads)
            if state.next_id == 0 and getattr(state.newest, "item_shape", ()) == ():
                self._start(items, labels, *state.plan[:4])  # an empty list showed nothing of the items' form
            elif len(space := state.newest.of_new_items(_unwrapped(items), state.next_id, team)):
                _check_ids(state.next_id + len(space))
                self._state = state.added(space, arguments.labels(labels, items, len(space)), team)
            return np.arange(state.next_id, self._state.next_id)

    def remove(self, ids: ArrayLike) -> None:
        """Remove items. The others keep their ids, and no id is used again."""
        with self._updating:
            gone = np.unique(arguments.item_ids(ids, self._state.next_id))
            self._state = self._state.removed(gone, Team(self._threads))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, whole or not at all, for `uncurse.load`. It has the filter if that is built."""
        container.write(Path(path), self._described(), Team(self._threads))

    def __reduce__(self) -> tuple[Any, ...]:
        function = self._metric if callable(self._metric) else None
        options = self._workers, self._processes, self._max_results, None
        return self._restored, (self._described(plain=False), function, None, options)

    @classmethod
    def _restored(cls, saved: dict[str, Any], function: Any, items: Any, options: tuple[Any, ...]) -> Self:
        index = object.__new__(cls)
        index._configure(*options)
        space = document.restore_space(saved, function, items, index._processes)
        index._metric, index._parameters = function or saved["metric"], saved["metric_params"] or {}
        index.layout, rng = Layout(**saved["layout"]), np.random.default_rng(0)
        plan = index._plan(space, saved["method"], saved["pivots"], saved["pivot_selection"], rng)
        index._state = document.restore_state(saved, space, plan)
        return index

    def _described(self, *, plain: bool = True) -> dict[str, Any]:
        return document.describe(self._whole(), self._metric, self._parameters, self.layout, plain=plain)

    def _whole(self) -> Snapshot:
        if (state := self._state).is_whole:
            return state
        with self._updating:
            self._state = state = self._state.whole(Team(self._threads))
        return state

    def _settled(self) -> Snapshot:
        """The items to search, in fewer segments if the searches since the last merge have paid for that."""
        if len((state := self._state).segments) > 1:
            self._split_calls += 1
            if (first := state.due(self._split_calls)) is not None:
                self._split_calls, merged = 0, state.merged(first, Team(self._threads))
                with self._updating:
                    self._state = state = merged if self._state is state else self._state
        return state

    def _over(self, space: Space[Any], labels: Array | None = None) -> Self:
        """An index of another space, with these options, which chooses its own method."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), _updating=ForkSafeLock())
        plan = self._state.plan._replace(method="auto", pivots=None, rng=np.random.default_rng(0))
        other._state = Snapshot.of(space, labels, plan)
        return other

    def _admit(self, queries: Any, where: ArrayLike | None) -> tuple[Snapshot, Any, int]:
        state = self._settled()
        batch = state.newest.admit(_unwrapped(queries), Team(self._threads))
        count = state.newest.size(batch)
        return (
            state if where is None else state.only(arguments.mask(where, state.next_id), count),
            batch,
            count,
        )

    def _balls(
        self, queries: Any, radius: ArrayLike, inclusive: bool, where: ArrayLike | None
    ) -> tuple[Snapshot, Any, Array]:
        state, batch, count = self._admit(queries, where)
        return (
            state,
            batch,
            arguments.thresholds(radius, "radius", count, inclusive=inclusive, signed=state.newest.signed),
        )

    def _join(self, radius: float, inclusive: bool) -> tuple[Snapshot, Array]:
        arguments.single(radius)
        state = self._whole()
        return state, arguments.thresholds(
            radius, "radius", state.size, inclusive=inclusive, signed=state.newest.signed
        )

    def _sizes(self, size: int, limit: float) -> chunks.Sizes:
        return chunks.Sizes(min(arguments.whole_number(size, "size"), self._max_results), limit)


def _check_ids(count: int) -> None:
    if count > MAX_ITEMS:
        raise ValueError(f"That makes {count:,} items, and an index has ids for {MAX_ITEMS:,}.")


def _named(found: Result, state: Snapshot, queries: Any) -> Result:
    return named(found, state.labels, arguments.labels(None, queries, len(found)))
