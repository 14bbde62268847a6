"""Adding, removing and masking, for every space, against the oracle."""

import copy
import pickle
import tempfile
import threading
from pathlib import Path

import numpy as np
import oracle
import pytest
from engines import make_index
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test
from samples import OTHERS, VECTORS
from scipy.spatial.distance import cdist

import uncurse
from uncurse import Index

pytestmark = pytest.mark.filterwarnings("ignore::uncurse.DataWarning")
POOL, FIRST = 700, 300


def _drifting(rng, rows):
    """Later rows lie far outside the first ones, and no longer fit their type."""
    points = rng.integers(0, 9, (rows, 6)).astype(float)
    points[FIRST + 50 :] = points[FIRST + 50 :] * 1000.5 - 40
    return points


def manhattan(a, b):
    return np.abs(a.astype(int) - b).sum()


SPACES = [
    *(
        (_drifting, metric, method)
        for metric in ("euclidean", "cosine", "manhattan", "dot")
        for method in ("codes", "tree")
    ),
    (VECTORS["noise"], "euclidean", "auto"),
    (VECTORS["noise"], "euclidean", "simplex"),
    (VECTORS["noise"], "minkowski", "pivots"),
    (VECTORS["noise"], "correlation", "scan"),
    (VECTORS["lattice"], "mahalanobis", "tree"),
    (VECTORS["lattice"], "precomputed", "auto"),
    (VECTORS["lattice"], "function", "pivots"),
    (OTHERS["counts"]["counts"], "jensenshannon", "codes"),
    (OTHERS["places"]["towns"], "haversine", "tree"),
    (OTHERS["bits"]["odd width"], "hamming", "codes"),
    (OTHERS["bits"]["fingerprints"], "jaccard", "codes"),
    (OTHERS["sets"]["baskets"], "jaccard", "postings"),
    (OTHERS["sparse"]["mostly unrelated"], "cosine", "postings"),
    (OTHERS["sparse"]["with common columns"], "euclidean", "postings"),
    (OTHERS["strings"]["short"], "osa", "codes"),
    (OTHERS["strings"]["every lane"], "levenshtein", "codes"),
]


@pytest.mark.parametrize(
    ("draw", "metric", "method"), SPACES, ids=lambda value: value if isinstance(value, str) else ""
)
def test_any_history_gives_the_oracles_answers(draw, metric, method):
    pool = draw(np.random.default_rng(0), POOL)
    function = uncurse.Metric(manhattan) if metric == "function" else None
    if metric == "mahalanobis":  # its covariance stays that of the first items
        truth = cdist(pool, pool, metric, VI=np.linalg.inv(np.cov(pool[:FIRST].T)))
    else:
        truth = oracle.distances(pool, pool, "manhattan" if metric in ("function", "precomputed") else metric)
    how = {
        "metric": metric,
        "exact_ties": metric in ("function", "precomputed", "hamming", "jaccard", "osa", "levenshtein"),
    }

    def rows(start, stop, ids):
        return truth[start:stop, :ids] if metric == "precomputed" else pool[start:stop]

    class History(RuleBasedStateMachine):
        @initialize()
        def build(self):
            self.index = make_index(rows(0, FIRST, FIRST), function or metric, method)
            self.is_held = np.ones(FIRST, bool)

        def seen(self, queries, mask=True):
            return np.where(self.is_held & mask, truth[queries, : len(self.is_held)], np.inf)

        @rule(count=st.sampled_from([0, 1, 3, 20, 90]))
        def add(self, count):
            start, stop = len(self.is_held), min(len(self.is_held) + count, POOL)
            assert self.index.add(rows(start, stop, stop)).tolist() == list(range(start, stop))
            self.is_held = np.r_[self.is_held, np.ones(stop - start, bool)]

        @rule(share=st.sampled_from([0.01, 0.1, 0.4, 1]), seed=st.integers(0, 99))
        def remove(self, share, seed):
            gone = np.flatnonzero(
                self.is_held & (np.random.default_rng(seed).random(len(self.is_held)) < share)
            )
            self.index.remove(gone)
            self.is_held[gone] = False

        @rule(
            share=st.sampled_from([None, 0, 0.02, 0.5]),
            k=st.sampled_from([1, 8]),
            count=st.sampled_from([1, 60]),
        )
        def search(self, share, k, count):
            mask = None if share is None else np.random.default_rng(k).random(len(self.is_held)) < share
            queries, start = rows(330, 330 + count, len(self.is_held)), 330
            seen = self.seen(slice(start, start + count), True if mask is None else mask)
            oracle.check_knn(self.index.knn(queries, k, where=mask), seen, k, **how)
            radius = np.quantile(truth[start], 0.03, method="lower")
            matches = self.index.range(queries, radius, where=mask)
            oracle.check_range(matches, np.nan_to_num(seen, posinf=1e200), radius, **how)
            assert self.index.count(queries, radius, where=mask).tolist() == np.diff(matches.offsets).tolist()

        @rule()
        def join(self):
            held, among = (
                np.flatnonzero(self.is_held),
                oracle.without_self(self.seen(slice(len(self.is_held)))),
            )
            graph, radius = self.index.knn_graph(3), np.quantile(truth[0], 0.01, method="lower")
            assert graph.query_ids.tolist() == held.tolist()
            oracle.check_knn(graph, among[held], min(3, max(len(held) - 1, 0)), **how)
            np.testing.assert_array_equal(self.index.knn_graph(3, ids=held[-2:]).indices, graph.indices[-2:])
            among = np.nan_to_num(np.where(self.is_held[:, None], among, np.inf), posinf=1e200)
            oracle.check_pairs(pairs := self.index.pairs(radius), among, radius, **how)
            assert sum(map(len, self.index.pairs_chunks(radius))) == len(pairs)
            oracle.check_range(self.index.range_graph(radius), among[held], radius, **how)

        @rule(pickled=st.booleans())
        def save_and_load(self, pickled):
            if pickled:
                self.index = pickle.loads(pickle.dumps(self.index))
                return
            with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
                self.index.save(path := Path(folder, "index"))
                self.index = uncurse.load(path, function)

        def teardown(self):
            if hasattr(self, "index"):
                assert (len(self.index), self.index.ids.tolist()) == (
                    self.is_held.sum(),
                    np.flatnonzero(self.is_held).tolist(),
                )
                self.search(None, 8, 60)

    run_state_machine_as_test(
        History, settings=settings(max_examples=settings().max_examples // 10, stateful_step_count=14)
    )


def test_removing_an_item_renumbers_none():
    index = Index([10, 20, 30])
    index.remove(0)
    assert index.knn(0, 5).indices.tolist() == [[1, 2]]
    assert index.add([0]).tolist() == [3]


def test_a_refused_update_changes_nothing():
    index = Index(np.eye(3), labels=list("abc"))
    index.remove([1])
    for update, message in (
        (lambda: index.add([[1, 1, 1], [0, np.nan, 0]]), "NaN in row 1, column 1 of the new items"),
        (lambda: index.add([[1, 1]]), "new items must have the items' shape"),
        (lambda: index.add([[1, 1, 1]], labels=["d", "e"]), "one value for each of 1 items"),
        (lambda: index.remove([0, 1]), "Item 1 has been removed already"),
        (lambda: index.remove([0, 3]), "no item 3"),
        (lambda: index.knn_graph(ids=[1]), "Item 1 has been removed"),
        (lambda: index.knn([1, 1, 1], where=[0, 2]), "a boolean for each of the 3 ids"),
    ):
        with pytest.raises(ValueError, match=message):
            update()
    assert (index.ids.tolist(), index.next_id) == ([0, 2], 3)


@pytest.mark.parametrize(
    ("metric", "items"), [("cosine", [[1, 0], [0, 1]]), (None, ["a", "bb"]), ("jaccard", [{1}, {2}])]
)
def test_an_index_may_start_as_an_empty_list(metric, items):
    index = Index([], metric)
    assert index.add(items).tolist() == [0, 1]
    assert index.knn(items[1:], 1).indices.tolist() == [[1]]


def test_added_items_are_copied_and_keep_their_labels():
    index, new = Index([[0.0], [1.0]], labels=["a", "b"]), np.array([[5.0], [9.0]])
    index.add(new[:1], labels=["c"])
    index.add(new[1:])
    new[:] = 0
    assert index.knn([[9]], 4).to_frame()["neighbor"].tolist() == [3, "c", "b", "a"]


def test_spilled_rows_survive_a_merge():
    rows = np.random.default_rng(0).integers(0, 255, (9000, 40)).astype(float)
    rows[[5, 7000]] += 0.25
    index = Index(rows[:6000])
    index.add(rows[6000:])
    index.remove([1])
    assert index.prepare().knn(rows[[5, 7000]], 1).distances.tolist() == [[0], [0]]
    assert index.explain().data_bytes < rows.nbytes / 6


def test_a_copy_goes_its_own_way():
    index = Index(["a", "b"])
    copy.deepcopy(index).add(["c"])
    assert len(index) == 2


def test_measures_see_what_is_left():
    data = uncurse.datasets.gaussian(500, 30).data
    index = Index(data)
    index.remove(np.arange(100))
    expected, found = uncurse.hubness(data[100:]), uncurse.hubness(index)
    assert (found.skewness, found.hubs[0].name) == (expected.skewness, expected.hubs[0].id + 100)


def test_a_query_sees_an_update_whole_or_not_at_all():
    index, is_done, counts = (
        Index(np.random.default_rng(0).random((2000, 20))).prepare(),
        threading.Event(),
        set(),
    )

    def watch():
        while not is_done.is_set():
            counts.update(index.count(np.zeros((3, 20)), 100).tolist())

    watcher = threading.Thread(target=watch)
    watcher.start()
    for _ in range(150):
        index.remove(index.add(np.ones((300, 20))))
    is_done.set()
    watcher.join()
    assert counts <= {2000, 2300}
    assert counts
