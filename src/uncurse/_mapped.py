"""Arrays that come from files. A small one is copied, and a large one is mapped and its file is watched.

A mapped file that is rewritten would give wrong answers, and one that is cut short would kill the process.
"""

import mmap
import os
import sys
import time
import weakref
from typing import Any

import numpy as np

from uncurse._native import Array

LARGEST_COPIED = 1 << 29  # bytes
MAPPING_LOCKS_FILES = sys.platform == "win32"  # nobody may replace a file there while it is mapped
_MOST_OF_LIMIT = 1 / 8  # of the memory that the process may use
_CLOCK_TICK = 0.02  # seconds: the system may give two writes this close together the same time


class FileChangedError(OSError, ValueError):
    """A file has changed since it was opened, so what was read from it no longer holds."""

    def __init__(self, path: object) -> None:
        super().__init__(f"{path} has changed since it was opened. Read or load it again.")
        self._path = path

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._path,)


class Watch:
    """Tells whether a file has been written to. One that is replaced by renaming stays as it was."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path, self._descriptor = path, os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)
        self._stamp = settled_stamp(self._descriptor)

    def check(self) -> None:
        if stamp(self._descriptor) != self._stamp:
            raise FileChangedError(self._path)


def stamp(file: int | str | os.PathLike[str]) -> tuple[int, int]:
    """Return a file's size and the time of its last change."""
    status = os.stat(file)  # noqa: PTH116 (it may be a descriptor)
    return status.st_size, status.st_mtime_ns


def settled_stamp(file: int | str | os.PathLike[str]) -> tuple[int, int]:
    """Return a `stamp` that any later write will change."""
    taken = stamp(file)
    if 0 <= (age := time.time() - taken[1] / 1e9) < _CLOCK_TICK:
        time.sleep(_CLOCK_TICK - age)
    return taken


_WATCHES = weakref.WeakKeyDictionary[mmap.mmap, Watch]()


def watch_of(array: Any) -> Watch | None:
    """Return the watch on the file that an array maps, if it maps one, and check it.

    A file is watched from the first time that this is asked.
    """
    if not isinstance(array, np.memmap) or array.mode != "r" or (mapping := mapping_of(array)) is None:
        return None
    if (watch := _WATCHES.get(mapping)) is None:
        if array.filename is None or not os.path.exists(array.filename):  # noqa: PTH110
            return None
        if mapping.size() < array.offset // mmap.ALLOCATIONGRANULARITY * mmap.ALLOCATIONGRANULARITY + len(
            mapping
        ):
            raise FileChangedError(array.filename)
        watch = _WATCHES[mapping] = Watch(array.filename)
    watch.check()
    return watch


def is_worth_copying(size: int) -> bool:
    """Tell whether so many bytes of a file fit in memory with ease."""
    limits = [LARGEST_COPIED]
    if sys.platform != "win32":
        import resource

        allowed = [resource.getrlimit(each)[0] for each in (resource.RLIMIT_DATA, resource.RLIMIT_AS)]
        allowed.append(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"))
        limits += [int(each * _MOST_OF_LIMIT) for each in allowed if each > 0]
    return size <= min(limits)


def detached(array: Any) -> Any:
    """Return a frozen copy of a small mapped array. A large one is returned as it is, and is now watched."""
    if not isinstance(array, np.memmap) or array.filename is None:
        return array
    if is_worth_copying(array.nbytes):
        return _View(np.array(array, order="C"), is_frozen=True).array()
    watch_of(array)
    return array


def is_frozen(array: Any) -> bool:
    """Tell whether these are values from `detached`, which nobody can change."""
    while isinstance(array, np.ndarray):
        array = array.base
    return isinstance(array, _View) and array.is_frozen


def as_if_writable(mapping: mmap.mmap) -> Array:
    """Return the bytes of a read-only map, as an array that claims to be writable.

    Kernels write nothing there, but would be compiled again for read-only arrays. A copy-on-write map would
    count against the memory that the process may use.
    """
    return _View(np.frombuffer(mapping, np.uint8), is_frozen=False).array()


def mapping_of(array: Any) -> mmap.mmap | None:
    """Return the map of a file that holds the array's memory, if there is one."""
    while isinstance(array, np.ndarray | memoryview | _View):
        array = array.obj if isinstance(array, memoryview) else array.base
    return array if isinstance(array, mmap.mmap) else None


class _View:
    """Lends an array's memory to another array, whose right to write it can't be changed afterwards."""

    def __init__(self, base: Array, *, is_frozen: bool) -> None:
        self.base, self.is_frozen, interface = base, is_frozen, base.__array_interface__
        self.__array_interface__ = interface | {"data": (interface["data"][0], is_frozen)}

    def array(self) -> Array:
        return np.asarray(self)
