"""The user's own objects, under the user's own function."""

import reprlib
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.spaces import arrays
from uncurse.spaces.base import NEW_ITEMS, QUERIES, Encodings, Geometry, Space, first_invalid
from uncurse.spaces.custom import calling, laws
from uncurse.spaces.custom.calling import Caller, Things
from uncurse.spaces.custom.recollection import Recollection
from uncurse.spaces.inputs import bare
from uncurse.spaces.metric import Metric
from uncurse.spaces.strings.texts import as_texts, symbols_of

_PAIRS_A_PROCESS = 8


class Objects(Space[Things]):
    family, metric, opaque = "objects", "function", True
    _settings = ("_columns",)
    _columns: list[Any] | None = None

    def __init__(self, data: Any, metric: Any, parameters: Mapping[str, Any], processes: int) -> None:
        declared = self.declared = metric if isinstance(metric, Metric) else Metric(metric, triangle=False)
        self._function = Caller(declared.function, parameters, is_batch=declared.batch)
        self._bound = (
            None
            if declared.lower_bound is None
            else Caller(declared.lower_bound, {}, is_batch=declared.batch)
        )
        self.symmetric, self._most_processes, self.name = declared is metric, processes, self._function.name
        self.takes_limits = declared.early_stop or declared.lower_bound is not None
        if declared.triangle:
            self.geometry = Geometry(rtol=max(declared.rtol, 2.0**-30), hilbert=declared.hilbert)
        self._recollection = Recollection.of(
            declared, self._function, is_symmetric=self.symmetric, processes=processes
        )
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
        ids, serials = (None if each is None else each[rows] for each in (batch.ids, batch.serials))
        return Things(objects, array, self._native(objects, array), ids, serials)

    def measure(self, queries: Things, rows: Array, ids: Array) -> Array:
        return self._recalled(queries, rows, ids, None)

    def measure_within(self, queries: Things, rows: Array, ids: Array, limits: Array) -> Array:
        return self._recalled(queries, rows, ids, np.maximum(limits, 0) + 0.0)

    def measure_anew(self, queries: Things, rows: Array, ids: Array, limits: Array | None = None) -> Array:
        """Call the function, whatever is remembered. A distance at which it stopped early is infinite."""
        if not self.declared.early_stop:
            return self._called(self._function, queries, rows, ids)
        limits = np.full(len(ids), np.inf) if limits is None else limits
        distances = self._called(self._function, queries, rows, ids, limits)
        return np.where(distances > limits, np.inf, distances)

    def flush(self) -> None:
        if self._recollection is not None:
            self._recollection.flush()

    def lower_bounds(self, queries: Things, rows: Array, ids: Array) -> Array:
        """Return what the user's bound gives, less its rounding."""
        assert self._bound is not None
        return self._called(self._bound, queries, rows, ids) * (1 - 2 * self.declared.rtol)

    def _recalled(self, queries: Things, rows: Array, ids: Array, limits: Array | None) -> Array:
        def compute(some: Array | slice) -> Array:
            return self._bounded(queries, rows[some], ids[some], None if limits is None else limits[some])

        if self._recollection is None or queries.serials is None or self.items.serials is None:
            return compute(slice(None))
        self._recollection.open_cache(self.items.serials, partial(self.measure_anew, self.items))
        return self._recollection.distances(queries.serials[rows], self.items.serials[ids], limits, compute)

    def _bounded(self, queries: Things, rows: Array, ids: Array, limits: Array | None) -> Array:
        """Measure the pairs that their lower bounds leave, and refuse a bound that exceeds its distance."""
        if self._bound is None or limits is None:
            return self.measure_anew(queries, rows, ids, limits)
        bounds, distances = self.lower_bounds(queries, rows, ids), np.full(len(ids), np.inf)
        if len(near := np.flatnonzero(bounds <= limits)):
            distances[near] = self.measure_anew(queries, rows[near], ids[near], limits[near])
        for pair in np.flatnonzero(bounds > distances)[:1]:
            raise laws.broken_lower_bound(self, queries, rows[pair], ids[pair], distances[pair], bounds[pair])
        return distances

    def _called(self, caller: Caller, queries: Things, rows: Array, ids: Array, *thresholds: Array) -> Array:
        values = caller(
            queries, rows, self.items, ids, self._processes if caller is self._function else 1, *thresholds
        )
        distances = (
            values
            if isinstance(values, np.ndarray)
            else self._as_distances(caller, values, queries, rows, ids)
        )
        if caller is self._bound:
            distances = np.maximum(distances, 0)
        if not distances.min(initial=0) >= 0:
            pair = first_invalid(distances)
            raise ValueError(self._complaint(caller, float(distances[pair]), queries, rows[pair], ids[pair]))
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
        objects, matrices, _, ids, serials = zip(*batches, strict=True)
        is_alike = len({array is None or (array.shape[1:], array.dtype) for array in matrices}) == 1
        whole = np.concatenate(matrices) if is_alike and matrices[0] is not None else None
        together = np.concatenate(objects) if whole is None else np.fromiter(whole, object)
        known = (None if each[0] is None else np.concatenate(each) for each in (ids, serials))
        return Things(together, whole, self._native(together, whole), *known)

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
        serials = (
            None
            if self._recollection is None
            else self._recollection.serials_of(objects, are_items=role != QUERIES)
        )
        return Things(objects, array, self._native(objects, array), None, serials)

    def _native(self, objects: Array, array: Array | None) -> Any:
        return calling.as_native(objects, array) if self._function.is_compiled else None

    def _as_distances(
        self, caller: Caller, values: list[Any], queries: Things, rows: Array, ids: Array
    ) -> Array:
        try:
            return np.fromiter(values, np.float64, len(values))
        except (TypeError, ValueError):
            distances = np.empty(len(values))
        for pair, value in enumerate(values):
            try:
                distances[pair] = np.asarray(value, np.float64).item()  # such as a 1×1 matrix
            except (TypeError, ValueError):
                raise TypeError(self._complaint(caller, value, queries, rows[pair], ids[pair])) from None
        return distances

    def _complaint(self, caller: Caller, value: Any, queries: Things, row: int, item: int) -> str:
        query = self.describe_query(queries, row)
        return (
            f"{caller.name} returned {_glimpse(value)} for {query} and {self.describe_item(item)}. "
            "A distance must be one number, and not negative."
        )


def _glimpse(value: Any) -> str:
    return reprlib.repr(value.tolist() if isinstance(value, np.ndarray | np.generic) else value)
