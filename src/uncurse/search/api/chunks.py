"""Answers in consecutive pieces of a bounded size, however large they are in all."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from uncurse._native import Array
from uncurse.search.api import searching
from uncurse.search.api.limits import check_size
from uncurse.search.engine.collectors import Within
from uncurse.search.results import Matches, Neighbors, Pairs, ResultTooLargeError
from uncurse.search.store.segments import Snapshot

SIZE = 10_000_000
_COUNTED_AT_ONCE = 4096
Result = TypeVar("Result")


class Sizes(NamedTuple):
    piece: int
    total: float = np.inf

    def check(self, entries: float, qualifier: str = "") -> None:
        check_size(entries, self.total, "Ask for less", qualifier)

    def runs(self, rows: int, k: int) -> list[slice]:
        self.check(rows * k)
        step = max(self.piece // max(k, 1), 1)
        return [slice(start, min(start + step, rows)) for start in range(0, max(rows, 1), step)]

    def at_once(self, search: Callable[[int], Result]) -> Result | None:
        """The whole answer, if it is one piece. That is the quicker way, and it gives up early."""
        try:
            return search(self.piece)
        except ResultTooLargeError as error:
            self.check(error.entries, "at least ")
            return None


def neighbors(state: Snapshot, batch: Any, k: int, sizes: Sizes) -> Iterator[Neighbors]:
    for run in sizes.runs(state.newest.size(batch), k):
        found = searching.neighbors(state, state.newest.take(batch, run), k)
        yield replace(found, query_ids=run.start + found.query_ids)


def graph(whole: Snapshot, k: int, sizes: Sizes) -> Iterator[Neighbors]:
    for run in (runs := sizes.runs(whole.size, k)):
        yield searching.graph(whole, k, np.arange(run.start, run.stop) if len(runs) > 1 else None)


def matches(state: Snapshot, batch: Any, thresholds: Array, sizes: Sizes) -> Iterator[tuple[int, Matches]]:
    found = sizes.at_once(lambda limit: searching.matches(state, batch, thresholds, limit))
    yield from _counted(state, batch, thresholds, sizes) if found is None else [(0, found)]


def pairs(whole: Snapshot, thresholds: Array, sizes: Sizes) -> Iterator[Pairs]:
    if (at_once := sizes.at_once(lambda limit: searching.pairs(whole, thresholds, limit))) is not None:
        yield at_once
        return
    space, ids, total = whole.newest, whole.ids(), 0
    for first, found in _counted(whole, space.take(space.items, slice(None)), thresholds, Sizes(sizes.piece)):
        left = ids[first : first + len(found)].repeat(np.diff(found.offsets))
        later = np.flatnonzero(found.indices > left)
        sizes.check(total := total + len(later), "at least ")
        later = later[np.argsort(left[later] * whole.next_id + found.indices[later])]
        yield Pairs(
            left[later],
            found.indices[later],
            found.distances[later],
            int(found.evaluations.sum()),
            whole.next_id,
        )


def _counted(state: Snapshot, batch: Any, thresholds: Array, sizes: Sizes) -> Iterator[tuple[int, Matches]]:
    take, total = state.newest.take, 0
    for first in range(0, len(thresholds), _COUNTED_AT_ONCE):
        counted = slice(first, first + _COUNTED_AT_ONCE)
        totals, done = np.cumsum(searching.count(state, take(batch, counted), thresholds[counted])), 0
        sizes.check(total := total + int(totals[-1]), "at least ")
        while done < len(totals):
            room = sizes.piece + (totals[done - 1] if done else 0)
            end = max(int(np.searchsorted(totals, room, side="right")), done + 1)
            piece = slice(first + done, first + end)
            collector = Within(thresholds[piece], lambda entries: None)
            yield piece.start, collector.matches(searching.collect(state, take(batch, piece), collector))
            done = end
