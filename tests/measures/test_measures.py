"""Concentration, the forecast, learning curves and compression."""

import math

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier

import uncurse
from uncurse import Index, compression, concentration, datasets, forecast, learning_curve, theory


def test_concentration_follows_its_definitions():
    points = datasets.cube(150, 7).data
    pairs, rows, found = pdist(points), np.sort(cdist(points, points), axis=1), concentration(points)
    assert (found.mean, found.std) == pytest.approx((pairs.mean(), pairs.std()))
    assert found.chavez_dimension == pytest.approx(pairs.mean() ** 2 / (2 * pairs.var()))
    assert found.relative_contrast == pytest.approx(np.median((rows[:, -1] - rows[:, 1]) / rows[:, 1]))
    assert found.shares.sum() == pytest.approx(1)
    assert concentration(cdist(points, points), "precomputed").relative_contrast == pytest.approx(
        found.relative_contrast
    )


def test_concentration_on_a_sphere():
    points = datasets.sphere(5000, 19).data
    assert concentration(points * 7, "cosine").mean == pytest.approx(
        theory.mean_sphere_distance(20), rel=1e-3
    )
    found = concentration(np.arccos(np.clip(points[:2000] @ points[:2000].T, -1, 1)), "precomputed")
    np.testing.assert_allclose(found.alphas, theory.sphere_concentration(found.epsilons, 19), atol=0.01)


def test_contrast_falls_with_dimension_and_with_p():
    low, high = (concentration(datasets.cube(1000, d)) for d in (5, 100))
    assert low.relative_contrast > 10 * high.relative_contrast
    assert high.contrast_by_p[0.5] > high.contrast_by_p[1] > high.contrast_by_p[2] > high.contrast_by_p[4]


def test_duplicates_leave_contrast_finite():
    points = datasets.cube(100, 5).data
    assert concentration(np.vstack([points, points])).relative_contrast == pytest.approx(
        concentration(points).relative_contrast
    )


def assert_foretold(items, queries, metric="euclidean", method="pivots"):
    measured = Index(items, metric, method, pivots=32).knn(queries).evaluations.mean() / len(items)
    assert forecast(items, metric, method=method).fraction == pytest.approx(measured, rel=0.25)
    ahead = forecast(items[: len(items) // 10], metric, n=len(items), method=method)
    assert 1 / 1.5 < ahead.fraction / measured < 1.5


@pytest.mark.parametrize(
    ("metric", "method"), [("euclidean", "pivots"), ("manhattan", "pivots"), ("cosine", "simplex")]
)
@pytest.mark.parametrize("d", [3, 10, 40])
def test_the_forecast_comes_true(d, metric, method):
    points = datasets.gaussian(8300, d).data
    assert_foretold(points[300:], points[:300], metric, method)


@pytest.mark.parametrize("name", ["mnist_test.npz/images", "ucr_crop.npz/series", "geonames_latlon.npy/"])
def test_the_forecast_comes_true_on_real_data(public_data, name):
    file, key = name.split("/")
    points = np.random.default_rng(0).permutation(np.load(public_data / file)[key or ...])
    assert_foretold(points[400:], points[:400])


def test_the_forecast_for_a_radius():
    points = datasets.cube(5200, 8).data
    measured = Index(points[200:], method="pivots", pivots=8).range(points[:200], 0.4).evaluations.mean()
    assert forecast(points[200:], radius=0.4, pivots=8).evaluations == pytest.approx(measured, rel=0.15)


def test_the_forecast_agrees_with_the_planner():
    manhattan = uncurse.Metric(lambda a, many: np.abs(many - a).sum(axis=1), batch=True)
    for d, helps in ((3, True), (128, False)):
        index = Index(datasets.cube(1000, d).data, manhattan)
        found = forecast(index)
        assert found.helps == helps == (index.prepare().explain().method == "pivots")
        assert found.best_fraction == found.fractions.min() <= found.fraction


def test_the_forecast_needs_a_true_metric():
    points = datasets.cube(300, 3).data
    assert forecast(cdist(points, points), "precomputed").fraction == pytest.approx(forecast(points).fraction)
    with pytest.raises(uncurse.NotApplicableError, match="true metric"):
        forecast(cdist(points, points, "sqeuclidean"), "precomputed")


def test_the_error_is_scikit_learns():
    data, target = datasets.cube(900, 4).data, np.random.default_rng(0).random(900) < 0.3
    curve = learning_curve(data[:600], target[:600], sizes=[100, 600], test=(data[600:], target[600:]))
    fits = (KNeighborsClassifier(5).fit(data[:size], target[:size]) for size in (100, 600))
    assert curve.errors == pytest.approx([1 - fit.score(data[600:], target[600:]) for fit in fits])


def test_no_item_predicts_itself():
    data, coins = datasets.cube(2000, 3).data, np.random.default_rng(0).choice(["heads", "tails"], 2000)
    curve = learning_curve(data, coins, k=1)
    np.testing.assert_allclose(curve.errors, 0.5, atol=0.04)
    np.testing.assert_allclose(
        learning_curve(cdist(data, data), coins, 1, "precomputed").errors, curve.errors
    )


def test_neighbour_distance_falls_with_slope_one_over_d():
    curve = learning_curve(datasets.sphere(8000, 4))
    assert curve.slope == pytest.approx(curve.expected_slope, rel=0.05) == pytest.approx(-0.25, rel=0.05)
    assert curve.samples_for(curve.errors[-1] / 2) == pytest.approx(16 * 8000, rel=0.3)


def test_a_floor_is_found_and_said():
    spots = datasets.spots(4000, 2)
    curve = learning_curve(spots.parameters, spots.target + np.random.default_rng(0).normal(0, 0.2, 4000))
    assert curve.floor == pytest.approx(0.2 * math.sqrt(1 + 1 / 5), rel=0.06)
    with pytest.warns(uncurse.DataWarning, match="fitted floor of 0.2"):
        assert curve.samples_for(0.1) == math.inf
    assert curve.error_at(curve.samples_for(0.25)) == pytest.approx(0.25, rel=0.01)


def test_fashion_mnists_error_is_foretold_from_a_tenth(fashion):
    images, labels = fashion
    curve = learning_curve(images[:6000], labels[:6000])
    measured = learning_curve(images, labels, sizes=[30_000, 60_000], dimension=15).errors[-1]
    assert curve.error_at(60_000) == pytest.approx(measured, abs=0.015)
    assert curve.interval_at(60_000)[0] < measured < curve.interval_at(60_000)[1]


@pytest.mark.parametrize(
    ("target", "message"),
    [
        (np.arange(99), "one value for each of 100 items, not 99"),
        ([0.5] * 17 + [np.nan] * 83, "Row 17 of the target holds nan"),
        (["a"] * 5 + [None] * 95, "Row 5 of the target holds None"),
    ],
)
def test_a_bad_target_is_named(target, message):
    with pytest.raises(ValueError, match=message):
        learning_curve(datasets.cube(100, 2), target)


def test_compression_finds_the_width_that_scikit_learns_pca_needs():
    data = datasets.gaussian(256, 60).data * 0.85 ** np.arange(60)
    found, true = compression(data), np.argsort(cdist(data, data))[:, 1:11]

    def recall(width):
        short = PCA(width, svd_solver="full").fit_transform(data)
        return np.mean(
            [np.isin(*rows) for rows in zip(np.argsort(cdist(short, short))[:, 1:11], true, strict=True)]
        )

    assert recall(found.pca.width_for_recall - 1) < 0.9 <= recall(found.pca.width_for_recall)
    assert found.jl_width_squared == theory.jl_width_squared(256, 0.1)


def test_a_random_projection_needs_what_the_normal_law_says():
    found = compression(datasets.gaussian(400, 900), distortion=0.15)
    assert found.random.width_for_distortion == pytest.approx((2.576 / 0.15) ** 2 / 2, rel=0.2)
    assert found.random.width_for_recall is None
