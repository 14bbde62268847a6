"""Fast exact nearest-neighbour search in any metric space. Start with `Index`.

Public names load on first use, so importing the package loads neither Numba nor NumPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from uncurse import datasets as datasets
    from uncurse import theory as theory
    from uncurse.io.read import read as read
    from uncurse.measures.compression import Compression as Compression
    from uncurse.measures.compression import compression as compression
    from uncurse.measures.concentration import Concentration as Concentration
    from uncurse.measures.concentration import concentration as concentration
    from uncurse.measures.dimension.api import intrinsic_dimension as intrinsic_dimension
    from uncurse.measures.dimension.api import local_dimension as local_dimension
    from uncurse.measures.dimension.result import Dimension as Dimension
    from uncurse.measures.forecast import Forecast as Forecast
    from uncurse.measures.forecast import forecast as forecast
    from uncurse.measures.hubs.api import Hubness as Hubness
    from uncurse.measures.hubs.api import hubness as hubness
    from uncurse.measures.hubs.reduction import reduce_hubness as reduce_hubness
    from uncurse.measures.learning.api import learning_curve as learning_curve
    from uncurse.measures.learning.curve import LearningCurve as LearningCurve
    from uncurse.measures.subject import NotApplicableError as NotApplicableError
    from uncurse.report.diagnosis import diagnose as diagnose
    from uncurse.report.report import Report as Report
    from uncurse.search.index import Index as Index
    from uncurse.search.loading import load as load
    from uncurse.search.plan import Explanation as Explanation
    from uncurse.search.plan import Plan as Plan
    from uncurse.search.plan import Recall as Recall
    from uncurse.search.results import Matches as Matches
    from uncurse.search.results import Neighbors as Neighbors
    from uncurse.search.results import Pairs as Pairs
    from uncurse.search.results import ResultTooLargeError as ResultTooLargeError
    from uncurse.search.tree import SpanningTree as SpanningTree
    from uncurse.spaces.base import DataWarning as DataWarning
    from uncurse.spaces.metric import Metric as Metric
    from uncurse.spaces.metric import NotAMetricError as NotAMetricError
    from uncurse.spaces.metric import UndeclaredMetricWarning as UndeclaredMetricWarning
    from uncurse.spaces.packing import Bits as Bits
    from uncurse.tasks.clusters import Clusters as Clusters
    from uncurse.tasks.clusters import clusters as clusters
    from uncurse.tasks.diverse import diverse as diverse
    from uncurse.tasks.duplicates import Deduplication as Deduplication
    from uncurse.tasks.duplicates import deduplicate as deduplicate
    from uncurse.tasks.labels import LabelErrors as LabelErrors
    from uncurse.tasks.labels import label_errors as label_errors
    from uncurse.tasks.outliers import Outliers as Outliers
    from uncurse.tasks.outliers import outliers as outliers
    from uncurse.treatment.api import treat as treat
    from uncurse.treatment.result import Cure as Cure

__version__ = "0.1.0"

_NAMES = {
    "measures.compression": ["Compression", "compression"],
    "measures.concentration": ["Concentration", "concentration"],
    "measures.dimension.api": ["intrinsic_dimension", "local_dimension"],
    "measures.dimension.result": ["Dimension"],
    "measures.forecast": ["Forecast", "forecast"],
    "measures.hubs.api": ["Hubness", "hubness"],
    "measures.hubs.reduction": ["reduce_hubness"],
    "measures.learning.api": ["learning_curve"],
    "measures.learning.curve": ["LearningCurve"],
    "measures.subject": ["NotApplicableError"],
    "report.diagnosis": ["diagnose"],
    "report.report": ["Report"],
    "tasks.clusters": ["Clusters", "clusters"],
    "tasks.diverse": ["diverse"],
    "tasks.duplicates": ["Deduplication", "deduplicate"],
    "tasks.labels": ["LabelErrors", "label_errors"],
    "tasks.outliers": ["Outliers", "outliers"],
    "search.tree": ["SpanningTree"],
    "treatment.api": ["treat"],
    "treatment.result": ["Cure"],
    "search.index": ["Index"],
    "search.loading": ["load"],
    "io.read": ["read"],
    "search.plan": ["Explanation", "Plan", "Recall"],
    "search.results": ["Matches", "Neighbors", "Pairs", "ResultTooLargeError"],
    "spaces.base": ["DataWarning"],
    "spaces.metric": ["Metric", "NotAMetricError", "UndeclaredMetricWarning"],
    "spaces.packing": ["Bits"],
}
_HOMES = {name: home for home, names in _NAMES.items() for name in names}
_SUBPACKAGES = ("datasets", "distributed", "sklearn", "theory")
__all__ = [*_HOMES, "datasets", "theory"]  # a star import must not shadow the real sklearn


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"uncurse.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'uncurse' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"uncurse.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
