"""The dimension of data that is no independent sample of one smooth shape."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.integrate import odeint
from scipy.signal import lfilter
from scipy.special import expit

from uncurse import datasets, intrinsic_dimension

ITEMS = 2500
TIMES = np.linspace(0, 1, ITEMS)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def assert_is_about(found, truth, rel=0.1):
    assert found.value == pytest.approx(truth, rel=rel)
    assert found.interval[0] <= truth <= found.interval[1]


def correlated(white, rho, axis=0):
    return lfilter([np.sqrt(1 - rho**2)], [1, -rho], white, axis=axis)


def notes(found):
    return " ".join(found.notes)


@pytest.mark.parametrize(
    ("originals", "spread"), [(datasets.gaussian(500, 8), 0.025), (datasets.spots(300, 4), 0.005)]
)
def test_clumps_count_once(originals, spread, rng):
    copies = originals.data.repeat(5, axis=0)
    found = intrinsic_dimension(rng.permutation(copies + rng.normal(0, spread, copies.shape)))
    assert_is_about(found, originals.dimension, rel=0.15)
    assert found.clump_size == 5
    assert "clumps of about 5" in notes(found)


def test_an_attractor_has_a_fractional_dimension():
    points = [(0.1, 0.1)]
    for _ in range(ITEMS + 100):
        x, y = points[-1]
        points.append((1 - 1.4 * x**2 + y, 0.3 * x))
    found = intrinsic_dimension(np.array(points[101:]))
    assert_is_about(found, 1.25, rel=0.05)
    assert "fractional" in notes(found)
    assert found.clump_size is None


def test_a_brownian_trail_has_two_dimensions(rng):
    found = intrinsic_dimension(rng.standard_normal((ITEMS, 10)).cumsum(axis=0))
    assert_is_about(found, 2, rel=0.15)
    assert "fractional" not in notes(found)


def test_a_chain_is_thinned(rng):
    found = intrinsic_dimension(correlated(rng.standard_normal((ITEMS, 8)), 0.95))
    assert_is_about(found, 8)
    assert found.stride > 1
    assert "consecutive rows" in notes(found)


@pytest.mark.parametrize("step", [0.002, 0.004])
def test_a_finely_sampled_flow_shows_its_attractor(step):
    def lorenz(point, _):
        x, y, z = point
        return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z

    # The run-in is short, so that chaos leaves the same path on every machine.
    path = odeint(lorenz, [-6, -3, 28], np.r_[0, 1 + step * np.arange(ITEMS)], mxstep=10_000)[1:]
    assert_is_about(found := intrinsic_dimension(path), 2.06, rel=0.15)
    assert found.stride > 1


@pytest.mark.parametrize(
    "curve",
    [
        [np.cos(20 * TIMES), np.sin(20 * TIMES), 3 * TIMES],
        [np.cos(60 * TIMES), np.sin(60 * TIMES), 3 * TIMES],
        [TIMES * np.cos(60 * TIMES), TIMES * np.sin(60 * TIMES)],
        [TIMES * np.cos(60 * TIMES), TIMES * np.sin(60 * TIMES), TIMES**2],
        [TIMES, np.sin(30 * TIMES)],
        [np.cos(6 * np.pi * TIMES + 0.1), np.cos(8 * np.pi * TIMES + 0.7)],
    ],
    ids=["helix", "tight helix", "spiral", "conical spiral", "wave", "Lissajous figure"],
)
def test_an_ordered_curve_is_not_thinned(curve):
    found = intrinsic_dimension(np.transpose(curve))
    assert_is_about(found, 1, rel=0.15)
    assert (found.stride, found.parts) == (1, None)


def test_sorted_rows_are_no_trajectory(rng):
    cube = rng.random((1000, 3))
    assert intrinsic_dimension(cube[cube[:, 0].argsort()]).stride is None


@pytest.mark.parametrize(("low", "high", "offset"), [(2, 8, 10), (3, 6, 10), (1, 3, 0)])
def test_a_mixture_has_its_parts(low, high, offset, rng):
    first = np.pad(rng.random((600, low)), ((0, 0), (0, high - low)), constant_values=-0.2)
    found = intrinsic_dimension(np.vstack([first, rng.random((900, high)) + offset]))
    assert found.kind == "mixed"
    assert [part.value for part in found.parts] == pytest.approx([low, high], rel=0.15)
    assert [part.share for part in found.parts] == pytest.approx([0.4, 0.6], abs=0.02)
    assert np.mean(found.parts[0].members < 600) > 0.98


def test_one_dimension_is_not_called_mixed(rng):
    singles = [datasets.manifold(name, rng=3).data[:800] for name in list(datasets.BENCHMARK)[::3]]
    singles.append(np.vstack([rng.random((500, 4)), 20 + 5 * rng.standard_normal((500, 4))]))
    singles.append(rng.lognormal(size=(1000, 3)))
    assert [intrinsic_dimension(each).parts for each in singles] == [None] * len(singles)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("values", ["binary", "counts"])
def test_answers_and_counts_show_their_factors(values, form, rng):
    factors = rng.standard_normal((1000, 3)) @ rng.standard_normal((3, 500))
    draws = rng.binomial(1, expit(factors)) if values == "binary" else rng.poisson(np.exp(1 + 0.4 * factors))
    assert_is_about(found := intrinsic_dimension(form(draws)), 3, rel=0.15)
    assert found.values == values


def test_ratings_beside_an_age_are_not_counts(rng):
    table = np.c_[rng.integers(3, 7, (300, 20)), rng.integers(18, 80, 300)]
    assert intrinsic_dimension(table).values is None


def test_correlated_noise_is_seen_through(rng):
    u, v = rng.uniform(-1.5, 1.5, (2, ITEMS))
    surface = np.pad(np.c_[u, v, u**2 - v**2], ((0, 0), (0, 97)))
    white = rng.normal(0, 0.02, surface.shape)
    plain, found = (intrinsic_dimension(surface + noise) for noise in (white, correlated(white, 0.9, 1)))
    assert_is_about(found, 2)
    assert "correlated" in notes(found)
    assert "correlated" not in notes(plain)


def test_the_seed_does_not_matter_to_small_data():
    for data in (datasets.digits().data[:700], datasets.spots(700, 3, noise=0.02)):
        assert len({str(intrinsic_dimension(data, rng=seed)) for seed in range(3)}) == 1


def test_only_a_calibrated_interval_is_called_95_percent():
    found = intrinsic_dimension(datasets.digits())
    assert not found.calibrated
    assert "95%" not in str(found)
    assert "95% interval" in str(intrinsic_dimension(datasets.sphere(500, 3)))


def test_a_range_of_doubt_reaches_what_neighbours_show(rng):
    words = rng.poisson(3 / np.arange(1, 1001), (600, 1000))
    found = intrinsic_dimension(sparse.csr_array(words), "cosine")
    assert found.interval[1] >= np.median(found.profile.dimensions[found.profile.neighbors <= 64])


def test_the_faces(public_data):
    faces = np.load(public_data / "isomap_faces_32x32.npy")
    assert_is_about(found := intrinsic_dimension(faces), 3)
    assert str(intrinsic_dimension(faces, rng=1)) == str(found)


def test_small_clusters_in_doubt_are_no_mixture(public_data):
    table = pd.read_csv(public_data / "penguins_raw.csv").select_dtypes("number").dropna()
    assert intrinsic_dimension((table - table.mean()) / table.std()).parts is None
