"""A built filter as plain values. It is a cache, good only for the code and the kind of CPU that made it."""

import sys
from typing import Any

from uncurse._native.cache import source_digest
from uncurse._native.cpu import BYTE_DOT
from uncurse.spaces.base import Geometry, Space

_HOME = ("uncurse.search.methods.", "uncurse.search.engine.")


def maker() -> str:
    return f"{source_digest()} {BYTE_DOT.name}"


def flatten(value: Any) -> Any:
    """An object of a filter's own classes becomes a dictionary of its class and its fields."""
    kind = type(value)
    if isinstance(value, Space):
        return {"class": "space"}
    if kind is Geometry or kind.__module__.startswith(_HOME):
        fields = value._asdict() if isinstance(value, tuple) else vars(value)  # type: ignore[attr-defined]
        return {
            "class": f"{kind.__module__}:{kind.__name__}",
            **{name: flatten(each) for name, each in dict(fields).items()},
        }
    return value


def rebuild(flat: Any, space: Space[Any]) -> Any:
    """Fields are only set: no constructor runs."""
    if not isinstance(flat, dict):
        return flat
    if flat["class"] == "space":
        return space
    module, name = flat["class"].split(":")
    kind = getattr(sys.modules[module], name)
    if kind is not Geometry and not (isinstance(kind, type) and kind.__module__.startswith(_HOME)):
        raise ValueError(f"{name} is no part of a filter")
    fields = {field: rebuild(each, space) for field, each in flat.items() if field != "class"}
    if issubclass(kind, tuple):
        return kind(**fields)
    vars(made := object.__new__(kind)).update(fields)
    return made
