"""Mangled files: each is read, or refused with a message that names it. Nothing else may happen."""

import io
import json
import os
import re
import struct
import warnings

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import safetensors.numpy
import xxhash
from PIL import Image
from scipy import sparse
from scipy.io import mmwrite

import uncurse

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "60"))
ROWS = np.random.default_rng(0).random((12, 3)).round(2)
FRAME = pd.DataFrame(ROWS, columns=["a", "b", "c"]).assign(id=list("abcdefghijkl"), label=[0, 1] * 6)
TOKENS = [
    *(
        b"",
        b"\0",
        b"\n",
        b"\r",
        b",",
        b";",
        b"\t",
        b" ",
        b'"',
        b"'",
        b"-",
        b".",
        b">",
        b"[",
        b"]",
        b"{",
        b"}",
    ),
    *(b"nan", b"inf", b"1e999", b"null", b"9" * 25, b"0", b"\xff\xff\xff\x7f", b"\xff" * 4, "é٣²−".encode()),
]


def _written(write):
    write(stream := io.BytesIO())
    return stream.getvalue()


def _hdf5(stream):
    with h5py.File(stream, "w") as file:
        file["train"], file["test"], file.attrs["distance"] = ROWS, ROWS[:2], "angular"


def _arrow(stream):
    table = pa.table(FRAME.assign(vector=list(ROWS))[2:])
    with pa.ipc.new_file(stream, table.schema) as writer:
        writer.write(table)


def _cell_ranger(stream):
    matrix = sparse.csc_array(ROWS.T)
    with h5py.File(stream, "w") as file:
        group = file.create_group("genome")
        group.update({part: getattr(matrix, part) for part in ("data", "indices", "indptr", "shape")})
        group.update(barcodes=np.array(FRAME["id"], "S"), genes=np.array(list("abc"), "S"))
        group["gene_names"] = group["genes"]


def _pages(stream):
    page = Image.new("I;16", (4, 3))
    page.save(stream, "TIFF", save_all=True, append_images=[page])


FILES = {
    "comma.csv": FRAME.to_csv(index=False).encode(),
    "semicolon.csv": b"Title\n" + FRAME.to_csv(sep=";", decimal=",").encode(),
    "bare.txt": _written(lambda stream: np.savetxt(stream, ROWS, "%g")),
    "words.txt": "kitten\nsitting\ncafé\n".encode(),
    "words.csv": b'id,word\n1,"a, b"\n2,c\n3,d\n',
    "genes.fasta": b">one x\nACGT\nAC\n>two\nacgt\n",
    "objects.jsonl": FRAME.to_json(orient="records", lines=True).encode(),
    "lists.jsonl": "\n".join(map(json.dumps, ROWS.tolist())).encode(),
    "sets.jsonl": b'{"tags": ["a", "b"]}\n{"tags": ["b"]}\n{"tags": []}\n',
    "table.parquet": FRAME.assign(vector=list(ROWS)).to_parquet(compression=None),
    "rows.npy": _written(lambda stream: np.save(stream, ROWS)),
    "rows.npz": _written(lambda stream: np.savez(stream, rows=ROWS)),
    "sparse.npz": _written(lambda stream: sparse.save_npz(stream, sparse.csc_array(ROWS), False)),
    "rows.fvecs": b"".join(struct.pack("<i3f", 3, *row) for row in ROWS),
    "rows.idx": struct.pack(">4B2I", 0, 0, 8, 2, 4, 3) + bytes(range(12)),
    "rows.mtx": _written(lambda stream: mmwrite(stream, sparse.coo_array(ROWS))),
    "rows.h5": _written(_hdf5),
    "lists.csv": FRAME.assign(vector=list(ROWS)).to_csv(index=False).encode(),
    "sets.csv": b"""id,tags\n1,"['a', 'b']"\n2,['b']\n3,[]\n""",
    "commented.txt": _written(lambda stream: np.savetxt(stream, ROWS, "%g", header="x y z")),
    "words.vec": b"12 3\n" + FRAME.set_index("id")[["a", "b", "c"]].to_csv(sep=" ", header=False).encode(),
    "reads.fastq": b"@one x\nACGT\n+\n@III\n@two\nAC\n+\nII\n",
    **{
        f"{orient}.json": FRAME.to_json(orient=orient).encode()
        for orient in ("records", "columns", "split", "table")
    },
    "table.arrow": _written(_arrow),
    "table.xlsx": _written(FRAME.to_excel),
    "rows.safetensors": safetensors.numpy.save({"rows": ROWS}),
    "rows.fbin": struct.pack("<2I", *ROWS.shape) + ROWS.astype("<f4").tobytes(),
    "cells.h5": _written(_cell_ranger),
    "pages.tif": _written(_pages),
    "image.png": _written(lambda stream: Image.new("RGB", (4, 3)).save(stream, "PNG")),
}


def _mangled(content, rng):
    for _ in range(rng.integers(1, 4)):
        start = rng.integers(min(len(content), rng.choice([40, 200, 10**6])) + 1)
        token = TOKENS[rng.integers(len(TOKENS))] if rng.random() < 0.7 else rng.bytes(1)
        stop = start + rng.choice(
            [0, 1, len(token), len(token), 8, 10**6], p=[0.2, 0.2, 0.2, 0.3, 0.07, 0.03]
        )
        content = content[:start] + token + content[stop:]
    return content


def _use(index, queries):
    index.knn_graph(2), index.prepare().pairs(0), index.knn(queries, 2).to_frame()


@pytest.mark.parametrize("name", FILES)
def test_a_mangled_file_is_read_or_refused(tmp_path, name):
    outcomes = set()
    for seed in range(ROUNDS):
        (path := tmp_path / f"{seed}-{name}").write_bytes(_mangled(FILES[name], np.random.default_rng(seed)))
        with warnings.catch_warnings(action="ignore"):
            try:
                data = uncurse.read(path)
            except ValueError as error:
                outcomes.add("refused" if name in str(error) else f"{path}: {error!r}")
                continue
            try:
                _use(uncurse.Index(data), data)
            except (ValueError, TypeError) as error:
                outcomes.add("refused" if re.search(r"data|Row|rows", str(error)) else f"{path}: {error!r}")
        path.unlink()
    assert outcomes == {"refused"}


SAVED = {
    "vectors": (ROWS, "cosine"),
    "dot": (ROWS, "dot"),
    "whitened": (ROWS, "mahalanobis"),
    "strings": (["a", "bé", "cde"], None),
    "bits": (ROWS > 0.5, None),
    "sets": ([{1}, {1, 2}, set()], None),
    "sparse": (sparse.csr_array(ROWS), "cosine"),
    "matrix": (1 - np.eye(4), "precomputed"),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_forged_index_is_refused_or_safe_to_search(tmp_path, name):
    """Its checksums are right, so only the checks on its contents stand between it and the kernels."""
    items, metric = SAVED[name]
    index = uncurse.Index(items, metric, labels=list(map(str, range(np.shape(items)[0]))))
    if name != "matrix":
        index.remove([0])
    index.prepare().save(path := tmp_path / "index")
    content, refusals = path.read_bytes(), 0
    length = struct.unpack("<Q", content[-16:-8])[0]
    for seed in range(ROUNDS):
        rng, body, trailer = np.random.default_rng(seed), bytearray(content[:length]), content[length:-16]
        if seed % 2:
            spot = rng.choice(list(re.finditer(rb'-?\b[\d.]+\b|null|true|"[<|][a-z]\d"', trailer)))
            value = rng.choice(
                [b"0", b"1", b"-1", b"7", b"99999999999", b"null", b"[]", b'"<i8"', b'"|u1"', b"0.5"]
            )
            trailer = trailer[: spot.start()] + value + trailer[spot.end() :]
        else:
            body[rng.choice(np.flatnonzero(body)[14:]) + rng.integers(4) - 3] = rng.choice(
                [0, 1, 9, 127, 255]
            )
        trailer = re.sub(
            rb'"checksums": \[.*?\]',
            b'"checksums": ["%s"]' % xxhash.xxh3_64_hexdigest(body).encode(),
            trailer,
        )
        (path := tmp_path / str(seed)).write_bytes(
            body + trailer + struct.pack("<QQ", length, xxhash.xxh3_64_intdigest(trailer))
        )
        try:
            with warnings.catch_warnings(action="ignore"):
                _use(uncurse.load(path), items)
        except (ValueError, TypeError):
            refusals += 1
        path.unlink()
    assert refusals
