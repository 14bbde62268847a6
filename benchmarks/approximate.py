"""Search at a stated recall, beside approximate indexes at their least sufficient settings.

Each peer is tuned on the very queries that are timed. We are not, and our calibration and audits are timed.
"""

import json
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks import datasets
from benchmarks.contenders import THREADS
from benchmarks.datasets import Matrix
from benchmarks.harness import AVX2_ONLY, HAS_AVX512, alone, best_of, duration, print_table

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


def _symphony(items: Matrix) -> Peer:
    from rabitqlib import SymqgIndex

    (index := SymqgIndex(items.shape[1], seed=0)).add(items, num_threads=THREADS)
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
    **({"ScaNN": _scann} if find_spec("scann") else {}),  # it has no build for Python 3.14 yet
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
    return _mean_time(lambda: batch(queries), _CALLS), _mean_time(lambda: deque(map(lone, rows), 1), 2) / len(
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


def _ours(name: str, limits: Any, recalls: Iterable[float]) -> tuple[float, list[Point], float]:
    import uncurse

    items, queries = SETS[name]()
    warm = uncurse.Index(items[:40_000]).prepare(recall=0.9)  # so that no kernel is loaded while we time
    for each in (queries, *queries[:100]):
        warm.knn(each, K, recall=0.9)
    build, index = best_of(lambda: uncurse.Index(items).prepare(recall=0.99), most=1)
    points = []
    for recall in sorted(recalls, key=lambda each: each != 0.99):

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
    for neighbours in (14, 16, 20, 24, 30, 40):
        seconds, ids = best_of(lambda neighbours=neighbours: graph(items, neighbours), patience=2, most=2)
        if (
            achieved := _achieved(items, items[_rows(items)], ids[_rows(items)], limits)
        ) >= _GRAPH_RECALL or is_ours:
            break
    return seconds, achieved


def _at(points: Iterable[Point], recall: float) -> Point:
    return next((point for point in points if point.asked == recall), Point(recall, 0, np.inf, np.inf))


def _cells(ours: float, peers: list[float], spelled: Callable[[float], str] = duration) -> list[str]:
    return [
        spelled(ours),
        *(spelled(each) if each < np.inf else "not reached" for each in peers),
        f"{min(peers) / ours:.1f}x",
    ]


def _microseconds(seconds: float) -> str:
    return f"{seconds * 1e6:.0f} µs"


def run(names: list[str]) -> None:
    """SymphonyQG has no switch that holds it to AVX2, so it keeps its best code, and only we are held."""
    searches, audits, graphs = [], [], []
    saved = json.loads(CURVES.read_text()) if CURVES.exists() else {}
    for name in names:
        limits, own_limits = alone(_limits, name)
        build, points, size = alone(_ours, name, limits, _RECALLS)
        theirs = {peer: alone(_of_peer, peer, name, limits) for peer in _PEERS}
        for recall in (0.99, 0.95):
            ours, peers = _at(points, recall), [_at(each, recall) for _, each in theirs.values()]
            searches.append(
                [name, f"2,000 queries, {recall}", *_cells(ours.batch, [each.batch for each in peers])]
            )
            searches.append(
                [
                    name,
                    f"one a call, {recall}",
                    *_cells(ours.lone, [each.lone for each in peers], _microseconds),
                ]
            )
        searches.append([name, "build", *_cells(build, [each for each, _ in theirs.values()])])
        ours, peer = _at(points, 0.99), _at(theirs["SymphonyQG"][1], 0.99)
        audits.append([name, f"{ours.achieved:.3f}", duration(ours.first), f"{size:.0f}"])
        if HAS_AVX512:
            held = alone(_ours, name, limits, (0.99,), environment=AVX2_ONLY)[1][0]
            audits[-1] += [f"{duration(held.batch)}, {peer.batch / held.batch:.1f}x"]
            audits[-1] += [f"{_microseconds(held.lone)}, {peer.lone / held.lone:.1f}x"]
        (own, achieved), (other, _) = (alone(_graph, name, each, own_limits) for each in (True, False))
        graphs.append([name, f"{achieved:.3f}", *_cells(own, [other])])
        curves = {"uncurse": points} | {peer: each for peer, (_, each) in theirs.items()}
        saved[name] = {
            who: [[round(point.achieved, 4), round(datasets.QUERIES / point.batch)] for point in each]
            for who, each in curves.items()
        }
        CURVES.write_text(json.dumps(saved) + "\n")
    print_table(f"A stated recall, k = {K}", ["Data", "Work", "uncurse", *_PEERS, "Ratio"], searches)
    header = ["Data", "Achieved", "First batch", "Bytes an item"]
    header += ["AVX2: 2,000 queries", "AVX2: one a call"] if HAS_AVX512 else []
    print_table("Ours at 0.99", header, audits)
    print_table(
        f"The graph at {_GRAPH_RECALL}", ["Data", "Achieved", "uncurse", "PyNNDescent", "Ratio"], graphs
    )
