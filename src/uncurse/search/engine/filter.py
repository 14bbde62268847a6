"""What the index may ask of a filter."""

from typing import Protocol

from uncurse.search.engine.job import Job


class Filter(Protocol):
    def search(self, job: Job) -> None:
        """Hand the job, once, every pair of query and item that isn't proved beyond the threshold."""

    def join(self, job: Job) -> None:
        """Search where the queries are the items. A pair handed over as mutual serves both its ends."""


class KeptFilter(Filter, Protocol):
    """A filter that is built once and kept."""

    @property
    def method(self) -> str:
        """The name by which a user asks for it."""

    @property
    def nbytes(self) -> int: ...

    def describe(self) -> str: ...
