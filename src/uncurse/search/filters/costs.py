"""The cost model, in nanoseconds of one core.

The constants were fitted on one CPU, and only their ratios matter. No clock is read, so the same calls
make the same choices every time.
"""

from typing import Any

from uncurse.spaces.base import EuclideanSpace, Space


def sweep(items: float, width: int) -> float:
    """Comparing one query's code with these items', in a batch."""
    return items * (width + 6) / 450


def fetch(space: Space[Any]) -> float:
    """Shortlisting and measuring one item that is not in the cache."""
    return 40 + space.cost + space.nbytes / len(space) / 20


def project(coordinates: int, width: int) -> float:
    return coordinates * width / 60


def direct_scan(space: Space[Any], queries: float) -> float:
    return space.nbytes / 40 + queries * len(space) * space.cost


def coded_scan(space: EuclideanSpace[Any], queries: float) -> float:
    encoding = 200e3 + 1000 * space.width + len(space) * (25 + space.width / 3)
    return encoding + queries * (3000 + sweep(len(space), space.width) + 30 * fetch(space))


def build(space: EuclideanSpace[Any], cells: int) -> float:
    axes = min(space.width, 1024)
    width = min(space.width, 64 + space.width // 4)
    tuning = 3e6 + project(space.width, axes) * min(len(space), 8000) + 0.3 * axes**3
    each = 150 + space.width + 2 * project(space.width, width) + project(width + 32, cells)
    return tuning + cells * 200e3 + len(space) * each
