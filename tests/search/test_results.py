"""The result types, and answers too large to hold."""

import pickle
import tracemalloc

import numpy as np
import pytest

import uncurse

LINE = np.array([0, 10, 0, 11, 30, 12])
CLOUD = np.random.default_rng(0).random((5000, 3))


def test_a_sparse_graph_keeps_explicit_zeros_and_ascending_rows():
    matrix = uncurse.Index(LINE).knn_graph(2).to_sparse()
    assert (matrix.format, matrix.shape, matrix.nnz) == ("csr", (6, 6), 12)
    assert (matrix.indices[:2].tolist(), matrix.data[:2].tolist()) == ([2, 1], [0, 10])


def test_groups_follow_chains_of_pairs():
    assert uncurse.Index(LINE).pairs(1).groups().tolist() == [0, 1, 0, 1, 2, 1]
    assert uncurse.Index(LINE).pairs(0).groups().tolist() == [0, 1, 0, 2, 3, 4]


def test_matches_index_like_a_list():
    matches = uncurse.Index(LINE).range([100, 11], 1)
    assert [ids.tolist() for ids, _ in matches] == [[], [3, 1, 5]]
    assert matches[-1][1].tolist() == [0, 1, 1]
    with pytest.raises(IndexError):
        matches[2]


def test_results_describe_themselves():
    index = uncurse.Index(LINE)
    assert repr(index.knn([1, 2], 3)) == "Neighbors(2 queries, k=3, 6 evaluations a query)"
    assert repr(index.range([], 3)) == "Matches(0 queries, 0 matches)"
    assert repr(index.pairs(1)) == "Pairs(3 pairs among 6 items, 15 evaluations)"


@pytest.mark.parametrize(
    ("call", "remedy"),
    [
        (lambda index: index.range(CLOUD, 2), "range_chunks"),
        (lambda index: index.pairs(2), "pairs_chunks"),
        (lambda index: index.knn_graph(300), "knn_graph_chunks"),
        (lambda index: index.knn(CLOUD, 300), "in pieces"),
    ],
)
def test_too_large_an_answer_is_refused_with_the_way_out(call, remedy):
    with pytest.raises(uncurse.ResultTooLargeError, match=remedy) as caught:
        call(uncurse.Index(CLOUD, max_results=1_000_000))
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_the_default_limit_refuses_long_before_it_is_reached():
    done = []
    index = uncurse.Index(np.zeros((100_000, 2)), progress=lambda activity, share: done.append(activity))
    with pytest.raises(uncurse.ResultTooLargeError, match="more than"):
        index.pairs(1)
    assert "Searching" not in done


def test_an_answer_that_just_fits_is_given():
    size = int(uncurse.Index(CLOUD).count(CLOUD, 0.15).sum())
    assert len(uncurse.Index(CLOUD, max_results=size).range(CLOUD, 0.15).indices) == size
    with pytest.raises(uncurse.ResultTooLargeError):
        uncurse.Index(CLOUD, max_results=size - 1).range(CLOUD, 0.15)


def test_counting_holds_no_matches():
    index = uncurse.Index(CLOUD, workers=1).prepare()
    index.count(CLOUD[:99], 2)
    tracemalloc.start()
    counts = index.count(CLOUD, 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (counts == len(CLOUD)).all()
    assert peak < 2 * len(CLOUD) ** 2  # the matches would take 16 bytes each


@pytest.mark.parametrize("size", [30, 5000])
def test_chunks_add_up_to_the_whole(size):
    index = uncurse.Index(CLOUD)
    whole, chunks = index.range(CLOUD, 0.06), list(index.range_chunks(CLOUD, 0.06, size=size))
    assert [first for first, _ in chunks] == np.cumsum(
        [0] + [len(chunk) for _, chunk in chunks[:-1]]
    ).tolist()
    assert max(len(chunk.indices) for _, chunk in chunks) <= size
    np.testing.assert_array_equal(np.concatenate([chunk.indices for _, chunk in chunks]), whole.indices)

    pairs, pieces = index.pairs(0.06), list(index.pairs_chunks(0.06, size=size))
    for field in ("left", "right", "distances"):
        np.testing.assert_array_equal(
            np.concatenate([getattr(piece, field) for piece in pieces]), getattr(pairs, field)
        )
