"""The code in the docs runs."""

import re
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

import numpy as np
import pytest
import typer

import uncurse
from uncurse.cli.app import app
from uncurse.measures.dimension import api
from uncurse.search.methods import STRATEGIES
from uncurse.search.store import segments
from uncurse.spaces.registry import METRICS

ROOT = Path(__file__).parents[2]
PAGES = {
    page: page.read_text(encoding="utf-8") for page in [*ROOT.glob("*.md"), *sorted(ROOT.glob("docs/*.md"))]
}
# A block may name large packages after its language. It runs where those are installed.
BLOCKS = {
    page.name: [code for packages, code in blocks if all(map(find_spec, packages.split()))]
    for page, text in PAGES.items()
    if (blocks := re.findall(r"```python ?([\w ]*)\n(.*?)```", text, re.DOTALL))
}


@pytest.mark.parametrize("page", BLOCKS)
@pytest.mark.filterwarnings("default:::umap", "default:::scanpy", "default:::anndata")
def test_a_page(page, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(BLOCKS[page]), {})
    assert capsys.readouterr().out


@pytest.fixture
def added():
    """The examples of the architecture page."""
    made = ModuleType("added")
    exec("".join(re.findall(r"```py\n(.*?)```", PAGES[ROOT / "docs" / "architecture.md"], re.S)), vars(made))
    return made


def test_the_method_of_the_architecture_page_is_chosen_and_exact(added, monkeypatch):
    monkeypatch.setattr(segments, "STRATEGIES", [*STRATEGIES, added.OnePivot])
    points = np.random.default_rng(0).random((3000, 2000))
    points[:9] = points[-9:]
    index, same = uncurse.Index(points, "manhattan"), [(row, row + 2991) for row in range(9)]
    pairs = index.pairs(0)
    assert pairs.plan.strategy == "one pivot"
    assert list(zip(pairs.left, pairs.right, strict=True)) == same
    assert index.knn(points[:30]).plan.strategy != "one pivot"


def test_the_metric_and_the_estimator_of_the_architecture_page_work(added, monkeypatch):
    monkeypatch.setitem(METRICS["numbers"], "clipped", added.ClippedVectors)
    monkeypatch.setitem(api.ESTIMATORS, "doubling", added)
    monkeypatch.setattr(api, "METHODS", ("doubling",))
    points = 9 * np.random.default_rng(0).random((2000, 3))
    expected = np.sort(np.abs(points[:5, None] - points).clip(0, 1).sum(axis=2))[:, :10]
    np.testing.assert_allclose(uncurse.Index(points, "clipped", "pivots").knn(points[:5]).distances, expected)
    assert uncurse.intrinsic_dimension(points, method="doubling").value == pytest.approx(3, rel=0.15)


def test_links_lead_somewhere():
    for page, text in PAGES.items():
        for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", text):
            target = (page.parent / path).resolve() if path else page
            assert target.exists(), f"{page.name}: {path}"
            headings = re.findall(r"^#+ (.*)", PAGES[target], re.MULTILINE) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_reference_has_every_public_name():
    assert not [name for name in uncurse.__all__ if f"`{name}`" not in PAGES[ROOT / "docs" / "reference.md"]]


def test_the_reference_has_every_metric():
    page = PAGES[ROOT / "docs" / "metrics.md"]
    assert not [name for names in METRICS.values() for name in names if f'"{name}"' not in page]


def test_the_reference_has_every_command_and_option():
    commands = typer.main.get_command(app).commands
    flags = {flag for command in commands.values() for each in command.params for flag in each.opts}
    words = set(re.findall(r"[\w-]+", PAGES[ROOT / "docs" / "cli.md"]))
    assert not {*commands, *(flag for flag in flags if flag.startswith("-"))} - words


def test_no_example_lacks_its_output():
    assert not [page.name for page, text in PAGES.items() if "```text\n```" in text]


def test_the_earth_movers_example_saves_calls(python):
    report = python(ROOT / "examples" / "earth_movers.py", 60).stdout
    assert int(re.search(r"(\d+)% of a scan's", report)[1]) < 50
