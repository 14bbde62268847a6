"""Reads `X` as scikit-learn does where it is a matrix, and as `Index` does where it is anything else."""

import contextlib
import math
from collections.abc import Set
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.validation import validate_data

from uncurse._native import Array
from uncurse.datasets.dataset import Dataset
from uncurse.sklearn.graphs import check_distances
from uncurse.spaces import arrays, inputs
from uncurse.spaces.base import warn
from uncurse.spaces.dense.haversine import is_longitude_first
from uncurse.spaces.metric import Metric
from uncurse.spaces.packing import Bits
from uncurse.spaces.registry import METRICS

_STRING_METRICS = METRICS["strings"].keys() - METRICS["numbers"].keys()
_PEEKED = 1000  # items, of which the first few may be missing


def takes_only_strings(metric: Any) -> bool:
    return isinstance(metric, str) and metric in _STRING_METRICS


def unwrapped(X: Any) -> Any:
    """Take the items out of a container that scikit-learn would misread."""
    X = inputs.bare(inputs.unwrapped(X))
    if isinstance(X, np.matrix) or (hasattr(X, "__array__") and not hasattr(X, "shape")):
        X = np.asarray(X)  # an Arrow column is one that has no shape
    if isinstance(X, list) and X and all(isinstance(each, Bits) for each in X):  # a fold of cross-validation
        return Bits(np.concatenate([each.packed for each in X]))
    return arrays.as_numbers(X, "data") if isinstance(X, np.ma.MaskedArray) else X


def is_matrix(X: Any, metric: Any) -> bool:
    """Tell whether a metric that has a name reads `X` as rows of numbers."""
    if isinstance(X, Bits | str | bytes) or takes_only_strings(metric):
        return False
    if metric in ("dtw", "gower"):  # queries may have other lengths, and cells may be text
        return False
    is_list = isinstance(X, list | tuple)
    cells = X[:_PEEKED] if is_list else np.asarray(X)[:_PEEKED] if _axes(X) == 1 else []
    if any(isinstance(cell, str | bytes | Set) for cell in cells):
        return False
    if metric in ("jaccard", "tanimoto") and len(cells) and not np.isscalar(cells[0]):
        # Lists are sets of members, unless scikit-learn's jaccard would take them for a matrix.
        return is_list and metric == "jaccard" and _as_rows(X) is not None
    return True


def as_matrix(estimator: Any, X: Any, *, reset: bool) -> Any:
    """Check rows of numbers as scikit-learn does. A stack is flattened, and so is a column of vectors."""
    is_list = isinstance(X, list | tuple)
    if (is_list or _axes(X) == 1) and len(X) and np.ndim(next(iter(X))):
        X = arrays.as_numbers(X, "data" if reset else "queries")
    if _axes(X) > 2:
        X = np.asarray(X).reshape(X.shape[0], math.prod(X.shape[1:]))
    # An index finds NaN itself, as it copies the data.
    return validate_data(estimator, X, reset=reset, accept_sparse="csr", ensure_all_finite=False)


def forget_features(estimator: Any) -> None:
    """Drop what an earlier fit recorded, since items that are not a matrix have no features."""
    for name in ("n_features_in_", "feature_names_in_"):
        vars(estimator).pop(name, None)


class Reader:
    """Reads the samples to fit, and then reads queries in the same way."""

    def __init__(self, metric: Any, params: dict[str, Any] | None) -> None:
        self._metric, self._params = metric, params or {}
        self._columns: list[Any] | None = None
        self._item_shape: tuple[int, ...] = ()
        self._is_declared = self._is_swapped = self._is_sparse = self.is_matrix = False

    @classmethod
    def by_position(cls, metric: Any, width: int | None, *, is_sparse: bool) -> "Reader":
        """Make the reader for samples whose columns were taken by position, or that were no matrix."""
        reader = cls(None if metric == "haversine" else metric, None)
        reader.is_matrix, reader._is_sparse, reader._item_shape = width is not None, is_sparse, (width or 0,)
        return reader

    def samples(self, estimator: Any, X: Any) -> Any:
        forget_features(estimator)
        self._columns, self._is_declared = _columns(X), _declares_columns(X)
        self._is_swapped = self._metric == "haversine" and bool(is_longitude_first(self._columns))
        X = unwrapped(X)
        self._is_sparse, self._item_shape = issparse(X), getattr(X, "shape", ())[1:]
        if callable(self._metric) and not self._is_sparse:
            rows = self._rows(X)
            self.is_matrix = rows is not None and self._takes_rows(rows, X)
            if rows is not None and self.is_matrix:
                if rows.ndim == 2:
                    as_matrix(estimator, X, reset=True)
                return rows
        else:
            self.is_matrix = is_matrix(X, self._metric)
        if not self.is_matrix:
            return X if self._metric == "gower" else _without_labels(X)
        matrix = as_matrix(estimator, X, reset=True)
        if self._metric == "jaccard" and isinstance(X, list | tuple) and not np.isin(matrix, (0, 1)).all():
            warn(
                "Data was converted to boolean for metric jaccard, as scikit-learn does. "
                "If the rows list their members, pass each as a set.",
                DataConversionWarning,
            )
        return self._for_metric(matrix, self._is_swapped)

    def queries(self, estimator: Any, X: Any) -> Any:
        if self._columns and _columns(X) and (self._is_declared or _declares_columns(X)):
            X = self._by_name(X)
        is_swapped = is_longitude_first(_columns(X)) if self._metric == "haversine" else None
        X = unwrapped(X)
        if not self.is_matrix:
            return X if self._metric == "gower" else _without_labels(X)
        if callable(self._metric) and not self._is_sparse:
            return self._function_queries(estimator, X.toarray() if issparse(X) else X)
        if isinstance(X, Bits):
            X = np.unpackbits(X.packed, axis=1, count=estimator.n_features_in_).astype(bool)
        if _axes(X) > 2 and len(self._item_shape) > 1:
            X = arrays.as_queries(X, self._item_shape, None)
        if self._metric == "precomputed" and issparse(X) and X.format in ("bsr", "dia", "dok"):
            raise TypeError(
                f"A sparse graph in {X.format!r} format cannot tell a distance of 0 from no neighbour. "
                "Build it as CSR, CSC, COO or LIL."
            )
        X = as_matrix(estimator, X, reset=False)
        if issparse(X) and not self._is_sparse and self._metric != "precomputed":
            X = X.toarray()
        return self._for_metric(X, self._is_swapped if is_swapped is None else is_swapped)

    def _for_metric(self, matrix: Any, is_swapped: bool) -> Any:
        # An index checks a dense matrix itself, as it copies it.
        if self._metric == "precomputed" and (self._is_sparse or issparse(matrix)):
            check_distances(matrix)
        if self._metric == "jaccard" and not issparse(matrix) and matrix.all() and np.isfinite(matrix).all():
            return matrix != 0  # `Index` would ask whether rows without a zero list their members
        return matrix[:, ::-1] if is_swapped else matrix

    def _by_name(self, X: Any) -> Any:
        """Put the queries' columns in the samples' order, where scikit-learn cannot see their names."""
        names, wanted, X = _columns(X), self._columns or [], unwrapped(X)
        return arrays.in_order(X.tocsr() if issparse(X) else np.asarray(X), names, wanted, "queries")

    def _rows(self, X: Any) -> Array | None:
        """Stack rows for a function. A bare one gets floats, as from scikit-learn; int64 would round."""
        rows = _as_rows(X)
        if rows is None or isinstance(self._metric, Metric) or rows.ndim > 2 or rows.dtype == np.int64:
            return rows
        return rows.astype(np.float64, copy=False)

    def _takes_rows(self, rows: Array, X: Any) -> bool:
        """Try the function on converted rows. One that was written for tuples or integers refuses them."""
        if not len(rows) or getattr(X, "dtype", None) is rows.dtype:
            return True
        declared = self._metric if isinstance(self._metric, Metric) else Metric(self._metric)
        with contextlib.suppress(Exception):  # a fault of any other kind shows again on the user's objects
            declared.function(rows[0], rows[-1:] if declared.batch else rows[-1], **self._params)
            return True
        return False

    def _function_queries(self, estimator: Any, X: Any) -> Any:
        """Convert queries as the samples were. A function may compare series of any lengths."""
        is_any_width = isinstance(self._metric, Metric) and not _columns(X)
        if len(self._item_shape) == 1 and _axes(X) == 2 and not is_any_width:
            as_matrix(estimator, X, reset=False)
        if (rows := self._rows(X)) is not None:
            return rows
        X = _without_labels(X)
        if not isinstance(X, list | tuple | np.ndarray):
            return X
        if len(X) and np.isscalar(X[0]):
            return as_matrix(estimator, X, reset=False)  # which asks to reshape the lone row
        return [item if (row := self._rows([item])) is None else row[0] for item in X]


def _axes(X: Any) -> int:
    return len(getattr(X, "shape", ()))


def _declares_columns(X: Any) -> bool:
    return isinstance(X, Dataset) or hasattr(X, "var_names")


def _columns(X: Any) -> list[Any] | None:
    return list(X.var_names) if hasattr(X, "var_names") else arrays.column_names(X)


def _without_labels(X: Any) -> Any:
    """Drop a pandas index, since estimators go by position."""
    return np.asarray(X) if hasattr(X, "__array__") else X


def _as_rows(X: Any) -> Array | None:
    """Stack items that are all arrays or lists of numbers, of one shape; otherwise return None."""
    if not (isinstance(X, list | tuple) or hasattr(X, "__array__")):
        return None
    if isinstance(X, list | tuple) and not (X and isinstance(X[0], list | tuple | np.ndarray)):
        return None
    try:
        rows = np.asarray(X)
        if rows.dtype == object and rows.ndim == 2:
            rows = arrays.as_numbers(rows, "data")
    except (ValueError, TypeError):
        return None
    return rows if rows.ndim > 1 and rows.dtype.kind in "biuf" else None
