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
    mean = sum(rows.sum(axis=0) for rows in _pieces(subject, ids)) / len(ids)
    if len(ids) < np.size(mean):
        rows = subject.coordinates(ids)
        rows -= mean
        squares, weights = np.linalg.eigh(rows @ rows.T)
        kept = np.flatnonzero(squares > 1e-13 * squares[-1])[::-1]
        axes = rows.T @ (weights[:, kept] / np.sqrt(squares[kept]))
        return Components(np.asarray(mean), squares[kept] / (len(ids) - 1), axes)
    centered = (rows - mean for rows in _pieces(subject, ids))
    variances, axes = np.linalg.eigh(sum(rows.T @ rows for rows in centered) / (len(ids) - 1))
    return Components(np.asarray(mean), np.maximum(variances[::-1], 0), axes[:, ::-1])


def _pieces(subject: Subject, ids: Array) -> Iterator[Array]:
    step = max(_VALUES_AT_ONCE // subject.vectors("This").width, 32)
    return (subject.coordinates(ids[start : start + step]) for start in range(0, len(ids), step))
