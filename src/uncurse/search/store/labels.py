"""What items are called, besides their ids: their labels, and the index of the frame that they came in."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sized
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Number
from typing import Any, Literal

import numpy as np

from uncurse._native import Array
from uncurse.datasets.dataset import Dataset
from uncurse.search import arguments

_BY_POSITION = "Pass its .to_numpy() to go by position"


@dataclass(frozen=True, slots=True)
class Column:
    """A value for each id. Longer columns share its buffer, so appending costs only what is appended."""

    buffer: Array
    length: int

    @classmethod
    def of(cls, values: Array) -> Column:
        return cls(values, len(values))

    @property
    def values(self) -> Array:
        (view := self.buffer[: self.length]).setflags(write=False)
        return view

    def extended(self, new: Array) -> Column:
        buffer, length = self.buffer, self.length + len(new)
        if buffer.dtype.kind != new.dtype.kind or not np.can_cast(new.dtype, buffer.dtype):
            buffer, new = as_objects(buffer), as_objects(new)
        if length > len(buffer):
            buffer = np.concatenate([buffer[: self.length], np.zeros(length // 2 + len(new), buffer.dtype)])
        buffer[self.length : length] = new
        return Column(buffer, length)


@dataclass(frozen=True)
class Labels:
    """The names of so many items or queries."""

    count: int
    names: Column | None = None  # what results show; None for the ids
    # The pandas index of the rows, if they had one: it is often the same as the ids, or as the names.
    frame_index: Column | Literal["ids", "labels"] | None = None
    former: tuple[Array, int] | None = None  # if they were numbered anew: their ids before, among so many

    @classmethod
    def of(cls, data: Any, count: int, given: Any = None, *, insist: bool = False) -> Labels:
        """Take the given labels; or else those of a `Dataset`, or a pandas index.

        An index that only numbers the rows names nothing, unless the caller `insist`s on names.
        """
        index = pandas_index(data)
        if index is not None and len(index) != count:  # one row of a frame has its columns as its index
            index = [data.name] if insist and getattr(data, "name", None) is not None else None
        if given is None and isinstance(data, Dataset):
            given = data.labels
        if given is None and index is None:
            return cls(count)
        index = pandas_index(given) if index is None else index
        rows: Column | Literal["ids"] | None = None
        if index is not None:
            is_numbering = is_row_numbers(index) and not (insist and given is None)
            rows = "ids" if is_numbering else Column.of(one_each(index, "labels", count))
        if given is None:
            return cls(count, rows, "labels") if isinstance(rows, Column) else cls(count, None, rows)
        given = [given] if count == 1 and is_lone(given) else given
        return cls(count, Column.of(cls(count, None, rows).one_each(given, "labels")), rows)

    @cached_property
    def values(self) -> Array | None:
        """The label of each id, or None if items go by their ids."""
        return None if self.names is None else self.names.values

    @cached_property
    def has_other_numbers(self) -> bool:
        """Tell whether some label is a number other than its item's id, so a number could mean either."""
        return _has_other_numbers(self.values, 0)

    def extended(self, new: Labels) -> Labels:
        """Append the names of further items. An item without one goes by its id."""
        count, frame_index = self.count + new.count, self.frame_index
        if isinstance(frame_index, Column) or frame_index == "ids":
            theirs = new.names if new.frame_index == "labels" else new.frame_index
            frame_index = self._joined(frame_index, theirs, count) or "ids"
        longer = Labels(count, self._joined(self.names, new.names, count), frame_index)
        if (known := vars(self).get("has_other_numbers")) is not None:
            vars(longer)["has_other_numbers"] = known or _has_other_numbers(new.values, self.count)
        return longer

    def _joined(self, own: Column | str | None, new: Column | str | None, count: int) -> Column | None:
        if not (isinstance(own, Column) or isinstance(new, Column)):
            return None
        own = own if isinstance(own, Column) else Column.of(np.arange(self.count))
        return own.extended(new.values if isinstance(new, Column) else np.arange(self.count, count))

    def ids_or_labels(self, items: Any) -> tuple[Any, Any]:
        """Tell whether some items are given by id or by label, and return them in that place of a pair."""
        listed = [items] if is_lone(items) else items if hasattr(items, "dtype") else list(items)
        kinds = {np.asarray(listed).dtype.type} if hasattr(listed, "dtype") else set(map(type, listed))
        kinds = set(map(type, np.ravel(listed))) if kinds == {np.object_} else kinds
        if self.names is not None and not all(issubclass(kind, Integral | np.bool_) for kind in kinds):
            return None, items
        if len(np.atleast_1d(listed)) and self.has_other_numbers:
            raise ValueError(
                "The items' labels are numbers other than their ids, so these could be either. "
                "Pass labels= for what to_frame() shows, or ids= for what .indices holds."
            )
        return np.atleast_1d(listed).tolist() if self.names is not None else items, None

    def of_some(self, ids: Array) -> Labels:
        """Return the names of these items, numbered anew. Their former ids become their labels."""
        frame_index = self.frame_index
        if frame_index not in (None, "labels"):
            frame_index = Column.of(frame_index.values[ids] if isinstance(frame_index, Column) else ids)
        names = Column.of(ids if self.values is None else self.values[ids])
        return Labels(len(ids), names, frame_index, (ids, self.count))

    def one_each(self, values: Any, name: str) -> Array:
        """Copy a column that has a value for each item. A pandas Series is aligned by label."""
        rows = self.rows_in(values, name, np.arange(self.count)) if pandas_index(values) is not None else None
        if rows is None and self.former and isinstance(values, Sized) and len(values) == self.former[1]:
            return one_each(values, name, self.former[1])[self.former[0]]  # by id, removed items included
        return one_each(values if rows is None else values.iloc[rows], name, self.count)

    def of_each(self, values: Any, name: str, ids: Array) -> Array:
        """Return the values of these items, from a column by id. A pandas Series is aligned by label."""
        if pandas_index(values) is None or (rows := self.rows_in(values, name, ids)) is None:
            return one_each(values, name, self.count)[ids]
        return one_each(values.iloc[rows], name, len(ids))

    def mask(self, where: Any, held: Callable[[], Array]) -> Array:
        """Copy a boolean for each id. A pandas Series is aligned by label, for the ids that `held` gives."""
        if pandas_index(where) is None or (rows := self.rows_in(where, "where", ids := held())) is None:
            return arguments.mask(where, self.count)
        allowed = np.zeros(self.count, bool)
        allowed[ids] = arguments.mask(np.asarray(where)[rows], len(ids))
        return allowed

    def rows_in(self, series: Any, name: str, ids: Array) -> Array | None:
        """Find the row of each of these items in a pandas Series, or return None if it goes by position."""
        index, keys = series.index, [] if self.values is None else [self.values]
        if self.frame_index not in (None, "labels"):
            own = self.frame_index.values if isinstance(self.frame_index, Column) else np.arange(self.count)
            if index.name is None and _is_same(index, own):
                return None
            keys.append(own)
        readings = [rows for own in keys if (rows := _find(index, own, ids)) is not None]
        if self.frame_index is None and len(index) == self.count:
            # The data had no index, so its rows may be those of the frame that the Series is from.
            if not keys and (by_id := _find(index, np.arange(self.count), ids)) is not None:
                readings = [by_id, ids]
            elif readings and type(index).__name__ == "RangeIndex":
                readings.append(ids)
            elif not keys or not index.isin(keys[0]).any():
                return None
        if any(not np.array_equal(rows, readings[0]) for rows in readings[1:]):
            meant = "ids" if self.names is None else "labels"
            raise ValueError(
                f"{name} is a Series whose index could mean the items' {meant}, "
                f"or the rows of a frame, in another order. {_BY_POSITION}, after a .loc[...] to order it."
            )
        if readings or is_row_numbers(index):
            return readings[0] if readings else None
        raise ValueError(
            f"{name} is a Series that {_mismatch(index, keys[-1][ids] if keys else ids)}. {_BY_POSITION}."
        )


def pandas_index(values: Any) -> Any:
    """Return the index of a pandas Series or frame, and None for anything else."""
    return values.index if hasattr(values, "iloc") else None


def is_row_numbers(index: Any) -> bool:
    return np.asarray(index[:1]).dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))


def is_lone(value: Any) -> bool:
    return isinstance(value, str | bytes) or not isinstance(value, Iterable)


def one_each(values: Any, name: str, items: int) -> Array:
    """Copy a column that has a value for each item, in order."""
    is_array = hasattr(values, "__array__") or is_lone(values)
    column = np.array(values) if is_array else np.fromiter(values, object)
    if column.ndim == 2 and column.shape[1] == 1:
        column = column[:, 0]
    if column.shape != (items,):
        found = f"{len(column):,}" if column.ndim == 1 else f"shape {column.shape}"
        raise ValueError(f"{name} must have one value for each of {items:,} items, not {found}.")
    return column


def as_objects(values: Array) -> Array:
    """Convert to Python's objects. NumPy's own conversion would make whole numbers of nanosecond times."""
    return np.fromiter(values, object) if values.dtype.kind in "Mm" else values.astype(object, copy=False)


def _has_other_numbers(names: Array | None, first_id: int) -> bool:
    if names is None or names.dtype.kind not in "iufO":
        return False
    if names.dtype != object:
        return bool((names != np.arange(first_id, first_id + len(names))).any())
    numbers = {kind for kind in set(map(type, names)) if issubclass(kind, Number)}
    return bool(numbers) and any(
        type(name) in numbers and name != own for own, name in enumerate(names, first_id)
    )


def _is_same(index: Any, keys: Array) -> bool:
    import pandas

    return len(index) == len(keys) and index.equals(pandas.Index(keys, dtype=keys.dtype, tupleize_cols=False))


def _find(index: Any, keys: Array, ids: Array) -> Array | None:
    """Return the row of the index that has each item's key, unless some key has none or several."""
    if _is_same(index, keys):
        return ids
    rows = index.get_indexer(keys[ids]) if index.is_unique else None
    return None if rows is None or rows.min(initial=0) < 0 else rows


def _mismatch(index: Any, keys: Array) -> str:
    if not index.is_unique:
        return (
            f"has the label {index[index.duplicated()][0]!r} twice, and not the items' labels in their order"
        )
    return f"has no value for the label {as_objects(keys[index.get_indexer(keys) < 0])[0]!r}"
