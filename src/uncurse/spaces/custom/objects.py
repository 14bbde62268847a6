"""The user's own objects, under the user's own function."""

import functools
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numba.extending import is_jitted

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.spaces import arrays
from uncurse.spaces.base import NEW_ITEMS, QUERIES, Encodings, Geometry, Space, first_invalid
from uncurse.spaces.custom import calling
from uncurse.spaces.inputs import bare
from uncurse.spaces.metric import Metric
from uncurse.spaces.strings.texts import as_texts, symbols_of

_PAIRS_A_PROCESS = 8


class Things(NamedTuple):
    objects: Array  # of dtype object: what the function is called with
    array: Array | None  # the same as one array, if they came as one
    native: Any  # the same for compiled code, if it can take them
    ids: Array | None  # if these are items of the index


class Objects(Space[Things]):
    family, metric, opaque = "objects", "function", True
    _settings = ("_columns",)
    _columns: list[Any] | None = None

    def __init__(self, data: Any, metric: Any, parameters: Mapping[str, Any], processes: int) -> None:
        declared = isinstance(metric, Metric)
        function = metric.function if declared else metric
        self._function = functools.partial(function, **parameters) if parameters else function
        self._batch = declared and metric.batch
        compiles = is_jitted(self._function) and not self._batch
        self._compiled = calling.CompiledCalls(function) if compiles else None
        self.symmetric, self._most_processes = declared, processes
        self.geometry = (
            Geometry(rtol=max(metric.rtol, 2.0**-30), hilbert=metric.hilbert) if declared else None
        )
        self.name = getattr(function, "__name__", type(function).__name__)
        things, self._columns = self._gather(data, "data"), arrays.column_names(data)
        self._hold(things._replace(ids=np.arange(len(things.objects))))

    def size(self, batch: Things) -> int:
        return len(batch.objects)

    def admit(self, values: Any, team: Team, role: str = QUERIES) -> Things:
        things, items = self._gather(values, role), self.items.array
        if items is not None and items.ndim > 1 and len(things.objects) and np.isscalar(things.objects[0]):
            raise ValueError(f"Under your own metric the {role} are always a list: pass one as [it].")
        return things

    def of_new_items(self, values: Any, first_id: int, team: Team) -> Self:
        things = self.admit(values, team, NEW_ITEMS)
        return self.holding(things._replace(ids=first_id + np.arange(len(things.objects))))

    def take(self, batch: Things, rows: Array | slice) -> Things:
        objects, array = batch.objects[rows], None if batch.array is None else batch.array[rows]
        return Things(
            objects, array, self._native(objects, array), None if batch.ids is None else batch.ids[rows]
        )

    def measure(self, queries: Things, rows: Array, ids: Array) -> Array:
        if self._compiled is not None and queries.native is not None and self.threaded:
            distances = self._compiled(queries.native, rows, self.items.native, ids)
        else:
            distances = self._as_distances(self._call(queries, rows, ids), queries, rows, ids)
        if not distances.min(initial=0) >= 0:
            pair = first_invalid(distances)
            raise ValueError(self._complaint(float(distances[pair]), queries, rows[pair], ids[pair]))
        return distances

    def texts(self) -> Array | None:
        return self.items.objects if all(isinstance(item, str) for item in self.items.objects) else None

    def originals(self) -> Any:
        return self.items.objects.tolist() if self.items.array is None else self.items.array.copy()

    def encodings(self, ids: Array | slice) -> Encodings | None:
        if self.items.array is not None:
            return Encodings.of_rows(np.ascontiguousarray(self.items.array[ids]))
        if set(map(type, objects := self.items.objects[ids])) != {str}:
            return None  # other objects may differ in ways that only the function sees
        texts = as_texts(objects.tolist(), str, "data")
        return Encodings.of_runs(symbols_of(texts).astype(np.uint32), texts.spans[:, 1])

    def describe_item(self, item: int) -> str:
        return self.describe_query(self.items, item)

    def describe_query(self, queries: Things, row: int) -> str:
        name = f"query {row}" if queries.ids is None else f"item {queries.ids[row]}"
        return f"{name} ({_glimpse(queries.objects[row])})"

    @property
    def kind(self) -> str:
        return f"objects, {self.name}{' (compiled)' * self.threaded}"

    def _hold(self, items: Things) -> None:
        self.items, self.threaded = items, items.native is not None
        self._processes = 1 if self.threaded else self._most_processes
        self.round_size = _PAIRS_A_PROCESS * self._processes if self._processes > 1 else 1
        self.cost = 500.0 if self.threaded else 20e3 / self._processes  # unknown, so taken to be high
        self.nbytes = items.objects.nbytes + (0 if items.array is None else items.array.nbytes)

    def concatenated(self, batches: Sequence[Things]) -> Things:
        batches = [batch for batch in batches if len(batch.objects)] or batches[:1]
        objects, matrices, _, ids = zip(*batches, strict=True)
        is_alike = len({array is None or (array.shape[1:], array.dtype) for array in matrices}) == 1
        whole = np.concatenate(matrices) if is_alike and matrices[0] is not None else None
        together = np.concatenate(objects) if whole is None else np.fromiter(whole, object)
        return Things(together, whole, self._native(together, whole), np.concatenate(ids))

    def _saved_items(self) -> dict[str, Any]:
        return {"objects": self.items.objects.tolist() if self.items.array is None else self.items.array}

    def _restored_items(self, saved: Mapping[str, Any]) -> Things:
        return self._gather(saved["objects"], "items")._replace(ids=saved["ids"])

    def _gather(self, values: Any, role: str) -> Things:
        columns, values = arrays.column_names(values), bare(values)
        if isinstance(values, str | bytes | Mapping | set | frozenset) or not isinstance(values, Iterable):
            raise TypeError(
                f"Under your own metric the {role} must be a list of items, not one {type(values).__name__}."
            )
        array = np.array(values, order="C") if hasattr(values, "__array__") else None  # a copy
        if array is not None and columns is not None and array.ndim == 2:
            if array.dtype.kind == "f":  # a frame's whole numbers become floats beside any others
                arrays.as_numbers(values, role)
            array = np.ascontiguousarray(arrays.in_order(array, columns, self._columns, role))
        objects = np.fromiter(values if array is None else array, object)
        if array is not None and array.dtype == object:
            array = None
        return Things(objects, array, self._native(objects, array), None)

    def _native(self, objects: Array, array: Array | None) -> Any:
        return None if self._compiled is None else calling.as_native(objects, array)

    def _call(self, queries: Things, rows: Array, ids: Array) -> list[Any]:
        call: calling.Function = calling.call_on_pairs
        columns = [queries.objects[rows], self.items.objects[ids]]
        if self._batch:
            call, columns = calling.call_on_runs, [*columns, rows]
            if self.items.array is not None:
                columns[1] = self.items.array[ids]
        if self._processes > 1 and len(rows) > 1:
            return calling.call_in_processes(call, self._function, columns, self._processes)
        return call(self._function, *columns)

    def _as_distances(self, values: list[Any], queries: Things, rows: Array, ids: Array) -> Array:
        try:
            return np.fromiter(values, np.float64, len(values))
        except (TypeError, ValueError):
            distances = np.empty(len(values))
        for pair, value in enumerate(values):
            try:
                distances[pair] = np.asarray(value, np.float64).item()  # such as a 1×1 matrix
            except (TypeError, ValueError):
                raise TypeError(self._complaint(value, queries, rows[pair], ids[pair])) from None
        return distances

    def _complaint(self, value: Any, queries: Things, row: int, item: int) -> str:
        query = self.describe_query(queries, row)
        return (
            f"{self.name} returned {_glimpse(value)} for {query} and {self.describe_item(item)}. "
            "A distance must be one number, and not negative."
        )


def _glimpse(value: Any) -> str:
    return reprlib.repr(value.tolist() if isinstance(value, np.ndarray | np.generic) else value)
