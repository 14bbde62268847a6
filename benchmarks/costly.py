"""Every call to a user's function, from a new index to the answer: builds and audits are included."""

import ctypes
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
import numpy as np

import uncurse
from benchmarks import datasets, distances
from benchmarks.harness import print_table
from benchmarks.metrics import euclidean, manhattan

K, RECALL = 10, 0.95
GRAPHS: dict[str, tuple[Callable[[int], distances.Objects], int]] = {
    "Crop, time warping, 5,000": (distances.series, 5000),
    "Crop, time warping, 20,000": (distances.series, 20_000),
    "digits, earth mover's, 5,000": (distances.digits, 5000),
    "syntax trees, tree edits, 5,000": (distances.trees, 5000),
    "CDR3, BLOSUM alignment, 5,000": (distances.sequences, 5000),
}
_CHECKED = 200  # rows
_SLOW = 100e-6  # seconds of a costly distance


class Counted:
    def __init__(self, function: Callable[[Any, Any], float]) -> None:
        self._function, self.calls, self.seconds = function, 0, 0.0

    def __call__(self, a: Any, b: Any) -> float:
        start, self.calls = time.perf_counter(), self.calls + 1
        distance = self._function(a, b)
        self.seconds += time.perf_counter() - start
        return distance


def judge(objects: list[Any], function: Callable[[Any, Any], float]) -> Callable[[Any], float]:
    """Return what gives a graph's recall from its distances, on some of its rows."""
    rows = np.arange(_CHECKED) * (len(objects) // _CHECKED)
    limits = np.sort([[function(objects[row], other) for other in objects] for row in rows])[:, [K]]
    return lambda found: float(np.mean(found[rows] <= limits * (1 + 1e-6)))


def _nn_descent(
    objects: list[Any], function: Callable[[Any, Any], float], recall_of: Callable[[Any], float]
) -> str:
    """PyNNDescent sees each object as its number. Its least number of neighbours that suffices counts."""
    from pynndescent import NNDescent

    counted = Counted(lambda a, b: function(objects[a], objects[b]))

    call = ctypes.CFUNCTYPE(ctypes.c_double, ctypes.c_int64, ctypes.c_int64)(counted)

    @numba.njit
    def metric(a: Any, b: Any) -> float:
        return call(int(a[0]), int(b[0]))

    numbers = np.arange(len(objects), dtype=np.float32)[:, np.newaxis]
    for neighbours in (11, 13, 16, 20, 26):
        counted.calls = 0
        graph = NNDescent(numbers, metric, n_neighbors=neighbours, tree_init=False, n_jobs=1, random_state=0)
        if (recall := recall_of(graph.neighbor_graph[1][:, 1 : K + 1])) >= RECALL:
            break
    return f"{counted.calls / len(objects):.0f}, at {recall:.3f}"


def _run(job: Callable[[uncurse.Metric], Any], function: Any, **declared: Any) -> tuple[Any, int, list[str]]:
    """Return the answer, its calls, and cells for our own time and for the same job again."""
    with tempfile.TemporaryDirectory() as folder:
        first, again, start = Counted(function), Counted(function), time.perf_counter()
        answer = job(uncurse.Metric(first, cache=Path(folder, "distances.db"), **declared))
        own = (time.perf_counter() - start - first.seconds) / first.calls
        job(uncurse.Metric(again, cache=Path(folder, "distances.db"), **declared))
    return answer, first.calls, [f"{own / (own + _SLOW):.1%}", f"{again.calls / first.calls:.2%}"]


def _graph_row(name: str) -> list[str]:
    make, count = GRAPHS[name]
    objects, function = make(count)
    recall_of = judge(objects, function)
    graph, calls, cells = _run(
        lambda metric: uncurse.Index(objects, metric).knn_graph(K, recall=RECALL), function, triangle=False
    )
    ours = f"**{calls / len(objects):.0f}**, at {recall_of(graph.distances):.3f}"
    return [name, ours, _nn_descent(objects, function, recall_of), *cells]


def _query_row(name: str, function: Any, queries: int, recall: float, **declared: Any) -> list[str]:
    series = datasets.crop()
    hits, calls, cells = _run(
        lambda metric: uncurse.Index(series[queries:], metric).knn(series[:queries], K, recall=recall),
        function,
        **declared,
    )
    options = {"metric_params": {"window": 5}} if name == "dtw" else {}
    truth = uncurse.Index(series[queries:], name, **options).knn(series[:queries], K).distances
    found = np.mean(hits.distances <= truth[:, -1:] * (1 + 1e-9))
    asked = "exact" if recall == 1 else f"recall {recall}"
    return [f"{queries:,} queries, {name}, {asked}", f"**{calls / queries:,.0f}**, at {found:.3f}", *cells]


def run() -> None:
    shares = ["Our time, beside 100 µs a call", "Calls again, with `cache=`"]
    uncurse.Index(list(datasets.crop()[:2000]), uncurse.Metric(manhattan, triangle=False)).knn_graph(
        recall=0.9
    )
    rows = [
        _query_row("manhattan", manhattan, 200, 1),
        _query_row("euclidean", euclidean, 200, 1, hilbert=True),
        _query_row("manhattan", manhattan, 2000, 1),
        _query_row("dtw", distances.warping, 2000, RECALL, triangle=False),
    ]
    print_table("Calls a query among Crop's series, all counted", ["Work", "Calls", *shares], rows)
    title = f"Calls an item for the {K}-NN graph at recall {RECALL}, all counted"
    print_table(title, ["Objects", "uncurse", "PyNNDescent", *shares], list(map(_graph_row, GRAPHS)))
