"""Every measure takes exclusions, a frame's columns by name, and sparse rows."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import uncurse
from uncurse import Index, datasets

RNG = np.random.default_rng(0)
GROUPS, ROWS = np.arange(300) // 3, np.arange(300)
TRIPLETS = RNG.random((100, 5))[GROUPS] + RNG.normal(0, 0.002, (300, 5))
CLASSES = RNG.integers(2, size=100)[GROUPS]
EXCLUSIONS = {
    "groups": ({"exclude_same": GROUPS}, GROUPS[:, np.newaxis] == GROUPS),
    "window": ({"exclude_within": 2}, np.abs(ROWS[:, np.newaxis] - ROWS) <= 2),
}
MEASURES = ["intrinsic_dimension", "local_dimension", "concentration", "hubness", "reduce_hubness"]
MEASURES += ["forecast", "compression", "learning_curve", "diagnose"]


@pytest.fixture(params=EXCLUSIONS)
def excluded(request):
    """The argument, and the distances with infinity for each excluded pair."""
    argument, is_excluded = EXCLUSIONS[request.param]
    return argument, np.where(is_excluded, np.inf, cdist(TRIPLETS, TRIPLETS))


def figures(result):
    """The main numbers of any measure's result."""
    if isinstance(result, np.ndarray):
        return result
    pick = {
        "Dimension": lambda: [result.value, *result.interval],
        "Concentration": lambda: [result.mean, result.std, result.nearest_ratio],
        "Hubness": lambda: [*result.occurrences, result.bad_fraction or 0],
        "Neighbors": lambda: result.distances,
        "Forecast": lambda: result.fractions,
        "Compression": lambda: result.pca.recalls,
        "LearningCurve": lambda: result.errors,
        "Report": lambda: [
            *figures(result.dimension),
            *figures(result.hubness),
            *figures(result.learning_curve),
        ],
    }
    return np.array(pick[type(result).__name__]())


def test_distances_leave_out_excluded_pairs(excluded):
    argument, distances = excluded
    found = uncurse.concentration(TRIPLETS, **argument)
    assert found.mean == pytest.approx(distances[np.isfinite(distances)].mean())
    assert found.nearest_ratio * found.mean == pytest.approx(np.median(distances.min(axis=1)), rel=0.1)


def test_neighbours_leave_out_excluded_pairs(excluded):
    argument, distances = excluded
    counts = np.bincount(distances.argsort(axis=1)[:, :10].ravel(), minlength=300)
    np.testing.assert_array_equal(uncurse.hubness(TRIPLETS, **argument).occurrences, counts)
    assert np.isfinite(
        distances[ROWS[:, np.newaxis], uncurse.reduce_hubness(TRIPLETS, **argument).indices]
    ).all()

    error = np.mean(CLASSES[distances.argmin(axis=1)] != CLASSES)
    assert uncurse.learning_curve(TRIPLETS, CLASSES, k=1, **argument).errors[-1] == pytest.approx(error)
    assert uncurse.learning_curve(TRIPLETS, CLASSES, k=1).errors[-1] == 0 < error


def test_exclusions_reach_the_other_measures(excluded):
    argument, _ = excluded
    assert uncurse.intrinsic_dimension(TRIPLETS, **argument).value == pytest.approx(5, rel=0.2)
    local, naive = (uncurse.local_dimension(TRIPLETS, **given).mean() for given in (argument, {}))
    assert local > 2 * naive
    costly, cheap = (uncurse.forecast(TRIPLETS, k=2, pivots=4, **given) for given in (argument, {}))
    assert costly.fraction > 2 * cheap.fraction
    hard, easy = (uncurse.compression(TRIPLETS, k=2, **given).pca.recalls[1] for given in (argument, {}))
    assert hard < easy / 2


def test_exclusions_show_a_report_that_replicates_flatter_it(excluded):
    report = uncurse.diagnose(TRIPLETS, target=CLASSES, **excluded[0])
    assert min(report.learning_curve.errors[-1], report.treatment.error_untreated) > 0.3
    assert "blind guess" in " ".join(str(report).split())


@pytest.mark.parametrize("name", MEASURES)
def test_a_frames_columns_serve_as_target_and_groups(name):
    measure, frame = getattr(uncurse, name), pd.DataFrame(TRIPLETS, columns=list("abcde"))
    values = {"exclude_same": GROUPS}
    if name in ("hubness", "learning_curve", "diagnose"):
        values["target"] = CLASSES
    named = measure(frame.assign(**values), **{role: role for role in values})
    np.testing.assert_allclose(figures(named), figures(measure(TRIPLETS, **values)))
    with pytest.raises(ValueError, match="'batch' is not a column"):
        measure(frame, exclude_same="batch")


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("name", MEASURES)
def test_sparse_rows_give_what_dense_ones_do(name, metric):
    rows = np.maximum(datasets.gaussian(200, 4).data @ datasets.gaussian(4, 30, rng=1).data - 0.1, 0)
    dense, packed = (getattr(uncurse, name)(each, metric=metric) for each in (rows, sparse.csr_array(rows)))
    np.testing.assert_allclose(figures(packed), figures(dense), rtol=0.01, atol=1e-9)


@pytest.mark.parametrize(
    ("metric", "form", "width"),
    [("euclidean", np.asarray, 64), ("cosine", np.asarray, 64), ("cosine", sparse.csr_array, 3000)],
)
def test_the_projection_keeps_the_neighbours_that_it_promises(metric, form, width):
    digits = datasets.digits().data[:250] * np.random.default_rng(0).uniform(1, 4, (250, 1))
    data = form(np.pad(digits, ((0, 0), (0, width - 64))))
    found, truth = uncurse.compression(data, metric), Index(data, metric).knn_graph(10).indices
    projected = found.transform(data)
    assert projected.shape == (250, found.pca.width_for_recall)
    assert found.pca.width_for_recall < 40
    for index in (Index(projected), Index(data, treatment=found)):
        kept = index.knn_graph(10).indices[:, :, np.newaxis] == truth[:, np.newaxis]
        assert kept.any(axis=2).mean() >= 0.9
