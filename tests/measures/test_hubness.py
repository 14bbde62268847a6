import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import cdist
from scipy.stats import norm, skew

import uncurse
from uncurse import datasets, hubness, reduce_hubness

NOISE = datasets.gaussian(600, 50).data


def others(points, metric="euclidean"):
    distances = cdist(points, points, metric)
    np.fill_diagonal(distances, np.inf)
    return distances


def shared_votes(distances, k):
    radii = np.sort(distances, axis=1)[:, [k - 1]]
    nearer, tied = distances < radii, distances == radii
    return nearer + tied * (k - nearer.sum(axis=1, keepdims=True)) / tied.sum(axis=1, keepdims=True)


@given(
    arrays(
        np.int8,
        st.tuples(st.integers(12, 60), st.integers(1, 4)),
        elements=st.integers(0, 3),
        fill=st.nothing(),
    ),
    st.integers(1, 10),
    st.sampled_from(["euclidean", "chebyshev"]),
)
def test_ties_and_duplicates_share_the_count(points, k, metric):
    classes, votes = np.arange(len(points)) % 3, shared_votes(others(points, metric), k)
    found = hubness(points, k, metric, target=classes)
    np.testing.assert_allclose(found.occurrences, votes.sum(axis=0), atol=1e-9)
    bad = (votes * (classes[:, None] != classes)).sum(axis=0)
    assert found.bad_fraction == pytest.approx(bad.sum() / votes.sum())
    assert [hub.bad_count for hub in found.bad_hubs] == pytest.approx(bad[[hub.id for hub in found.bad_hubs]])


def test_the_figures_follow_from_the_counts():
    counts, found = shared_votes(others(NOISE), 10).sum(axis=0), hubness(NOISE)
    assert found.skewness == pytest.approx(skew(counts))
    assert found.robin_hood == pytest.approx(np.abs(counts - 10).sum() / 2 / counts.sum())
    assert found.antihub_fraction == pytest.approx(np.mean(counts == 0))
    assert (found.hubs[0].id, found.hubs[0].count) == (counts.argmax(), counts.max())


def test_the_baseline_is_that_of_random_neighbours():
    shuffled = hubness(np.random.default_rng(0).random((3000, 3000)), 5, "precomputed")
    assert shuffled.skewness == pytest.approx(shuffled.baseline.skewness, abs=0.12)
    assert shuffled.robin_hood == pytest.approx(shuffled.baseline.robin_hood, abs=0.01)


def test_random_bits_have_no_hubs():
    found = hubness(datasets.hamming_cube(2000, 6))
    assert (found.skewness, found.antihub_fraction, found.robin_hood) == (0, 0, 0)


def test_fashion_mnist(fashion):
    found = hubness(fashion[0][:5000])
    figures = [found.skewness, found.robin_hood, found.antihub_fraction, found.occurrences.max()]
    assert np.round(figures, 4).tolist() == [1.7923, 0.3537, 0.0944, 83]


def test_hubs_go_by_name():
    import pandas as pd

    names = [f"cell {number}" for number in range(600)]
    expected = names[hubness(NOISE).hubs[0].id]
    assert hubness(NOISE, labels=names).hubs[0].name == expected
    assert hubness(pd.DataFrame(NOISE, names)).hubs[0].name == expected
    top = hubness(uncurse.Index(NOISE, labels=names), sample=300).hubs[0]
    assert top.name == names[top.id]


@pytest.mark.parametrize("method", ["mutual-proximity", "local-scaling", "csls"])
def test_a_correction_follows_its_formula_and_lessens_hubs(method):
    distances = others(NOISE)
    nearest, finite = np.sort(distances, axis=1)[:, :10], np.isfinite(distances)
    if method == "mutual-proximity":
        further = norm.sf(
            distances,
            distances.mean(axis=1, where=finite),
            np.nanstd(np.where(finite, distances, np.nan), axis=1),
        )
        expected = 1 - further * further.T
    elif method == "local-scaling":
        expected = 1 - np.exp(-(distances**2) / np.outer(nearest[:, -1], nearest[:, -1]))
    else:
        crowding = np.mean(nearest**2, axis=1)
        expected = distances**2 - (crowding[:, None] + crowding) / 2
    np.testing.assert_allclose(
        reduce_hubness(NOISE, method=method, candidates=600).distances, np.sort(expected)[:, :10], atol=1e-12
    )
    assert hubness(reduce_hubness(NOISE, method=method)).skewness < hubness(NOISE).skewness / 2


@pytest.mark.parametrize("method", ["mutual-proximity", "local-scaling", "csls"])
def test_a_correction_survives_duplicates(method):
    for data in (np.vstack([NOISE, np.zeros((30, 50))]), np.ones((30, 2))):
        assert np.isfinite(reduce_hubness(data, method=method).distances).all()


@pytest.mark.parametrize("between", [False, True])
@pytest.mark.parametrize("method", ["mutual-proximity", "local-scaling", "csls"])
def test_a_correction_of_queries_follows_its_formula(method, between):
    items, queries = NOISE[:200], NOISE[200:300] + 0.3
    distances = cdist(queries, items)
    around = distances.T if between else np.sort(others(items), axis=1)[:, :-1]
    own, theirs = (np.sort(each, axis=1)[:, :5] for each in (distances, around))
    if method == "mutual-proximity":
        first = norm.sf(
            distances, distances.mean(axis=1, keepdims=True), distances.std(axis=1, keepdims=True)
        )
        expected = 1 - first * norm.sf(distances, around.mean(axis=1), around.std(axis=1))
    elif method == "local-scaling":
        expected = 1 - np.exp(-(distances**2) / np.outer(own[:, -1], theirs[:, -1]))
    else:
        expected = distances**2 - np.add.outer(np.mean(own**2, axis=1), np.mean(theirs**2, axis=1)) / 2
    found = reduce_hubness(items, queries, 5, method=method, candidates=200, between=between)
    np.testing.assert_array_equal(found.indices, expected.argsort(axis=1)[:, :5])
    np.testing.assert_allclose(found.distances, np.sort(expected)[:, :5], atol=1e-12)


@pytest.mark.parametrize("method", ["mutual-proximity", "local-scaling", "csls"])
def test_ties_among_word_counts_make_no_hubs_in_a_corrected_graph(method):
    counts = np.random.default_rng(0).poisson(0.7 / np.arange(1, 801) ** 0.8, (600, 800))
    assert hubness(reduce_hubness(counts, method=method)).skewness < hubness(counts).skewness


def test_a_graph_that_broke_its_ties_by_id_is_warned_of():
    graph = uncurse.Index(datasets.hamming_cube(500, 12)).knn_graph(10)
    with pytest.warns(uncurse.DataWarning, match="ties by id"):
        hubness(graph)
