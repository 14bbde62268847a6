"""A lone query reuses its plan and scratch, and gets the answer that it would get in a batch."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from engines import assert_same
from samples import OTHERS, VECTORS

from uncurse import Bits, Index
from uncurse.search.api import searching

CASES = [
    *((VECTORS[shape], "euclidean") for shape in VECTORS),
    *((VECTORS["noise"], metric) for metric in ("cosine", "manhattan", "chebyshev", "dot", "correlation")),
    *((VECTORS["lattice"], metric) for metric in ("cosine", "manhattan")),
    (OTHERS["places"]["towns"], "haversine"),
    *((draw, metric) for draw in OTHERS["bits"].values() for metric in ("hamming", "jaccard")),
    (OTHERS["strings"]["short"], "levenshtein"),
]
ROWS = VECTORS["noise"](np.random.default_rng(0), 2000)


def assert_rows_agree(index, reference, queries):
    radius = float(np.median(reference.knn(queries, 5).distances))
    for ask in (
        lambda each, rows: each.knn(rows, 1),
        lambda each, rows: each.knn(rows, 10),
        lambda each, rows: each.knn(rows, 25, max_distance=radius),
        lambda each, rows: each.range(rows, radius),
        lambda each, rows: each.range(rows, radius, inclusive=False),
    ):
        alone = [ask(index, queries[row : row + 1]) for row in range(len(queries))]  # none may share scratch
        for found, (ids, distances) in zip(alone, ask(reference, queries), strict=True):
            assert (found.indices.ravel().tolist(), found.distances.ravel().tolist()) == (
                ids.tolist(),
                distances.tolist(),
            )


@pytest.mark.parametrize(("draw", "metric"), CASES)
@pytest.mark.parametrize("size", [25, 3000])
@pytest.mark.filterwarnings("ignore::uncurse.DataWarning")
def test_lone_queries_get_the_answers_of_a_batch(draw, metric, size):
    rows = draw(np.random.default_rng(0), size + 60)
    index, reference = Index(rows[:size], metric).prepare(), Index(rows[:size], metric, "scan")
    assert_rows_agree(index, reference, rows[size - 5 : size + 25])
    for each in (index, reference):
        for row in range(size + 20, size + 40):
            each.add(rows[row : row + 1])
        each.remove([0, size - 1, size + 2])
    assert_rows_agree(index, reference, rows[size - 5 : size + 25])


@pytest.mark.parametrize(
    ("items", "metric"),
    [(ROWS, "euclidean"), (ROWS, "cosine"), (ROWS, "manhattan"), (ROWS[:, :3], None), (Bits(ROWS > 0), None)],
)
def test_a_prepared_index_plans_nothing_for_a_lone_query(items, metric, monkeypatch):
    index = Index(items, metric).prepare()
    expected = index.knn(items[:2], 3)
    monkeypatch.delattr(searching, "collect")
    hits = index.knn(items[1], 3)
    np.testing.assert_array_equal(hits.indices, expected.indices[1:])
    assert hits.plan == expected.plan


def test_a_query_of_another_type_or_with_a_fault_is_read_as_ever():
    index, scan = Index(ROWS).prepare(), Index(ROWS, method="scan")
    row = ROWS[0].astype(float) + 1e-9
    for query in (ROWS[0], row, row.tolist(), row.astype(int), row[::-1], row * 1e30, row.astype(">f8")):
        assert_same(index.knn(query), scan.knn([query]))
    for query, problem in ((ROWS[0] * np.nan, "nan"), (ROWS[0] * np.inf, "inf"), (ROWS[0, :1], "37")):
        with pytest.raises(ValueError, match=f"(?i){problem}"):
            index.knn(query)
    assert_same(index.knn(ROWS[1]), scan.knn(ROWS[1]))


def test_threads_do_not_share_scratch():
    index = Index(ROWS).prepare()
    with ThreadPoolExecutor(4) as pool:
        found = np.vstack([hits.indices for hits in pool.map(index.knn, ROWS)])
    np.testing.assert_array_equal(found, index.knn(ROWS).indices)


def test_checking_then_adding_keeps_one_of_each():
    hashes, index, kept = np.random.default_rng(0).integers(2**12, size=1500).tolist(), Index(Bits([0])), [0]
    for each in hashes:
        is_new = min((each ^ other).bit_count() for other in kept) > 1
        assert (index.count(Bits([each]), 1)[0] == 0) == is_new
        if is_new:
            kept.append(each)
            index.add(Bits([each]))
    assert len(index) == len(kept)
