"""Strings, bits, sets, sparse rows and the mapped metrics: what they take, and what they refuse."""

import lzma
import tracemalloc

import mpmath
import numpy as np
import oracle
import pandas as pd
import pytest
from engines import OTHER_SEARCHES, make_index
from samples import OTHERS
from scipy import sparse
from scipy.spatial.distance import cdist

import uncurse
from uncurse import Bits, Index, datasets

WORDS = ["kitten", "sitting", "mitten", "fitting"]


def all_distances(items, queries, metric=None, method="auto", **params):
    index = Index(items, metric, method, metric_params=params)
    hits = index.knn(queries, len(index))
    return np.take_along_axis(hits.distances, hits.indices.argsort(axis=1), axis=1).tolist()


@pytest.mark.parametrize("method", ["scan", "codes"])
def test_osa_is_not_taken_for_a_metric(method):
    assert all_distances(["AC", "ABC"], "CA", "osa", method) == [[1, 3]]
    assert all_distances(["AC", "ABC"], "CA", "damerau", method) == [[1, 2]]
    with pytest.raises(ValueError, match="true metric"):
        Index(["CA", "AC", "ABC"], "osa", "pivots")


@pytest.mark.parametrize("method", ["scan", "codes", "pivots"])
def test_edits_count_code_points(method):
    items = ["café", "naïve", "東京", "", "a" * 300]
    expected = [[1, 3, 4, 4, 299], [4, 5, 2, 0, 300], [4, 5, 1, 2, 300]]
    assert all_distances(items, ["cafe", "", "東都"], method=method) == expected
    assert all_distances([item.encode() for item in items], b"cafe", method=method) == [[2, 4, 6, 4, 299]]


def test_very_long_strings():
    rng = np.random.default_rng(0)
    genome = "".join(rng.choice(list("ACGT"), 200_000))
    assert all_distances([genome, genome[5:], "ACGT"], genome[:-3] + "NN") == [[3, 8, 199_995]]
    assert all_distances(["ACGT", "N" * 16, "A" * 40], genome, method="codes") == [
        [199_996, 200_000, 199_960]
    ]


@pytest.mark.parametrize("arrange", [tuple, iter, np.array, pd.Series, lambda words: np.array(words, object)])
def test_any_column_of_strings(arrange):
    assert all_distances(arrange(WORDS), arrange(WORDS[:1])) == [[0, 3, 1, 3]]


@pytest.mark.parametrize(
    ("data", "described"),
    [
        (WORDS, "levenshtein"),
        ([{1, 2}, {2}], "jaccard"),
        (np.eye(3, dtype=bool), "bits, hamming"),
        ([[True, False]], "bits, hamming"),
        (pd.DataFrame({"a": [True], "b": [False]}), "bits, hamming"),
        (Bits([1, 2]), "64 bits, hamming"),
        (sparse.eye(3), "euclidean"),
        (np.eye(3, dtype=int), "euclidean"),
        (pd.DataFrame({"a": [True], "b": [0.5]}), "euclidean"),
    ],
)
def test_the_metric_follows_from_the_data(data, described):
    assert repr(Index(data)).endswith(f"{described})")


@pytest.mark.parametrize("metric", ["hamming", "jaccard"])
@pytest.mark.parametrize("width", [992, 1024, 5000])
def test_long_rows_that_differ_or_agree_in_every_bit(metric, width):
    rows = np.random.default_rng(0).random((70, width)) < np.linspace(0, 1, 70)[:, np.newaxis]
    expected = cdist(rows, rows, metric) * (width if metric == "hamming" else 1)
    np.testing.assert_allclose(all_distances(rows, rows, metric, "codes"), expected, rtol=1e-12)


def test_every_form_of_the_same_bits():
    hashes = np.array([1, 2**64 - 2, 0x00FF00FF00FF00F0], np.uint64)
    packed = hashes.astype(">u8").view(np.uint8).reshape(3, 8)
    forms = [
        hashes,
        hashes.view(np.int64),
        hashes.tolist(),
        packed,
        list(packed),
        [bytes(row) for row in packed],
    ]
    forms += [
        [f"{value:016X}" for value in hashes],
        pd.Series([hex(value) for value in hashes]),
        hashes[:, None],
    ]
    for form in forms:
        np.testing.assert_array_equal(Bits(form).packed, packed)
    unpacked = np.unpackbits(packed, axis=1)
    for items, query in ((Bits(hashes), unpacked[0]), (unpacked, Bits(1)), (unpacked > 0, Bits(packed[0]))):
        assert all_distances(items, query, "hamming") == [[0, 64, 29]]


def test_tanimoto_agrees_with_rdkit(public_data):
    from rdkit import Chem, DataStructs
    from rdkit.Chem import rdFingerprintGenerator

    lines = lzma.decompress((public_data / "moses_test_smiles.txt.xz").read_bytes()).decode().split()[:1500]
    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)
    prints = [morgan.GetFingerprint(Chem.MolFromSmiles(line)) for line in lines]
    bits = Bits([DataStructs.BitVectToFPSText(each) for each in prints])
    similarities = np.array([DataStructs.BulkTanimotoSimilarity(each, prints) for each in prints[:200]])
    index = Index(bits, "tanimoto").prepare()
    np.testing.assert_allclose(
        1 - index.knn(bits[:200]).distances, np.sort(similarities)[:, :-11:-1], atol=1e-15
    )
    np.testing.assert_array_equal(index.count(bits[:200], 1 - 0.7), (similarities >= 0.7).sum(axis=1))


@pytest.mark.parametrize("name", ["sisap_dutch", "vdjdb_cdr3", "rrna16s_gold"])
def test_real_strings_agree_with_rapidfuzz(public_data, name):
    lines = lzma.decompress((public_data / f"{name}.txt.xz").read_bytes()).decode().split()
    items = lines[:400] if name == "rrna16s_gold" else lines[:6000]
    truth, index = oracle.distances(items, items, "levenshtein"), Index(items)
    oracle.check_knn(index.knn(items[:200], 5), truth[:200], 5, exact_ties=True)
    oracle.check_pairs(index.pairs(2), truth, 2, exact_ties=True)


def test_sets_of_anything():
    items = [{"a", 1, (2, 3)}, frozenset("a"), set()]
    assert all_distances(items, {"a", "new", None}) == [[0.8, 2 / 3, 1]]
    assert all_distances(items, [set()]) == [[1, 1, 0]]
    assert all_distances([["a", "b", "a"], ["b"]], [["b"]], "jaccard") == [[0.5, 0]]


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan", "jaccard"])
def test_sparse_rows_are_never_made_dense(metric):
    rng = np.random.default_rng(0)
    columns = rng.choice(rng.integers(2**31 - 1, size=3000), 20_000)
    rows = sparse.coo_array((rng.random(20_000), (np.arange(20_000) // 10, columns)), (2000, 2**31 - 1))
    Index(rows, metric).knn_graph()
    tracemalloc.start()
    graph = Index(rows, metric).knn_graph()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6
    narrow = sparse.coo_array((rows.data, (rows.row, np.unique(columns, return_inverse=True)[1])))
    np.testing.assert_array_equal(graph.indices, Index(narrow, metric, "scan").knn_graph().indices)


def test_sparse_rows_in_any_state():
    dense = np.array([[1, 0, 2], [0, 0, 0], [0, 3, 1]])
    untidy = sparse.csr_matrix(([2, 0, 4, -3, 1, 3], [2, 1, 0, 0, 2, 1], [0, 4, 4, 6]), (3, 3))
    before = untidy.data.copy()
    for queries in (dense, sparse.csc_array(dense)):
        np.testing.assert_allclose(all_distances(untidy, queries), cdist(dense, dense))
    np.testing.assert_array_equal(untidy.data, before)
    assert all_distances(untidy, sparse.coo_array(np.array(dense)[0]), "jaccard") == [[0, 1, 2 / 3]]


def test_a_query_related_to_nothing_measures_few():
    index = Index(sparse.eye(5000, 5001), "cosine").prepare()
    hits = index.knn(sparse.eye(1, 5001, 5000), 3)
    assert (hits.indices.tolist(), hits.evaluations.tolist()) == ([[0, 1, 2]], [3])


def test_haversine_at_the_seams():
    assert all_distances([[90, 10], [0, 180]], [[90, -77], [0, -180]], "haversine", radius=2) == [
        [0, np.pi],
        [np.pi, 0],
    ]
    assert all_distances([[0, 0]], [1e-7, 180], "haversine", radius=1)[0][0] == pytest.approx(
        np.pi - np.radians(1e-7), rel=1e-14
    )
    assert all_distances([[51.5, -0.13]], [48.86, 2.35], "haversine")[0][0] == pytest.approx(343, abs=1)


def test_mahalanobis_takes_either_matrix_and_any_units():
    points = datasets.gaussian(50, 3).data @ [[1, 2, 0], [0, 1, 0], [0, 1, 3]]
    covariance, units = np.cov(points.T), np.array([1e-9, 1, 1e9])
    expected = cdist(points, points, "mahalanobis", VI=np.linalg.inv(covariance))
    for params in ({}, {"V": covariance}, {"VI": np.linalg.inv(covariance)}):
        np.testing.assert_allclose(all_distances(points, points, "mahalanobis", **params), expected)
    np.testing.assert_allclose(all_distances(points * units, points * units, "mahalanobis"), expected)


@pytest.mark.parametrize("metric", ["correlation", "mahalanobis", "hellinger", "jensenshannon"])
def test_a_lone_query_is_at_zero_from_itself(metric):
    points = datasets.cube(700, 150).data
    index = Index(points, metric)
    assert [index.knn(points[row], 1).distances.item() for row in (0, 333, 699)] == [0, 0, 0]


@pytest.mark.parametrize("gap", [1e-6, 0.01, 0.1, 0.2, 0.4])
def test_jensen_shannon_keeps_its_digits(gap):
    with mpmath.workdps(50):
        p, q = [mpmath.mpf(0.4), mpmath.mpf(0.6)], [mpmath.mpf(0.4 - gap), mpmath.mpf(0.6 + gap)]
        terms = [a * mpmath.log(2 * a / (a + b)) for a, b in zip(p + q, q + p, strict=True) if a]
        expected = float(mpmath.sqrt(sum(terms) / 2))
    found = all_distances([[0.4, 0.6]], [0.4 - gap, 0.6 + gap], "jensenshannon")[0][0]
    assert found == pytest.approx(expected, abs=3e-16, rel=1e-14)


def test_dot_puts_the_largest_product_first():
    index = Index([[1, 0], [3, 0], [-2, 1]], "dot")
    assert [each.tolist() for each in index.knn([2, 1], 3)[0]] == [[1, 0, 2], [-6, -2, 3]]
    assert index.count([2, 1], -2).tolist() == [2]
    with pytest.raises(uncurse.NotApplicableError, match="inner product"):
        uncurse.intrinsic_dimension(datasets.cube(100, 3), "dot")


def test_packed_bytes_are_not_silently_taken_for_values():
    with pytest.warns(uncurse.DataWarning, match="uncurse.Bits"):
        assert all_distances(np.array([[255, 3]], np.uint8), [[255, 0]], "hamming") == [[1]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Index(WORDS, "edit"), "Unknown metric 'edit'. Choose from: euclidean.*levenshtein"),
        (lambda: Index(WORDS, "cosine"), "strings, which cosine does not compare. Choose from: levenshtein"),
        (lambda: Index(sparse.eye(3), "chebyshev"), "Choose from: euclidean, cosine, manhattan, jaccard"),
        (lambda: Index([None, "a"]), "Row 0 of the data holds None"),
        (lambda: Index(pd.Series(["a", np.nan])), "Row 1 of the data holds nan"),
        (lambda: Index(WORDS).knn([b"a"]), "Row 0 of the queries .* mix str and bytes"),
        (lambda: Index("kitten", "indel"), "list of strings, not one str"),
        (lambda: Index(np.eye(3), "levenshtein"), "one column of strings"),
        (lambda: Index(WORDS, method="tree"), "Choose from: auto, scan, codes, pivots"),
        (lambda: Index([{1}, "ab"]), "Row 1 of the data holds 'ab', which is not a set"),
        (lambda: Bits(["ff", "xy"]), "Row 1 holds 'xy', which is not hex"),
        (lambda: Bits(["ff", "ffff"]), "Row 1 has 16 bits, but row 0 has 8"),
        (lambda: Bits(np.ones(3)), "whole numbers"),
        (lambda: Index(Bits(["ff"])).knn(Bits("ffff")), "8 bits, but the queries have 16"),
        (lambda: Index(Bits([1])).knn(np.ones((1, 8), np.uint8)), "wrap them in uncurse.Bits"),
        (lambda: Index(np.eye(2, dtype=bool)).knn([0, 2]), "Found 2 in row 0, column 1 of the queries"),
        (lambda: Index(np.array([2**63], np.uint64), "hamming"), "look like 64-bit hashes"),
        (lambda: Index(sparse.csr_array([[0, 1], [0, np.nan]])), "NaN in row 1, column 1 of the data"),
        (lambda: Index(sparse.eye(3)).knn(sparse.eye(4)), "the items' 3 columns, not 4"),
        (lambda: Index([[0, 0], [120, 40]], "haversine"), "Row 1 of the data has a latitude of 120"),
        (lambda: Index([[0, 0]], "haversine").knn([0, 181]), "queries has a longitude of 181"),
        (lambda: Index(np.eye(3), "haversine"), "not 3 values"),
        (lambda: Index([[1, 2], [1, -1]], "hellinger"), "Found -1 in row 1, column 1"),
        (lambda: Index([[1, 2], [0, 0]], "jensenshannon"), "Row 1 of the data has only zeros"),
        (lambda: Index([[1, 5], [2, 5], [4, 5]], "mahalanobis"), "no inverse: column 1"),
        (lambda: Index(np.eye(3), "mahalanobis"), "needs more than 3 rows"),
        (
            lambda: Index(np.eye(2), "mahalanobis", metric_params={"VI": [[1, 2], [2, 1]]}),
            "negative eigenvalue",
        ),
        (lambda: Index(np.eye(3), "dot", "pivots"), "true metric"),
    ],
)
def test_misuse_is_explained(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


@pytest.mark.parametrize(
    ("kind", "metric"), sorted({search[:2] for search in OTHER_SEARCHES if search[1] != "dot"})
)
@pytest.mark.filterwarnings("ignore::uncurse.DataWarning")
def test_every_kind_is_diagnosed(kind, metric):
    data = next(iter(OTHERS[kind].values()))(np.random.default_rng(0), 500)
    report = uncurse.diagnose(data, metric)
    assert set(report.skipped) <= {"compression", *["forecast"] * (metric == "osa")}
    matrix = np.array(all_distances(data, data, metric))
    matrix = np.sqrt(2 * matrix) if metric in ("cosine", "correlation") else matrix
    assert report.dimension.value == pytest.approx(
        uncurse.intrinsic_dimension(matrix, "precomputed").value, rel=0.02
    )


@pytest.mark.parametrize(
    ("kind", "metric", "engine"), [search for search in OTHER_SEARCHES if search[1] != "mahalanobis"]
)
@pytest.mark.filterwarnings("ignore::uncurse.DataWarning")
def test_no_items_and_no_queries(kind, metric, engine):
    data = next(iter(OTHERS[kind].values()))(np.random.default_rng(0), 50)
    assert make_index(data, metric, engine).knn(data[:0], 3).indices.shape == (0, 3)
    assert make_index(data[:0], metric, engine).knn(data, 3).indices.shape == (50, 0)
    assert make_index(data[:1], metric, engine).knn(data, 3).indices.shape == (50, 1)
