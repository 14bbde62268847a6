"""Parquet and Arrow: what their metadata declares, and folders of parts."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import ipc, parquet

from uncurse import read
from uncurse.io.tables.columns import DECIDING_ROWS

FRAME = pd.DataFrame({"x": [0.5, 1, 3], "y": [2.0, 2, 0]})


def _in_parts(name, count=2):
    parts = [read(name, part=(number, count)) for number in range(count)]
    labels = None if parts[0].labels is None else np.concatenate([part.labels for part in parts]).tolist()
    return np.concatenate([part.data for part in parts]).tolist(), labels


@pytest.mark.parametrize(
    "index",
    [
        pd.Index([70, 50, 90], name="customer"),
        pd.Index([0.5, 0.25, 2], name="time"),
        pd.Index(["b", "a", "b"], name="customer"),
        pd.Index([70, 50, 90]),
        pd.RangeIndex(10, 16, 2, name="customer"),
        pd.RangeIndex(10, 13),
        pd.MultiIndex.from_tuples([(1, "a"), (1, "b"), (2, "a")], names=["store", "aisle"]),
    ],
    ids=range(7),
)
def test_a_pandas_index_names_the_rows(file, index):
    FRAME.set_axis(index).to_parquet("a.parquet", row_group_size=2)
    with ipc.new_file("a.arrow", (table := pa.table(FRAME.set_axis(index))).schema) as writer:
        writer.write(table)
    expected = (FRAME.to_numpy().tolist(), index.tolist())
    for name in ("a.parquet", "a.arrow"):
        assert (read(name).data.tolist(), read(name).labels.tolist()) == _in_parts(name) == expected
        assert read(name, id="").columns == ["x", "y"]


def test_only_folders_inside_the_path_are_partitions(file):
    Path("seed=7/all/year=2020").mkdir(parents=True)
    FRAME.to_parquet("seed=7/all/year=2020/x.parquet")
    for name in ("seed=7/all/year=2020/x.parquet", "seed=7/all/year=2020"):
        assert read(name).columns == read(name, part=(0, 2)).columns == ["x", "y"]
    assert read("seed=7/all").data[0].tolist() == _in_parts("seed=7/all")[0][0] == [0.5, 2, 2020]


@pytest.mark.parametrize("pattern", ["part.{}.parquet", "{}/data.pq", "00{}_0"])
def test_parts_are_in_natural_order_among_other_files(file, pattern):
    for number in range(12):
        (path := Path("parts", pattern.format(number))).parent.mkdir(parents=True, exist_ok=True)
        pd.DataFrame({"x": [number + 0.5]}).to_parquet(path)
    for name in ("README.md", "LICENSE", "_SUCCESS", ".part.0.parquet.crc", "_tmp.parquet"):
        file("not Parquet", f"parts/{name}")
    assert read("parts").data.tolist() == _in_parts("parts", 5)[0] == [[number + 0.5] for number in range(12)]


def test_parts_that_differ_are_one_table(file):
    Path("parts").mkdir()
    pd.DataFrame({"x": [1]}).to_parquet("parts/0.parquet")
    pd.DataFrame({"x": [1.5], "y": [2]}).to_parquet("parts/1.parquet")
    assert read("parts", columns="x").data.tolist() == [[1], [1.5]]
    with pytest.raises(ValueError, match="row 0, column 'y' has no value"):
        read("parts")


@pytest.mark.parametrize(
    "log", ["_delta_log/0.json", ".hoodie/hoodie.properties", "metadata/v1.metadata.json"]
)
@pytest.mark.parametrize("folder", [".", "lake", "lake/year=2020"])
def test_a_table_with_a_log_of_deletions_is_refused(file, log, folder):
    for path in (Path("lake", log).parent, Path("lake/year=2020")):
        path.mkdir(parents=True)
    file("{}", f"lake/{log}"), FRAME.to_parquet("lake/year=2020/0.parquet")
    with pytest.raises(ValueError, match=r"lake is a \w+ table.*live rows"):
        read(folder)


@pytest.mark.parametrize("size", [20, DECIDING_ROWS])
def test_no_batch_decides_what_a_column_means(file, size):
    """In the first group of rows `step` counts them, `word` is unique and `late` is empty."""
    rows = np.arange(size + 5)
    frame = pd.DataFrame({"step": rows % size, "word": (rows % size).astype(str), "x": rows % 3, "y": 0.5})
    frame.to_parquet("a.parquet", row_group_size=size)
    whole = read("a.parquet")
    assert _in_parts("a.parquet") == (
        whole.data.tolist(),
        None if whole.labels is None else whole.labels.tolist(),
    )
    frame.assign(late=np.where(rows < size, None, 1.5)).to_parquet("a.parquet", row_group_size=size)
    for part in (None, (0, 2)):
        with pytest.raises(ValueError, match="row 0, column 'late' has no value"):
            read("a.parquet", part=part)


STACK = np.arange(24, dtype=np.float32).reshape(4, 2, 3)
SPARK = [
    {"type": 1, "size": None, "indices": None, "values": [1.0, 2.0]},
    {"type": 0, "size": 2, "indices": [1], "values": [5.0]},
]


@pytest.mark.parametrize(
    ("column", "values"),
    [
        (pa.FixedShapeTensorArray.from_numpy_ndarray(STACK[:, 0].copy()), STACK[:, 0]),
        (pa.FixedShapeTensorArray.from_numpy_ndarray(STACK), STACK),
        (pa.FixedShapeTensorArray.from_numpy_ndarray(STACK.transpose(0, 2, 1)), STACK.transpose(0, 2, 1)),
        (pa.array(STACK.tolist()), STACK),
        (pa.array(list(STACK[:, 0].astype(np.float16))), STACK[:, 0]),
        (pa.array(SPARK), np.array([[1, 2], [0, 5]])),
    ],
    ids=["vector", "matrix", "permuted", "nested lists", "float16", "Spark ML"],
)
def test_tensors_are_read(file, column, values):
    table = pa.table({"year": [5, 1, 9, 2][: len(column)], "embedding": column})
    parquet.write_table(table, "a.parquet")
    with ipc.new_stream("a.arrow", table.schema) as writer:
        writer.write(table)
    for name in ("a.parquet", "a.arrow"):
        assert read(name).data.tolist() == _in_parts(name)[0] == values.tolist()
