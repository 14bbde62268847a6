"""The metrics, by name."""

from collections.abc import Callable
from typing import Any

from uncurse._native.threads import Team
from uncurse.spaces.base import Space
from uncurse.spaces.cosine import CosineVectors
from uncurse.spaces.euclidean import EuclideanVectors

METRICS: dict[str, Callable[[Any, Team], Space[Any]]] = {
    "euclidean": EuclideanVectors,
    "cosine": CosineVectors,
}


def make_space(data: Any, metric: str, team: Team) -> Space[Any]:
    if not isinstance(metric, str) or metric not in METRICS:
        raise ValueError(f"Unknown metric {metric!r}. Choose from: {', '.join(METRICS)}.")
    return METRICS[metric](data, team)
