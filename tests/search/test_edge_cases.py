"""Small inputs on which nearest-neighbour tools go wrong."""

import numpy as np
import oracle
import pytest
from engines import ENGINES, assert_same, make_index

import uncurse


@pytest.fixture(params=ENGINES["euclidean"])
def index_of(request):
    return lambda items, metric="euclidean": make_index(items, metric, request.param)


@pytest.mark.parametrize("batch", [1, 1000])
def test_a_large_offset_cancels_nothing(index_of, batch):
    items = np.full((2, 128), 10000, np.float32)
    items[1, 0] = 10001
    for own in (0, 1):
        hits = index_of(items).knn(np.repeat(items[[own]], batch, axis=0), 2)
        assert hits.indices.tolist() == [[own, 1 - own]] * batch
        assert hits.distances.tolist() == [[0, 1]] * batch


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_each_row_finds_itself_at_radius_zero(index_of, metric):
    items = np.random.default_rng(0).standard_normal((200, 32), np.float32)
    matches = index_of(items, metric).range(items, 0)
    assert matches.indices.tolist() == list(range(200))
    assert not matches.distances.any()


def test_ties_go_to_the_smaller_id(index_of):
    assert index_of([[1], [-1], [1], [-1]]).knn([0], 2).indices.tolist() == [[0, 1]]


def test_a_graph_leaves_out_the_item_not_its_duplicates(index_of):
    index = index_of(np.ones((3, 4)))
    assert index.knn_graph(1).indices.tolist() == [[1], [0], [0]]
    assert index.knn_graph(1, ids=[2, 1, 0]).indices.tolist() == [[0], [0], [1]]


def test_bytes_do_not_wrap(index_of):
    items = np.array([[0], [16], [255]], np.uint8)
    assert index_of(items).knn(items[1], 3).distances.tolist() == [[0, 16, 239]]


def test_the_boundary_is_in_unless_asked(index_of):
    index = index_of([[0, 0], [3, 4]])
    assert index.range([0, 0], 5).indices.tolist() == [0, 1]
    assert index.range([0, 0], 5, inclusive=False).indices.tolist() == [0]
    assert index.count([0, 0], 0, inclusive=False).tolist() == [0]
    assert (len(index.pairs(5)), len(index.pairs(5, inclusive=False))) == (1, 0)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_there_is_no_padding(index_of, metric):
    two, one, none = (index_of(np.eye(3)[:count], metric).prepare() for count in (2, 1, 0))
    assert two.knn(np.ones(3), 3).indices.shape == (1, 2)
    assert two.knn_graph(5).indices.shape == (2, 1)
    assert one.knn_graph(5).indices.shape == one.knn_graph(5, ids=[0]).indices.shape == (1, 0)
    assert none.knn(np.ones((4, 3)), 3).distances.shape == (4, 0)
    assert none.range(np.ones((2, 3)), 9).offsets.tolist() == [0, 0, 0]
    assert none.knn_graph(3).indices.shape == none.knn_graph(3, ids=[]).indices.shape == (0, 0)
    assert len(none.pairs(1)) == len(none.pairs(1).groups()) == 0
    for no_queries in (np.empty((0, 3)), []):
        assert two.knn(no_queries, 1).indices.shape == (0, 1)
        assert len(two.range(no_queries, 1)) == len(two.count(no_queries, 1)) == 0


def test_a_zero_row_is_at_cosine_distance_one(index_of):
    with pytest.warns(uncurse.DataWarning, match="row 1 of the data") as caught:
        index = index_of([[1, 0], [0, 0], [-1, 0]], "cosine")
    assert caught[0].filename.endswith("engines.py")  # the caller
    assert index.knn([2, 0], 3).distances.tolist() == [[0, 1, 2]]
    with pytest.warns(uncurse.DataWarning, match="row 0 of the queries"):
        assert index.knn([0, 0], 3).distances.tolist() == [[1, 1, 1]]


def test_cosine_is_exact_for_parallel_and_orthogonal_rows(index_of):
    hits = index_of([[0, 0, 1, 7], [3, 9, 0, 0], [0, 0, 5, 5], [7, 21, 0, 0]], "cosine").knn([1, 3, 0, 0], 4)
    assert (hits.indices.tolist(), hits.distances.tolist()) == ([[1, 3, 0, 2]], [[0, 0, 1, 1]])


def test_changing_the_array_afterwards_changes_nothing(index_of):
    items = np.random.default_rng(0).random((300, 8))
    original, view = items.copy(), items.view()
    view.flags.writeable = False  # which says nothing of who else can write
    index = index_of(view)
    items[:] = 0
    oracle.check_knn(index.knn(original[:9], 3), oracle.distances(original, original[:9]), 3)


@pytest.mark.parametrize("scale", [1e-135, 1e145])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_the_ends_of_the_range(index_of, metric, scale):
    rows = np.random.default_rng(0).standard_normal((320, 10)) * scale
    truth = oracle.distances(rows[20:], rows[:20], metric)
    oracle.check_knn(index_of(rows[20:], metric).knn(rows[:20], 4), truth, 4, metric)


@pytest.mark.parametrize("width", [1500, 140_000])
@pytest.mark.parametrize("engine", ["codes", "8-bit scan"])
def test_wide_rows_overflow_no_sum(engine, width):
    rng = np.random.default_rng(0)
    items = rng.choice(np.array([-1, 1], np.int8), (7, width))[
        rng.integers(7, size=300 if width < 9999 else 20)
    ]
    items[::3, :9] = 0
    assert_same(
        make_index(items, "euclidean", engine).knn_graph(5),
        make_index(items, "euclidean", "direct scan").knn_graph(5),
    )


@pytest.mark.parametrize("engine", ["codes", "8-bit scan", "vectorised scan"])
def test_more_candidates_than_a_shortlist_holds(engine):
    items = np.random.default_rng(0).integers(0, 2, (9000, 2))
    index, truth = make_index(items, "euclidean", engine), oracle.distances(items, items[:60])
    oracle.check_knn(index.knn(items[:60], 3), truth, 3, exact_ties=True)
    oracle.check_range(index.range(items[:60], 1), truth, 1, exact_ties=True)


@pytest.mark.parametrize("k", [1, 7])
@pytest.mark.parametrize(
    ("metric", "width"), [("euclidean", 2), ("euclidean", 40), ("cosine", 9), ("dot", 9), ("hamming", 70)]
)
def test_a_graph_of_many_copies_is_exact_and_skips_them(metric, width, k):
    rng = np.random.default_rng(k)
    items = rng.integers(1, 200, (5000, width)).astype(float)
    items[rng.random(5000) < 0.4] = items[4000]
    items[rng.random(5000) < 0.2] = items[17]
    items[[100, 200, 3000, 4999]] = items[4000] + [[0.25], [0.5], [0.25], [0.125]]  # these don't fit in bytes
    index = uncurse.Index(items > 99 if metric == "hamming" else items, metric)
    index.remove([0, 3, 4])
    graph, searched = index.knn_graph(k), index.knn_graph(k, ids=index.ids)
    np.testing.assert_array_equal(graph.indices, searched.indices)
    np.testing.assert_array_equal(graph.distances, searched.distances)
    assert np.mean(graph.evaluations == 0) > 0.45
