"""The estimators take all that `Index` or their namesakes take."""

import math
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import config_context, get_config
from sklearn import neighbors as theirs
from sklearn.base import clone
from sklearn.exceptions import DataConversionWarning
from sklearn.metrics import DistanceMetric
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import uncurse.sklearn as ours
from uncurse import Bits, Index, Metric, intrinsic_dimension
from uncurse.datasets.dataset import Dataset, Layout

RNG = np.random.default_rng(0)
X, QUERIES, Y = RNG.random((60, 4)), RNG.random((7, 4)), np.arange(60) % 2
SERIES = [RNG.random(RNG.integers(3, 9)) + 5 * kind for kind in Y]
WORDS = ["".join(RNG.choice(list("abcd" if kind else "wxyz"), RNG.integers(4, 9))) for kind in Y]
MEMBERS = [RNG.choice(20, RNG.integers(3, 9), replace=False) + 20 * kind for kind in Y]
APART = X + 5 * Y[:, np.newaxis]
SEARCHERS = [name for name in ours.__all__ if hasattr(theirs, name)]


def _ends(a, b):
    return math.hypot(a[0] - b[0], a[-1] - b[-1])


def _by_value(a, b):
    return math.dist(a["at"], b["at"])


def _by_key(a, b):
    return math.dist(_PLACES[a], _PLACES[b])


def _frobenius(a, b):
    return float(np.linalg.norm(a - b))


_PLACES = {(row, 7): tuple(point) for row, point in enumerate(APART)}
FORMS = {
    "ragged arrays": (SERIES, Metric(_ends)),
    "ragged lists": ([each.tolist() for each in SERIES], Metric(_ends)),
    "ragged, bare": (SERIES, _ends),
    "one odd length": ([*APART[:-1], np.r_[APART[-1], 5.5]], Metric(_ends)),
    "object array": (np.fromiter(SERIES, object), Metric(_ends)),
    "series of arrays": (pd.Series(SERIES, RNG.permutation(60)), Metric(_ends)),
    "dicts": ([{"at": row} for row in APART], Metric(_by_value)),
    "dicts, bare": ([{"at": row} for row in APART], _by_value),
    "tuples as keys": (list(_PLACES), Metric(_by_key)),
    "tuples as keys, bare": (list(_PLACES), _by_key),
    "numbers": (APART[:, 0].tolist(), Metric(_frobenius)),
    "stack, own metric": (APART.reshape(60, 2, 2), Metric(_frobenius)),
    "stack": (APART.reshape(60, 2, 2), "euclidean"),
    "series of vectors": (pd.Series(list(APART)), "euclidean"),
    "series of strings": (pd.Series(WORDS, RNG.permutation(60), "string"), "levenshtein"),
    "column of strings": (pd.DataFrame({"word": WORDS}), "indel"),
    "tuple of strings": (tuple(WORDS), None),
    "series of sets": (pd.Series(map(set, MEMBERS)), "jaccard"),
    "lists of members": ([each.tolist() for each in MEMBERS], "jaccard"),
    "lists of letters": (list(map(list, WORDS)), "jaccard"),
    "bits": (Bits(np.repeat(np.c_[Y, 1 - Y] > 0, 16, axis=1) ^ (RNG.random((60, 32)) < 0.1)), "tanimoto"),
    "data set": (Dataset("apart", APART), "euclidean"),
    "numpy matrix": (APART.view(np.matrix), "euclidean"),
    "masked": (np.ma.array(APART), "manhattan"),
    "dot": (APART - 3, "dot"),
    "tanimoto": (np.array([np.isin(np.arange(40), each) for each in MEMBERS]), "tanimoto"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_items_is_classified(form):
    items, metric = FORMS[form]
    classifier = ours.KNeighborsClassifier(3, metric=metric)
    fitted = pickle.loads(pickle.dumps(make_pipeline(clone(classifier)).fit(items, Y)))
    np.testing.assert_array_equal(fitted.predict(items), Y)
    expected = Index(items, metric, "scan").knn(items, 3)
    np.testing.assert_allclose(fitted[0].kneighbors(items)[0], expected.distances, atol=1e-12)
    assert cross_val_score(classifier, items, Y, cv=3, error_score="raise").tolist() == [1, 1, 1]
    search = GridSearchCV(classifier, {"n_neighbors": [1, 3]}, cv=2, error_score="raise")
    assert search.fit(items, Y).best_score_ == 1
    graph = ours.KNeighborsTransformer(n_neighbors=2, metric=metric).fit_transform(items)
    np.testing.assert_allclose(graph.data, expected.distances.ravel(), atol=1e-12)


@pytest.mark.parametrize("form", ["ragged arrays", "dicts", "stack", "series of vectors", "data set", "bits"])
def test_the_dimension_takes_them_too(form):
    items, metric = FORMS[form]
    estimator = ours.IntrinsicDimension("mle", metric=metric).fit(items)
    assert estimator.dimension_ == intrinsic_dimension(items, metric, "mle").value


@pytest.mark.parametrize("metric", [Metric(_frobenius), _frobenius])
def test_a_function_gets_arrays_for_lists_of_rows(metric):
    search = ours.NearestNeighbors(metric=metric).fit(X.tolist())
    np.testing.assert_allclose(search.kneighbors(QUERIES.tolist(), 1)[0][:, 0], cdist(QUERIES, X).min(axis=1))


def test_the_dimensions_function_gets_arrays_for_lists_of_rows():
    by_function, by_name = (
        ours.IntrinsicDimension("mle", metric=each) for each in (Metric(_frobenius), None)
    )
    assert by_function.fit(X.tolist()).dimension_ == pytest.approx(by_name.fit(X).dimension_)


def test_a_declared_metric_takes_queries_of_another_length():
    classifier = ours.KNeighborsClassifier(metric=Metric(_ends)).fit(APART, Y)
    assert classifier.predict(np.full((1, 9), 5.5)).tolist() == [1]


def test_a_bare_function_gets_every_digit_of_whole_numbers():
    times = np.array([[0], [100]]) + 1_700_000_000_000_000_000
    search = ours.NearestNeighbors(n_neighbors=1, metric=lambda a, b: abs(a[0] - b[0])).fit(times)
    assert search.kneighbors()[0].tolist() == [[100], [100]]


def test_a_bare_function_need_not_be_a_metric():
    points = np.random.default_rng(0).random((400, 2)) * 10
    search = ours.NearestNeighbors(metric=lambda a, b: ((a - b) ** 2).sum()).fit(points)
    found = search.radius_neighbors(points[:20] + 0.5, 4.5, return_distance=False)
    assert list(map(len, found)) == (cdist(points[:20] + 0.5, points, "sqeuclidean") <= 4.5).sum(1).tolist()


def test_a_data_sets_metric_and_column_names_count():
    data = Dataset("rows", X, metric="cosine", layout=Layout(list("abcd")))
    queries = replace(data, data=QUERIES[:, ::-1], layout=Layout(list("dcba")))
    distances = ours.NearestNeighbors().fit(data).kneighbors(queries, 1)[0]
    np.testing.assert_allclose(distances[:, 0], cdist(QUERIES, X, "cosine").min(axis=1))


def test_hamming_is_a_share_of_packed_bits_too():
    rows = RNG.random((30, 16)) < 0.5
    plain, packed = (ours.NearestNeighbors(metric="hamming").fit(each) for each in (rows, Bits(rows)))
    np.testing.assert_array_equal(packed.kneighbors()[0], plain.kneighbors()[0])


def test_a_matrix_without_a_zero_under_jaccard_is_read_as_scikit_learn_reads_it():
    search = ours.NearestNeighbors(metric="jaccard").fit(np.array([[1, 2], [3, 4]]))
    assert search.kneighbors(np.array([[5, 0]]), 2)[0].tolist() == [[0.5, 0.5]]


def test_lists_of_numbers_under_jaccard_are_a_matrix_with_a_warning():
    with pytest.warns(DataConversionWarning, match="pass each as a set"):
        search = ours.NearestNeighbors(metric="jaccard").fit([[1, 2, 0], [4, 5, 6]])
    assert search.kneighbors([[9, 9, 9]], 2)[0].tolist() == [[0, 1 / 3]]


def test_an_iterator_is_read_once_and_a_refit_forgets_the_features():
    transformer = ours.KNeighborsTransformer(n_neighbors=1, mode="connectivity").fit(
        pd.DataFrame({"a": X[:, 0]})
    )
    assert transformer.fit_transform(iter(["a", "b"])).toarray().tolist() == [[1, 0], [0, 1]]
    assert not {"n_features_in_", "feature_names_in_"} & set(vars(transformer))


def test_products_cannot_be_weights():
    with pytest.raises(ValueError, match="negative product"):
        ours.KNeighborsRegressor(weights="distance", metric="dot").fit(X, Y)


@pytest.mark.parametrize("name", SEARCHERS)
def test_tags_and_attributes_are_the_namesakes(name):
    for metric in {each for names in theirs.VALID_METRICS.values() for each in names} | {_ends}:
        mine, peer = (getattr(module, name)(metric=metric) for module in (ours, theirs))
        assert mine.__sklearn_tags__() == peer.__sklearn_tags__(), metric
    frame = pd.DataFrame(X, columns=list("abcd"))
    for settings in ({}, {"p": 1}, {"p": 3}, {"metric": "l2"}, {"metric_params": {"w": [1, 2, 3, 4]}}):
        mine, peer = (getattr(module, name)(**settings).fit(frame, Y) for module in (ours, theirs))
        for attribute in (each for each in dir(peer) if not each.startswith("_")):
            value = getattr(mine, attribute)
            if attribute == "negative_outlier_factor_":
                np.testing.assert_allclose(value, getattr(peer, attribute))
            elif not callable(value):
                np.testing.assert_equal(value, getattr(peer, attribute), attribute)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("metric", ["precomputed", "nan_euclidean"])
def test_scikit_learns_checks_pass_wherever_the_namesake_passes(metric):
    mine, peer = (
        {
            each["check_name"]
            for each in check_estimator(module.KNeighborsClassifier(metric=metric), on_fail=None)
            if each["status"] == "failed"
        }
        for module in (ours, theirs)
    )
    assert mine <= peer | {"check_estimators_nan_inf"}  # a precomputed distance may be infinite


def test_an_estimator_under_another_metric_is_no_data():
    with pytest.raises(ValueError, match="another metric, 'manhattan'"):
        ours.NearestNeighbors().fit(ours.NearestNeighbors(p=1).fit(X))


@pytest.mark.parametrize("missing", [np.nan, -1])
def test_rows_with_gaps_agree_with_the_namesake(missing):
    holed = np.where(np.eye(60, 4), missing, X)
    options = {"metric": "nan_euclidean", "metric_params": {"missing_values": -1} if missing == -1 else None}
    mine, peer = (module.KNeighborsRegressor(**options).fit(holed, Y) for module in (ours, theirs))
    np.testing.assert_allclose(mine.predict(holed[:9]), peer.predict(holed[:9]))
    np.testing.assert_allclose(mine.kneighbors()[0], peer.kneighbors()[0], atol=1e-7)
    assert hasattr(mine._engine, "index") == (missing != -1)


def test_what_only_the_namesake_takes():
    metric = DistanceMetric.get_metric("manhattan")
    mine, peer = (module.KNeighborsRegressor(metric=metric).fit(X, Y) for module in (ours, theirs))
    np.testing.assert_allclose(mine.predict(X[:9]), peer.predict(X[:9]))
    expected = theirs.NearestNeighbors().fit(X).kneighbors(QUERIES)[1]
    for fitted in (theirs.KDTree(X), *(module.NearestNeighbors().fit(X) for module in (ours, theirs))):
        np.testing.assert_array_equal(ours.NearestNeighbors().fit(fitted).kneighbors(QUERIES)[1], expected)
    tags = (X > 0.5).astype(int)
    classifier = ours.KNeighborsClassifier(1).fit(X, sparse.csr_array(tags))
    np.testing.assert_array_equal(classifier.predict(X), tags)


def test_sparse_queries_under_weights():
    search = ours.NearestNeighbors(metric_params={"w": [1, 2, 3, 4]}).fit(X)
    np.testing.assert_array_equal(search.kneighbors(sparse.csr_matrix(QUERIES)), search.kneighbors(QUERIES))


@pytest.mark.skipif("sparse_interface" not in get_config(), reason="needs a newer scikit-learn")
def test_graphs_have_the_configured_type():
    with config_context(sparse_interface="sparray"):
        assert type(ours.KNeighborsTransformer().fit_transform(X)) is sparse.csr_array


def _graph(queries, k=8):
    return theirs.NearestNeighbors().fit(X).kneighbors_graph(queries, k, "distance")


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.coo_matrix, sparse.csc_array, sparse.lil_matrix])
@pytest.mark.parametrize("fitted_on", [cdist(X, X), _graph(X)], ids=["dense", "sparse"])
def test_a_graph_as_the_query_has_only_its_entries_for_neighbours(fitted_on, form):
    graph = _graph(np.vstack([QUERIES, X[:2]]))  # the last rows have an explicit 0
    queries = form(graph.copy())
    mine, peer = (module.NearestNeighbors(metric="precomputed").fit(fitted_on) for module in (ours, theirs))
    np.testing.assert_array_equal(mine.kneighbors(queries), peer.kneighbors(graph))
    for found, expected in zip(
        mine.radius_neighbors(queries, 0.4), peer.radius_neighbors(graph, 0.4), strict=True
    ):
        assert list(map(list, found)) == list(map(list, expected))
    for name, method in (("KNeighborsRegressor", "predict"), ("KNeighborsClassifier", "predict_proba")):
        mine, peer = (
            getattr(module, name)(metric="precomputed").fit(fitted_on, Y) for module in (ours, theirs)
        )
        np.testing.assert_allclose(getattr(mine, method)(queries), getattr(peer, method)(graph))
    for name in ("KNeighborsTransformer", "RadiusNeighborsTransformer"):
        mine, peer = (getattr(module, name)(metric="precomputed").fit(fitted_on) for module in (ours, theirs))
        np.testing.assert_array_equal(mine.transform(queries).indices, peer.transform(graph).indices)


@pytest.mark.parametrize("queries", [X, None], ids=["with its diagonal", "without"])
def test_a_fitted_graph_answers_for_its_own_rows_and_for_dense_ones(queries):
    search, plain = (
        ours.NearestNeighbors(metric="precomputed").fit(_graph(queries)),
        ours.NearestNeighbors().fit(X),
    )
    np.testing.assert_allclose(search.kneighbors(), plain.kneighbors())
    np.testing.assert_allclose(search.kneighbors(cdist(QUERIES, X)), plain.kneighbors(QUERIES))


def test_faults_in_a_graph_are_named():
    search = ours.NearestNeighbors(metric="precomputed").fit(cdist(X, X))
    with pytest.raises(ValueError, match="row 0 of the precomputed graph has only 3"):
        search.kneighbors(_graph(QUERIES, 3))
    with pytest.raises(ValueError, match=r"Negative values.*row 0, column"):
        search.kneighbors(-_graph(QUERIES))
    with pytest.raises(TypeError, match="'dok' format"):
        search.kneighbors(_graph(QUERIES).todok())
    rounded = sparse.csr_array(([0.5, -2e-16, 0.5], [9, 4, 2], [0, 3]), (1, 60))
    np.testing.assert_array_equal(search.kneighbors(rounded, 3), ([[0, 0.5, 0.5]], [[4, 2, 9]]))
    assert search.radius_neighbors(sparse.csr_array((1, 60)))[1][0].tolist() == []


@pytest.mark.parametrize("place", [[48.9, 2.4], [1.3, 103.8]], ids=["Paris", "Singapore"])
def test_degrees_are_refused_for_radians(place):
    search = ours.NearestNeighbors(n_neighbors=1, metric="haversine")
    with pytest.raises(ValueError, match=r"Row 1 of X.*radians"):
        search.fit([[0, 0], place])
    with pytest.raises(ValueError, match="radians"):
        search.fit(np.float32([[np.pi / 2, 2 * np.pi]])).kneighbors([place])


@pytest.mark.parametrize("names", [["longitude", "latitude"], ["pickup_lng", "pickupLat"], ["LON", "LAT"]])
def test_the_names_of_columns_tell_longitude_from_latitude(names):
    places = X[:, :2] * [1.5, 3]
    expected = theirs.NearestNeighbors(metric="haversine").fit(places).kneighbors(places[:9] / 2)
    frame = pd.DataFrame(places[:, ::-1], columns=names)
    found = ours.NearestNeighbors(metric="haversine").fit(frame).kneighbors(frame[:9] / 2)
    np.testing.assert_allclose(found, expected)
