"""Reads Parquet batch by batch, into a temporary file if it is large."""

from dataclasses import replace
from typing import Any

import numpy as np

from uncurse import _scratch
from uncurse.datasets import Dataset
from uncurse.io.parquet_files import ParquetFiles
from uncurse.io.request import Request
from uncurse.io.source import FileError
from uncurse.io.tables.columns import DECIDING_ROWS, EMPTY, Column
from uncurse.io.tables.meaning import Cells, extract, note
from uncurse.io.tables.roles import Roles, assign


def streamed(name: str, files: ParquetFiles, request: Request, rows_at_once: int) -> Dataset:
    """Read the requested part. The same rows decide the roles as if the file were read whole."""
    head, rows = files.read(files.schema.names, DECIDING_ROWS), request.rows(files.rows)
    columns = [Column(*each, None) for each in zip(head.column_names, head.columns, strict=True)]
    columns = [
        Column(each.name, files.read([each.name])[0], None) if each.kind == EMPTY else each
        for each in columns
    ]
    roles = assign(columns, request, has_header=True, index=files.index_names)
    by_role = roles.features, roles.ids, [roles.target], [roles.groups]
    needed = list({each.name: None for group in by_role for each in group if each})

    def items(first: int, table: Any) -> Dataset:
        features, ids, *lone = (
            [Column(each.name, table[each.name], None, each.kind) for each in group if each]
            for group in by_role
        )
        cells = Cells([], [], locate=lambda row: f"row {first + row}")
        target, groups = (next(iter(each), None) for each in lone)
        return extract(name, Roles(features, ids, target, groups), cells, request)

    model, count = items(0, head[:rows_at_once]), rows.stop - rows.start
    is_matrix, data, filled = isinstance(model.data, np.ndarray), model.data[:0], 0
    labels, targets, groups = [], [], []
    for first, table in files.batches(needed, rows, rows_at_once):
        if not len(piece := items(first, table)):
            continue
        model = model if len(model) else piece
        if is_matrix and piece.shape[1:] != model.shape[1:]:
            raise FileError(f"row {first} has {piece.shape[1]} values, but the first has {model.shape[1]}")
        if is_matrix and piece.data.dtype != model.data.dtype:
            raise FileError(f"rows {first} to {first + len(table) - 1} lack a value, or hold too large a one")
        if is_matrix and not filled:
            data = _scratch.empty((count, *model.shape[1:]), model.data.dtype)
        data[filled : filled + len(piece)] = piece.data
        filled += len(piece)
        names = np.arange(len(piece)) if piece.labels is None else piece.labels
        labels.append(names if roles.ids else first + names)
        targets.append(piece.target)
        groups.append(piece.groups)
    has_labels = roles.ids or filled < count or (request.part and request.drop_missing)
    has_target = targets and all(each is not None for each in targets)
    no_labels = np.arange(0) if model.labels is None else model.labels[:0]
    return replace(
        model,
        data=_scratch.sealed(data[:filled]) if is_matrix else data,
        labels=np.concatenate(labels or [no_labels]) if has_labels else None,
        target=np.concatenate(targets) if has_target else None,  # type: ignore[arg-type]
        groups=np.concatenate(groups) if roles.groups and groups else None,  # type: ignore[arg-type]
        notes=[note(name, columns, roles, count - filled, request)],
    )
