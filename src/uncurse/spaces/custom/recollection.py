"""Stands between a search and the user's function, so that no distance is paid for twice."""

from collections.abc import Callable
from pathlib import Path
from typing import Self

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import ForkSafeLock
from uncurse.spaces.custom.cache import Cache, Measure
from uncurse.spaces.custom.calling import Caller, Pacer
from uncurse.spaces.custom.memory import UNNAMED, Memory, digest
from uncurse.spaces.metric import Metric

_DEFAULT_BYTES = 512 << 20
_SECONDS_AT_RISK = 0.25  # of work that Ctrl-C would lose


class Recollection:
    """All the spaces that hold some of one index's items share one."""

    def __init__(self, declared: Metric, budget: float, pacer: Pacer | None, *, is_symmetric: bool) -> None:
        self._memory = Memory(budget, is_symmetric=is_symmetric)
        self._pacer = pacer
        self._rtol = declared.rtol
        self._path = None if declared.cache is None else Path(declared.cache).resolve()
        self._is_symmetric, self._opening = is_symmetric, ForkSafeLock()
        self._cache: Cache | None = None

    @classmethod
    def of(cls, declared: Metric, function: Caller, *, is_symmetric: bool, processes: int) -> Self | None:
        """Return None if nothing is to be remembered: a compiled function may be quicker than that."""
        is_cached = declared.cache is not None
        usual = 0 if function.is_compiled and not is_cached else _DEFAULT_BYTES
        if not (budget := usual if declared.memory is None else declared.memory):
            return None
        pacer = None if function.is_batch and not is_cached else Pacer(_SECONDS_AT_RISK, 2 * processes - 1)
        return cls(declared, budget, pacer, is_symmetric=is_symmetric)

    def serials_of(self, objects: Array, *, are_items: bool) -> Array:
        digests = [digest(each, of_any_object=self._path is not None) for each in objects]
        return self._memory.serials_of(digests, are_items=are_items)

    def open_cache(self, serials: Array, measure: Measure) -> None:
        """Read the file, if that is still to do. It is checked on the items that have these serials."""
        if self._path is not None and self._cache is None:
            with self._opening:
                self._cache = self._cache or Cache(self._path, self._memory, serials, measure, self._rtol)

    def flush(self) -> None:
        if self._cache is not None:
            self._cache.flush()

    def distances(
        self, left: Array, right: Array, limits: Array | None, compute: Callable[[Array], Array]
    ) -> Array:
        """Return the distances of these pairs of serials. `compute` is given the places of unknown ones."""
        distances = self._memory.recalled(left, right, limits)
        if not len(unknown := np.flatnonzero(np.isnan(distances))):
            return distances
        firsts, repeats = self._without_repeats(unknown, left[unknown], right[unknown])
        self._compute(firsts, left, right, limits, compute, distances)
        if len(repeats):
            distances[repeats] = self.distances(
                left[repeats],
                right[repeats],
                None if limits is None else limits[repeats],
                lambda some: compute(repeats[some]),
            )
        return distances

    def _without_repeats(self, places: Array, left: Array, right: Array) -> tuple[Array, Array]:
        if self._is_symmetric:
            left, right = np.minimum(left, right), np.maximum(left, right)
        keys = np.where(np.minimum(left, right) == UNNAMED, -1 - places, left << 32 | right)
        ordered = np.sort(keys)
        if not (ordered[1:] == ordered[:-1]).any():
            return places, places[:0]
        is_first = np.zeros(len(places), bool)
        is_first[np.unique(keys, return_index=True)[1]] = True
        return places[is_first], places[~is_first]

    def _compute(
        self,
        places: Array,
        left: Array,
        right: Array,
        limits: Array | None,
        compute: Callable[[Array], Array],
        out: Array,
    ) -> None:
        try:
            for piece in [slice(None)] if self._pacer is None else self._pacer.pieces(len(places)):
                some = places[piece]
                out[some] = values = compute(some) + 0.0  # which makes −0 into 0
                if limits is not None:  # infinity then only says that the distance is beyond its limit
                    values = np.where((values == np.inf) & (limits[some] < np.inf), -limits[some], values)
                self._memory.remember(left[some], right[some], values)
                if self._cache is not None:
                    self._cache.add(left[some], right[some], values)
        except KeyboardInterrupt:
            self.flush()
            raise
