"""Reads single-cell data, as AnnData and 10x Genomics' Cell Ranger write it. The cells are the items."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from uncurse.datasets import Dataset
from uncurse.datasets.dataset import Layout
from uncurse.io.arrays import checked, matrix_market
from uncurse.io.folders import files_in
from uncurse.io.request import Request
from uncurse.io.source import FileError, Source, named

MATRIX = re.compile(r"(.*)matrix\.mtx(\.gz|\.bz2|\.xz|\.zst)?")
_GENES = "Gene Expression"


def values_of(node: Any) -> Any:
    """Return what an HDF5 dataset holds, with its text as strings."""
    return node.asstr("utf-8")[()] if node.dtype.kind in "OS" else node[()]


def annotated(source: Source, request: Request, file: Any) -> Dataset:
    """Read an open .h5ad file."""
    if hasattr(file["obs"], "dtype"):
        raise FileError("anndata wrote it before version 0.7. Read it with anndata, and write it again")
    keys = [name for name in ("X", "raw/X") if name in file]
    keys += [f"{group}/{name}" for group in ("obsm", "layers") for name in file.get(group, [])]
    key = {"raw": "raw/X", None: "X"}.get(source.key) or str(source.key)
    key = f"obsm/{key}" if f"obsm/{key}" in keys else key
    node, names = named({name: file[name] for name in keys}, key), None
    if not key.startswith("obsm/"):
        genes = file["raw/var" if key == "raw/X" else "var"]
        names = _column(genes, genes.attrs["_index"]).tolist()
    if hasattr(node, "dtype"):
        data = node[()]
    elif (encoding := node.attrs.get("encoding-type")) == "dataframe":
        names = list(node.attrs["column-order"])
        data = np.column_stack([_column(node, name) for name in names])
    elif encoding in ("csr_matrix", "csc_matrix"):
        data = _sparse(node, encoding[:3], node.attrs["shape"])
    else:
        raise FileError(f"its {key} is stored as {encoding}, which is not a matrix")
    cells = file["obs"]
    labels = None if request.id == "" else _column(cells, request.id or cells.attrs["_index"])
    target, groups = (_column(cells, each) if each else None for each in (request.target, request.groups))
    return Dataset(
        str(source), data, target=target, labels=labels, layout=Layout(columns=names), groups=groups
    )


def _column(frame: Any, name: str) -> Any:
    node = named(frame, name)
    is_group = not hasattr(node, "dtype")
    if is_group and "mask" in node:
        return np.where(node["mask"][()], None, values_of(node["values"]))
    if is_group:
        categories, codes = _column(node, "categories"), node["codes"]
    elif "categories" in node.attrs:  # anndata 0.7 kept them apart.
        categories, codes = values_of(frame.file[node.attrs["categories"]]), node
    else:
        return values_of(node)
    return np.append(categories.astype(object), [None])[codes[()]]  # The code −1 is a missing value.


def _sparse(group: Any, format: str, shape: Any) -> Any:
    from scipy.sparse import csc_array, csr_array

    parts = tuple(group[part][()] for part in ("data", "indices", "indptr"))
    return checked((csr_array if format == "csr" else csc_array)(parts, tuple(shape))).tocsr()


def cell_ranger_groups(file: Any) -> dict[str, Any]:
    """Return the matrices of an open HDF5 file: one in Cell Ranger 3 and later, and one a genome before."""
    groups = {name: node for name, node in file.items() if isinstance(node, Mapping)}
    return {name: group for name, group in groups.items() if {"barcodes", "indptr", "shape"} <= set(group)}


def cell_ranger_hdf5(source: Source, request: Request, groups: dict[str, Any]) -> Dataset:
    first = next(iter(groups))
    if source.key is None and len(groups) > 1:
        raise FileError(
            f"it holds {len(groups)} genomes. Name one, as in {source}:{first}, of: {', '.join(groups)}"
        )
    group = named(groups, source.key or first)
    fields = (
        ("features/id", "features/name", "features/feature_type")
        if "features" in group
        else ("genes", "gene_names")
    )
    features = list(zip(*(values_of(group[field]) for field in fields), strict=True))
    # Genes by cells in columns are the same arrays as cells by genes in rows.
    matrix = _sparse(group, "csr", group["shape"][()][::-1])
    return _cells(source, request, matrix, list(values_of(group["barcodes"])), features)


def mtx(source: Source, request: Request) -> Dataset:
    """Read a MatrixMarket file. With barcodes and genes beside it, its columns are the items."""
    if source.path.is_dir():
        found = [name for name in files_in(source.path) if MATRIX.fullmatch(name.name)]
        if len(found) != 1:
            raise FileError(f"it holds {len(found)} matrices. Name one of: {', '.join(map(str, found))}")
        return _beside(source, request, Source(source.path / found[0]))
    return _beside(source, request, source)


def _beside(source: Source, request: Request, file: Source) -> Dataset:
    plain, prefix = matrix_market(file, request), MATRIX.fullmatch(file.path.name)
    barcodes, features = (
        prefix and _list(file.path.parent, [prefix[1] + name for name in names])
        for names in (["barcodes"], ["features", "genes"])
    )
    if (
        not barcodes
        and not features
        and not re.search(rb"%metadata_json:.*(cell|space)ranger", file.content[:999], re.I)
    ):
        return plain
    if not barcodes or not features:
        lacking = "features.tsv" if barcodes else "barcodes.tsv"
        raise FileError(f"it is a 10x Genomics matrix, but the {lacking} that belongs beside it is missing")
    matrix = plain.data if plain.shape != (len(features), len(barcodes)) else plain.data.T
    matrix = matrix.tocsr() if hasattr(matrix, "tocsr") else matrix
    return _cells(source, request, matrix, [row[0] for row in barcodes], features)


def _list(folder: Path, stems: list[str]) -> list[list[str]]:
    for path in (folder / f"{stem}.tsv{end}" for stem in stems for end in ("", ".gz", ".bz2", ".xz", ".zst")):
        if path.is_file():
            return [line.split("\t") for line in Source(path).text().splitlines() if line]
    return []


def _cells(
    source: Source, request: Request, matrix: Any, barcodes: list[str], features: list[Any]
) -> Dataset:
    """Each feature is its id, and perhaps its symbol and its type. Only genes are kept, as in scanpy."""
    if matrix.shape != (len(barcodes), len(features)):
        raise FileError(
            f"it has {len(barcodes):,} barcodes and {len(features):,} features, "
            f"but its matrix is {matrix.shape[0]:,}×{matrix.shape[1]:,}"
        )
    notes = [f"{source}: comparing {len(barcodes):,} cells, named by barcode."]
    genes = [place for place, feature in enumerate(features) if _GENES in feature[2:3]]
    if 0 < len(genes) < len(features):
        notes[0] += f" Left out {len(features) - len(genes):,} features that are not {_GENES}."
        matrix, features = matrix[:, genes], [features[place] for place in genes]
    symbols = [feature[:2][-1] for feature in features]
    counts = Counter(symbols)  # Genes that share a symbol go by their ids, which do not depend on the order.
    names = [
        symbol if counts[symbol] == 1 else each[0] for symbol, each in zip(symbols, features, strict=True)
    ]
    labels = None if request.id == "" else np.array(barcodes, object)
    return Dataset(str(source), matrix, labels=labels, layout=Layout(columns=names), notes=notes)
