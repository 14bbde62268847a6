"""Reads JSON Lines."""

import json
import re

from uncurse.datasets import Dataset
from uncurse.io.request import Request
from uncurse.io.source import FileError, Source
from uncurse.io.tables.meaning import Cells, interpret


def json_lines(source: Source, request: Request) -> Dataset:
    """Each line is an object, a list or a string."""
    import pyarrow as pa
    from pyarrow import json as arrow_json

    content = source.content
    if not re.match(rb"(\xef\xbb\xbf)?\s*\{", content):
        content = "\n".join(
            f'{{"value": {line}}}' for line in source.text().split("\n") if line.strip()
        ).encode()
    try:
        table = arrow_json.read_json(pa.BufferReader(content), arrow_json.ReadOptions(block_size=1 << 24))
        table.validate(full=True)  # older Arrows do not check that text is UTF-8
        cells = Cells(table.columns, table.column_names)
    except (pa.ArrowInvalid, UnicodeError) as error:
        for number, line in enumerate(source.text().split("\n"), 1):
            try:
                json.loads(line.strip() or "0")
            except ValueError as fault:
                raise FileError(
                    f"line {number} is not one JSON value ({getattr(fault, 'msg', fault)})"
                ) from None
        raise FileError(f"its lines differ in their types ({error})") from None
    return interpret(str(source), cells, request)
