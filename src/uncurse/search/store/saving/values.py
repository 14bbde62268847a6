"""Spells values as JSON, with their arrays set aside. Reading one back runs nothing."""

import base64
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse.search.store.saving import scalars

_COLLECTIONS: dict[str, Callable[[Any], Any]] = {"tuple": tuple, "set": set, "frozenset": frozenset}
_LARGEST_EXACT = 2**53


class NotPlainError(TypeError):
    """A value has no form that could be read back without running code."""


def encode(value: Any, arrays: list[Array]) -> Any:
    """Spell a value for JSON. What JSON would change becomes an object whose one key names its type."""
    kind = type(value)
    if value is None or kind in (bool, str) or (kind is int and abs(value) < _LARGEST_EXACT):
        return value
    if kind is int:
        return {"int": hex(value)}
    if kind is float:
        return value if math.isfinite(value) else {"float": str(value)}
    if kind is bytes:
        return {"bytes": base64.b64encode(value).decode()}
    if kind is list:
        return value if set(map(type, value)) == {str} else [encode(each, arrays) for each in value]
    if kind in _COLLECTIONS.values():
        return {kind.__name__: encode(list(value), arrays)}
    if kind is dict:
        return {"dict": [[encode(key, arrays), encode(each, arrays)] for key, each in value.items()]}
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        return {"scalar": [value.dtype.str[1:], encode(value.item(), arrays)]}
    if isinstance(value, np.ndarray) and value.dtype == object and value.ndim == 1:
        return {"objects": encode(value.tolist(), arrays)}
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufcUSMm":
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if (spelled := scalars.encode(value)) is not None:
        return {spelled[0]: encode(spelled[1], arrays)}
    raise NotPlainError(kind.__name__)


def is_plain(value: Any) -> bool:
    try:
        encode(value, [])
    except (NotPlainError, RecursionError):
        return False
    return True


def decode(spelled: Any, arrays: list[Array]) -> Any:
    if isinstance(spelled, list):
        return (
            [decode(each, arrays) for each in spelled] if {list, dict} & set(map(type, spelled)) else spelled
        )
    if not isinstance(spelled, dict):
        return spelled
    ((kind, content),) = spelled.items()
    content = decode(content, arrays)
    makers: dict[str, Callable[[Any], Any]] = {
        "int": lambda digits: int(digits, 16),
        "float": float,
        "bytes": base64.b64decode,
        "dict": dict,
        "scalar": lambda pair: np.dtype(pair[0]).type(pair[1]),
        "objects": lambda values: np.fromiter(values, object, len(values)),
        "array": arrays.__getitem__,
    }
    return (makers.get(kind) or _COLLECTIONS.get(kind) or scalars.DECODERS[kind])(content)
