"""Fair timing: a fresh process for each contender, the right BLAS kernel, and checked answers."""

import multiprocessing
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
from numba.core import event
from numba.core.codegen import get_host_cpu_features
from scipy.spatial.distance import cdist

from benchmarks.contenders import THREADS
from benchmarks.datasets import Matrix

CHECKED = 50  # queries of each answer

HAS_AVX512 = "+avx512f" in get_host_cpu_features()
AVX2_ONLY = {
    "OPENBLAS_CORETYPE": "Haswell",
    "FAISS_SIMD_LEVEL": "AVX2",
    "FAISS_OPT_LEVEL": "avx2",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+f16c,+bmi,+bmi2",
}


class Timing(NamedTuple):
    seconds: float
    answer: Any


def best_of(work: Callable[[], Any], *, patience: float = 3, most: int = 15) -> Timing:
    """The best of `most` runs, or of as many as start within `patience` seconds after any compiling."""
    times: list[float] = []
    while len(times) < most and sum(times) < patience:
        with event.install_recorder("numba:compile") as compiled:
            start = time.perf_counter()
            answer = work()
            times.append(time.perf_counter() - start)
        if compiled.buffer and len(times) == 1:
            patience += times[0]
    return Timing(min(times), answer)


def alone(work: Callable[..., Any], *arguments: Any, environment: dict[str, str] | None = None) -> Any:
    """Call `work` in a process of its own."""
    settings = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS_")}
    settings |= {"OMP_NUM_THREADS": str(THREADS), "OPENBLAS_NUM_THREADS": str(THREADS)}
    if HAS_AVX512:  # FAISS's OpenBLAS takes new AMD processors for old ones
        settings["OPENBLAS_CORETYPE"] = "SkylakeX"
    with (
        mock.patch.dict(os.environ, settings | (environment or {}), clear=True),
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process,
    ):
        return process.submit(work, *arguments).result()


def true_distances(items: Matrix, queries: Matrix) -> Any:
    """Each query's sorted float64 distances to all items."""
    return np.sort(np.hstack([cdist(queries, part) for part in np.array_split(items, 16)]), axis=1)


def check(name: str, distances: Any, truth: Any) -> None:
    """Ours must be right in float64; a peer must be as right as float32 products allow."""
    found = distances[:CHECKED]
    expected = truth[: len(found), : found.shape[1]]
    ours = name.startswith("uncurse")
    atol = 0 if ours else 2e-3 * float(np.median(truth[:, truth.shape[1] // 2]))
    np.testing.assert_allclose(found, expected, rtol=1e-12 if ours else 1e-3, atol=atol, err_msg=name)


def cpu_name() -> str:
    from llvmlite.binding import get_host_cpu_name

    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().splitlines() if listing.exists() else []
    model = next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), "")
    return f"{model} ({get_host_cpu_name()})".strip()


def duration(seconds: float) -> str:
    value, unit = (seconds, "s") if seconds >= 1 else (seconds * 1e3, "ms")
    return f"{value:.3g} {unit}"


def print_table(title: str, header: list[str], rows: list[list[str]]) -> None:
    print(f"\n{title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(row)} |", flush=True)
