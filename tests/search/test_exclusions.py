"""`exclude_same` and `exclude_within` leave out just those pairs, whatever the method."""

import warnings

import numpy as np
import oracle
import pandas as pd
import pytest
from engines import ENGINES, OTHER_SEARCHES, approximated, make_index
from samples import OTHERS, VECTORS, embeddings
from scipy.spatial.distance import cdist
from typer.testing import CliRunner

from uncurse import Index, Metric
from uncurse.cli.app import app
from uncurse.search.api import excluding
from uncurse.search.methods.quantized_lists.strategy import CellSkipping

SEARCHES = [("dense", metric, engine) for metric in ("euclidean", "manhattan") for engine in ENGINES[metric]]
SEARCHES += [
    each
    for each in OTHER_SEARCHES
    if each[1] in ("dot", "levenshtein") or each[:2] in (("bits", "hamming"), ("sparse", "cosine"))
]


def without(truth, groups=None, window=0):
    ids = np.arange(len(truth))
    groups = ids if groups is None else np.asarray(groups)
    return np.where((groups[:, None] == groups) | (abs(ids[:, None] - ids) <= window), np.inf, truth)


def assert_nearest(graph, truth, k):
    rows = truth[graph.query_ids]
    np.testing.assert_allclose(graph.distances, np.sort(rows)[:, :k], rtol=1e-9, atol=1e-12)
    np.testing.assert_allclose(
        np.take_along_axis(rows, graph.indices, 1), graph.distances, rtol=1e-9, atol=1e-12
    )


@pytest.mark.parametrize(("kind", "metric", "engine"), SEARCHES)
def test_every_method_passes_over_them(kind, metric, engine):
    items = (VECTORS["manifold"] if kind == "dense" else next(iter(OTHERS.get(kind, VECTORS).values())))(
        np.random.default_rng(0), 300
    )
    with warnings.catch_warnings(action="ignore"):
        index, truth = make_index(items, metric, engine), oracle.distances(items, items, metric)
    groups = truth[:, :6].argmin(axis=1)  # so that an item's nearest are mostly of its own group
    assert_nearest(index.knn_graph(4, exclude_same=groups), without(truth, groups), 4)
    assert_nearest(index.knn_graph(4, exclude_within=40, ids=[5, 250, 5]), without(truth, None, 40), 4)


@pytest.mark.parametrize("metric", ["euclidean", "dot", "precomputed"])
@pytest.mark.parametrize(("groups", "window"), [(2, None), (9, 3), (None, 70), (40, 200)])
def test_large_groups_and_windows_are_split_off(monkeypatch, groups, window, metric):
    monkeypatch.setattr(excluding, "_MOST_PASSED_OVER", 20)
    rng = np.random.default_rng(0)
    items = np.round(rng.standard_normal((600, 3)).cumsum(axis=0))  # with ties and duplicates
    groups, truth = (
        groups and rng.geometric(1 / groups, 600),
        oracle.distances(items, items, metric.replace("precomputed", "euclidean")),
    )
    graph = Index(truth if metric == "precomputed" else items, metric).knn_graph(
        5, exclude_same=groups, exclude_within=window
    )
    np.testing.assert_array_equal(
        graph.indices, without(truth, groups, window or 0).argsort(kind="stable")[:, :5]
    )


def test_a_users_function_is_not_called_for_them():
    items, calls = np.random.default_rng(0).random((120, 2)), []

    def function(a, b):
        calls.append(abs(a[0] - b[0]))
        return np.abs(a[1:] - b[1:]).sum()

    index = Index(np.column_stack([np.arange(120), items]), Metric(function, triangle=False))
    calls.clear()
    assert_nearest(
        index.knn_graph(3, exclude_within=30), without(cdist(items, items, "cityblock"), None, 30), 3
    )
    assert min(calls) == 31


def test_groups_go_by_label_and_windows_by_id_after_a_removal():
    frame = pd.DataFrame({"x": [0.0, 1, 2, 3, 4, 9]}, index=list("abcdef"))
    (index := Index(frame)).remove(["c"])
    groups = pd.Series(list("vvuuuu"), index=list("fedcba"))
    assert index.knn_graph(1, exclude_same=groups).to_frame().neighbor.tolist() == list("eeedd")
    assert index.knn_graph(9, exclude_same=groups).indices.shape == (5, 2)
    pieces = index.knn_graph_chunks(1, exclude_within=2, size=2)
    assert np.vstack([piece.indices for piece in pieces]).ravel().tolist() == [3, 4, 0, 1, 1]
    assert index.knn_graph(exclude_same=np.zeros(6)).indices.shape == (5, 0)
    for options, message in [
        ({"exclude_same": [1, 2]}, "one value for each of 6"),
        ({"exclude_same": [1, np.nan, 1, 2, 2, 2]}, "no group for item 1"),
        ({"exclude_within": -1}, "at least 0"),
    ]:
        with pytest.raises(ValueError, match=message):
            index.knn_graph(**options)


def test_a_stated_recall_counts_only_permitted_neighbours():
    items, groups = embeddings(np.random.default_rng(0), 4000), np.arange(4000) % 10
    graph, truth = (
        approximated(items, CellSkipping).knn_graph(5, exclude_same=groups, recall=0.9),
        without(cdist(items, items), groups),
    )
    assert 0.9 <= graph.recall.lower < 1
    assert np.mean(np.take_along_axis(truth, graph.indices, 1) <= np.sort(truth)[:, 4:5]) >= 0.9


def test_the_command_line_takes_a_column(tmp_path):
    (path := tmp_path / "cells.csv").write_text("x,batch\n0.5,1\n1.5,1\n2.5,2\n7.5,2\n")
    for option, expected in (("--exclude-same=batch", "2211"), ("--exclude-within=1", "2301")):
        done = CliRunner().invoke(app, ["knn", str(path), "-k", "1", "--columns", "x", option])
        assert "".join(line.split(",")[2] for line in done.stdout.splitlines()[1:]) == expected


@pytest.mark.parametrize("window", [0, 9])
@pytest.mark.parametrize("run", [1, 300])
def test_masses_of_duplicates_are_passed_over(window, run):
    rng, ids = np.random.default_rng(0), np.arange(1500)
    rows, groups = rng.random((1500, 12)), ids // run % 3
    rows[rng.random(1500) < 0.7] = 0.5
    found = Index(rows).knn_graph(5, exclude_same=groups, exclude_within=window)
    matrix = np.linalg.norm(rows[:, None] - rows, axis=2)
    matrix[(groups[:, None] == groups) | (abs(ids[:, None] - ids) <= window)] = np.inf
    np.testing.assert_array_equal(found.indices, matrix.argsort(axis=1, kind="stable")[:, :5])
    assert found.evaluations[rows[:, 0] == 0.5].mean() < 600
