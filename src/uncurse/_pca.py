"""Principal component analysis, for the filter that projects and for the measures alike."""

from collections.abc import Iterable

import numpy as np

from uncurse._native import Array

_NEGLIGIBLE = 1e-13  # of the largest eigenvalue


def scatter(pieces: Iterable[Array]) -> Array:
    """Sum the products of the columns, over pieces of centred rows. The result is in float64."""
    return np.asarray(sum(rows.T @ rows for rows in pieces), np.float64)


def from_scatter(products: Array) -> tuple[Array, Array]:
    """Return the sums of squares along the principal axes, descending, and the axes as columns."""
    squares, axes = np.linalg.eigh(products)
    return np.maximum(squares[::-1], 0), axes[:, ::-1]


def from_few_rows(centred: Array) -> tuple[Array, Array]:
    """Return the same for fewer rows than columns, from the products of the rows."""
    squares, weights = from_scatter(scatter([centred.T]))
    kept = squares > _NEGLIGIBLE * squares[0]
    return squares[kept], centred.T @ (weights[:, kept] / np.sqrt(squares[kept]))


def leading_axes(centred: Array, most: int) -> Array:
    """Return at most so many orthonormal axes. Wider data is first reduced by a random sketch of its rows."""
    if centred.shape[1] <= min(most, len(centred)):
        return from_scatter(scatter([centred]))[1]
    sketch = centred @ centred[:most].T
    subspace = np.linalg.qr((centred.T @ sketch).astype(np.float64))[0]
    return subspace @ from_scatter(scatter([centred @ subspace.astype(centred.dtype)]))[1]
