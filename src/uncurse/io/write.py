"""Writes results as CSV."""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import numpy as np

from uncurse._native import Array
from uncurse.io.atomic import replacing
from uncurse.search.results import Matches, Neighbors, Pairs

_ROWS_AT_ONCE = 1 << 16
_SUFFIXES = (".csv", ".txt", "")


@contextlib.contextmanager
def open_output(path: Path | None) -> Iterator[TextIO]:
    """Standard output, or a file that appears whole or not at all. Enter it first, to fail early."""
    if path is None or str(path) == "-":
        yield sys.stdout
        sys.stdout.flush()
        return
    if path.suffix.lower() not in _SUFFIXES:
        raise ValueError(f"Cannot write {path}: results are written as CSV, so name the file .csv.")
    with replacing(path) as stream:
        yield stream


def write_csv(result: Neighbors | Matches | Pairs, stream: TextIO) -> None:
    """Distances have the fewest digits that read back exactly. Ranks count from 1."""
    stream.write("left,right,distance\n" if isinstance(result, Pairs) else "query,rank,neighbor,distance\n")
    for start in range(0, result.distances.size, _ROWS_AT_ONCE):
        columns = _columns(result, np.arange(start, min(start + _ROWS_AT_ONCE, result.distances.size)))
        line = "%d," * (len(columns) - 1) + "%r\n"
        stream.write(
            "".join([line % row for row in zip(*(column.tolist() for column in columns), strict=True)])
        )


def _columns(result: Neighbors | Matches | Pairs, entries: Array) -> list[Array]:
    if isinstance(result, Pairs):
        return [result.left[entries], result.right[entries], result.distances[entries]]
    if isinstance(result, Neighbors):
        rows, places = np.divmod(entries, result.indices.shape[1])
        return [
            result.query_ids[rows],
            places + 1,
            result.indices[rows, places],
            result.distances[rows, places],
        ]
    rows = np.searchsorted(result.offsets, entries, side="right") - 1
    return [rows, entries - result.offsets[rows] + 1, result.indices[entries], result.distances[entries]]
