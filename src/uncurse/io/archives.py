"""Readers of files that hold several arrays: .npz, safetensors and HDF5."""

import math
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import replace
from tokenize import TokenError
from typing import Any

import numpy as np

from uncurse.datasets import Dataset
from uncurse.io import single_cell
from uncurse.io.arrays import checked
from uncurse.io.request import Request
from uncurse.io.source import FileError, Source, named, required
from uncurse.spaces.registry import METRICS, canonical

# These are the names that ann-benchmarks and its successors give to metrics. "normalized" rows have length 1.
_METRICS = {"angular": "cosine", "normalized": "cosine", "ip": "dot", "inner_product": "dot", "mips": "dot"}
_TENSOR_TYPES = {"BOOL": "?", "BF16": "<u2"} | {
    f"{kind.upper()}{bits}": f"<{kind}{bits // 8}"
    for kind in "iuf"
    for bits in (8, 16, 32, 64)
    if (kind, bits) != ("f", 8)
}


def npz(source: Source, request: Request) -> Dataset:
    from scipy.sparse import load_npz

    faults = (
        ValueError,
        EOFError,
        KeyError,
        OSError,
        RuntimeError,
        TokenError,
        zipfile.BadZipFile,
        zlib.error,
    )
    try:
        if not zipfile.is_zipfile(source.file()):  # NumPy would take it for a pickle.
            raise zipfile.BadZipFile("it is no zip archive")
        with np.load(source.file(), allow_pickle=False) as archive:
            if {"format", "shape", "data"} <= set(archive) and source.key is None:
                return Dataset(str(source), checked(load_npz(source.file())).tocsr())
            members = [name for name in archive.zip.namelist() if name.endswith(".npy")]
            shapes = {name.removesuffix(".npy"): _shape(archive.zip, name) for name in members}
            return _choose(source, request, shapes, archive.__getitem__)
    except FileError:
        raise
    except faults as error:
        raise FileError(f"it is not a whole .npz archive of numbers ({error})") from None


def _shape(archive: zipfile.ZipFile, name: str) -> tuple[int, ...]:
    """Return an array's shape from its header. Objects are never unpickled, so they count as no matrix."""
    with archive.open(name) as file:
        is_first = np.lib.format.read_magic(file) == (1, 0)
        header = np.lib.format.read_array_header_1_0 if is_first else np.lib.format.read_array_header_2_0
        shape, _, dtype = header(file)
    return shape[:1] if dtype.hasobject else shape


def safetensors(source: Source, request: Request) -> Dataset:
    library = required("safetensors", "reading safetensors")
    try:  # Unlike its loader for NumPy, this takes bfloat16 too.
        tensors = dict(sorted(library.deserialize(source.content[:]), key=lambda pair: pair[0]))
    except library.SafetensorError as error:
        raise FileError(f"it is not a whole safetensors file ({error})") from None

    def load(name: str) -> Any:
        kind, shape = tensors[name]["dtype"], tensors[name]["shape"]
        if kind not in _TENSOR_TYPES:
            raise FileError(f"its tensor {name} is of type {kind}. Save it as float32")
        array = np.frombuffer(tensors[name]["data"], _TENSOR_TYPES[kind]).reshape(shape)
        # A bfloat16 is the upper half of a float32.
        return (array.astype(np.uint32) << 16).view(np.float32) if kind == "BF16" else array

    return _choose(source, request, {name: tensor["shape"] for name, tensor in tensors.items()}, load)


def hdf5(source: Source, request: Request) -> Dataset:
    h5py = required("h5py", "reading HDF5")
    try:
        with h5py.File(source.file(), "r") as file:
            if "obs" in file and "var" in file:
                return single_cell.annotated(source, request, file)
            if groups := single_cell.cell_ranger_groups(file):
                return single_cell.cell_ranger_hdf5(source, request, groups)
            shapes: dict[str, Any] = {}
            file.visititems(
                lambda name, node: shapes.update(
                    {str(name): node.shape or ()} if hasattr(node, "shape") else {}
                )
            )

            def load(name: str) -> Any:
                values = single_cell.values_of(file[name])
                if (
                    _declared(file, "type") == "sparse" and f"size_{name}" in file
                ):  # These are sets, end to end.
                    return [
                        set(row.tolist()) for row in np.split(values, file[f"size_{name}"][:].cumsum()[:-1])
                    ]
                return values

            metric = _metric(_declared(file, "distance") or _declared(file, "metric"), request)
            return replace(_choose(source, request, shapes, load), metric=metric)
    except FileError:
        raise
    except (OSError, KeyError, RuntimeError, ValueError, TypeError, IndexError, AttributeError) as error:
        raise FileError(f"it is not a whole HDF5 file of a known layout ({error})") from None


def _declared(file: Any, attribute: str) -> str:
    """Return an attribute's text. Other languages than Python store it as bytes, or in an array."""
    values = np.ravel(file.attrs.get(attribute, "")).tolist()
    return (
        " ".join(each.decode() if isinstance(each, bytes) else str(each) for each in values).strip().lower()
    )


def _metric(declared: str, request: Request) -> str | None:
    spelled = declared.replace("-", "_").replace(" ", "_")
    if (metric := canonical(_METRICS.get(spelled, spelled))) in METRICS["numbers"]:
        return metric
    if declared and request.metric is None and request.like is None:
        raise FileError(f"it declares the distance {declared!r}, which is unknown. Give --metric")
    return None


def _choose(source: Source, request: Request, shapes: Mapping[str, Any], load: Any) -> Dataset:
    """Load only the items, and the arrays that were named as their id and target."""
    name = source.key
    if name is None and {"train", "test"} <= set(shapes):
        name = "train" if request.like is None else "test"
    if name is None:
        matrices = [name for name, shape in shapes.items() if math.prod(shape[1:]) > 1] or list(shapes)
        if len(matrices) != 1:
            raise FileError(
                f"it holds {len(matrices)} matrices. Name one, "
                f"as in {source}:{next(iter(matrices), 'NAME')}, of: {', '.join(matrices)}"
            )
        (name,) = matrices
    keys = dict(zip(shapes, shapes, strict=True))
    beside = {"labels": request.id, "target": request.target, "groups": request.groups}
    columns: dict[str, Any] = {role: load(named(keys, key)) for role, key in beside.items() if key}
    notes = [f"Using the array {name} of {source}."] if len(shapes) > 1 and source.key is None else []
    return Dataset(str(source), load(named(keys, name)), notes=notes, **columns)
