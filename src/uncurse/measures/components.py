"""Principal components of some items' coordinates."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from uncurse import _pca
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
    mean, centred = _centred(subject, ids)
    if len(ids) < len(mean):
        squares, axes = _pca.from_few_rows(np.concatenate(list(centred)))
    else:
        squares, axes = _pca.from_scatter(_pca.scatter(centred))
    return Components(mean, squares / (len(ids) - 1), axes)


def principal_variances(subject: Subject, ids: Array) -> Array:
    """Return the variances, descending. Without the axes they take half the time."""
    mean, centred = _centred(subject, ids)
    products = _pca.scatter([np.concatenate(list(centred)).T] if len(ids) < len(mean) else centred)
    return np.linalg.eigvalsh(products)[::-1] / (len(ids) - 1)


def _centred(subject: Subject, ids: Array) -> tuple[Array, Iterator[Array]]:
    """Return the mean, and the rows less the mean, in pieces."""
    mean = np.asarray(sum(rows.sum(axis=0) for rows in _pieces(subject, ids))) / len(ids)
    return mean, (np.subtract(rows, mean, out=rows) for rows in _pieces(subject, ids))


def _pieces(subject: Subject, ids: Array) -> Iterator[Array]:
    step = max(_VALUES_AT_ONCE // subject.vectors("This").width, 32)
    return (subject.coordinates(ids[start : start + step]) for start in range(0, len(ids), step))
