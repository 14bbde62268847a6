"""The ways to call a user's function on many pairs: in Python, in other processes, or compiled."""

import functools
import time
from collections.abc import Callable
from itertools import chain, pairwise
from typing import Any

import numba
import numpy as np
from numba.core.errors import NumbaError

from uncurse._native import Array

Function = Callable[..., Any]

_COMPILED_SECONDS = 0.02  # between two chances to see Ctrl-C


def call_on_pairs(function: Function, left: Array, right: Array) -> list[Any]:
    # Not `map`, which would take a StopIteration from the function for the end of the pairs.
    return [function(a, b) for a, b in zip(left.tolist(), right.tolist(), strict=True)]


def call_on_runs(function: Function, left: Array, right: Array, rows: Array) -> list[Any]:
    """Call a batch function once for each run of pairs that share a query."""
    cuts = [0, *(np.flatnonzero(rows[1:] != rows[:-1]) + 1).tolist(), len(rows)]
    runs = []
    for start, stop in pairwise(cuts):
        many = right[start:stop]
        distances = np.asarray(function(left[start], many.tolist() if many.dtype == object else many))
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
def _compiled_loop(function: Function) -> Function:
    @numba.njit(nogil=True)  # type: ignore[untyped-decorator]
    def loop(queries: Any, rows: Array, items: Any, ids: Array, out: Array) -> None:
        for pair in range(ids.size):
            out[pair] = function(queries[rows[pair]], items[ids[pair]])

    return loop


class CompiledCalls:
    """Calls a Numba function without the GIL."""

    def __init__(self, function: Function) -> None:
        self._loop, self._pairs_at_once = _compiled_loop(function), 16

    def __call__(self, queries: Any, rows: Array, items: Any, ids: Array) -> Array:
        distances, start = np.empty(len(ids)), 0
        while start < len(ids):
            some, began = slice(start, start + self._pairs_at_once), time.perf_counter()
            self._loop(queries, rows[some], items, ids[some], distances[some])
            # The clock only cuts the work into pieces; it never decides what is computed.
            if some.stop <= len(ids) and time.perf_counter() - began < _COMPILED_SECONDS:
                self._pairs_at_once = 2 * (some.stop - start)
            start = some.stop
        return distances
