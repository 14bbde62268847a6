"""Tells whether a shard that Dask has made again holds what it held before."""

from collections.abc import Iterator, Set
from typing import Any

import numpy as np
import xxhash

from uncurse.spaces.inputs import is_sparse
from uncurse.spaces.packing import Bits

_BYTES_AT_ONCE = 1 << 24


def digest(*columns: Any) -> int:
    """Hash some items or labels, alike in every process."""
    hashed = xxhash.xxh3_64()
    for column in columns:
        for piece in _pieces(column):
            hashed.update(piece)
    return hashed.intdigest()


def _pieces(values: Any) -> Iterator[Any]:
    if isinstance(values, Bits):
        yield from _pieces(values.packed)
    elif is_sparse(values):
        rows = values.tocsr()
        for part in (rows.indptr, rows.indices, rows.data):
            yield from _pieces(part)
    elif isinstance(values, np.ndarray) and values.dtype != object:
        step = max(_BYTES_AT_ONCE // max(values[:1].nbytes, 1), 1)
        for start in range(0, len(values), step):
            yield np.ascontiguousarray(values[start : start + step]).reshape(-1).view(np.uint8).data
    elif values is not None:
        yield "\0".join(map(_text, values)).encode(errors="surrogatepass")


def _text(value: Any) -> str:
    """Spell a plain value. Any other may show its address, which differs between processes."""
    if isinstance(value, str):
        return value
    if isinstance(value, Set | list | tuple):
        return repr((sorted if isinstance(value, Set) else list)(map(_text, value)))
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.tobytes().hex()
    return repr(value) if isinstance(value, bytes | int | float | np.generic) else ""
