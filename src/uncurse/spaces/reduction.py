"""A space that is searched by way of another."""

from abc import abstractmethod
from typing import Any

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.spaces.base import Space


class Reduced[Batch](Space[Batch]):
    """Filters see the `proxy`, which has the same items, and thresholds converted query by query."""

    proxy: Space[Any]

    @abstractmethod
    def reduce(self, queries: Batch, team: Team) -> tuple[Any, Array]:
        """Return the queries as a batch of the proxy, and a number for each that `proxy_thresholds` needs."""

    @abstractmethod
    def proxy_thresholds(self, thresholds: Array, scales: Array) -> Array:
        """No item within a threshold is further than this in the proxy."""
