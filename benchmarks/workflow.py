"""Saving, updating, masking, the estimators, and reading CSV: each beside the plain way."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import uncurse
from benchmarks import datasets
from benchmarks.contenders import THREADS
from benchmarks.harness import alone, best_of, duration, print_table


def _seconds(work: Any, most: int = 7) -> float:
    return best_of(work, patience=6, most=most).seconds


def _built(items: Any) -> uncurse.Index:
    return uncurse.Index(items, workers=THREADS).prepare()


def _changes(dataset: str) -> dict[str, float]:
    from uncurse.sklearn import NearestNeighbors

    items, queries = datasets.MAIN[dataset]()
    first, fresh = len(items) * 10 // 11, _built(items)

    def batch(index: uncurse.Index, **options: Any) -> float:
        return _seconds(lambda: index.knn(queries, **options))

    def singly(index: uncurse.Index, **options: Any) -> float:
        return _seconds(lambda: [index.knn(query, **options) for query in queries[:300]])

    batch(fresh), singly(fresh), singly(fresh, where=np.arange(len(items)) % 2 == 0)  # compiles
    adding = []
    for _ in range(3):
        grown = _built(items[:first])
        adding.append(
            _seconds(lambda grown=grown: [grown.add(part) for part in np.array_split(items[first:], 100)], 1)
        )
    ratios = {
        "adding a tenth in 100 batches, over a rebuild": min(adding) / _seconds(lambda: _built(items), 3)
    }
    for how, title in ((singly, "one query a call"), (batch, "2,000 queries")):
        plain = how(fresh)
        ratios[f"then {title}, over a fresh index"] = how(grown) / plain
        for share in (0.01, 0.1, 0.5):
            mask = np.random.default_rng(0).random(len(items)) < share
            ratios[f"`where` allows {share:.0%}, {title}, over none"] = how(fresh, where=mask) / plain
    estimator = _seconds(lambda: NearestNeighbors(n_jobs=THREADS).fit(items).kneighbors(queries, 10))
    ratios["`NearestNeighbors`, fit and query, over `Index`"] = estimator / _seconds(
        lambda: uncurse.Index(items, workers=THREADS).knn(queries)
    )
    return ratios


def _reopening(is_flat: bool) -> list[str]:
    items, queries = datasets.gaussian(1_000_000) if is_flat else datasets.manifold(1_000_000)
    _built(items[:20_000]).knn(queries[0])
    seconds, index = best_of(lambda: _built(items), most=2)
    with tempfile.TemporaryDirectory() as folder:
        index.save(path := Path(folder, "index"))
        opening = _seconds(lambda: uncurse.load(path, workers=THREADS).knn(queries[0]))
        size = f"{path.stat().st_size / 1e6:,.0f} MB"
    name = f"{'Gaussian' if is_flat else '8-d manifold'}, 1,000,000 × {items.shape[1]}, {size}"
    return [
        f"open and query once, against the build: {name}",
        duration(opening),
        duration(seconds),
        f"{opening / seconds:.2f}",
    ]


def _reading(width: int) -> list[str]:
    import pandas as pd
    import pyarrow as pa
    from pyarrow import csv

    values = np.random.default_rng(0).standard_normal((width, 21_400_000 // width)).round(6)
    table = {"id": np.arange(values.shape[1]), **{f"x{place}": column for place, column in enumerate(values)}}
    with tempfile.TemporaryDirectory() as folder:
        csv.write_csv(pa.table(table), path := Path(folder, "table.csv"))
        ours, theirs = _seconds(lambda: uncurse.read(path)), _seconds(lambda: pd.read_csv(path))
        title = f"read {path.stat().st_size / 1e6:.0f} MB of CSV, {width} columns, against pandas"
    return [title, duration(ours), duration(theirs), f"{ours / theirs:.2f}"]


def run(names: list[str]) -> None:
    columns = [alone(_changes, name) for name in names]
    rows = [[work, *(f"{column[work]:.2f}" for column in columns)] for work in columns[0]]
    print_table("Changes and masks, as ratios of times", ["Work", *names], rows)
    rows = [
        *(alone(_reopening, is_flat) for is_flat in (True, False)),
        *(alone(_reading, width) for width in (8, 768)),
    ]
    print_table("Files", ["Work", "Time", "Against", "Ratio"], rows)
