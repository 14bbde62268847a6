"""Spells the data's own names as text that people can read, and that no terminal obeys."""

import re
from typing import Any

# C0 and C1 controls, line separators, and the marks and overrides that reorder a line.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]")
_ISO_SEPARATOR = re.compile(r"(?<=\d)T")
_NO_FRACTION = re.compile(r"\.0+$")


def printable(text: str) -> str:
    """Write each control character as its Python escape. The result is one line."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def python_values(column: Any) -> list[Any]:
    """List an array's values. Times become text, as `tolist` makes bare numbers of nanoseconds."""
    if column.dtype.kind not in "mM":
        return column.tolist()
    return [_NO_FRACTION.sub("", _ISO_SEPARATOR.sub(" ", str(time))) for time in column]


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
