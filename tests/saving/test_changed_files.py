"""A file that changes under an index never gives a wrong answer, nor a crash."""

import shutil
import sys

import numpy as np
import pytest
from engines import assert_same

import uncurse
from uncurse import Index, _mapped

ROWS, OTHER = np.random.default_rng(0).random((2, 3000, 24), np.float32)
CHANGES = {
    "rewritten": lambda path: np.save(path, OTHER),
    "shortened": lambda path: np.save(path, OTHER[:5]),
    "emptied": lambda path: path.write_bytes(b""),
}
mapping = pytest.mark.skipif(sys.platform == "win32", reason="Windows lets nobody rewrite a mapped file")


def opened(how, path):
    np.save(path, ROWS)
    if how == "loaded":
        Index(ROWS).prepare().save(path)
        return uncurse.load(path)
    return Index(uncurse.read(path) if how == "read" else np.load(path, mmap_mode="r")).prepare()


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("how", ["read", "loaded"])
def test_a_small_file_is_not_left_exposed(how, change, tmp_path):
    index = opened(how, tmp_path / "a.npy")
    CHANGES[change](tmp_path / "a.npy")
    assert_same(index.knn(ROWS[:50]), Index(ROWS).knn(ROWS[:50]))


@mapping
@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("how", ["read", "loaded", "mapped"])
def test_a_mapped_file_that_has_changed_is_named(how, change, tmp_path, monkeypatch):
    monkeypatch.setattr(_mapped, "LARGEST_COPIED", 0)
    index = opened(how, tmp_path / "a.npy")
    index.knn(ROWS[0])
    chunks = index.knn_chunks(ROWS[:9], size=3)
    next(chunks)
    CHANGES[change](tmp_path / "a.npy")
    for call in (
        lambda: index.knn(ROWS[0]),
        lambda: index.knn(ROWS[:50]),
        lambda: index.range(ROWS[0], 1),
        lambda: index.count(ROWS[0], 1),
        lambda: index.pairs(1),
        lambda: index.groups(1),
        lambda: index.add(ROWS[:1]),
        lambda: index.remove(range(2000)),
        lambda: index.items([2999]),
        lambda: index.save(tmp_path / "copy"),
        lambda: next(chunks),
        lambda: uncurse.intrinsic_dimension(index),
        index.knn_graph,
        index.prepare,
    ):
        with pytest.raises(OSError, match=r"a\.npy has changed"):
            call()
    assert not (tmp_path / "copy").exists()


@mapping
def test_a_mapped_data_set_that_has_changed_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(_mapped, "LARGEST_COPIED", 0)
    np.save(tmp_path / "a.npy", ROWS)
    data = uncurse.read(tmp_path / "a.npy")
    CHANGES["shortened"](tmp_path / "a.npy")
    for call in (Index, Index(ROWS).knn, Index(ROWS).add, uncurse.intrinsic_dimension):
        with pytest.raises(OSError, match="has changed"):
            call(data)


@pytest.mark.parametrize("largest", [0, _mapped.LARGEST_COPIED])
def test_an_index_is_saved_over_its_own_file(largest, tmp_path, monkeypatch):
    monkeypatch.setattr(_mapped, "LARGEST_COPIED", largest)
    Index(ROWS).save(path := tmp_path / "index")
    (index := uncurse.load(path)).prepare().save(path)
    shutil.copy(path, tmp_path / "copy")
    assert_same(uncurse.load(tmp_path / "copy").knn(ROWS[:9]), index.knn(ROWS[:9]))


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the cap is not on private memory")
def test_an_index_opens_under_a_cap_that_its_copy_would_pass(python, tmp_path):
    Index(np.random.default_rng(0).random((400_000, 128), np.float32)).save(tmp_path / "large")
    Index(ROWS).save(tmp_path / "small")
    program = """
import re, resource, sys, pathlib, uncurse
uncurse.load(f"{sys.argv[1]}/small", workers=1).knn([0.5] * 24)
used = 1024 * int(re.search(r"VmData:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
resource.setrlimit(resource.RLIMIT_DATA, (used + 150_000_000, resource.RLIM_INFINITY))
print(uncurse.load(f"{sys.argv[1]}/large", workers=1).knn([0.5] * 128).indices.shape)
"""
    assert python("-c", program, tmp_path).stdout.strip() == "(1, 10)"
