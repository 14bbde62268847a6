"""scikit-learn's metrics, as an index's metric with a change of units on the way in and out."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import issparse

from uncurse._native import Array
from uncurse.spaces.metric import Metric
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
_NAMES = {2: "euclidean", 1: "manhattan", math.inf: "chebyshev"}


class Translation(NamedTuple):
    metric: Any
    params: dict[str, Any] | None = None
    factors: Array | None = None  # of the coordinates
    divisor: float = 1  # their distance is ours to the power, over this
    power: int = 1

    def rows(self, data: Any) -> Any:
        if self.metric == "haversine":  # scikit-learn takes radians, and any longitude
            latitudes, longitudes = np.degrees(np.asarray(data, np.float64)).T
            return np.column_stack(
                [latitudes, np.where(np.abs(longitudes) > 180, (longitudes + 180) % 360 - 180, longitudes)]
            )
        return data if self.factors is None else data * self.factors

    def theirs(self, distances: Array) -> Array:
        return distances if (self.power, self.divisor) == (1, 1) else distances**self.power / self.divisor

    def ours(self, radius: Any) -> Any:
        """A little over, if it is converted: the caller then cuts at the radius itself."""
        if (self.power, self.divisor) == (1, 1):
            return radius
        return (np.asarray(radius) * self.divisor) ** (1 / self.power) * (1 + 1e-12)


def translate(metric: Any, p: float | None, params: dict[str, Any] | None, data: Any) -> Translation | None:
    """None for what an index can't do, which is then left to scikit-learn."""
    params = dict(params or {})
    if isinstance(data, list):  # strings, sets or objects
        is_default = isinstance(metric, str) and metric == "minkowski"
        return Translation(None if is_default else metric, params)
    if callable(metric):
        return Translation(metric, params) if isinstance(metric, Metric) and not issparse(data) else None
    power = params.pop("p", p) if metric in ("minkowski", "p") else _POWERS.get(metric)
    weights = params.pop("w", None) if power is not None and not issparse(data) else None
    metric = _NAMES.get(power, "minkowski") if power is not None else metric
    if metric not in METRICS["sparse rows"] and issparse(data):
        return None
    if power is not None and not params and (weights is None or power < math.inf):
        factors = None if weights is None else np.asarray(weights, np.float64) ** (1 / power)
        return Translation(metric, {"p": power} if metric == "minkowski" else None, factors)
    if metric == "seuclidean" and set(params) == {"V"}:
        return Translation("euclidean", factors=np.asarray(params["V"], np.float64) ** -0.5)
    if metric == "mahalanobis" and params:
        return Translation(metric, params)
    plain = {
        "sqeuclidean": Translation("euclidean", power=2),
        "hamming": Translation("hamming", divisor=data.shape[1]),
        "haversine": Translation("haversine", {"radius": 1}),
        **{
            name: Translation(name)
            for name in ("cosine", "correlation", "jaccard", "precomputed", "hellinger", "jensenshannon")
        },
    }
    return None if params else plain.get(metric)
