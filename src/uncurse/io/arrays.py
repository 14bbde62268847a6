"""Readers of files that hold one array of numbers."""

import io
import math
from tokenize import TokenError
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse.datasets import Dataset
from uncurse.io.request import Request
from uncurse.io.source import FileError, Source

_PAST_THE_END = 8  # Windows's error for a mapping that is longer than its file
_VECS = {"fvecs": "<f4", "ivecs": "<i4", "bvecs": "u1"}
BINS = {"fbin": "<f4", "f16bin": "<f2", "ibin": "<i4", "u8bin": "u1", "i8bin": "i1"}
_IDX = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def _bytes(source: Source) -> Array:
    return (
        np.memmap(source.path, np.uint8, mode="r")
        if source.is_plain_file
        else np.frombuffer(source.content, np.uint8)
    )


def npy(source: Source, request: Request) -> Dataset:
    try:
        array = (
            np.lib.format.open_memmap(source.path, mode="r")
            if source.is_plain_file
            else np.lib.format.read_array(source.file(), allow_pickle=False)
        )
    except OSError as error:
        if getattr(error, "winerror", None) != _PAST_THE_END:
            raise
        raise FileError("it is not a whole .npy array of numbers (it ends too soon)") from None
    except (ValueError, EOFError, SyntaxError, TokenError, OverflowError) as error:
        raise FileError(f"it is not a whole .npy array of numbers ({error})") from None
    return Dataset(str(source), array)


def vecs(kind: str, source: Source, request: Request) -> Dataset:
    """Each row is its width as an int32, then that many values, all little-endian."""
    raw, dtype = _bytes(source), np.dtype(_VECS[kind])
    width = int.from_bytes(raw[:4].tobytes(), "little", signed=True)
    if not 0 < width * dtype.itemsize <= len(raw) - 4:
        raise FileError(f"it is not .{kind}, as its first row claims {width:,} values")
    rows, rest = divmod(len(raw), 4 + width * dtype.itemsize)
    table = raw[: len(raw) - rest].reshape(rows, -1)
    widths = table[:, :4].view("<i4")[:, 0]
    for row in np.flatnonzero(widths != width)[:1]:
        raise FileError(f"row {row} has {widths[row]} values, but row 0 has {width}")
    if rest:
        raise FileError(f"it is cut short in row {rows}")
    return Dataset(str(source), table[:, 4:].view(dtype))


def big_ann(kind: str, source: Source, request: Request) -> Dataset:
    """The file is its count of rows and their width as uint32, then the values, all little-endian."""
    raw, dtype = _bytes(source), np.dtype(BINS[kind])
    rows, width = (int.from_bytes(raw[start : start + 4].tobytes(), "little") for start in (0, 4))
    if not width or len(raw) != 8 + rows * width * dtype.itemsize:
        raise FileError(
            f"it declares {rows:,}×{width:,} values of {dtype.name}, but has {len(raw[8:]):,} bytes of them"
        )
    return Dataset(str(source), raw[8:].view(dtype).reshape(rows, width))


def idx(source: Source, request: Request) -> Dataset:
    """MNIST's: two zero bytes, a type, a count of axes, their lengths and the values, big-endian."""
    raw = _bytes(source)
    if len(raw) < 8 or raw[:2].any() or raw[2] not in _IDX or len(raw) < (start := 4 + 4 * int(raw[3])):
        raise FileError("it does not begin as an IDX file does")
    shape, dtype = raw[4:start].view(">u4").tolist(), np.dtype(_IDX[raw[2]])
    if len(raw) - start != math.prod(shape) * dtype.itemsize:
        raise FileError(
            f"it should hold {'×'.join(map(str, shape))} values, but has {len(raw) - start:,} bytes of them"
        )
    return Dataset(str(source), raw[start:].view(dtype).reshape(shape))


def matrix_market(source: Source, request: Request) -> Dataset:
    from scipy.io import mmread

    # SciPy's reader crashes on a NUL, and on a last line that is cut short.
    if (place := source.content.find(b"\0")) >= 0:
        raise FileError(f"byte {place:,} is not text, so it is not a whole MatrixMarket file")
    try:
        ended = source.file() if source.content[-1:] == b"\n" else io.BytesIO(source.content[:] + b"\n")
        matrix = mmread(ended, spmatrix=True)  # `read` gives a CSR matrix, not an array
    except (ValueError, OverflowError) as error:
        raise FileError(f"it is not a whole MatrixMarket file ({error})") from None
    return Dataset(str(source), matrix.tocsr() if hasattr(matrix, "tocsr") else matrix)


def checked(matrix: Any) -> Any:
    """Return a sparse matrix from a file, once it is known that its indices lie inside it."""
    try:
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
    except ValueError as error:
        raise FileError(f"its sparse matrix is damaged ({error})") from None
    return matrix
