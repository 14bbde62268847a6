"""Files as people have them, in and out."""

import bz2
import gzip
import json
import lzma
import struct

import h5py
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from PIL import Image
from pyarrow import parquet
from scipy import io, sparse
from typer.testing import CliRunner

import uncurse
from uncurse import read
from uncurse.cli.app import app

CLEAN = "id,name,height,weight\n101,Ann,1.62,55.5\n102,Bob,1.8,82.25\n107,Cy,1.75,-70\n"
VALUES = [[1.62, 55.5], [1.8, 82.25], [1.75, -70]]
ROWS = np.arange(12, dtype=np.float32).reshape(4, 3) * 3 % 7


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write


@pytest.fixture
def run(file):
    return lambda line, **more: CliRunner().invoke(app, line.split(), catch_exceptions=False, **more)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").rstrip(),
        CLEAN.replace(",", ", "),
        CLEAN.replace(",", "  "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("-", "−"),
        CLEAN.replace("Bob", '"Bob, ""B""\nJr"'),
        CLEAN.replace("101", "101.0").replace("55.5", "5.55E+01"),
        "Heights and weights, 2024\n\n" + CLEAN,
        "Survey,,,\nExported,today,,\n,,,\n" + CLEAN,
        "sep=,\n" + CLEAN,
        ",,size,\n" + CLEAN,
        CLEAN.replace("\n102", "\n\n   \n,,,\n102") + ",,,\n\n",
        "\n".join(",".join(f'"{cell}"' for cell in line.split(",")) for line in CLEAN.splitlines()),
        CLEAN.replace("id,", "Sample ID ,"),
        CLEAN.replace("id,", ","),
        CLEAN.replace("id,", ""),
    ],
)
def test_a_table_reads_like_the_clean_one(file, content):
    table = read(file(content))
    assert (table.data.tolist(), table.labels.tolist(), table.columns) == (
        VALUES,
        [101, 102, 107],
        ["height", "weight"],
    )


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ("1,2,3\n4,5,6\n", [[1, 2, 3], [4, 5, 6]]),
        ("1.5\n2\n", [[1.5], [2]]),
        ("x\n1.5\n", [[1.5]]),
        ("1,5;2\n3;4,25\n", [[1.5, 2], [3, 4.25]]),
        ("0,1\n0.5,0.25\n1.5,2.5\n", [[0.5, 0.25], [1.5, 2.5]]),
        (",0,1\n0,7,8\n1,9,3\n", [[7, 8], [9, 3]]),
        ('2 2\nthe 0.1 0.2\n, 0.3 0.4\n" 0.5 0.6\n', [[0.1, 0.2], [0.3, 0.4], [0.5, 0.6]]),
        ("t,x\n" + "".join(f"{row + 1},{row % 3}\n" for row in range(12)), [[row % 3] for row in range(12)]),
        ("x,class\n1,2\n3,4\n", [[1], [3]]),
    ],
)
def test_headers_and_ids_are_told_from_data(file, content, values):
    assert read(file(content)).data.tolist() == values


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("1.8", ""), r"row 1 \(line 3\), column 'height' has no value.*--drop-missing"),
        (CLEAN.replace("\n102,Bob,1.8", "\n\n102,Bob,NA"), r"row 1 \(line 4\), column 'height' has no value"),
        (CLEAN.replace("1.8", "about 1.8"), r"row 1 \(line 3\), column 'height' holds 'about 1.8'"),
        (CLEAN.replace("1.62", "#DIV/0!"), r"row 0 \(line 2\), column 'height' holds '#DIV/0!'"),
        (CLEAN.replace("55.5", '"1,055.5"'), "holds '1,055.5', which is not a plain number"),
        (CLEAN.replace("-70", "(70)"), r"holds '\(70\)'"),
        (CLEAN.replace("weight\n", "weight\n,,m,kg\n"), "line 2, below the header, holds 'm'"),
        (CLEAN + "Total,,5.17,67.75\n", "row of totals"),
        (CLEAN + "108,Di,1.5,60,9\n", "line 5 .* has 5 cells"),
        ("1,2\n3,4,5\n6,7,8\n", "line 1 .* has 2 cells"),
        ("a\tb\n1,200\t3\n2,400\t4\n", "decimal comma or a thousands comma"),
        (CLEAN.replace("Bob", "Zoë").encode("cp1252"), "line 3 is not UTF-8"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("id,name,height\n", "no rows of data"),
        ("a,b\nx,y\nz,w\n", "2 columns of text: a, b. Choose one with --columns"),
    ],
)
def test_an_unclear_table_is_explained(file, content, message):
    with pytest.raises(ValueError, match=f"Cannot read table.csv: .*{message}"):
        read(file(content))


def test_an_odd_cell_far_down_is_found(file):
    with pytest.raises(ValueError, match=r"row 90000 \(line 90002\), column 'y' holds '1O'"):
        read(file("x,y\n" + "0.5,1\n" * 90_000 + "0.5,1O\n"))


def test_overrides(file):
    name = file(CLEAN.replace("1.8", ""))
    table = read(name, columns=["weight", "id"], id="name", target="height", drop_missing=True)
    assert (table.data.tolist(), table.labels.tolist(), table.target.tolist()) == (
        [[55.5, 101], [-70, 107]],
        ["Ann", "Cy"],
        [1.62, 1.75],
    )
    assert read(name, id="", drop_missing=True).labels.tolist() == [0, 2]
    assert read(name, text=True).data == read(name, columns="NAME").data == ["Ann", "Bob", "Cy"]
    assert read(file("id,x\n007,1\n010,2\n")).labels.tolist() == ["007", "010"]
    with pytest.raises(ValueError, match=r"no column 'age'. It has: id, x"):
        read(name, columns="age")


def test_queries_are_read_as_the_items_were(file):
    items = read(file(CLEAN), standardize=True)
    np.testing.assert_allclose(
        [items.data.mean(axis=0), items.data.std(axis=0)], [[0, 0], [1, 1]], atol=1e-12
    )
    np.save("query.npy", VALUES[1:2])
    for name in (
        file("Weight;other;HEIGHT\n82,25;3;1,8\n", "query.csv"),
        file("1.8,82.25\n", "bare.csv"),
        "query.npy",
    ):
        assert uncurse.Index(items).knn(read(name, like=items), 1).to_frame().iloc[0].tolist() == [
            0,
            1,
            102,
            0,
        ]


@pytest.mark.parametrize(
    ("name", "options", "shape", "labels"),
    [
        ("wdbc", {}, (569, 30), 842302),
        ("breast_cancer_original", {"drop_missing": True}, (683, 9), 1000025),
        ("penguins_raw", {"drop_missing": True}, (330, 6), 2),
        ("airports", {}, (3376, 2), "00M"),
    ],
)
def test_real_tables(public_data, name, options, shape, labels):
    table = read(public_data / f"{name}.csv", **options)
    assert (table.shape, table.labels[0]) == (shape, labels)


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


def test_anndata(file):
    with h5py.File("cells.h5ad", "w") as archive:
        matrix = sparse.csr_array(ROWS)
        archive.update({f"X/{part}": getattr(matrix, part) for part in ("data", "indices", "indptr")})
        archive["X"].attrs.update({"encoding-type": "csr_matrix", "shape": ROWS.shape})
        archive.update({"obs/_index": list("pqrs"), "var/_index": list("xyz"), "obsm/X_pca": ROWS[:, :2]})
        archive.update({"obs/type/categories": ["B", "T"], "obs/type/codes": [1, 0, 0, 1]})
        archive["obs"].attrs["_index"] = archive["var"].attrs["_index"] = "_index"
    cells = read("cells.h5ad", target="type")
    assert (cells.data.toarray().tolist(), cells.labels.tolist(), cells.target.tolist()) == (
        ROWS.tolist(),
        list("pqrs"),
        list("TBBT"),
    )
    assert read("cells.h5ad:X_pca").shape == (4, 2)


def test_nothing_is_unpickled(file):
    np.savez("a.npz", rows=np.array([{}, {}]))
    for name in ("a.npz", file(b"\x80\x04K\x01.", "b.npz")):
        with pytest.raises(ValueError, match=r"not a whole .npz"):
            read(name)


def test_strings(file):
    assert read(file("\ufeffcafe\u0301 \r\n\r\nice cream\rx\u2028y\n", "words.txt")).data == [
        "café",
        "ice cream",
        "x\u2028y",
    ]
    assert read(file("0101\n0110\n", "codes.txt"), text=True).data == ["0101", "0110"]
    records = read(file(">one first\nACGT\nac\n\n>two\nTT\n", "genes.fa"))
    assert (records.data, records.labels.tolist()) == (["ACGTAC", "TT"], ["one", "two"])


def test_a_folder_of_images(file, tmp_path):
    for name, size, colour in (
        ("cats/1.png", (8, 6), "red"),
        ("cats/2.JPG", (8, 6), "red"),
        ("dogs/1.png", (16, 12), "blue"),
    ):
        (tmp_path / "pets" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", size, colour).save(tmp_path / "pets" / name)
    file("junk", "pets/cats/._1.png"), file("junk", "pets/notes.txt")
    pets = read("pets")
    assert (pets.shape, pets.target.tolist(), pets.notes) == (
        (3, 6, 8, 3),
        ["cats", "cats", "dogs"],
        ["Resized 1 of 3 images to 8×6."],
    )
    assert uncurse.Index(pets).knn(read("pets/dogs/1.png", like=pets), 1).to_frame()["neighbor"].tolist() == [
        "dogs/1.png"
    ]
    file("junk", "pets/dogs/2.png")
    with pytest.raises(ValueError, match=r"2\.png is not a whole image"):
        read("pets")


@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("out.csv", pd.read_csv),
        ("out.tsv", pd.read_table),
        ("out.jsonl", lambda name: pd.read_json(name, lines=True, precise_float=True)),
        ("out.parquet", pd.read_parquet),
        ("out.npz", lambda name: pd.DataFrame(dict(np.load(name)))),
    ],
)
def test_results_carry_the_users_ids(file, run, name, load):
    file(CLEAN.replace("Bob", '"Bo,b ""é"""'))
    done = run(f"knn table.csv -k 1 --id name -o {name}")
    assert done.stderr == "table.csv: comparing 2 columns: height, weight; rows named by name; left out id.\n"
    frame = load(name)
    assert frame.iloc[:, :3].to_numpy().tolist() == [
        ["Ann", 1, 'Bo,b "é"'],
        ['Bo,b "é"', 1, "Ann"],
        ["Cy", 1, "Ann"],
    ]
    assert frame["distance"][0] == pytest.approx(np.hypot(0.18, 26.75), rel=1e-14)
    run(f"pairs table.csv -r 0 -o {name}")
    assert len(load(name)) == 0


def test_text_cannot_become_a_formula(file, run):
    file("=1+1\n@SUM(A1)\n-2+3\n-5\n", "words.txt")
    lines = run("knn words.txt -k 1 --show-text").stdout.splitlines()[1:]
    assert [line.split(",")[0] for line in lines] == ["'=1+1", "'@SUM(A1)", "'-2+3", "-5"]


def test_standard_input(run):
    assert run("pairs - -r 1", input="cat\ncot\ndog\n").stdout.split() == ["left,right,distance", "0,1,1.0"]
    assert run("pairs - -r 30 -q", input=CLEAN).stdout.split()[1].startswith("101,102,")
    assert run("pairs - -r 1 --bits", input="ff00\nff01\n0000\n").stdout.split()[1:] == ["0,1,1.0"]


def test_a_built_index_stands_for_its_data(file, run):
    file(CLEAN), file("weight,height,id\n80,1.7,q\n", "queries.csv")
    assert run("build table.csv --standardize --metric manhattan -o built.csv").exit_code == 0
    direct = run("knn table.csv queries.csv --standardize --metric manhattan").stdout
    assert run("knn built.csv queries.csv").stdout == direct
    assert direct.split()[1].startswith("q,1,")
    assert "fixed when it was built" in run("knn built.csv --metric cosine").stderr
