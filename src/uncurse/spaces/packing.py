"""`Bits`: rows of bits that come packed."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from uncurse._native import Array

_LONE_HASHES = (int, np.uint64, np.int64)


class Bits:
    """Packed rows of bits, for the "hamming", "jaccard" and "tanimoto" metrics. The first bit is the highest.

    Args:
        values: A matrix of bytes, as `numpy.packbits` makes; 64-bit hashes, one an item or several in a row;
            or a list of hex strings or of `bytes`. A lone hash, string or row of bytes is one item.

    Attributes:
        packed: The rows as a matrix of bytes.

    Raises:
        ValueError: The rows differ in length, or one is not hex, bytes or a 64-bit hash.
        TypeError: An array is not of whole numbers in one or two dimensions.

    Example:
        >>> import uncurse
        >>> uncurse.Index(uncurse.Bits(["ff00", "ff07"])).knn(uncurse.Bits("ff01"), k=2).distances.tolist()
        [[1.0, 2.0]]
    """

    def __init__(self, values: Any) -> None:
        self.packed = _pack(values)

    def __len__(self) -> int:
        return len(self.packed)

    def __getitem__(self, rows: Any) -> "Bits":
        return Bits(self.packed[rows])

    def __repr__(self) -> str:
        return f"Bits({len(self):,} items of {8 * self.packed.shape[1]:,} bits)"


def _pack(values: Any) -> Array:
    if isinstance(values, Bits):
        return values.packed
    if type(values) in _LONE_HASHES:  # the usual lone query, for which the checks below are slow
        return np.frombuffer(_row(int(values), 0), np.uint8)[np.newaxis]
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        values = [values]
    if hasattr(values, "__array__") and (array := np.asarray(values)).dtype.kind not in "OUST":
        return _from_array(array)
    if getattr(getattr(values, "dtype", None), "kind", "") == "S":
        raise TypeError("NumPy drops the trailing zero bytes of its byte strings. Pass their .view('uint8').")
    rows = [_row(value, row) for row, value in enumerate(values)]
    for row, each in enumerate(rows):
        if len(each) != len(rows[0]):
            raise ValueError(f"Row {row} has {8 * len(each):,} bits, but row 0 has {8 * len(rows[0]):,}.")
    return np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), len(rows[0]) if rows else 8)


def _from_array(array: Array) -> Array:
    if array.ndim not in (1, 2) or array.dtype.kind not in "biu":
        raise TypeError(
            f"Bits takes whole numbers in one or two dimensions, not {array.ndim}-d {array.dtype}."
        )
    if array.dtype == bool:
        return np.packbits(np.atleast_2d(array), axis=1)
    if array.ndim == 1:
        array = array[np.newaxis] if array.itemsize == 1 else array[:, np.newaxis]
    return np.ascontiguousarray(array, array.dtype.newbyteorder(">")).view(np.uint8)


def _row(value: Any, row: int) -> bytes:
    if isinstance(value, (int, Integral)) and -(2**63) <= int(value) < 2**64:
        return (int(value) % 2**64).to_bytes(8)
    if isinstance(value, bytes | bytearray):
        return bytes(value)
    if isinstance(value, np.ndarray) and value.ndim == 1:
        return _from_array(value).tobytes()
    if isinstance(value, str):
        digits = value.strip().lower().removeprefix("0x")
        # `hex` drops the leading zeros of a hash.
        length = max(16, len(digits)) if len(digits) < len(value.strip()) else len(digits)
        try:
            return bytes.fromhex(digits.zfill(length + length % 2))
        except ValueError:
            pass
    raise ValueError(f"Row {row} holds {repr(value)[:40]}, which is not hex, bytes or a 64-bit hash.")
