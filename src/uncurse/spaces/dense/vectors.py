"""What all metrics on dense vectors share: admitting, validating and measuring the rows."""

import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from uncurse import _scratch
from uncurse._native import Array
from uncurse._native.simd import aligned
from uncurse._native.threads import Team
from uncurse.spaces import arrays
from uncurse.spaces.base import NEW_ITEMS, QUERIES, Encodings, Geometry, Space, require
from uncurse.spaces.dense.rows import (
    LONGEST,
    SHORTEST,
    Rows,
    as_float64,
    as_rows,
    stored_type,
    take_rows,
    typed,
)
from uncurse.spaces.dense.slot import VectorSlot, lone_shapes
from uncurse.spaces.dense.storage import concatenate, store
from uncurse.spaces.dense.sums import FEWEST_IN_BLOCK, Block

_CACHE_BYTES, _LAST_CACHE_BYTES = 4 << 20, 20 << 20  # a fair share of the shared cache, and most of it
_WIDE_BYTES, _FEWEST_REORDERED = 2048, 1024
_NARROWEST_BLOCK = 128
_VALUES_AT_ONCE = 1 << 16


class Vectors(Space[Rows]):
    family = "vectors"
    _settings: tuple[str, ...] = ("item_shape", "columns", "width", "_given_type")
    _extra_columns, _has_factors = 0, False  # of the rows as they are kept
    kernel: Callable[..., None]  # made by `pairwise`, or by `summing` along with:
    block_kernel: Callable[..., None] | None = None
    block_speedup = 1.8
    power = 2.0  # the p of the Lp distance between its coordinates
    parameter: Any = 0.0  # handed to the kernel
    coordinate_cost = 1 / 17
    admits_rows_as_they_are = True  # a finite query needs no more than its factor
    keeps_columns = True  # each coordinate comes from the user's column in the same place

    def __init__(self, data: Any, team: Team) -> None:
        array = arrays.as_numbers(data, "data")
        self.item_shape, self.columns = array.shape[1:], arrays.column_names(data)
        self.width, self._given_type = math.prod(self.item_shape), array.dtype.name
        if self.width == 0:
            raise ValueError(f"The data has shape {array.shape}, so its rows hold no values to compare.")
        self._load(array, "data", team, copy=arrays.needs_copy(data))

    def size(self, batch: Rows) -> int:
        return len(batch.bytes)

    def admit(self, values: Any, team: Team, role: str = QUERIES) -> Rows:
        array = arrays.as_queries(values, self.item_shape, self.columns, role)
        return self._admit(array, role, team, copy=role != QUERIES)

    def take(self, batch: Rows, rows: Array | slice) -> Rows:
        return take_rows(batch, rows)

    def query_slot(self, values: Any) -> VectorSlot | None:
        if type(values) is not np.ndarray or values.shape not in lone_shapes(self.item_shape):
            return None
        admit = None if self.admits_rows_as_they_are else partial(self.admit, team=Team(1))
        return VectorSlot(self.item_shape, self.width, has_factor=self._has_factors, admit=admit)

    def of_new_items(self, values: Any, first_id: int, team: Team) -> Self:
        array, other = arrays.as_queries(values, self.item_shape, self.columns, NEW_ITEMS), self._copied()
        if len(array) and array.dtype != self._given_type:
            other._given_type = np.result_type(self._given_type, array.dtype).name
        other._load(array, NEW_ITEMS, team, copy=True)
        return other

    def originals(self) -> Array:
        given = self._given_rows()._replace(factors=np.empty(0))
        values = as_float64(given, slice(None))[:, : math.prod(self.item_shape)]
        return values.astype(self._given_type).reshape(len(self), *self.item_shape)

    def _given_rows(self) -> Rows:
        return self.items

    def uses_in_place(self, array: Array) -> bool:
        return np.may_share_memory(self._given_rows().bytes, array)

    def encodings(self, ids: Array | slice) -> Encodings:
        rows = self.take(self.items, ids)
        if not rows.spill_places.size:
            return Encodings.of_rows(rows.bytes)
        return Encodings.of_rows(np.hstack([rows.bytes, rows.spill_places[:, np.newaxis].view(np.uint8)]))

    def measure(self, queries: Rows, rows: Array, ids: Array) -> Array:
        if len(ids) >= _FEWEST_REORDERED and (distances := self._from_block(queries, rows, ids)) is not None:
            return distances
        distances = np.empty(len(ids))
        scratch = (
            self.parameter,
            aligned((self.width,), np.float64) if len(ids) > 256 else np.empty(self.width),
        )
        if len(ids) < _FEWEST_REORDERED or (order := self._by_item(queries, rows, ids)) is None:
            self.kernel(queries, rows, self.items, ids, *scratch, distances)
        else:  # every distance here is symmetric to the bit
            self.kernel(self.items, ids[order], queries, rows[order], *scratch, distances)
            distances[order] = distances.copy()
        return distances

    def _from_block(self, queries: Rows, rows: Array, ids: Array) -> Array | None:
        """Measure the pairs as a block, or return None unless they fill most of one."""
        if self.block_kernel is None or self.batch_cost is None:
            return None
        lines, columns = (range(int(each.min()), int(each.max()) + 1) for each in (rows, ids))
        if len(lines) < FEWEST_IN_BLOCK or len(lines) * len(columns) * self.batch_cost > len(ids) * self.cost:
            return None
        self.block_kernel(queries, self.items, block := Block.of(lines, columns, self.width))
        return block.distances.take((rows - lines.start) * len(block.ids) + (ids - columns.start))

    def _by_item(self, queries: Rows, rows: Array, ids: Array) -> Array | None:
        """Order the pairs so that an item is loaded once for many queries; return None if few share one."""
        size, together = self.items.bytes.shape[1], _CACHE_BYTES // queries.bytes.shape[1] + 1
        if size < _WIDE_BYTES or self.nbytes < _LAST_CACHE_BYTES:
            return None
        runs = np.cumsum(rows != np.roll(rows, 1))
        if size < 4 * _WIDE_BYTES and len(ids) * together < 3 * runs[-1] * len(self):
            return None
        keys = runs // together << 32 | ids
        order = keys.argsort()
        return order if 3 * np.count_nonzero(np.diff(keys[order])) < len(ids) else None

    @property
    def kind(self) -> str:
        return f"vectors of {math.prod(self.item_shape):,} {self._given_type}, {self.metric}"

    def _hold(self, items: Rows) -> None:
        self.items, self.nbytes = items, items.nbytes
        self.cost = 3.5 + self.width * self.coordinate_cost
        if self.block_kernel is not None and self.width >= _NARROWEST_BLOCK:
            self.batch_cost = 6 + self.width * self.coordinate_cost / self.block_speedup

    def concatenated(self, batches: Sequence[Rows]) -> Rows:
        return concatenate(batches)

    def _saved_items(self) -> dict[str, Any]:
        return _saved_rows(self.items)

    def _restored_items(self, saved: Mapping[str, Any]) -> Rows:
        return _restored_rows(saved, self.width + self._extra_columns, has_factors=self._has_factors)

    def _pieces(self, rows: int, team: Team) -> list[slice]:
        """Runs of rows that stay in the cache while NumPy makes several passes over them."""
        at_once = max(_VALUES_AT_ONCE // self.width, 1)
        return team.split(rows, most=at_once, least=at_once)

    def _finish(self, rows: Rows, squares: Array, array: Array, role: str) -> Rows:
        """Apply the metric's own rules to the finite rows of `array`, which have these squared lengths."""
        return rows

    def _load(self, array: Array, role: str, team: Team, *, copy: bool) -> None:
        """Make the rows of `array` this space's items."""
        self._hold(self._admit(array, role, team, copy=copy))

    def _admit(self, array: Array, role: str, team: Team, *, copy: bool) -> Rows:
        return self._finish(*self._store_finite(array, role, team, copy=copy), array, role)

    def _store_finite(self, array: Array, role: str, team: Team, *, copy: bool) -> tuple[Rows, Array]:
        rows, squares = store(array, math.prod(array.shape[1:]), team, copy=copy)
        if len(array) and not squares[squares.argmax()] <= LONGEST**2:  # NaN counts as the largest
            row = int(np.argmin(squares <= LONGEST**2))
            column = int(np.argmax(np.abs(array[row])))
            refuse_value(float(np.ravel(array[row])[column]), row, column, role)
        return rows, squares


class EuclideanSpace(Vectors):
    """The Euclidean distance between its rows, times their factors, is at most that of its geometry."""

    geometry: Geometry


class Transformed(Vectors):
    """A metric that is a simpler one between other coordinates, which it searches instead, in float64."""

    admits_rows_as_they_are = False
    _given: Rows | None = None  # the rows as they came, which files of format 1 lack

    @property
    def held_bytes(self) -> int:
        return self.nbytes + (0 if self._given is None else self._given.nbytes)

    def subset(self, ids: Array) -> Self:
        part = super().subset(ids)
        part._given = None if self._given is None else take_rows(self._given, ids)
        return part

    def merged(self, parts: Sequence[Self], team: Team) -> Self:
        whole, given = super().merged(parts, team), [part._given for part in parts if part._given is not None]
        whole._given = concatenate(given) if len(given) == len(parts) else None
        return whole

    def _given_rows(self) -> Rows:
        if self._given is None:
            raise ValueError(
                f"This index comes from a file of format 1, which kept items only as {self.metric} "
                "transforms them. Build it again from the data."
            )
        return self._given

    def _saved_items(self) -> dict[str, Any]:
        return super()._saved_items() | {"given": None if self._given is None else _saved_rows(self._given)}

    def _restored_items(self, saved: Mapping[str, Any]) -> Rows:
        items = super()._restored_items(saved)
        if saved.get("given") is not None:
            self._given = _restored_rows(saved["given"], math.prod(self.item_shape), has_factors=False)
            require(len(self._given.bytes) == len(items.bytes))
        return items

    def _load(self, array: Array, role: str, team: Team, *, copy: bool) -> None:
        super()._load(array, role, team, copy=copy)
        self._given = store(array, math.prod(self.item_shape), team, copy=copy)[0]

    def _admit(self, array: Array, role: str, team: Team, *, copy: bool) -> Rows:
        given = self._store_finite(array, role, team, copy=False)[0]
        if role == "data":
            self._fit(given)
        mapped = _scratch.empty((len(array), self.width), np.float64, source=array)

        def fill(part: slice) -> None:
            mapped[part] = self._map(as_float64(given, part), part.start, role)

        team.run(fill, self._pieces(len(array), team))
        return super()._admit(mapped, role, team, copy=False)

    def _fit(self, items: Rows) -> None:
        """Fix what the map takes from the data."""

    @abstractmethod
    def _map(self, values: Array, first_row: int, role: str) -> Array:
        """Return the coordinates of some rows. Each depends on its own row alone, to the last bit."""


def _saved_rows(rows: Rows) -> dict[str, Array]:
    return {
        "rows": typed(rows),
        "factors": rows.factors,
        "spill": rows.spill.view(np.float64),
        "spill_places": rows.spill_places,
    }


def _restored_rows(saved: Mapping[str, Any], width: int, *, has_factors: bool) -> Rows:
    matrix, spill = saved["rows"], saved["spill"].astype(np.float64)
    factors, places = saved["factors"].astype(np.float64, copy=False), saved["spill_places"].astype(np.int32)
    require(matrix.shape[1:] == (width,) and spill.shape[1:] in ((0,), (width,)))
    require(factors.shape == (len(matrix) * has_factors,) and places.shape in ((0,), (len(matrix),)))
    require(places < len(spill) * bool(spill.size))
    rows = as_rows(matrix.astype(stored_type(matrix.dtype), copy=False))
    return rows._replace(factors=factors, spill=as_rows(spill).bytes, spill_places=places)


def refuse_short_rows(space: Space[Any], squares: Array, values: Array, role: str) -> None:
    """Refuse a space's first items if they are not all 0, yet so short that their squares would be."""
    are_first = role == "data" or (role == NEW_ITEMS and not len(space))
    if are_first and squares.max(initial=0) < SHORTEST**2 and values.any():
        raise ValueError(
            f"Every row of the {role} is shorter than {SHORTEST:g}, so its distances would round to 0. "
            "Rescale the values."
        )


def refuse_value(value: float, row: int, column: int, role: str) -> None:
    if math.isnan(value):
        fault, remedy = "NaN", "Drop or fill missing values before searching."
    elif math.isinf(value):
        fault, remedy = "infinity", "Drop or replace infinite values before searching."
    else:
        fault, remedy = f"{value:g}", f"A row's length may be at most {LONGEST:g}: rescale the values."
    raise ValueError(f"Found {fault} in row {row}, column {column} of the {role}. {remedy}")
