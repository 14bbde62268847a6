"""`treat`: it helps where it can, says so honestly, and gives a transform that can be kept."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.neighbors import KNeighborsClassifier
from typer.testing import CliRunner

import uncurse
from uncurse import datasets, treat
from uncurse.cli.app import app


def table(n, seed=0):
    """The class follows two of the numbers and a category. The largest numbers are noise."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.standard_normal((n, 12)) * np.geomspace(1, 500, 12)).add_prefix("c")
    frame["kind"], frame["flag"] = rng.choice(["x", "y", "z"], n), rng.random(n) < 0.5
    frame["class"] = np.where((frame.c0 * frame.c1 > 0) ^ (frame.kind == "x") | (frame.c0 > 1), "yes", "no")
    return frame.assign(c5=frame.c5.mask(rng.random(n) < 0.1))


def error_after(cure, train, classes, test, truth):
    model = KNeighborsClassifier(metric=cure.metric).fit(cure.transform(train), classes)
    return 1 - model.score(cure.transform(test), truth)


@pytest.fixture(scope="module")
def cured():
    return treat(table(900), "class")


def test_a_table_is_treated_as_it_is(cured):
    train, test = table(900), table(1500, 1)
    error = error_after(
        cured, train.drop(columns="class"), train["class"], test.drop(columns="class"), test["class"]
    )
    assert error < 0.15 < 0.35 < cured.error_untreated
    assert cured.error == pytest.approx(error, abs=0.06)
    assert {"c0"} <= set(cured.useful_columns) <= {"c0", "c1", "kind"}
    assert len(cured.noise_columns) >= 7
    assert json.loads(json.dumps(cured.to_dict(), allow_nan=False))["metric"] == cured.metric


def test_an_index_takes_raw_rows_and_keeps_its_treatment(cured, tmp_path):
    items, more, queries = (table(n, n).drop(columns="class") for n in (200, 30, 9))
    index = uncurse.Index(items, treatment=cured)
    index.add(more)
    plain = uncurse.Index(cured.transform(pd.concat([items, more])), cured.metric)
    expected = plain.knn(cured.transform(queries))
    index.save(tmp_path / "index")
    for each in (index, uncurse.load(tmp_path / "index"), pickle.loads(pickle.dumps(index))):
        np.testing.assert_array_equal(each.knn(queries[queries.columns[::-1]]).distances, expected.distances)
        assert each.knn(items.iloc[7], 1).distances == 0


def test_a_lone_array_is_treated_too():
    data = datasets.cube(300, 4).data * [1, 1, 100, 100]
    index = uncurse.Index(data, treatment=treat(data, data[:, 0] > 0.5, quick=True))
    assert index.knn(data[5], 1).indices == 5
    assert index.count(data[5], 0) == len(index.range(data[5], 0)[0][0]) == 1


@pytest.mark.parametrize("copies", [1, 4])
def test_a_shuffled_target_shows_no_gain(copies):
    rng = np.random.default_rng(copies)
    data, classes = rng.standard_normal((600 // copies, 10)), rng.integers(2, size=600 // copies)
    cure = treat(data.repeat(copies, axis=0), classes.repeat(copies))
    assert not cure.changed
    assert "nothing is changed" in str(cure)
    assert cure.error == cure.error_untreated > 0.3
    np.testing.assert_array_equal(cure.transform(data), data)


def test_groups_and_neighbours_in_time_stay_on_one_side():
    rng = np.random.default_rng(0)
    groups = np.arange(150).repeat(4)
    data = rng.standard_normal((150, 6))[groups] + rng.normal(0, 0.01, (600, 6))
    classes = rng.integers(2, size=150)[groups]
    assert treat(data, classes, quick=True).error < 0.2
    assert treat(data, classes, exclude_same=groups, quick=True).error > 0.25
    assert treat(data, classes, exclude_within=4, quick=True).error > 0.25


def test_a_number_as_the_target():
    data = datasets.cube(500, 15).data
    cure = treat(data, np.sin(5 * data[:, 2]) + 2 * data[:, 9])
    assert (cure.task, sorted(cure.useful_columns)) == ("regression", [2, 9])
    assert cure.error < cure.error_untreated / 2


def test_without_a_target_noise_is_projected_away_and_nothing_else_is():
    rng = np.random.default_rng(0)
    classes = rng.integers(8, size=700)
    data = 0.5 * rng.standard_normal((8, 300))[classes] + rng.standard_normal((700, 300)) * rng.uniform(
        1, 3, (700, 1)
    )
    cure = treat(data[:500])
    before = 1 - KNeighborsClassifier().fit(data[:500], classes[:500]).score(data[500:], classes[500:])
    assert error_after(cure, data[:500], classes[:500], data[500:], classes[500:]) < before / 2
    assert not treat(datasets.gaussian(500, 40)).changed


def test_word_counts():
    rng = np.random.default_rng(0)
    topics = 1 / np.arange(1, 1501) * rng.lognormal(0, 1, (6, 1500)) ** (np.arange(1500) > 40)
    classes = rng.integers(6, size=700)
    counts = csr_array(rng.poisson(topics[classes] * rng.lognormal(3, 0.7, (700, 1))))
    cure = treat(counts[:500], classes[:500], quick=True)
    assert (
        error_after(cure, counts[:500], classes[:500], counts[500:], classes[500:]) < cure.error_untreated / 2
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: treat(np.eye(9)), "at least 40 rows"),
        (lambda: treat(np.arange(50)), "two columns"),
        (lambda: treat(np.eye(50), np.ones(50)), "one value"),
        (lambda: treat(table(50), "klass"), "'klass' is not a column"),
        (lambda: treat(["ash"] * 50), "rows of numbers or a table"),
        (lambda: treat(np.where(np.arange(100).reshape(50, 2) == 15, np.inf, 1)), "row 7, column 1"),
        (lambda: uncurse.Index(np.eye(3), treatment="pca"), "a result of treat"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table(400).assign(id=np.arange(400) + 1000).to_csv("in.csv", index=False)

    def run(line):
        return CliRunner().invoke(app, line.split(), catch_exceptions=False).stdout

    assert "held out" in run("treat in.csv -o treated.parquet --index in.uncurse")
    treated = pd.read_parquet("treated.parquet")
    assert (list(treated)[:3], treated.id[0]) == (["id", "target", "x0"], 1000)
    assert run("knn in.uncurse in.csv -k 1").splitlines()[1] == "1000,1,1000,0.0"


def test_a_constant_column_does_not_matter():
    digits = datasets.digits().data[:600]
    assert not set(treat(digits).useful_columns) & set(np.flatnonzero(np.ptp(digits, axis=0) == 0))


def test_tasks_through_a_treatment(tmp_path):
    digits = datasets.digits().part(slice(400))
    cure = treat(digits)
    assert "forest" in cure.name
    uncurse.Index(digits.data[:3], treatment=cure).save(tmp_path / "seen")
    index, seen = uncurse.Index(digits, treatment=cure), uncurse.load(tmp_path / "seen")
    for against in (seen, digits.data[:3]):
        assert uncurse.deduplicate(index, 0, against=against).kept.tolist() == list(range(3, 400))
    with pytest.raises(ValueError, match="another treatment"):
        uncurse.deduplicate(digits, 0, against=seen)
    for judge in (uncurse.label_errors, uncurse.diagnose, uncurse.learning_curve, uncurse.hubness):
        with pytest.raises(uncurse.NotApplicableError, match="by heart"):
            judge(index, target=digits.target)


def test_counts_of_uneven_depth_are_evened_out():
    rng, types = np.random.default_rng(0), np.arange(900) % 6
    rates = np.exp(rng.normal(-1, 1, 300) + rng.normal(0, 0.3, (6, 300)))[types]
    counts = csr_array(rng.poisson(rates * rng.lognormal(0, 0.6, (900, 1))))
    graphs = (uncurse.Index(counts, treatment=each).knn_graph(5) for each in (None, treat(counts)))
    before, after = (np.mean(types[each.indices] != types[:, np.newaxis]) for each in graphs)
    assert after < before / 2


@pytest.mark.parametrize(("scale", "shift"), [(1e100, 0), (1, 1e12)])
def test_the_column_that_matters_is_found_in_any_unit(scale, shift):
    data = datasets.cube(200, 5).data
    assert treat(data * scale + shift, data[:, 3] > 0.5, quick=True).useful_columns == [3]
