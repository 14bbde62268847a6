import pytest
from typer.testing import CliRunner

from uncurse.cli.app import app


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write


@pytest.fixture
def run(file):
    return lambda line, **more: CliRunner().invoke(app, line.split(), catch_exceptions=False, **more)
