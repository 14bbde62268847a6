"""How uncurse's own times move with the number of items, with an outlier, and on a new machine."""

import subprocess
import sys
import tempfile
from typing import Any

from benchmarks import datasets
from benchmarks.contenders import Uncurse
from benchmarks.harness import CHECKED, alone, best_of, check, duration, print_table, true_distances


def _batch_seconds(items: datasets.Matrix, queries: datasets.Matrix) -> float:
    index = Uncurse(items)
    seconds, answer = best_of(lambda: index.knn(queries, 10), most=30)
    check("uncurse", answer, true_distances(items, queries[:CHECKED]))
    return seconds


def _growth() -> list[list[str]]:
    sizes = (10_000, 100_000, 1_000_000)
    times = [_batch_seconds(*datasets.manifold(size)) for size in sizes]
    return [
        _row(
            f"8-d manifold in 512 coordinates, {sizes[step]:,} to {sizes[step + 1]:,} items",
            *times[step:][:2],
        )
        for step in range(2)
    ]


def _outlier(dataset: str) -> list[list[str]]:
    try:
        items, queries = datasets.MAIN[dataset]()
    except datasets.MissingDataError:
        return []
    before = _batch_seconds(items, queries)
    items[0] *= 1e6
    return [_row(f"{dataset}, one row made 10⁶ times larger", before, _batch_seconds(items, queries))]


def _first_run() -> list[list[str]]:
    command = [sys.executable, "-m", "uncurse", "knn", "example:digits", "--method", "codes"]

    def run() -> Any:
        return subprocess.run(command, check=True, capture_output=True)

    cold, warm = (best_of(run, most=1).seconds for _ in range(2))
    return [_row(f"`{' '.join(command[2:])}`, first run on a machine to second", cold, warm)]


def _row(change: str, before: float, after: float) -> list[str]:
    return [change, duration(before), duration(after), f"{after / before:.2f}"]


def run(names: list[str]) -> None:
    rows = alone(_growth)
    for dataset in names:
        rows += alone(_outlier, dataset)
    with tempfile.TemporaryDirectory() as empty:
        rows += alone(_first_run, environment={"NUMBA_CACHE_DIR": empty})
    print_table("2,000 queries unless stated", ["Change", "Before", "After", "Ratio"], rows)
