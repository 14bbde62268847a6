"""One Parquet file, or a folder of them, as one table."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from uncurse.io.folders import files_in, natural_order
from uncurse.io.pandas_index import UNNAMED, declared_index, range_column
from uncurse.io.source import FileError, Source

SUFFIXES = (".parquet", ".pq", ".parq")
# These formats keep deleted rows in their Parquet files, and only their logs tell which rows are live.
_LOGS = {"Delta": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json"}


class ParquetFiles:
    """Its columns are those of the files, the Hive partitions inside the folder, and a pandas RangeIndex."""

    def __init__(self, source: Source) -> None:
        import pyarrow as pa
        from pyarrow import dataset, fs

        if source.path.is_dir():
            folder = source.path.resolve()
            files = dataset.dataset(
                _parts(folder), format="parquet", partitioning="hive", partition_base_dir=folder.as_posix()
            )
            self._fragments = list(files.get_fragments())
            self._openable = [fragment.path for fragment in self._fragments]
        else:
            self._openable = [source.path.resolve() if source.is_plain_file else pa.py_buffer(source.content)]
            disk = fs.LocalFileSystem() if source.is_plain_file else None
            files = None
            self._fragments = [dataset.ParquetFileFormat().make_fragment(self._openable[0], disk)]
        schemas = [fragment.physical_schema for fragment in self._fragments]
        self._indexes = [
            declared_index(schema, fragment.metadata.num_rows)
            for schema, fragment in zip(schemas, self._fragments, strict=True)
        ]
        if len(schemas) > 1:  # Each part of a frame counts its own rows, so only a name makes that an index.
            self._indexes = [
                {name: values for name, values in index.items() if values is None or name != UNNAMED}
                for index in self._indexes
            ]
        self.index_names = list({name: None for index in self._indexes for name in index})
        try:
            self.schema = pa.unify_schemas(schemas, promote_options="permissive")
        except pa.ArrowException as error:
            raise FileError(f"its columns repeat a name, or differ in type between files ({error})") from None
        ranges = [pa.field(name, pa.int64()) for name in self.index_names]
        for field in (*(files.schema if files else ()), *ranges):
            if field.name not in self.schema.names:
                self.schema = self.schema.append(field)
        groups = [group for fragment in self._fragments for group in fragment.row_groups]
        self.rows, self.size = sum(group.num_rows for group in groups), sum(map(_size, groups))

    def read(self, names: list[str], rows: int | None = None) -> Any:
        """Return these columns of the first rows, or of all."""
        import pyarrow as pa

        if rows is not None:
            return pa.concat_tables(table for _, table in self.batches(names, slice(0, rows), rows))
        tables = []
        for number in range(len(self._fragments)):
            with self._open(number) as file:
                tables.append(self._completed(file.read(names), names, number, 0))
        return pa.concat_tables(tables)

    def batches(self, names: list[str], rows: slice, size: int) -> Iterator[tuple[int, Any]]:
        """Yield each batch's first row and its table. Arrow's own scanner would read far ahead."""
        first = 0
        for number, fragment in enumerate(self._fragments):
            origin = first
            with self._open(number, buffer_size=1 << 20, pre_buffer=False) as file:
                for group in fragment.row_groups:
                    start, first = first, first + group.num_rows
                    if first <= rows.start:
                        continue
                    for batch in file.iter_batches(size, [group.id], names):
                        begin = max(rows.start, start)
                        if len(kept := batch[begin - start : max(rows.stop - start, 0)]):
                            yield begin, self._completed(kept, names, number, begin - origin)
                        start += len(batch)
                        if start >= rows.stop:
                            return

    def _open(self, number: int, **options: Any) -> Any:
        from pyarrow import parquet

        return parquet.ParquetFile(self._openable[number], **options)

    def _completed(self, stored: Any, names: list[str], number: int, start: int) -> Any:
        """Add the columns that a file does not store to some of its rows, which begin at `start`."""
        import pyarrow as pa
        from pyarrow import dataset

        keys = dataset.get_partition_keys(self._fragments[number].partition_expression)
        columns, present = [], dict(zip(stored.schema.names, stored.columns, strict=True))
        for name in names:
            kind = self.schema.field(name).type
            if name in present:
                column = present[name]
            elif values := self._indexes[number].get(name):
                column = range_column(values[start : start + len(stored)])
            else:
                column = pa.repeat(keys[name], len(stored)) if name in keys else pa.nulls(len(stored), kind)
            columns.append(column if column.type == kind else column.cast(kind))
        table = pa.table(columns, names=names)
        table.validate(full=True)  # This checks that its text is UTF-8.
        return table


def _size(group: Any) -> int:
    """Return about how many bytes a row group takes in memory, where repeated values are not compressed."""
    counts = (group.metadata.column(place).num_values for place in range(group.metadata.num_columns))
    return max(group.total_byte_size, 4 * max(counts, default=0))


def _parts(folder: Path) -> list[str]:
    partitions = next((place for place, name in enumerate(folder.parts[::-1]) if "=" not in name), 0)
    root = (folder, *folder.parents)[partitions]
    roots = [root, root.parent] if root.name == "data" else [root]
    names = [name for name in files_in(folder) if not any(part[0] == "_" for part in name.parts)]
    for place in {*roots, *(folder / parent for name in names for parent in name.parents)}:
        for format, log in _LOGS.items():
            if any(place.glob(log)):
                raise FileError(
                    f"{place} is a {format} table, whose files also hold deleted rows. "
                    "Export its live rows to one Parquet file"
                )
    parts = [folder / name for name in sorted(names, key=natural_order) if is_part(folder / name)]
    if not parts:
        raise FileError("it holds no Parquet files")
    return [part.as_posix() for part in parts]


def is_part(path: Path) -> bool:
    """Tell whether a file is Parquet. Hive and Athena give their files no ending."""
    if path.suffix.lower() in SUFFIXES:
        return True
    if path.suffix or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"PAR1"
