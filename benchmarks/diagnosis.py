"""`diagnose`: whether its forecasts come true, and its time and memory."""

import lzma
import tracemalloc
from collections.abc import Iterator
from typing import Any

import numpy as np

import uncurse
from benchmarks import datasets
from benchmarks.contenders import CONTENDERS
from benchmarks.datasets import DATA, need
from benchmarks.harness import alone, best_of, duration, print_table

_TABLES = {
    "wdbc": slice(2, 32),
    "breast_cancer_original": slice(1, 10),
    "penguins_raw": slice(9, 13),
    "airports": slice(5, 7),
}


def _real_sets() -> Iterator[tuple[str, Any, Any]]:
    import pandas as pd

    need(DATA, "set UNCURSE_DATA to the folder of public data sets")
    yield "SIFT", np.fromfile(DATA / "siftsmall_base.fvecs", "<f4").reshape(-1, 129)[:, 1:], "euclidean"
    yield "MNIST", np.load(DATA / "mnist_test.npz")["images"], "euclidean"
    yield "GloVe", np.load(DATA / "glove50_100k.npy"), "cosine"
    yield "faces", np.load(DATA / "isomap_faces_32x32.npy"), "euclidean"
    hand = np.load(DATA / "cmu_hand_distances.npy")
    yield "hand", np.arange(len(hand)), uncurse.Metric(lambda a, b: hand[a, b])
    yield "Crop", np.load(DATA / "ucr_crop.npz")["series"], "manhattan"
    yield "GeoNames", np.load(DATA / "geonames_latlon.npy"), "euclidean"
    for name in ("sisap_english", "sisap_dutch", "vdjdb_cdr3", "rrna16s_gold", "moses_test_smiles"):
        lines = lzma.decompress((DATA / f"{name}.txt.xz").read_bytes()).decode().splitlines()
        yield name, np.array(lines, object), "levenshtein"
    for name, columns in _TABLES.items():
        table = pd.read_csv(DATA / f"{name}.csv", na_values="?", index_col=False).iloc[:, columns]
        yield name, table.dropna().to_numpy(float), "euclidean"


def _forecasts() -> None:
    rows = []
    for name, data, metric in _real_sets():
        queries, items = np.split(np.random.default_rng(0).permutation(data), [min(300, len(data) // 14)])
        measured = uncurse.Index(items, metric, "pivots", pivots=32).knn(queries).evaluations.mean()
        few = items[: max(len(items) // 10, 32)]  # a forecast takes no fewer
        whole, tenth = (uncurse.forecast(some, metric, n=len(items)) for some in (items, few))
        ratios = (f"{each.evaluations / measured:.2f}" for each in (whole, tenth))
        rows.append([name, f"{len(items):,}", f"{measured:,.0f}", *ratios])
    header = ["Data", "Items", "Evaluations", "Forecast, over that", "From a tenth"]
    print_table("The forecast for 32 pivots and k = 10", header, rows)


def _time(ours: bool) -> float:
    images, labels = datasets.fashion()[0], datasets.fashion_labels()[0]
    if not ours:
        return best_of(lambda: CONTENDERS["FAISS Flat"](images).graph(images, 10)).seconds
    uncurse.diagnose(images[:20_000], target=labels[:20_000])
    return best_of(lambda: uncurse.diagnose(images, target=labels).to_html(), patience=8).seconds


def _memory(duplicates: int) -> tuple[float, float]:
    rng = np.random.default_rng(0)
    data = np.sin(rng.random((1_000_000, 12), np.float32) @ rng.standard_normal((12, 128), np.float32))
    data[:duplicates] = data[len(data) - duplicates :]
    uncurse.diagnose(data[-20_000:])
    tracemalloc.start()  # it sees NumPy's arrays, and kernels allocate nothing
    seconds = best_of(lambda: uncurse.diagnose(data, target=data[:, 0]), most=1).seconds
    return seconds, tracemalloc.get_traced_memory()[1] / data.nbytes


def run() -> None:
    from sklearn.neighbors import KNeighborsClassifier

    _forecasts()
    (train, test), (labels, test_labels) = datasets.fashion(10_000), datasets.fashion_labels()
    measured = 1 - KNeighborsClassifier(5).fit(train, labels).score(test, test_labels)
    tenths = [
        uncurse.learning_curve(*part).error_at(60_000)
        for part in zip(np.split(train, 10), np.split(labels, 10), strict=True)
    ]
    predicted = f"{tenths[0]:.1%} from the first; {min(tenths):.1%} to {max(tenths):.1%} over all ten"
    ours, theirs = alone(_time, True), alone(_time, False)
    rows = [
        ["Fashion-MNIST's 5-NN test error, foretold from a tenth", f"{predicted}; measured {measured:.1%}"],
        [
            "diagnosis and page of its 60,000 images",
            f"{duration(ours)}; FAISS's 10-NN graph alone {duration(theirs)}",
        ],
    ]
    for duplicates in (0, 1000):
        seconds, memory = alone(_memory, duplicates)
        rows.append(
            [
                f"1,000,000 × 128 float32, {duplicates:,} duplicates",
                f"{duration(seconds)}; peak {memory:.2f} of the data",
            ]
        )
    print_table("Diagnosis", ["Work", "Result"], rows)
