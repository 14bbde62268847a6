"""The classic dimension estimators, against scikit-dimension and the published figures."""

import warnings

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import uncurse
from uncurse import datasets, intrinsic_dimension, local_dimension
from uncurse.measures.dimension.api import LOCAL_METHODS, METHODS

with warnings.catch_warnings():  # it silences all warnings as it loads
    import skdim

CLASSIC = METHODS[1:]
NEEDS_COORDINATES = ("lpca", "fisher")
CURVED = {name: datasets.manifold(name, 400).data for name in ("M4_Nonlinear", "M7_Roll", "M1_Sphere")}


def value(data, method, **settings):
    return intrinsic_dimension(data, method=method, **settings).value


def levina_bickel_of_peer(data, unbiased):
    fits = (skdim.id.MLE(unbiased=unbiased).fit(data, n_neighbors=k, comb="mean") for k in range(10, 21))
    return np.mean([fit.dimension_ for fit in fits])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # the peer's
@pytest.mark.parametrize("name", CURVED)
@pytest.mark.parametrize(
    ("method", "settings", "peer", "rtol"),
    [
        ("levina-bickel", {}, lambda x: levina_bickel_of_peer(x, False), 1e-9),
        ("levina-bickel", {"unbiased": True}, lambda x: levina_bickel_of_peer(x, True), 1e-9),
        ("mle", {}, lambda x: skdim.id.MLE().fit(x).dimension_, 1e-9),
        ("mle", {"k": 7}, lambda x: skdim.id.MLE().fit(x, n_neighbors=7).dimension_, 1e-9),
        ("twonn", {}, lambda x: skdim.id.TwoNN().fit(x).dimension_, 1e-9),
        ("twonn", {"discard": 0.25}, lambda x: skdim.id.TwoNN(0.25).fit(x).dimension_, 1e-9),
        ("gride", {}, lambda x: skdim.id.GRIDE().fit(x).dimension_, 1e-9),
        ("gride", {"k": (8, 20)}, lambda x: skdim.id.GRIDE(8, 20).fit(x).dimension_, 1e-9),
        ("tle", {}, lambda x: skdim.id.TLE().fit(x).dimension_, 1e-3),
        ("ess", {"k": 15}, lambda x: skdim.id.ESS().fit(x, n_neighbors=15).dimension_, 1e-9),
        ("mom", {}, lambda x: skdim.id.MOM().fit(x).dimension_, 1e-9),
        ("mada", {}, lambda x: skdim.id.MADA().fit(x).dimension_, 1e-9),
        ("correlation", {}, lambda x: skdim.id.CorrInt().fit(x).dimension_, 2e-3),
        ("lpca", {}, lambda x: skdim.id.lPCA().fit(x).dimension_, 0),
        ("fisher", {}, lambda x: skdim.id.FisherS().fit(x).dimension_, 1e-9),
        # These two draw random samples.
        ("danco", {}, lambda x: skdim.id.DANCo(D=20, ver="DANCoFit").fit(x).dimension_, 0.12),
        ("mst", {}, lambda x: skdim.id.PH(nsteps=20, subsamples=5, random_state=0).fit(x).dimension_, 0.1),
    ],
)
def test_agrees_with_scikit_dimension(name, method, settings, peer, rtol):
    assert value(CURVED[name], method, **settings) == pytest.approx(peer(CURVED[name]), rel=rtol)


def test_local_values_agree_with_scikit_dimension():
    data = CURVED["M4_Nonlinear"]
    theirs = skdim.id.MLE().fit(data, comb="mean").dimension_pw_
    np.testing.assert_allclose(local_dimension(data, method="levina-bickel", k=20), theirs)
    theirs = skdim.id.lPCA().fit_pw(data, n_neighbors=30).dimension_pw_
    np.testing.assert_array_equal(local_dimension(data, method="lpca", k=30), theirs)


def test_levina_bickel_on_the_papers_data(public_data):
    assert round(value(np.load(public_data / "isomap_faces_32x32.npy"), "levina-bickel"), 2) == 4.34
    hands = np.load(public_data / "cmu_hand_distances.npy")
    assert round(value(hands, "levina-bickel", metric="precomputed"), 2) == 3.09


def test_levina_bickel_on_fashion_mnist(fashion):
    images = fashion[0][:5000]
    plain, pooled = intrinsic_dimension(images, method=["levina-bickel", "mle"], k=20).values()
    unbiased = value(images, "levina-bickel", k=20, unbiased=True)
    assert np.round([plain.value, unbiased, pooled.value], 3).tolist() == [14.314, 13.560, 11.647]


def test_several_methods_search_once(monkeypatch):
    searches, search = [], uncurse.Index.knn_graph

    def counted(index, k, *, ids=None, recall=1):
        searches.append((k, ids is None))
        return search(index, k, ids=ids)

    names, data = ["mom", "twonn", "tle", "mle", "mada", "gride", "mst", "ess"], CURVED["M7_Roll"]
    monkeypatch.setattr(uncurse.Index, "knn_graph", counted)
    together = intrinsic_dimension(data, method=names)
    assert [k for k, is_whole in searches if is_whole] == [100]
    assert list(together) == names
    for name in names:
        assert together[name].value == pytest.approx(value(data, name))


@pytest.mark.parametrize("method", CLASSIC)
def test_distances_alone_give_the_same_or_a_reason(method):
    data = CURVED["M4_Nonlinear"]
    if method in NEEDS_COORDINATES:
        with pytest.raises(uncurse.NotApplicableError, match=f"{method} needs coordinates"):
            value(cdist(data, data), method, metric="precomputed")
    else:
        assert value(cdist(data, data), method, metric="precomputed") == pytest.approx(value(data, method))


@pytest.mark.parametrize("method", CLASSIC)
def test_a_sample_is_queried_against_all_the_items(method):
    data = datasets.sphere(4000, 4).data
    assert value(data, method, sample=1000) == pytest.approx(value(data, method), rel=0.12)


@pytest.mark.parametrize("method", LOCAL_METHODS)
def test_local_dimension_tells_a_curve_from_a_solid(method):
    rng = np.random.default_rng(0)
    curve, solid = np.outer(rng.random(300), [1, 1, 1, 1]) + 5, rng.random((700, 4))
    values = local_dimension(np.vstack([curve, solid, curve[:3]]), method=method)
    assert np.median(values[:300]) == pytest.approx(1, abs=0.15)
    assert np.median(values[300:]) == pytest.approx(4, abs=0.8)
    np.testing.assert_array_equal(values[-3:], values[:3])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "pca"}, "Unknown method 'pca'. Choose from: auto, levina-bickel"),
        ({"method": []}, "Unknown method"),
        ({"k": 10}, "'k' is not a setting of auto"),
        ({"method": "mle", "unbiased": True}, "'unbiased' is not a setting of mle"),
        ({"method": "mle", "k": (10, 20)}, "The k of mle is one number"),
        ({"method": "gride", "k": 4}, "The k of gride is two ranks"),
        ({"method": "gride", "k": (4, 4)}, "second k must be at least 5"),
        ({"method": "mle", "k": 2.5}, "k must be a whole number"),
        ({"method": "mle", "k": 10**6}, "at most 4,096"),
        ({"method": "levina-bickel", "k": 2, "unbiased": True}, "at least 3"),
        ({"method": "twonn", "discard": 1}, "from 0 to 0.5"),
        ({"method": "mom", "k": 400}, "needs at least 401 distinct items, and the data has 400"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        intrinsic_dimension(CURVED["M7_Roll"], **settings)


def test_equidistant_items_have_no_made_up_answer():
    with pytest.raises(uncurse.NotApplicableError, match="no finite answer"):
        value(np.eye(120), "mle")
