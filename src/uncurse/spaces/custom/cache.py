"""Keeps remembered distances in an SQLite file, in batches that each stand by themselves.

A file does not know its function by name, as names change and say little. It is known by its distances: some
are computed again when the file is opened. Batches that were checked against each other form a *family*; one
that shares no pair with the present items can't be checked, and is left alone.
"""

import contextlib
import sqlite3
import time
import uuid
import warnings
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import xxhash

from uncurse._native import Array
from uncurse._native.threads import ForkSafeLock
from uncurse.spaces.custom.memory import UNNAMED, Memory

_APPLICATION, _VERSION = 0x756E6375, 1
_PAIR = np.dtype([("left", "<u4"), ("right", "<u4"), ("value", "<f8")])
_DIGEST = 16  # bytes
_SECONDS_UNSAVED, _SECONDS_TO_WAIT = 1.0, 120.0
_WITNESSES = 32

Measure = Callable[[Array, Array], Array]  # of two arrays of items, anew


class _Writer:
    """What is still to be written. It outlives its cache, so that the last batch is written then."""

    def __init__(self, path: Path, memory: Memory) -> None:
        self.path, self._digests, self.family = path, memory.digests, uuid.uuid4().hex
        self.pending: list[tuple[Array, Array, Array]] = []
        self.written, self._lock = time.monotonic(), ForkSafeLock()

    def flush(self) -> None:
        with self._lock:
            if not (parts := self.pending[:]):
                return
            left, right, values = map(np.concatenate, zip(*parts, strict=True))
            serials, places = np.unique([left, right], return_inverse=True)
            pairs = np.empty(len(values), _PAIR)
            (pairs["left"], pairs["right"]), pairs["value"] = places.reshape(2, -1), values
            items = b"".join(self._digests[serial] or b"" for serial in serials.tolist())
            row = self.family, items, pairs.tobytes(), xxhash.xxh3_64_hexdigest(items + pairs.tobytes())
            with _connected(self.path) as database:
                database.execute("INSERT INTO batches VALUES (?, ?, ?, ?)", row)
            del self.pending[: len(parts)]
            self.written = time.monotonic()

    def close(self) -> None:
        """Write what is left. Nobody could catch an error here, so it becomes a warning."""
        try:
            self.flush()
        except (OSError, ValueError) as error:
            warnings.warn(f"{error} The latest distances were not kept.", RuntimeWarning, stacklevel=1)


_writers: weakref.WeakSet[_Writer] = weakref.WeakSet()


class Cache:
    def __init__(self, path: Path, memory: Memory, serials: Array, measure: Measure, rtol: float) -> None:
        """Check the file against the function, on items with these serials, and fill the memory from it."""
        for writer in list(_writers):
            if writer.path == path:
                writer.flush()
        self._writer, self._memory = _Writer(path, memory), memory
        order = serials.argsort()
        with _connected(path) as database:
            families = [row[0] for row in database.execute("SELECT DISTINCT family FROM batches")]
        for family in families:
            if len(witnesses := self._witnesses(family, serials[order], max(_WITNESSES // len(families), 4))):
                _check(
                    path,
                    order[witnesses["left"]],
                    order[witnesses["right"]],
                    witnesses["value"],
                    measure,
                    rtol,
                )
                self._writer.family = family
                for batch in self._batches(family):
                    memory.remember(*batch)
        _writers.add(self._writer)
        weakref.finalize(self, self._writer.close)

    def add(self, left: Array, right: Array, values: Array) -> None:
        is_named = (left != UNNAMED) & (right != UNNAMED)
        if is_named.any():
            self._writer.pending.append((left[is_named], right[is_named], values[is_named]))
        if time.monotonic() - self._writer.written > _SECONDS_UNSAVED:
            self.flush()

    def flush(self) -> None:
        self._writer.flush()

    def _batches(self, family: str) -> Iterator[tuple[Array, Array, Array]]:
        """Yield the pairs of each batch, by their serials in this process, and their values."""
        with _connected(self._writer.path) as database:
            query = "SELECT items, pairs, checksum FROM batches WHERE family = ?"
            for items, raw, checksum in database.execute(query, (family,)):
                is_whole = (
                    isinstance(items, bytes) and isinstance(raw, bytes) and not len(raw) % _PAIR.itemsize
                )
                if not is_whole or xxhash.xxh3_64_hexdigest(items + raw) != checksum:
                    raise sqlite3.DatabaseError("a batch of distances has been altered")
                digests = (items[start : start + _DIGEST] for start in range(0, len(items), _DIGEST))
                serials, pairs = self._memory.serials_of(digests, are_items=False), np.frombuffer(raw, _PAIR)
                if max(pairs["left"].max(initial=0), pairs["right"].max(initial=0)) >= len(serials):
                    raise sqlite3.DatabaseError("a batch of distances names items that it lacks")
                yield serials[pairs["left"]], serials[pairs["right"]], pairs["value"].copy()

    def _witnesses(self, family: str, held: Array, count: int) -> Array:
        """Draw a family's distances between present items, which are given by their places in `held`."""
        drawn, rng = [np.empty(0, _PAIR)], np.random.default_rng(0)
        for left, right, values in self._batches(family):
            usable = np.flatnonzero(
                np.isin(left, held) & np.isin(right, held) & ~np.signbit(values) & (left != right)
            )
            some = rng.permutation(usable)[:count]
            columns = held.searchsorted(left[some]), held.searchsorted(right[some]), values[some]
            drawn.append(np.array(list(zip(*columns, strict=True)), _PAIR))
        return rng.permutation(np.concatenate(drawn))[:count]


def _check(path: Path, left: Array, right: Array, stored: Array, measure: Measure, rtol: float) -> None:
    found = measure(left.astype(np.int32), right.astype(np.int32))
    for pair in np.flatnonzero(~np.isclose(found, stored, 2 * rtol, 0))[:1]:
        raise ValueError(
            f"The cache {path} was made by another function: it has {stored[pair]:.9g} for two of the items, "
            f"and this one gives {found[pair]:.9g}. Name another file, or delete that one."
        )


@contextlib.contextmanager
def _connected(path: Path) -> Iterator[sqlite3.Connection]:
    """Open the file for one transaction. A connection that stayed open would not survive a fork."""
    try:
        with contextlib.closing(sqlite3.connect(path, timeout=_SECONDS_TO_WAIT)) as database, database:
            if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION:
                _create(database, path)
            if database.execute("PRAGMA user_version").fetchone()[0] > _VERSION:
                raise ValueError(f"The cache {path} is of a later release. Upgrade uncurse.")
            yield database
    except sqlite3.OperationalError as error:
        raise OSError(f"Cannot use the cache {path}: {error}.") from None
    except sqlite3.DatabaseError as error:
        raise ValueError(f"Cannot use the cache {path}: {error}. Name another file.") from None


def _create(database: sqlite3.Connection, path: Path) -> None:
    database.execute("BEGIN IMMEDIATE")  # another process may be doing the same
    if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION:
        if database.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            raise ValueError(f"{path} is a database of something else, so it is no cache. Name another file.")
        database.execute("CREATE TABLE batches (family TEXT, items BLOB, pairs BLOB, checksum TEXT)")
        database.execute(f"PRAGMA application_id = {_APPLICATION}")
        database.execute(f"PRAGMA user_version = {_VERSION}")
    database.commit()
