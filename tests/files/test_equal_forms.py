"""Equal data in any format gives the same values, the same labels, and so the same answers."""

import json
import struct

import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from safetensors.numpy import save_file
from scipy import io, sparse

import uncurse

# Few values give many ties. Each is a float32, which the narrowest formats hold.
VALUES = st.sampled_from([0.0, 1.0, -1.0, 52.0, float(np.float32(0.7)), float(np.float32(1e-7))])
MATRICES = arrays(np.float64, st.tuples(st.integers(2, 12), st.integers(2, 5)), elements=VALUES)


def _lists(frame):
    return pd.DataFrame({"id": frame.index, "v": frame.to_numpy().tolist(), "count": 3})


def _word2vec(frame, path):
    path.write_text("{} {}\n".format(*frame.shape) + frame.to_csv(sep=" ", header=False, lineterminator="\n"))


def _parts(frame, path):
    path.mkdir(exist_ok=True)
    for number in range(12):
        frame[number : number + 1].to_parquet(path / f"part.{number}.parquet")


def _hdf5(frame, path):
    with h5py.File(path, "w") as file:
        file["rows"] = frame.to_numpy()


def _records(frame):
    return frame.reset_index().to_dict("records")


LABELLED = {
    "a.csv": lambda frame, path: frame.to_csv(path),
    "a.tsv.gz": lambda frame, path: frame.to_csv(path, sep="\t"),
    "european.csv": lambda frame, path: frame.to_csv(path, sep=";", decimal=","),
    "lists.csv": lambda frame, path: _lists(frame).to_csv(path, index=False),
    "a.parquet": lambda frame, path: frame.to_parquet(path, row_group_size=3),
    "lists.parquet": lambda frame, path: _lists(frame).to_parquet(path),
    "parts": _parts,
    "a.feather": lambda frame, path: frame.reset_index().to_feather(path),
    "a.json": lambda frame, path: path.write_text(json.dumps(_records(frame))),
    "a.jsonl": lambda frame, path: path.write_text("\n".join(map(json.dumps, _records(frame)))),
    "a.vec": _word2vec,
    "a.h5ad": lambda frame, path: anndata.AnnData(frame).write_h5ad(path),
    "a.xlsx": lambda frame, path: frame.map(repr).to_excel(path),  # openpyxl would round a number.
}
BARE = {
    "a.npy": lambda frame, path: np.save(path, frame),
    "a.npz": lambda frame, path: np.savez(path, rows=frame),
    "a.txt": lambda frame, path: np.savetxt(path, frame, header=" ".join(frame)),
    "a.h5": _hdf5,
    "a.mtx": lambda frame, path: io.mmwrite(path, sparse.coo_array(frame.to_numpy())),
    "a.safetensors": lambda frame, path: save_file({"rows": np.ascontiguousarray(frame)}, path),
    "a.fbin": lambda frame, path: path.write_bytes(
        struct.pack("<2I", *frame.shape) + frame.to_numpy("<f4").tobytes()
    ),
    "a.fvecs": lambda frame, path: path.write_bytes(
        b"".join(struct.pack("<i", len(row)) + row.tobytes() for row in frame.to_numpy("<f4"))
    ),
}


@pytest.mark.filterwarnings("ignore:pyarrow.feather:FutureWarning")
@pytest.mark.parametrize("name", LABELLED | BARE)
@settings(max_examples=max(settings().max_examples // 6, 1))
@given(MATRICES)
def test_a_format_changes_nothing(tmp_path_factory, name, rows):
    labels = pd.Index([f"item-{number}" for number in range(len(rows), 0, -1)], name="id")
    path = tmp_path_factory.mktemp("forms") / name
    (LABELLED | BARE)[name](pd.DataFrame(rows, labels).add_prefix("x"), path)
    whole, parts = uncurse.read(path), [uncurse.read(path, part=(number, 3)) for number in range(3)]
    for pieces in ([whole], parts):
        values = np.concatenate([each.data.toarray() if name == "a.mtx" else each.data for each in pieces])
        np.testing.assert_array_equal(values, rows)
        if name in LABELLED:
            assert [label for each in pieces for label in each.labels] == labels.tolist()
    ours, expected = (uncurse.Index(each).knn_graph(3) for each in (values, rows))
    np.testing.assert_array_equal([ours.indices, ours.distances], [expected.indices, expected.distances])
