"""Every strategy in the registry, forced, so that tests don't depend on which one the planner likes."""

import functools
import warnings

import numpy as np
import oracle
from samples import OTHERS, VECTORS

import uncurse
from uncurse._native.threads import Team
from uncurse.search.engine import sampling
from uncurse.search.engine.projection import SubspaceProjection
from uncurse.search.methods import STRATEGIES
from uncurse.search.methods.quantized_lists import build
from uncurse.search.methods.quantized_lists.strategy import Lists
from uncurse.search.planning.strategy import KeptStrategy


def _on_axes(space, *, with_height):
    """A projection that no tuning would choose, in many small cells.

    Flat data lies within the principal axes, where heights are all rounding; random axes cut across it.
    """
    rng = np.random.default_rng(0)
    rows = sampling.draw(sampling.choose_frame(space), 200, Team(1), rng)[:, : space.width]
    spanned = rows if with_height else rng.standard_normal((space.width, space.width))
    basis = np.linalg.svd(spanned.astype(float))[2][: max(space.width * 2 // 3, 1)].T
    projection = SubspaceProjection.onto(
        sampling.choose_frame(space), basis, with_height=with_height, rng=rng
    )
    codes = build.in_cells(projection, max(len(space) // 12, 1), Team(2), rng, is_fine=not with_height)
    codes.join = codes.join_cells
    return codes


class _Axes(Lists):
    name, with_height = "axes", False

    def built_for(self, queries, team):
        return _on_axes(self.space, with_height=self.with_height)


class _AxesAndHeight(_Axes):
    name, with_height = "axes and height", True


_FORCED = {kind.name: kind for kind in (*STRATEGIES, _Axes, _AxesAndHeight)}


def planner_of(index):
    return index._state.segments[0].planner


def approximated(items, kind, metric="euclidean", **options):
    """An index that uses this approximation wherever it reaches the recall, however small the data."""
    index = uncurse.Index(items, metric, **options)
    index._state.segments[0].approximator.force(kind)
    return index


def make_index(items, metric, engine="auto", **options):
    """An engine is the name of a strategy, or a value of `method`."""
    if metric == "minkowski":
        options["metric_params"] = {"p": oracle.P}
    if engine not in _FORCED:
        return uncurse.Index(items, metric, engine, **options)
    index = uncurse.Index(items, metric, **options)
    if len(index):
        planner_of(index).force(_FORCED[engine])
    return index


@functools.cache
def engines_for(kind, metric):
    """Every strategy that supports such data. A metric that reduces to another needs only the kept ones."""
    draw = next(iter(OTHERS.get(kind, VECTORS).values())) if kind != "dense" else VECTORS["noise"]
    with warnings.catch_warnings(action="ignore", category=uncurse.DataWarning):
        index = make_index(draw(np.random.default_rng(0), 100), metric)
    space = planner_of(index).space
    is_reduced = space is not index._state.newest or metric in ("correlation", "mahalanobis", "hellinger")
    fit = [each for each in _FORCED.values() if each.supports(space)]
    return ["auto", *(each.name for each in fit if issubclass(each, KeptStrategy) or not is_reduced)]


METRICS = ["euclidean", "cosine", "manhattan", "chebyshev", "minkowski"]
OTHER_METRICS = {
    "vectors": ["correlation", "mahalanobis", "dot"],
    "counts": ["hellinger", "jensenshannon", "hamming", "tanimoto"],
    "places": ["haversine"],
    "bits": ["hamming", "jaccard"],
    "sets": ["jaccard"],
    "sparse": ["euclidean", "cosine", "manhattan", "jaccard"],
    "strings": ["levenshtein", "indel", "damerau", "osa", "hamming"],
}
ENGINES = {metric: engines_for("dense", metric) for metric in METRICS}
SEARCHES = [(metric, engine) for metric in METRICS for engine in ENGINES[metric]]
FILTERED = [search for search in SEARCHES if search[1] not in ("auto", "direct scan")]
OTHER_SEARCHES = [
    (kind, metric, engine)
    for kind, metrics in OTHER_METRICS.items()
    for metric in metrics
    for engine in engines_for(kind, metric)
    if engine != "direct scan"  # the reference of every test
]


def assert_same(first, second):
    """Two results are equal to the last bit."""
    for field in ("indices", "distances", "offsets", "left", "right"):
        if hasattr(first, field):
            np.testing.assert_array_equal(getattr(first, field), getattr(second, field), strict=True)
