"""The public index: how it is made, changed and saved. Its searches are in `api`."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from uncurse import _mapped
from uncurse._native import Array
from uncurse._native.threads import ForkSafeLock, Progress, Team
from uncurse._text import plural
from uncurse.datasets.dataset import Dataset, Layout
from uncurse.search import arguments
from uncurse.search.api import promise
from uncurse.search.api.lone import LoneQueries
from uncurse.search.api.progress import reporter
from uncurse.search.api.queries import Queries
from uncurse.search.api.self_joins import SelfJoins
from uncurse.search.arguments import MAX_ITEMS, MAX_RESULTS
from uncurse.search.plan import Explanation
from uncurse.search.planning.machine import MACHINE
from uncurse.search.planning.strategy import PointSearch, Preferences
from uncurse.search.store.labels import Labels
from uncurse.search.store.lookup import Lookup
from uncurse.search.store.saving import container, document
from uncurse.search.store.snapshot import Snapshot
from uncurse.spaces.arrays import with_column_names
from uncurse.spaces.base import NEW_ITEMS, NotBitsError, Space
from uncurse.spaces.custom.laws import vet
from uncurse.spaces.inputs import bare, unwrapped
from uncurse.spaces.registry import make_space
from uncurse.spaces.transforms.transform import Transform


class Index(Queries, SelfJoins):
    """Nearest-neighbour search, exact unless a `recall` is asked for. Items are numbered from 0.

    Exact answers are those of a float64 scan, ordered by (distance, id), whatever the method, the batch and
    the number of threads. Any number of threads may search one index at once, and while it is updated:
    each search sees the items as they were before an update, or as they are after it.

    Args:
        data: The items: rows of numbers (an array, a tensor, a data frame, a stack of images, a sparse
            matrix or an AnnData), strings, sets, `Bits`, or what `read` gives. The index keeps its own
            copy of all but a read-only `numpy.memmap`.
        metric: A name, such as "euclidean", "cosine", "levenshtein" or "jaccard"; by default the usual one
            for the data. Or a `Metric`, for any objects; or a bare function of two items, which promises
            nothing and so is scanned.
        method: "auto" scans until the queries asked would have paid for the best filter. "scan" keeps
            none. "codes", "tree", "postings", "pivots" and "simplex" build that filter now.
        workers: Threads for each call; -1 means every core that this process may use.
        metric_params: Keyword arguments of the metric, such as {"p": 3} for "minkowski".
        treatment: What `treat` or `compression` returned. The data, the queries and added items are then
            given raw, and compared as it transforms them, by its metric. It is saved with the index.
        labels: A name for each item, which results show. By default a pandas frame's own index.
        pivots: How many pivots, or their ids. By default, as many as measurably pay.
        pivot_selection: "incremental", "farthest" (farthest-first) or "random".
        processes: Processes that call a Python metric; -1 means one for every core.
        max_results: The most entries that one answer may have, at 16 bytes each.
        progress: True for a bar on a terminal, False for none, or a function to call, from any thread, with
            an activity's name and the share of it that is done. By default, slow work under your own
            metric shows a bar, as does the slow build of a graph.
        rng: Seed or generator for the samples that tune the filter. It never affects exact answers.

    Raises:
        ValueError: The data holds NaN or is otherwise unfit for the metric, or an option is unknown.
        TypeError: The data is of a kind that the metric does not compare.
        NotAMetricError: A `Metric` breaks one of its laws on a sample of the items.

    Example:
        >>> import uncurse
        >>> index = uncurse.Index([[1, 0], [0, 1], [1, 1]], metric="cosine", labels=["x", "y", "both"])
        >>> index.labels[index.knn([2, 1], k=2).indices].tolist()
        [['both', 'x']]
    """

    def __init__(
        self,
        data: Any,
        metric: str | Callable[..., Any] | None = None,
        method: str = "auto",
        workers: int = -1,
        *,
        metric_params: Mapping[str, Any] | None = None,
        treatment: Any = None,
        labels: Any = None,
        pivots: int | Sequence[int] | Array | None = None,
        pivot_selection: str = "incremental",
        processes: int = 1,
        max_results: int = MAX_RESULTS,
        progress: Progress | bool | None = None,
        rng: int | np.random.Generator | None = 0,
    ) -> None:
        self._configure(workers, processes, max_results, progress)
        data = unwrapped(data)
        self.layout = data.layout if isinstance(data, Dataset) else Layout()
        self._metric = data.metric if metric is None and isinstance(data, Dataset) else metric
        self._parameters, self._treatment = dict(metric_params or {}), _transform_of(treatment, metric)
        if self._treatment is not None:
            self._metric = metric or self._treatment.metric
        self._start(data, labels, method, pivots, pivot_selection, np.random.default_rng(rng))

    def _configure(
        self, workers: int, processes: int, max_results: int, progress: Progress | bool | None
    ) -> None:
        self._threads = arguments.thread_count(workers, "workers")
        self._processes = arguments.core_count(processes, "processes")
        self._max_results, self._progress = arguments.whole_number(max_results, "max_results"), progress
        self._watch = None
        self._forget()

    def _forget(self) -> None:
        """Drop all that was derived from the items."""
        self._updating, self._lone = ForkSafeLock(), LoneQueries(self._max_results)
        self._lookup: Lookup | None = None
        self._overhead = 0.0

    def _start(self, data: Any, labels: Any, *choices: Any, insist: bool = False) -> None:
        watch = _mapped.watch_of(bare(data))
        space = make_space(
            self._treated(data, "data"), self._metric, self._parameters, Team(self._threads), self._processes
        )
        _check_ids(len(space))
        preferences = self._preferences(space, *choices)
        state = Snapshot.of(space, preferences, Labels.of(data, len(space), labels, insist=insist))
        state.segments[0].planner.check()
        if space.opaque and preferences.method != "scan":
            vet(space, preferences.rng)
        if preferences.asked:
            state.segments[0].planner.prepare()
        self._state, self._lookup = state, None
        self._lone.forget()
        self._watch = watch if watch is not None and space.uses_in_place(bare(data)) else None

    def _preferences(
        self, space: Space[Any], method: str, pivots: Any, selection: str, rng: np.random.Generator
    ) -> Preferences:
        threads = self._threads if space.threaded else 1
        # Not a method: planners keep it, and a cycle would delay freeing the data.
        new_team = partial(_new_team, threads, self._progress, space.opaque)
        return Preferences(
            method, pivots, selection, rng, threads, new_team, partial(_searcher_of, self._threads)
        )

    def __len__(self) -> int:
        return self._state.size

    def __contains__(self, label: Any) -> bool:
        """Tell whether some item has this label. Items without labels go by their ids."""
        with self._updating:
            return label in self._labels_lookup()

    def __repr__(self) -> str:
        return f"Index({len(self):,} {self._state.newest.kind})"

    @property
    def ids(self) -> Array:
        """The ids of the items that the index holds, ascending."""
        return self._state.ids()

    @property
    def next_id(self) -> int:
        """The id that the next item will get, and so the length of a mask."""
        return self._state.next_id

    @property
    def labels(self) -> Array | None:
        """The label of each id, as a read-only array; or None if the items have no labels."""
        return self._state.labels.values

    def ids_of(self, labels: Any) -> Array:
        """Find the ids of the items with these labels.

        Args:
            labels: Labels as results show them, or one label. Items without labels go by their ids.

        Returns:
            An int64 array with an id for each label.

        Raises:
            ValueError: No item has one of the labels, or several do. The first is a KeyError too.

        Example:
            >>> import uncurse
            >>> uncurse.Index([1.5, 2.5], labels=["a", "b"]).ids_of(["b", "a"])
            array([1, 0])
        """
        with self._updating:
            return self._labels_lookup().ids_of(labels, are_unique=True)

    def items(self, ids: ArrayLike) -> Any:
        """Return a copy of some items, in the form that they were given, or as a `treatment` made them.

        Args:
            ids: A list of ids, or one id. For dense rows it may have any shape, as `hits.indices` has.

        Returns:
            An array for dense rows, with the items' own axes after those of `ids`; a CSR array for sparse
            rows; `Bits`; or a list of strings, sets or objects. Under "jaccard" a row only says which
            members it has.

        Raises:
            ValueError: An id is not that of an item, or its item has been removed.

        Example:
            >>> import uncurse
            >>> index = uncurse.Index(["ash", "beech", "birch"])
            >>> index.items(index.knn("perch", k=2).indices[0])
            ['beech', 'birch']
        """
        # A row of a matrix gains the distances to later items only as they merge.
        state = self._whole() if self._state.newest.family == "matrix" else self._settled()
        if np.asarray(ids := unwrapped(ids)).dtype.kind in "STU" and np.size(ids):
            raise TypeError("items takes ids, and these are labels. Pass index.ids_of(labels).")
        shape = np.shape(ids) if np.ndim(ids) > 1 else None
        own = arguments.item_ids(ids if shape is None else np.ravel(ids), state.next_id)
        found = self._checked(state.items(own, Team(self._threads)).originals())
        return found.reshape(*shape, *found.shape[1:]) if shape and isinstance(found, np.ndarray) else found

    def prepare(self, *, recall: float = 1, k: int = 10) -> Self:
        """Build the filter now, over all the items, so that no query pays for it.

        Args:
            recall: The recall that queries will ask for. Below 1, a graph is built and calibrated instead
                of the exact filter, wherever that is quicker.
            k: The number of neighbours to calibrate for. Any other is calibrated once queries pay for it.

        Returns:
            The index itself.

        Raises:
            NotAMetricError: A `Metric` breaks one of its laws on the distances to the pivots.

        Example:
            >>> import numpy as np, uncurse
            >>> uncurse.Index(np.arange(200).reshape(100, 2)).prepare().explain().method
            'tree'
        """
        recall, k, whole = arguments.recall(recall), arguments.whole_number(k, "k"), self._whole()
        if recall < 1 and whole.size:
            promise.prepare(whole, k, recall)
        else:
            whole.segments[0].planner.prepare()
        return self._checked(self)

    def explain(self) -> Explanation:
        """Say which filter the index holds, why, and how much memory it takes.

        A result's `plan` says what ran for that call.

        Returns:
            An `Explanation`, which prints in words.

        Example:
            >>> import uncurse
            >>> uncurse.Index(["ash", "beech"]).explain().reason
            'too few items for a filter to pay.'
        """
        state = self._state
        first, *later = told = [segment.explain() for segment in state.segments]
        newer = zip(state.segments[1:], later, strict=True)
        return replace(
            first,
            items=f"{state.size:,} {state.segments[0].space.kind}",
            details=first.details
            + "".join(f"; {plural(segment.size, 'newer item')} by {each.method}" for segment, each in newer),
            data_bytes=sum(each.data_bytes for each in told),
            index_bytes=sum(each.index_bytes for each in told),
        )

    def add(self, items: Any, *, labels: Any = None, replace: bool = False) -> Array:
        """Add items. If any is refused, nothing changes.

        Args:
            items: Items of the same kind as the data, given as queries are.
            labels: A name for each. By default a pandas frame's own index, or else the new ids.
            replace: Whether an item that has one of these labels is removed, in the same update.

        Returns:
            The ids of the new items. No id is ever used twice.

        Raises:
            ValueError: An item is not valid; or the labels so far are unique, and one would be repeated.

        Example:
            >>> import uncurse
            >>> index = uncurse.Index([1.0, 2.0], labels=["a", "b"])
            >>> index.add([7.0], labels=["a"], replace=True), index.ids
            (array([2]), array([1, 2]))
        """
        items = unwrapped(items)
        with self._updating:
            state, team = self._checked(self._state), Team(self._threads)
            if state.next_id == 0 and getattr(state.newest, "item_shape", ()) == ():
                # An empty list showed nothing of the items' form.
                self._start(items, labels, *state.preferences[:4], insist=replace)
                return self.ids
            _mapped.watch_of(bare(rows := with_column_names(items)))
            rows = self._treated(rows, NEW_ITEMS)
            try:
                space = state.newest.of_new_items(rows, state.next_id, team)
            except NotBitsError:
                state = state.widened(team)
                space = state.newest.of_new_items(rows, state.next_id, team)
            ids = np.arange(state.next_id, state.next_id + len(space))
            if len(ids):
                _check_ids(state.next_id + len(ids))
                names = Labels.of(items, len(ids), labels, insist=replace)
                self._add(state, space, names, ids, replace, team)
            return ids

    def _add(
        self, state: Snapshot, space: Space[Any], labels: Labels, ids: Array, replace: bool, team: Team
    ) -> None:
        if labels.names is None and replace:
            raise ValueError("replace=True goes by label, and the new items have none. Pass labels=.")
        if labels.names is None and state.labels.names is None:  # ids are never repeated
            self._lookup = None
            self._publish(state.added(space, labels, team))
            return
        names, lookup = ids if labels.values is None else labels.values, self._labels_lookup()
        gone = lookup.displaced_by(names, replace=replace)
        grown = state.added(space, labels, team)
        self._commit(grown.removed(gone, team) if len(gone) else grown, gone, ids)

    def remove(self, items: Any = None, /, *, ids: ArrayLike | None = None, labels: Any = None) -> None:
        """Remove items. The others keep their ids, and no id is used again.

        Args:
            items: Ids or labels, where it is plain which they are: whole numbers are ids, and anything else
                is labels. If the labels are numbers other than the ids, say `ids=` or `labels=` instead.
            ids: The ids of the items to remove.
            labels: Their labels, as results show them. Every item with such a label is removed.

        Raises:
            ValueError: An id or a label is not that of an item, or numbers could be either.
            TypeError: Not exactly one of the three is given.

        Example:
            >>> import uncurse
            >>> index = uncurse.Index([1.0, 2.0, 3.0], labels=[30, 20, 10])
            >>> index.remove(labels=[10]), index.remove(ids=[0]), index.ids
            (None, None, array([1]))
        """
        if (items is None) + (ids is None) + (labels is None) != 2:
            raise TypeError("remove takes the items in one way: by position, as ids= or as labels=.")
        with self._updating:
            state = self._checked(self._state)
            if items is not None:
                ids, labels = state.labels.ids_or_labels(unwrapped(items))
            gone = (
                arguments.item_ids(ids, state.next_id)
                if labels is None
                else self._labels_lookup().ids_of(labels, are_unique=False)
            )
            gone = np.unique(gone)
            self._commit(state.removed(gone, Team(self._threads)), gone, gone[:0])

    def _labels_lookup(self) -> Lookup:
        if self._lookup is None:
            ids, names = self.ids, self.labels
            self._lookup = Lookup(ids if names is None else names[ids], ids)
        return self._lookup

    def _commit(self, state: Snapshot, removed: Array, added: Array) -> None:
        # After an interruption here, the lookup is made anew.
        lookup, self._lookup = self._lookup, None
        self._publish(state)
        if lookup is not None:
            names = state.labels.values
            lookup.remove(removed if names is None else names[removed], removed)
            lookup.add(added if names is None else names[added], added)
            self._lookup = lookup

    def _publish(self, state: Snapshot) -> Snapshot:
        """Make these the items that searches see. The caller holds the lock."""
        if state.segments[0].planner is not self._state.segments[0].planner:
            self._lone.forget()
        self._state, self._overhead = state, 0
        return state

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the index to one file, whole or not at all, with its filter if that is built.

        Args:
            path: Any name. A file that is there already is replaced only once the new one is whole.

        Raises:
            TypeError: A label is of a type that can't be read back without running code.
            OSError: The file can't be written.

        Example:
            >>> import uncurse
            >>> uncurse.Index(["ash", "beech"]).save("trees.uncurse")
            >>> len(uncurse.load("trees.uncurse"))
            2
        """
        container.write(Path(path), self._described(), lambda: self._checked(None))

    def __reduce__(self) -> tuple[Any, ...]:
        function = self._metric if callable(self._metric) else None
        options = self._threads, self._processes, self._max_results, None
        return self._restored, (self._described(plain=False), function, None, options)

    @classmethod
    def _restored(cls, saved: dict[str, Any], function: Any, items: Any, options: tuple[Any, ...]) -> Self:
        index = object.__new__(cls)
        index._configure(*options)
        space = document.restore_space(saved, function, items, index._processes)
        index._metric, index._parameters = function or saved["metric"], saved["metric_params"] or {}
        index._treatment = document.restore_treatment(saved)
        index.layout, rng = Layout(**saved["layout"]), np.random.default_rng(0)
        preferences = index._preferences(
            space, saved["method"], saved["pivots"], saved["pivot_selection"], rng
        )
        index._state, index._watch = document.restore_state(saved, space, preferences), saved.get("watch")
        return index

    def _described(self, *, plain: bool = True) -> dict[str, Any]:
        described = document.describe(self._whole(), self._metric, self._parameters, self.layout, plain=plain)
        return described | {"treatment": None if self._treatment is None else self._treatment.saved()}

    def _whole(self) -> Snapshot:
        if (state := self._checked(self._state)).is_whole:
            return state
        with self._updating:
            if not (state := self._state).is_whole:
                state = self._publish(state.merged(0, Team(self._threads)))
        return state

    def _settled(self, *, is_lone: bool = False, is_approximate: bool = False) -> Snapshot:
        """Return the items to search, in fewer segments if recent searches have paid for merging them."""
        if self._watch is not None:
            self._watch.check()
        if len((state := self._state).segments) > 1:
            self._overhead += MACHINE.lone_call if is_lone else MACHINE.call
            if is_approximate:  # the later segments are searched exactly
                self._overhead += sum(each.approximator.pass_cost for each in state.segments[1:])
            if self._overhead >= MACHINE.call and (first := state.worth_merging(self._overhead)) is not None:
                self._overhead, merged = 0, state.merged(first, Team(self._threads))
                with self._updating:
                    state = self._publish(merged) if self._state is state else self._state
        return state

    def _over(self, space: Space[Any], labels: Labels | None = None) -> Self:
        """Return an index of another space, with these options, which chooses its own method."""
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        other._forget()
        preferences = self._state.preferences._replace(
            method="auto", pivots=None, rng=np.random.default_rng(0)
        )
        other._state = Snapshot.of(space, preferences, labels)
        return other


def _new_team(
    threads: int, progress: Progress | bool | None, is_opaque: bool, activity: str, may_be_slow: bool = False
) -> Team:
    return Team(threads, reporter(progress, may_be_slow=is_opaque or may_be_slow), activity)


def _searcher_of(threads: int, points: Array) -> PointSearch:
    index = Index(points, workers=threads, max_results=2**62, progress=False)

    def nearest(queries: Array, k: int, allowed: Array) -> tuple[Array, Array]:
        found = index.knn(queries, k, where=allowed if len(allowed) else None)
        return found.indices, found.distances

    return nearest


def _transform_of(treatment: Any, metric: Any) -> Transform | None:
    transform = getattr(treatment, "_transform", None)
    if treatment is not None and not isinstance(transform, Transform):
        raise TypeError(
            f"treatment must be a result of treat or compression, not a {type(treatment).__name__}."
        )
    if hasattr(metric, "_transform"):
        raise TypeError("That is a treatment, and no metric. Pass it as treatment=.")
    return transform


def _check_ids(count: int) -> None:
    if count > MAX_ITEMS:
        raise ValueError(f"That makes {count:,} items, and an index has ids for {MAX_ITEMS:,}.")
