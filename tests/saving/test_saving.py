"""Saved indexes: what they keep, and what they refuse."""

import json
import math
import os
import pickle
import signal
import struct
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
import released_estimators
import xxhash
from engines import assert_same
from released import CASES

import uncurse
from uncurse import Index, Metric, load
from uncurse.search.store.saving import container

POINTS = np.random.default_rng(0).random((3000, 24))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "any name.bin"


@pytest.mark.parametrize("name", CASES)
def test_a_file_of_each_released_format_opens(name):
    make, queries, function = CASES[name]
    for version in range(1, container.VERSION + 1):
        file = Path(__file__).parents[1] / "formats" / str(version) / f"{name}.uncurse"
        index, expected = load(file, function), make()
        assert_same(index.knn(queries, 3), expected.knn(queries, 3))
        assert (index.ids.tolist(), index.next_id) == (expected.ids.tolist(), expected.next_id)
        assert index.knn(queries, 3).to_frame().equals(expected.knn(queries, 3).to_frame())


def test_items_are_mapped_and_outlive_a_new_save(path):
    Index(POINTS).save(path)
    index = load(path)
    assert not index._state.newest.items.bytes.flags.owndata
    index.add(POINTS[:1] + 5)
    index.save(path)
    assert_same(load(path).knn(POINTS[:9]), index.knn(POINTS[:9]))


def test_what_was_removed_is_not_saved(path):
    for items in (["public"] * 20 + ["secret"], [{"public"}] * 20 + [{"secret"}]):
        index = Index(items, labels=["open"] * 20 + ["secret"]).prepare()
        index.remove(20)
        index.save(path)
        assert b"secret" not in path.read_bytes()


def gap(a, b):
    return float(abs(a - b))


def test_a_function_and_objects_are_passed_again_and_checked(path):
    items = [Fraction(number, 7) for number in range(200)]
    (index := Index(items, Metric(gap))).remove([3])
    index.prepare().save(path)
    for given in (items, items[:3] + items[4:]):
        assert_same(load(path, Metric(gap), given).knn([Fraction(3, 7)]), index.knn([Fraction(3, 7)]))
    assert load(path, gap, items).explain().method == "scan"
    for arguments, message in (
        ((), "metric of your own"),
        ((Metric(gap),), "no plain form"),
        ((Metric(gap), items[:9]), "199 items, but 9"),
        ((Metric(gap), [item * 2 for item in items]), "not those that were saved"),
        ((Metric(lambda a, b: math.sqrt(gap(a, b))), items), "not those that were saved"),
    ):
        with pytest.raises(ValueError, match=message):
            load(path, *arguments)


def test_sets_of_objects_are_passed_again(path):
    items = [{Fraction(1, 2), 3}, {3}]
    Index(items).save(path)
    assert load(path, items=items).knn({Fraction(1, 2)}, 1).distances.tolist() == [[0.5]]


def test_any_change_to_a_file_is_refused(path):
    Index(["some", "words"], labels=["a", "b"]).save(path)
    whole = path.read_bytes()
    altered = (whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :] for at in range(len(whole)))
    for content in (*altered, *(whole[:length] for length in range(len(whole))), whole + b"\0"):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=r"Cannot load .*(altered|cut short|does not begin|Upgrade)"):
            load(path)


def test_a_newer_format_says_so(path):
    Index(POINTS[:5]).save(path)
    path.write_bytes(
        (whole := path.read_bytes())[:12] + struct.pack("<I", container.VERSION + 1) + whole[16:]
    )
    with pytest.raises(ValueError, match=rf"this release reads up to {container.VERSION}\. Upgrade"):
        load(path)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('["width", 24]', '["width", 2400]'),
        ('"family": "vectors"', '"family": "other"'),
        ('"kd_tree"', '"popcount"'),
        ('"<f8"', '"O"'),
        ("[3000, 24]", "[300000, 24]"),
    ],
)
def test_a_file_with_right_checksums_and_wrong_contents_is_refused(path, old, new):
    Index(POINTS, method="tree").save(path)
    start = struct.unpack("<Q", (whole := path.read_bytes())[-16:-8])[0]
    assert old.encode() in whole[start:]
    trailer = json.dumps(json.loads(whole[start:-16].replace(old.encode(), new.encode()))).encode()
    path.write_bytes(whole[:start] + trailer + struct.pack("<QQ", start, xxhash.xxh3_64_intdigest(trailer)))
    with pytest.raises(ValueError, match="not those of an index"):
        load(path)


@pytest.mark.skipif(not hasattr(signal, "SIGKILL"), reason="needs POSIX")
def test_a_kill_during_a_save_leaves_the_old_file(path):
    Index(POINTS).save(path)
    program = "import os, sys, uncurse; os.fsync = lambda _: os.kill(os.getpid(), 9); "
    program += "uncurse.Index([1, 2]).save(sys.argv[1])"
    assert (
        subprocess.run([sys.executable, "-c", program, os.fspath(path)], check=False).returncode
        == -signal.SIGKILL
    )
    assert len(load(path)) == len(POINTS)


def test_joblib_takes_an_index_to_other_processes():
    from joblib import Parallel, delayed

    index = Index(np.tile(POINTS, (3, 1)), "cosine").prepare()  # large enough for joblib to map it, read-only
    for found in Parallel(2)(delayed(uncurse.Index.knn)(index, POINTS[:4]) for _ in range(2)):
        assert_same(found, index.knn(POINTS[:4]))


def test_estimators_that_the_first_release_pickled_answer_as_new_ones():
    saved = pickle.loads(released_estimators.FILE.read_bytes())
    for old, (new, samples) in zip(saved, released_estimators.CASES, strict=True):
        new.fit(samples, released_estimators.TARGET)
        np.testing.assert_allclose(old.kneighbors(samples), new.kneighbors(samples), atol=1e-15)
        if hasattr(new, "predict"):
            np.testing.assert_array_equal(old.predict(samples), new.predict(samples))
