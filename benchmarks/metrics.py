"""Pivots under opaque Python functions, and the built-in metrics beyond Euclidean."""

import lzma
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein
from scipy.spatial.distance import cdist

from benchmarks import datasets
from benchmarks.contenders import THREADS
from benchmarks.harness import Timing, alone, best_of, duration, print_table

_QUERIES = 200


def manhattan(a: Any, b: Any) -> float:
    return np.abs(a - b).sum()


def euclidean(a: Any, b: Any) -> float:
    difference = a - b
    return np.sqrt(difference @ difference)


def _forgetful(function: Callable[..., float], **declared: bool) -> Any:
    """Declare a metric that remembers nothing, or every timed run but the first would make no calls."""
    import uncurse

    return uncurse.Metric(function, memory=0, **declared)


def _held_out(items: Any) -> tuple[Any, Any]:
    items = np.random.default_rng(0).permutation(items)
    return items[_QUERIES:], items[:_QUERIES]


def _crop() -> tuple[Any, Any]:
    series = datasets.crop()
    return series[_QUERIES:], series[:_QUERIES]


def _crop_ours(function: Callable[..., float]) -> tuple[Timing, float, str]:
    import uncurse

    items, queries = _crop()
    index = uncurse.Index(items, _forgetful(function, hilbert=function is euclidean)).prepare()
    seconds, hits = best_of(lambda: index.knn(queries, 10))
    return Timing(seconds, hits.distances), hits.evaluations.mean(), index.explain().details


def _crop_ball_tree(function: Callable[..., float]) -> tuple[Timing, float]:
    from sklearn.neighbors import BallTree

    items, queries = _crop()
    tree = BallTree(items, metric=function)
    tree.reset_n_calls()
    timing = best_of(lambda: tree.query(queries, 10)[0], most=1)
    return timing, tree.get_n_calls() / len(queries)


def _crop_rows() -> list[list[str]]:
    rows = []
    for function, title in ((manhattan, "Manhattan"), (euclidean, "Euclidean, `hilbert=True`")):
        (ours, calls, built), (theirs, their_calls) = (
            alone(_crop_ours, function),
            alone(_crop_ball_tree, function),
        )
        np.testing.assert_allclose(ours.answer, theirs.answer, rtol=1e-12)
        versus = f"{their_calls:,.0f} calls; {theirs.seconds / ours.seconds:.0f}x our time"
        rows.append(
            [
                f"UCR Crop, {title}, k = 10",
                f"**{calls:,.0f}**",
                duration(ours.seconds / _QUERIES),
                built.partition(";")[0],
                versus,
            ]
        )
    return rows


def _word_rows() -> list[list[str]]:
    from rapidfuzz import process

    import uncurse

    remedy = "save SISAP's English dictionary as sisap_english.txt.xz in $UNCURSE_DATA"
    text = lzma.decompress(datasets.need(datasets.DATA / "sisap_english.txt.xz", remedy).read_bytes())
    words, queries = (part.tolist() for part in _held_out(text.decode().splitlines()))
    index = uncurse.Index(words, _forgetful(Levenshtein.distance)).prepare()
    truth, rows = process.cdist(queries, words, scorer=Levenshtein.distance), []
    for title, search, expected in (
        ("r = 1", lambda: index.range(queries, 1), np.sort(truth[truth <= 1])),
        ("r = 2", lambda: index.range(queries, 2), np.sort(truth[truth <= 2])),
        ("k = 1", lambda: index.knn(queries, 1), np.sort(truth.min(axis=1))),
    ):
        seconds, hits = best_of(search)
        np.testing.assert_array_equal(np.sort(hits.distances, axis=None), expected)
        built = index.explain().details.partition(";")[0]
        rows.append(
            [
                f"SISAP English, Levenshtein, {title}",
                f"**{hits.evaluations.mean():,.0f}**",
                duration(seconds / _QUERIES),
                built,
                "takes no strings",
            ]
        )
    return rows


def _cursed_rows() -> list[list[str]]:
    import uncurse

    items, queries = _held_out(np.random.default_rng(0).random((10_000 + _QUERIES, 128)))
    free, scan = (
        uncurse.Index(items, _forgetful(manhattan), method).prepare() for method in ("auto", "scan")
    )
    ours, scanned = (best_of(lambda index=index: index.knn(queries[:20])) for index in (free, scan))
    np.testing.assert_array_equal(ours.answer.indices, scanned.answer.indices)
    time = f"{duration(ours.seconds / 20)}; {ours.seconds / scanned.seconds:.2f} of a scan's"
    return [
        [
            "uniform, 10,000 × 128, Manhattan, k = 10",
            f"{ours.answer.evaluations.mean():,.0f}",
            time,
            f"falls back to a {free.explain().method}",
            "",
        ]
    ]


def _built_in(library: str, dataset: str, p: float, count: int) -> Timing:
    items, queries = datasets.MAIN[dataset]()
    if library == "uncurse":
        import uncurse

        index = uncurse.Index(items, "minkowski", workers=THREADS, metric_params={"p": p}).prepare()
        return best_of(lambda: index.knn(queries[:count], 10).distances, patience=6)
    if library == "scikit-learn":
        from sklearn.neighbors import NearestNeighbors

        model = NearestNeighbors(n_neighbors=10, algorithm="brute", p=p, n_jobs=THREADS).fit(items)
        return best_of(lambda: model.kneighbors(queries[:count])[0])
    import faiss

    flat = faiss.IndexFlat(
        items.shape[1], {1: faiss.METRIC_L1, np.inf: faiss.METRIC_Linf}.get(p, faiss.METRIC_Lp)
    )
    flat.metric_arg = p
    flat.add(items)
    return best_of(lambda: flat.search(queries[:count], 10)[0] ** (1 / p if p < np.inf else 1))


def _built_in_rows(dataset: str) -> list[list[str]]:
    items, queries = datasets.MAIN[dataset]()
    cells = [dataset]
    for p, count in ((1, 200), (np.inf, 200), (3, 20), (1.7, 20)):
        truth = np.sort(cdist(queries[:4], items, "minkowski", p=p), axis=1)[:, :10]
        ours, *peers = (
            alone(_built_in, library, dataset, p, count) for library in ("uncurse", "FAISS", "scikit-learn")
        )
        for timing in (ours, *peers):
            np.testing.assert_allclose(timing.answer[:4], truth, rtol=1e-12 if timing is ours else 1e-4)
        cells.append(
            f"**{min(peer.seconds for peer in peers) / ours.seconds:.1f}x** {duration(ours.seconds)}"
        )
    return [cells]


def _rows(*makers: Callable[[], list[list[str]]]) -> list[list[str]]:
    rows = []
    for make in makers:
        try:
            rows += make()
        except datasets.MissingDataError as remedy:
            print(f"Skipping some rows: {remedy}.", file=sys.stderr)
    return rows


def run_pivots() -> None:
    rows = _rows(_crop_rows, lambda: alone(_word_rows), lambda: alone(_cursed_rows))
    header = ["Work", "Calls a query", "Time a query", "Table", "BallTree"]
    print_table("Python functions declared with Metric, after prepare()", header, rows)


def run_built_in(names: list[str]) -> None:
    rows = _rows(*(lambda dataset=dataset: _built_in_rows(dataset) for dataset in names))
    header = ["Data", "Manhattan, 200 queries", "Chebyshev, 200", "p = 3, 20", "p = 1.7, 20"]
    print_table("Other built-in metrics, against the faster of FAISS Flat and scikit-learn", header, rows)
