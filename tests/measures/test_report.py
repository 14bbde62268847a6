import json
import re
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from typer.testing import CliRunner

import uncurse
from uncurse import datasets, diagnose
from uncurse.cli.app import app

CUBE = datasets.cube(400, 5).data
SECTIONS = ("dimension", "concentration", "hubness", "forecast", "compression", "learning_curve")


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def found(report):
    return {finding.topic: finding for finding in report.findings}


@pytest.fixture(scope="module")
def digits():
    return diagnose(datasets.digits())


def test_a_whole_report_fits_one_screen(digits):
    assert not digits.skipped
    assert list(found(digits))[-7:] == [
        "Dimension",
        "Neighbours",
        "Hubs",
        "Treatment",
        "Index",
        "Compression",
        "More data",
    ]
    lines = str(digits).splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    assert digits.dimension.value == uncurse.intrinsic_dimension(datasets.digits()).value


def test_the_page_stands_alone(digits, tmp_path):
    text = digits.to_html(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == text == digits.to_html()
    kinds = [source.partition(";")[0] for source in Page(text).sources]
    assert kinds[:7] == ["data:image/svg+xml"] * 7
    assert set(kinds[7:]) == {"data:image/png"}
    assert not {"html", "body"} & Page(digits._repr_html_()).tags


def test_users_text_stays_text():
    trap = '<script>alert("x")</script>`\x1b[2J'
    frame = pd.DataFrame(datasets.gaussian(300, 30).data, [f"{trap}{row}" for row in range(300)])
    frame[trap] = 4 * datasets.gaussian(300, 1, rng=1).data * 3
    report = diagnose(frame, target=[trap, "plain"] * 150)
    page = Page(report.to_html(title=trap))
    assert "script" not in page.tags
    assert page.text.count("<script>") > 12
    assert "\x1b" not in str(report)


def test_faults_lead():
    frame = pd.DataFrame(np.vstack([CUBE, CUBE[:40], [0, 0, 1e5, 0, 0]]), columns=list("abcde"))
    frame["b"] *= 100
    report = diagnose(frame)
    assert [finding.topic for finding in report.findings[:3]] == ["Duplicates", "Outliers", "Scale"]
    assert (report.duplicates, report.strays.tolist(), report.dominant_column.name) == (40, [440], "b")
    assert "Scale" not in found(diagnose(CUBE))


def test_noise_is_told_from_structure():
    cursed, simple = found(diagnose(datasets.gaussian(2000, 400))), found(diagnose(datasets.spots(2000, 2)))
    assert {cursed[topic].level for topic in ("Neighbours", "Hubs", "Index")} == {"warning"}
    assert {finding.level for finding in simple.values()} == {"good"}


@pytest.mark.parametrize(
    ("data", "metric", "left_out"),
    [
        (CUBE[:0], None, SECTIONS),
        (CUBE[:1], None, SECTIONS),
        (CUBE[:3], None, set(SECTIONS) - {"concentration"}),
        (CUBE[:20], None, {"forecast", "compression", "learning_curve"}),
        (np.ones((100, 3)), None, {"concentration", "compression", "learning_curve"}),
        (np.eye(100), None, set()),
        (CUBE[:, 0], None, set()),
        (CUBE > 0.5, "manhattan", {"compression", "learning_curve"}),
        (cdist(CUBE, CUBE), "precomputed", {"compression"}),
        (cdist(CUBE, CUBE) ** 2, "precomputed", {"forecast", "compression"}),
        (
            [f"{n * n:b}" for n in range(1, 120)],
            uncurse.Metric(lambda a, b: (int(a, 2) ^ int(b, 2)).bit_count()),
            {"compression"},
        ),
    ],
)
def test_what_does_not_apply_is_left_out_with_its_reason(data, metric, left_out):
    report = diagnose(data, metric)
    assert (
        set(report.skipped) == set(left_out) == {name for name in SECTIONS if getattr(report, name) is None}
    )
    words, page = " ".join(str(report).split()), Page(report.to_html()).text
    assert all(reason in words and reason in page for reason in report.skipped.values())
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["n_items"] == len(data)


def test_images_are_recognised_and_other_squares_are_not():
    flat = datasets.digits().data[:300]
    assert diagnose(flat).thumbnails
    assert not diagnose(datasets.gaussian(300, 64)).thumbnails
    colour = np.random.default_rng(0).random((100, 9, 12, 3))
    assert {pixels.shape for pixels in diagnose(colour).thumbnails.values()} == {(9, 12, 3)}
    with pytest.raises(ValueError, match="image_shape"):
        diagnose(flat, image_shape=(7, 7))


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("cube.npy", CUBE)
    np.save("target.npy", CUBE.sum(axis=1))
    return lambda line: CliRunner().invoke(app, line.split(), catch_exceptions=False)


def test_the_diagnose_command(run, tmp_path):
    assert "Dimension" in run("diagnose cube.npy -o report.html").stdout
    np.save("twice.npy", np.vstack([CUBE[:100], CUBE[:100]]))
    assert "`uncurse dedupe`" in run("diagnose twice.npy").stdout
    assert "cube.npy" in Page((tmp_path / "report.html").read_text(encoding="utf-8")).text
    printed = json.loads(run("diagnose cube.npy --target target.npy --json -o report.json").stdout)
    assert printed == json.loads((tmp_path / "report.json").read_text())
    assert printed["learning_curve"]["task"] == "regression"


def test_a_file_of_targets_may_name_its_rows(run, tmp_path):
    lines = (f"item {row},{value}\n" for row, value in enumerate(CUBE.sum(axis=1)))
    (tmp_path / "target.csv").write_text("name,price\n" + "".join(lines))
    named, bare = (run(f"diagnose cube.npy --target target.{kind} --json").stdout for kind in ("csv", "npy"))
    assert json.loads(named)["learning_curve"] == json.loads(bare)["learning_curve"]


def test_the_dimension_command(run):
    assert re.match(r"Intrinsic dimension: \S+ \(95% .*\nVerdict: stable", run("dimension cube.npy").stdout)
    printed = json.loads(run("dimension example:sphere-3 --json").stdout)
    assert printed["interval"][0] < 3 < printed["interval"][1]
    several = json.loads(
        run("dimension cube.npy --method levina-bickel,gride -k 5,9 --unbiased --json").stdout
    )
    assert several["gride"]["value"] == uncurse.intrinsic_dimension(CUBE, method="gride", k=(5, 9)).value


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("dimension cube.npy --method pca", 1, "Unknown method 'pca'"),
        ("dimension cube.npy -k 5", 1, "not a setting of auto"),
        ("dimension cube.npy -k five", 2, "expected a number"),
        ("diagnose cube.npy -o report.pdf", 2, ".html or .json"),
        ("diagnose cube.npy -o absent/report.html", 1, "no folder"),
        ("diagnose cube.npy --target cube.npy", 1, "one value for each of 400 items"),
    ],
)
def test_bad_input(run, line, code, message):
    done = run(line)
    assert done.exit_code == code
    assert message in done.stderr
