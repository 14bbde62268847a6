"""What a column's name says about it."""

import re
import unicodedata

_IDS = {
    "",
    "#",
    "no",
    "nr",
    "row",
    "idx",
    "index",
    "key",
    "uid",
    "uuid",
    "rowid",
    "rownames",
    "unnamed 0",
    "index level 0",
}
_TARGETS = {"class", "label", "labels", "target"}


def _words(name: str) -> list[str]:
    return re.findall(r"#|[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def is_id(name: str) -> bool:
    """Such as id, user_id, SampleID, "Row number" or pandas's unnamed index."""
    words = _words(name)
    is_numbering = words[-1:] in (["number"], ["no"], ["num"], ["index"]) and words[0] in (
        "row",
        "sample",
        "record",
        "serial",
        "case",
        "line",
    )
    return " ".join(words) in _IDS or "id" in (words[0], words[-1]) or is_numbering


def is_target(name: str) -> bool:
    return folded(name) in _TARGETS


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().casefold()


def same(name: str, wanted: str | None) -> bool:
    return bool(wanted) and folded(name) == folded(wanted or "")


def listed(names: list[str]) -> str:
    shown = [name if name.isprintable() and name else repr(name) for name in names]
    return ", ".join(shown if len(shown) <= 8 else [*shown[:5], "…", shown[-1]])
