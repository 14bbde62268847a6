"""The default dimension estimate, and the inputs that break other tools."""

import json
import math

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import ortho_group

import uncurse
from uncurse import datasets, intrinsic_dimension
from uncurse.measures.dimension.api import METHODS

CUBE = datasets.cube(1000, 5).data


def rotated(data, width):
    return data @ ortho_group.rvs(width, random_state=0)[: data.shape[1]]


def error(dataset, data=None):
    return abs(intrinsic_dimension(dataset if data is None else data).value / dataset.dimension - 1)


def test_the_benchmark_manifolds():
    assert np.mean([error(datasets.manifold(name, rng=7)) for name in datasets.BENCHMARK]) <= 0.05


@pytest.mark.parametrize("noise", [0, 0.01, 0.02, 0.05])
@pytest.mark.parametrize("d", [1, 2, 4, 8])
def test_the_spots(d, noise):
    assert error(datasets.spots(2000, d, noise=noise, rng=7)) <= 0.15


def test_the_interval_holds_and_is_narrow():
    shapes = (datasets.cube, datasets.gaussian, datasets.sphere)
    drawn = [shape(1500, d, rng=d) for shape in shapes for d in (2, 3, 5, 8, 13, 21, 34, 50)]
    low, high = np.transpose([intrinsic_dimension(each).interval for each in drawn])
    truth = np.array([each.dimension for each in drawn])
    assert np.mean((low <= truth) & (truth <= high)) >= 0.9
    assert np.max((high - low) / 2 / truth) <= 0.15


def test_verdicts():
    assert intrinsic_dimension(CUBE).verdict.startswith("stable")

    noisy = intrinsic_dimension(datasets.spots(2000, 1, noise=0.02))
    assert noisy.verdict.startswith("noise below")
    assert noisy.noise_scale == pytest.approx(0.02 * math.sqrt(2 * 1024), rel=0.7)
    assert noisy.profile.dimensions[0] > 50

    digits = intrinsic_dimension(datasets.digits())
    assert digits.verdict.startswith("no plateau")
    assert digits.interval[0] < 0.8 * digits.value < 1.2 * digits.value < digits.interval[1]

    few = intrinsic_dimension(datasets.gaussian(60, 500))
    assert few.verdict.startswith("too few points")
    assert 20 < few.interval[0] < 500 < few.interval[1] == math.inf


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("data", "duplicates", "strays"),
    [
        (np.vstack([CUBE, CUBE[:1]]), 1, 0),
        (np.vstack([CUBE, CUBE[:200]]), 200, 0),
        (np.tile(CUBE, (30, 1)), 29_000, 0),
        (rotated(np.vstack([CUBE, CUBE[:200]]), 30), 200, 0),
        (np.vstack([CUBE, CUBE[:200].astype(np.float32)]), 200, 0),
        (CUBE + 1e7, 0, 0),
        (CUBE * 1e-6, 0, 0),
        (CUBE * 1e100, 0, 0),
        (np.vstack([CUBE, [1000, 0, 0, 0, 0]]), 0, 1),
        (rotated(CUBE, 55), 0, 0),
    ],
    ids=["repeat", "repeats", "tiled", "rotated", "rounded", "offset", "tiny", "huge", "outlier", "padded"],
)
def test_what_should_not_matter_does_not(method, data, duplicates, strays):
    result = intrinsic_dimension(data, method=method)
    assert (result.duplicates, result.strays) == (duplicates, strays)
    assert result.value == pytest.approx(intrinsic_dimension(CUBE, method=method).value, rel=1e-3)
    assert result.value == pytest.approx(5, rel=0.03 if method == "auto" else 0.17)


@pytest.mark.parametrize("method", METHODS)
def test_ties(method):
    rounded, grid = np.floor(CUBE * 10) / 10, np.indices((30, 30)).reshape(2, -1).T
    assert intrinsic_dimension(rounded, method=method).value == pytest.approx(
        5, rel=0.05 if method == "auto" else 0.2
    )
    # These three read the regular spacing itself.
    slack = {"auto": 0.05, "tle": 0.65, "correlation": 0.4, "mst": 0.3}.get(method, 0.2)
    assert intrinsic_dimension(grid, method=method).value == pytest.approx(2, rel=slack)


def test_close_but_distinct_items_are_not_duplicates():
    assert intrinsic_dimension(datasets.spots(2000, 1, rng=[0, 1, 1]), method="mle").duplicates == 0


def test_duplicates_among_equidistant_items():
    result = intrinsic_dimension(np.vstack([np.eye(150), np.eye(150)]))
    assert result.duplicates == 150
    assert result.kind == "lower bound"


def test_few_points_of_a_ball():
    low, high = intrinsic_dimension(datasets.ball(512, 50)).interval
    assert 40 < low <= 50 <= high


@pytest.mark.parametrize("method", METHODS)
def test_equal_rows_and_too_few(method):
    assert intrinsic_dimension(np.ones((100, 4)), method=method).value == 0
    for count in (0, 1, 3):
        with pytest.raises(
            uncurse.NotApplicableError, match=rf"at least \d+ distinct items, .* has {count}\."
        ):
            intrinsic_dimension(CUBE[:count], method=method)


def test_every_form_of_the_same_distances_gives_the_same_result():
    data = CUBE[:300]
    expected = intrinsic_dimension(data)
    batch = uncurse.Metric(lambda a, many: np.linalg.norm(many - a, axis=1), batch=True)
    for result in (
        intrinsic_dimension(cdist(data, data), "precomputed"),
        intrinsic_dimension(data, batch),
        intrinsic_dimension(list(map(tuple, data)), uncurse.Metric(math.dist)),
        intrinsic_dimension(uncurse.Index(data, method="pivots", workers=1)),
    ):
        assert (result.value, *result.interval) == pytest.approx((expected.value, *expected.interval))


@pytest.mark.parametrize(
    ("metric", "params"),
    [("manhattan", None), ("chebyshev", None), ("minkowski", {"p": 3}), ("minkowski", {"p": 0.1})],
)
def test_other_norms(metric, params):
    assert intrinsic_dimension(CUBE, metric, metric_params=params).value == pytest.approx(5, rel=0.2)


@pytest.mark.parametrize("method", ["auto", "mle", "correlation"])
def test_cosine_is_not_halved(method):
    sphere = datasets.sphere(1000, 8).data
    scaled = sphere * np.random.default_rng(0).uniform(1, 9, (1000, 1))
    assert intrinsic_dimension(scaled, "cosine", method).value == pytest.approx(
        intrinsic_dimension(sphere, method=method).value
    )
    assert intrinsic_dimension(scaled, "cosine", method).value == pytest.approx(8, rel=0.15)


def test_many_items_unwind_what_a_sample_cannot():
    turns = np.random.default_rng(0).random(600_000)
    coil = np.c_[np.cos(1500 * turns), np.sin(1500 * turns), 8 * turns]
    result = intrinsic_dimension(coil)
    assert result.interval[0] <= 1 <= result.interval[1]


def test_an_index_brings_its_own_metric():
    with pytest.raises(ValueError, match="its own metric"):
        intrinsic_dimension(uncurse.Index(CUBE), metric="cosine")


def test_an_infinite_distance_is_named():
    matrix = cdist(CUBE[:50], CUBE[:50])
    matrix[:25, 25:] = matrix[25:, :25] = np.inf
    with pytest.raises(ValueError, match=r"from item \d+ to item \d+ is infinite"):
        intrinsic_dimension(matrix, "precomputed")


def test_the_result_prints_plots_and_serialises():
    from matplotlib.figure import Figure

    result = intrinsic_dimension(np.vstack([CUBE, CUBE[:2]]))
    assert "2 duplicates" in repr(result)
    assert float(result) == json.loads(json.dumps(result.to_dict(), allow_nan=False))["value"]
    line = result.plot(Figure().subplots()).lines[0]
    np.testing.assert_array_equal(line.get_xydata().T, [result.profile.radii, result.profile.dimensions])
