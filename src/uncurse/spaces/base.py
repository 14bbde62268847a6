"""What search may ask of a space."""

import inspect
import warnings
from abc import ABC, abstractmethod
from pathlib import Path
from types import FrameType
from typing import Any, Generic, NamedTuple, TypeVar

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


class Gauge(NamedTuple):
    """How a metric bounds the Euclidean distance e between coordinates.

    With d the distance as `measure` rounds it, (d + slack)·(1 + 2⁻²⁴) is at least e, or e²/2 if `squared`.
    """

    squared: bool
    slack: float


class EuclideanSpace(Space[Batch]):
    """A space that guarantees coordinates whose Euclidean distance bounds its metric."""

    width: int
    gauge: Gauge

    @abstractmethod
    def coordinates(self, batch: Batch, rows: Array) -> Array:
        """The float64 coordinates of some rows."""

    @abstractmethod
    def framed(self, batch: Batch, rows: Array, origin: Array, scale: float, out: Array) -> Array:
        """Write (coordinates − origin)·scale, clipped to ±`FRAME_LIMIT`, to float32 `out`.

        Returns the squared length of each row, before its rounding to float32.
        """


# Clipping brings no two points further apart, so bounds survive it, and float32 squares can't overflow.
FRAME_LIMIT = 2.0**40
