"""Principal components of some items' coordinates."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse.measures.subject import Subject

_VALUES_AT_ONCE = 1 << 21


class Components(NamedTuple):
    mean: Array
    variances: Array  # descending
    axes: Array  # one a column

    def project(self, subject: Subject, ids: Array, width: int) -> Array:
        return np.concatenate([(rows - self.mean) @ self.axes[:, :width] for rows in _pieces(subject, ids)])


def principal_components(subject: Subject, ids: Array) -> Components:
    mean, products, rows = _products(subject, ids)
    squares, axes = np.linalg.eigh(products)
    if rows is None:
        return Components(mean, np.maximum(squares[::-1], 0) / (len(ids) - 1), axes[:, ::-1])
    kept = np.flatnonzero(squares > 1e-13 * squares[-1])[::-1]
    return Components(mean, squares[kept] / (len(ids) - 1), rows.T @ (axes[:, kept] / np.sqrt(squares[kept])))


def principal_variances(subject: Subject, ids: Array) -> Array:
    """Compute the principal variances, descending. Without the axes they take half the time."""
    return np.linalg.eigvalsh(_products(subject, ids)[1])[::-1] / (len(ids) - 1)


def _products(subject: Subject, ids: Array) -> tuple[Array, Array, Array | None]:
    """Compute the mean and the scatter matrix; or, if rows are fewer, their Gram matrix and the rows."""
    mean = np.asarray(sum(rows.sum(axis=0) for rows in _pieces(subject, ids))) / len(ids)
    if len(ids) < len(mean):
        rows = subject.coordinates(ids)
        rows -= mean
        return mean, rows @ rows.T, rows
    centered = (np.subtract(rows, mean, out=rows) for rows in _pieces(subject, ids))
    return mean, np.asarray(sum(rows.T @ rows for rows in centered)), None


def _pieces(subject: Subject, ids: Array) -> Iterator[Array]:
    step = max(_VALUES_AT_ONCE // subject.vectors("This").width, 32)
    return (subject.coordinates(ids[start : start + step]) for start in range(0, len(ids), step))
