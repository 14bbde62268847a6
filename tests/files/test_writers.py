"""Names from the data stay text on a terminal, and whole in files."""

import csv
import json
import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from pyarrow import parquet
from typer.testing import CliRunner

import uncurse
from uncurse.cli.app import app
from uncurse.io.write import open_output
from uncurse.search.results import Groups

HOSTILE = "a\x1b[31m\x9b\u202e\x07[bold]"
SHOWN = r"a\x1b[31m\x9b\u202e\x07[bold]"
FORMATS = ["csv", "jsonl", "parquet", "npz"]


def _write(path, *pieces):
    with open_output(path) as write:
        write(Groups(np.arange(len(labels)), np.arange(len(labels)), labels) for labels in pieces)


def _items(path):
    if path.suffix == ".npz":
        with np.load(path) as columns:
            return columns["item"].tolist()
    if path.suffix == ".parquet":
        return parquet.read_table(path)["item"].to_pylist()
    with path.open(encoding="utf-8", newline="") as lines:
        return [
            row["item"]
            for row in (csv.DictReader(lines) if path.suffix == ".csv" else map(json.loads, lines))
        ]


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a terminal")
def test_results_are_escaped_on_a_terminal_and_faithful_in_a_pipe(tmp_path):
    (tmp_path / "words.txt").write_text(f"{HOSTILE}\nb\n", encoding="utf-8")
    command = [sys.executable, "-m", "uncurse", "knn", tmp_path / "words.txt", "--show-text", "-q"]
    screen, terminal = os.openpty()
    subprocess.run(command, stdout=terminal, check=True)
    shown = os.read(screen, 1000).decode()
    os.close(screen)
    os.close(terminal)
    assert shown.splitlines()[1].startswith(f"{SHOWN},1,b,")
    assert f"{HOSTILE},1,b,".encode() in subprocess.run(command, capture_output=True, check=True).stdout


@pytest.mark.parametrize(
    "arguments",
    [["knn", f"{HOSTILE}.npy"], ["knn", "table.csv"], ["pairs", "table.csv", HOSTILE, "-r", "1"]],
    ids=["error", "notice", "usage"],
)
def test_messages_are_escaped(arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({HOSTILE: ["p", "q"], "x": [0.5, 1.5], "y": [2.5, 1.0]}).to_csv("table.csv", index=False)
    said = CliRunner().invoke(app, arguments, color=True).stderr
    assert SHOWN in said
    assert not set(said) & set("\x9b\u202e\x07")


def test_a_report_escapes_names_whatever_their_repr():
    class Name:
        def __repr__(self):
            return HOSTILE

    rows = np.random.default_rng(0).random((60, 3)) * [1000, 1, 1]
    frame = pd.DataFrame(rows, [Name() for _ in rows], [Name(), "y", "z"])
    report = uncurse.diagnose(frame)
    for text in (str(report), repr(report.hubness), repr(report.dominant_column)):
        assert SHOWN in text
        assert "\x1b" not in text


@pytest.mark.parametrize("suffix", FORMATS)
@pytest.mark.parametrize(
    "pieces",
    [
        [np.array([2**64 - 1, 2**63 + 1], np.uint64)],
        [np.array([2**70 + 1, -(2**62) - 1, 3], object)],
        [np.array([-1, 2**62 + 1]), np.array([2**64 - 1], np.uint64), np.array([5])],
        [np.array([7], np.int32), np.array([2**62 + 1])],
        [np.array([2**62 + 1]), np.array([0.5]), np.array(["x"])],
        [np.array([HOSTILE, "東京", "a\nb"])],
    ],
    ids=["unsigned", "python", "both signs", "wider", "mixed", "text"],
)
def test_labels_are_written_whole(tmp_path, pieces, suffix):
    _write(path := tmp_path / f"out.{suffix}", *pieces)
    assert list(map(str, _items(path))) == [str(label) for each in pieces for label in each.tolist()]


@pytest.mark.parametrize("suffix", FORMATS)
def test_times_stay_readable(tmp_path, suffix):
    times = ["2024-05-01 12:00:00", "2024-05-01 12:00:00.000000100", "NaT"]
    _write(path := tmp_path / f"out.{suffix}", np.array(times, "M8[ns]"), np.array([90], "m8[s]"))
    assert _items(path) == [*times, "90 seconds"]


def test_hubs_are_named_by_readable_times():
    days = pd.date_range("2024-05-01", periods=30)
    hub = uncurse.hubness(np.random.default_rng(0).random((30, 3)), labels=days.to_numpy()).hubs[0]
    assert hub.name == str(days[hub.id])


@pytest.mark.parametrize("suffix", FORMATS)
def test_one_long_label_does_not_widen_the_rest(tmp_path, suffix):
    labels = np.array([*(f"word{number}" for number in range(5000)), "x" * 3000], object)
    tracemalloc.start()
    _write(path := tmp_path / f"out.{suffix}", labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6  # padded, the labels take 60 MB
    assert path.stat().st_size < 300e3
    assert _items(path) == labels.tolist()


@pytest.mark.parametrize(
    ("labels", "problem"), [(["a"] * 5000 + ["x" * 1_000_000], "20 GB"), (["a\0"], "drop the NUL")]
)
def test_text_that_an_npz_cannot_hold_is_refused(tmp_path, labels, problem):
    with pytest.raises(ValueError, match=problem):
        _write(tmp_path / "out.npz", np.array(labels, object))
    assert not list(tmp_path.iterdir())
