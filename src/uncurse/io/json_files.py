"""Reads JSON and JSON Lines."""

import contextlib
import json
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from uncurse.datasets import Dataset
from uncurse.io import arrow_types
from uncurse.io.integers import reaches_limit
from uncurse.io.pandas_index import UNNAMED
from uncurse.io.request import Request
from uncurse.io.source import FileError, Source, named
from uncurse.io.tables.meaning import Cells, interpret

_LONE = "value"  # This names the column of items that are not objects.


def json_lines(source: Source, request: Request) -> Dataset:
    """Read a file in which each line is an object, a list, a string or a number."""
    import pyarrow as pa
    from pyarrow import json as arrow_json

    content, cells = source.content, None
    if not re.match(rb"(\xef\xbb\xbf)?\s*\{", content):
        lines = (line for line in source.text().split("\n") if line.strip())
        content = "\n".join(f'{{"{_LONE}": {line}}}' for line in lines).encode()
    with contextlib.suppress(pa.ArrowException, UnicodeError):
        table = arrow_json.read_json(pa.BufferReader(content), arrow_json.ReadOptions(block_size=1 << 24))
        table.validate(full=True)  # Older Arrows do not check that text is UTF-8.
        cells = None if any(map(_may_be_rounded, table.columns)) else Cells(table.columns, table.column_names)
    if cells is None:  # Python's parser is slower, but it keeps every digit and places a fault.
        values = []
        for number, line in enumerate(source.text().split("\n"), 1):
            try:
                values += [json.loads(line)] if line.strip() else []
            except (ValueError, RecursionError) as fault:
                raise FileError(
                    f"line {number} is not one JSON value ({getattr(fault, 'msg', fault)})"
                ) from None
        cells = _cells(_by_column(values))
    return interpret(str(source), cells, request)


def _may_be_rounded(column: Any) -> bool:
    import pyarrow.compute as pc

    kind, depth = arrow_types.innermost(column.type)
    for _ in range(depth):
        column = pc.list_flatten(column)
    return kind == "double" and reaches_limit(column)


def json_document(source: Source, request: Request, keys: str | None = None) -> Dataset:
    """Read a list of items, or an object. `keys` says whether an object's keys name "columns" or "rows"."""
    try:
        document = json.loads(source.text())
    except json.JSONDecodeError as fault:
        if fault.msg == "Extra data":  # Spark and DuckDB give JSON Lines this ending.
            return json_lines(source, request)
        raise FileError(f"it is not whole JSON at line {fault.lineno} ({fault.msg})") from None
    except RecursionError:
        raise FileError("its JSON is nested too deeply") from None
    if source.key is not None and isinstance(document, dict):
        document = named(document, source.key)
    try:
        cells = _of_object(document, keys, request) if isinstance(document, dict) else None
    except FileError:
        raise
    except (TypeError, KeyError, ValueError, AttributeError) as error:
        raise FileError(f"its object is not laid out as a table ({error!r})") from None
    if cells is None and not isinstance(document, list):
        raise FileError("it holds one value, and not a list of items")
    return interpret(str(source), cells or _cells(_by_column(document)), request)


def _of_object(document: dict[str, Any], keys: str | None, request: Request) -> Cells:
    if {"columns", "data"} <= set(document) <= {"columns", "data", "index"}:  # pandas's orient="split"
        names = list(map(str, document["columns"]))
        rows = [dict(zip(names, row, strict=True)) for row in document["data"]]
        return _indexed(_by_column(rows), document.get("index"))
    if set(document) == {"schema", "data"}:  # pandas's orient="table"
        return _cells(_by_column(document["data"]), document["schema"].get("primaryKey", ()))
    values = list(document.values())
    lists = [value for value in values if isinstance(value, list)]
    if len(lists) == 1 and lists[0] and isinstance(lists[0][0], dict):  # The records have a wrapper.
        return _cells(_by_column(lists[0]))
    if not (len(lists) == len(values) or all(isinstance(value, dict) for value in values)):
        if lists and keys is None:
            raise FileError(
                f"it is not a table. Name the list of items, as in FILE:NAME, of: {', '.join(document)}"
            )
        keys = keys or "rows"
    if (keys or _meaning_of_keys(document, request)) == "rows":
        return _indexed(_by_column(values), list(document))
    if lists:
        return _cells(document)
    index = list({key: None for column in values for key in column})
    return _indexed({name: [column.get(key) for key in index] for name, column in document.items()}, index)


def _meaning_of_keys(document: dict[str, Any], request: Request) -> str:
    """Tell whether an object's keys name columns or rows, where only one of those is plausible."""
    values = [list(each.values()) if isinstance(each, dict) else each for each in document.values()]
    kinds = [
        {float if type(cell) is int else type(cell) for cell in each if cell is not None} for each in values
    ]
    if any(len(each) > 1 for each in kinds) or len(set(map(len, values))) > 1:
        return "rows"  # A column has one type, and all columns have one length.
    names = [*(request.columns or []), *((request.like and request.like.columns) or []), request.id]
    first: Any = next(iter(document.values()), [])
    counts_rows = isinstance(first, dict) and _counts(list(first)) and not _counts(list(document))
    if counts_rows or len(set().union(*kinds)) > 1 or len(values) < 2 or set(names) & set(document):
        return "columns"
    raise FileError("its keys could name columns or rows. Give --format json-columns or --format json-rows")


def _counts(keys: list[Any]) -> bool:
    return list(map(str, keys)) == list(map(str, range(len(keys))))


def _by_column(items: list[Any]) -> dict[str, list[Any]]:
    records = [item if isinstance(item, dict) else {_LONE: item} for item in items]
    names = {name: None for record in records for name in record}
    return {name: [record.get(name) for record in records] for name in names}


def _indexed(columns: dict[str, list[Any]], index: list[Any] | None) -> Cells:
    return (
        _cells(columns) if index is None or _counts(index) else _cells(columns | {UNNAMED: index}, [UNNAMED])
    )


def _cells(columns: dict[str, list[Any]], index: Sequence[str] = ()) -> Cells:
    if len(set(map(len, columns.values()))) > 1:
        raise FileError("its columns differ in length")
    return Cells([_column(*each) for each in columns.items()], list(columns), index_names=index)


def _column(name: str, values: list[Any]) -> Any:
    """Return the values in the first of Arrow's types that holds all their digits."""
    import pyarrow as pa

    faults = (pa.ArrowException, OverflowError, TypeError, ValueError, ArithmeticError)
    try:
        return pa.chunked_array([pa.array(values)])
    except faults as error:
        fault = error
    kinds = {type(value) for each in values for value in (each if isinstance(each, list) else [each])}
    for kind in (pa.uint64(), pa.list_(pa.uint64())) if kinds <= {int, type(None)} else ():
        with contextlib.suppress(*faults):
            return pa.chunked_array([pa.array(values, kind)])
    with contextlib.suppress(*faults):
        if set(map(type, values)) <= {int, type(None)}:
            return pa.chunked_array([pa.array([None if each is None else Decimal(each) for each in values])])
    raise FileError(f"the values of {name!r} differ in their types, or have too many digits ({fault})")
