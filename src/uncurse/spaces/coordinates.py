"""The guarantee that the Euclidean filters rest on."""

from abc import abstractmethod

from uncurse.spaces.base import Batch, Geometry, Space
from uncurse.spaces.rows import Rows


class EuclideanSpace(Space[Batch]):
    """A space whose items have coordinates, whose Euclidean distance is at most the geometry's."""

    width: int
    geometry: Geometry

    @abstractmethod
    def coordinates(self, batch: Batch) -> Rows:
        """Called often, so the batch should hold them ready."""
