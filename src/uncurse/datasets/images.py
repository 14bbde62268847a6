"""Images: the spots, whose dimension is known, and handwritten digits, whose dimension is not."""

import numpy as np

from uncurse.datasets.dataset import Dataset, Layout, Seed, start

_SIDE, _SIGMA, _MOST_SPOTS = 32, 1.5, 8


def spots(n: int = 2000, dimension: int = 4, *, noise: float = 0.0, rng: Seed = 0) -> Dataset:
    """Draw 32×32 images of Gaussian spots, each of which slides along a track of its own.

    The parameters u are uniform on the unit cube. Spot i has peak 1 and σ = 1.5, and lies at x = 16·(i mod 2)
    + 4.5 + 6·uᵢ, y = 8·⌊i/2⌋ + 3.5.

    Args:
        n: The number of items.
        dimension: The number of spots, from 1 to 8, which is the intrinsic dimension.
        noise: The standard deviation of the noise that is added to every pixel.
        rng: A seed or a generator. The same seed gives the same items.

    Returns:
        A `Dataset` of `n` rows of 1,024 pixels. Its `parameters` are u, and its `target` is Σ cos(π·uᵢ)/√d,
        which has variance ½.

    Raises:
        ValueError: `n`, `dimension` or `noise` is outside its range.

    Example:
        >>> from uncurse import datasets
        >>> datasets.spots(100, 2)
        Dataset(spots: 100×1,024, dimension 2)
    """
    generator = start(n, dimension, rng)
    if dimension > _MOST_SPOTS:
        raise ValueError(f"An image has room for {_MOST_SPOTS} spots, not {dimension}.")
    if not noise >= 0:
        raise ValueError(f"noise must be a number, and not negative, not {noise!r}.")
    parameters = generator.random((n, dimension))
    rows, columns = np.divmod(np.arange(dimension), 2)
    across, down = (
        np.exp(-((np.arange(_SIDE) - centers[..., np.newaxis]) ** 2) / (2 * _SIGMA**2))
        for centers in (16 * columns + 4.5 + 6 * parameters, 8 * rows + 3.5)
    )
    pixels = (down.T @ across).reshape(n, -1)
    if noise:
        pixels += generator.normal(0, noise, pixels.shape)
    target = np.cos(np.pi * parameters).sum(axis=1) / np.sqrt(dimension)
    return Dataset("spots", pixels, dimension, parameters, target, layout=Layout(image_shape=(_SIDE, _SIDE)))


def digits() -> Dataset:
    """Load the 1,797 8×8 handwritten digits that scikit-learn ships (Alpaydin and Kaynak, UCI).

    Returns:
        A `Dataset` of rows of 64 pixels, whose `target` is the digit.

    Example:
        >>> from uncurse import datasets
        >>> datasets.digits()
        Dataset(digits: 1,797×64)
    """
    from sklearn.datasets import load_digits

    pixels, labels = load_digits(return_X_y=True)
    return Dataset("digits", pixels, target=labels, layout=Layout(image_shape=(8, 8)))
