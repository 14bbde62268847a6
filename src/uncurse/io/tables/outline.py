"""Finds, in the first lines of a delimited file, its separator, its header and where its data starts."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, compress, islice
from typing import Any, NamedTuple

from uncurse.io.source import FileError
from uncurse.io.tables.cells import MISSING, decimal_mark, is_number
from uncurse.io.tables.lists import is_vector

_ROWS = 200
_UNUSED = "\x1f"  # This separator leaves each line as one cell.
_LIST = re.compile(r"\[[^\[\]\n]*\]|\[[-+0-9.e\s]+(\]|$)|[({][-+0-9.eE,; ]+[)}]")
_SNIFFED = 1 << 14  # characters, or three lines if that is more


class Row(NamedTuple):
    line: int  # where it starts, from 1
    cells: list[str]


class Outline(NamedTuple):
    delimiter: str
    decimal_mark: str
    names: list[str] | None
    is_quantity: list[bool]  # whether each column can be parsed as floats, by these first rows
    first_line: int  # of the data


def rows_of(text: str, delimiter: str) -> Iterator[Row]:
    """Yield the rows that are not wholly empty."""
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


def outline(head: str, *, is_whole: bool, delimiter: str | None, mark: str | None) -> Outline:
    delimiter = delimiter or _delimiter(head)
    rows = list(islice(rows_of(head, delimiter), _ROWS + 1))
    rows = rows if is_whole and len(rows) <= _ROWS else rows[:-1] or rows  # the last may be cut
    if not rows:
        raise FileError("it has no rows")
    later = rows[len(rows) // 2 :]
    width = max(Counter(len(row.cells) for row in later).items(), key=lambda pair: pair[::-1])[0]
    body = [row.cells for row in rows if len(row.cells) == width]
    body = body[len(body) // 3 + (len(body) == 2) :]
    columns = [[cell for cell in cells if cell not in MISSING] for cells in zip(*body, strict=True)]
    is_numeric = [bool(cells) and 2 * sum(map(_is_value, cells)) >= len(cells) for cells in columns]
    names, first = _header(rows, is_numeric, delimiter)
    if first == len(rows):
        raise FileError("it has a header, but no rows of data")
    if names is not None and len(names) < width:  # Either each row ends in a separator, or R wrote it.
        names = ["", *names] if any(cells[-1] for cells in body) else [*names, ""]
    numbers = chain.from_iterable(compress(row.cells, is_numeric) for row in rows[first:])
    is_quantity = [bool(cells) and _is_quantity(cells) for cells in columns]
    return Outline(delimiter, mark or decimal_mark(numbers, delimiter), names, is_quantity, rows[first].line)


def _delimiter(head: str) -> str:
    from clevercsv import Detector

    if re.fullmatch(r"[^-0-9].*[])}]", last := head.strip().rpartition("\n")[2].strip()) and is_vector(last):
        return _UNUSED
    lines = _LIST.sub("x", head.replace("\0", "")).splitlines(keepends=True)[:60]
    count = max(_SNIFFED * len(lines) // max(sum(map(len, lines)), 1), 3)
    ending = [line for line in lines[:count] if line.strip() and line[0] != "#"]
    ending = ending[1:][-3:] or ending
    if ending and all(map(_is_spaced, ending)):
        return " "
    if ending and all(re.search(r"[^,;|\s]\t", line.strip()) for line in ending):
        return "\t"
    dialect = Detector().detect("".join(lines[:count]), delimiters=[",", ";", "\t", "|"])
    return (dialect and dialect.delimiter) or ","


def _is_spaced(line: str) -> bool:
    """Commas and quotes are among the words of word vectors, so only what follows the first word counts."""
    rest = line.split()[1:]
    is_plain = not re.search("[,;|\t]", line.lstrip()[1:])
    return is_plain and 2 * sum(map(is_number, rest)) >= max(len(rest), 1)


def _is_quantity(cells: list[str]) -> bool:
    """Digits of one width may be a code, and a later row may show that by a leading zero."""
    is_even = len(set(map(len, cells))) == 1 < len(cells[0]) and "".join(cells).isdecimal()
    return all(map(is_number, cells[:3])) and not is_even and not re.search(" 0[0-9]", " " + " ".join(cells))


def _is_value(cell: str) -> bool:
    """Tell whether a cell holds a number, a vector or a hash, none of which would name a column."""
    return is_number(cell) or is_vector(cell) or bool(re.fullmatch("(0x)?[0-9a-fA-F]{16,}", cell))


def _header(rows: list[Row], is_numeric: list[bool], delimiter: str) -> tuple[list[str] | None, int]:
    """Return the names of the columns, if there are any, and the place of the first row of data."""
    width = len(is_numeric)

    def values(row: Row) -> list[str]:
        return [cell for cell in compress(row.cells, is_numeric) if cell not in MISSING]

    def is_data(row: Row) -> bool:
        is_long = len(row.cells) > width
        if len(row.cells) < width or (is_long and row.cells[0].startswith("#")):
            return len(row.cells) > 1 and all(map(is_number, row.cells))  # It is a broken row, or a title.
        return bool(cells := values(row)) and 2 * sum(map(_is_value, cells)) >= len(cells) + is_long

    if not any(is_numeric):
        place = max(range(min(len(rows), 10)), key=lambda place: sum(map(bool, rows[place].cells[:width])))
        return rows[place].cells + [""] * (width - len(rows[place].cells)), place + 1
    first = next((place for place, row in enumerate(rows) if is_data(row)), len(rows))
    ranks, commented = {}, None
    for place, (_, cells) in enumerate(rows[:first]):
        if cells[0].startswith("#") and (cells[0] != "#" or delimiter == " "):  # NumPy's header is a comment.
            text = delimiter.join(cells).lstrip("# ")
            splits = [[text.partition(delimiter)[0], *cells[1:]], re.split("[,;\t] *", text), text.split()]
            fitting = (names for names in splits[delimiter == " " :] if len(names) == width)
            commented = next(fitting, commented)
        elif (count := len(set(cells[:width]) - {""})) > width / 2 or (width == 2 and cells[:-1] == [""]):
            ranks[place] = (len(cells) <= width or delimiter != " ", count, len(cells) == width, -place)
    if not ranks:
        is_header = commented is None and _counts_columns(rows[first:], is_numeric)
        return (rows[first].cells, first + 1) if is_header else (commented, first)
    place = max(ranks, key=ranks.__getitem__)
    line, names = rows[place]
    if len(names) < width - 1 or (len(names) > width and delimiter == " "):
        raise FileError(
            f"line {line} has {len(names)} names for {width} columns. If it is a title, start it with #"
        )
    for row in rows[place + 1 : first]:
        if len(row.cells) == width and values(row):
            raise FileError(
                f"line {row.line}, below the header, holds {values(row)[0]!r} where a number belongs. "
                "If it gives units, remove it"
            )
    return names, place + 1


def _counts_columns(rows: list[Row], is_numeric: list[bool]) -> bool:
    """Tell whether a first row of numbers only names the columns: 0, 1, 2, … as pandas writes, or years."""
    if len(rows) < 2 or len(rows[0].cells) != len(is_numeric):
        return False
    has_corner = not rows[0].cells[0] and all(row.cells[0] for row in rows[1:])
    places = [place for place, numeric in enumerate(is_numeric) if numeric and (place or not has_corner)]
    cells = [rows[0].cells[place] for place in places]
    start = int(cells[0]) if cells and cells[0].isdecimal() else None
    if start is None or cells != list(map(str, range(start, start + len(cells)))):
        return False
    has_fractions = all(
        any(re.search("[.,]", "".join(row.cells[place : place + 1])) for row in rows[1:]) for place in places
    )
    return has_corner or (start == 0 and len(cells) >= 8) or (has_fractions and len(cells) > 1 + (start > 0))
