"""One query a call on a prepared index, where the time in Python counts."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks import datasets
from benchmarks.harness import alone, best_of, print_table

_SHAPES = [(1000, 32), (10_000, 128), (100_000, 3)]
_HASHES, _CHECKED, _RADIUS = 100_000, 5000, 4


def _each(call: Callable[[Any], Any], queries: Any) -> float:
    """Return the seconds of one call."""
    rows = [queries[row : row + 1] for row in range(len(queries))]
    call(rows[0])
    return best_of(lambda: [call(row) for row in rows], patience=1).seconds / len(rows)


def _ours(shape: tuple[int, int], k: int = 10) -> tuple[float, Any]:
    import uncurse

    items, queries = datasets.gaussian(*shape)
    index = uncurse.Index(items).prepare()
    return _each(lambda row: index.knn(row, k), queries[:1000]), index.knn(queries[0], k).indices


def _faiss(shape: tuple[int, int]) -> tuple[float, Any]:
    import faiss

    faiss.omp_set_num_threads(1)
    items, queries = datasets.gaussian(*shape)
    (index := faiss.IndexFlatL2(shape[1])).add(items)
    return _each(lambda row: index.search(row, 10), queries[:1000]), index.search(queries[:1], 10)[1]


def _check_then_add(is_ours: bool) -> tuple[float, int]:
    """Keep each new hash unless one is within the radius. A tenth of them are."""
    import uncurse

    rng = np.random.default_rng(0)
    held = rng.integers(2**64, size=_HASHES + _CHECKED, dtype=np.uint64)
    held[_HASHES::10] = held[: _CHECKED // 10] ^ np.uint64(5)
    new, times = held[_HASHES:].copy(), []
    for _ in range(3):  # the first compiles
        index, size = uncurse.Index(uncurse.Bits(held[:_HASHES])).prepare(), _HASHES
        start = time.perf_counter()
        for each in new:
            if is_ours:
                if not index.count(item := uncurse.Bits(each), _RADIUS)[0]:
                    index.add(item)
            elif not (np.bitwise_count(held[:size] ^ each) <= _RADIUS).any():
                held[size], size = each, size + 1
        times.append((time.perf_counter() - start) / _CHECKED)
    return min(times), len(index) if is_ours else size


def run() -> None:
    rows = []
    for title, ours, peer, name in [
        *(
            (
                f"a query among {shape[0]:,} × {shape[1]}",
                alone(_ours, shape),
                alone(_faiss, shape),
                "FAISS Flat",
            )
            for shape in _SHAPES
        ),
        (
            "check, then add, a hash among 100,000",
            *(alone(_check_then_add, each) for each in (1, 0)),
            "NumPy",
        ),
    ]:
        np.testing.assert_array_equal(ours[1], peer[1])
        rows.append(
            [title, f"**{peer[0] / ours[0]:.1f}x** {ours[0] * 1e6:.1f} µs", f"{name} {peer[0] * 1e6:.1f} µs"]
        )
    rows.append(["the call alone: 40 × 2, k = 1", f"{alone(_ours, (40, 2), 1)[0] * 1e6:.1f} µs", ""])
    print_table("One query a call", ["Work", "Speed-up, and our time", "Peer, on one thread"], rows)
