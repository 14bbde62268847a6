"""What search may ask of a space."""

import inspect
import warnings
from abc import ABC, abstractmethod
from pathlib import Path
from types import FrameType
from typing import Any, Generic, TypeVar

from uncurse._native import Array
from uncurse._native.threads import Team

Batch = TypeVar("Batch")


class DataWarning(UserWarning):
    """The data is usable, but probably not what was meant."""


def warn_about_data(message: str) -> None:
    """Warn, at the line that called into the package."""
    package = str(Path(__file__).parents[1])
    frame: FrameType | None = inspect.currentframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, DataWarning, stacklevel=level)


class Space(ABC, Generic[Batch]):
    """Items under one metric. Items and queries are both held as a `Batch`, of the space's own making."""

    items: Batch
    description: str  # the items and the metric, in words
    nbytes: int  # memory that the items take
    cost: float  # of one distance, in nanoseconds of a typical core: for planning only

    def __len__(self) -> int:
        return self.size(self.items)

    @abstractmethod
    def size(self, batch: Batch) -> int: ...

    @abstractmethod
    def admit(self, queries: Any, team: Team) -> Batch:
        """Validate a user's queries."""

    @abstractmethod
    def take(self, batch: Batch, rows: Array | slice) -> Batch: ...

    @abstractmethod
    def measure(self, queries: Batch, rows: Array, ids: Array) -> Array:
        """The true distance from query `rows[i]` to item `ids[i]`, for each i; both are int32.

        This has the last word in every search. It depends on the pair alone, and not on its order.
        """
