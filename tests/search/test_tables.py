"""Gower's distance and nan_euclidean, against their definitions."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.metrics.pairwise import nan_euclidean_distances

import uncurse
from uncurse.sklearn import KNeighborsClassifier


def table(n, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "size": rng.normal(50, 9, n),
            "count": pd.array(rng.integers(9, size=n), "Int64"),
            "colour": rng.choice(["red", "green", f"new {seed}"], n),
            "zone": pd.Categorical(rng.integers(4, size=n)),
            "ripe": pd.array(rng.random(n) < 0.5, "boolean"),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=n), "D"),
        }
    )
    return frame.mask(rng.random(frame.shape) < 0.15)


def gower(queries, items, fitted):
    def term(name, a, b):
        return float(a != b) if name in ("colour", "zone", "ripe") else abs(a - b) / spans[name]

    def distance(query, item):
        terms = [
            term(name, query[name], item[name]) for name in query if pd.notna([query[name], item[name]]).all()
        ]
        return np.mean(terms) if terms else 1

    spans = {name: fitted[name].max() - fitted[name].min() for name in ("size", "count", "day")}
    rows = items.to_dict("records")
    return np.array([[distance(query, item) for item in rows] for query in queries.to_dict("records")])


def check(index, queries, matrix):
    hits = index.knn(queries, 7)
    np.testing.assert_allclose(hits.distances, np.sort(matrix)[:, :7], atol=1e-7)
    np.testing.assert_allclose(hits.distances, np.take_along_axis(matrix, hits.indices, 1), atol=1e-7)


def test_gower_through_additions_and_saving(tmp_path):
    items, more, queries = table(70), table(30, 1), pd.concat([table(8, 1), table(8, 2)], ignore_index=True)
    index = uncurse.Index(items, "gower")
    check(index, queries[queries.columns[::-1]], matrix := gower(queries, items, items))
    check(uncurse.Index(pa.table(items), "gower"), queries, matrix)
    check(index, queries.iloc[3], matrix[3:4])
    index.add(more)
    check(index, queries, matrix := gower(queries, pd.concat([items, more]), items))
    index.save(tmp_path / "table")
    check(loaded := uncurse.load(tmp_path / "table"), queries, matrix)
    assert loaded.items(np.arange(70, 100))[:, 2].tolist() == more.colour.replace({np.nan: None}).tolist()


@pytest.mark.parametrize("width", [3, 8, 37])
def test_nan_euclidean_is_scikit_learns(width):
    rng = np.random.default_rng(0)
    rows = np.where(rng.random((300, width)) < 0.3, np.nan, rng.standard_normal((300, width)))
    matrix = np.nan_to_num(nan_euclidean_distances(rows), nan=np.inf, posinf=np.inf)
    check(uncurse.Index(rows, "nan_euclidean"), rows, matrix)


def test_an_estimator_takes_a_table():
    items = table(200).dropna(subset="colour")
    assert KNeighborsClassifier(metric="gower").fit(items, items.colour).score(items, items.colour) > 0.8


def test_a_file_needs_no_row_or_column_dropped(tmp_path):
    items = table(60).drop(columns=["day", "zone"])
    items.assign(name=[f"n{row}" for row in range(60)]).to_csv(
        path := tmp_path / "a.csv", index=False, na_rep="NA"
    )
    index, expected = (
        uncurse.Index(uncurse.read(path, metric="gower")),
        uncurse.Index(items, "gower").knn(items, 4),
    )
    np.testing.assert_allclose(
        index.knn(uncurse.read(path, like=index), 4).distances, expected.distances, atol=1e-12
    )
    assert index.labels[0] == "n0"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: uncurse.Index(table(9), "nan_euclidean"), "'colour' holds categories"),
        (lambda: uncurse.Index([[1, "a"], [np.inf, "b"]], "gower"), "infinity in row 1, column 0"),
        (lambda: uncurse.Index([[1, "a"]], "gower").knn([["x", "a"]]), "Row 0, column 0 of the queries"),
        (lambda: uncurse.Index([[1, "a"]], "gower").knn([[1, "a", 2]]), "2 columns, not 3"),
        (lambda: uncurse.Index([[1, "a"], [2]], "gower"), "equally many cells"),
    ],
)
def test_bad_tables(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_times_and_booleans_mean_the_same_in_a_frame_and_in_its_files(tmp_path):
    rng, count = np.random.default_rng(0), 60
    seconds = pd.to_timedelta(rng.integers(10**8, size=count), "s")
    frame = pd.DataFrame(
        {
            "seen": (pd.Timestamp("2020-01-01", tz="Europe/Oslo") + seconds).where(np.arange(count) != 3),
            "joined": (pd.Timestamp("2001-01-01") + 3 * seconds[::-1]).normalize(),
            "active": rng.random(count) < 0.5,
            "size": rng.random(count),
        }
    )
    frame.to_csv(tmp_path / "t.csv", index=False)
    frame.to_parquet(tmp_path / "t.parquet")
    forms = [frame, pd.read_csv(tmp_path / "t.csv")]
    forms += [uncurse.read(tmp_path / name, metric="gower") for name in ("t.csv", "t.parquet")]
    expected = uncurse.Index(frame, "gower").knn(frame.assign(further=1), 4).distances
    for data in forms:
        for queries in forms:
            found = uncurse.Index(data, "gower").knn(queries, 4)
            np.testing.assert_allclose(found.distances, expected, atol=1e-12)


@pytest.mark.parametrize("metric", ["gower", "nan_euclidean"])
@pytest.mark.parametrize("radius", [None, 0])
def test_a_row_with_gaps_is_no_copy_of_those_that_it_agrees_with(metric, radius):
    rows = np.random.default_rng(0).random((200, 4))
    rows[:, 0], rows[0, 1:], rows[7, 2] = 1, np.nan, np.nan
    rows[50], rows[60] = rows[5], rows[7]
    assert uncurse.deduplicate(rows, radius, metric).dropped.tolist() == [50, 60]
    assert uncurse.diagnose(rows, metric=metric).duplicates == 2
    assert uncurse.intrinsic_dimension(rows, metric=metric).value == pytest.approx(3, abs=1)
