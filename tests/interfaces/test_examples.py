"""The examples run, and print the published figures."""

import re
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def table(python, tmp_path):
    """The decimals on each line of an example's output that has any."""

    def run(name):
        printed = python(
            Path(__file__).parents[2] / "examples" / f"{name}.py", cwd=tmp_path, MPLBACKEND="agg"
        ).stdout
        assert (tmp_path / f"{name}.png").stat().st_size
        rows = (re.findall(r"-?\d+\.\d+(?:e-\d+)?", line) for line in printed.splitlines())
        return [list(map(float, row)) for row in rows if row]

    return run


def test_spots(table):
    assert table("spots")[:-1] == [
        [0.0298, 0.3475, 1.4548, 3.5133],
        [0.0009, 0.0600, 0.5973, 2.2620],
        [-1.0090, -0.5074, -0.2562, -0.1261],
        [-1.0091, -0.5082, -0.2625, -0.1428],
        [0.0210, 0.0954, 0.2721, 0.4734],
        [0.0006, 0.0160, 0.0803, 0.2303],
        [-1.0233, -0.5092, -0.3453, -0.2085],
        [-1.0233, -0.5096, -0.3464, -0.2024],
        [1.077, 2.128, 4.001, 7.309],
        [0.995, 1.967, 3.697, 6.754],
        [1.077, 2.132, 4.134, 8.620],
        [0.995, 1.971, 3.821, 7.967],
        [103.780, 27.126, 6.423, 9.286],
        [95.829, 24.984, 5.932, 8.582],
    ]


def test_volumes(table):
    rows = table("volumes")
    np.testing.assert_allclose([row[0] for row in rows], [row[1] for row in rows], atol=0.01)
    np.testing.assert_allclose([row[2] for row in rows[:4]], [row[3] for row in rows[:4]], atol=0.1)


def test_spheres(table):
    published = [[1.393, 0.564], [1.413, 0.397], [1.410, 0.244], [1.412, 0.180]]
    np.testing.assert_allclose(np.array(table("spheres"))[:, [0, 2]], published, rtol=0.04)


def test_particles(table):
    weights = np.array(table("particles"))[:, :3]
    assert weights[0].max() < 0.05 < 0.85 < weights[-1].min()


def test_the_pivot_theorem(table):
    costs = np.reshape(table("pivot_theorem"), (3, 8, 5))
    assert costs[:, 0, :4].max() < 0.05 < 0.99 < costs[:, -1, :4].min()
    assert costs[..., 4].max() < 0.05
    np.testing.assert_allclose(costs[..., 3], costs[..., 2], atol=0.1)
