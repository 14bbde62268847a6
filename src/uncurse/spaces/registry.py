"""The metrics, by name."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from uncurse._native.threads import Team
from uncurse.spaces.base import Space
from uncurse.spaces.cosine import CosineVectors
from uncurse.spaces.euclidean import EuclideanVectors
from uncurse.spaces.minkowski import ChebyshevVectors, ManhattanVectors, minkowski
from uncurse.spaces.objects import Objects
from uncurse.spaces.precomputed import Precomputed

# Each takes the data, a team, and then the metric's own parameters by keyword.
METRICS: dict[str, Callable[..., Space[Any]]] = {
    "euclidean": EuclideanVectors,
    "cosine": CosineVectors,
    "manhattan": ManhattanVectors,
    "chebyshev": ChebyshevVectors,
    "minkowski": minkowski,
    "precomputed": Precomputed,
}
_ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan"}


def make_space(
    data: Any, metric: Any, parameters: Mapping[str, Any], team: Team, processes: int
) -> Space[Any]:
    if callable(metric):
        return Objects(data, metric, parameters, processes)
    make = METRICS.get(_ALIASES.get(metric, metric)) if isinstance(metric, str) else None
    if make is None:
        raise ValueError(f"Unknown metric {metric!r}. Choose from: {', '.join(METRICS)}; or pass a function.")
    for name in parameters:
        if name not in list(inspect.signature(make).parameters)[2:]:
            raise ValueError(f"The {metric} metric has no parameter {name!r}.")
    return make(data, team, **parameters)
