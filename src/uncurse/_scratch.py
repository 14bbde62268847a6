"""Arrays in temporary files. Rows that came from a file, and may not fit in memory, stay out of it."""

import math
import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from uncurse._mapped import mapping_of
from uncurse._native import Array

LARGE = 1 << 27  # bytes


class NoRoomError(OSError):
    pass


def is_large(size: int) -> bool:
    return size > LARGE


def empty(shape: tuple[int, ...], dtype: Any, *, source: Array | None = None) -> Array:
    """Make an array. A large one lies in a temporary file, unless its `source` is in memory."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if not is_large(size) or (source is not None and mapping_of(source) is None):
        return np.empty(shape, dtype)
    # /tmp is often memory itself.
    folder = "/var/tmp" if "TMPDIR" not in os.environ and os.access("/var/tmp", os.W_OK) else None
    with tempfile.TemporaryFile(dir=folder) as file:
        try:
            if hasattr(os, "posix_fallocate"):  # or a full disk would kill the process at some write
                os.posix_fallocate(file.fileno(), 0, size)
        except OSError as error:
            place = Path(folder or tempfile.gettempdir())
            raise NoRoomError(
                f"Cannot keep {size / 1e9:.1f} GB of rows in {place}: {error.strerror}. "
                "Set TMPDIR to a larger disk."
            ) from None
        return np.asarray(np.memmap(file, dtype, "w+", shape=shape))


def sealed(array: Array) -> Array:
    """Finish a filled array. One in a file becomes a read-only map, which an index uses in place."""
    if mapping_of(array) is None:
        return array
    mapped = array.view(np.memmap)
    mapped.mode, mapped.flags.writeable = "r", False  # type: ignore[misc]
    return mapped
