"""Standardises columns, some rows at a time."""

import math
from dataclasses import replace

import numpy as np

from uncurse import _scratch
from uncurse._native import Array
from uncurse.datasets.dataset import Dataset, Layout
from uncurse.io.integers import is_rounded
from uncurse.spaces.arrays import as_numbers

_VALUES_AT_ONCE = 1 << 20


def standardized(dataset: Dataset, like: Layout | None) -> Dataset:
    """Standardise data by its own means and deviations, or by those of other data."""
    if hasattr(dataset.data, "tocsr") and like is not None:  # The items are dense, so their queries may be.
        dataset = replace(dataset, data=dataset.data.toarray())
    if hasattr(dataset.data, "tocsr") or isinstance(dataset.data, list):
        raise ValueError(f"Cannot standardise {dataset.name}: that is for dense rows of numbers.")
    rows = as_numbers(dataset.data, "data")
    width = math.prod(rows.shape[1:])
    step = max(_VALUES_AT_ONCE // max(width, 1), 1)
    runs = [slice(start, start + step) for start in range(0, len(rows), step)]
    for run in runs if rows.dtype.kind in "iu" and rows.itemsize == 8 else ():
        for place in np.argwhere(is_rounded(rows[run]))[:1]:
            raise ValueError(
                f"Cannot standardise {dataset.name}: row {run.start + place[0]} holds {rows[run][*place]}, "
                "which would lose digits as a float. Subtract an offset from its column first."
            )
    means, scales = map(np.asarray, _moments(rows, runs) if like is None else (like.means, like.scales))
    if width != means.size:
        raise ValueError(
            f"The rows of {dataset.name} have {width:,} values, but the items have {means.size:,}."
        )
    scaled = _scratch.empty((len(rows), *means.shape), np.float64, source=rows)
    for run in runs:
        scaled[run] = (rows[run].reshape(-1, *means.shape) - means) / scales
    return replace(
        dataset, data=_scratch.sealed(scaled), layout=dataset.layout._replace(means=means, scales=scales)
    )


def _moments(rows: Array, runs: list[slice]) -> tuple[Array, Array]:
    """Take the moments of the finite values alone, so that the index can name a bad cell itself."""
    counts, sums, squares = np.zeros((3, *rows.shape[1:]))
    # In C order, so that no bit of the sums depends on the file's layout.
    for values in (np.ascontiguousarray(rows[run], np.float64) for run in runs):
        counts += (is_finite := np.isfinite(values)).sum(axis=0)
        sums += values.sum(axis=0, where=is_finite)
    means = np.asarray(sums / np.maximum(counts, 1))
    for values in (np.ascontiguousarray(rows[run], np.float64) for run in runs):
        squares += np.square(values - means).sum(axis=0, where=np.isfinite(values))
    spreads = np.sqrt(squares / np.maximum(counts, 1))
    return means, np.where(spreads > 1e-14 * np.abs(means), spreads, 1)
