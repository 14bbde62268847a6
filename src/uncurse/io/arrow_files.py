"""Reads Arrow's IPC files and streams, which Feather files are too."""

from uncurse.datasets import Dataset
from uncurse.io.pandas_index import declared_index, range_column
from uncurse.io.request import Request
from uncurse.io.source import FileError, Source
from uncurse.io.tables.meaning import Cells, interpret


def arrow(source: Source, request: Request) -> Dataset:
    import pyarrow as pa
    from pyarrow import ipc

    # The bytes are copied, so that no item stays a view of a file that may change.
    content = source.content[:]
    if content.startswith(b"FEA1"):
        raise FileError("it is in the first Feather format, which Arrow has retired. Save it again")
    try:
        table = (ipc.open_file if content.startswith(b"ARROW1") else ipc.open_stream)(content).read_all()
        table.validate(full=True)
        index = declared_index(table.schema, len(table))
        for name, values in index.items():
            table = table if values is None else table.append_column(name, range_column(values))
        return interpret(
            str(source), Cells(table.columns, table.column_names, index_names=list(index)), request
        )
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise FileError(f"it is not a whole Arrow file ({error})") from None
