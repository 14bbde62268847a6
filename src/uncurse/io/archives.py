"""Readers of files that hold several arrays: .npz, and HDF5 as ann-benchmarks and AnnData lay it out."""

import math
import zipfile
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np

from uncurse.datasets import Dataset
from uncurse.datasets.dataset import Layout
from uncurse.io.request import Request
from uncurse.io.source import FileError, Source

_METRICS = {"angular": "cosine", "euclidean": "euclidean", "hamming": "hamming", "jaccard": "jaccard"}


def npz(source: Source, request: Request) -> Dataset:
    from scipy.sparse import load_npz

    try:
        if not zipfile.is_zipfile(source.file()):  # NumPy would take it for a pickle
            raise zipfile.BadZipFile("it is no zip archive")
        with np.load(source.file(), allow_pickle=False) as archive:
            if {"format", "shape", "data"} <= set(archive):
                return Dataset(str(source), _checked(load_npz(source.file()).tocsr()))
            return _choose(source, request, {name: archive[name] for name in archive}, {})
    except FileError:
        raise
    except (ValueError, EOFError, KeyError, OSError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise FileError(f"it is not a whole .npz archive of numbers ({error})") from None


def hdf5(source: Source, request: Request) -> Dataset:
    try:
        import h5py
    except ImportError:
        raise FileError("reading HDF5 needs h5py. Install it: pip install h5py") from None
    try:
        with h5py.File(source.file(), "r") as file:
            if "obs" in file and "var" in file:
                return _annotated(source, request, file)
            arrays: dict[str, Any] = {}
            file.visititems(
                lambda name, node: arrays.update({str(name): node} if isinstance(node, h5py.Dataset) else {})
            )
            if file.attrs.get("type") == "sparse":  # sets, end to end
                for name in ("train", "test"):
                    arrays[name] = [
                        set(row.tolist())
                        for row in np.split(file[name][:], file[f"size_{name}"][:].cumsum()[:-1])
                    ]
            return _choose(source, request, arrays, file.attrs)
    except (OSError, KeyError, RuntimeError) as error:
        raise FileError(f"it is not a whole HDF5 file of a known layout ({error})") from None


def _values(node: Any) -> Any:
    if isinstance(node, list | np.ndarray):
        return node
    return node.asstr()[()] if node.dtype.kind in "OS" else node[()]


def _named(arrays: Mapping[str, Any], name: str) -> Any:
    if name not in arrays:
        raise FileError(f"it has nothing named {name!r}. Choose from: {', '.join(arrays)}")
    return arrays[name]


def _choose(
    source: Source, request: Request, arrays: Mapping[str, Any], attributes: Mapping[str, Any]
) -> Dataset:
    name = source.key
    if name is None and {"train", "test"} <= set(arrays):
        name = "train" if request.like is None else "test"
    if name is None:
        matrices = [name for name, array in arrays.items() if math.prod(array.shape[1:]) > 1] or list(arrays)
        if len(matrices) != 1:
            raise FileError(
                f"it holds {len(matrices)} matrices. Name one, "
                f"as in {source}:{next(iter(matrices), 'NAME')}, of: {', '.join(matrices)}"
            )
        (name,) = matrices
    labels, target = (_values(_named(arrays, key)) if key else None for key in (request.id, request.target))
    notes = [f"Using the array {name} of {source}."] if len(arrays) > 1 and source.key is None else []
    metric = _METRICS.get(str(attributes.get("distance")))
    return Dataset(
        str(source), _values(_named(arrays, name)), target=target, labels=labels, metric=metric, notes=notes
    )


def _annotated(source: Source, request: Request, file: Any) -> Dataset:
    from scipy.sparse import csc_array, csr_array

    key = source.key or "X"
    keys = [name for name in ("X", "raw/X") if name in file] + [
        f"{group}/{name}" for group in ("obsm", "layers") for name in file.get(group, [])
    ]
    node = file[_named(dict(zip(keys, keys, strict=True)), f"obsm/{key}" if f"obsm/{key}" in keys else key)]
    kind = {"csr_matrix": csr_array, "csc_matrix": csc_array}.get(node.attrs.get("encoding-type"))
    if kind is None:
        data = node[()]
    else:
        data = _checked(
            kind(tuple(node[part][()] for part in ("data", "indices", "indptr")), tuple(node.attrs["shape"]))
        ).tocsr()

    def column(frame: Any, name: str) -> Any:
        node = _named(frame, name)
        if not isinstance(node, Mapping):
            return _values(node)
        if "categories" in node:  # the code −1 is a missing value
            return np.append(_values(node["categories"]).astype(object), [None])[node["codes"][()]]
        return np.where(node["mask"][()], None, _values(node["values"]))

    cells, genes = file["obs"], file["var"]
    labels = None if request.id == "" else column(cells, request.id or cells.attrs["_index"])
    names = column(genes, genes.attrs["_index"]).tolist() if key == "X" or key.startswith("layers/") else None
    target = column(cells, request.target) if request.target else None
    return Dataset(str(source), data, target=target, labels=labels, layout=Layout(columns=names))


def _checked(matrix: Any) -> Any:
    try:
        matrix.check_format(full_check=True)
    except ValueError as error:
        raise FileError(f"its sparse matrix is damaged ({error})") from None
    return matrix
