"""uncurse against the fastest peer, on the four main data sets."""

import sys
from typing import Any

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

from benchmarks import datasets
from benchmarks.contenders import CONTENDERS, PANORAMAS, THREADS
from benchmarks.harness import (
    AVX2_ONLY,
    CHECKED,
    HAS_AVX512,
    Timing,
    alone,
    best_of,
    check,
    duration,
    print_table,
    true_distances,
)

BATCH, RANGE, SINGLE = "2,000 queries", "range, about 20 hits a query", "one query a call"
GRAPH = "build plus the whole 10-NN graph"
WIDE = "2,000 queries, k = 100"
NARROW = "2,000 queries, held to AVX2"
BUILD = "build"
_PEERS = ["FAISS Flat", *PANORAMAS, "scikit-learn"]
_SINGLES = 200


def _time(name: str, dataset: str, radius: float, works: list[str]) -> dict[str, Any]:
    items, queries = datasets.MAIN[dataset]()
    build = CONTENDERS[name]
    build(items[:5000]).knn(queries[:100], 10)  # imports and compiles
    built = best_of(lambda: build(items), most=5)
    contender = built.answer

    def one_by_one() -> Any:
        return np.vstack([contender.knn(queries[row : row + 1], 10) for row in range(_SINGLES)])

    def singles() -> Timing:
        with threadpool_limits(1):  # waking a second thread often costs a peer more than it saves
            serial = best_of(one_by_one, patience=1)
        seconds, answer = min(serial, best_of(one_by_one, patience=1), key=lambda timing: timing.seconds)
        return Timing(seconds / _SINGLES, answer)

    timers = {
        BATCH: lambda: best_of(lambda: contender.knn(queries, 10)),
        WIDE: lambda: best_of(lambda: contender.knn(queries, 100)),
        RANGE: lambda: best_of(lambda: contender.matches(queries, radius)),
        GRAPH: lambda: best_of(lambda: build(items).graph(items, 10)[:CHECKED], patience=6),
        SINGLE: singles,
    }
    results: dict[str, Any] = {work: timers[work]() for work in works}
    results[BUILD] = Timing(built.seconds, None)
    results["BLAS"] = {library["architecture"] for library in threadpool_info() if "architecture" in library}
    if name == "uncurse":
        explanation = contender.index.explain()
        results["memory"] = f"{explanation.index_bytes / items.nbytes:.0%}"
        results["filter"] = explanation.details
    return results


def _contest(dataset: str) -> dict[str, str]:
    items, queries = datasets.MAIN[dataset]()
    truth = true_distances(items, queries[:400])
    radius = float(np.quantile(truth, 20 / len(items)))
    results: dict[str, dict[str, Any]] = {}

    def run(name: str, works: list[str], *, narrow: bool = False) -> None:
        found = alone(_time, name, dataset, radius, works, environment=AVX2_ONLY if narrow else None)
        times = ", ".join(f"{work} {duration(found[work].seconds)}" for work in [BUILD, *works])
        print(
            f"{dataset}, {name}, BLAS {'/'.join(found['BLAS'])}: {times}",
            found.get("filter", ""),
            file=sys.stderr,
        )
        results[name] = ({NARROW: found[BATCH]} if narrow else found) | results.get(name, {})

    def fastest(work: str, among: list[str] = _PEERS) -> str:
        return min(
            (name for name in among if work in results[name]), key=lambda name: results[name][work].seconds
        )

    for name in ["uncurse", *_PEERS]:
        run(name, [BATCH, RANGE, SINGLE, WIDE])
        if HAS_AVX512:
            run(name, [BATCH], narrow=True)
    for name in ("uncurse", fastest(BATCH)):  # the other peers would take minutes to lose
        run(name, [GRAPH])

    ours, graph_truth = results["uncurse"], true_distances(items, items[:CHECKED])[:, 1:]
    for name, found in results.items():
        for work in found.keys() & {BATCH, SINGLE, WIDE, NARROW, GRAPH}:
            check(name, found[work].answer, graph_truth if work == GRAPH else truth)
        np.testing.assert_allclose(found[RANGE].answer, ours[RANGE].answer, rtol=1e-3, err_msg=name)

    def versus(work: str, peer: str) -> str:
        mine, theirs = ours[work].seconds, results[peer][work].seconds
        return f"**{theirs / mine:.1f}x** {duration(mine)}; {peer.removeprefix('FAISS ')} {duration(theirs)}"

    column = {
        work: versus(work, fastest(work))
        for work in (BATCH, RANGE, SINGLE, GRAPH, WIDE, NARROW)
        if work in ours
    }
    column |= {f"build, against {peer}": versus(BUILD, peer) for peer in PANORAMAS}
    column["range hits a query"] = f"{ours[RANGE].answer / len(queries):.0f}"
    column["index, over the data in float32"] = ours["memory"]
    return column


def run(names: list[str]) -> None:
    columns = {}
    for dataset in names:
        try:
            columns[dataset] = _contest(dataset)
        except datasets.MissingDataError as remedy:
            print(f"Skipping {dataset}: {remedy}.", file=sys.stderr)
    works = next(iter(columns.values()), {})
    rows = [[work, *(column[work] for column in columns.values())] for work in works]
    print_table(f"Speed-up over the fastest peer: {THREADS} threads, k = 10", ["Work", *columns], rows)
