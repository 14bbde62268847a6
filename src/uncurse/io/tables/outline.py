"""Finds, in the first lines of a delimited file, its separator, its header and where its data starts."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from uncurse.io.source import FileError
from uncurse.io.tables.cells import MISSING, decimal_mark, is_number

_ROWS = 200
_SNIFFED = 1 << 14  # characters, or three lines if that is more


class Row(NamedTuple):
    line: int  # where it starts, from 1
    cells: list[str]


class Outline(NamedTuple):
    delimiter: str
    decimal_mark: str
    names: list[str] | None
    is_numeric: list[bool]  # each column, by these first rows
    first_line: int  # of the data


def rows_of(text: str, delimiter: str) -> Iterator[Row]:
    """Those that are not wholly empty."""
    quoting: Any = csv.QUOTE_NONE if delimiter == " " else csv.QUOTE_MINIMAL
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, quoting=quoting
    )
    line = 1
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield Row(line, cells[:-1] if delimiter == " " and not cells[-1] else cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise FileError(
            f"line {line} has a quote that never closes, or a cell that is too long ({error})"
        ) from None


def outline(head: str, *, is_whole: bool) -> Outline:
    delimiter = _delimiter(head)
    rows = list(islice(rows_of(head, delimiter), _ROWS + 1))
    rows = rows if is_whole and len(rows) <= _ROWS else rows[:-1] or rows  # the last may be cut
    if not rows:
        raise FileError("it has no rows")
    later = rows[len(rows) // 2 :]
    width = max(Counter(len(row.cells) for row in later).items(), key=lambda pair: pair[::-1])[0]
    body = [row for row in rows if len(row.cells) == width]
    body = body[len(body) // 3 + (len(body) == 2) :]
    is_numeric = [_is_mostly_numbers(cells) for cells in zip(*(row.cells for row in body), strict=True)]
    header, first = _header(rows, width, is_numeric, delimiter)
    if first == len(rows):
        raise FileError("it has a header, but no rows of data")
    numbers = (
        cell for row in rows[first:] for cell, numeric in zip(row.cells, is_numeric, strict=False) if numeric
    )
    names = (
        None if header is None else [""] * (width - len(header.cells)) + header.cells[:width]
    )  # R leaves out the first
    return Outline(delimiter, decimal_mark(numbers, delimiter), names, is_numeric, rows[first].line)


def _delimiter(head: str) -> str:
    from clevercsv import Detector

    lines = head.replace("\0", "").splitlines(keepends=True)[:60]
    count = max(_SNIFFED * len(lines) // max(sum(map(len, lines)), 1), 3)
    sample = "".join(lines[:count])
    last = [line for line in lines[:count] if line.strip()][-3:]
    if last and all(map(_is_spaced, last)):
        return " "
    dialect = Detector().detect(sample, delimiters=[",", ";", "\t", "|"])
    return (dialect and dialect.delimiter) or ","


def _is_spaced(line: str) -> bool:
    """Commas and quotes are among the words of word vectors, so only what follows the first word counts."""
    first, *rest = line.split()
    is_plain = not re.search("[,;|\t]", line[line.index(first) + len(first) :]) and not re.search(
        ".[,;|]", first
    )
    return is_plain and 2 * sum(map(is_number, rest)) >= max(len(rest), 1)


def _is_mostly_numbers(cells: tuple[str, ...]) -> bool:
    present = [cell for cell in cells if cell not in MISSING]
    return bool(present) and 2 * sum(map(is_number, present)) >= len(present)


def _header(rows: list[Row], width: int, is_numeric: list[bool], delimiter: str) -> tuple[Row | None, int]:
    """The header, if there is one, and the place of the first row of data."""

    def is_data(row: Row) -> bool:
        cells = [
            cell
            for cell, numeric in zip(row.cells, is_numeric, strict=False)
            if numeric and cell not in MISSING
        ]
        if len(row.cells) != width:  # numbers alone are a broken row, unless they are word2vec's two counts
            return len(row.cells) > 1 + (delimiter == " ") and all(map(is_number, row.cells))
        return bool(cells) and 2 * sum(map(is_number, cells)) >= len(cells)

    def names_in(row: Row) -> int:
        return len({cell for cell in row.cells if cell}) if abs(len(row.cells) - width) <= 1 else 0

    if not any(is_numeric):
        place = max(range(min(len(rows), 10)), key=lambda place: sum(map(bool, rows[place].cells[:width])))
        return rows[place], place + 1
    first = next((place for place, row in enumerate(rows) if is_data(row)), len(rows))
    above = [
        place
        for place in range(first)
        if names_in(rows[place]) > width / 2
        or (names_in(rows[place]) == 1 and width == len(rows[place].cells) == 2 and not rows[place].cells[0])
    ]
    if not above:
        return (rows[first], first + 1) if _counts_columns(rows[first:], is_numeric) else (None, first)
    place = max(above, key=lambda place: (names_in(rows[place]), -place))
    for row in rows[place + 1 : first]:
        if (
            any(numeric and cell not in MISSING for cell, numeric in zip(row.cells, is_numeric, strict=False))
            and len(row.cells) == width
        ):
            cell = next(
                cell
                for cell, numeric in zip(row.cells, is_numeric, strict=False)
                if numeric and cell not in MISSING
            )
            raise FileError(
                f"line {row.line}, below the header, holds {cell!r} where a number belongs. "
                "If it gives units, remove it"
            )
    return rows[place], place + 1


def _counts_columns(rows: list[Row], is_numeric: list[bool]) -> bool:
    """Whether a first row of numbers only names the columns: 0, 1, 2, … as pandas writes, or years."""
    if len(rows) < 2 or len(rows[0].cells) != len(is_numeric):
        return False
    has_corner = not rows[0].cells[0] and all(row.cells[0] for row in rows[1:])
    places = [place for place, numeric in enumerate(is_numeric) if numeric and (place or not has_corner)]
    cells = [rows[0].cells[place] for place in places]
    if not (
        cells
        and all(map(str.isdecimal, cells))
        and [int(cell) - int(cells[0]) for cell in cells] == list(range(len(cells)))
    ):
        return False
    has_fractions = all(
        any(re.search("[.,]", "".join(row.cells[place : place + 1])) for row in rows[1:]) for place in places
    )
    return (
        has_corner
        or (cells[0] == "0" and len(cells) >= 8)
        or (has_fractions and len(cells) >= (2 if cells[0] == "0" else 3))
    )
