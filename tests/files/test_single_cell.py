"""AnnData's and Cell Ranger's files."""

import gzip
from io import BytesIO
from pathlib import Path

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

import uncurse
from uncurse import read

ROWS = np.arange(12, dtype=np.float32).reshape(4, 3) * 3 % 7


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


def _annotated(name, genes, form):
    columns = ["xyzw".index(gene) for gene in genes]
    cells = anndata.AnnData(
        form(np.c_[ROWS, ROWS[:, 0] + 1][:, columns]), var=pd.DataFrame(index=list(genes))
    )
    cells.raw = cells.copy()
    cells.write_h5ad(name)


@pytest.mark.parametrize("key", ["", ":raw/X"])
@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize(
    ("item_form", "standardize"), [(np.array, False), (np.array, True), (sparse.csr_matrix, False)]
)
def test_queries_are_matched_by_gene(file, key, form, item_form, standardize):
    _annotated("items.h5ad", "xyz", item_form), _annotated("queries.h5ad", "zwxy", form)
    index = uncurse.Index(read("items.h5ad" + key, standardize=standardize))
    hits = index.knn(read("queries.h5ad" + key, like=index), 1)
    assert (hits.indices.ravel().tolist(), hits.distances.max()) == ([0, 1, 2, 3], 0)
    _annotated("queries.h5ad", "zwx", form)
    with pytest.raises(ValueError, match="lacks 1 of the items' 3 columns, such as 'y'"):
        read("queries.h5ad" + key, like=index)


BARCODES = ["AAAC-1", "AAAG-1", "AACC-1", "AACG-1"]
FEATURES = [
    ("E1", "CD4", "Gene Expression"),
    ("E2", "TBCE", "Gene Expression"),
    ("E3", "TBCE", "Gene Expression"),
]
ANTIBODY = ("A1", "CD3_TotalSeq", "Antibody Capture")


def _cell_ranger_folder(version, prefix=""):
    counts, features = (
        (ROWS, [each[:2] for each in FEATURES])
        if version == 2
        else (np.c_[ROWS, ROWS[:, 0]], [*FEATURES, ANTIBODY])
    )
    io.mmwrite(matrix := BytesIO(), sparse.coo_array(counts.T.astype(int)))
    contents = {
        "matrix.mtx": matrix.getvalue(),
        "barcodes.tsv": "\n".join(BARCODES).encode(),
        "genes.tsv" if version == 2 else "features.tsv": "\n".join(map("\t".join, features)).encode(),
    }
    Path("outs/hg19").mkdir(parents=True)
    for name, content in contents.items():
        path = Path("outs/hg19", prefix + name + ("" if version == 2 else ".gz"))
        path.write_bytes(content if version == 2 else gzip.compress(content))
    return str(next(Path().rglob("*matrix.mtx*")))


def _cell_ranger_hdf5(version):
    matrix, (ids, names, kinds) = sparse.csc_array(ROWS.T), np.array(FEATURES, "S").T
    with h5py.File("a.h5", "w") as archive:
        group = archive.create_group("GRCh38" if version == 2 else "matrix")
        group.update({part: getattr(matrix, part) for part in ("data", "indices", "indptr", "shape")})
        group["barcodes"] = np.array(BARCODES, "S")
        if version == 2:
            group.update(genes=ids, gene_names=names)
        else:
            group.create_group("features").update(id=ids, name=names, feature_type=kinds)
    return "a.h5"


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("prefix", ["", "GSM1_"])
def test_cell_rangers_cells_are_the_items(file, version, prefix):
    for name in (_cell_ranger_folder(version, prefix), "outs/hg19", "outs", _cell_ranger_hdf5(version)):
        cells = read(name)
        assert cells.data.toarray().tolist() == ROWS.tolist()
        assert (cells.labels.tolist(), cells.columns) == (BARCODES, ["CD4", "E2", "E3"])


def test_cell_rangers_lists_must_fit_its_matrix(file):
    _cell_ranger_folder(2)
    file("AAAC-1\n", "outs/hg19/barcodes.tsv")
    with pytest.raises(ValueError, match="1 barcodes and 3 features, but its matrix is 3×4"):
        read("outs")
    Path("outs/hg19/barcodes.tsv").unlink()
    with pytest.raises(ValueError, match=r"barcodes\.tsv .* is missing"):
        read("outs")
