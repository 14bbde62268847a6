"""`read`: the items that a file, a folder or an example's name stands for."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from uncurse import datasets
from uncurse.datasets import Dataset
from uncurse.io import archives, arrays, images, lines
from uncurse.io.request import Request
from uncurse.io.scaling import standardized
from uncurse.io.source import FileError, Source
from uncurse.io.tables.delimited import delimited
from uncurse.io.tables.json_lines import json_lines
from uncurse.io.tables.parquet import parquet
from uncurse.spaces.packing import Bits

_EXAMPLE = "example:"
# A format's reader, and the ends of its files' names.
FORMATS: dict[str, tuple[Callable[[Source, Request], Dataset], tuple[str, ...]]] = {
    "csv": (delimited, (".csv", ".tsv", ".tab")),
    "parquet": (parquet, (".parquet", ".pq")),
    "jsonl": (json_lines, (".jsonl", ".ndjson")),
    "npy": (arrays.npy, (".npy",)),
    "npz": (archives.npz, (".npz",)),
    **{kind: (partial(arrays.vecs, kind), (f".{kind}",)) for kind in ("fvecs", "bvecs", "ivecs")},
    "idx": (arrays.idx, (".idx", "-ubyte")),
    "hdf5": (archives.hdf5, (".hdf5", ".h5", ".h5ad")),
    "mtx": (arrays.matrix_market, (".mtx",)),
    "fasta": (lines.fasta, (".fasta", ".fa", ".fna", ".faa")),
    "text": (lines.text, (".txt", ".dat", ".vec")),
    "lines": (lines.lines, ()),
    "images": (images.images, images.SUFFIXES),
}
_SIGNATURES = {b"\x93NUMPY": "npy", b"PAR1": "parquet", b"%%Matrix": "mtx", b'{"': "jsonl"}


def read(
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    columns: str | Sequence[str] | None = None,
    id: str | None = None,
    target: str | None = None,
    standardize: bool = False,
    drop_missing: bool = False,
    text: bool | None = None,
    like: Any = None,
    bits: bool = False,
    part: tuple[int, int] | None = None,
) -> Dataset:
    """Read items, and their `labels` and `target` if the file has them, for `Index` and the measures.

    Args:
        path: A file, perhaps compressed; `file:array` in an archive; a folder of images or of Parquet files;
            "-" for standard input; or `example:NAME`.
        format: By default the name's ending tells it.
        columns: Those to compare, as names or "first:last". By default the list column, or else the numeric
            ones that are no id or target, or else the one of text. Without a header they are "0", "1", ….
        id: The column that names the rows; "" for none.
        target: The column to be predicted; "" for none.
        standardize: Shift and scale each column to mean 0 and deviation 1.
        drop_missing: Leave out rows with a missing value, rather than refuse them.
        text: Whether to take strings rather than numbers, where the file could give either.
        like: The data or the index that these are queries for. They get its columns, matched by name, its
            standardisation and its size of image.
        bits: The items are packed bits, as `Bits` takes them.
        part: (i, n) gives only the i-th, from 0, of n consecutive parts of the rows.
    """
    if part is not None and not 0 <= part[0] < part[1]:
        raise ValueError(f"part must be (i, n) with 0 ≤ i < n, not {part}.")
    name, layout = os.fspath(path), None if like is None else like.layout
    bits = bits or (layout is not None and layout.is_packed)
    text = True if bits else layout.is_text if text is None and layout is not None else text
    wanted = [columns] if isinstance(columns, str) else None if columns is None else list(map(str, columns))
    request = Request(wanted, id, target, drop_missing, text, layout, part)
    if name.startswith(_EXAMPLE):
        dataset = datasets.load(name.removeprefix(_EXAMPLE))
    else:
        source = Source.named(name)
        try:
            reader = _reader(source, format)
            if reader is parquet and not standardize:  # it reads no more than its part
                dataset, request = reader(source, request), replace(request, part=None)
            else:
                dataset = reader(source, replace(request, part=None))
        except FileError as error:
            raise FileError(f"Cannot read {source}: {error}.") from None
    honoured = {
        "columns": dataset.layout.is_table,
        "id": dataset.labels is not None,
        "target": dataset.target is not None,
    }
    for what, given in zip(honoured, (wanted, id, target), strict=True):
        if given and layout is None and not honoured[what]:
            raise FileError(f"Cannot choose the {what} of {name}: it has no named columns.")
    is_text = isinstance(dataset.data, list) and any(isinstance(item, str) for item in dataset.data[:1])
    dataset = replace(dataset, layout=dataset.layout._replace(is_text=is_text))
    if layout is not None:
        if (
            dataset.layout.is_table and dataset.layout.columns and layout.columns
        ):  # matched, whatever their case
            dataset = replace(dataset, layout=dataset.layout._replace(columns=layout.columns))
        dataset = dataset if layout.scales is None else standardized(dataset, layout)
    elif standardize:
        dataset = standardized(dataset, None)
    if bits:
        dataset = replace(dataset, data=Bits(dataset.data), layout=dataset.layout._replace(is_packed=True))
    return request.part_of(dataset)


def _reader(source: Source, format: str | None) -> Callable[[Source, Request], Dataset]:
    if format is not None and format not in FORMATS:
        raise ValueError(f"Unknown format {format!r}. Choose from: {', '.join(FORMATS)}.")
    if source.path.is_dir():
        return parquet if any(source.path.rglob("*.parquet")) else images.images
    if not len(source.content):
        raise FileError("the file is empty")
    format = format or next(
        (kind for kind, (_, endings) in FORMATS.items() if source.name.endswith(endings)), None
    )
    if format is None and (
        not source.path.is_file() or not re.search(r"\.\w+$", source.name)
    ):  # a pipe has no name
        format = next(
            (kind for start, kind in _SIGNATURES.items() if source.content[: len(start)] == start), "text"
        )
    if format is None:
        raise FileError(
            f"its name does not tell its format. Export it as CSV, or give --format: {', '.join(FORMATS)}"
        )
    return FORMATS[format][0]
