"""Beyond memory, and on Dask."""

import resource
import tempfile
import threading
import time
from pathlib import Path
from typing import Any

import numpy as np
import psutil

import uncurse
from benchmarks.contenders import CONTENDERS, THREADS
from benchmarks.harness import alone, best_of, duration, print_table

_WIDTH, _MILLION, _CAP = 128, 1_000_000, 2_500_000_000
_CHECKED = 10


def _rows(count: int, seed: int) -> Any:
    return np.random.default_rng(seed).standard_normal((count, _WIDTH), np.float32)


def _write(path: Path) -> Any:
    """And gives the float64 distances of the first few queries' neighbours."""
    rows = np.lib.format.open_memmap(path, "w+", np.float32, (10 * _MILLION, _WIDTH))
    queries = _rows(_CHECKED, 0)
    nearest = []
    for number, part in enumerate(np.split(rows, 100), 1):
        part[:] = _rows(len(part), number)
        wide = part.astype(np.float64)
        squares = np.einsum("ij,ij->i", wide, wide) - 2 * queries @ wide.T
        nearest.append(
            np.linalg.norm(wide[squares.argpartition(10)[:, :10]] - queries[:, np.newaxis], axis=2)
        )
    rows.flush()
    return np.sort(np.hstack(nearest))[:, :10]


def _capped(path: Path, count: int) -> tuple[float, float, Any, int]:
    """The limit on private writable memory counts more than the anonymous pages that are reported."""
    resource.setrlimit(resource.RLIMIT_DATA, (_CAP, _CAP))
    peak, process, rows = [0], psutil.Process(), uncurse.read(path).data[:count]

    def watch() -> None:
        while True:
            memory = process.memory_info()
            peak[0] = max(peak[0], memory.rss - memory.shared)
            time.sleep(0.02)

    threading.Thread(target=watch, daemon=True).start()
    uncurse.Index(rows[:20_000]).prepare().knn(queries := _rows(2000, 0))
    build = min(
        best_of(lambda: len(uncurse.Index(rows, workers=THREADS).prepare()), most=1).seconds for _ in range(2)
    )
    index = uncurse.Index(rows, workers=THREADS).prepare()
    seconds, distances = best_of(lambda: index.knn(queries).distances, most=2)
    return build, seconds, distances[:_CHECKED], peak[0]


def _faiss(path: Path) -> float:
    peer = CONTENDERS["FAISS Flat"](np.load(path, mmap_mode="r"))
    return best_of(lambda: peer.knn(_rows(2000, 0), 10), most=1).seconds


def run_large() -> None:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        truth = _write(path := Path(folder, "rows.npy"))
        small = alone(_capped, path, _MILLION)[0]
        build, seconds, distances, peak = alone(_capped, path, 10 * _MILLION)
        theirs = alone(_faiss, path)
    np.testing.assert_allclose(distances, truth, rtol=1e-12)
    rows = [
        [
            "2,000 queries",
            f"**{theirs / seconds:.1f}x** {duration(seconds)}; FAISS Flat, in memory, {duration(theirs)}",
        ],
        ["build", f"{duration(build)}, {build / small:.1f} times that of a million rows"],
        ["peak anonymous memory", f"{peak / 1e9:.2f} GB"],
    ]
    print_table("10,000,000 × 128 float32 in a file, under a cap of 2.5 GB", ["Work", "Result"], rows)


def _moved(dask_worker: Any) -> int:
    return dask_worker.transfer_outgoing_bytes_total


def _sharded(workers: int) -> tuple[float, float, Any]:
    import dask
    import dask.array as da
    from distributed import Client, LocalCluster

    from uncurse.distributed import ShardedIndex

    halves = [dask.delayed(_rows)(_MILLION // 2, seed) for seed in (1, 2)]
    data = da.concatenate([da.from_delayed(half, (_MILLION // 2, _WIDTH), np.float32) for half in halves])
    settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=workers, **settings) as cluster, Client(cluster) as client:
        index, queries = ShardedIndex(data.rechunk({0: _MILLION // workers})), _rows(10_000, 0)
        seconds = best_of(lambda: index.knn(queries), patience=6, most=4).seconds
        before = sum(client.run(_moved).values())
        found = index.knn(queries)
        return seconds, sum(client.run(_moved).values()) - before, found.indices


def _together() -> tuple[float, Any]:
    index = uncurse.Index(
        np.concatenate([_rows(_MILLION // 2, seed) for seed in (1, 2)]), workers=2
    ).prepare()
    return best_of(lambda queries=_rows(10_000, 0): index.knn(queries).indices, patience=6, most=4)  # noqa: B008


def run_sharded() -> None:
    (one, *_), (two, moved, ids), (together, expected) = (
        alone(_sharded, 1),
        alone(_sharded, 2),
        alone(_together),
    )
    np.testing.assert_array_equal(ids, expected)
    rows = [
        ["two one-thread workers", duration(two)],
        ["one such worker", f"{duration(one)}; two are {one / two:.2f}x as fast"],
        [
            "one process with two threads",
            f"{duration(together)}; two workers reach {together / two:.0%} of its speed",
        ],
        [
            "bytes that the two workers send",
            f"{moved / 1e6:.1f} MB, for 5.1 MB of queries and 512 MB of items",
        ],
    ]
    print_table("10,000 queries among 1,000,000 × 128 Gaussian", ["Set-up", "Result"], rows)
