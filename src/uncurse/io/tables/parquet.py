"""Reads Parquet: whole, or batch by batch where it is large or only a part is wanted."""

from uncurse import _scratch
from uncurse.datasets import Dataset
from uncurse.io.parquet_batches import streamed
from uncurse.io.parquet_files import ParquetFiles
from uncurse.io.request import Request
from uncurse.io.source import FileError, Source
from uncurse.io.tables.meaning import Cells, interpret

_ROWS_AT_ONCE = 1 << 14


def parquet(source: Source, request: Request) -> Dataset:
    """Read one file, or a folder of them."""
    import pyarrow as pa

    try:
        files = ParquetFiles(source)
        if files.rows and (request.part or (_scratch.is_large(files.size) and not request.takes_gaps)):
            return streamed(str(source), files, request, _ROWS_AT_ONCE)
        table = files.read(files.schema.names)
        cells = Cells(table.columns, table.column_names, index_names=files.index_names)
        return interpret(str(source), cells, request)
    except _scratch.NoRoomError:
        raise
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise FileError(f"it is not a whole Parquet file ({error})") from None
