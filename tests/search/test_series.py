"""Dynamic time warping and periodic coordinates, against the oracle and through each interface."""

import numpy as np
import oracle
import pytest
from engines import assert_same
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import cKDTree
from typer.testing import CliRunner

import uncurse
from uncurse import Index
from uncurse.cli.app import app
from uncurse.sklearn import KNeighborsClassifier, NearestNeighbors


def walks(rng, count, shortest, longest, channels=()):
    return [
        rng.standard_normal((steps, *channels)).cumsum(0)
        for steps in rng.integers(shortest, longest + 1, size=count)
    ]


def warping(items, window=None, method="auto", **options):
    return Index(items, "dtw", method, metric_params={"window": window}, **options)


@pytest.mark.parametrize("window", [None, 0, 3])
@pytest.mark.parametrize(
    "shape", [(14, 14, ()), (1, 20, ()), (6, 9, (3,))], ids=["equal", "unequal", "channels"]
)
def test_warping_kernels_match_the_oracle(shape, window):
    series = walks(np.random.default_rng(0), 112, *shape)
    items, queries = series[12:], series[:12]
    truth = np.array([[oracle.warped(query, item, window) for item in items] for query in queries])
    hits = warping(items, window, "codes").knn(queries, 5)
    np.testing.assert_array_equal(hits.indices, truth.argsort(kind="stable")[:, :5])
    np.testing.assert_allclose(hits.distances, np.sort(truth)[:, :5], rtol=1e-13)
    assert hits.evaluations.mean() < 10


@settings(max_examples=40)
@given(
    st.integers(0, 999), st.integers(1, 25), st.integers(0, 12), st.sampled_from([None, 0, 1, 4]),
    st.sampled_from(["plain", "ties", "offset", "outlier", "tiny", "constant"]), st.sampled_from([1, 7, 70]),
)  # fmt: skip
def test_the_filter_gives_the_answers_of_a_scan(seed, shortest, spread, window, kind, k):
    rng = np.random.default_rng(seed)
    change = {
        "plain": lambda each: each,
        "ties": lambda each: np.round(each / 3),
        "offset": lambda each: each + 1e9,
        "outlier": lambda each: each * (1e30 if rng.random() < 0.05 else 1),
        "tiny": lambda each: each * 1e-25 + (rng.random() < 0.5),
        "constant": np.ones_like,
    }[kind]
    series = list(
        map(change, walks(rng, 160, shortest, shortest + spread * (seed % 2), (2,) * (seed % 3 == 0)))
    )
    queries, where = (
        series[:9] + list(map(change, walks(rng, 2, 1, 50, series[0].shape[1:]))),
        rng.random(155) < 0.7,
    )

    def answers(index):
        radius = float(np.median((hits := index.knn(queries, k)).distances))
        return (
            hits,
            index.knn(queries, k, where=where),
            index.range(queries, radius),
            index.knn_graph(k),
            index.pairs(radius),
        )

    for found, expected in zip(
        *(answers(warping(series[5:], window, each)) for each in ("codes", "scan")), strict=True
    ):
        assert_same(found, expected)


def test_series_come_in_any_usual_form_and_outlive_updates_and_files(tmp_path):
    series = walks(np.random.default_rng(0), 60, 5, 9)
    padded = np.array([np.pad(each, (0, 9 - len(each)), constant_values=np.nan) for each in series])
    expected = warping(series, 2).knn(series[:4], 3)
    index = warping([each.tolist() for each in series[:40]], 2).prepare()
    index.add(padded[40:])
    index.save(tmp_path / "index")
    for other in (index, warping(padded, 2), warping(padded[..., None], 2), uncurse.load(tmp_path / "index")):
        assert_same(other.knn(padded[:4, :, None] if "channels" in repr(other) else series[:4], 3), expected)
    np.testing.assert_array_equal(index.knn(series[2], 3).indices, expected.indices[2:3])
    np.testing.assert_array_equal(index.items([41, 7])[0], series[41])


@pytest.mark.parametrize(
    ("data", "window", "message"),
    [
        ([[1, np.nan, 2], [1, 2, 3]], 1, "NaN at step 1 of series 0"),
        ([[1, 2], [np.nan, np.nan]], 1, "NaN at step 0 of series 1"),
        ([[1, 2], []], 1, r"Series 1 .* shape \(0,\)"),
        ([np.ones((4, 2)), np.ones((5, 3))], 1, "Series 1 .* channels go last"),
        ([1, 2, 3], 1, "one series"),
        ([[1, 2]], 0.1, "whole number of steps"),
    ],
)
def test_bad_series_are_refused(data, window, message):
    with pytest.raises(ValueError, match=message):
        warping(data, window)


def test_warping_serves_the_estimators_the_measures_and_the_command_line(tmp_path):
    rng = np.random.default_rng(0)
    classes = np.arange(200) % 2
    series = [
        np.sin(np.linspace(0, 3 + 6 * kind, rng.integers(20, 30))) + rng.normal(0, 0.1) for kind in classes
    ]
    classifier = KNeighborsClassifier(1, metric="dtw", metric_params={"window": 6}).fit(
        series[:150], classes[:150]
    )
    assert classifier.score(series[150:], classes[150:]) == 1
    assert "dtw" in uncurse.diagnose(series, "dtw", classes).items
    np.savetxt(
        tmp_path / "a.csv",
        [np.pad(each, (0, 30 - len(each)), constant_values=np.nan) for each in series],
        delimiter=",",
    )
    done = CliRunner().invoke(
        app, ["knn", str(tmp_path / "a.csv"), "-k", "1", "--metric", "dtw", "--window", "6"]
    )
    found = [float(line.split(",")[-1]) for line in done.stdout.splitlines()[1:]]
    np.testing.assert_allclose(found, warping(series, 6).knn_graph(1).distances[:, 0])


@pytest.mark.parametrize("method", ["scan", "tree", "pivots"])
@pytest.mark.parametrize(("metric", "p"), [("euclidean", 2), ("manhattan", 1)])
@pytest.mark.parametrize("periods", [360, [360, 0, 2.5], [7] * 11], ids=["one", "some", "wide"])
def test_periodic_distances_match_the_oracle(tmp_path, periods, metric, p, method):
    rows = np.random.default_rng(0).uniform(
        -1, 2, (900, np.size(periods) if np.ndim(periods) else 2)
    ) * np.maximum(periods, 1)
    items, queries = rows[50:], rows[:50]
    Index(items, metric, method, metric_params={"period": periods}).save(tmp_path / "index")
    index, truth = uncurse.load(tmp_path / "index"), oracle.wrapped(items, queries, np.array(periods), p)
    np.testing.assert_allclose((hits := index.knn(queries, 6)).distances, np.sort(truth)[:, :6], rtol=1e-10)
    np.testing.assert_array_equal(index.knn(queries[3], 6).indices, hits.indices[3:4])
    radius = np.quantile(truth, 0.05)
    np.testing.assert_array_equal(index.count(queries, radius), (truth <= radius).sum(axis=1))
    np.testing.assert_array_equal(index.items([4, 2]), items[[4, 2]])


def test_periods_agree_with_scipy_through_each_interface(tmp_path):
    points = np.random.default_rng(0).random((2000, 3))
    distances, ids = (each[:, 1:] for each in cKDTree(points, boxsize=1).query(points, 4))
    found = NearestNeighbors(n_neighbors=3, metric_params={"period": 1}).fit(points).kneighbors()
    np.testing.assert_array_equal(found[1], ids)
    np.save(tmp_path / "a.npy", points)
    done = CliRunner().invoke(app, ["knn", str(tmp_path / "a.npy"), "-k", "3", "--period", "1,1,1"])
    np.testing.assert_allclose(
        [float(line.split(",")[-1]) for line in done.stdout.splitlines()[1:]], distances.ravel()
    )
    for period in (-1, [1, 1], "wide", np.nan):
        with pytest.raises(ValueError, match="period must be a positive number, or one for each of the 3"):
            Index(points, metric_params={"period": period})


def test_transposed_series_and_ragged_files(tmp_path):
    import pandas as pd

    series = [np.random.default_rng(steps).random((3, steps)).T for steps in (20, 26, 22)]
    expected = uncurse.Index([each.copy() for each in series], "dtw").knn_graph(2).distances
    pd.DataFrame({"series": [each.tolist() for each in series]}).to_parquet(path := tmp_path / "s.parquet")
    for data in (series, uncurse.read(path, metric="dtw")):
        index = uncurse.Index(data, "dtw")
        np.testing.assert_array_equal(index.knn(uncurse.read(path, like=index), 3).distances[:, 1:], expected)


def test_channels_first_is_noticed():
    with pytest.warns(uncurse.DataWarning, match="channels go last"):
        uncurse.Index(np.zeros((5, 1, 96)), "dtw")
