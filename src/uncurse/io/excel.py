"""Reads Excel workbooks."""

import csv
import io
import warnings
from dataclasses import replace
from typing import Any

from uncurse.datasets import Dataset
from uncurse.io.request import Request
from uncurse.io.source import FileError, Source, named, required
from uncurse.io.tables.delimited import delimited


def xlsx(source: Source, request: Request) -> Dataset:
    """Read a sheet as its CSV would be read, since it may have a title, or numbers stored as text."""
    openpyxl = required("openpyxl", "reading Excel files")
    try:
        with warnings.catch_warnings(action="ignore"):  # It warns of styles and extensions that it drops.
            book = openpyxl.load_workbook(io.BytesIO(source.content), read_only=True, data_only=True)
            texts = {
                sheet.title: _as_csv(sheet)
                for sheet in book.worksheets
                if sheet.title == source.key or (source.key is None and sheet.sheet_state == "visible")
            }
    except Exception as error:  # A damaged workbook raises whatever its zip and XML parsers meet.
        raise FileError(f"it is not a whole .xlsx workbook ({error}). Export it as CSV") from None
    if source.key is not None:
        named(dict.fromkeys(book.sheetnames), source.key)
    filled = [title for title, text in texts.items() if text.strip(',"\r\n ')]
    if len(filled) > 1:
        raise FileError(
            f"it has {len(filled)} sheets. Name one, as in {source}:{filled[0]}, of: {', '.join(filled)}"
        )
    if not filled:
        raise FileError("it has no rows of data")
    sheet = replace(source)
    sheet.content = texts[filled[0]].encode()
    return delimited(sheet, request, delimiter=",")


def _as_csv(sheet: Any) -> str:
    sheet.reset_dimensions()  # Some writers declare a wrong size.
    rows = [[int(cell) if isinstance(cell, bool) else cell for cell in row] for row in sheet.values]
    width = max(map(len, rows), default=0)
    csv.writer(text := io.StringIO()).writerows(row + [None] * (width - len(row)) for row in rows)
    return text.getvalue()
