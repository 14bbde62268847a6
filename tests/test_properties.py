"""No bound ever discards a true neighbour, on data made to break it."""

import numpy as np
import oracle
import pytest
from engines import FILTERED, assert_same, make_index
from hypothesis import given
from hypothesis import strategies as st

from uncurse.search.filters.codes import cells
from uncurse.search.job import Job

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
    index, reference = make_index(items, metric, engine), make_index(items, metric, "direct")
    hits = index.knn(queries, k)
    oracle.check_knn(hits, oracle.distances(items, queries, metric), k, metric)
    assert_same(hits, reference.knn(queries, k))

    radii = hits.distances[:, -1]  # a neighbour exactly on the boundary is the first to be lost
    assert_same(index.range(queries, radii), reference.range(queries, radii))
    graph = index.knn_graph(k)
    assert_same(graph, reference.knn_graph(k))
    radius = graph.distances[0].max(initial=0)
    assert_same(index.pairs(radius), reference.pairs(radius))


@pytest.mark.parametrize(("metric", "engine"), FILTERED)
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
