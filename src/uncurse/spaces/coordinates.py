"""The guarantee that the Euclidean filters rest on."""

from abc import abstractmethod
from typing import NamedTuple

from uncurse.spaces.base import Batch, Space
from uncurse.spaces.rows import Rows


class Gauge(NamedTuple):
    """How a metric bounds the Euclidean distance e between coordinates.

    With d the distance as `measure` rounds it, (d + slack)·(1 + 2⁻²⁴) is at least e, or e²/2 if `squared`.
    """

    squared: bool
    slack: float


class EuclideanSpace(Space[Batch]):
    """A space whose items have coordinates, with a Euclidean distance that bounds the metric."""

    width: int
    gauge: Gauge

    @abstractmethod
    def coordinates(self, batch: Batch) -> Rows:
        """Called often, so the batch should hold them ready."""
