"""Writes results as CSV, JSON Lines, Parquet or .npz."""

import contextlib
import itertools
import json
import re
import sys
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from pathlib import Path
from typing import Any

import numpy as np

from uncurse._files import replacing
from uncurse._native import Array
from uncurse._text import printable, python_values
from uncurse.search.results import Table

Columns = dict[str, Array]
_ROWS_AT_ONCE, _BYTES_AT_ONCE = 1 << 16, 1 << 22
_WIDEST_SPARSE = 4096  # columns that are written out in full
_MOST_PADDING = 1 << 34  # bytes in one column of an .npz
_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r]")
_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


class Rows(Table):
    """A matrix as a result, beside its rows' names and target if it has those."""

    def __init__(self, matrix: Any, names: Array | None, target: Array | None) -> None:
        if hasattr(matrix, "tocsr") and matrix.shape[1] > _WIDEST_SPARSE:
            raise ValueError(
                f"The rows are sparse, with {matrix.shape[1]:,} columns. Save them with --index instead."
            )
        self._matrix = matrix
        self._beside = {
            name: np.ravel(each) for name, each in (("id", names), ("target", target)) if each is not None
        }

    @property
    def entries(self) -> int:
        return self._matrix.shape[0]

    def columns(self, entries: Array) -> Columns:
        rows = self._matrix[entries]
        values = np.ascontiguousarray((rows.toarray() if hasattr(rows, "tocsr") else rows).T)
        return {name: each[entries] for name, each in self._beside.items()} | {
            f"x{place}": each for place, each in enumerate(values)
        }


@contextlib.contextmanager
def open_output(path: Path | None) -> Iterator[Callable[[Iterable[Table]], None]]:
    """Give a function to call once, with the pieces of a result. A file appears whole or not at all.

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
    """Cut results into columns of numbers or of Python strings. An empty result gives one, for its header."""
    for result in results:
        row_bytes = sum(each.itemsize for each in result.columns(np.arange(0)).values())
        step = max(min(_ROWS_AT_ONCE, _BYTES_AT_ONCE // row_bytes), 1)
        for start in range(0, max(size := result.entries, 1), step):
            columns = result.columns(np.arange(start, min(start + step, size)))
            yield {name: _as_text(each) if _is_text(each.dtype) else each for name, each in columns.items()}


def _is_text(dtype: np.dtype[Any]) -> bool:
    return dtype.kind not in "iuf"


def _as_text(column: Array) -> Array:
    """Hold the values as Python strings, since NumPy's own are all as wide as the longest."""
    return np.fromiter(map(str, python_values(column)), object, len(column))


def _common_type(first: np.dtype[Any], second: np.dtype[Any]) -> np.dtype[Any]:
    """Find a type that holds both. It is text where NumPy would round whole numbers to floats."""
    common = np.promote_types(first, second)
    return np.dtype(object) if common.kind == "f" and not first.kind == second.kind == "f" else common


def _as_type(column: Array, dtype: np.dtype[Any]) -> Array:
    if column.dtype == dtype:
        return column
    return _as_text(column) if _is_text(dtype) else column.astype(dtype)


def _write_lines(stream: Any, pattern: str, columns: Columns, spell: Callable[[str], str]) -> None:
    """Write a line for each row. Distances have the fewest digits that read back exactly."""
    spell_for_stream = (lambda text: spell(printable(text))) if stream.isatty() else spell
    cells = [
        map(spell_for_stream, each.tolist()) if _is_text(each.dtype) else each.tolist()
        for each in columns.values()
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
    from pyarrow import parquet

    first = next(pieces)
    types = {name: each.dtype for name, each in first.items()}
    with parquet.ParquetWriter(stream, _arrow_table(first, types).schema) as writer:
        for columns in itertools.chain([first], pieces):
            wider = {name: _common_type(types[name], each.dtype) for name, each in columns.items()}
            if wider != types:
                break
            writer.write_table(_arrow_table(columns, types))
        else:
            return
    # A file has one schema, so labels of a wider type mean writing it anew.
    stream.flush()
    written = parquet.read_table(stream.name)
    earlier = {name: _as_type(written[name].to_numpy(), dtype) for name, dtype in wider.items()}
    stream.seek(0)
    stream.truncate()
    _parquet(stream, itertools.chain([earlier, columns], pieces))


def _arrow_table(columns: Columns, types: dict[str, np.dtype[Any]]) -> Any:
    import pyarrow as pa

    def arrow_column(column: Array) -> Any:
        if not _is_text(column.dtype):
            return column
        return pa.array([text.encode(errors="backslashreplace") for text in column.tolist()], pa.string())

    return pa.table({name: arrow_column(_as_type(columns[name], dtype)) for name, dtype in types.items()})


def _npz(stream: Any, pieces: Iterator[Columns]) -> None:
    """Write what `numpy.load` reads without pickle. Text is padded a few rows at a time, and compressed."""
    whole = list(pieces)
    with zipfile.ZipFile(stream, "w") as archive:
        for name in whole[0]:
            dtype = reduce(_common_type, (each[name].dtype for each in whole))
            parts = [_as_type(each[name], dtype) for each in whole]
            archive.compression = zipfile.ZIP_DEFLATED if _is_text(dtype) else zipfile.ZIP_STORED
            dtype = _padded_type(name, parts) if _is_text(dtype) else dtype
            header = {"descr": dtype.str, "fortran_order": False, "shape": (sum(map(len, parts)),)}
            step = max(_BYTES_AT_ONCE // dtype.itemsize, 1)
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array_header_1_0(member, header)
                for part in parts:
                    for start in range(0, len(part), step):
                        member.write(part[start : start + step].astype(dtype).view(np.uint8).data)


def _padded_type(name: str, parts: list[Array]) -> np.dtype[Any]:
    """Find the fixed-width type for a column of text, or refuse text that such a type cannot hold."""
    lengths = np.fromiter(map(len, itertools.chain(*parts)), np.int64)
    width = int(lengths.max(initial=1))
    if (padding := 4 * int((width - lengths).sum())) > _MOST_PADDING:
        raise ValueError(
            f"An .npz pads every {name} to the longest one's {width:,} characters, which would add "
            f"{padding / 1e9:,.0f} GB to it once loaded. Write .parquet, .jsonl or .csv."
        )
    for text in itertools.chain(*parts):
        if text.endswith("\0"):
            raise ValueError(
                f"An .npz would drop the NUL at the end of the {name} {text[-40:]!r}. "
                "Write .parquet, .jsonl or .csv."
            )
    return np.dtype((str, width))


_WRITERS: dict[str, Callable[[Any, Iterator[Columns]], None]] = {
    **dict.fromkeys((".csv", ".txt", ""), _csv),
    ".tsv": partial(_csv, separator="\t"),
    **dict.fromkeys((".jsonl", ".ndjson"), _json_lines),
    ".parquet": _parquet,
    ".npz": _npz,
}
