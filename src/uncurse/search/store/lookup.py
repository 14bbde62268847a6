"""Finds items by their labels."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse.search.store.labels import as_objects, is_lone

_OWN_KEYS = frozenset({int, str})


class UnknownLabelError(ValueError, KeyError):
    """No item of the index has this label."""

    __str__ = ValueError.__str__


class Lookup:
    """The ids of the items that an index holds now, by label. The index changes it under its lock."""

    def __init__(self, labels: Array, ids: Array) -> None:
        self._last: dict[Hashable, int] = dict(zip(_keys(labels), ids.tolist(), strict=True))
        self._earlier: dict[Hashable, set[int]] = {}  # only for labels that several items share
        if len(self._last) < len(ids):
            self._last = {}
            self.add(labels, ids)

    def add(self, labels: Array, ids: Array) -> None:
        for key, item in zip(_keys(labels), ids.tolist(), strict=True):
            if key in self._last:
                self._earlier.setdefault(key, set()).add(self._last[key])
            self._last[key] = item

    def remove(self, labels: Array, ids: Array) -> None:
        for key, item in zip(_keys(labels), ids.tolist(), strict=True):
            if key not in self._earlier:
                self._last.pop(key, None)  # NaN, for one, is never found again
                continue
            others = self._earlier[key]
            if self._last[key] == item:
                self._last[key] = others.pop()
            others.discard(item)
            if not others:
                del self._earlier[key]

    def __contains__(self, label: Any) -> bool:
        return _key(label) in self._last

    def ids_of(self, labels: Any, *, are_unique: bool) -> Array:
        """Return the ids of the items with these labels: one for each, or else all that there are."""
        listed, ids = self._listed(labels), list[int]()
        for label, key in zip(listed, _keys(listed), strict=True):
            if key not in self._last:
                raise UnknownLabelError(f"No item has the label {label!r}.")
            if are_unique and key in self._earlier:
                raise ValueError(
                    f"{len(self._earlier[key]) + 1:,} items have the label {label!r}, so it tells no one id. "
                    "Compare index.labels with it to find them all."
                )
            ids += self._holders(key)
        return np.array(ids, np.int64)

    def displaced_by(self, labels: Array, *, replace: bool) -> Array:
        """Return the ids of the items that new ones with these labels replace.

        Where every label is unique, it stays so: a label that is taken is refused, unless it is to `replace`.
        """
        if not replace and (self._earlier or not self._last):
            return np.empty(0, np.int64)
        rows: dict[Hashable, int] = {}
        for row, key in enumerate(_keys(labels)):
            if rows.setdefault(key, row) != row:
                raise ValueError(
                    f"Rows {rows[key]} and {row} of the new items both have the label "
                    f"{as_objects(labels)[row]!r}. Keep one of them."
                )
            if key in self._last and not replace:
                raise ValueError(
                    f"Row {row} of the new items goes by {as_objects(labels)[row]!r}, which is the label of "
                    f"item {self._last[key]}. Pass replace=True to replace that item, or give other labels."
                )
        return np.array([item for key in rows if key in self._last for item in self._holders(key)], np.int64)

    def _holders(self, key: Hashable) -> Iterable[int]:
        return self._last[key], *self._earlier.get(key, ())

    def _listed(self, labels: Any) -> Array:
        if is_lone(labels) or (isinstance(labels, tuple) and _key(labels) in self._last):
            labels = [labels]
        return (
            as_objects(np.asarray(labels).ravel())
            if hasattr(labels, "__array__")
            else np.fromiter(labels, object)
        )


def _keys(labels: Array) -> list[Hashable]:
    listed = as_objects(labels).tolist()
    return listed if set(map(type, listed)) <= _OWN_KEYS else list(map(_key, listed))


def _key(label: Any) -> Hashable:
    """Return one form for all the ways in which a label can be written. Times have several."""
    if hasattr(label, "to_numpy") and hasattr(label, "as_unit") and getattr(label, "tzinfo", None) is None:
        label = label.to_numpy()
    if isinstance(label, np.datetime64 | np.timedelta64):
        coarse = label.astype(f"{label.dtype.kind}8[us]")
        return coarse.item() if coarse == label else (label.dtype.kind, str(label))
    try:
        hash(label)
    except TypeError:
        return type(label).__qualname__, repr(label)
    return label
