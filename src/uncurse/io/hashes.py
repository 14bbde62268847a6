"""Turns what a file holds into packed bits."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from uncurse.datasets import Dataset
from uncurse.io.integers import EXACT
from uncurse.io.request import Request
from uncurse.io.source import FileError
from uncurse.spaces.packing import Bits

_is_decimal = re.compile(r"-?[0-9]{1,100}").fullmatch


def packed(dataset: Dataset, request: Request) -> Dataset:
    """Return the dataset with `Bits` as its data, and with the base that its hashes were written in."""
    values, base = dataset.data, None
    if dataset.layout.is_text:
        base = request.base or _base(values, request.like.base if request.like else None)
        values = [_integer(text, row) for row, text in enumerate(values)] if base == 10 else values
    elif dataset.layout.is_table and isinstance(values, np.ndarray):
        values, base = _words(values), 10
    try:
        bits = Bits(values)
    except ValueError as error:
        raise FileError(str(error).removesuffix(".").replace("Row", "row", 1)) from None
    return replace(dataset, data=bits, layout=dataset.layout._replace(is_packed=True, base=base))


def _base(texts: list[str], of_items: int | None) -> int:
    """Tell decimal from hex. Hex has one width, and a random 64-bit hash has 17 to 20 decimal digits."""
    if any(re.search("[a-fx]", text, re.IGNORECASE) and "." not in text for text in texts):
        return 16
    widths = set(map(len, texts))
    if len(widths) > 1 or not all(map(str.isdecimal, texts)):
        return 10
    width, is_padded = max(widths), any(text[0] == "0" for text in texts)
    if width == 1 or (17 <= width <= 20 and not is_padded and max(map(int, texts)) < 2**64):
        return of_items or 10 if width == 1 else 10
    if of_items is None and (not is_padded or width == 20):
        raise FileError(
            f"hashes such as {texts[0][:40]} could be decimal or hex. Give --base 10 or --base 16"
        )
    return of_items or 16


def _integer(text: str, row: int) -> int:
    if not _is_decimal(text):
        raise FileError(f"row {row} holds {text[:40]!r}, which is not a whole number with all its digits")
    return int(text)


def _words(values: Any) -> Any:
    """Return a table's numbers as integers. Where the file gave them no width, each has 64 bits."""
    if values.dtype.kind == "f":
        for row in np.argwhere(~(np.abs(values) < EXACT) | (values != np.round(values)))[:1, 0]:
            raise FileError(f"row {row} holds a float, which is not a hash with all its digits")
        values = values.astype(np.int64)
    if values.itemsize == 8 and values[:1].size > 1 and -128 <= values.min() < 0 and values.max() < 128:
        raise FileError(
            "its numbers look like signed bytes, but their type does not say so. Save them as int8"
        )
    return values
