"""Inputs that could be misread: each gets its one plausible meaning, or an error that settles it."""

import numpy as np
import oracle
import pandas as pd
import pytest
from engines import assert_same
from rdkit import DataStructs
from scipy.sparse import csr_array

from uncurse import Bits, Index
from uncurse.datasets import Dataset

RNG = np.random.default_rng(0)


def first_row(items, metric):
    hits = Index(items, metric).knn(items[:1], len(items))
    return hits.distances[0, np.argsort(hits.indices[0])].tolist()


@pytest.mark.parametrize("form", [list, np.array, pd.DataFrame])
def test_lists_of_one_length_are_not_silently_all_alike(form):
    with pytest.raises(ValueError, match="set"):
        Index(form([[1, 2, 3], [4, 5, 6], [1, 2, 7]]), "jaccard")


def test_sets_and_lists_of_unequal_length_are_members():
    assert first_row([{1, 2, 3}, {4, 5, 6}, {1, 2, 7}], "jaccard") == [0, 1, 0.5]
    assert first_row([[1, 2, 3], [4, 5], [1, 2, 7]], "jaccard") == [0, 1, 0.5]


@pytest.mark.parametrize("form", [np.array, csr_array, np.float32])
def test_tanimoto_compares_counts_as_rdkit_does(form):
    def fingerprint(row):
        made = DataStructs.IntSparseIntVect(len(row))
        for place, count in enumerate(row):
            made[place] = int(count)
        return made

    assert first_row(np.array([[1, 1, 0], [9, 1, 0]]), "tanimoto") == [0, 0.8]
    counts = RNG.poisson(0.5, (60, 30))
    similar = DataStructs.BulkTanimotoSimilarity(fingerprint(counts[0]), list(map(fingerprint, counts)))
    hits = Index(form(counts), "tanimoto").prepare().knn(form(counts[:1]), 60)
    np.testing.assert_allclose(hits.distances[0], 1 - np.array(similar)[hits.indices[0]], atol=1e-15)


@pytest.mark.parametrize("metric", ["hamming", "tanimoto"])
@pytest.mark.parametrize("dtype", [np.int64, np.uint8, float])
def test_meaning_does_not_depend_on_which_values_came_first(metric, dtype):
    binary, other = RNG.integers(2, size=(90, 7)).astype(dtype), RNG.integers(4, size=(9, 7)).astype(dtype)
    index = Index(binary, metric).prepare()
    oracle.check_knn(index.knn(other, 5), oracle.distances(binary, other, metric), 5, metric, exact_ties=True)
    index.add(other)
    assert_same(index.knn_graph(5), Index(np.r_[binary, other], metric).knn_graph(5))


@pytest.mark.parametrize("names", [("latitude", "longitude"), ("Lat", "Lon"), ("pickup_lat", "pickup_lng")])
def test_column_names_say_which_is_the_latitude(names):
    places = pd.DataFrame(RNG.uniform(-80, 80, (200, 2)), columns=names)
    swapped, expected = (
        places[list(names[::-1])],
        Index(places.to_numpy(), "haversine").knn(places[:20].values),
    )
    for items in (places, swapped):
        for queries in (places, swapped):
            assert_same(Index(items, "haversine").knn(queries[:20]), expected)


@pytest.mark.parametrize("total", [5, 10, 20, 100])
def test_a_radius_written_as_one_minus_a_similarity_includes_it(total):
    for shared in range(1, total):
        index = Index([set(range(total)), set(range(shared))])
        radius = 1 - shared / total
        assert (len(index.pairs(radius)), len(index.pairs(radius, inclusive=False))) == (1, 0)


@pytest.mark.parametrize("form", [np.array, list, pd.Series, pd.DataFrame, csr_array])
def test_no_digit_of_a_whole_number_is_lost(form):
    times = [[1_700_000_000_000_000_000 + 100 * step] for step in range(3)]
    with pytest.raises(ValueError, match="digits"):
        Index(form([row[0] for row in times] if form is pd.Series else times))
    assert first_row(np.array(times) - times[0], "euclidean") == [0, 100, 200]


def test_a_float_beside_a_whole_number_does_not_hide_its_loss():
    for rows in ([[2**60 + 1, 0.5]], pd.DataFrame({"time": [2**60 + 1], "price": [0.5]})):
        with pytest.raises(ValueError, match=f"holds {2**60 + 1}"):
            Index(rows)


@pytest.mark.parametrize(
    ("form", "metric"), [(np.array, "euclidean"), (np.array, "dot"), (csr_array, "euclidean")]
)
def test_rows_too_small_to_square_are_refused(form, metric):
    with pytest.raises(ValueError, match=r"(?i)scale"):
        Index(form(RNG.random((9, 3)) * 1e-170), metric)


def test_a_matrix_may_be_negative_by_rounding():
    rows = RNG.standard_normal((50, 8))
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    matrix = 1 - rows @ rows.T
    assert matrix.min() < 0
    graph = Index(matrix, "precomputed").knn_graph(3)
    np.testing.assert_array_equal(graph.indices, Index(rows, "cosine").knn_graph(3).indices)
    with pytest.raises(ValueError, match="row"):
        Index(matrix - 0.01, "precomputed")


@pytest.mark.parametrize("form", [np.array, pd.DataFrame, csr_array, np.ndarray.tolist])
def test_chunks_keep_the_queries_of_their_call(form):
    items, queries = RNG.random((50, 3)), form(RNG.random((6, 3)))
    index = Index(csr_array(items) if form is csr_array else items)
    expected, chunks = index.knn(queries, 3), index.knn_chunks(queries, 3, size=2)
    if form is np.ndarray.tolist:
        queries[5][0] = 9
    else:
        (queries.iloc if form is pd.DataFrame else queries)[5, 0] = 9
    np.testing.assert_array_equal(np.vstack([each.distances for each in chunks]), expected.distances)


@pytest.mark.parametrize("form", [np.array, csr_array])
def test_an_anndata_and_its_views_are_taken(form):
    anndata = pytest.importorskip("anndata")
    counts = RNG.poisson(1, (120, 9)).astype(np.float32)
    cells = anndata.AnnData(form(counts), obsm={"X_pca": counts[:, :4] * 2})
    cells.obs_names = [f"cell {row}" for row in range(120)]
    assert_same(Index(cells[:100].obsm["X_pca"]).knn_graph(3), Index(counts[:100, :4] * 2).knn_graph(3))
    hits = Index(cells).knn(cells[:5, ::-1], 3)
    assert_same(hits, Index(counts).knn(counts[:5], 3))
    assert hits.to_frame().neighbor[0] == "cell 0"


def test_a_tensor_is_taken_whatever_its_type():
    torch = pytest.importorskip("torch")
    rows = RNG.integers(9, size=(40, 3)).astype(np.float32)
    tensor = torch.tensor(rows)
    for each in (tensor.clone().requires_grad_(), tensor.bfloat16(), tensor.to_sparse()):
        assert_same(Index(each).knn(each, 3), Index(rows).knn(rows, 3))


def test_an_object_that_is_no_collection_of_items_is_refused_at_once():
    class Endless:
        def __len__(self):
            return 1000

        def __getitem__(self, place):
            return self

    for each in (Endless(), object(), {"a": [1, 2]}):
        with pytest.raises((TypeError, ValueError)):
            Index(each)


@pytest.mark.parametrize("items", [["ash", "elm", "oak"], [{1}, {1, 2}, {3}], Bits([1, 2, 7])])
def test_a_data_set_of_any_kind_serves_as_queries_and_as_new_items(items):
    data = Dataset("any", items, labels=np.array(["a", "b", "c"]))
    index = Index(data)
    index.add(data, replace=True)
    assert index.knn(data, 1).to_frame()[["query", "neighbor"]].to_numpy().tolist() == [[x, x] for x in "abc"]
