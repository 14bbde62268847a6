"""`recall` through the command line, the estimators and the report. Dask's is with its other tests."""

import numpy as np
import pytest
from samples import embeddings
from scipy.spatial.distance import cdist
from sklearn.base import clone
from typer.testing import CliRunner

import uncurse
from uncurse import sklearn as ours
from uncurse.cli.app import app
from uncurse.search.methods.graph.strategy import NavigableGraph

ROWS = embeddings(np.random.default_rng(0), 20_500, width=200)
ITEMS, QUERIES = ROWS[500:], ROWS[:500]


def share_found(distances):
    return np.mean(distances <= np.sort(cdist(QUERIES, ITEMS))[:, 4:5] * (1 + 1e-12))


def test_the_command_line_builds_a_graph_and_says_what_it_reached(tmp_path, monkeypatch):
    def run(line):
        return CliRunner().invoke(app, line.split(), catch_exceptions=False)

    monkeypatch.chdir(tmp_path)
    np.save("items.npy", ITEMS), np.save("queries.npy", QUERIES)
    assert "Method:  graph" in run("build items.npy -o saved.uncurse --recall 0.9 -k 5 --explain").stderr
    assert "with 95% confidence" in run("knn saved.uncurse queries.npy -k 5 --recall 0.9 -o found.npz").stderr
    assert 0.9 <= share_found(np.load("found.npz")["distance"].reshape(-1, 5)) < 1
    for command in ("range queries.npy queries.npy -r 1", "pairs queries.npy -r 1", "knn queries.npy"):
        assert "Recall:  exact" in run(f"{command} --recall 0.9").stderr
        assert "recall must be a share" in run(f"{command} --recall 90").stderr


@pytest.mark.parametrize("name", ["NearestNeighbors", "KNeighborsTransformer", "KNeighborsClassifier"])
def test_estimators_pass_it_on(name):
    estimator = clone(getattr(ours, name)(recall=0.9)).fit(ITEMS, ITEMS[:, 0] > 0)
    estimator._engine.index._state.segments[0].approximator.force(NavigableGraph)
    assert 0.9 <= share_found(estimator.kneighbors(QUERIES)[0]) < 1
    assert share_found(estimator.set_params(recall=1).kneighbors(QUERIES)[0]) == 1
    with pytest.raises(ValueError, match="recall must be a share"):
        estimator.set_params(recall=2).fit(ITEMS, ITEMS[:, 0] > 0)


def test_the_report_says_what_it_would_buy():
    def finding(items):
        return str(next(each for each in uncurse.diagnose(items).findings if each.topic == "Index"))

    assert "a recall of 0.99 would make a lone query about" in (text := finding(ITEMS))
    assert "pass `recall=0.99`" in text
    assert "no quicker than exact search" in finding(np.random.default_rng(0).standard_normal((6000, 200)))
