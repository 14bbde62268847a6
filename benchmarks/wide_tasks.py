"""Random workloads of the jobs beyond exact search, through Python, the estimators and the command line."""

import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from benchmarks.contenders import THREADS
from benchmarks.draws import SHAPES, choice, log_uniform
from benchmarks.harness import best_of
from benchmarks.wide import compare, quickest

_DRAWS = 80
_RECALL = 0.95
_INTERFACES = {
    "clusters": ["Python", "estimator", "command"],
    "spanning tree": ["Python"],
    "DBSCAN": ["estimator"],
    "outliers": ["Python", "estimator", "command"],
    "duplicates": ["Python", "command"],
    "approximate graph": ["Python", "estimator", "command"],
    "graph with gaps": ["Python", "estimator"],
}


class Draw(NamedTuple):
    seed: int
    job: str
    interface: str
    items: int
    width: int
    shape: str
    k: int

    def __str__(self) -> str:
        return f"{self.job}, {self.items:,} × {self.width:,} {self.shape}, k = {self.k}, {self.interface}"

    def rows(self) -> Any:
        rng = np.random.default_rng([self.seed, 1])
        rows = SHAPES[self.shape](rng, self.items, self.width)
        if self.job == "graph with gaps":
            rows[:, 1:][rng.random((self.items, self.width - 1)) < 0.1] = np.nan
        return rows

    def radius(self, rows: Any) -> float:
        """Choose a radius that holds about k items, or for duplicates, about one other."""
        rows = np.nan_to_num(rows)
        distances = cdist(rows[:: len(rows) // 32][:32], rows)
        within = 1 if self.job == "duplicates" else self.k
        return float(np.sort(distances[distances > 0])[: 32 * within].max())


def draw(seed: int) -> Draw:
    rng = np.random.default_rng(seed)
    one_of, spread = partial(choice, rng), partial(log_uniform, rng)
    job = one_of(list(_INTERFACES))
    while True:
        items, width, shape = spread(1000, 200_000), spread(2, 1024), one_of(list(SHAPES))
        # These keep a peer to a few seconds. Trees spare it few pairs beyond some six coordinates.
        is_quadratic = width > 6 or job == "graph with gaps" or shape == "duplicated"
        pair = {"graph with gaps": 12 + width / 20, "clusters": 2 + width / 3, "spanning tree": 2 + width / 5}
        nanoseconds = items**2 * pair.get(job, 1 + width / 100) if is_quadratic else 1e4 * items
        if nanoseconds < 2e9 and (shape != "duplicated" or items < 10_000):
            return Draw(seed, job, one_of(_INTERFACES[job]), items, width, shape, one_of([5, 10, 15, 50]))


def _estimator(drawn: Draw, rows: Any, radius: float, *, is_ours: bool, **options: Any) -> Any:
    from sklearn import cluster, neighbors

    from uncurse import sklearn as ours

    cluster, neighbors = (ours, ours) if is_ours else (cluster, neighbors)
    options |= {"n_jobs": THREADS}
    match drawn.job:
        case "clusters":
            return cluster.HDBSCAN(drawn.k, **options).fit_predict(rows)
        case "DBSCAN":
            return cluster.DBSCAN(radius, min_samples=drawn.k, **options).fit_predict(rows)
        case "outliers":
            return neighbors.LocalOutlierFactor(drawn.k, **options).fit_predict(rows)
        case "duplicates":  # these are the pairs alone, with no choice of what to keep
            return neighbors.NearestNeighbors(radius=radius, **options).fit(rows).radius_neighbors()
        case "graph with gaps":
            options["metric"] = "nan_euclidean"
        case _:
            options |= {"recall": _RECALL} if is_ours else {}
    return neighbors.NearestNeighbors(n_neighbors=drawn.k, **options).fit(rows).kneighbors()


def _function(drawn: Draw, rows: Any, radius: float) -> Any:
    import uncurse

    match drawn.job:
        case "clusters":
            return uncurse.clusters(rows, drawn.k)
        case "spanning tree":
            return uncurse.Index(rows).spanning_tree(drawn.k)
        case "outliers":
            return uncurse.outliers(rows, k=drawn.k)
        case "duplicates":
            return uncurse.deduplicate(rows, radius)
        case "graph with gaps":
            return uncurse.Index(rows, "nan_euclidean").knn_graph(drawn.k)
    return uncurse.Index(rows).knn_graph(drawn.k, recall=_RECALL)


def _command(drawn: Draw, path: Path, radius: float) -> Any:
    name, *options = {
        "clusters": ["clusters", "--min-cluster-size", drawn.k],
        "outliers": ["outliers", "-k", drawn.k],
        "duplicates": ["dedupe", "-r", radius],
        "approximate graph": ["knn", "-k", drawn.k, "--recall", _RECALL],
    }[drawn.job]
    arguments = ["-m", "uncurse", name, path, *options, "-q", "-o", path.with_suffix(".csv")]
    return subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def _peers(drawn: Draw, rows: Any, radius: float) -> Iterator[tuple[str, Callable[[Any], Any]]]:
    """Those that could be the fastest."""
    import fast_hdbscan
    import pynndescent
    import quitefastmst
    from pykdtree.kdtree import KDTree

    k = drawn.k
    if drawn.job == "clusters":
        yield "fast_hdbscan", fast_hdbscan.HDBSCAN(min_cluster_size=k, min_samples=k - 1).fit
    elif drawn.job == "spanning tree":
        yield "quitefastmst", partial(quitefastmst.mst_euclid, M=k - 1)
    else:
        yield "scikit-learn", partial(_estimator, drawn, radius=radius, is_ours=False)
    if drawn.job == "approximate graph":
        if drawn.width <= 16:
            yield "pykdtree", lambda rows: KDTree(rows).query(rows, k + 1)
        elif drawn.items > 10_000:  # at its defaults, whatever recall they reach
            yield "PyNNDescent", partial(pynndescent.NNDescent, n_neighbors=k + 1, n_jobs=THREADS)


def time_peers(drawn: Draw) -> tuple[float, str]:
    radius, times = drawn.radius(rows := drawn.rows()), []
    with warnings.catch_warnings(action="ignore"):
        for name, peer in _peers(drawn, rows, radius):
            peer(rows[:1000])  # compiles
            times.append((quickest(partial(peer, rows)).seconds, name))
    seconds, name = min(times)
    if drawn.interface == "command":  # a script would at least have to start, and to import scikit-learn
        start = partial(subprocess.run, [sys.executable, "-c", "import sklearn.neighbors"], check=True)
        seconds += best_of(start, most=2).seconds
    return seconds, name


def time_ours(drawn: Draw) -> float:
    radius = drawn.radius(rows := drawn.rows())
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        np.save(path := Path(folder, "rows.npy"), rows)
        work = {
            "Python": partial(_function, drawn, rows, radius),
            "estimator": partial(_estimator, drawn, rows, radius, is_ours=True),
            "command": partial(_command, drawn, path, radius),
        }[drawn.interface]
        time.sleep(0.15)  # BLAS's threads may still be spinning
        work()  # compiles
        return quickest(work).seconds


_CLASSES: dict[str, Callable[[Draw], bool]] = {
    "all": lambda drawn: True,
    **{job: lambda drawn, job=job: drawn.job == job for job in _INTERFACES},
    "through Python": lambda drawn: drawn.interface == "Python",
    "through an estimator": lambda drawn: drawn.interface == "estimator",
    "through a command": lambda drawn: drawn.interface == "command",
}


def run(first_seed: int) -> None:
    drawn = [draw(seed) for seed in range(first_seed, first_seed + _DRAWS)]
    compare(f"Random jobs from seed {first_seed}", drawn, time_peers, time_ours, _CLASSES)
