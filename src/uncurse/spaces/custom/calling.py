"""The ways to call a user's function on many pairs: in Python, in other processes, or compiled."""

import functools
import time
from collections.abc import Callable, Iterator, Mapping
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core.errors import NumbaError
from numba.extending import is_jitted

from uncurse._native import Array

Function = Callable[..., Any]

_COMPILED_SECONDS = 0.02  # between two chances to see Ctrl-C


class Things(NamedTuple):
    objects: Array  # of dtype object: what the function is called with
    array: Array | None  # the same as one array, if they came as one
    native: Any  # the same for compiled code, if it can take them
    ids: Array | None  # if these are items of the index
    serials: Array | None = None  # by which their distances are remembered


class Caller:
    """One of the user's functions, and how it is to be called."""

    def __init__(self, function: Function, parameters: Mapping[str, Any], *, is_batch: bool) -> None:
        self.name = getattr(function, "__name__", type(function).__name__)
        self._function = functools.partial(function, **parameters) if parameters else function
        self._compiled = CompiledCalls(function) if is_jitted(self._function) and not is_batch else None
        self.is_batch, self.is_compiled = is_batch, self._compiled is not None

    def __call__(
        self, queries: Things, rows: Array, items: Things, ids: Array, processes: int, *thresholds: Array
    ) -> Array | list[Any]:
        """Return what the function does for each pair. It is given each one's threshold, if any."""
        if self._compiled is not None and queries.native is not None and items.native is not None:
            return self._compiled(queries.native, rows, items.native, ids, *thresholds)
        call: Function = call_on_pairs
        columns = [queries.objects[rows], items.objects[ids], *thresholds]
        if self.is_batch:
            call, columns = call_on_runs, [rows, *columns]
            if items.array is not None:
                columns[2] = items.array[ids]
        if processes > 1 and len(rows) > 1:
            return call_in_processes(call, self._function, columns, processes)
        return call(self._function, *columns)


def call_on_pairs(function: Function, *columns: Array) -> list[Any]:
    # Not `map`, which would take a StopIteration from the function for the end of the pairs.
    return [function(*arguments) for arguments in zip(*(each.tolist() for each in columns), strict=True)]


def call_on_runs(function: Function, rows: Array, left: Array, right: Array, *thresholds: Array) -> list[Any]:
    """Call a batch function once for each run of pairs that share a query."""
    cuts = [0, *(np.flatnonzero(rows[1:] != rows[:-1]) + 1).tolist(), len(rows)]
    runs = []
    for start, stop in pairwise(cuts):
        many, largest = right[start:stop], (float(each[start:stop].max()) for each in thresholds)
        distances = np.asarray(
            function(left[start], many.tolist() if many.dtype == object else many, *largest)
        )
        if distances.size != stop - start:
            raise ValueError(
                f"The batch metric returned {distances.size} distances for {stop - start} items."
            )
        runs.append(distances.ravel().tolist())
    return list(chain.from_iterable(runs))


def call_in_processes(call: Function, function: Function, columns: list[Array], processes: int) -> list[Any]:
    """Share the pairs out. Each process is sent only the items of its share."""
    from joblib import Parallel, delayed

    pieces = min(2 * processes, len(columns[0]))
    shares = zip(*(np.array_split(column, pieces) for column in columns), strict=True)
    parallel = Parallel(processes, batch_size=1, max_nbytes=None)
    return list(chain.from_iterable(parallel(delayed(call)(function, *share) for share in shares)))


def as_native(objects: Array, array: Array | None) -> Any:
    """Return the items as compiled code can index them, or None unless all have one type that it knows."""
    try:
        if array is not None:
            numba.typeof(array)
            return array
        if len(kinds := set(map(numba.typeof, objects))) == 1 and not kinds.pop().reflected:
            return numba.typed.List(objects)
    except (ValueError, NumbaError):
        pass
    return None


@functools.lru_cache(maxsize=32)
def _compiled_loop(function: Function, stops_early: bool) -> Function:
    @numba.njit(nogil=True)  # type: ignore[untyped-decorator]
    def loop(queries: Any, rows: Array, items: Any, ids: Array, out: Array, *thresholds: Array) -> None:
        for pair in range(ids.size):
            if stops_early:
                out[pair] = function(queries[rows[pair]], items[ids[pair]], thresholds[0][pair])
            else:
                out[pair] = function(queries[rows[pair]], items[ids[pair]])

    return loop


class Pacer:
    """Cuts work of unknown cost into pieces of about so many seconds. It never decides what is computed."""

    def __init__(self, seconds: float, fewest: int = 1) -> None:
        self._seconds, self._fewest, self._at_once = seconds, fewest, max(fewest, 4)

    def pieces(self, count: int) -> Iterator[slice]:
        start = 0
        while start < count:
            size, began = self._at_once, time.perf_counter()
            yield slice(start, start + size)
            if (spent := time.perf_counter() - began) > 4 * self._seconds:
                self._at_once = max(size // 2, self._fewest)
            elif spent < self._seconds and start + size <= count:
                self._at_once = 2 * size
            start += size


class CompiledCalls:
    """Calls a Numba function without the GIL."""

    def __init__(self, function: Function) -> None:
        self._function, self._pacer = function, Pacer(_COMPILED_SECONDS, 16)

    def __call__(self, queries: Any, rows: Array, items: Any, ids: Array, *thresholds: Array) -> Array:
        distances, loop = np.empty(len(ids)), _compiled_loop(self._function, bool(thresholds))
        for some in self._pacer.pieces(len(ids)):
            loop(queries, rows[some], items, ids[some], distances[some], *(each[some] for each in thresholds))
        return distances
