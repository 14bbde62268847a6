"""Uniform samples of the standard high-dimensional shapes."""

import numpy as np

from uncurse.datasets.dataset import Dataset, Seed, start


def gaussian(n: int = 2500, dimension: int = 10, *, rng: Seed = 0) -> Dataset:
    """Independent standard normal coordinates."""
    return Dataset("gaussian", start(n, dimension, rng).standard_normal((n, dimension)), dimension)


def cube(n: int = 2500, dimension: int = 10, *, rng: Seed = 0) -> Dataset:
    """The solid unit cube."""
    return Dataset("cube", start(n, dimension, rng).random((n, dimension)), dimension)


def sphere(n: int = 2500, dimension: int = 10, *, rng: Seed = 0) -> Dataset:
    """The surface of the unit ball. It has one coordinate more than its dimension."""
    points = start(n, dimension, rng).standard_normal((n, dimension + 1))
    return Dataset("sphere", points / np.linalg.norm(points, axis=1, keepdims=True), dimension)


def ball(n: int = 2500, dimension: int = 10, *, rng: Seed = 0) -> Dataset:
    """The solid unit ball."""
    # Dropping two coordinates of a uniform sphere leaves a uniform ball.
    points = sphere(n, dimension + 1, rng=start(n, dimension, rng)).data
    return Dataset("ball", np.ascontiguousarray(points[:, :dimension]), dimension)


def hamming_cube(n: int = 2500, dimension: int = 32, *, rng: Seed = 0) -> Dataset:
    """Independent fair bits."""
    return Dataset(
        "hamming-cube", start(n, dimension, rng).integers(2, size=(n, dimension), dtype=bool), dimension
    )
