"""What a report must never say together, and that its advice runs and does what it says."""

import functools
import re

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import uncurse
from uncurse import datasets, diagnose


def cases():
    """The arguments of `diagnose`, by the name of the case."""
    rng = np.random.default_rng(0)
    cube, noise = rng.random((400, 4)), rng.standard_normal((400, 100))
    sides, coins = cube[:, 0] > 0.5, rng.integers(2, size=400)
    frame = pd.DataFrame(np.vstack([cube, cube[:40]]) * [1, 1, 1, 500], columns=list("abcd"))
    mislabelled = np.where(np.arange(400) % 25, sides, ~sides)
    return {
        "plain": {"data": cube, "target": cube.sum(axis=1)},
        "unrelated target": {"data": cube, "target": coins},
        "noise": {"data": noise, "k": 5},
        "noise columns": {"data": np.c_[cube[:, 0], rng.random((400, 30))], "target": sides},
        "noisy clusters": {"data": noise + 1.2 * sides[:, np.newaxis], "target": sides},
        "noisy plane": {"data": np.pad(cube[:, :2], ((0, 0), (0, 98))) + 0.02 * noise},
        "units and copies": {
            "data": frame.assign(side=frame.a > 0.5, batch=np.arange(440) // 2),
            "target": "side",
            "exclude_same": "batch",
        },
        "wrong labels": {"data": cube + 2 * sides[:, np.newaxis], "target": mislabelled},
        "far outlier": {"data": np.vstack([cube, [1e4, 0, 0, 0]]), "metric": "manhattan"},
        "few values": {"data": rng.integers(3, size=(400, 3)), "target": coins},
        "words": {
            "data": sparse.csr_array(rng.poisson(3 / np.arange(1, 201), (300, 200))),
            "metric": "cosine",
        },
        "flat": {"data": cube @ noise[:4, :20], "metric": "cosine"},
        "trail": {"data": noise[:, :6].cumsum(axis=0), "exclude_within": 3},
        "strings": {"data": ["".join(rng.choice(list("acgt"), 12)) for _ in range(300)]},
    }


CASES = cases()
NEVER_TOGETHER = [
    ("is not cursed", "curse wins|means little|noise decides|reorder|largely decides|their faults.*as it is"),
    ("noise decides", "so neighbours stand out|predict the target well"),
    ("predict the target well", "blind guess|means little"),
    ("blind guess", "Neighbours contradict"),
    ("None to speak of", "it has hubs|reduce_hubness"),
    ("None of \\d+ other", "report.treatment|predict its target better"),
    ("report.compression", "report.treatment|makes up"),
    ("se it as it is", "report.treatment|reduce_hubness"),
    ("No remedy", "report.treatment|reduce_hubness"),
    ("is to be expected", "deduplicate"),
    ("in doubt|no plateau", "95% interval"),
]


@functools.cache
def report_on(name):
    return diagnose(**CASES[name])


def finding(report, topic):
    return next((each for each in report.findings if each.topic == topic), None)


@pytest.mark.parametrize("name", CASES)
def test_findings_agree(name):
    report = report_on(name)
    text = " ".join(str(report).split())
    for first, second in NEVER_TOGETHER:
        assert not (re.search(first, text) and re.search(second, text)), (first, second, text)
    assert re.fullmatch(r"This data is (not |mildly )?cursed: [^.]+\. [A-Z]((?!\. ).)+\.", report.verdict)
    assert len(str(report).splitlines()) <= 28
    if curve := report.learning_curve:
        assert curve.error_at(10 * curve.sizes[-1]) <= curve.errors[-1]


@pytest.mark.parametrize("name", CASES)
def test_advice_runs_and_does_what_was_said(name):
    report = report_on(name)
    names = {each: getattr(uncurse, each) for each in uncurse.__all__} | CASES[name] | {"report": report}
    for each in report.findings:
        for call in re.findall(r"`([^`]+\))`", each.advice):
            result = eval(call, names)
            if each.topic == "Duplicates":
                assert len(result.dropped) == report.cleaning.n_copies
            elif each.topic == "Outliers":
                assert len(result.flagged) == report.cleaning.n_outliers > 0
            elif each.topic == "Labels":
                assert len(result.flagged) == report.cleaning.n_wrong_labels
            elif each.topic == "Hubs":
                assert uncurse.hubness(result, report.hubness.k).skewness < 0.7 * report.hubness.skewness
            else:
                assert len(result) == report.n_items


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("plain", "not cursed"),
        ("unrelated target", "not cursed.*little of the target"),
        ("noise", "is cursed: its distances are much alike and it has hubs.*reduce_hubness"),
        ("noise columns", "is cursed.*report.treatment"),
        ("noisy plane", "noise picks"),
        ("units and copies", "one column decides.*report.treatment"),
        ("wrong labels", "label_errors"),
        ("far outlier", "outliers"),
        ("flat", "not cursed"),
    ],
)
def test_the_verdict_names_the_trouble_and_its_remedy(name, verdict):
    assert re.search(verdict, report_on(name).verdict)


def test_the_treatment_that_is_advised_lowers_the_error():
    case = CASES["noise columns"]
    treated = uncurse.Index(case["data"], treatment=report_on("noise columns").treatment)
    before, after = (
        uncurse.learning_curve(each, case["target"]).errors[-1] for each in (case["data"], treated)
    )
    assert after < before / 3


def test_the_calls_name_the_metric_that_an_index_was_given():
    index = uncurse.Index(CASES["far outlier"]["data"], "minkowski", metric_params={"p": 3})
    assert '`outliers(data, metric="minkowski", metric_params=metric_params)`' in diagnose(index).verdict


def test_rows_that_repeat_by_chance_are_not_to_be_dropped():
    assert not finding(report_on("few values"), "Duplicates").advice
    assert finding(report_on("few values"), "Outliers") is None
    assert "deduplicate" in finding(report_on("units and copies"), "Duplicates").advice


def test_the_seed_does_not_change_a_report_on_small_data():
    assert str(diagnose(**CASES["noise"], rng=1)) == str(report_on("noise"))


def test_odd_images_are_flagged_and_shown():
    images = datasets.digits().data[:600].copy()
    images[10], images[20], images[30] = 0, 16 - images[20], np.random.default_rng(0).integers(17, size=64)
    report = diagnose(images)
    assert {10, 20, 30} <= {each.id for each in report.cleaning.outliers} & set(report.thumbnails)
    assert "outliers(data)" in finding(report, "Outliers").advice


def test_the_penguins(public_data):
    table = pd.read_csv(public_data / "penguins_raw.csv", index_col="Individual ID")
    numbers = table.select_dtypes("number")
    frame = ((numbers - numbers.mean()) / numbers.std()).assign(species=table.Species).dropna()
    report = diagnose(frame, target="species")
    assert "not cursed" in report.verdict
    assert "noise" not in str(report)
    assert report.learning_curve.error_at(3300) <= report.learning_curve.errors[-1] < 0.02
