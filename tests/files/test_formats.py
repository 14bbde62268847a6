"""Every format, and the files that hold several arrays."""

import bz2
import gzip
import json
import lzma
import struct
import sys

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet
from safetensors.numpy import save_file
from scipy import io, sparse

import uncurse
from uncurse import read

ROWS = np.arange(12, dtype=np.float32).reshape(4, 3) * 3 % 7


def _vecs(rows):
    return b"".join(struct.pack("<i", len(row)) + row.tobytes() for row in rows)


def _save_hdf5(name):
    with h5py.File(name, "w") as archive:
        archive.update(train=ROWS, test=ROWS[:1] + 1, neighbors=np.zeros((1, 3)))
        archive.attrs["distance"] = "angular"


SAVERS = {
    "a.npy": lambda name: np.save(name, ROWS),
    "a.npz": lambda name: np.savez(name, images=ROWS, labels=np.arange(4)),
    "sparse.npz": lambda name: sparse.save_npz(name, sparse.csc_array(ROWS)),
    "a.mtx": lambda name: io.mmwrite(name, sparse.coo_array(ROWS)),
    "a.txt": lambda name: np.savetxt(name, ROWS),
    "a.tsv": lambda name: pd.DataFrame(ROWS).to_csv(name, sep="\t"),
    "a.parquet": lambda name: pd.DataFrame(ROWS, list("pqrs"), list("xyz")).to_parquet(name),
    "list.parquet": lambda name: parquet.write_table(
        pa.table({"year": [1, 5, 2, 9], "embedding": list(ROWS)}), name
    ),
    "a.jsonl": lambda name: pd.DataFrame({"id": list("pqrs"), "vector": ROWS.tolist()}).to_json(
        name, orient="records", lines=True
    ),
    "bare.jsonl": "\n".join(map(json.dumps, ROWS.tolist())).encode(),
    "a.fvecs": _vecs(ROWS),
    "a.ivecs": _vecs(ROWS.astype("<i4")),
    "a.bvecs": _vecs(ROWS.astype("u1")),
    "train-idx2-ubyte": struct.pack(">HBBii", 0, 8, 2, 4, 3) + ROWS.astype("u1").tobytes(),
    "a.hdf5": _save_hdf5,
    "a.fbin": struct.pack("<2I", 4, 3) + ROWS.tobytes(),
    "a.u8bin": struct.pack("<2I", 4, 3) + ROWS.astype("u1").tobytes(),
    "a.i8bin": struct.pack("<2I", 4, 3) + ROWS.astype("i1").tobytes(),
    "a.safetensors": lambda name: save_file({"weight": ROWS, "bias": ROWS[0]}, name),
    "a.json": lambda name: pd.DataFrame(ROWS, columns=list("xyz")).to_json(name),
    "a.xlsx": lambda name: pd.DataFrame(ROWS, columns=list("xyz")).to_excel(name),
    "a.feather": lambda name: pd.DataFrame(ROWS, columns=list("xyz")).to_feather(name),
}


@pytest.mark.parametrize("name", SAVERS)
def test_every_format_whole_compressed_and_cut(file, tmp_path, name):
    SAVERS[name](name) if callable(SAVERS[name]) else file(SAVERS[name], name)
    content = (tmp_path / name).read_bytes()
    packers = {
        ".gz": gzip.compress,
        ".bz2": bz2.compress,
        ".XZ": lzma.compress,
        ".zst": lambda raw: pa.compress(raw, "zstd", True),
    }
    for path in (name, *(file(pack(content), name + suffix) for suffix, pack in packers.items())):
        data = read(path).data
        np.testing.assert_array_equal(data.toarray() if sparse.issparse(data) else data, ROWS)
    with pytest.raises(ValueError, match=r"not a whole \.gz"):
        read(file(gzip.compress(content)[:-9], name + ".gz"))
    with pytest.raises(ValueError, match="Cannot read"):
        read(file(content[:-30] if name == "a.txt" else content[:-6], name))


def test_archives_name_their_parts(file):
    _save_hdf5("a.hdf5")
    items = read("a.hdf5")
    assert repr(uncurse.Index(items)).endswith("cosine)")
    assert (
        read("a.hdf5", like=items).data.tolist()
        == read("a.hdf5:test").data.tolist()
        == (ROWS[:1] + 1).tolist()
    )
    np.savez("two.npz", one=ROWS, other=ROWS, kind=list("abab"))
    assert read("two.npz:other", target="kind").target.tolist() == list("abab")
    with pytest.raises(ValueError, match=r"2 matrices. Name one, as in two.npz:one"):
        read("two.npz")


def test_nothing_is_unpickled(file):
    np.savez("a.npz", rows=np.array([{}, {}]))
    for name in ("a.npz", file(b"\x80\x04K\x01.", "b.npz")):
        with pytest.raises(ValueError, match=r"not a whole .npz"):
            read(name)


def test_objects_beside_an_array_are_left_alone(file):
    np.savez("a.npz", emb=ROWS, meta=np.array([{}] * 4))
    assert read("a.npz:emb").data.tolist() == read("a.npz").data.tolist() == ROWS.tolist()
    with pytest.raises(ValueError, match="Object arrays"):
        read("a.npz:emb", id="meta")


def _declaring(distance):
    _save_hdf5("a.hdf5")
    with h5py.File("a.hdf5", "a") as archive:
        archive.attrs["distance"] = distance
    return "a.hdf5"


@pytest.mark.parametrize(
    ("declared", "metric"),
    [
        ("ip", "dot"),
        ("Cosine", "cosine"),
        ("normalized", "cosine"),
        ("l1", "manhattan"),
        (np.bytes_(b"angular"), "cosine"),
        (np.array([b"dot"]), "dot"),
    ],
)
def test_a_declared_metric_is_kept(file, declared, metric):
    assert read(_declaring(declared)).metric == metric


def test_an_unknown_metric_must_be_overridden(run):
    name = _declaring("wasserstein")
    assert "declares the distance 'wasserstein', which is unknown. Give --metric" in run(f"knn {name}").stderr
    assert run(f"knn {name} {name} --metric cosine").exit_code == 0


@pytest.mark.parametrize("orient", ["records", "split", "table", "columns", "index"])
def test_pandas_json(file, orient):
    frame = pd.DataFrame(ROWS, pd.Index(list("pqrs"), name="who"), list("xyz"))
    frame.to_json("a.json", orient=orient)
    format = {"columns": "json-columns", "index": "json-rows"}.get(orient)
    table = read("a.json", format=format)
    assert (table.data.tolist(), table.columns) == (ROWS.tolist(), list("xyz"))
    assert orient == "records" or table.labels.tolist() == list("pqrs")


def test_the_keys_of_a_json_object_are_not_guessed(file):
    name = file('{"cat": [1, 2, 3], "dog": [4, 5, 6]}', "a.json")
    with pytest.raises(ValueError, match="--format json-columns or --format json-rows"):
        read(name)
    assert read(name, format="json-rows").labels.tolist() == ["cat", "dog"]
    assert read(name, format="json-columns").shape == read(name, columns=["cat", "dog"]).shape == (3, 2)


@pytest.mark.parametrize(
    "content",
    [
        '{"ids": ["a", "b"], "embeddings": [[1, 2], [3, 4]]}',
        '{"object": "list", "data": [{"index": 0, "embedding": [1, 2]}, {"index": 1, "embedding": [3, 4]}]}',
        '{"x": 1, "y": 2}\n{"x": 3, "y": 4}\n',
        "[[1, 2],\n [3, 4]]",
    ],
)
def test_other_json(file, content):
    assert read(file(content, "a.json")).data.tolist() == [[1, 2], [3, 4]]


def test_a_workbook(file):
    frame = pd.DataFrame({"id": ["007", "010"], "x": [0.1, 2], "y": ["3.5", 4], "ok": [True, False]})
    with pd.ExcelWriter("a.xlsx", engine="openpyxl") as book:
        frame.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
        book.sheets["Data"]["A1"] = "A survey, 2024"
        frame.assign(x=[1, None]).to_excel(book, sheet_name="Draft", index=False)
    table = read("a.xlsx:Data")
    assert (table.data.tolist(), table.labels.tolist()) == ([[0.1, 3.5, 1], [2, 4, 0]], ["007", "010"])
    with pytest.raises(ValueError, match=r"2 sheets. Name one, as in a.xlsx:Data"):
        read("a.xlsx")
    with pytest.raises(ValueError, match=r"row 1 \(line 3\), column 'x' has no value"):
        read("a.xlsx:Draft")


def test_bfloat16(file):
    header = json.dumps({"w": {"dtype": "BF16", "shape": [4, 3], "data_offsets": [0, 24]}}).encode()
    content = struct.pack("<Q", len(header)) + header + (ROWS.view("<u4") >> 16).astype("<u2").tobytes()
    assert read(file(content, "a.safetensors")).data.tolist() == ROWS.tolist()


@pytest.mark.parametrize(
    ("name", "library"), [("a.xlsx", "openpyxl"), ("a.safetensors", "safetensors"), ("a.h5", "h5py")]
)
def test_a_missing_library_is_named(file, monkeypatch, name, library):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ValueError, match=f"needs {library}. Install it"):
        read(file("x", name))
