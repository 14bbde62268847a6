"""Data beyond memory stays in files, and answers come in pieces. Here, "large" is made small."""

import errno
import os
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import uncurse
from uncurse import _scratch
from uncurse.io.tables import parquet

ROWS = np.random.default_rng(0).standard_normal((500, 12)).astype(np.float32)


@pytest.fixture
def small_memory(monkeypatch):
    def shrink():
        monkeypatch.setattr(_scratch, "LARGE", 100)
        monkeypatch.setattr(parquet, "_ROWS_AT_ONCE", 64)

    return shrink


def tables():
    vectors = pd.DataFrame(
        {"id": [f"n{row}" for row in range(500)], "v": list(ROWS), "label": np.arange(500) % 3}
    )
    holes = pd.DataFrame(ROWS).add_prefix("x")
    holes.loc[[3, *range(128, 256), 499], "x2"] = np.nan
    return {"vectors": vectors, "holes": holes, "words": vectors[["id"]].rename(columns={"id": "word"})}


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("name", ["vectors", "holes", "words"])
def test_parquet_in_batches_and_in_parts_reads_as_a_whole(tmp_path, small_memory, name, standardize):
    table, options = tables()[name], {"drop_missing": True, "standardize": standardize and name != "words"}
    for number, part in enumerate((table[:128], table[128:])):
        part.to_parquet(tmp_path / f"{number}.parquet", index=False, row_group_size=200)
    whole = uncurse.read(tmp_path, **options)
    small_memory()
    streamed = uncurse.read(tmp_path, **options)
    parts = [uncurse.read(tmp_path, **options, part=(number, 7)) for number in range(7)]
    assert isinstance(streamed.data, list if name == "words" else np.memmap)
    assert streamed.notes == whole.notes
    np.testing.assert_array_equal(np.concatenate([part.data for part in parts]), streamed.data)
    for column in ("data", "labels", "target"):
        np.testing.assert_array_equal(getattr(streamed, column), getattr(whole, column))
    if whole.labels is not None:
        np.testing.assert_array_equal(np.concatenate([part.labels for part in parts]), whole.labels)


@pytest.mark.parametrize(
    ("cell", "message"), [(None, "row 320, column 'v' has no value"), (ROWS[0, :5], "row 32. ?.* has")]
)
def test_a_fault_in_a_late_batch_is_placed(tmp_path, small_memory, cell, message):
    pd.DataFrame({"v": [*ROWS[:320], cell, *ROWS[321:]]}).to_parquet(tmp_path / "bad.parquet")
    small_memory()
    with pytest.raises(ValueError, match=message):
        uncurse.read(tmp_path / "bad.parquet")


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "correlation", "dot"])
def test_copies_of_mapped_rows_stay_out_of_memory(tmp_path, small_memory, metric):
    rows = np.random.default_rng(1).standard_normal((60_000, 129))
    np.save(tmp_path / "rows.npy", rows)

    def answer(data):
        index = uncurse.Index(data[:, 1:], metric, "scan")
        index.remove(np.arange(0, 60_000, 2))
        return index, index.knn(rows[:3, 1:]).distances

    expected = answer(rows)[1]
    small_memory()
    tracemalloc.start()
    index, distances = answer(np.load(tmp_path / "rows.npy", mmap_mode="r"))
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    np.testing.assert_array_equal(distances, expected)
    assert held < rows.nbytes / 10
    assert len(index) == 30_000


def test_a_full_disk_is_named(small_memory, monkeypatch):
    def refuse(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    small_memory()
    monkeypatch.setattr(os, "posix_fallocate", refuse, raising=False)
    with pytest.raises(OSError, match=r"No space.*TMPDIR"):
        _scratch.empty((1000,), float)


@pytest.mark.parametrize("size", [1, 333, 10**6])
def test_pieces_add_up_to_the_whole(size):
    index = uncurse.Index(ROWS, labels=[f"n{row}" for row in range(500)])
    index.remove([4, 77])
    queries = pd.DataFrame(ROWS[:90], index=np.arange(90) + 1000)
    for pieces, whole in (
        (index.knn_chunks(queries, 4, size=size), index.knn(queries, 4)),
        (index.knn_chunks(ROWS[:90], 4, size=size), index.knn(ROWS[:90], 4)),
        (index.knn_graph_chunks(4, size=size), index.knn_graph(4)),
        ((piece for _, piece in index.range_chunks(ROWS[:90], 3, size=size)), index.range(ROWS[:90], 3)),
        (index.pairs_chunks(2.5, size=size), index.pairs(2.5)),
    ):
        frames = [piece.to_frame() for piece in pieces if len(piece)]
        assert size == 1 or max(map(len, frames)) <= size
        pd.testing.assert_frame_equal(pd.concat(frames, ignore_index=True), whole.to_frame())


def test_a_limit_on_all_the_pieces_refuses_before_the_first():
    index = uncurse.Index(np.tile(ROWS, (20, 1)))
    for pieces in (
        index.pairs_chunks(99, size=10_000, limit=10**6),
        index.range_chunks(ROWS, 99, size=10_000, limit=10**6),
        index.knn_graph_chunks(200, limit=10**6),
    ):
        with pytest.raises(uncurse.ResultTooLargeError, match="1,000,000"):
            next(pieces)
