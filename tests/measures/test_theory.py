"""The closed forms, against published tables, simulation, and arbitrary precision."""

import mpmath
import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.random_projection import johnson_lindenstrauss_min_dim

from uncurse import Index, datasets, theory

DIMENSIONS = [2, 3, 5, 10, 20, 50, 100, 1024]
MILLION = 10**6


def test_the_volume_table():
    core = [0.9025, 0.8574, 0.7738, 0.5987, 0.3585, 0.07694, 5.921e-3, 1.545e-23]
    assert [float(f"{share:.4g}") for share in theory.core_share(0.95, DIMENSIONS)] == core
    logs = [-0.105, -0.281, -0.784, -2.604, -7.609, -27.813, -69.729, -1220.255]
    assert theory.ball_share(DIMENSIONS, log10=True).round(3).tolist() == logs
    np.testing.assert_allclose(theory.ball_volume([1, 2, 3]), [2, np.pi, 4 * np.pi / 3])
    np.testing.assert_allclose(theory.shell_share(0.05, DIMENSIONS), 1 - np.array(core), atol=1e-4)
    assert np.all(theory.shell_share_bound(0.05, DIMENSIONS) <= theory.shell_share(0.05, DIMENSIONS))


def test_counting():
    assert theory.cell_count(10, 3) == 1000
    assert round(theory.edge_length(0.1, 10), 1) == 0.8
    assert theory.data_factor(8) == 256
    assert theory.query_cost(32, 1000, 900) == 132


def test_at_a_million_dimensions():
    half = mpmath.mpf(MILLION) / 2
    log_volume = half * mpmath.log10(mpmath.pi) - mpmath.loggamma(half + 1) / mpmath.log(10)
    assert theory.ball_volume(MILLION, log10=True) == pytest.approx(float(log_volume), rel=1e-13)
    assert (theory.ball_volume(MILLION), theory.cell_count(10, MILLION)) == (0, np.inf)
    assert theory.cell_count(10, MILLION, log10=True) == MILLION
    assert theory.shell_share(1e-20, MILLION) == pytest.approx(1e-14, rel=1e-9, abs=0)
    assert theory.neighbor_radius(1, 1e9, MILLION) == pytest.approx(
        float(10 ** ((-9 - log_volume) / MILLION))
    )
    assert theory.mean_sphere_distance(MILLION) == pytest.approx(
        np.sqrt(2) * (1 - 1 / (8 * MILLION)), rel=1e-11
    )
    assert theory.discard_bound(32, 1, MILLION, log10=True) == pytest.approx(
        np.log10(64) - MILLION / 8 / np.log(10)
    )
    assert theory.deviation_probability(1e13, theory.pivot_vc_dimension("euclidean", MILLION, 32), 0.01) == 1
    assert theory.deviation_probability(1e16, theory.pivot_vc_dimension("euclidean", MILLION, 32), 0.01) == 0


@pytest.mark.parametrize(
    ("epsilon", "d"), [(0.3, 3), (1.5, 20), (1e-3, MILLION), (0.02, MILLION), (0.5, MILLION), (1, 2000)]
)
def test_the_spheres_concentration_function(epsilon, d):
    with mpmath.workdps(40):
        edge = mpmath.cos(epsilon)
        width = min(mpmath.pi / 2 - epsilon, 60 / (d * mpmath.tan(epsilon)))
        cap = mpmath.quad(
            lambda t: (mpmath.cos(t) / edge) ** (d - 1), mpmath.linspace(epsilon, epsilon + width, 30)
        )
        expected = mpmath.log10(cap * edge ** (d - 1) / mpmath.beta(mpmath.mpf(d) / 2, 0.5))
    assert theory.sphere_concentration(epsilon, d, log10=True) == pytest.approx(float(expected), rel=1e-8)
    assert theory.sphere_concentration(epsilon, d) == pytest.approx(float(10**expected), rel=1e-6, abs=0)
    assert expected <= theory.sphere_concentration_bound(epsilon, d, log10=True)


def test_the_concentration_functions_ends():
    assert theory.sphere_concentration([0, np.pi / 2, 3], 10).tolist() == [0.5, 0, 0]


def test_mean_distances_on_spheres():
    widths = [10, 20, 50, 100]
    np.testing.assert_allclose(theory.mean_sphere_distance(widths), [1.393, 1.413, 1.410, 1.412], rtol=0.04)
    projected = theory.mean_sphere_distance(widths, projected_to=2)
    np.testing.assert_allclose(projected, [0.564, 0.397, 0.244, 0.180], rtol=0.04)
    assert theory.mean_sphere_distance([2, 3]) == pytest.approx([4 / np.pi, 4 / 3])


def test_near_orthogonality_holds_in_a_sample():
    points = datasets.ball(300, 2000).data
    shortest, largest = theory.near_orthogonality(300, 2000)
    products = points @ points.T
    assert 0.99 < shortest <= np.sqrt(products.diagonal().min())
    assert np.abs(np.triu(products, 1)).max() <= largest < 0.14


def test_the_neighbour_radius_is_that_of_a_sample():
    radii = Index(datasets.sphere(20_000, 3).data).knn_graph(20).distances[:, -1]
    assert theory.neighbor_radius(20, 20_000, 3, density=1 / (2 * np.pi**2)) == pytest.approx(
        radii.mean(), rel=0.01
    )


def test_the_discard_bound_holds_in_a_sample():
    points = datasets.sphere(2000, 201).data
    evaluations = Index(points[50:], method="pivots", pivots=4).range(points[:50], 0.35).evaluations
    assert 1 - evaluations.mean() / 1950 <= theory.discard_bound(4, 0.35, 200) < 0.4


def test_vc_dimensions():
    assert [theory.vc_dimension(family, 7) for family in ("half-spaces", "balls", "boxes")] == [8, 8, 14]
    found = [theory.pivot_vc_dimension(metric, 16, 5) for metric in ("euclidean", "chebyshev", "hamming")]
    assert found == pytest.approx(5 * np.log(30) * np.array([140, 260, 164]))
    expected = 4 * (2 * np.e * 1e5 / 3) ** 3 * np.exp(-1e5 * 0.1**2 / 8)
    assert theory.deviation_probability(1e5, 3, 0.1) == pytest.approx(expected, rel=1e-9, abs=0)


def test_johnson_lindenstrauss():
    assert theory.jl_width_squared(MILLION, 0.1) == 11_841 == johnson_lindenstrauss_min_dim(MILLION, eps=0.1)
    points, width = datasets.gaussian(200, 3000).data, theory.jl_width(200, 0.2)
    projected = points @ np.random.default_rng(0).standard_normal((3000, width)) / np.sqrt(width)
    assert 0.1 < np.abs(pdist(projected) / pdist(points) - 1).max() < 0.2


def test_particles_grow_exponentially():
    assert theory.particles_needed([2, 4]) == pytest.approx([np.e, np.e**2])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: theory.edge_length(1.5, 3), "share must be at least 0 and at most 1, not 1.5"),
        (lambda: theory.ball_volume([3, np.nan]), "d must be at least 1, not nan"),
        (lambda: theory.jl_width(10, 0), "epsilon must be above 0 and below 1"),
        (lambda: theory.vc_dimension("cones", 3), "Choose from: half-spaces"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
