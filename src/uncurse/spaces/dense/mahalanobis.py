"""Mahalanobis distance: the Euclidean one, after whitening."""

from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.spaces import arrays
from uncurse.spaces.base import require
from uncurse.spaces.dense import products
from uncurse.spaces.dense.euclidean import EuclideanVectors
from uncurse.spaces.dense.rows import Rows, as_float64, spaced_sample
from uncurse.spaces.dense.vectors import Transformed

_SINGULAR = 1e-12  # of the largest eigenvalue, once each column is at unit scale
_VALUES_AT_ONCE = 1 << 20


class MahalanobisVectors(Transformed, EuclideanVectors):
    metric, keeps_columns = "mahalanobis", False
    _settings = (*Transformed._settings, "_origin", "_whitening")

    def __init__(self, data: Any, team: Team, *, VI: Any = None, V: Any = None) -> None:
        """`V` is the covariance and `VI` its inverse. By default it is the data's, fixed from now on."""
        if VI is not None and V is not None:
            raise ValueError("Give mahalanobis V or VI, not both.")
        self._is_inverse, self._matrix = VI is not None, V if VI is None else VI
        super().__init__(data, team)

    def _fit(self, items: Rows) -> None:
        count = min(len(items.bytes), 127)
        self._origin = np.median(spaced_sample(items, count), axis=0) if count else np.zeros(self.width)
        name = "VI" if self._is_inverse else "V"
        if self._matrix is None:
            name, matrix = "The data's covariance", self._covariance(items)
        else:
            matrix = arrays.as_numbers(self._matrix, f"matrix {name}").astype(np.float64)
            if matrix.shape != (self.width,) * 2 or not np.isfinite(matrix).all():
                raise ValueError(f"{name} must be a {self.width}×{self.width} matrix of finite numbers.")
        scales = np.sqrt(np.abs(matrix.diagonal()))
        scales[scales == 0] = 1
        values, axes = np.linalg.eigh((matrix + matrix.T) / 2 / np.outer(scales, scales))
        if values[0] < -1e-8 * values[-1]:
            raise ValueError(f"{name} has a negative eigenvalue, so it gives no distance.")
        if self._is_inverse:
            whitening = scales[:, np.newaxis] * axes * np.sqrt(np.maximum(values, 0))
        elif values[0] > _SINGULAR * values[-1]:
            whitening = axes / np.sqrt(values) / scales[:, np.newaxis]
        else:
            raise ValueError(
                f"{name} has no inverse: "
                f"column {np.abs(axes[:, 0]).argmax()} is constant or follows from the "
                'others. Drop it, or pass a pseudo-inverse as metric_params={"VI": ...}.'
            )
        self._whitening = products.padded(whitening)

    def _hold(self, items: Rows) -> None:
        require(self._whitening.shape == (self.width, self.width + -self.width % products.LANES))
        super()._hold(items)

    def _covariance(self, items: Rows) -> Array:
        count, step = len(items.bytes), max(_VALUES_AT_ONCE // self.width, 256)
        if count <= self.width:
            raise ValueError(
                f"A covariance of {self.width:,} columns needs more than {count:,} rows. "
                'Pass its inverse as metric_params={"VI": ...}.'
            )
        sums, products = np.zeros(self.width), np.zeros((self.width, self.width))
        for start in range(0, count, step):
            rows = as_float64(items, slice(start, start + step)) - self._origin
            sums, products = sums + rows.sum(axis=0), products + rows.T @ rows
        return (products - np.outer(sums, sums) / count) / (count - 1)

    def _map(self, values: Array, first_row: int, role: str) -> Array:
        return products.product(values - self._origin, self._whitening)[:, : self.width]
