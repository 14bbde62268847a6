"""Reads Parquet: whole, or batch by batch where it is large or only a part is wanted."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from uncurse import _scratch
from uncurse.datasets import Dataset
from uncurse.io.request import Request
from uncurse.io.source import FileError, Source
from uncurse.io.tables.columns import Column
from uncurse.io.tables.meaning import Cells, interpret, note
from uncurse.io.tables.roles import assign

_ROWS_AT_ONCE = 1 << 14


def parquet(source: Source, request: Request) -> Dataset:
    """One file, or a folder of them."""
    import pyarrow as pa
    from pyarrow import dataset, parquet

    try:
        if source.path.is_dir() or source.is_plain_file:
            files = dataset.dataset(source.path.resolve(), format="parquet", partitioning="hive")
            groups = [group for file in files.get_fragments() for group in file.row_groups]
            # Repeated values take next to nothing in the file, so count them too.
            size = sum(
                max(
                    group.total_byte_size,
                    *(
                        4 * group.metadata.column(each).num_values
                        for each in range(group.metadata.num_columns)
                    ),
                )
                for group in groups
            )
            if (rows := sum(group.num_rows for group in groups)) and (
                request.part or _scratch.is_large(size)
            ):
                return _streamed(str(source), files, request.rows(rows), request)
            table = files.to_table()
        else:
            table = parquet.read_table(source.file())
        table.validate(full=True)  # that its text is UTF-8
        cells = Cells(table.columns, table.column_names)
    except _scratch.NoRoomError:
        raise
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise FileError(f"it is not a whole Parquet file ({error})") from None
    return request.part_of(interpret(str(source), cells, request))


def _streamed(name: str, files: Any, rows: slice, request: Request) -> Dataset:
    """The first batch of all decides what the columns are for."""
    _, head = next(_batches(files, slice(0, _ROWS_AT_ONCE), files.schema.names))
    columns = [Column(*each, None) for each in zip(head.column_names, head.columns, strict=True)]
    roles = assign(columns, request, has_header=True)
    features = [column.name for column in roles.features]
    settled = replace(request, columns=features, id=roles.id.name if roles.id else "")
    needed = list(dict.fromkeys([*features, *(each.name for each in (roles.id, roles.target) if each)]))

    def meaning(first: int, table: Any) -> Dataset:
        return interpret(
            name, Cells(table.columns, table.column_names, locate=lambda row: f"row {first + row}"), settled
        )

    model, count = meaning(0, head.select(needed)), rows.stop - rows.start
    is_matrix = isinstance(model.data, np.ndarray)
    data: Any = _scratch.empty((count, *model.shape[1:]), model.data.dtype) if is_matrix else []
    filled, labels, targets = 0, [np.empty(0, np.int64)], []
    for first, table in _batches(files, rows, needed):
        if not len(piece := meaning(first, table)):
            continue
        if is_matrix and piece.shape[1:] != model.shape[1:]:
            raise FileError(f"row {first} has {piece.shape[1]} values, but the first has {model.shape[1]}")
        if is_matrix and piece.data.dtype != data.dtype:
            raise FileError(f"a vector in rows {first} to {first + len(table) - 1} lacks a value")
        data[filled : filled + len(piece)] = piece.data
        filled += len(piece)
        names = np.arange(len(piece)) if piece.labels is None else piece.labels
        labels.append(names if roles.id else first + names)
        targets.append(piece.target)
    has_target = targets and all(each is not None for each in targets)
    return replace(
        model,
        data=_scratch.sealed(data[:filled]) if is_matrix else data,
        labels=np.concatenate(labels)
        if roles.id or filled < count or (request.part and request.drop_missing)
        else None,
        target=np.concatenate(targets) if has_target else None,  # type: ignore[arg-type]
        notes=[note(name, columns, roles, count - filled)],
    )


def _batches(files: Any, rows: slice, names: list[str]) -> Iterator[tuple[int, Any]]:
    """Each one's first row, and its table. Arrow's own scanner would read far ahead."""
    import pyarrow as pa
    from pyarrow import dataset, parquet

    first = 0
    for fragment in files.get_fragments():
        keys = dataset.get_partition_keys(fragment.partition_expression)
        with parquet.ParquetFile(fragment.path, buffer_size=1 << 20, pre_buffer=False) as file:
            stored = [name for name in names if name not in keys]
            for name in set(stored) - set(file.schema_arrow.names):
                raise FileError(f"{fragment.path} has no column {name!r}")
            for group in fragment.row_groups:
                start, first = first, first + group.num_rows
                if first <= rows.start:
                    continue
                for batch in file.iter_batches(_ROWS_AT_ONCE, [group.id], stored):
                    if start >= rows.stop:
                        return
                    skipped = max(rows.start - start, 0)
                    if len(kept := batch[skipped : rows.stop - start]):
                        cells = {
                            name: (pa.repeat(keys[name], len(kept)) if name in keys else kept[name]).cast(
                                files.schema.field(name).type
                            )
                            for name in names
                        }
                        yield start + skipped, pa.table(cells)
                    start += len(batch)
