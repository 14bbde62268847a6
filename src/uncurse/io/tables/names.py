"""What a column's name says about it."""

import re
import unicodedata

_ID = re.compile(
    r"|#|no|nr|row|idx|index|key|uu?id|rowid|rownames|unnamed 0|id .*|(.* )?id"
    r"|(row|sample|record|serial|case|line) (.* )?(number|no|num|index)"
)
_CODE = re.compile(r"(.* )?(code|zip|zip5|zipcode|postcode|postalcode|fips|phone)")
_TALLY = re.compile(r"(.* )?(n|counts?|reads|umis?|freq|frequency|fraction|proportion|abundance|length)")
_LATITUDE, _LONGITUDE = {"lat", "latitude"}, {"lon", "lng", "long", "longitude"}
_TARGETS = {"class", "label", "labels", "target"}


def _words(name: str) -> list[str]:
    return re.findall(r"#|[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def is_id(name: str) -> bool:
    """Tell whether a name is like id, user_id, SampleID, "Row number" or pandas's unnamed index."""
    return bool(_ID.fullmatch(" ".join(_words(name))))


def is_code(name: str) -> bool:
    return bool(_CODE.fullmatch(" ".join(_words(name))))


def is_tally(name: str) -> bool:
    return bool(_TALLY.fullmatch(" ".join(_words(name))))


def on_the_globe(names: list[str]) -> list[str]:
    """Return the names of the one latitude and the one longitude, or none."""
    found = [[name for name in names if axis & set(_words(name))] for axis in (_LATITUDE, _LONGITUDE)]
    return found[0] + found[1] if len(found[0]) == len(found[1]) == 1 else []


def is_target(name: str) -> bool:
    return folded(name) in _TARGETS


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).strip().removeprefix("#").lstrip().casefold()


def same(name: str, wanted: str | None) -> bool:
    return bool(wanted) and folded(name) == folded(wanted or "")


def listed(names: list[str]) -> str:
    shown = [name if name.isprintable() and name else repr(name) for name in names]
    return ", ".join(shown if len(shown) <= 8 else [*shown[:5], "…", shown[-1]])
