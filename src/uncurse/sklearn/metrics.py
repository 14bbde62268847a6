"""scikit-learn's metrics, as an index's metric with a change of units on the way in and out."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse
from sklearn.metrics import DistanceMetric
from sklearn.neighbors import VALID_METRICS

from uncurse._native import Array
from uncurse.sklearn.places import in_degrees
from uncurse.spaces.packing import Bits
from uncurse.spaces.registry import METRICS

_POWERS = {
    "euclidean": 2,
    "l2": 2,
    "manhattan": 1,
    "l1": 1,
    "cityblock": 1,
    "chebyshev": math.inf,
    "infinity": math.inf,
}
_SAME = ("cosine", "correlation", "jaccard", "nan_euclidean", "precomputed")
_NAMES = {2: "euclidean", 1: "manhattan", math.inf: "chebyshev"}


class Translation(NamedTuple):
    metric: Any
    params: dict[str, Any] | None = None
    factors: Array | None = None  # of the coordinates
    divisor: float = 1  # their distance is ours to the power, over this
    power: int = 1

    def rows(self, data: Any) -> Any:
        if self.metric == "haversine":
            return in_degrees(data)
        return data if self.factors is None else data * self.factors

    def theirs(self, distances: Array) -> Array:
        return distances if (self.power, self.divisor) == (1, 1) else distances**self.power / self.divisor

    def ours(self, radius: Any) -> Any:
        """Convert a radius, rounding it up a little. The caller then cuts at the radius itself."""
        if (self.power, self.divisor) == (1, 1):
            return radius
        return (np.asarray(radius) * self.divisor) ** (1 / self.power) * (1 + 1e-12)


def effective(metric: Any, p: float | None, params: dict[str, Any] | None) -> tuple[Any, dict[str, Any]]:
    """Spell the metric and its parameters as scikit-learn's `effective_metric_` attributes do."""
    params = dict(params or {})
    if metric != "minkowski":
        return metric, params
    power, weights = params.pop("p", p), params.pop("w", None)
    if weights is None and power in _NAMES:
        return _NAMES[power], params
    return metric, params | {"p": power, "w": weights}


def translate_items(metric: Any, params: dict[str, Any] | None, data: Any) -> Translation:
    """Translate a metric on anything but a matrix. The default metric means the usual one for the items."""
    metric = None if metric == "minkowski" else metric
    if isinstance(data, Bits) and metric in (None, "hamming"):
        return Translation("hamming", params, divisor=8 * data.packed.shape[1])
    return Translation(metric, params)


def translate(metric: Any, p: float | None, params: dict[str, Any] | None, data: Any) -> Translation | None:
    """Translate a metric on a matrix, or return None to leave what an index can't do to scikit-learn."""
    params = dict(params or {})
    if callable(metric):
        return None if issparse(data) else Translation(metric, params)
    if isinstance(metric, DistanceMetric):
        return None
    if not isinstance(metric, str) or not any(metric in names for names in VALID_METRICS.values()):
        return Translation(metric, params)  # the index knows it, or says what it does know
    power = params.pop("p", p) if metric in ("minkowski", "p") else _POWERS.get(metric)
    weights = params.pop("w", None) if power is not None and not issparse(data) else None
    metric = _NAMES.get(power, "minkowski") if power is not None else metric
    if metric not in METRICS["sparse rows"] and issparse(data):
        return None
    if power is not None and not params and (weights is None or power < math.inf):
        factors = None if weights is None else np.asarray(weights, np.float64) ** (1 / power)
        return Translation(metric, {"p": power} if metric == "minkowski" else None, factors)
    if power in (1, 2) and set(params) == {"period"} and weights is None:
        return Translation(metric, params)
    if metric == "seuclidean" and set(params) == {"V"}:
        return Translation("euclidean", factors=np.asarray(params["V"], np.float64) ** -0.5)
    if metric == "mahalanobis":
        return Translation(metric, params)
    if metric == "haversine":
        return Translation(metric, {"radius": 1} | params)
    plain = {
        "sqeuclidean": Translation("euclidean", power=2),
        "hamming": Translation("hamming", divisor=data.shape[1]),
        **{name: Translation(name) for name in _SAME},
    }
    return None if params else plain.get(metric)
