"""The estimators, against scikit-learn's own checks, its own estimators, and its users of graphs."""

import numpy as np
import pytest
from scipy.sparse import csr_array, csr_matrix
from sklearn import neighbors as theirs
from sklearn.cluster import DBSCAN
from sklearn.datasets import load_iris, make_blobs
from sklearn.manifold import TSNE, Isomap
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import uncurse.sklearn as ours

RNG = np.random.default_rng(0)
X, QUERIES = RNG.random((300, 4)), RNG.random((40, 4))
SEARCHERS = [
    "NearestNeighbors",
    "KNeighborsTransformer",
    "RadiusNeighborsTransformer",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
]
OTHERS = ["IntrinsicDimension", "HDBSCAN", "DBSCAN", "LocalOutlierFactor"]


@pytest.mark.filterwarnings("ignore:n_neighbors .* is greater")
@parametrize_with_checks(
    [*(getattr(ours, name)() for name in SEARCHERS + OTHERS), ours.Treatment(quick=True)]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("name", SEARCHERS)
def test_the_parameters_are_scikit_learns(name):
    assert getattr(ours, name)().get_params() == getattr(theirs, name)().get_params() | {"recall": 1}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning")
@pytest.mark.parametrize(
    ("settings", "prepare"),
    [
        *(
            ({"metric": name}, np.asarray)
            for name in ("l2", "cityblock", "chebyshev", "cosine", "correlation", "sqeuclidean", "canberra")
        ),
        ({"p": 3}, np.asarray),
        ({"p": 1, "metric_params": {"w": [1, 2, 3, 4]}}, np.asarray),
        ({"metric": "seuclidean", "metric_params": {"V": np.arange(1.0, 5)}}, np.asarray),
        ({"metric": "mahalanobis", "metric_params": {"VI": np.eye(4) + 0.3}}, np.asarray),
        ({"metric": "haversine"}, lambda rows: rows[:, :2] * [1.5, 6]),
        ({"metric": "hamming"}, lambda rows: np.round(3 * rows[:, :3])),
        ({"metric": "jaccard"}, lambda rows: rows > 0.3),
        ({"metric": "cosine"}, csr_array),
        ({"metric": lambda a, b: np.abs(a - b).max()}, np.asarray),
        ({"metric": "precomputed"}, lambda rows: np.abs(rows[:, :1] - X[:, 0])),
    ],
)
def test_metrics_have_scikit_learns_names_and_units(settings, prepare):
    mine, peer = (module.NearestNeighbors(**settings).fit(prepare(X)) for module in (ours, theirs))
    for queries in (prepare(QUERIES), None):
        distances = peer.kneighbors(queries)[0]
        np.testing.assert_allclose(mine.kneighbors(queries)[0], distances, atol=1e-9)
        radius = distances[:, -1].mean() * 1.001 + 1e-9
        found, expected = (each.radius_neighbors(queries, radius, sort_results=True) for each in (mine, peer))
        np.testing.assert_allclose(np.concatenate(found[0]), np.concatenate(expected[0]), atol=1e-9)
        assert list(map(set, found[1])) == list(map(set, expected[1]))


@pytest.mark.parametrize("weights", ["uniform", "distance", lambda distances: np.exp(-distances)])
@pytest.mark.parametrize("outputs", [(), (2,)])
def test_predictions_are_scikit_learns(weights, outputs):
    labels, queries = (
        np.random.default_rng(1).choice(["a", "b", "c"], (300, *outputs)),
        np.vstack([QUERIES, X[:3]]),
    )
    mine, peer = (module.KNeighborsClassifier(4, weights=weights).fit(X, labels) for module in (ours, theirs))
    np.testing.assert_array_equal(mine.predict(queries), peer.predict(queries))
    np.testing.assert_allclose(mine.predict_proba(None), peer.predict_proba(None))
    values = np.random.default_rng(1).random((300, *outputs))
    mine, peer = (module.KNeighborsRegressor(weights=weights).fit(X, values) for module in (ours, theirs))
    np.testing.assert_allclose(mine.predict(queries), peer.predict(queries))


@pytest.mark.parametrize("mode", ["distance", "connectivity"])
@pytest.mark.parametrize(
    ("name", "settings"), [("KNeighborsTransformer", {}), ("RadiusNeighborsTransformer", {"radius": 0.3})]
)
def test_graphs_are_scikit_learns(name, settings, mode):
    mine, peer = (getattr(module, name)(mode=mode, **settings) for module in (ours, theirs))
    for found, expected in (
        (mine.fit_transform(X), peer.fit_transform(X)),
        (mine.transform(QUERIES), peer.transform(QUERIES)),
    ):
        assert type(found) is csr_matrix
        np.testing.assert_array_equal(found.indptr, expected.indptr)
        np.testing.assert_allclose(found.toarray(), expected.toarray())
    assert mine.get_feature_names_out().tolist() == peer.get_feature_names_out().tolist()


def test_each_sample_leads_its_row_among_duplicates():
    graph = ours.KNeighborsTransformer(n_neighbors=3).fit_transform(np.repeat(X[:5], 6, axis=0))
    assert graph.indices.reshape(30, 4)[:, 0].tolist() == list(range(30))
    assert graph.data.tolist() == [0] * 120


def test_dbscan_keeps_duplicates_together():
    points = np.vstack([make_blobs(300, random_state=0)[0], np.full((8, 2), 50)])
    pipeline = make_pipeline(ours.RadiusNeighborsTransformer(radius=0.4), DBSCAN(0.4, metric="precomputed"))
    labels = pipeline.fit_predict(points)
    np.testing.assert_array_equal(labels, DBSCAN(0.4).fit_predict(points))
    assert labels[-1] >= 0


def test_isomap_and_tsne():
    pipeline = make_pipeline(
        ours.KNeighborsTransformer(n_neighbors=10), Isomap(n_neighbors=10, metric="precomputed")
    )
    np.testing.assert_allclose(
        np.abs(pipeline.fit_transform(X)), np.abs(Isomap(n_neighbors=10).fit_transform(X)), atol=1e-6
    )
    points, blobs = make_blobs(150, 10, random_state=0)
    tsne = TSNE(perplexity=10, metric="precomputed", init="random", max_iter=300, random_state=0)
    embedded = make_pipeline(ours.KNeighborsTransformer(n_neighbors=31), tsne).fit_transform(points)
    assert ours.KNeighborsClassifier().fit(embedded, blobs).score(None, blobs) > 0.95


def test_grid_search_and_a_graph_as_input():
    data, species = load_iris(return_X_y=True)
    data = data + np.random.default_rng(0).normal(0, 1e-3, data.shape)  # no ties
    grid = {"n_neighbors": [1, 9], "p": [1, 2]}
    mine, peer = (
        GridSearchCV(module.KNeighborsClassifier(), grid).fit(data, species) for module in (ours, theirs)
    )
    np.testing.assert_array_equal(mine.cv_results_["mean_test_score"], peer.cv_results_["mean_test_score"])
    chained = make_pipeline(
        ours.KNeighborsTransformer(), ours.KNeighborsClassifier(metric="precomputed")
    ).fit(data, species)
    np.testing.assert_array_equal(
        chained.predict(data + 0.1), ours.KNeighborsClassifier().fit(data, species).predict(data + 0.1)
    )


def test_strings():
    words, kinds = ["cat", "cart", "bat", "house", "mouse", "louse"] * 3, list("aaabbb") * 3
    assert ours.KNeighborsClassifier(3).fit(words, kinds).predict(["rat", "horse"]).tolist() == ["a", "b"]
    search = GridSearchCV(ours.KNeighborsClassifier(1), {"metric": ["levenshtein", "osa"]}, cv=3).fit(
        np.array(words), kinds
    )
    assert search.best_score_ == 1
    assert ours.NearestNeighbors(metric="indel").fit(words).kneighbors(["cut"], 1)[0].tolist() == [[2]]


def test_the_dimension():
    assert ours.IntrinsicDimension().fit(X).dimension_ == pytest.approx(4, rel=0.05)
    assert ours.IntrinsicDimension("mle", method_params={"k": 8}).fit(X).interval_ is None
