"""Equal data in different forms gives identical answers, to the last bit, even where distances tie."""

import numpy as np
import pandas as pd
import pytest
from engines import assert_same
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import coo_matrix, csc_array, csr_array

from uncurse import Index

FORMS = [np.ndarray.tolist, np.asfortranarray, pd.DataFrame, csr_array, csc_array, coo_matrix]


@st.composite
def tied_rows(draw):
    """One-hot columns and a few values that no float holds exactly, so that rounding could break ties."""
    rng, count = np.random.default_rng(draw(st.integers(0, 2**32))), draw(st.sampled_from([12, 90]))
    values = draw(st.lists(st.sampled_from([0.1, 0.3, 0.7, 1, 2, 1e-3, 1e4]), min_size=1, max_size=3))
    width, levels = draw(st.sampled_from([1, 3, 9, 70])), draw(st.integers(1, 40))
    numbers = rng.choice(values, (count, width)) * (rng.random((count, width)) < draw(st.floats(0.05, 1)))
    return np.c_[numbers, np.eye(levels)[rng.integers(levels, size=count)]][
        :, rng.permutation(width + levels)
    ]


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "tanimoto"])
@given(tied_rows(), st.sampled_from(FORMS), st.sampled_from([np.float32, np.float64]), st.booleans())
def test_every_form_gives_the_dense_answer(metric, rows, form, dtype, is_prepared):
    rows = rows.astype(dtype)
    dense, other = Index(rows, metric, "scan"), Index(form(rows), metric)
    if is_prepared:
        other.prepare()
    radii = dense.knn(rows, 6).distances[:, -1]
    assert_same(other.knn(form(rows), 6), dense.knn(rows, 6))
    assert_same(other.knn(rows[:1], 6), dense.knn(rows[:1], 6))
    assert_same(other.knn_graph(4), dense.knn_graph(4))
    assert_same(other.pairs(radii[0]), dense.pairs(radii[0]))
    for inclusive in (True, False):
        assert_same(*(each.range(rows, radii, inclusive=inclusive) for each in (other, dense)))


@given(tied_rows())
def test_sets_booleans_and_sparse_rows_agree(rows):
    bits = rows > 0
    expected = Index(bits, "jaccard").knn_graph(5)
    for form in (csr_array(bits), bits.astype(int), [set(np.flatnonzero(row).tolist()) for row in bits]):
        assert_same(Index(form, "jaccard").knn_graph(5), expected)


def test_sparse_rows_one_apart_are_a_pair():
    assert Index(csr_array([[0.7, 1, 0, 0], [0.7, 1, 1, 0]])).pairs(1.0).distances.tolist() == [1]
