"""Spells the other values that people label items with, such as times with their zones, as plain ones."""

import datetime as dt
import decimal
import pathlib
import uuid
import zoneinfo
from collections.abc import Callable
from typing import Any

import numpy as np


def encode(value: Any) -> tuple[str, Any] | None:
    """Return the name of the value's type and its plain form, or None if it has none."""
    kind = type(value)
    name = f"{kind.__module__.partition('.')[0]}.{kind.__name__}"
    if isinstance(value, pathlib.PurePath):
        return "pathlib.Path", str(value)
    return (name, _CODECS[name][0](value)) if name in _CODECS else None


def _zone_of(time: Any) -> str | float | None:
    """Return the name of a time's zone; or, if that has none, its offset in seconds."""
    if time.tzinfo is None:
        return None
    name = getattr(time.tzinfo, "key", None) or getattr(time.tzinfo, "zone", None)
    return name or time.utcoffset().total_seconds()


def _zone(spelled: str | float) -> dt.tzinfo:
    return (
        zoneinfo.ZoneInfo(spelled) if isinstance(spelled, str) else dt.timezone(dt.timedelta(seconds=spelled))
    )


def _datetime(text: str, zone: str | float | None) -> dt.datetime:
    time = dt.datetime.fromisoformat(text)
    return time if zone is None else time.astimezone(_zone(zone))


def _timestamp(instant: np.datetime64, zone: str | float | None) -> Any:
    time = _pandas().Timestamp(instant)
    return (
        time
        if zone is None
        else time.tz_localize("UTC").tz_convert(zone if isinstance(zone, str) else _zone(zone))
    )


def _pandas() -> Any:
    try:
        import pandas
    except ImportError:
        raise ImportError("This index has labels of pandas's own types. Install pandas to load it.") from None
    return pandas


def _ticks(time: Any) -> list[Any]:
    return [int(time.view(np.int64)), np.datetime_data(time.dtype)[0]]


_CODECS: dict[str, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
    "datetime.datetime": (lambda time: [time.isoformat(), _zone_of(time)], lambda parts: _datetime(*parts)),
    "datetime.date": (str, dt.date.fromisoformat),
    "datetime.time": (str, dt.time.fromisoformat),
    "datetime.timedelta": (
        lambda span: [span.days, span.seconds, span.microseconds],
        lambda parts: dt.timedelta(*parts),
    ),
    "decimal.Decimal": (str, decimal.Decimal),
    "uuid.UUID": (str, uuid.UUID),
    "pathlib.Path": (str, pathlib.Path),
    "numpy.bytes_": (bytes, np.bytes_),
    "numpy.datetime64": (_ticks, lambda parts: np.datetime64(*parts)),
    "numpy.timedelta64": (_ticks, lambda parts: np.timedelta64(*parts)),
    "pandas.Timestamp": (
        lambda time: [time.to_datetime64(), _zone_of(time)],
        lambda parts: _timestamp(*parts),
    ),
    "pandas.Timedelta": (lambda span: span.to_timedelta64(), lambda span: _pandas().Timedelta(span)),
    "pandas.Period": (
        lambda span: [span.ordinal, span.freqstr],
        lambda parts: _pandas().Period(ordinal=parts[0], freq=parts[1]),
    ),
    "pandas.Interval": (
        lambda span: [span.left, span.right, span.closed],
        lambda parts: _pandas().Interval(*parts),
    ),
    "pandas.NaTType": (lambda _: None, lambda _: _pandas().NaT),
    "pandas.NAType": (lambda _: None, lambda _: _pandas().NA),
}
DECODERS = {name: decode for name, (_, decode) in _CODECS.items()}
