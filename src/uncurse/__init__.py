"""Fast exact nearest-neighbour search in any metric space. Start with `Index`.

Public names load on first use, so importing the package loads neither Numba nor NumPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from uncurse.search.index import Index as Index
    from uncurse.search.planner import Explanation as Explanation
    from uncurse.search.results import Matches as Matches
    from uncurse.search.results import Neighbors as Neighbors
    from uncurse.search.results import Pairs as Pairs
    from uncurse.search.results import ResultTooLargeError as ResultTooLargeError
    from uncurse.spaces.base import DataWarning as DataWarning
    from uncurse.spaces.metric import Metric as Metric
    from uncurse.spaces.metric import NotAMetricError as NotAMetricError
    from uncurse.spaces.metric import UndeclaredMetricWarning as UndeclaredMetricWarning

__version__ = "0.1.0"

_HOMES = {
    "DataWarning": "spaces.base",
    "Explanation": "search.planner",
    "Index": "search.index",
    "Matches": "search.results",
    "Metric": "spaces.metric",
    "Neighbors": "search.results",
    "NotAMetricError": "spaces.metric",
    "Pairs": "search.results",
    "ResultTooLargeError": "search.results",
    "UndeclaredMetricWarning": "spaces.metric",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'uncurse' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"uncurse.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
