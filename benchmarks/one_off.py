"""A single search with default settings, from the array to the answer: no index is reused."""

from benchmarks import datasets
from benchmarks.contenders import CONTENDERS
from benchmarks.harness import CHECKED, Timing, alone, best_of, check, duration, print_table, true_distances

_SHAPES = [(1000, 32), (10_000, 128), (100_000, 8), (100_000, 128), (50_000, 768), (1_000_000, 64)]
_BATCHES = [1, 10, 100, 1000]
_NAMES = ["uncurse, unprepared", "FAISS Flat", "scikit-learn"]


def _time(name: str, shape: tuple[int, int]) -> list[Timing]:
    items, queries = datasets.gaussian(*shape)

    def timed(batch: datasets.Matrix) -> Timing:
        CONTENDERS[name](items).knn(batch, 10)  # imports and compiles
        return best_of(lambda: CONTENDERS[name](items).knn(batch, 10), patience=1)

    return [timed(queries[:count]) for count in _BATCHES]


def run() -> None:
    rows = []
    for shape in _SHAPES:
        items, queries = datasets.gaussian(*shape)
        truth = true_distances(items, queries[:CHECKED])
        cells = [f"{shape[0]:,} × {shape[1]}"]
        for timings in zip(*(alone(_time, name, shape) for name in _NAMES), strict=True):
            for name, timing in zip(_NAMES, timings, strict=True):
                check(name, timing.answer, truth)
            ours, *peers = (timing.seconds for timing in timings)
            cells.append(f"**{min(peers) / ours:.1f}x** {duration(ours)}")
        rows.append(cells)
    title = "One-off search of Gaussian data, against the faster of FAISS Flat and scikit-learn"
    print_table(
        title, ["Items", *(f"{count:,} {'query' if count == 1 else 'queries'}" for count in _BATCHES)], rows
    )
