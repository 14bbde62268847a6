"""Refuses answers too large for memory, before they fill it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse.search.planning.request import Request
from uncurse.search.results import ResultTooLargeError
from uncurse.spaces.base import Space

_FORECAST_AT = 1 / 100  # of the limit
_FORECAST_PAIRS = 20_000
_FORECAST_NANOSECONDS = 20e6


def check_size(entries: float, limit: float, remedy: str, qualifier: str = "") -> None:
    if entries > limit:
        raise ResultTooLargeError(
            f"The answer would have {qualifier}{entries:,.0f} entries, and the limit is {limit:,}.",
            f"{remedy}, or raise max_results.",
            entries,
        )


def size_guard(space: Space[Any], allowed: Array, request: Request) -> Callable[[int], None]:
    """Make a check on a growing range answer. Once that is sizeable, random pairs foretell its end.

    `space` has some or all of the items, and `allowed` is as in a job.
    """
    queries = request.queries
    thresholds = request.thresholds()
    limit = request.limit
    joining = request.is_join
    remedy = "Use pairs_chunks() to get it in pieces"
    if not joining:
        remedy = "Use range_chunks() to get it in pieces, or count() for its size alone"
    possible = len(thresholds) * len(space) / (2 if joining else 1)
    is_foretold = False

    def check(entries: int) -> None:
        nonlocal is_foretold
        if not is_foretold and entries > limit * _FORECAST_AT and possible > limit:
            is_foretold = True
            rng = np.random.default_rng(0)
            draws = max(min(_FORECAST_PAIRS, int(_FORECAST_NANOSECONDS / space.cost)), 1)
            rows, ids = (
                rng.integers(size, size=draws, dtype=np.int32) for size in (len(thresholds), len(space))
            )
            within = space.measure(queries, rows, ids) <= thresholds[rows]
            within &= allowed[ids] if len(allowed) else True
            hits = np.count_nonzero(within & (rows != ids) if joining else within)
            # Six standard deviations below the estimate, so that an answer that fits is not refused.
            check_size(possible * (hits - 6 * np.sqrt(hits)) / draws, limit, remedy, "more than ")
        check_size(entries, limit, remedy, "at least ")

    return check
