"""Reads the items that a file or an example's name stands for."""

from collections.abc import Callable
from pathlib import Path
from tokenize import TokenError

import numpy as np

from uncurse import datasets
from uncurse._native import Array

_EXAMPLE = "example:"


def read(source: str) -> Array | datasets.Dataset:
    if source.startswith(_EXAMPLE):
        return datasets.load(source.removeprefix(_EXAMPLE))
    path = Path(source)
    size = path.stat().st_size
    reader = _READERS.get(path.suffix.lower())
    if reader is None:
        raise ValueError(f"Cannot read {path}: expected a {' or '.join(_READERS)} file, or {_EXAMPLE}NAME.")
    if not size:
        raise ValueError(f"Cannot read {path}: the file is empty.")
    return reader(path)


def _npy(path: Path) -> Array:
    try:
        return np.lib.format.open_memmap(path, mode="r")  # never unpickles
    except (ValueError, EOFError, SyntaxError, TokenError) as error:
        raise ValueError(f"Cannot read {path}: it is not a whole .npy array of numbers ({error}).") from None


def _fvecs(path: Path) -> Array:
    """Each row is its width as an int32, then that many float32, all little-endian."""
    raw = np.memmap(path, np.uint8, mode="r")
    width = int.from_bytes(raw[:4].tobytes(), "little", signed=True)
    if not 0 < width < len(raw) // 4:
        raise ValueError(f"Cannot read {path}: it is not .fvecs, as its first row claims {width:,} values.")
    rows, rest = divmod(len(raw), 4 * (width + 1))
    words = raw[: len(raw) - rest].view("<i4").reshape(rows, width + 1)
    if (odd := np.flatnonzero(words[:, 0] != width)).size:
        raise ValueError(
            f"Cannot read {path}: row {odd[0]} has {words[odd[0], 0]} values, but row 0 has {width}."
        )
    if rest:
        raise ValueError(f"Cannot read {path}: it is cut short in row {rows}.")
    return words[:, 1:].view("<f4")


_READERS: dict[str, Callable[[Path], Array]] = {".npy": _npy, ".fvecs": _fvecs}
