"""Principal components of some items' coordinates, dense or sparse."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from uncurse import _pca
from uncurse._native import Array
from uncurse.measures.subject import Subject
from uncurse.spaces.inputs import is_sparse

_VALUES_AT_ONCE = 1 << 21
_WIDEST_SCATTER = 2048  # sparse columns; wider rows are decomposed by a random sketch


class Components(NamedTuple):
    mean: Array
    variances: Array  # descending
    axes: Array  # one a column

    def project(self, subject: Subject, ids: Array, width: int) -> Array:
        axes = self.axes[:, :width]
        if subject.space.family == "sparse":
            return subject.rows(ids) @ axes - self.mean @ axes
        return np.concatenate([(rows - self.mean) @ axes for rows in _pieces(subject, ids)])


def principal_components(subject: Subject, ids: Array, most: int = 1024) -> Components:
    """Find all the components; or, of wide sparse rows, `most` of them."""
    if subject.space.family == "sparse" and subject.require_coordinates("This") > _WIDEST_SCATTER:
        return leading_components(subject.rows(ids), most)
    mean, centred = _centred(subject, ids)
    if len(ids) < len(mean):
        squares, axes = _pca.from_few_rows(np.concatenate(list(centred)))
    else:
        squares, axes = _pca.from_scatter(_pca.scatter(centred))
    return Components(mean, squares / (len(ids) - 1), axes)


def leading_components(rows: Any, most: int) -> Components:
    """Find the leading components of a matrix, which stays sparse if it is."""
    count, mean = rows.shape[0], np.asarray(rows.mean(axis=0)).ravel()
    if min(rows.shape) > max(most, _WIDEST_SCATTER // 2):
        # Subspace iteration, on the side of the rows. The centring is applied to each product.
        sketch = np.random.default_rng(0).standard_normal((count, min(most + 16, count)))
        for _ in range(3):
            axes = rows.T @ (sketch - sketch.mean(axis=0))
            sketch = np.linalg.qr(rows @ axes - mean @ axes)[0]
        squares, axes = _pca.from_few_rows((rows.T @ (sketch - sketch.mean(axis=0))).T)
    elif count >= len(mean):
        squares, axes = _pca.from_scatter(
            _pca.scatter([(rows.toarray() if is_sparse(rows) else rows) - mean])
        )
    elif is_sparse(rows):
        products, offsets = (rows @ rows.T).toarray(), rows @ mean
        squares, weights = _pca.from_scatter(products - offsets - offsets[:, np.newaxis] + mean @ mean)
        kept = np.flatnonzero(squares > 1e-10 * squares[0])[:most]
        axes = rows.T @ ((weights[:, kept] - weights[:, kept].mean(axis=0)) / np.sqrt(squares[kept]))
    else:
        squares, axes = _pca.from_few_rows(rows - mean)
    return Components(mean, squares[: axes[:, :most].shape[1]] / max(count - 1, 1), axes[:, :most])


def principal_variances(subject: Subject, ids: Array) -> Array:
    """Return the variances, descending. Without the axes they take half the time."""
    if subject.space.family == "sparse":
        return principal_components(subject, ids).variances
    mean, centred = _centred(subject, ids)
    products = _pca.scatter([np.concatenate(list(centred)).T] if len(ids) < len(mean) else centred)
    return np.linalg.eigvalsh(products)[::-1] / (len(ids) - 1)


def _centred(subject: Subject, ids: Array) -> tuple[Array, Iterator[Array]]:
    """Return the mean, and the rows less the mean, in pieces."""
    mean = np.asarray(sum(rows.sum(axis=0) for rows in _pieces(subject, ids))) / len(ids)
    return mean, (np.subtract(rows, mean, out=rows) for rows in _pieces(subject, ids))


def _pieces(subject: Subject, ids: Array) -> Iterator[Array]:
    step = max(_VALUES_AT_ONCE // subject.require_coordinates("This"), 32)
    return (subject.coordinates(ids[start : start + step]) for start in range(0, len(ids), step))
