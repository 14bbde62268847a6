import io
import os
import signal
import subprocess
import sys
from functools import partial

import numpy as np
import oracle
import pytest
from sklearn.datasets import load_digits
from typer.testing import CliRunner

from uncurse import Index
from uncurse.cli.app import app
from uncurse.search.results import Groups

ITEMS = np.array([[0, 0], [3, 4], [0, 1], [10, 10]], np.float32)


def _fvecs(rows):
    return b"".join(np.int32(len(row)).tobytes() + np.asarray(row, "<f4").tobytes() for row in rows)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("items.npy", ITEMS)
    (tmp_path / "items.fvecs").write_bytes(_fvecs(ITEMS))
    np.save("queries.npy", [[0, 0], [50, 50], [10, 9.5]])
    return lambda line: CliRunner().invoke(app, line.split(), catch_exceptions=False)


@pytest.mark.parametrize("data", ["items.npy", "items.fvecs"])
@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("knn {} queries.npy -k 1", f"query,rank,neighbor,distance 0,1,0,0.0 1,1,3,{3200**0.5} 2,1,3,0.5"),
        ("knn {} -k 1", f"query,rank,neighbor,distance 0,1,2,1.0 1,1,2,{18**0.5} 2,1,0,1.0 3,1,1,{85**0.5}"),
        ("range {} queries.npy -r 1", "query,rank,neighbor,distance 0,1,0,0.0 0,2,2,1.0 2,1,3,0.5"),
        ("range {} queries.npy -r 0.5 --exclusive", "query,rank,neighbor,distance 0,1,0,0.0"),
        ("pairs {} -r 5 --method codes", f"left,right,distance 0,1,5.0 0,2,1.0 1,2,{18**0.5}"),
        ("pairs {} -r 0.1", "left,right,distance"),
    ],
)
def test_output(run, data, line, expected):
    done = run(line.format(data))
    assert (done.exit_code, done.stdout.split()) == (0, expected.split())


def test_the_example_to_a_file(run, tmp_path):
    done = run("knn example:digits -k 50 --metric cosine -o out.csv --explain")
    assert (done.exit_code, done.stdout) == (0, "")
    assert "1,797 vectors" in done.stderr
    assert f"Ran:     {Index(load_digits().data, 'cosine').knn_graph(50).plan.strategy}:" in done.stderr
    table, digits = np.loadtxt(tmp_path / "out.csv", delimiter=",", skiprows=1), load_digits().data
    expected = np.sort(oracle.distances(digits, digits, "cosine"), axis=1)[:, 1:51]
    np.testing.assert_allclose(table[:, 3], expected.ravel(), rtol=1e-11)
    np.testing.assert_array_equal(table[:, :2], np.indices((1797, 50)).reshape(2, -1).T + np.array([0, 1]))


@pytest.mark.filterwarnings("default")
def test_a_warning_is_one_line(run):
    done = run("knn items.npy --metric cosine -q")
    assert done.stderr.startswith("Warning: Found only zeros in row 0 of the data")
    assert done.stderr.count("\n") == 1


def _npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("bad.npy", b"", "the file is empty"),
        ("bad.npy", b"1,2\n3,4\n", "not a whole .npy array"),
        ("bad.npy", _npy(ITEMS)[:-3], "not a whole .npy array"),
        ("bad.npy", _npy(ITEMS).replace(b"}", b" "), "not a whole .npy array"),
        ("bad.npy", _npy(np.array([{}, {}])), "not a whole .npy array"),
        ("bad.npy", _npy([[1, 2], [np.nan, 3]]), "NaN in row 1"),
        ("bad.npy", _npy([["a", "b"]]), "found text"),
        ("bad.fvecs", _fvecs(ITEMS)[:-2], "cut short in row 3"),
        ("bad.fvecs", _fvecs([[1, 2], [1, 2, 3], [1]]), "row 1 has 3 values"),
        ("bad.fvecs", b"hello, world", "not .fvecs"),
        ("bad.xlsx", b"x", "Export it as CSV"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_explained_and_spares_the_old_output(run, tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    (tmp_path / "out.csv").write_text("precious")
    before = set(tmp_path.iterdir())
    done = run(f"knn {name} -o out.csv")
    assert done.exit_code == 1
    assert message in done.stderr
    assert (tmp_path / "out.csv").read_text() == "precious"
    assert set(tmp_path.iterdir()) == before


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("knn nowhere.npy", "nowhere.npy: No such file"),
        ("knn example:cats", "Choose from: digits"),
        ("knn items.npy example:digits", "2 values, but these have 64"),
        ("knn items.npy -k 0", "k must be at least 1"),
        ("pairs items.npy -r -1", "radius is -1"),
        ("pairs items.npy -r 99 --max-results 2", "raise --max-results"),
        ("knn items.npy -o items.npy", "also an input"),
        ("knn items.npy -o out.xlsx", "name the file .csv"),
        ("build items.npy -o queries.npy", "not an index, so it is not replaced"),
        ("knn items.npy -o no/folder.csv", "there is no folder no"),
    ],
)
def test_a_bad_command_is_explained(run, line, message):
    done = run(line)
    assert (done.exit_code, done.stdout) == (1, "")
    assert message in done.stderr


def test_only_the_first_run_says_that_it_compiles(python, run, tmp_path):
    first, second = (python("-m", "uncurse", "knn", "items.npy", NUMBA_CACHE_DIR=tmp_path) for _ in range(2))
    assert (first.stderr.count("Compiling"), second.stderr) == (1, "")
    assert first.stdout == second.stdout


def test_a_closed_pipe_ends_quietly():
    command = [sys.executable, "-m", "uncurse", "knn", "example:digits", "-k", "99", "-q"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline().startswith(b"query")
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a terminal")
def test_a_terminal_shows_progress():
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "uncurse", "knn", "example:digits", "-o", os.devnull]
    subprocess.run(command, stderr=terminal, env=os.environ | {"TERM": "xterm"}, check=True, timeout=120)
    os.set_blocking(screen, False)
    assert b"Searching" in os.read(screen, 1 << 16)
    os.close(screen)
    os.close(terminal)


def test_a_full_disk_spares_the_old_output(tmp_path):
    resource = pytest.importorskip("resource")
    (output := tmp_path / "out.csv").write_text("old")
    done = subprocess.run(
        [sys.executable, "-m", "uncurse", "knn", "example:digits", "-q", "-o", output],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
    )
    assert (done.returncode, done.stderr) == (1, f"Error: {output}: File too large.\n")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.csv", "old")]


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_part_of_the_output(tmp_path, sent):
    command = [sys.executable, "-m", "uncurse", "knn", "-", "-o", tmp_path / "out.csv"]
    heed = partial(signal.signal, sent, signal.SIG_DFL)  # a shell's background job starts deaf to SIGINT
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, preexec_fn=heed) as process:
        process.stdin.write(b"word\n" * 100_000)  # more than a pipe holds, so the command is reading by now
        assert any(tmp_path.iterdir())
        process.send_signal(sent)
        assert (process.communicate()[1], process.returncode) == (b"", 128 + sent)
    assert not any(tmp_path.iterdir())


def test_groups_follow_chains(run, tmp_path):
    (tmp_path / "cdr3.txt").write_text("CASSA\nWWW\nCASTT\nCASST\nWW\nK\n")
    expected = "item,group,size\nCASSA,0,3\nWWW,1,2\nCASTT,0,3\nCASST,0,3\nWW,1,2\nK,2,1\n"
    assert run("groups cdr3.txt -r 1 --show-text").stdout == expected
    index = Index((tmp_path / "cdr3.txt").read_text().split())
    index.remove([1])
    table = Groups(index.groups(1), index.ids, None).to_frame()
    assert table.to_numpy().tolist() == [[0, 0, 3], [2, 0, 3], [3, 0, 3], [4, 1, 1], [5, 2, 1]]
