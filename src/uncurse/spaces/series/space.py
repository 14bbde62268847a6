"""Series under dynamic time warping: the root of the least sum of squares along a path that aligns two."""

import warnings
from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.spaces import arrays
from uncurse.spaces.base import QUERIES, DataWarning, Encodings, Space, require
from uncurse.spaces.dense.vectors import refuse_value
from uncurse.spaces.inputs import bare, require_collection, unwrapped
from uncurse.spaces.series import warping
from uncurse.spaces.series.warping import EXACT_LANES, Panel, Series

MAX_STEPS = 100_000
_LARGEST = 1e140  # so that no sum of squares overflows


class WarpedSeries(Space[Series]):
    family, metric = "series", "dtw"
    _settings = ("window", "_has_channels")

    def __init__(self, data: Any, team: Team, *, window: int | None = None) -> None:
        if window is not None and (
            not isinstance(window, Integral) or isinstance(window, bool) or window < 0
        ):
            raise ValueError(f"The window of dtw must be a whole number of steps, from 0 on, not {window!r}.")
        self.window = MAX_STEPS if window is None else min(int(window), MAX_STEPS)
        each = _each_series(data, "data", None)
        self._has_channels = bool(len(each)) and np.ndim(each[0]) == 2
        self._hold(_packed(each, "data", None))
        if self.channels > 8 * self.items.spans[:, 1].max(initial=1):
            message = (
                f"The data is {self.kind}. If the last axis is time, swap the last two: channels go last."
            )
            warnings.warn(message, DataWarning, stacklevel=2)

    @property
    def channels(self) -> int:
        return self.items.values.shape[1]

    @property
    def kind(self) -> str:
        lengths = self.items.spans[:, 1] if len(self) else np.zeros(1, int)
        steps = " to ".join(f"{each:,}" for each in sorted({lengths.min(), lengths.max()}))
        channels, window = f" in {self.channels} channels", f" with a window of {self.window:,}"
        return (
            f"series of {steps} steps{channels * self._has_channels}, dtw{window * (self.window < MAX_STEPS)}"
        )

    def size(self, batch: Series) -> int:
        return len(batch.spans)

    def admit(self, values: Any, team: Team, role: str = QUERIES) -> Series:
        return _packed(_each_series(values, role, 1 + self._has_channels), role, self.channels)

    def take(self, batch: Series, rows: Array | slice) -> Series:
        return Series(batch.values, np.ascontiguousarray(batch.spans[rows]))

    def concatenated(self, batches: Sequence[Series]) -> Series:
        lengths = np.concatenate([batch.spans[:, 1] for batch in batches])
        return _of_runs(np.concatenate([_steps(batch) for batch in batches]), lengths)

    def originals(self) -> Any:
        steps, lengths = _steps(self.items).copy(), self.items.spans[:, 1]
        steps = steps if self._has_channels else steps[:, 0]
        if len(set(lengths.tolist())) == 1:
            return steps.reshape(len(self), -1, *steps.shape[1:])
        return np.split(steps, lengths.cumsum())[:-1]

    def encodings(self, ids: Array | slice) -> Encodings:
        some = self.take(self.items, ids)
        return Encodings.of_runs(_steps(some), some.spans[:, 1])

    def measure(self, queries: Series, rows: Array, ids: Array) -> Array:
        longest = int(queries.spans[rows, 1].max(initial=0)), int(self.items.spans[ids, 1].max(initial=0))
        panel, distances = Panel.empty(longest, self.channels, np.float64, EXACT_LANES), np.empty(len(ids))
        warping.measure(queries, rows, self.items, ids, self.window, panel, distances)
        return distances

    def _hold(self, items: Series) -> None:
        self.items, steps = items, float(items.spans[:, 1].mean()) if len(items.spans) else 1
        self.nbytes = 8 * (int(items.spans[:, 1].sum()) * self.channels + items.spans.size)
        self.cells = steps * min(steps, 2 * self.window + 1)
        self.cost = 30 + self.channels * (0.7 * steps + 0.2 * self.cells)

    def _saved_items(self) -> dict[str, Any]:
        return {"values": _steps(self.items), "lengths": self.items.spans[:, 1].copy()}

    def _restored_items(self, saved: Mapping[str, Any]) -> Series:
        values, lengths = np.ascontiguousarray(saved["values"], np.float64), saved["lengths"].astype(np.int64)
        require(values.ndim == 2 and values.shape[1] and lengths.ndim == 1 and np.isfinite(values).all())
        require(((lengths > 0) & (lengths <= MAX_STEPS)).all() and lengths.sum() == len(values))
        require(isinstance(self.window, int) and 0 <= self.window <= MAX_STEPS)
        return _of_runs(values, lengths)


def _steps(batch: Series) -> Array:
    return arrays.gather(batch.values, batch.spans[:, 0], batch.spans[:, 1])


def _of_runs(values: Array, lengths: Array) -> Series:
    spans = np.column_stack([lengths.cumsum() - lengths, lengths]).astype(np.int64)
    return Series(np.ascontiguousarray(values), spans)


def _each_series(values: Any, role: str, axes: int | None) -> Any:
    """Return the series as one array, or as a list of arrays. One of so many axes is a batch of one."""
    values = bare(unwrapped(values))
    if isinstance(values, list | tuple) or (
        hasattr(values, "dtype") and values.dtype == object and values.ndim == 1
    ):
        require_collection(values, role)
        if any(np.ndim(each) for each in values) and len({np.shape(each) for each in values}) > 1:
            return [arrays.as_numbers(each, role) for each in values]
        values = list(values)
    array = arrays.as_numbers(values, role)
    if array.shape == (0,):
        return []
    if array.ndim == 1 and axes is None:
        raise ValueError("The data is one series. Pass a list of series, or an array with one in each row.")
    return array[np.newaxis] if array.ndim == axes else array


def _packed(each: Any, role: str, channels: int | None) -> Series:
    """Copy the series end to end. A series ends where its padding of NaN starts."""
    shapes = [np.shape(one) for one in each] if isinstance(each, list) else [each.shape[1:]] * len(each)
    channels = channels or (shapes[0][1] if shapes and len(shapes[0]) == 2 else 1)
    for row, shape in enumerate(shapes if isinstance(each, list) else shapes[:1]):
        if not (
            len(shape) in (1, 2) and (*shape, 1)[1] == channels and 0 < shape[0] <= MAX_STEPS and channels
        ):
            wanted = f"(steps, {channels})" if channels > 1 else "(steps,)"
            raise ValueError(
                f"Series {row} of the {role} has shape {shape}. Each must have shape {wanted}, with 1 to "
                f"{MAX_STEPS:,} steps: channels go last."
            )
    if not shapes:
        return _of_runs(np.empty((0, channels)), np.empty(0, np.int64))
    parts = [np.reshape(one, (-1, channels)) for one in (each if isinstance(each, list) else [each])]
    whole = _of_runs(np.concatenate(parts, dtype=np.float64), np.array([shape[0] for shape in shapes]))
    if np.abs(whole.values).max() <= _LARGEST:
        return whole
    starts, steps = whole.spans[:, 0], np.arange(len(whole.values))
    ends = np.maximum.reduceat(np.where(np.isnan(whole.values).all(axis=1), 0, steps), starts)
    lengths = np.maximum(ends + 1 - starts, 1)
    packed = _of_runs(arrays.gather(whole.values, starts, lengths), lengths)
    for step, channel in np.argwhere(~(np.abs(packed.values) <= _LARGEST))[:1]:
        row = int(packed.spans[:, 0].searchsorted(step, "right")) - 1
        value, place = float(packed.values[step, channel]), int(step - packed.spans[row, 0])
        if np.isnan(value):
            raise ValueError(
                f"Found NaN at step {place} of series {row} of the {role}. NaN may only pad a series at its "
                "end: interpolate the gap, or leave those steps out."
            )
        refuse_value(value, row, place, role)
    return packed
