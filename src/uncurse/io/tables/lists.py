"""Lists that a tool has spelled out in one cell of text."""

import contextlib
import json
import re
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse.io.integers import reaches_limit
from uncurse.io.tables.cells import PLAIN, is_number, numbers

# Brackets may follow a name, as in c(1, 2) or array([1, 2]). They must match, since (1, 2] is an interval.
_NAME = r"(c|list|[\w.]*(array|tensor|vector|float|int[0-9])\w*)?"
_is_bracketed = re.compile(rf"(?is){_NAME}(\(.*\)|\[.*\]|\{{.*\}}(/[0-9]+)?)").fullmatch
_is_entry = re.compile(rf"{PLAIN}|nan|NaN|NA|None|null|NULL|\.\.\.").fullmatch
_MEMBER = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
SET = rf"c?[\[({{]\s*(?:(?:{_MEMBER}),?\s*)*[\])}}]|set\(\)|\{{-?[0-9]+(?:, -?[0-9]+)*\}}"
_WRAPPING = r"^[\w.]*[\[({][\s\[(]*|np\.\w+\(|,\s*(dtype|device|grad_fn|requires_grad|shape)=.*|\)"


def is_vector(cell: str) -> bool:
    """Tell whether a cell starts as a list of numbers. Without brackets, a few whole ones may be a date."""
    if is_number(cell):
        return False
    if _is_bracketed(cell):
        words = re.findall(r"[^\s,;|:\[\]{}(]+", re.sub(_WRAPPING, "", cell[:200]))[:2]
        return bool(words) and all(map(_is_entry, words))
    words = re.split(r"[\s,;|]+", cell, maxsplit=8)[:8]
    return len(words) > (1 if "." in cell else 4) and all(map(_is_entry, words))


def vectors(cells: Any) -> tuple[Any, Array]:
    """Return cells of text as lists of numbers, and which cells hold anything else."""
    import pyarrow as pa
    import pyarrow.compute as pc

    cells = pc.utf8_rtrim(pc.replace_substring_regex(cells.combine_chunks(), _WRAPPING, ""), "]}, \r\n")
    mark = next((mark for mark in ";|," if pc.any(pc.match_substring(cells[:100], mark)).as_py()), " ")
    words = pc.ascii_split_whitespace(pc.replace_substring(cells.fill_null("0"), mark, " "))
    is_odd, values = np.zeros(len(cells), bool), None
    with contextlib.suppress(ValueError):
        values = words.values.cast("float64")
    if values is None or reaches_limit(values):
        values, is_odd_word = numbers(words.values, "")
        is_odd[np.asarray(words.value_parent_indices())[is_odd_word]] = True
    return pa.chunked_array([pa.ListArray.from_arrays(words.offsets, values, mask=cells.is_null())]), is_odd


def members(cell: str) -> set[Any]:
    with contextlib.suppress(ValueError):
        return set(json.loads(cell))
    return {word[1:-1] if word[0] in "'\"" else int(word) for word in re.findall(f"{_MEMBER}|-?[0-9]+", cell)}
