"""Search at a stated recall, beside approximate indexes at their least sufficient settings.

Each peer is tuned on the very queries that are timed. We are not, and our calibration and audits are timed.
"""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks import datasets
from benchmarks.contenders import THREADS
from benchmarks.datasets import Matrix
from benchmarks.harness import AVX2_ONLY, alone, best_of, duration, print_table

K = 10
SETS: dict[str, Callable[[], tuple[Matrix, Matrix]]] = {
    "Fashion-MNIST": datasets.fashion,
    "MiniLM": datasets.minilm,
    "GloVe": datasets.glove,
    "100,000 tokens": lambda: datasets.tokens(100_000),
    "a million tokens": datasets.tokens,
}
CURVES = Path(__file__).parents[1] / "docs" / "figures" / "recall.json"
_RECALLS, _GRAPH_RECALL = (0.9, 0.95, 0.98, 0.99, 0.995), 0.97
_CHECKED_ROWS = 2000  # of a graph
_CALLS = 10  # of the batch, whose mean is taken


class Point(NamedTuple):
    asked: float
    achieved: float
    batch: float  # seconds for all the queries
    lone: float  # seconds a call
    first: float = 0  # the first batch after `prepare`, which is audited


class Peer(NamedTuple):
    batch: Callable[[Matrix, Any], Any]  # each gives the ids
    lone: Callable[[Matrix, Any], Any]
    settings: list[list[Any]]  # each list ascends in effort


def _steps(first: int, last: int) -> list[int]:
    return np.unique(np.geomspace(first, last, 80).round()).astype(int).tolist()


def _symphony(items: Matrix, nbits: int = 32) -> Peer:
    from rabitqlib import SymqgIndex

    (index := SymqgIndex(items.shape[1], nbits=nbits, seed=0)).add(items, num_threads=THREADS)
    return Peer(
        lambda queries, ef: index.search(queries, K, ef, num_threads=THREADS)[0],
        lambda query, ef: index.search(query, K, ef),
        [_steps(K, 1000)],
    )


def _scann(items: Matrix) -> Peer:
    import scann

    leaves = 2 * int(len(items) ** 0.5)
    builder = scann.scann_ops_pybind.builder(items, K, "squared_l2")
    builder = builder.tree(leaves, 1, training_sample_size=min(len(items), 100 * leaves))
    index = builder.score_ah(2).reorder(100).set_n_training_threads(THREADS).build()
    index.set_num_threads(THREADS)
    return Peer(
        lambda queries, effort: index.search_batched_parallel(queries, K, *effort)[0],
        lambda query, effort: index.search(query[0], K, *effort),
        [[(measured, probes) for probes in _steps(1, leaves)] for measured in (25, 50, 100)],
    )


def _svs(items: Matrix) -> Peer:
    """Its compressed codes need an Intel CPU, so it is given float16."""
    import svs

    svs.logging.set_level(svs.logging.level.error)
    parameters = svs.VamanaBuildParameters(graph_max_degree=48, window_size=100)
    index = svs.Vamana.build(parameters, items.astype(np.float16), svs.DistanceType.L2, num_threads=THREADS)

    def search(queries: Matrix, window: int) -> Any:
        if index.search_window_size != window:
            index.search_window_size = window
        if index.num_threads != (threads := min(THREADS, len(queries))):
            index.num_threads = threads
        return index.search(queries, K)[0]

    return Peer(search, search, [_steps(K, 1000)])


_PEERS: dict[str, Callable[[Matrix], Peer]] = {
    "SymphonyQG": _symphony,
    "SymphonyQG, 8 bits": lambda items: _symphony(items, 8),
    "ScaNN": _scann,
    "SVS": _svs,
}


def _achieved(items: Matrix, queries: Matrix, ids: Any, limits: Any) -> float:
    """A neighbour that ties with the k-th, up to the rounding of float32, counts as found."""
    distances = np.linalg.norm(items[ids.astype(np.int64) % len(items)] - queries[:, np.newaxis], axis=2)
    return float(np.mean(distances <= limits[:, np.newaxis] * (1 + 1e-6)))


def _limits(name: str) -> tuple[Any, Any]:
    """Return the k-th distances of the queries, and of some items."""
    import uncurse

    items, queries = SETS[name]()
    index = uncurse.Index(items)
    return index.knn(queries, K).distances[:, -1], index.knn_graph(K, ids=_rows(items)).distances[:, -1]


def _rows(items: Matrix) -> Any:
    return np.arange(_CHECKED_ROWS) * (len(items) // _CHECKED_ROWS)


def _mean_time(work: Callable[[], Any], calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        work()
    return (time.perf_counter() - start) / calls


def _times(
    batch: Callable[[Matrix], Any], lone: Callable[[Matrix], Any], queries: Matrix
) -> tuple[float, float]:
    rows = [queries[row : row + 1] for row in range(len(queries))]
    return _mean_time(lambda: batch(queries), _CALLS), _mean_time(lambda: list(map(lone, rows)), 3) / len(
        rows
    )


def _of_peer(peer: str, name: str, limits: Any) -> tuple[float, list[Point]]:
    items, queries = (np.pad(each, ((0, 0), (0, max(64 - each.shape[1], 0)))) for each in SETS[name]())
    build, index = best_of(lambda: _PEERS[peer](items), most=1)

    def points(recall: float) -> Iterator[Point]:
        def achieved(effort: Any) -> float:
            return _achieved(items, queries, index.batch(queries, effort), limits)

        sufficient = [effort for efforts in index.settings if (effort := _least(efforts, achieved, recall))]
        if sufficient:
            effort = min(
                sufficient, key=lambda each: best_of(lambda: index.batch(queries, each), most=2).seconds
            )
            times = _times(
                lambda some: index.batch(some, effort), lambda one: index.lone(one, effort), queries
            )
            yield Point(recall, achieved(effort), *times)

    return build, [point for recall in _RECALLS for point in points(recall)]


def _least(efforts: list[Any], achieved: Callable[[Any], float], recall: float) -> Any:
    """Find the least sufficient effort from below, as high ones are slow to try."""
    low, high = -1, 0
    while achieved(efforts[high]) < recall:
        if high == len(efforts) - 1:
            return None
        low, high = high, min(high + 8, len(efforts) - 1)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if achieved(efforts[middle]) < recall else (low, middle)
    return efforts[high]


def _ours(name: str, limits: Any) -> tuple[float, list[Point], float]:
    import uncurse

    items, queries = SETS[name]()
    warm = uncurse.Index(items[:40_000]).prepare(recall=0.9)  # so that no kernel is loaded while we time
    for each in (queries, *queries[:100]):
        warm.knn(each, K, recall=0.9)
    build, index = best_of(lambda: uncurse.Index(items).prepare(recall=0.99), most=1)
    points = []
    for recall in sorted(_RECALLS, key=lambda each: each != 0.99):

        def search(some: Matrix, recall: float = recall) -> Any:
            return index.knn(some, K, recall=recall)

        index.prepare(recall=recall)
        first, hits = best_of(lambda: search(queries), most=1)
        points.append(
            Point(
                recall,
                _achieved(items, queries, hits.indices, limits),
                *_times(search, search, queries),
                first,
            )
        )
    return build, sorted(points), index.explain().index_bytes / len(items)


def _graph(name: str, is_ours: bool, limits: Any) -> tuple[float, float]:
    items = SETS[name]()[0]

    def ours(some: Matrix, _: int) -> Any:
        import uncurse

        return uncurse.Index(some).knn_graph(K, recall=_GRAPH_RECALL).indices

    def theirs(some: Matrix, neighbours: int) -> Any:
        from pynndescent import NNDescent

        return NNDescent(some, n_neighbors=neighbours, n_jobs=THREADS, random_state=0).neighbor_graph[0][
            :, 1 : K + 1
        ]

    graph = ours if is_ours else theirs
    graph(items[: 100_000 if is_ours else 5000], 12)  # this compiles
    for neighbours in (12, 14, 16, 20, 24, 30, 40):
        seconds, ids = best_of(lambda neighbours=neighbours: graph(items, neighbours), patience=2, most=2)
        if (
            achieved := _achieved(items, items[_rows(items)], ids[_rows(items)], limits)
        ) >= _GRAPH_RECALL or is_ours:
            break
    return seconds, achieved


def _at(points: Iterable[Point], recall: float) -> Point:
    return next((point for point in points if point.asked == recall), Point(recall, 0, np.inf, np.inf))


def _rows_of(name: str, curves: dict[str, list[Point]], recall: float) -> Iterator[list[str]]:
    ours, peers = _at(curves["uncurse"], recall), {peer: _at(each, recall) for peer, each in curves.items()}
    del peers["uncurse"]
    for title, field, spelled in (
        ("2,000 queries", "batch", duration),
        ("one a call", "lone", lambda seconds: f"{seconds * 1e6:.0f} µs"),
    ):
        own, theirs = getattr(ours, field), [getattr(point, field) for point in peers.values()]
        cells = [spelled(each) if each < np.inf else "not reached" for each in theirs]
        yield [name, f"{title}, {recall}", spelled(own), *cells, f"{min(theirs) / own:.1f}x"]


def run(names: list[str], *, avx2: bool = False) -> None:
    """Held to AVX2, only SymphonyQG is run: it is the fastest peer, and can be told which code to use."""
    environment = AVX2_ONLY | {"RABITQ_SIMD": "avx2"} if avx2 else {}
    peers, searches, builds = list(_PEERS)[: 1 if avx2 else None], [], []
    saved = json.loads(CURVES.read_text()) if CURVES.exists() else {}
    for name in names:
        limits, own_limits = alone(_limits, name)
        build, points, size = alone(_ours, name, limits, environment=environment)
        theirs = {peer: alone(_of_peer, peer, name, limits, environment=environment) for peer in peers}
        curves = {"uncurse": points} | {peer: each[1] for peer, each in theirs.items()}
        searches += [row for recall in (0.99, 0.95) for row in _rows_of(name, curves, recall)]
        cells = [duration(each[0]) for each in theirs.values()]
        searches.append([name, "build", duration(build), *cells, f"{theirs['SymphonyQG'][0] / build:.1f}x"])
        builds.append(
            [name, f"{_at(points, 0.99).achieved:.4f}", duration(_at(points, 0.99).first), f"{size:.0f}"]
        )
        if not avx2:
            (own, achieved), (peer, _) = (alone(_graph, name, each, own_limits) for each in (True, False))
            builds[-1] += [duration(own), f"{achieved:.3f}", duration(peer), f"{peer / own:.1f}x"]
            saved[name] = {
                who: [[round(p.achieved, 4), round(datasets.QUERIES / p.batch)] for p in each]
                for who, each in curves.items()
            }
            CURVES.write_text(json.dumps(saved) + "\n")
    title = f"A stated recall, k = {K}{', held to AVX2' * avx2}"
    print_table(title, ["Data", "Work", "uncurse", *peers, "Ratio"], searches)
    header = ["Data", "Achieved at 0.99", "First batch", "Index bytes an item"]
    graphs = [f"Graph at {_GRAPH_RECALL}", "Achieved", "PyNNDescent", "Ratio"]
    print_table("Audits, memory and the k-NN graph", header + graphs * (not avx2), builds)
