"""Uniform samples of the standard high-dimensional shapes."""

import numpy as np

from uncurse.datasets.dataset import Dataset, Seed, start


def gaussian(n: int = 2500, dimension: int = 10, *, rng: Seed = 0) -> Dataset:
    """Draw points with independent standard normal coordinates.

    Args:
        n: The number of items.
        dimension: The intrinsic dimension.
        rng: A seed or a generator. The same seed gives the same items.

    Returns:
        A `Dataset` of `n` rows of `dimension` coordinates.

    Raises:
        ValueError: `n` or `dimension` is not a whole number of at least 1.

    Example:
        >>> from uncurse import datasets
        >>> datasets.gaussian(100, 3)
        Dataset(gaussian: 100×3, dimension 3)
    """
    return Dataset("gaussian", start(n, dimension, rng).standard_normal((n, dimension)), dimension)


def cube(n: int = 2500, dimension: int = 10, *, rng: Seed = 0) -> Dataset:
    """Draw uniform points of the solid unit cube.

    Args:
        n: The number of items.
        dimension: The intrinsic dimension.
        rng: A seed or a generator. The same seed gives the same items.

    Returns:
        A `Dataset` of `n` rows of `dimension` coordinates.

    Raises:
        ValueError: `n` or `dimension` is not a whole number of at least 1.

    Example:
        >>> from uncurse import datasets
        >>> datasets.cube(100, 3)
        Dataset(cube: 100×3, dimension 3)
    """
    return Dataset("cube", start(n, dimension, rng).random((n, dimension)), dimension)


def sphere(n: int = 2500, dimension: int = 10, *, rng: Seed = 0) -> Dataset:
    """Draw uniform points of the surface of the unit ball.

    Args:
        n: The number of items.
        dimension: The intrinsic dimension.
        rng: A seed or a generator. The same seed gives the same items.

    Returns:
        A `Dataset` of `n` rows of `dimension` + 1 coordinates.

    Raises:
        ValueError: `n` or `dimension` is not a whole number of at least 1.

    Example:
        >>> from uncurse import datasets
        >>> datasets.sphere(100, 3)
        Dataset(sphere: 100×4, dimension 3)
    """
    points = start(n, dimension, rng).standard_normal((n, dimension + 1))
    return Dataset("sphere", points / np.linalg.norm(points, axis=1, keepdims=True), dimension)


def ball(n: int = 2500, dimension: int = 10, *, rng: Seed = 0) -> Dataset:
    """Draw uniform points of the solid unit ball.

    Args:
        n: The number of items.
        dimension: The intrinsic dimension.
        rng: A seed or a generator. The same seed gives the same items.

    Returns:
        A `Dataset` of `n` rows of `dimension` coordinates.

    Raises:
        ValueError: `n` or `dimension` is not a whole number of at least 1.

    Example:
        >>> from uncurse import datasets
        >>> datasets.ball(100, 3)
        Dataset(ball: 100×3, dimension 3)
    """
    # Dropping two coordinates of a uniform sphere leaves a uniform ball.
    points = sphere(n, dimension + 1, rng=start(n, dimension, rng)).data
    return Dataset("ball", np.ascontiguousarray(points[:, :dimension]), dimension)


def hamming_cube(n: int = 2500, dimension: int = 32, *, rng: Seed = 0) -> Dataset:
    """Draw rows of independent fair bits.

    Args:
        n: The number of items.
        dimension: The intrinsic dimension.
        rng: A seed or a generator. The same seed gives the same items.

    Returns:
        A `Dataset` of `n` rows of `dimension` booleans.

    Raises:
        ValueError: `n` or `dimension` is not a whole number of at least 1.

    Example:
        >>> from uncurse import datasets
        >>> datasets.hamming_cube(100, 3)
        Dataset(hamming-cube: 100×3, dimension 3)
    """
    return Dataset(
        "hamming-cube", start(n, dimension, rng).integers(2, size=(n, dimension), dtype=bool), dimension
    )
