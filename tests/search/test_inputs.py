"""What `Index` takes, and what it says about the rest."""

import numpy as np
import oracle
import pandas as pd
import pytest
from engines import ENGINES, METRICS, SEARCHES, assert_same, make_index

import uncurse

ROWS = np.random.default_rng(0).integers(1, 100, (90, 24))


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("method", ["scan", "pivots", "codes"])
@pytest.mark.parametrize(
    "dtype", ["u1", "i1", "i2", "u2", "i4", "u4", "i8", "u8", "f2", "f4", "f8", ">f4", "g", "O"]
)
def test_every_real_type_gives_the_same_answer(dtype, method, metric):
    rows = ROWS - 50 * (np.dtype(dtype).kind != "u")
    method = method if method in ENGINES[metric] else "auto"
    expected = make_index(rows.astype(float), metric).knn(rows[:9].astype(float), 5)
    assert_same(make_index(rows.astype(dtype), metric, method).knn(rows[:9].astype(dtype), 5), expected)


def test_small_float16_values_survive():
    items = np.array([[6e-8], [1.2e-7], [65504]], np.float16)
    assert uncurse.Index(items).knn([0], 3).distances[0].tolist() == items.ravel().tolist()


def test_queries_keep_their_own_precision():
    assert uncurse.Index(np.array([[0], [200]], np.uint8)).knn([-0.1], 1).distances.tolist() == [[0.1]]


@pytest.mark.parametrize(("metric", "engine"), SEARCHES)
@pytest.mark.parametrize(("odd_value", "rows"), [(-3, 1), (0.5, 5), (1e100, 5), (0.1, 500)])
def test_odd_values_among_small_integers_are_kept(odd_value, rows, metric, engine):
    items = np.random.default_rng(0).integers(0, 100, (1000, 80)).astype(float)
    items[1000 - rows :, 5] = items[0, 7] = odd_value
    index, ids = make_index(items, metric, engine), [0, 1, 998, 999]
    truth = oracle.distances(items, items[ids], metric)
    oracle.check_knn(index.knn(items[ids], 3), truth, 3, metric)
    truth[range(4), ids] = np.inf
    oracle.check_knn(index.knn_graph(3, ids=ids), truth, 3, metric)


def test_pixels_that_come_as_floats_are_kept_as_bytes_despite_an_outlier():
    items = np.random.default_rng(0).integers(0, 256, (5000, 40)).astype(float)
    assert uncurse.Index(items).explain().data_bytes == items.size
    items[0] *= 1e6
    assert uncurse.Index(items).explain().data_bytes < 1.2 * items.size


@pytest.mark.parametrize(
    "arrange",
    [
        np.asfortranarray,
        lambda rows: np.repeat(rows, 2, axis=1)[:, ::2],
        lambda rows: rows[::-1].copy()[::-1],
        lambda rows: rows.tolist(),
        list,
        lambda rows: rows.reshape(-1, 4, 3, 2),
        lambda rows: list(rows.reshape(-1, 4, 6)),
        np.ma.masked_array,
        pd.DataFrame,
        lambda rows: pd.DataFrame(rows).astype({0: "Int64", 1: "float32", 2: "Float64"}),
        lambda rows: pd.Series(list(rows)),
    ],
)
def test_every_layout_gives_the_same_answer(arrange):
    assert_same(uncurse.Index(arrange(ROWS)).knn(arrange(ROWS[:9]), 5), uncurse.Index(ROWS).knn(ROWS[:9], 5))


def test_a_lone_item_is_a_batch_of_one():
    images = uncurse.Index(ROWS.reshape(-1, 4, 6))
    for query in (ROWS[3].reshape(4, 6), ROWS[3], ROWS[3:4]):
        assert images.knn(query, 1).indices.tolist() == [[3]]
    numbers = uncurse.Index([5, 1, 9])
    assert numbers.knn(8, 1).indices.tolist() == [[2]]
    assert numbers.knn([0, 6], 1).indices.tolist() == [[1], [0]]


def test_columns_of_frames_are_matched_by_name():
    frame = pd.DataFrame({"x": [0, 10], "y": [10, 0]})
    index = uncurse.Index(frame)
    assert index.knn(frame[["y", "x"]], 1).indices.tolist() == [[0], [1]]
    assert index.knn(frame[["y", "x"]].iloc[1], 1).indices.tolist() == [[1]]
    with pytest.raises(ValueError, match="lack the data's column 'y'"):
        index.knn(frame.rename(columns={"y": "z"}))


@pytest.mark.parametrize(("mode", "is_shared"), [("r", True), ("r+", False), ("c", False)])
def test_only_a_read_only_map_is_not_copied(tmp_path, mode, is_shared):
    np.save(tmp_path / "rows.npy", np.random.default_rng(0).random((90, 24)))
    mapped = np.load(tmp_path / "rows.npy", mmap_mode=mode)
    index = uncurse.Index(mapped).prepare()
    assert np.shares_memory(index._state.newest.items.bytes, mapped) == is_shared
    oracle.check_knn(index.knn(mapped[:5], 3), oracle.distances(mapped, mapped[:5]), 3)


def _spoiled(value, rows=90):
    spoiled = np.resize(ROWS, (rows, 24)).astype(float)
    spoiled[[17, -1], 4] = value
    return spoiled


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("rows", [90, 50_000])
@pytest.mark.parametrize(("value", "cause"), [(np.nan, "NaN"), (-np.inf, "infinity"), (1e200, "1e.200")])
def test_a_bad_value_is_named_with_its_row(value, cause, rows, metric):
    with pytest.raises(ValueError, match=f"{cause} in row 17, column 4 of the data"):
        uncurse.Index(_spoiled(value, rows), metric)
    with pytest.raises(ValueError, match=f"{cause} in row 17, column 4 of the queries"):
        uncurse.Index(ROWS, metric).knn(_spoiled(value, rows))


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([[1, 2], [3]], {}, r"Row 1 of the data has shape \(1,\)"),
        ([["a", "b"]], {}, "found text"),
        ([[1, None]], {}, "Row 0, column 1 of the data holds None"),
        (pd.DataFrame({"x": [1, 2], "name": ["1", "b"]}), {}, "Row 0, column 'name' of the data holds '1'"),
        (pd.DataFrame({"x": [1, 2], "y": pd.array([1, None])}), {}, "[Rr]ow 1, column"),
        (np.ma.masked_equal([[1, 2], [3, 4]], 3), {}, "row 1, column 0"),
        (np.ones((2, 2), complex), {}, "complex128"),
        (np.ones((3, 0)), {}, "no values"),
        (None, {}, "not a lone NoneType"),
        (ROWS * 1e-200, {}, "would round to 0"),
        ([[1, 1], [1e-200, 0]], {"metric": "cosine"}, "direction of row 1"),
        (ROWS, {"metric": "l7"}, "Unknown metric 'l7'. Choose from: euclidean, cosine"),
        (ROWS, {"method": "graph"}, "Unknown method 'graph'. Choose from: auto, scan"),
        (ROWS, {"workers": 0}, "workers must be at least 1, or -1"),
    ],
)
def test_bad_data_is_explained(data, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        uncurse.Index(data, **options)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda index: index.knn(np.ones((2, 23))), "24 values, but these have 23"),
        (lambda index: index.knn(np.ones(48)), "24 values, but these have 48"),
        (lambda index: index.knn(ROWS, 0), "k must be at least 1, not 0"),
        (lambda index: index.knn(ROWS, 2.5), "k must be a whole number, not 2.5"),
        (lambda index: index.knn_graph(True), "k must be a whole number"),
        (lambda index: index.knn_graph(ids=[90]), "no item 90"),
        (lambda index: index.range(ROWS, -1), "radius is -1"),
        (lambda index: index.count(ROWS[:3], [1, np.nan, 2]), "radius is nan in row 1"),
        (lambda index: index.range(ROWS[:3], [1, 2]), "one for each of 3 queries"),
        (lambda index: index.range(ROWS, "1"), "radius must be a number"),
        (lambda index: index.knn(ROWS, max_distance=-1), "max_distance is -1"),
        (lambda index: index.pairs(-0.5), "radius is -0.5"),
        (lambda index: index.pairs([1] * 90), "single number"),
    ],
)
def test_bad_arguments_are_explained(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(uncurse.Index(ROWS))
