"""The code in the docs runs."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCKS = {
    page.name: blocks
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (blocks := re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))
}


@pytest.mark.parametrize("page", BLOCKS)
def test_a_page(page, capsys):
    exec("\n".join(BLOCKS[page]), {})
    assert capsys.readouterr().out


def test_the_earth_movers_example_saves_calls(python):
    report = python(ROOT / "examples" / "earth_movers.py", 60).stdout
    assert int(re.search(r"(\d+)% of a scan's", report)[1]) < 50
