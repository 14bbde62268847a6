"""Answers in consecutive pieces of a bounded size, however large they are in all."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse.search.api import joins, promise, searching
from uncurse.search.api.limits import check_size
from uncurse.search.planning.request import Request
from uncurse.search.results import Matches, Neighbors, Pairs, ResultTooLargeError
from uncurse.search.store.snapshot import Snapshot

SIZE = 10_000_000
_COUNTED_AT_ONCE = 4096


class Sizes(NamedTuple):
    piece: int
    total: float = np.inf

    def check(self, entries: float, qualifier: str = "") -> None:
        check_size(entries, self.total, "Ask for less", qualifier)

    def runs(self, rows: int, k: int) -> list[slice]:
        self.check(rows * k)
        step = max(self.piece // max(k, 1), 1)
        return [slice(start, min(start + step, rows)) for start in range(0, max(rows, 1), step)]

    def at_once[Result](self, search: Callable[[int], Result]) -> Result | None:
        """Return the whole answer, if it is one piece. That is the quicker way, and it gives up early."""
        try:
            return search(self.piece)
        except ResultTooLargeError as error:
            self.check(error.entries, "at least ")
            return None


def neighbors(state: Snapshot, request: Request, sizes: Sizes) -> Iterator[Neighbors]:
    for run in sizes.runs(request.size, request.k or 0):
        found = promise.neighbors(state, request.part(state.newest, run))
        yield replace(found, query_ids=run.start + found.query_ids)


def graph(
    rows: int, k: int, sizes: Sizes, graph_of: Callable[[Array | None], Neighbors]
) -> Iterator[Neighbors]:
    """`graph_of` gives the rows of the items at some places, or of all."""
    for run in (runs := sizes.runs(rows, k)):
        yield graph_of(np.arange(run.start, run.stop) if len(runs) > 1 else None)


def matches(state: Snapshot, request: Request, sizes: Sizes) -> Iterator[tuple[int, Matches]]:
    found = sizes.at_once(lambda limit: promise.matches(state, request._replace(limit=limit)))
    yield from _counted(state, request, sizes) if found is None else [(0, found)]


def pairs(whole: Snapshot, threshold: float, sizes: Sizes, recall: float) -> Iterator[Pairs]:
    if (at_once := sizes.at_once(lambda limit: joins.pairs(whole, threshold, limit, recall))) is not None:
        yield at_once
        return
    ids, total = whole.ids(), 0
    request = Request.join("range", whole.newest, threshold, recall=recall)
    for first, found in _counted(whole, request, Sizes(sizes.piece)):
        left = ids[first : first + len(found)].repeat(np.diff(found.offsets))
        later = np.flatnonzero(found.indices > left)
        sizes.check(total := total + len(later), "at least ")
        later = later[np.argsort(left[later] * whole.next_id + found.indices[later])]
        columns = left[later], found.indices[later], found.distances[later]
        yield Pairs(
            *columns, int(found.evaluations.sum()), whole.next_id, plan=found.plan, recall=found.recall
        )


def _counted(state: Snapshot, request: Request, sizes: Sizes) -> Iterator[tuple[int, Matches]]:
    """Count the matches first, to cut the queries into pieces that each have few enough."""
    space, total, request = state.newest, 0, request._replace(limit=np.inf)
    for first in range(0, request.size, _COUNTED_AT_ONCE):
        counted = request.part(space, slice(first, first + _COUNTED_AT_ONCE))
        totals, done = np.cumsum(searching.count(state, counted._replace(kind="count"))), 0
        sizes.check(total := total + int(totals[-1]), "at least ")
        while done < len(totals):
            room = sizes.piece + (totals[done - 1] if done else 0)
            end = max(int(np.searchsorted(totals, room, side="right")), done + 1)
            yield first + done, promise.matches(state, counted.part(space, slice(done, end)))
            done = end
