"""A name that results show is a name that the index takes."""

import datetime as dt
import pickle
import uuid

import numpy as np
import pandas as pd
import pytest
from engines import assert_same
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

import uncurse
from uncurse import Bits, Index

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.random((300, 4)), columns=list("abcd"))
TENANT = pd.Series(RNG.choice(["A", "B"], 300))
SHUFFLED = TABLE.sample(frac=1, random_state=0)


@pytest.mark.parametrize("rename", [lambda row: row, lambda row: 1000 - row, "row {}".format])
@pytest.mark.parametrize("dtype", [bool, "boolean"])
def test_a_mask_is_aligned_by_label(rename, dtype):
    index, tenant = Index(SHUFFLED.rename(index=rename)), TENANT.rename(index=rename)
    where = (tenant == "A").astype(dtype)
    for found in (index.knn(TABLE[:9], 5, where=where), index.range(TABLE[:9], 0.4, where=where)):
        assert set(tenant[found.to_frame().neighbor]) == {"A"}
    by_position = where[SHUFFLED.rename(index=rename).index].to_numpy(bool)
    assert_same(index.knn(TABLE[:9], 5, where=where), index.knn(TABLE[:9], 5, where=by_position))


def test_a_mask_may_come_from_a_larger_frame_and_omit_what_was_removed():
    index = Index(SHUFFLED[:200])
    index.remove(labels=(gone := SHUFFLED.index[:20]))
    hits = index.knn(TABLE[:9], 5, where=(TENANT == "A").drop(gone))
    assert set(TENANT[hits.to_frame().neighbor]) == {"A"}


def test_a_mask_that_lacks_an_item_names_it():
    with pytest.raises(ValueError, match="no value for the label 7"):
        Index(SHUFFLED).knn(TABLE[:1], where=(TENANT == "A").drop(7))


def test_a_mask_with_a_missing_value_names_its_row():
    with pytest.raises(ValueError, match="row 3 holds <NA>"):
        Index(TABLE).knn(TABLE[:1], where=(TENANT == "A").astype("boolean").mask(TENANT.index == 3))


def test_a_shuffled_series_for_bare_rows_is_ambiguous():
    with pytest.raises(ValueError, match="to_numpy"):
        Index(SHUFFLED.to_numpy()).knn(TABLE[:1], where=(TENANT == "A")[SHUFFLED.index])


def test_radii_labels_and_targets_are_aligned_by_label():
    radii, index = pd.Series(np.linspace(0.1, 0.5, 300)), Index(TABLE)
    np.testing.assert_array_equal(
        index.count(SHUFFLED, radii), index.count(SHUFFLED, radii[SHUFFLED.index].to_numpy())
    )
    names = pd.Series([f"row {row}" for row in range(300)])
    assert Index(SHUFFLED, labels=names).labels.tolist() == [f"row {row}" for row in SHUFFLED.index]
    side = TABLE.a > 0.5
    aligned, ordered = (
        uncurse.hubness(SHUFFLED, target=each) for each in (side, side[SHUFFLED.index].values)
    )
    assert repr(aligned) == repr(ordered)


def test_numbers_that_could_be_ids_or_labels_must_be_named():
    index = Index(SHUFFLED)
    shown = index.knn(TABLE[:1], 3).to_frame().neighbor
    with pytest.raises(ValueError, match=r"labels=.*ids="):
        index.remove(shown)
    assert len(index) == 300
    index.remove(labels=shown)
    index.remove(ids=[0])
    assert set(SHUFFLED.index) - set(index.labels[index.ids]) == {*shown, SHUFFLED.index[0]}


def test_text_labels_can_be_removed_without_a_keyword():
    index = Index([0, 1, 2], labels=["a", "b", "c"])
    index.remove("a")
    index.remove([2])
    assert index.ids.tolist() == [1]
    with pytest.raises((KeyError, ValueError), match="'a'"):
        index.ids_of(["b", "a"])


def test_a_label_that_is_there_already_needs_replace():
    index = Index([0, 10], labels=["a", "b"])
    with pytest.raises(ValueError, match="replace=True"):
        index.add([20, 30], labels=["c", "a"])
    assert (len(index), index.next_id) == (2, 2)
    assert index.add([20, 30], labels=["c", "a"], replace=True).tolist() == [2, 3]
    assert index.ids_of(["a", "b", "c"]).tolist() == [3, 1, 2]
    assert index.items(index.ids_of(["a"])).tolist() == [30]


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 6), st.integers(0, 99)), max_size=25))
def test_upserts_and_removals_behave_as_a_dictionary(steps):
    index, expected = Index([-1], labels=["first"]), {"first": -1}
    for is_removal, key, value in steps:
        if is_removal and f"k{key}" in expected:
            index.remove(labels=f"k{key}")
            del expected[f"k{key}"]
        else:
            index.add([value], labels=[f"k{key}"], replace=True)
            expected[f"k{key}"] = value
        found = index.knn([-1], len(expected)).to_frame()
        assert dict(zip(found.neighbor, found.distance - 1, strict=True)) == expected
    assert index.items(index.ids_of(list(expected))).ravel().tolist() == list(expected.values())


def test_an_add_does_not_copy_the_labels():
    index, buffers = Index(np.arange(1000), labels=np.arange(1000) * 2), []
    for number in range(200):
        index.add([number], labels=[2001 + number])
        buffers.append(index._state.labels.names.buffer)
    assert len(set(map(id, buffers))) == 1


ROWS = RNG.integers(1, 9, (6, 2)).astype(np.float32)


@pytest.mark.parametrize(
    ("items", "metric"),
    [
        *(
            (ROWS, metric)
            for metric in ("euclidean", "cosine", "dot", "correlation", "hellinger", "haversine")
        ),
        (csr_array(ROWS * (ROWS > 3)), "manhattan"),
        (ROWS > 3, "hamming"),
        (Bits([1, 2, 3, 4, 5, 2**63]), None),
        (["a", "bc", "", "東京", "e", "f"], None),
        ([{1}, {"a", 2}, set(), {3}, {4}, {(1, 2)}], None),
    ],
)
def test_items_come_back_as_they_were_given(items, metric):
    def plain(rows):
        rows = rows.packed if isinstance(rows, Bits) else rows.toarray() if hasattr(rows, "toarray") else rows
        return rows.tolist() if isinstance(rows, np.ndarray) else rows

    index = Index(items[:4], metric)
    index.add(items[4:])
    index.remove(0)
    assert plain(index.items([5, 1, 3])) == [plain(items)[row] for row in (5, 1, 3)]
    with pytest.raises(ValueError, match="0"):
        index.items([0])


@pytest.mark.parametrize(
    "labels",
    [
        pd.date_range("2024-03-30", periods=3, tz="Europe/Paris"),
        pd.date_range("2024-03-30", periods=3, freq="ns"),
        [dt.datetime(2024, 1, day, tzinfo=dt.timezone(dt.timedelta(hours=-3))) for day in (1, 2, 3)],
        [dt.date(2024, 1, 1), dt.time(3), dt.timedelta(2)],
        [uuid.UUID(int=number) for number in range(3)],
        [2**70, -1, "2"],
        pd.MultiIndex.from_tuples([("a", 1), ("a", 2), ("b", 1)]),
    ],
    ids=lambda labels: type(labels[0]).__name__,
)
def test_labels_are_saved_unchanged(labels, tmp_path):
    (index := Index([0, 1, 2], labels=labels)).save(tmp_path / "index")
    for other in (uncurse.load(tmp_path / "index"), pickle.loads(pickle.dumps(index))):
        assert [(type(each), str(each)) for each in other.labels] == [
            (type(each), str(each)) for each in index.labels
        ]
        assert other.ids_of([labels[2], labels[0]]).tolist() == [2, 0]


def test_a_label_that_cannot_be_saved_is_refused(tmp_path):
    with pytest.raises(TypeError, match="object"):
        Index([0], labels=[object()]).save(tmp_path / "index")
    assert not list(tmp_path.iterdir())


def test_labels_given_for_ids_point_to_ids_of():
    with pytest.raises(TypeError, match=r"ids_of\(labels\)"):
        uncurse.Index([1.0, 2.0], labels=["a", "b"]).items(["b"])
