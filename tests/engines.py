"""Every way in which an index can search, so that tests don't depend on which one the planner likes."""

from functools import partial

import numpy as np
import oracle

import uncurse
from uncurse._native.threads import Team
from uncurse.search.methods.brute_force.direct import DirectScan, QuantizedScan
from uncurse.search.methods.brute_force.vectorized import VectorizedScan
from uncurse.search.methods.hash_joins.bits import BitKeys
from uncurse.search.methods.hash_joins.join import joined_by_keys
from uncurse.search.methods.hash_joins.strings import DeletionKeys
from uncurse.search.methods.quantized_lists import build, tuning
from uncurse.search.methods.quantized_lists.projection import SubspaceProjection
from uncurse.spaces.bits.space import BitRows


def _on_axes(space, *, with_height):
    """A projection that no tuning would choose, in many small cells.

    Flat data lies within the principal axes, where heights are all rounding; random axes cut across it.
    """
    rng = np.random.default_rng(0)
    rows = tuning.draw(tuning.choose_frame(space), 200, Team(1), rng)[:, : space.width]
    spanned = rows if with_height else rng.standard_normal((space.width, space.width))
    basis = np.linalg.svd(spanned.astype(float))[2][: max(space.width * 2 // 3, 1)].T
    projection = SubspaceProjection.onto(tuning.choose_frame(space), basis, with_height=with_height, rng=rng)
    codes = build.in_cells(projection, max(len(space) // 12, 1), Team(2), rng, is_fine=not with_height)
    codes.join = codes.join_cells
    return codes


class _ByKeys(DirectScan):
    """Joins by keys wherever it can, whatever that costs."""

    def __init__(self, space):
        self._keys_for = partial(BitKeys if isinstance(space, BitRows) else DeletionKeys, space)

    def join(self, job):
        if not joined_by_keys(job, self._keys_for, np.inf):
            self.search(job)


_FORCED = {
    "direct": lambda space: DirectScan(),
    "side by side": VectorizedScan,
    "coded scan": lambda space: QuantizedScan(partial(build.plain_codes, space)),
    "fine scan": lambda space: QuantizedScan(partial(build.plain_codes, space, is_fine=True)),
    "axes": lambda space: _on_axes(space, with_height=False),
    "axes and height": lambda space: _on_axes(space, with_height=True),
}
_EUCLIDEAN = ["auto", "scan", "codes", "tree", "pivots", "simplex", *_FORCED]
ENGINES = {
    "euclidean": _EUCLIDEAN,
    "cosine": _EUCLIDEAN,
    "manhattan": ["auto", "scan", "codes", "tree", "pivots", "direct", "side by side"],
    "chebyshev": ["codes", "tree", "pivots", "direct", "side by side"],
    "minkowski": ["auto", "pivots"],
}
METRICS = list(ENGINES)
SEARCHES = [(metric, engine) for metric in METRICS for engine in ENGINES[metric]]
FILTERED = [search for search in SEARCHES if search[1] not in ("auto", "scan", "direct")]

# The other metrics, by the kind of data that they take.
_REDUCED = ["auto", "codes", "tree", "axes and height"]
OTHER_ENGINES = {
    "vectors": {
        "correlation": _REDUCED,
        "mahalanobis": ["tree", "codes", "simplex"],
        "dot": [*_REDUCED, "side by side"],
    },
    "counts": {"hellinger": ["codes"], "jensenshannon": ["tree", "codes", "simplex"], "hamming": ["pivots"]},
    "places": {"haversine": ["auto", "tree", "codes", "pivots"]},
    "bits": {"hamming": ["codes", "keys", "pivots"], "jaccard": ["codes", "pivots"]},
    "sets": {"jaccard": ["postings"]},
    "sparse": {metric: ["postings", "pivots"] for metric in ("euclidean", "cosine", "manhattan", "jaccard")},
    "strings": {
        "levenshtein": ["auto", "codes", "keys", "pivots"],
        **{metric: ["codes", "keys"] for metric in ("indel", "damerau", "osa", "hamming")},
    },
}
OTHER_SEARCHES = [
    (kind, metric, engine)
    for kind, metrics in OTHER_ENGINES.items()
    for metric in metrics
    for engine in metrics[metric]
]


def make_index(items, metric, engine="auto", **options):
    if metric == "minkowski":
        options["metric_params"] = {"p": oracle.P}
    if engine not in _FORCED and engine != "keys":
        return uncurse.Index(items, metric, engine, **options)
    index = uncurse.Index(items, metric, **options)
    if len(index):
        planner = index._state.segments[0].planner
        chosen = _FORCED.get(engine, _ByKeys)(planner._space)
        planner.choose = lambda job: chosen
    return index


def assert_same(first, second):
    """Two results are equal to the last bit."""
    for field in ("indices", "distances", "offsets", "left", "right"):
        if hasattr(first, field):
            np.testing.assert_array_equal(getattr(first, field), getattr(second, field), strict=True)
