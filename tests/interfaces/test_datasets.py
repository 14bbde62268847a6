import warnings

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from scipy.stats import ks_2samp, kstest

from uncurse import datasets

with warnings.catch_warnings():  # it silences all warnings as it loads
    import skdim


@pytest.mark.parametrize("name", datasets.BENCHMARK)
def test_a_manifold_is_distributed_as_scikit_dimensions(name):
    benchmark = skdim.datasets.BenchmarkManifolds(random_state=0)
    dimension, width, _ = benchmark.truth.loc[name]
    theirs, ours = benchmark.generate(name, 8000, width, dimension), datasets.manifold(name, 8000)
    assert (ours.dimension, ours.data.shape) == (dimension, theirs.shape)
    for direction in np.random.default_rng(0).standard_normal((8, width)):
        assert ks_2samp(ours.data @ direction, theirs @ direction).statistic < 0.04


def test_spots_follow_their_definition():
    spots = datasets.spots(3, 5, rng=1)
    u = np.random.default_rng(1).random((3, 5))
    y, x = np.indices((32, 32))
    image = sum(
        np.exp(-((x - 16 * (i % 2) - 4.5 - 6 * u[2, i]) ** 2 + (y - 8 * (i // 2) - 3.5) ** 2) / 4.5)
        for i in range(5)
    )
    np.testing.assert_allclose(spots.data[2].reshape(spots.image_shape), image)
    np.testing.assert_array_equal(spots.parameters, u)
    assert datasets.spots(20_000, 2).target.var() == pytest.approx(0.5, rel=0.03)


def test_shapes():
    np.testing.assert_allclose(np.linalg.norm(datasets.sphere(10, 3).data, axis=1), 1)
    assert datasets.sphere(10, 3).data.shape == (10, 4)
    assert kstest(np.linalg.norm(datasets.ball(5000, 7).data, axis=1) ** 7, "uniform").pvalue > 0.01
    assert pdist(datasets.hamming_cube(200, 64).data, "hamming").mean() == pytest.approx(0.5, abs=0.01)


def test_every_name_loads():
    for name in datasets.names():
        assert np.asarray(datasets.load(name)).ndim == 2
    assert datasets.load("hamming-cube-7").data.shape == (2500, 7)
    assert datasets.load("noisy-spots-2").dimension == 2


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("torus", "Choose from: digits"),
        ("spots-9", "room for 8"),
        ("cube-0", "at least 1"),
        ("cube-99999", "at most"),
    ],
)
def test_a_bad_name_is_explained(name, message):
    with pytest.raises(ValueError, match=message):
        datasets.load(name)
