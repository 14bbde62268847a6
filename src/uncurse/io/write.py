"""Writes results as CSV, JSON Lines, Parquet or .npz."""

import contextlib
import itertools
import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from uncurse._files import replacing
from uncurse._native import Array
from uncurse.search.results import Table

Columns = dict[str, Array]
_ROWS_AT_ONCE = 1 << 16
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


@contextlib.contextmanager
def open_output(path: Path | None) -> Iterator[Callable[[Iterable[Table]], None]]:
    """Gives a function to call once, with the pieces of a result. A file appears whole or not at all.

    Enter it before the work, so as to fail early.
    """
    if path is None or str(path) == "-":
        yield lambda results: _csv(sys.stdout.buffer, _pieces(results))
        sys.stdout.buffer.flush()
        return
    if (write := _WRITERS.get(path.suffix.lower())) is None:
        raise ValueError(f"Cannot write {path}: name the file .csv, .tsv, .jsonl, .parquet or .npz.")
    with replacing(path, binary=True) as stream:
        yield lambda results: write(stream, _pieces(results))


def _pieces(results: Iterable[Table]) -> Iterator[Columns]:
    """An empty result gives one too, for its header."""
    for result in results:
        for start in range(0, max(size := result.entries, 1), _ROWS_AT_ONCE):
            yield result.columns(np.arange(start, min(start + _ROWS_AT_ONCE, size)))


def _is_text(column: Array) -> bool:
    return column.dtype.kind not in "iuf"


def _as_text(column: Array) -> Array:
    return np.array(list(map(str, column.tolist())), str) if _is_text(column) else column


def _write_lines(stream: Any, pattern: str, columns: Columns, spell: Callable[[str], str]) -> None:
    """Distances have the fewest digits that read back exactly."""
    cells = [
        map(spell, map(str, each.tolist())) if _is_text(each) else each.tolist() for each in columns.values()
    ]
    stream.write(
        "".join([pattern % row for row in zip(*cells, strict=True)]).encode(errors="backslashreplace")
    )


def _csv(stream: Any, pieces: Iterator[Columns], separator: str = ",") -> None:
    needs_quotes = re.compile('[,;\t"\r\n]')

    def spell(text: str) -> str:
        if _FORMULA.match(text) and not _NUMBER.fullmatch(text):  # a spreadsheet would run it
            text = f"'{text}"
        return '"' + text.replace('"', '""') + '"' if needs_quotes.search(text) else text

    for number, columns in enumerate(pieces):
        if number == 0:
            stream.write(f"{separator.join(columns)}\n".encode())
        _write_lines(stream, separator.join(["%s"] * len(columns)) + "\n", columns, spell)


def _json_lines(stream: Any, pieces: Iterator[Columns]) -> None:
    for columns in pieces:
        if not np.isfinite(distances := columns.get("distance", np.zeros(0))).all():
            raise ValueError(f"JSON cannot hold the distance {distances.max()}. Write another format.")
        pattern = "{" + ", ".join(f'"{name}": %s' for name in columns) + "}\n"
        _write_lines(stream, pattern, columns, partial(json.dumps, ensure_ascii=False))


def _parquet(stream: Any, pieces: Iterator[Columns]) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    tables = (pa.table({name: _as_text(each) for name, each in columns.items()}) for columns in pieces)
    first = next(tables)
    with parquet.ParquetWriter(stream, first.schema) as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table)


def _npz(stream: Any, pieces: Iterator[Columns]) -> None:
    whole = list(pieces)
    columns: dict[str, Any] = {
        name: np.concatenate([_as_text(each[name]) for each in whole]) for name in whole[0]
    }
    np.savez(stream, **columns)


_WRITERS: dict[str, Callable[[Any, Iterator[Columns]], None]] = {
    **dict.fromkeys((".csv", ".txt", ""), _csv),
    ".tsv": partial(_csv, separator="\t"),
    **dict.fromkeys((".jsonl", ".ndjson"), _json_lines),
    ".parquet": _parquet,
    ".npz": _npz,
}
