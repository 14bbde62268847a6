"""Duplicates, outliers, wrong labels and diverse samples."""

import json
from io import StringIO

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from typer.testing import CliRunner

import uncurse
from uncurse import datasets, deduplicate, label_errors, outliers
from uncurse.cli.app import app

DIGITS = datasets.digits()


def greedy(matrix, radius, order):
    kept = []
    for item in order:
        if not (matrix[item, kept] <= radius).any():
            kept.append(item)
    return sorted(kept)


@given(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 3)), min_size=1, max_size=70), st.integers(0, 5))
def test_the_best_of_each_set_of_copies_is_kept(rows, radius):
    points, scores = np.array(rows, float)[:, :1], np.array(rows)[:, 1]
    found, matrix = deduplicate(points, radius, keep=scores), cdist(points, points)
    assert found.kept.tolist() == greedy(matrix, radius, np.argsort(-scores, kind="stable"))
    nearest = matrix[found.dropped][:, found.kept].min(axis=1)
    np.testing.assert_array_equal(matrix[found.dropped, found.duplicate_of[found.dropped]], nearest)
    assert (found.duplicate_of[found.kept] == -1).all()


def test_a_radius_with_more_pairs_than_are_ever_held():
    points = np.random.default_rng(0).random((3000, 2))
    points[1000:1500] = points[0]
    expected = greedy(cdist(points, points), 0.3, range(2999, -1, -1))
    assert deduplicate(points, 0.3, keep="last").kept.tolist() == expected


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("count", [12, 600])
def test_a_gap_gives_the_radius(metric, count):
    rng = np.random.default_rng(0)
    data = np.vstack([DIGITS.data, DIGITS.data[:count] + rng.normal(0, 0.3, (count, 64))])
    found = deduplicate(data, metric=metric)
    assert found.radius_from == "gap"
    np.testing.assert_array_equal(found.kept, np.arange(len(DIGITS)))
    assert found.inside[0].distance < found.radius < found.outside[0].distance


@pytest.mark.parametrize(
    "data",
    [
        DIGITS.data,
        datasets.cube(2000, 1).data,
        datasets.cube(2000, 3).data,
        datasets.gaussian(1000, 200).data,
        np.indices((30, 30)).reshape(2, -1).T,
        np.array([f"{n * n:o}" for n in range(900)]),
    ],
    ids=["digits", "line", "cube", "noise", "grid", "strings"],
)
def test_without_a_gap_only_exact_copies_go(data):
    found = deduplicate(np.concatenate([data, data[:7]]))
    assert (found.radius_from, len(found.kept)) == ("no gap", len(data))
    assert "only exact copies" in str(found)


def test_leaks_from_another_set():
    train, test = DIGITS.data[:1500], DIGITS.data[1480:] + 0.01
    for against in (train, uncurse.Index(train)):
        found = deduplicate(test, against=against)
        assert found.dropped.tolist() == list(range(20))
        assert found.leak_of[:21].tolist() == [*range(1480, 1500), -1]


def test_odd_images_are_flagged():
    data, rng = DIGITS.data.astype(float), np.random.default_rng(0)
    data[:3], data[3:7], data[7:11] = 0, 16 - data[3:7], rng.uniform(0, 16, (4, 64))
    found = outliers(data)
    assert set(range(11)) <= set(found.flagged)
    assert len(found.flagged) <= 14


def test_ordinary_data_is_seldom_flagged():
    shapes = (datasets.cube, datasets.gaussian, datasets.sphere)
    drawn = [shape(n, d, rng=d) for shape in shapes for d in (1, 3, 10, 60) for n in (60, 1000)]
    assert np.mean([len(outliers(each).flagged) > 0 for each in drawn]) <= 0.15
    assert not len(outliers(np.ones((50, 20))).flagged)


def test_flipped_labels_are_found_and_mended():
    rng, given = np.random.default_rng(0), DIGITS.target.copy()
    flipped = rng.choice(len(given), 90, replace=False)
    given[flipped] = (given[flipped] + rng.integers(1, 10, 90)) % 10
    found = label_errors(DIGITS.data, given)
    assert np.isin(found.flagged, flipped).mean() > 0.8
    assert np.mean(found.suggested[flipped] == DIGITS.target[flipped]) > 0.85
    assert found.scores.sum() == pytest.approx(90, rel=0.25)
    assert len(label_errors(DIGITS).flagged) < 15


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_few_blatant_errors_are_flagged(count):
    ids, given = np.arange(1, count + 1) * 80 + 20, DIGITS.target.copy()
    given[ids] = (given[ids] + 5) % 10
    assert set(ids) <= set(label_errors(DIGITS.data, given).flagged)


def test_a_habitual_mistake_is_not_taken_for_overlap():
    is_flipped = np.random.default_rng(0).random(len(DIGITS)) < 0.05
    found = label_errors(DIGITS.data, (DIGITS.target + is_flipped) % 10)
    assert min(is_flipped[found.flagged].mean(), is_flipped[found.flagged].sum() / is_flipped.sum()) > 0.85


def test_labels_of_many_small_classes():
    rng, classes = np.random.default_rng(0), np.arange(300).repeat(8)
    data, given = rng.standard_normal((300, 16))[classes] + rng.normal(0, 0.3, (2400, 16)), classes.copy()
    given[::50] = (given[::50] + rng.integers(1, 300, 48)) % 300
    found = label_errors(data, given, k=10)
    assert set(found.flagged) == set(range(0, 2400, 50))
    np.testing.assert_array_equal(found.suggested, classes)


def test_labels_are_judged_alike_in_pieces(monkeypatch):
    whole = label_errors(DIGITS)
    monkeypatch.setattr("uncurse.tasks.votes._AT_ONCE", 250)
    np.testing.assert_allclose(label_errors(DIGITS).scores, whole.scores, rtol=1e-6)


def test_classes_that_merely_overlap_are_not_errors():
    data = datasets.gaussian(1500, 4).data
    classes = data[:, 0] + np.random.default_rng(1).logistic(0, 0.6, 1500) > 0
    assert len(label_errors(data, classes).flagged) < 20


@given(st.lists(st.integers(0, 50), min_size=1, max_size=30), st.integers(0, 35))
def test_each_diverse_item_is_the_farthest(values, count):
    chosen, matrix = uncurse.diverse(values, count), np.abs(np.subtract.outer(values, values))
    assert len(set(chosen)) == min(count, len(values))
    for place in range(1, len(chosen)):
        isolation = matrix[chosen[:place]].min(axis=0)
        assert isolation[chosen[place]] == isolation.max()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: deduplicate([1, 2], -1), "radius"),
        (lambda: deduplicate([1, 2], keep="best"), "keep='best' names a column"),
        (lambda: outliers([1, 2, 3]), "at least 10 items"),
        (lambda: outliers(DIGITS, "dot"), "no distance"),
        (lambda: label_errors(np.arange(30), np.arange(30) / 7), "classes are text or whole"),
        (lambda: label_errors(np.arange(30), np.zeros(30)), "one class"),
        (lambda: uncurse.clusters([1, 2, 3]), "only 3 items"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_results_have_plain_forms():
    for found in (deduplicate(DIGITS), outliers(DIGITS), label_errors(DIGITS), uncurse.clusters(DIGITS)):
        assert json.dumps(found.to_dict(), allow_nan=False)
        assert len(found.to_frame()) == len(DIGITS)
        assert "1,797" in str(found)


def test_the_commands_keep_ids_and_leave_their_input(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    points = datasets.gaussian(200, 3).data + np.repeat([0, 12], 100)[:, None]
    points[1], points[9] = points[0], 300
    table = pd.DataFrame(points, columns=list("xyz")).assign(id=[f"=r{n}" for n in range(200)])
    table.assign(label=["b", *"a" * 99, *"b" * 100][::-1], rank=np.arange(200) % 2).to_csv(
        "in.csv", index=False
    )
    before = (tmp_path / "in.csv").read_bytes()

    def run(line):
        done = CliRunner().invoke(app, [*line.split(), "in.csv", "--columns", "x:z"], catch_exceptions=False)
        return pd.read_csv(StringIO(done.stdout), index_col="item") if done.exit_code == 0 else done.stderr

    assert run("clusters --min-cluster-size 20").cluster.max() == 1
    assert run("dedupe").query("status != 'kept'").original.to_dict() == {"'=r1": "'=r0"}
    assert run("dedupe --keep rank").query("status != 'kept'").index.tolist() == ["'=r0"]
    assert set(run("dedupe --against in.csv").status) == {"leak"}
    assert run("outliers").query("flagged == 1").index.tolist() == ["'=r9"]
    assert run("label-errors").score.idxmax() in ("'=r199", "'=r9")
    assert "also an input" in run("dedupe -o in.csv")
    assert (tmp_path / "in.csv").read_bytes() == before


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_a_file_gives_ids_a_target_and_groups_at_once(tmp_path, name):
    rows = np.random.default_rng(0).standard_normal((90, 3))
    rows[:12] += 50
    batches, path = np.r_[np.zeros(12, int), np.arange(1, 79)], tmp_path / name
    table = pd.DataFrame(rows, columns=list("abc")).assign(id=np.arange(90) + 500, label=1, batch=batches)
    table.to_csv(path, index=False) if name.endswith("csv") else table.to_parquet(path)
    data = uncurse.read(path, groups="batch")
    assert (data.columns, data.groups.tolist()) == (list("abc"), batches.tolist())
    done = CliRunner().invoke(app, ["outliers", str(path), "--exclude-same", "batch", "-q"])
    found = pd.read_csv(StringIO(done.stdout))
    assert found.item.tolist() == table.id.tolist()
    np.testing.assert_allclose(found.score, outliers(rows, exclude_same=batches).scores)
    assert found.score[:12].min() > found.score[12:].max()


def test_copies_that_disagree_on_their_class_are_named():
    found = deduplicate([1, 5, 1, 5, 9], 0, target=["a", "b", "a", "c", "a"])
    assert found.conflicts.tolist() == [3]
    assert "another target" in str(found)


def test_after_removals_a_target_goes_by_id_or_by_the_items_that_are_left():
    index, given = uncurse.Index(DIGITS.data[:400]), DIGITS.target[:400].copy()
    given[300] = (given[300] + 5) % 10
    index.remove(range(0, 100, 3))
    assert [0 in index, 1 in index, "1" in index] == [False, True, False]
    by_id, by_place = (label_errors(index, each) for each in (given, given[index.ids]))
    assert 300 in by_id.flagged
    np.testing.assert_array_equal(by_id.scores, by_place.scores)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_well_filled_sparse_rows_give_the_dense_answers(metric):
    counts = np.random.default_rng(0).poisson(0.2, (1100, 1000)).astype(float)
    rows = csr_array(counts)
    np.testing.assert_array_equal(*(outliers(each, metric).scores for each in (rows, counts)))
    assert deduplicate(rows, 0, metric, against=rows[:4]).dropped.tolist() == [0, 1, 2, 3]
    assert uncurse.reduce_hubness(rows, rows[:4], metric=metric).indices[:, 0].tolist() == [0, 1, 2, 3]
