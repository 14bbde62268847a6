"""Reads CSV and its kin."""

import contextlib
import re
from itertools import islice
from typing import Any

from uncurse.datasets import Dataset
from uncurse.io.integers import reaches_limit
from uncurse.io.request import Request
from uncurse.io.source import FileError, Source
from uncurse.io.tables.meaning import Cells, interpret
from uncurse.io.tables.names import is_id, same
from uncurse.io.tables.outline import Outline, outline, rows_of

_HEAD = 1 << 18  # bytes, or 30 lines if that is more
_LINE_END = re.compile(rb"\r\n?|\n")


def delimited(source: Source, request: Request, delimiter: str | None = None) -> Dataset:
    import pyarrow as pa

    content = source.content
    ends = [0, *(match.end() for match in islice(_LINE_END.finditer(content), 1000))]
    stop = (
        len(content)
        if len(content) <= _HEAD or len(ends) <= 30
        else max(ends[30], *(end for end in ends if end <= _HEAD))
    )
    form = outline(
        source.text(stop), is_whole=stop == len(content), delimiter=delimiter, mark=request.decimal
    )
    if form.first_line > len(ends):
        raise FileError(f"its data starts only in line {form.first_line:,}. Remove the lines above it")
    body = memoryview(content)[ends[form.first_line - 1] :]
    if form.delimiter == " ":
        body = memoryview(_single_spaced(bytes(body)))
    names = form.names or [str(place) for place in range(len(form.is_quantity))]

    def rows() -> Any:
        return (row for row in rows_of(source.text(), form.delimiter) if row.line >= form.first_line)

    # Ids and strings stay text, with their leading zeros.
    is_parsed = [
        is_quantity and not (request.text or is_id(name) or same(name, request.id))
        for name, is_quantity in zip(names, form.is_quantity, strict=False)
    ]
    table = _parse(body, form, is_parsed) or _parse(body, form, [False] * len(is_parsed))
    if table is None:  # Some row has another length, so look again, slowly, to say which.
        cells = []
        for row in rows():
            if len(row.cells) < len(is_parsed) or any(row.cells[len(names) :]):
                start = form.delimiter.join(row.cells)[:30]
                raise FileError(
                    f"line {row.line} ({start!r}) has {len(row.cells)} cells, "
                    f"but the table has {len(names)} columns"
                )
            cells.append((row.cells + [""] * len(names))[: len(names)])
        table = pa.table([pa.array(column, pa.string()) for column in zip(*cells, strict=True)], names=names)
    elif any(is_rounded := [each.type == "double" and reaches_limit(each) for each in table.columns]):
        is_parsed = [parsed and not rounded for parsed, rounded in zip(is_parsed, is_rounded, strict=True)]
        table = _parse(body, form, is_parsed)
    table = _without_empty_rows(table)
    columns = table.columns + [pa.chunked_array([pa.nulls(len(table))])] * (len(names) - table.num_columns)

    def locate(row: int) -> str:
        return f"row {row} (line {next(islice(rows(), row, None)).line})"

    return interpret(
        str(source), Cells(columns, names, form.names is not None, form.decimal_mark, locate), request
    )


def _single_spaced(body: bytes) -> bytes:
    is_tidy = not any(gap in body for gap in (b"  ", b" \n", b" \r", b"\n ")) and body == body.strip(b" ")
    return body if is_tidy else b"\n".join(b" ".join(line.split()) for line in body.splitlines())


def _parse(body: memoryview, form: Outline, is_parsed: list[bool]) -> Any:
    """Return the table, or None if Arrow finds a cell or a row that does not fit."""
    import pyarrow as pa
    from pyarrow import csv

    names = [str(place) for place in range(len(is_parsed))]
    types = {
        name: pa.float64() if parsed else pa.string() for name, parsed in zip(names, is_parsed, strict=True)
    }
    has_quotes = form.delimiter != " " and re.search(b'"', body[: 1 << 20]) is not None
    with contextlib.suppress(pa.ArrowInvalid):
        return csv.read_csv(
            pa.BufferReader(body),
            csv.ReadOptions(column_names=names, block_size=max(1 << 20, 4096 * len(names))),
            csv.ParseOptions(
                delimiter=form.delimiter,
                quote_char=form.delimiter != " " and '"',
                newlines_in_values=has_quotes,
            ),
            csv.ConvertOptions(column_types=types, null_values=[""], decimal_point=form.decimal_mark or "."),
        )
    return None


def _without_empty_rows(table: Any) -> Any:
    import pyarrow as pa
    import pyarrow.compute as pc

    is_empty = None
    for column in table.columns:
        blank = (
            pc.equal(pc.utf8_trim_whitespace(column), "") if column.type == pa.string() else column.is_null()
        )
        is_empty = blank if is_empty is None else pc.and_(is_empty, blank)
        if not pc.any(is_empty).as_py():
            return table
    return table.filter(pc.invert(is_empty))
