"""One paragraph of a report."""

from dataclasses import dataclass
from typing import Any

from uncurse._text import printable
from uncurse.measures.results import Result


@dataclass(frozen=True, repr=False)
class Finding(Result):
    """One thing that `diagnose` found, in words.

    Attributes:
        topic: A heading, such as "Dimension".
        level: "good", "note" or "warning".
        text: What was found.
        advice: What to do about it: a remedy that was tried on this data and helped, or else empty.
    """

    topic: str
    level: str
    text: str
    advice: str = ""

    def __str__(self) -> str:
        return f"{self.topic}: {self.text} {self.advice}".rstrip()


def item_name(number: int, label: Any) -> str:
    """Name an item by its number too, since a label may repeat, or be a number itself."""
    if label is None or label == number:
        return f"item {number}"
    return f"item {number} (labelled {printable(repr(label)[:40])})"
