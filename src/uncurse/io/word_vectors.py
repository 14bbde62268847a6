"""Reads the text format of word2vec, gensim and fastText, whose first line gives the rows and the width."""

import re
from typing import Any

import numpy as np

from uncurse.datasets import Dataset
from uncurse.io.request import Request
from uncurse.io.source import FileError, Source
from uncurse.io.tables.cells import PLAIN, is_number

_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*([0-9]{1,12}) +([1-9][0-9]{0,8}) *\r?\n\s*?([^\r\n]+)")


def has_counts(source: Source) -> bool:
    """Tell whether the first line is two counts, and not the first row of a table of two columns."""
    if not (start := _START.match(source.content)):
        return False
    if len(words := start[3].split()) != 2 or start[2] != b"1":
        return len(words) > 2 and is_number(words[-1].decode(errors="replace"))
    return not all(map(bytes.isdigit, words)) and source.content[:].strip().count(b"\n") == int(start[1])


def word_vectors(source: Source, request: Request) -> Dataset:
    """Each line is a key and its values. The values are counted from the end, so a key may be any text."""
    if not (start := _START.match(source.content)):
        raise FileError("its first line is not a count of rows and a width, as word2vec's is")
    count, width = int(start[1]), int(start[2])
    lines = [(number, line.rstrip(" \t\r")) for number, line in enumerate(source.text().split("\n"), 1)]
    lines = [(number, line) for number, line in lines if line][1:]
    if len(lines) != count:
        raise FileError(f"its first line declares {count:,} rows, but it has {len(lines):,}")
    # A matrix may have such a first line too, and no keys.
    has_keys = not all(len(line.split()) == width and line[0] != " " for _, line in lines)
    keys, rows = [], []
    for number, line in lines:
        key, gap, row = line.partition(" ")
        if not has_keys or row.count(" ") != width - 1 or not gap:
            key, row = _split(line if has_keys else f" {line}", width, number)
        keys.append(key)
        rows.append(row)
    if all(" " in key and is_number(key.rpartition(" ")[2]) for key in keys):
        raise FileError(f"its first line declares {width:,} values in a row, but its rows have more")
    labels = np.array(keys, object) if has_keys and request.id != "" else None
    return Dataset(str(source), _matrix(rows, width, [number for number, _ in lines]), labels=labels)


def _split(line: str, width: int, number: int) -> tuple[str, str]:
    pieces = re.split(r"([ \t]+)", line)
    if len(pieces) <= 2 * width:
        raise FileError(f"line {number} has {len(pieces) // 2} values, but the first line declares {width}")
    return "".join(pieces[: -2 * width]), " ".join(pieces[1 - 2 * width :: 2])


def _matrix(rows: list[str], width: int, line_numbers: list[int]) -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc

    matrix, step = np.empty((len(rows), width)), max((1 << 20) // width, 1)
    for start in range(0, len(rows), step):
        words = pc.split_pattern(pa.array(rows[start : start + step], pa.large_string()), " ").values
        try:
            matrix[start : start + step] = words.cast(pa.float64()).to_numpy().reshape(-1, width)
        except ValueError:
            plain = pc.match_substring_regex(words, f"^({PLAIN})$")
            place = max(pc.index(plain, False).as_py(), 0)
            line, word = line_numbers[start + place // width], words[place].as_py()[:40]
            raise FileError(f"line {line} holds {word!r}, which is not a plain number") from None
    return matrix
