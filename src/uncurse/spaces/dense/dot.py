"""The negative inner product.

With M the largest length, an item x is lifted to (x, √(M² − |x|²)) and a query q to (M·q/|q|, 0). Their
squared distance is 2M² − 2M·q·x/|q|, so the Euclidean filters serve.
"""

import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from uncurse import _scratch
from uncurse._native import Array
from uncurse._native.jit import helper
from uncurse._native.threads import Team
from uncurse.spaces.base import NEW_ITEMS, QUERIES, Space
from uncurse.spaces.dense.cosine import product
from uncurse.spaces.dense.euclidean import EuclideanVectors
from uncurse.spaces.dense.rows import SHORTEST, Rows, as_float64, as_rows, typed
from uncurse.spaces.dense.sums import summing
from uncurse.spaces.dense.vectors import Vectors, refuse_short_rows
from uncurse.spaces.reduction import Reduced

_SLACK = 2.0**-20  # of M²: the lifted coordinate may be a float32


@helper
def _negated(dot: float, query: Array, factor: float, items: Rows, item: int) -> float:
    return 0.0 - dot


class DotVectors(Vectors, Reduced[Rows]):
    """Items are kept lifted. Measuring reads all their coordinates but the last."""

    metric, signed, symmetric = "dot", True, False  # a threshold serves one end of a pair alone
    _settings, _extra_columns = (*Vectors._settings, "_longest"), 1
    kernel, block_kernel = summing(product, _negated)
    block_speedup, admits_rows_as_they_are = 3.0, False

    def _admit(self, array: Array, role: str, team: Team, *, copy: bool) -> Rows:
        rows, squares = self._store_finite(array, role, team, copy=False)
        refuse_short_rows(self, squares, array, role)
        if role == QUERIES:
            # A product scales with its query, so each one counts by itself.
            for row in np.flatnonzero(squares < SHORTEST**2):
                if array[row].any():
                    raise ValueError(
                        f"Row {row} of the queries is shorter than {SHORTEST:g}, so its products could "
                        "round to 0. Rescale the values."
                    )
            return rows
        self._longest = max(math.sqrt(squares.max(initial=0)), 2 * SHORTEST)
        is_narrow = np.can_cast(array.dtype, np.float32) and 1e-30 < self._longest < 1e30
        lifted = _scratch.empty(
            (len(array), self.width + 1), np.float32 if is_narrow else np.float64, source=array
        )

        def lift(part: slice) -> None:
            lifted[part, :-1] = typed(rows)[part]
            lifted[part, -1] = np.sqrt(np.maximum(self._longest**2 - squares[part], 0))

        team.run(lift, self._pieces(len(lifted), team))
        return as_rows(lifted)

    def _hold(self, items: Rows) -> None:
        super()._hold(items)
        self.proxy: Space[Any] = EuclideanVectors(np.empty((0, self.width + 1)), Team(1)).holding(items)
        self.proxy.batch_cost = self.batch_cost

    def merged(self, parts: Sequence[Self], team: Team) -> Self:
        matrices = [typed(part.items)[:, :-1] for part in parts]
        given = _scratch.empty(
            (sum(map(len, parts)), self.width), np.result_type(*matrices), source=matrices[0]
        )
        np.concatenate(matrices, out=given)
        whole = self._copied()
        whole._load(given, NEW_ITEMS, team, copy=False)
        return whole

    def reduce(self, queries: Rows, team: Team) -> tuple[Rows, Array]:
        lifted, scales = np.empty((self.size(queries), self.width + 1)), np.zeros(self.size(queries))

        def lift(part: slice) -> None:
            values = as_float64(queries, part)[:, : self.width]
            lengths = np.sqrt(np.einsum("ij,ij->i", values, values))
            # A query with no direction to speak of sits at the origin, and may reach anything.
            np.divide(self._longest, lengths, where=lengths > SHORTEST, out=scales[part])
            np.multiply(values, scales[part, np.newaxis], out=lifted[part, :-1])
            lifted[part, -1] = 0

        team.run(lift, self._pieces(len(lifted), team))
        return as_rows(lifted), np.where(scales > 0, scales, np.nan)

    def proxy_thresholds(self, thresholds: Array, scales: Array) -> Array:
        with np.errstate(over="ignore"):
            squares = 2 * (self._longest**2 * (1 + _SLACK) + (thresholds + 1e-300) * scales)
        return np.sqrt(np.maximum(np.nan_to_num(squares, nan=np.inf, posinf=np.inf), 0))
