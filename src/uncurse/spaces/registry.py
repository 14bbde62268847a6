"""The metrics, by name and by the kind of data."""

import inspect
from collections.abc import Callable, Mapping, Set, Sized
from typing import Any

import numpy as np

from uncurse._native.threads import Team
from uncurse.spaces import arrays
from uncurse.spaces.base import Space
from uncurse.spaces.bits.numbers import HammingBits, TanimotoBits
from uncurse.spaces.bits.space import JaccardBits, are_bits
from uncurse.spaces.custom.objects import Objects
from uncurse.spaces.custom.precomputed import Precomputed
from uncurse.spaces.dense import periodic
from uncurse.spaces.dense.cosine import CorrelationVectors, CosineVectors
from uncurse.spaces.dense.distributions import HellingerVectors, JensenShannonVectors
from uncurse.spaces.dense.dot import DotVectors
from uncurse.spaces.dense.haversine import HaversineVectors
from uncurse.spaces.dense.mahalanobis import MahalanobisVectors
from uncurse.spaces.dense.minkowski import ChebyshevVectors, minkowski
from uncurse.spaces.inputs import bare, is_sparse
from uncurse.spaces.packing import Bits
from uncurse.spaces.series.space import WarpedSeries
from uncurse.spaces.sparse import metrics as sparse
from uncurse.spaces.sparse.sets import JaccardSets
from uncurse.spaces.strings import space as strings
from uncurse.spaces.tables.space import GowerRows, NanEuclideanRows

Makers = dict[str, Callable[..., Space[Any]]]

# Each takes the data, a team, and then the metric's own parameters by keyword. The first is the default.
_ON_NUMBERS: Makers = {
    "euclidean": periodic.euclidean,
    "cosine": CosineVectors,
    "manhattan": periodic.manhattan,
    "chebyshev": ChebyshevVectors,
    "minkowski": minkowski,
    "correlation": CorrelationVectors,
    "mahalanobis": MahalanobisVectors,
    "hellinger": HellingerVectors,
    "jensenshannon": JensenShannonVectors,
    "haversine": HaversineVectors,
    "dot": DotVectors,
    "hamming": HammingBits.or_wider,
    "jaccard": JaccardBits,
    "tanimoto": TanimotoBits.or_wider,
    "gower": GowerRows,
    "nan_euclidean": NanEuclideanRows,
    "dtw": WarpedSeries,
    "precomputed": Precomputed,
}
METRICS: dict[str, Makers] = {
    "numbers": _ON_NUMBERS,
    "booleans": {"hamming": HammingBits} | _ON_NUMBERS,
    "packed bits": {"hamming": HammingBits, "jaccard": JaccardBits, "tanimoto": TanimotoBits},
    "sets": {"jaccard": JaccardSets, "tanimoto": JaccardSets},
    "sparse rows": {
        "euclidean": sparse.EuclideanSparse,
        "cosine": sparse.CosineSparse,
        "manhattan": sparse.ManhattanSparse,
        "jaccard": sparse.JaccardSparse,
        "tanimoto": sparse.TanimotoSparse,
    },
    "strings": {
        "levenshtein": strings.LevenshteinStrings,
        "indel": strings.IndelStrings,
        "damerau": strings.DamerauStrings,
        "osa": strings.OsaStrings,
        "hamming": strings.HammingStrings,
    },
}
_ALIASES = {"l2": "euclidean", "l1": "manhattan", "cityblock": "manhattan"}
_ALIASES |= {f"periodic {name}": name for name in ("euclidean", "manhattan")}  # as a saved index names them
_PEEKED = 1000  # items, of which the first few may be missing


def canonical(metric: Any) -> Any:
    return _ALIASES.get(metric, metric) if isinstance(metric, str) else metric


def make_space(
    data: Any, metric: Any, parameters: Mapping[str, Any], team: Team, processes: int
) -> Space[Any]:
    if callable(metric):
        return Objects(data, metric, parameters, processes)
    names = dict.fromkeys(name for makers in METRICS.values() for name in makers)
    if metric is not None and (not isinstance(metric, str) or (metric := canonical(metric)) not in names):
        raise ValueError(f"Unknown metric {metric!r}. Choose from: {', '.join(names)}; or pass a function.")
    kind = _kind_of(bare(data), metric)
    metric = metric or next(iter(METRICS[kind]))
    if metric not in METRICS[kind]:
        raise TypeError(
            f"The data is {kind}, which {metric} does not compare. Choose from: {', '.join(METRICS[kind])}."
        )
    make = METRICS[kind][metric]
    known = list(inspect.signature(make).parameters)[2:]
    for name in parameters:
        if name not in known:
            others = f" It has: {', '.join(known)}." * bool(known)
            raise ValueError(f"The {metric} metric has no parameter {name!r}.{others}")
    return make(arrays.with_column_names(data), team, **parameters)


def _kind_of(data: Any, metric: str | None) -> str:
    if isinstance(data, Bits):
        return "packed bits"
    if is_sparse(data):
        return "sparse rows"
    if metric in (GowerRows.metric, NanEuclideanRows.metric):
        return "numbers"
    if metric not in (None, *_ON_NUMBERS):
        return "strings"
    if isinstance(data, list | tuple):
        first = data[:_PEEKED]
        if not data and metric in ("hamming", "jaccard", "tanimoto"):  # rows would need a width
            return "strings" if metric == "hamming" else "sets"
    elif hasattr(data, "__array__") and len(getattr(data, "shape", "1")) == 1:
        first = list(np.asarray(data[:_PEEKED] if isinstance(data, np.ndarray) else data)[:_PEEKED])
    else:
        types = arrays.declared_types(data)
        return "booleans" if types and types <= {"bool", "boolean", "torch.bool"} else "numbers"
    for item in first:
        if isinstance(item, str | bytes | Set):
            return "sets" if isinstance(item, Set) else "strings"
        if isinstance(item, list | tuple | np.ndarray) and np.size(item[:1]):
            value = np.ravel(item[:1])[0]
            if isinstance(value, np.bool_):
                return "booleans"
            has_members = metric in ("jaccard", "tanimoto") and _lists_members(data, value, metric)
            return "sets" if has_members else "numbers"
    return "numbers"


def _lists_members(rows: Any, first_value: Any, metric: str | None) -> bool:
    """Tell lists of members from rows of numbers, or refuse them if they could be either."""
    if isinstance(first_value, str | bytes) or len({len(row) for row in rows if isinstance(row, Sized)}) > 1:
        return True
    if metric == "jaccard" and not are_bits(arrays.as_numbers(rows, "data")):
        raise ValueError(
            "Under jaccard, lists of equally many numbers could hold each item's members, "
            "or say which it has. Pass sets for the first, and booleans or one 2-d array for the second."
        )
    return False
