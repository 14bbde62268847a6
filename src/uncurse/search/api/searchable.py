"""What the public searches need of an `Index`, and share."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any

from uncurse import _mapped
from uncurse._native.threads import Team
from uncurse.search import arguments
from uncurse.search.api import chunks
from uncurse.search.api.lone import LoneQueries
from uncurse.search.store.snapshot import Snapshot
from uncurse.spaces.inputs import bare
from uncurse.spaces.transforms.transform import Transform


class Searchable(ABC):
    _threads: int
    _max_results: int
    _watch: _mapped.Watch | None  # on the file that holds the items, if they are mapped
    _lone: LoneQueries
    _treatment: Transform | None  # what users' rows pass through first
    _overhead: float  # the nanoseconds that searches have lost on each extra segment since the last update

    @abstractmethod
    def _settled(self, *, is_lone: bool = False, is_approximate: bool = False) -> Snapshot:
        """Return the items to search."""

    @abstractmethod
    def _whole(self) -> Snapshot:
        """Return the items in one segment, with nothing masked."""

    def _treated(self, values: Any, role: str) -> Any:
        return values if self._treatment is None else self._treatment.apply(values, Team(self._threads), role)

    def _sizes(self, size: int, limit: float) -> chunks.Sizes:
        return chunks.Sizes(min(arguments.whole_number(size, "size"), self._max_results), limit)

    def _checked[Answer](self, answer: Answer) -> Answer:
        """Return an answer, unless the file that holds the items has changed."""
        if self._watch is not None:
            self._watch.check()
        return answer

    def _watched[Answer](self, pieces: Iterable[Answer], queries: Any = None) -> Iterator[Answer]:
        """Check the files of the items and of the queries, before and after each piece is made."""

        def check() -> None:
            self._checked(_mapped.watch_of(bare(queries)))

        check()
        for piece in pieces:
            check()
            yield piece
            check()
