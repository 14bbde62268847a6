"""`read`: the items that a file, a folder or an example's name stands for."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from uncurse import datasets
from uncurse._mapped import detached
from uncurse.datasets import Dataset
from uncurse.io import archives, arrays, images, lines, parquet_files, single_cell
from uncurse.io.arrow_files import arrow
from uncurse.io.excel import xlsx
from uncurse.io.folders import files_in
from uncurse.io.hashes import packed
from uncurse.io.json_files import json_document, json_lines
from uncurse.io.matching import matched
from uncurse.io.request import Request
from uncurse.io.scaling import standardized
from uncurse.io.source import FileError, Source
from uncurse.io.tables.parquet import parquet
from uncurse.io.word_vectors import word_vectors

_EXAMPLE = "example:"
# A format's reader, and the ends of its files' names.
FORMATS: dict[str, tuple[Callable[[Source, Request], Dataset], tuple[str, ...]]] = {
    "csv": (lines.table, (".csv", ".tsv", ".tab")),
    "xlsx": (xlsx, (".xlsx", ".xlsm")),
    "parquet": (parquet, parquet_files.SUFFIXES),
    "arrow": (arrow, (".arrow", ".arrows", ".feather", ".ipc")),
    "jsonl": (json_lines, (".jsonl", ".ndjson")),
    "json": (json_document, (".json",)),
    **{f"json-{keys}": (partial(json_document, keys=keys), ()) for keys in ("columns", "rows")},
    "npy": (arrays.npy, (".npy",)),
    "npz": (archives.npz, (".npz",)),
    "safetensors": (archives.safetensors, (".safetensors",)),
    **{kind: (partial(arrays.vecs, kind), (f".{kind}",)) for kind in ("fvecs", "bvecs", "ivecs")},
    **{kind: (partial(arrays.big_ann, kind), (f".{kind}",)) for kind in arrays.BINS},
    "idx": (arrays.idx, (".idx", "-ubyte")),
    "hdf5": (archives.hdf5, (".hdf5", ".h5", ".h5ad")),
    "mtx": (single_cell.mtx, (".mtx",)),
    "fasta": (lines.fasta, (".fasta", ".fa", ".fas", ".fna", ".faa", ".ffn", ".fsa")),
    "fastq": (lines.fastq, (".fastq", ".fq")),
    "word2vec": (word_vectors, ()),
    "text": (lines.text, (".txt", ".dat", ".vec", ".w2v", ".emb")),
    "lines": (lines.lines, ()),
    "images": (images.images, images.SUFFIXES),
}
_SIGNATURES = {
    b"\x93NUMPY": "npy",
    b"PAR1": "parquet",
    b"ARROW1": "arrow",
    b"%%Matrix": "mtx",
    b'{"': "jsonl",
    b"[{": "json",
}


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
    base: int | None = None,
    decimal: str | None = None,
    metric: str | None = None,
    mixed: bool = False,
    groups: str | None = None,
) -> Dataset:
    """Read items, and their `labels` and `target` if the file has them, for `Index` and the measures.

    Args:
        path: A file, perhaps compressed; `file:name` for one array or sheet; a folder of images, of Parquet
            files or from Cell Ranger; "-" for standard input; or `example:NAME`.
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
        base: 10 or 16, for hashes in text that could be either.
        decimal: The decimal mark, "." or ",", for numbers such as 1,200 that could have either.
        metric: The metric of the result, instead of any that the file declares.
        mixed: Take a table as it is, with its columns of text and its missing cells, for `treat`. The metric
            "gower" implies it.
        groups: A column that says which rows belong together, such as a batch, for `exclude_same`.

    Returns:
        A `Dataset`. Its `notes` say what reading decided.

    Raises:
        ValueError: The file is damaged, or has more than one plausible reading, or needs a library that is
            not installed. The message names the place, and the option that settles it.
        OSError: The file can't be opened.

    Example:
        >>> read("example:digits").shape
        (1797, 64)
    """
    if part is not None and not 0 <= part[0] < part[1]:
        raise ValueError(f"part must be (i, n) with 0 ≤ i < n, not {part}.")
    if base not in (None, 10, 16):
        raise ValueError(f"base must be 10 or 16, not {base!r}.")
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal must be '.' or ',', not {decimal!r}.")
    name, layout = os.fspath(path), None if like is None else like.layout
    bits = bits or base is not None or (layout is not None and layout.is_packed)
    text = True if bits else layout.is_text if text is None and layout is not None else text
    wanted = [columns] if isinstance(columns, str) else None if columns is None else list(map(str, columns))
    if metric is None and getattr(like, "_metric", getattr(like, "metric", None)) == "dtw":
        metric = "dtw"  # under which series may differ in length
    mixed = mixed or metric == "gower"
    request = Request(
        wanted, id, target, drop_missing, text, layout, part, bits, base, decimal, metric, mixed, groups
    )
    source = Source.named(name)
    try:
        if name.startswith(_EXAMPLE):
            dataset = datasets.load(name.removeprefix(_EXAMPLE))
        elif (reader := _reader(source, format)) is parquet and not standardize and not bits:
            # Only Parquet can read no more than its part. Scales and a base are those of all the rows.
            dataset, request = reader(source, request), replace(request, part=None)
        else:
            dataset = reader(source, replace(request, part=None))
        _refuse_ignored(name, dataset, request)
        is_text = isinstance(dataset.data, list) and any(isinstance(item, str) for item in dataset.data[:1])
        dataset = replace(
            dataset, layout=dataset.layout._replace(is_text=is_text), metric=metric or dataset.metric
        )
        if layout is not None:
            dataset = matched(dataset, layout)
        elif standardize:
            dataset = standardized(dataset, None)
        dataset = request.part_of(packed(dataset, request) if bits else dataset)
        return replace(dataset, data=detached(dataset.data))
    except FileError as error:
        raise FileError(f"Cannot read {source}: {error}.") from None


def _refuse_ignored(name: str, dataset: Dataset, request: Request) -> None:
    ignored = {
        "columns": request.columns and not dataset.layout.is_table,
        "id": request.id and dataset.labels is None,
        "target": request.target and dataset.target is None and len(dataset),
        "groups": request.groups and dataset.groups is None and len(dataset),
    }
    for what, is_ignored in ignored.items():
        if is_ignored and request.like is None:
            raise ValueError(f"Cannot choose the {what} of {name}: it has no named columns.")


def _reader(source: Source, format: str | None) -> Callable[[Source, Request], Dataset]:
    if format is not None and format not in FORMATS:
        raise ValueError(f"Unknown format {format!r}. Choose from: {', '.join(FORMATS)}.")
    if source.path.is_dir():
        return FORMATS[format if format in ("parquet", "mtx", "images") else _format_of_folder(source)][0]
    if source.is_empty:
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


def _format_of_folder(source: Source) -> str:
    names = files_in(source.path)
    if any(single_cell.MATRIX.fullmatch(name.name) for name in names):
        return "mtx"
    return "parquet" if any(parquet_files.is_part(source.path / name) for name in names) else "images"
