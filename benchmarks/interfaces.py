"""The estimators against scikit-learn's own, and the command line against a script that calls FAISS."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.contenders import THREADS
from benchmarks.draws import SHAPES
from benchmarks.harness import alone, best_of, duration, print_table

_SCRIPT = """
import sys, faiss, numpy as np, pyarrow as pa, pyarrow.csv
items, queries = np.load(sys.argv[1], mmap_mode="r"), np.load(sys.argv[2])
parts = [faiss.knn(part, items, 10) for part in np.array_split(queries, -(-len(queries) // 2000))]
squares, ids = (np.concatenate(column).ravel() for column in zip(*parts))
rows, ranks = np.divmod(np.arange(ids.size), 10)
table = pa.table({"query": rows, "rank": ranks + 1, "neighbor": ids, "distance": np.sqrt(squares)})
pa.csv.write_csv(table, sys.argv[3])
"""
_COMMANDS = [(10_000, 64, 100), (200_000, 96, 2000), (200_000, 96, 20_000), (1_000_000, 256, 5000)]
_METRICS = ["euclidean", "cosine", "manhattan", "chebyshev", "minkowski", "correlation", "mahalanobis"]
_METRICS += ["haversine", "hamming", "jaccard", "precomputed"]
_ESTIMATORS = [
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KNeighborsTransformer",
    "RadiusNeighborsTransformer",
]
_SIZES = (1500, 10_000)


def _work(is_ours: bool, name: str, count: int) -> Any:
    from sklearn import metrics, neighbors

    from uncurse import sklearn

    rng, module = np.random.default_rng(count), sklearn if is_ours else neighbors
    rows = SHAPES["manifold"](np.random.default_rng(1), count, 48).astype(float)
    options: dict[str, Any] = {"n_jobs": THREADS}
    if name in _ESTIMATORS:
        kind, target = getattr(module, name), (rows[:, 0] * 3).round()
        if name.endswith("Transformer"):
            if name.startswith("Radius"):
                options["radius"] = np.quantile(metrics.pairwise_distances(rows[:100], rows), 20 / count)
            return lambda: kind(**options).fit_transform(rows).sum(axis=1)
        return lambda: kind(**options).fit(rows[::2], target[::2]).predict(rows[1::2]).mean()
    options |= {"minkowski": {"p": 3}, "mahalanobis": {"metric_params": {"VI": np.eye(48) + 0.01}}}.get(
        name, {}
    )
    rows = {
        "haversine": lambda: rng.random((count, 2)),
        "hamming": lambda: rows.round(),
        "jaccard": lambda: rows > 0.3,
        "precomputed": lambda: metrics.pairwise_distances(rows),
    }.get(name, lambda: rows)()
    queries = rows[: 100 if name == "mahalanobis" else 500]
    return lambda: module.NearestNeighbors(metric=name, **options).fit(rows).kneighbors(queries)[0]


def _estimators(is_ours: bool) -> list[tuple[float, Any]]:
    works = (_work(is_ours, name, count) for name in _ESTIMATORS + _METRICS for count in _SIZES)
    return [
        min(best_of(work, most=1), best_of(work, patience=0.4), key=lambda timing: timing[0])
        for work in works
    ]


def _commands() -> list[list[str]]:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        items, queries, ours, theirs = (Path(folder, name) for name in ("a.npy", "b.npy", "a.csv", "b.csv"))
        for count, width, asked in _COMMANDS:
            values = SHAPES["decaying"](np.random.default_rng(0), count + asked, width)
            np.save(items, values[asked:]), np.save(queries, values[:asked])
            commands = (
                ["-m", "uncurse", "knn", items, queries, "-q", "-o", ours],
                ["-c", _SCRIPT, items, queries, theirs],
            )
            mine, peer = (
                best_of(
                    partial(subprocess.run, [sys.executable, *command], check=True), patience=8, most=3
                ).seconds
                for command in commands
            )
            found = (
                np.loadtxt(path, delimiter=",", skiprows=1, max_rows=500, usecols=3)
                for path in (ours, theirs)
            )
            np.testing.assert_allclose(*found, rtol=1e-4)
            rows.append(
                [
                    f"{count:,} × {width}, {asked:,} queries",
                    f"**{peer / mine:.1f}x** {duration(mine)}",
                    duration(peer),
                ]
            )
    return rows


def run() -> None:
    cells = []
    for (ours, found), (theirs, expected) in zip(
        alone(_estimators, True), alone(_estimators, False), strict=True
    ):
        np.testing.assert_allclose(found, expected, rtol=0.02, atol=5e-3)  # ties are broken otherwise
        cells.append(f"**{theirs / ours:.1f}x** {duration(ours)}")
    names = [f"`{name}`" for name in _ESTIMATORS] + [f"`NearestNeighbors`, {name}" for name in _METRICS]
    rows = [[name, *cells[2 * place : 2 * place + 2]] for place, name in enumerate(names)]
    print_table(
        "Estimators, fit included, against scikit-learn's", ["Work", *(f"{n:,} × 48" for n in _SIZES)], rows
    )
    print_table(
        "`uncurse knn`, from .npy to CSV",
        ["Work", "Speed-up, and our time", "FAISS script"],
        alone(_commands),
    )
