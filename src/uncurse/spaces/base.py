"""What search may ask of a space."""

import inspect
import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import FrameType
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team

QUERIES, NEW_ITEMS = "queries", "new items"


class DataWarning(UserWarning):
    """The data is usable, but probably not what was meant."""


class NotBitsError(ValueError):
    """Numbers that were all 0 or 1 are held as bits, and others have come. `Space.widened` takes them."""


class Encodings(NamedTuple):
    """The bytes of some items. Two items with the same bytes are interchangeable."""

    bytes: Array  # uint8
    offsets: Array  # item i has `bytes[offsets[i]:offsets[i + 1]]`

    @classmethod
    def of_rows(cls, rows: Array) -> "Encodings":
        """Encode each row of a contiguous array as it lies in memory."""
        return cls(rows.reshape(-1).view(np.uint8), np.arange(len(rows) + 1) * rows[:1].nbytes)

    @classmethod
    def of_runs(cls, values: Array, lengths: Array) -> "Encodings":
        """Encode consecutive runs of the values, or of their rows."""
        return cls(values.reshape(-1).view(np.uint8), np.r_[0, lengths.cumsum()] * values[:1].nbytes)


def first_invalid(distances: Array) -> int:
    """Return the place of the first NaN or negative value."""
    return int(np.argmin(distances >= 0))


def require(is_sound: Any) -> None:
    """Refuse saved data unless it meets a condition."""
    if not np.all(is_sound):
        raise ValueError("its items do not fit their description")


def warn(message: str, category: type[Warning] = DataWarning) -> None:
    """Warn, at the line that called into the package."""
    package = str(Path(__file__).parents[1])
    frame: FrameType | None = inspect.currentframe()
    level = 1
    while frame is not None and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


class Geometry(NamedTuple):
    """The promise that lets a space be pruned: up to rounding, its distances are those of a true metric."""

    rtol: float = 2.0**-30  # the relative error of a distance
    slack: float = 0.0  # and its absolute error
    squared: bool = False  # the distance is half the true metric's square
    hilbert: bool = False  # the true metric embeds in Euclidean space

    def true_metric(self, distances: Any) -> Any:
        return np.sqrt(2 * distances) if self.squared else distances

    def reported(self, lengths: Any) -> Any:
        """Turn values of the true metric back into the distances that the space reports."""
        return lengths**2 / 2 if self.squared else lengths


class QuerySlot(Protocol):
    """A batch of one query that is filled anew for each call, so that kernels can stay bound to it."""

    batch: Any

    def fill(self, values: Any) -> bool:
        """Take a lone query, or return False and leave it to `Space.admit`, which names any fault."""


class Space[Batch](ABC):
    """Items under one metric. Items and queries are both held as a `Batch`, of the space's own making."""

    family: str  # with the metric, this names the class in a saved index
    metric: str
    _settings: tuple[str, ...] = ()  # the attributes that are saved with the items
    items: Batch
    nbytes: int  # memory that the items take
    cost: float  # of one distance, in nanoseconds of a typical core: for planning only
    batch_cost: float | None = None  # and among many queries by many items, if that is less
    geometry: Geometry | None = None
    radius_slack = 0.0  # a radius that is this close to a distance is taken to equal it
    symmetric = True  # one measurement serves both orders of a pair
    opaque = False  # the distance is the user's function: every call counts, and no promise is taken on trust
    signed = False  # distances may be negative, so they are no lengths
    threaded = True  # threads may measure at once
    takes_limits = False  # `measure_within` spares work
    round_size = 1  # the fewest pairs that keep all its workers busy

    def __len__(self) -> int:
        return self.size(self.items)

    @property
    @abstractmethod
    def kind(self) -> str:
        """What the items are, and their metric, in words that follow their number."""

    @property
    def description(self) -> str:
        return f"{len(self):,} {self.kind}"

    @property
    def held_bytes(self) -> int:
        """The memory that the items take, with any copy of them that is kept only to be returned."""
        return self.nbytes

    def holding(self, items: Batch) -> Self:
        """Return a space like this one, with other items."""
        other = self._copied()
        other._hold(items)
        return other

    def _copied(self) -> Self:
        # `copy.copy` takes five times as long, which a lone `add` would feel.
        other = object.__new__(type(self))
        other.__dict__ = self.__dict__.copy()
        return other

    def subset(self, ids: Array) -> Self:
        """Return the space of these items alone, numbered in this order."""
        return self.holding(self.take(self.items, ids))

    def of_new_items(self, values: Any, first_id: int, team: Team) -> Self:
        """Make the space of a user's further items. Queries that it admits serve the earlier ones too."""
        return self.holding(self.admit(values, team, NEW_ITEMS))

    def merged(self, parts: Sequence[Self], team: Team) -> Self:
        """Return the space of all the parts' items, in order. It keeps nothing else that they held."""
        return self.holding(self.concatenated([part.items for part in parts]))

    def saved(self) -> dict[str, Any]:
        """Arrays and plain values, from which `restore` makes this space again."""
        return {name.lstrip("_"): getattr(self, name) for name in self._settings} | self._saved_items()

    def restore(self, saved: Mapping[str, Any]) -> None:
        """Take the place of the constructor. Raise ValueError unless kernels could safely read the items."""
        for name in self._settings:
            # A setting that older files lack has its default on the class.
            setattr(self, name, saved[key] if (key := name.lstrip("_")) in saved else getattr(self, name))
        self._hold(self._restored_items(saved))

    def texts(self) -> Array | None:
        """Return the items, if they are text, and so their own names."""
        return None

    def encodings(self, ids: Array | slice) -> Encodings | None:
        """Return the bytes by which to tell duplicates among these items, or None if there are none."""
        return None

    def query_slot(self, values: Any) -> QuerySlot | None:
        """Return a slot for queries like these, if they are one query in a form that a slot takes."""
        return None

    def widened(self, team: Team) -> "Space[Any]":
        """Return a space of the same items and distances that admits what raised `NotBitsError` here."""
        raise NotImplementedError

    def uses_in_place(self, array: Array) -> bool:
        """Tell whether the space reads this array's memory, rather than a copy."""
        return False

    def measure_within(self, queries: Batch, rows: Array, ids: Array, limits: Array) -> Array:
        """Measure as `measure` does, but a distance beyond its limit may come out as infinite."""
        return self.measure(queries, rows, ids)

    def flush(self) -> None:
        """Write out what a search has measured, if the space keeps that in a file."""
        return

    def describe_item(self, item: int) -> str:
        return f"item {item}"

    def describe_query(self, queries: Batch, row: int) -> str:
        return f"query {row}"

    @abstractmethod
    def originals(self) -> Any:
        """Return a copy of the items, in the form that the user gave them."""

    @abstractmethod
    def size(self, batch: Batch) -> int: ...

    @abstractmethod
    def admit(self, values: Any, team: Team, role: str = QUERIES) -> Batch:
        """Validate a user's queries, or new items, which are copied."""

    @abstractmethod
    def _hold(self, items: Batch) -> None:
        """Set the items, and all that follows from them."""

    @abstractmethod
    def concatenated(self, batches: Sequence[Batch]) -> Batch: ...

    @abstractmethod
    def _saved_items(self) -> dict[str, Any]: ...

    @abstractmethod
    def _restored_items(self, saved: Mapping[str, Any]) -> Batch: ...

    @abstractmethod
    def take(self, batch: Batch, rows: Array | slice) -> Batch: ...

    @abstractmethod
    def measure(self, queries: Batch, rows: Array, ids: Array) -> Array:
        """Return the true distance from query `rows[i]` to item `ids[i]`, for each i; both are int32.

        This has the last word in every search. It depends on the pair alone.
        """
