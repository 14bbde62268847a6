"""Hundreds of random workloads, each from the array to the answer, beside every peer that can do it."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks import draws
from benchmarks.contenders import THREADS
from benchmarks.draws import Draw
from benchmarks.harness import Timing, alone, best_of, duration, print_table

_DRAWS = 240
_COUNTED_FROM = 0.01  # seconds of the fastest peer
_CHECKED = 4  # queries of each answer
_POWERS = {"euclidean": 2, "cosine": 2, "manhattan": 1, "chebyshev": np.inf}
_WIDEST_TREE = 16


class Work(NamedTuple):
    drawn: Draw
    items: Any
    queries: Any
    truth: Any  # the sorted distances of the first few queries
    radius: float | None

    @classmethod
    def of(cls, drawn: Draw) -> "Work":
        items, queries = draws.data(drawn)
        truth = np.sort(_distances(drawn, queries[: 32 if drawn.is_range else _CHECKED], items), axis=1)
        radius = float(np.sort(truth[:, : 32 * drawn.k], axis=None)[len(truth) * drawn.k - 1])
        if (truth <= radius).mean() * drawn.items * drawn.queries > draws.MOST_ENTRIES:  # ties
            drawn = drawn._replace(is_range=False)
        return cls(drawn, items, queries, truth[:_CHECKED, : drawn.k + 1], radius if drawn.is_range else None)

    @property
    def k(self) -> int:
        """For a peer, to which an item is its own neighbour."""
        return self.drawn.k + (not self.drawn.queries)


def _distances(drawn: Draw, queries: Any, items: Any) -> Any:
    if drawn.kind == "strings":
        from rapidfuzz import process

        return process.cdist(queries, items, scorer=_scorer(drawn.metric))
    if drawn.kind == "bits":
        return np.array([np.bitwise_count(items ^ query).sum(axis=1) for query in queries])
    if drawn.kind == "sparse":
        from sklearn.metrics import pairwise_distances

        return pairwise_distances(queries, items, drawn.metric)
    parts, name = np.array_split(items, 16), drawn.metric.replace("manhattan", "cityblock")
    if name == "dot":
        return np.hstack([-queries.astype(float) @ part.T for part in parts])
    return np.hstack([cdist(queries, part, name) for part in parts])


def _scorer(metric: str) -> Any:
    from rapidfuzz import distance

    return {"levenshtein": distance.Levenshtein, "indel": distance.Indel, "osa": distance.OSA}[
        metric
    ].distance


def _index(work: Work) -> Any:
    import uncurse

    drawn, wrap = work.drawn, uncurse.Bits if work.drawn.kind == "bits" else lambda rows: rows
    index = uncurse.Index(wrap(work.items), drawn.metric, workers=THREADS)
    if drawn.is_range:
        return index.range(wrap(work.queries), work.radius)
    return (index.knn(wrap(work.queries), drawn.k) if drawn.queries else index.knn_graph(drawn.k)).distances


def _estimator(kind: Any, work: Work, **options: Any) -> Any:
    fitted = kind(metric=work.drawn.metric, n_jobs=THREADS, **options).fit(work.items)
    if work.drawn.is_range:
        return fitted.radius_neighbors(work.queries, work.radius)
    return fitted.kneighbors(work.queries if work.drawn.queries else None, work.drawn.k)[0]


def _unit(rows: Any, metric: str, dtype: Any) -> Any:
    rows = np.asarray(rows, dtype)
    return rows / np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, np.newaxis] if metric == "cosine" else rows


def _faiss(work: Work) -> Any:
    import faiss

    metric, radius = work.drawn.metric, work.radius
    if work.drawn.kind == "bits":
        (index := faiss.IndexBinaryFlat(work.drawn.width)).add(work.items)
        return (
            index.search(work.queries, work.k)
            if radius is None
            else index.range_search(work.queries, int(radius) + 1)
        )
    items = _unit(work.items, metric, np.float32)
    queries = _unit(work.queries, metric, np.float32) if work.drawn.queries else items
    kinds = {"euclidean": faiss.METRIC_L2, "manhattan": faiss.METRIC_L1, "chebyshev": faiss.METRIC_Linf}
    (index := faiss.IndexFlat(items.shape[1], kinds.get(metric, faiss.METRIC_INNER_PRODUCT))).add(items)
    batches = np.array_split(queries, -(-len(queries) // 2000))  # it is slower on all of them at once
    if radius is None:
        return [index.search(batch, work.k) for batch in batches]
    radius = {"euclidean": radius**2, "cosine": 1 - radius, "dot": -radius}.get(metric, radius)
    return [index.range_search(batch, radius) for batch in batches]


def _tree(name: str, work: Work) -> Any:
    from pykdtree.kdtree import KDTree
    from scipy.spatial import cKDTree

    metric = work.drawn.metric
    items, queries = (_unit(rows, metric, np.result_type(rows, np.float32)) for rows in work[1:3])
    if name == "pykdtree":
        return KDTree(items).query(queries, work.k)
    tree, options = cKDTree(items, balanced_tree=False), {"p": _POWERS[metric], "workers": THREADS}
    if work.radius is None:
        return tree.query(queries, work.k, **options)
    return tree.query_ball_point(
        queries, np.sqrt(2 * work.radius) if metric == "cosine" else work.radius, **options
    )


def _rapidfuzz(work: Work) -> Any:
    from rapidfuzz import process

    matcher = process.Matcher(work.items, _scorer(work.drawn.metric))
    if work.radius is None:
        return matcher.topk(work.queries, k=work.k, workers=THREADS)
    return matcher.within(work.queries, score_cutoff=int(work.radius), workers=THREADS)


def _peers(work: Work) -> Iterator[tuple[str, Callable[[Work], Any]]]:
    """Those that could be the fastest."""
    from sklearn.neighbors import NearestNeighbors

    drawn = work.drawn
    is_summed = drawn.metric in ("manhattan", "chebyshev")
    if drawn.kind == "strings":
        yield "RapidFuzz", _rapidfuzz
    if drawn.kind == "vectors" and drawn.width <= _WIDEST_TREE and drawn.metric != "dot":
        yield "cKDTree", partial(_tree, "cKDTree")
        if _POWERS[drawn.metric] == 2 and not drawn.is_range:
            yield "pykdtree", partial(_tree, "pykdtree")
        if drawn.items * (drawn.queries or drawn.items) > (1e9 if is_summed else 5e9):
            return
    if drawn.kind in ("vectors", "bits") and not (is_summed and drawn.is_range):  # FAISS has no such range
        yield "FAISS", _faiss
    if drawn.kind == "sparse" or (
        drawn.kind == "vectors" and (drawn.metric == "euclidean" or (is_summed and drawn.is_range))
    ):
        yield "scikit-learn", partial(_estimator, NearestNeighbors, algorithm="brute")


def quickest(work: Callable[[], Any]) -> Timing:
    """Fresh memory is slow the first time or two that it is touched."""
    return min(best_of(work, patience=0.25, most=5), best_of(work, most=1), key=lambda timing: timing.seconds)


def time_peers(drawn: Draw) -> tuple[float, str]:
    work, times = Work.of(drawn), []
    for name, peer in _peers(work):
        time.sleep(0.05)  # the threads of the one before may still be spinning
        times.append((quickest(partial(peer, work)).seconds, name))
    return min(times)


def time_ours(drawn: Draw) -> float:
    from uncurse.sklearn import NearestNeighbors

    drawn = (work := Work.of(drawn)).drawn
    search = (
        partial(_index, work) if drawn.interface == "Index" else partial(_estimator, NearestNeighbors, work)
    )
    time.sleep(0.15)  # BLAS's threads spin after the oracle
    found = search()  # compiles
    if not drawn.is_range:
        expected = work.truth[:, :-1] if drawn.queries else work.truth[:, 1:]
        if drawn.queries or drawn.metric != "dot":  # under which an item need not be its own nearest
            atol = {"sparse": 1e-6, "vectors": 1e-12}.get(drawn.kind, 0)
            np.testing.assert_allclose(found[:_CHECKED], expected, rtol=1e-9, atol=atol, err_msg=str(drawn))
    return quickest(search).seconds


def _each(timer: Callable[[Draw], Any], drawn: list[Draw]) -> list[Any]:
    return [timer(each) for each in drawn]


_CLASSES: dict[str, Callable[[Draw], bool]] = {
    "all": lambda drawn: True,
    **{
        kind: lambda drawn, kind=kind: drawn.kind == kind for kind in ("vectors", "strings", "bits", "sparse")
    },
    "10,000 items or more": lambda drawn: drawn.items >= 10_000,
    "fewer than 10,000 items": lambda drawn: drawn.items < 10_000,
    "k a twentieth of the items, or more": lambda drawn: 20 * drawn.k >= drawn.items,
    "1,000 coordinates or more": lambda drawn: drawn.kind == "vectors" and drawn.width >= 1000,
    "clustered": lambda drawn: drawn.shape == "clustered",
    "heavy-tailed": lambda drawn: drawn.shape == "heavy-tailed",
    "sorted": lambda drawn: drawn.shape == "sorted",
    "mostly duplicated": lambda drawn: drawn.shape == "duplicated",
    "queries from elsewhere": lambda drawn: drawn.is_foreign,
    "through an estimator": lambda drawn: drawn.interface == "estimator",
}


def run(first_seed: int) -> None:
    drawn = [draws.draw(seed) for seed in range(first_seed, first_seed + _DRAWS)]
    compare(f"Random workloads from seed {first_seed}", drawn, time_peers, time_ours, _CLASSES)


_FEW_ITEMS = [  # kind, metric, items, width, k
    ("vectors", "euclidean", 16, 8, 1),
    ("vectors", "euclidean", 256, 128, 1),
    ("vectors", "cosine", 500, 384, 3),
    ("bits", "hamming", 1000, 256, 2),
    ("strings", "levenshtein", 1000, 12, 1),
]


def run_few_items() -> None:
    """Time more queries than any draw has, as when points are assigned to centroids."""
    drawn = [
        Draw(0, kind, metric, items, width, "noise", "float32", 100_000, False, k, False, "Index")
        for kind, metric, items, width, k in _FEW_ITEMS
    ]
    peers, times = alone(_each, time_peers, drawn), alone(_each, time_ours, drawn)
    rows = [
        [str(each), f"**{peer / ours:.1f}x** {duration(ours)}", f"{name} {duration(peer)}"]
        for each, (peer, name), ours in zip(drawn, peers, times, strict=True)
    ]
    print_table("Many queries among few items", ["Work", "uncurse", "Fastest peer"], rows)


def compare(
    heading: str,
    drawn: list[Any],
    time_peers: Callable[[Any], tuple[float, str]],
    time_ours: Callable[[Any], float],
    classes: dict[str, Callable[[Any], bool]],
) -> None:
    """Print the spread of the ratios in each class of draws, and every draw that a peer wins."""
    peers = alone(_each, time_peers, drawn)
    counted = [(each, *peer) for each, peer in zip(drawn, peers, strict=True) if peer[0] > _COUNTED_FROM]
    times = alone(_each, time_ours, [each for each, *_ in counted])
    results = sorted(
        (peer / ours, each, name, peer) for (each, peer, name), ours in zip(counted, times, strict=True)
    )
    rows = []
    for title, belongs in classes.items():
        if len(ratios := np.array([ratio for ratio, each, *_ in results if belongs(each)])):
            spread = (f"{ratio:.1f}x" for ratio in np.quantile(ratios, [0, 0.1, 0.5, 0.9]))
            rows.append([title, str(len(ratios)), str(np.count_nonzero(ratios < 1)), *spread])
    header = ["Workloads", "Count", "Slower", "Worst", "10th percentile", "Median", "90th percentile"]
    print_table(f"{heading}, against the fastest peer", header, rows)
    rows = [
        [str(each), f"{ratio:.2f}x", f"{name} {duration(peer)}"]
        for ratio, each, name, peer in results
        if ratio < 1
    ]
    print_table("Where a peer is quicker", ["Work", "Ratio", "Peer"], rows)
