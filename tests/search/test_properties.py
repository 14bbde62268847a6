"""No bound ever discards a true neighbour, on data made to break it."""

import numpy as np
import oracle
import pytest
from engines import FILTERED, OTHER_METRICS, OTHER_SEARCHES, assert_same, make_index
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import OTHERS
from scipy.sparse import csr_array

from uncurse.search.engine.job import Job
from uncurse.search.methods.quantized_lists import cells

pytestmark = pytest.mark.filterwarnings("ignore::uncurse.DataWarning")

PATTERNS = {
    "normal": lambda rng, shape: rng.standard_normal(shape),
    "lattice": lambda rng, shape: rng.integers(-1, 2, shape).astype(float),
    "duplicates": lambda rng, shape: rng.standard_normal((4, shape[1]))[rng.integers(4, size=shape[0])],
    "constant": lambda rng, shape: np.ones(shape),
    "flat": lambda rng, shape: rng.standard_normal((shape[0], 2)) @ rng.standard_normal((2, shape[1])),
    "one-hot": lambda rng, shape: np.eye(shape[1])[rng.integers(shape[1], size=shape[0])],
    "corners": lambda rng, shape: rng.choice([-1.0, 1.0], (shape[0], 1)) * np.ones(shape[1]),
    "uneven rows": lambda rng, shape: rng.standard_normal(shape) * 10 ** rng.uniform(-15, 15, (shape[0], 1)),
    "uneven columns": lambda rng, shape: rng.standard_normal(shape) * 10 ** rng.uniform(-6, 6, shape[1]),
    "specks": lambda rng, shape: rng.integers(2, size=(shape[0], 1)) + 1e-7 * rng.standard_normal(shape),
}


@st.composite
def workloads(draw):
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    items, width = draw(st.integers(1, 400)), draw(st.sampled_from([1, 2, 3, 7, 16, 17, 33, 100]))
    rows = PATTERNS[draw(st.sampled_from(list(PATTERNS)))](
        rng, (items + draw(st.sampled_from([1, 5, 60])), width)
    )
    rows = (rows + draw(st.sampled_from([0, 0, 1e3, 1e7]))) * 10.0 ** draw(st.integers(-30, 30))
    if draw(st.booleans()) and np.abs(rows).max() < 1e38:
        rows = rows.astype(np.float32)
    queries = rows[items:].astype(np.float64) * draw(st.sampled_from([1, 1, 1, 1e-20, -30, 1e9, 1e30]))
    return rows[:items], np.vstack([queries, rows[: draw(st.integers(0, 2))]])


@pytest.mark.parametrize(("metric", "engine"), FILTERED)
@given(workload=workloads(), k=st.integers(1, 20))
def test_answers_are_exact(engine, metric, workload, k):
    items, queries = workload
    index, reference = make_index(items, metric, engine), make_index(items, metric, "direct scan")
    hits = index.knn(queries, k)
    oracle.check_knn(hits, oracle.distances(items, queries, metric), k, metric)
    assert_same(hits, reference.knn(queries, k))

    radii = hits.distances[:, -1]  # a neighbour exactly on the boundary is the first to be lost
    assert_same(index.range(queries, radii), reference.range(queries, radii))
    graph = index.knn_graph(k)
    assert_same(graph, reference.knn_graph(k))
    radius = graph.distances[0].max(initial=0)
    assert_same(index.pairs(radius), reference.pairs(radius))


# The others hand over no bounds, as they rank their keys themselves.
SHORTLISTING = [search for search in FILTERED if "tree" not in search[1] and "product" not in search[1]]


@pytest.mark.parametrize(("metric", "engine"), SHORTLISTING)
@given(workload=workloads())
def test_every_bound_is_below_its_distance(engine, metric, workload):
    items, queries = workload
    index, refine, seen = make_index(items, metric, engine), Job.refine, []

    def checking(job, shortlist, *arguments, **options):
        for row, count, ids, bounds in zip(*shortlist, strict=True):
            distances = job.space.measure(job.queries, np.full(count, row), ids[:count])
            seen.append(count)
            assert (bounds[:count] <= distances).all()
        refine(job, shortlist, *arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Job, "refine", checking)
        assert (index.count(queries, np.inf) == len(items)).all()
    assert seen


@given(seed=st.integers(0, 2**32), width=st.integers(1, 4), error=st.sampled_from([0, 1e-3, 0.1]))
def test_no_member_of_a_cell_is_nearer_than_its_gap(seed, width, error):
    rng = np.random.default_rng(seed)
    true = np.pad(rng.random((330, width), np.float32), ((0, 0), (0, 16 - width)))
    nudges = rng.standard_normal(true.shape) * (true > 0)
    points = (true + 0.99 * error * nudges / np.linalg.norm(nudges, axis=1, keepdims=True)).astype(np.float32)
    errors, empty = np.full(330, float(error)), cells.around(points[:12])
    homes = cells.admit(empty, points[:300], errors[:300])
    _, gaps = cells.locate(cells.united([empty]), points[300:], errors[300:])
    assert (gaps[:, homes] <= oracle.distances(true[:300], true[300:])).all()
    assert (gaps > 0).any()


def _agrees_with_a_scan(items, queries, metric, engine, k, radii):
    index, reference = make_index(items, metric, engine), make_index(items, metric, "direct scan")
    hits = index.knn(queries, k)
    assert_same(hits, reference.knn(queries, k))
    assert_same(index.range(queries, hits.distances[:, -1]), reference.range(queries, hits.distances[:, -1]))
    assert_same(index.knn_graph(k), reference.knn_graph(k))
    for radius in (*radii, hits.distances[0, -1]):
        assert_same(index.pairs(radius), reference.pairs(radius))
    return hits


@pytest.mark.parametrize(("kind", "metric", "engine"), [each for each in OTHER_SEARCHES if each[2] != "auto"])
@given(seed=st.integers(0, 2**32), items=st.integers(40, 150), k=st.integers(1, 20))
@settings(max_examples=settings().max_examples // 6)
def test_other_metrics_are_exact(kind, metric, engine, seed, items, k):
    rng = np.random.default_rng(seed)
    rows = rng.choice(list(OTHERS[kind].values()))(rng, items + 6)
    hits = _agrees_with_a_scan(rows[:items], rows[items - 1 :], metric, engine, k, (0, 1, 2, 3))
    oracle.check_knn(hits, oracle.distances(rows[:items], rows[items - 1 :], metric), k, metric)


_letters = st.sampled_from("ab\0é\ud800\U0010ffff")
_lengths = st.sampled_from([0, 1, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 128, 129, 300])
_stretched = st.builds(
    lambda motif, length, tail: (motif * length)[:length] + tail,
    st.text(_letters, max_size=5),
    _lengths,
    st.text(_letters, max_size=2),
)


@pytest.mark.parametrize("metric", OTHER_METRICS["strings"])
@pytest.mark.parametrize("engine", ["codes", "hash join on deletions"])
@given(
    items=st.lists(_stretched, min_size=1, max_size=12),
    queries=st.lists(_stretched, min_size=1, max_size=3),
    k=st.integers(1, 4),
)
def test_strings_at_the_edges_of_lanes(metric, engine, items, queries, k):
    hits = _agrees_with_a_scan(items, queries, metric, engine, k, (0, 1, 2, 3))
    oracle.check_knn(hits, oracle.distances(items, queries, metric), k, metric, exact_ties=True)


@pytest.mark.parametrize(
    ("metric", "engine", "sparse"),
    [
        *(
            (metric, engine, False)
            for metric in ("dot", "correlation")
            for engine in ("codes", "tree", "vectorised scan")
        ),
        *((metric, "postings", True) for metric in OTHER_METRICS["sparse"]),
    ],
)
@given(workload=workloads(), k=st.integers(1, 20))
def test_reductions_survive_any_scale(metric, engine, sparse, workload, k):
    _agrees_with_a_scan(*(csr_array(rows) if sparse else rows for rows in workload), metric, engine, k, ())
