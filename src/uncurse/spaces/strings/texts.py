"""Strings as kernels read them: their code points, or their bytes, end to end."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.simd import I32, I64, Code, Value, emitted
from uncurse.spaces.arrays import gather

MAX_LENGTH = 10_000_000


class Texts(NamedTuple):
    bytes: Array  # with three to spare, as each symbol is read as four
    step: int  # bytes in a symbol: 1 or 4
    symbols: int  # one more than the largest
    spans: Array  # (strings, 2): the first byte, and the length in symbols


def read_symbol(texts: Any, start: Value, place: Value) -> Value:
    four = texts.bytes[start + place * texts.step].view(I32).load().to(I64)
    return four & four.code.index(0xFF).where(texts.step.compare("==", 1), 0x7FFFFFFF)


@emitted("int64")
def symbol_at(code: Code, texts: Any, start: Value, place: Value) -> Value:
    return read_symbol(texts, start, place)


def as_list(values: Any, role: str, what: str) -> list[Any]:
    """Return the items of a list, an array or a column."""
    if isinstance(values, Mapping | set | frozenset | str | bytes) or not isinstance(values, Iterable):
        raise TypeError(f"The {role} must be a list of {what}, not one {type(values).__name__}.")
    if not hasattr(values, "__array__"):
        return list(values)
    array = values if isinstance(values, np.ndarray) else np.asarray(values, object)
    if array.shape[1:] not in ((), (1,)):
        raise TypeError(f"The {role} must be one column of {what}, not an array of shape {array.shape}.")
    return array.ravel().tolist()


def as_texts(strings: list[Any], kind: type, role: str) -> Texts:
    try:
        joined = kind().join(strings)
    except TypeError:
        row, value = next((row, value) for row, value in enumerate(strings) if not isinstance(value, kind))
        remedy = (
            "Don't mix str and bytes." if isinstance(value, str | bytes) else "Drop or fill missing values."
        )
        raise TypeError(
            f"Row {row} of the {role} holds {repr(value)[:40]}, which is not {kind.__name__}. {remedy}"
        ) from None
    lengths = np.fromiter(map(len, strings), np.int64, len(strings))
    for row in np.flatnonzero(lengths > MAX_LENGTH)[:1]:
        raise ValueError(
            f"Row {row} of the {role} has {lengths[row]:,} symbols, and the limit is {MAX_LENGTH:,}."
        )
    if isinstance(joined, str) and not joined.isascii():
        symbols = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), "<u4")
    else:
        symbols = np.frombuffer(joined.encode() if isinstance(joined, str) else joined, np.uint8)
    return packed(symbols, lengths)


def packed(symbols: Array, lengths: Array) -> Texts:
    largest = int(symbols.max(initial=0))
    step = 1 if largest < 256 else 4
    raw = np.zeros(step * len(symbols) + 4, np.uint8)
    raw[:-4].view(f"u{step}")[:] = symbols
    return Texts(raw, step, largest + 1, np.column_stack([step * (lengths.cumsum() - lengths), lengths]))


def symbols_of(texts: Texts) -> Array:
    """Return the symbols of a batch's own strings, end to end."""
    return gather(texts.bytes[:-4].view(f"u{texts.step}"), texts.spans[:, 0] // texts.step, texts.spans[:, 1])


def decode(texts: Texts, kind: type) -> list[Any]:
    raw, codec = texts.bytes.tobytes(), "latin-1" if texts.step == 1 else "utf-32-le"
    pieces = [raw[start : start + length * texts.step] for start, length in texts.spans.tolist()]
    return pieces if kind is bytes else [piece.decode(codec, "surrogatepass") for piece in pieces]
