import gzip
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("deep", settings.get_profile("quick"), derandomize=False, max_examples=3000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))

_SLOW_FIXTURES = {"python", "client", "public_data", "fashion"}
_SLOW_FILES = ("test_examples", "test_docs", "test_docstrings", "test_large", "test_peers", "test_report")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark the quick tier: the first case of each test that starts no process and reads no large data."""
    seen = set()
    for item in items:
        case = item.path, item.originalname
        if item.path.stem == "test_contract":  # once for each strategy
            case += (item.callspec.params["setting"][-1],)
        if (
            case not in seen
            and item.path.stem not in _SLOW_FILES
            and not _SLOW_FIXTURES & set(item.fixturenames)
        ):
            item.add_marker(pytest.mark.quick)
        seen.add(case)


@pytest.fixture(scope="session")
def public_data():
    folder = Path(os.environ.get("UNCURSE_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("no folder of public data sets; set UNCURSE_DATA")
    return folder


@pytest.fixture(scope="session")
def fashion():
    """The 60,000 training images and their labels."""
    folder = Path("/usr/share/datasets/fashion-mnist")
    if not folder.is_dir():
        pytest.skip("no Fashion-MNIST; install Debian's dataset-fashion-mnist")
    images, labels = (
        np.frombuffer(
            gzip.decompress((folder / f"train-{name}-ubyte.gz").read_bytes()), np.uint8, offset=offset
        )
        for name, offset in (("images-idx3", 16), ("labels-idx1", 8))
    )
    return images.reshape(-1, 784), labels


@pytest.fixture(scope="session")
def python():
    """Run Python in a new process, which must succeed unless `check=False`."""

    def run(*arguments, check=True, cwd=None, **environment):
        done = subprocess.run(
            [sys.executable, *map(str, arguments)],
            env=os.environ | {name: str(value) for name, value in environment.items()},
            cwd=cwd,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    return run
