"""How near the main kernel comes to the most byte products that this CPU can do."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np

import uncurse
from benchmarks import datasets
from benchmarks.contenders import THREADS
from benchmarks.harness import alone, best_of, print_table
from uncurse._native.cpu import BYTE_DOT
from uncurse._native.simd import I32, Code, Memory, Value, Variable, aligned, emitted

_SUMS = BYTE_DOT.registers * BYTE_DOT.queries
_ROUNDS = 10_000_000


@emitted()
def _products(code: Code, values: Memory, rounds: Value) -> None:
    """A tile's instructions, on registers alone."""
    lanes = BYTE_DOT.lanes
    sums = [Variable(values.load(place * lanes, lanes)) for place in range(_SUMS)]
    items, query = Variable(values.load(0, lanes)), values.load(lanes, lanes)
    for _ in code.range(0, rounds):
        items.value += code.constant(1, I32)  # or the products could be hoisted
        for total in sums:
            total.value = BYTE_DOT.add(total.value, items.value, query)
    for place, total in enumerate(sums):
        values.store(place * lanes, total.value)


@numba.njit(nogil=True)
def _spin(values: Any) -> None:
    _products(values, _ROUNDS)


def _rows() -> list[list[str]]:
    registers = [aligned((_SUMS * BYTE_DOT.lanes,), np.int32) for _ in range(THREADS)]
    with ThreadPoolExecutor(THREADS) as threads:
        seconds = best_of(lambda: list(threads.map(_spin, registers))).seconds
    peak = THREADS * _ROUNDS * _SUMS * 4 * BYTE_DOT.lanes / seconds
    rows = [[f"{BYTE_DOT.name} instructions alone", f"{peak / 1e9:,.0f}", "100%"]]
    for width in (32, 128, 384):
        items, queries = datasets.gaussian(300_000, width)
        index = uncurse.Index(items, workers=THREADS).prepare()
        # No cell of noise is skipped, and a radius that holds nothing leaves the sweep alone to be timed.
        radius = 0.9 * index.knn(queries, 1).distances.min()
        for work, search in (
            ("sweep", lambda i=index, q=queries, r=radius: i.count(q, r)),
            ("whole 10-NN search", lambda i=index, q=queries: i.knn(q)),
        ):
            rate = items.size * len(queries) / best_of(search, patience=1).seconds
            rows.append([f"{work}, 300,000 × {width}", f"{rate / 1e9:,.0f}", f"{rate / peak:.0%}"])
    return rows


def run() -> None:
    print_table(
        "The main kernel, on Gaussian data",
        ["Work", "Billion products a second", "Of the peak"],
        alone(_rows),
    )
