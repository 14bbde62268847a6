"""The data sets by name, as `example:NAME` gives them on the command line."""

from collections.abc import Callable
from functools import partial

from uncurse.datasets import images, shapes
from uncurse.datasets.dataset import Dataset
from uncurse.datasets.manifolds import BENCHMARK, manifold

_MOST_DIMENSIONS = 10_000
_OF_ANY_DIMENSION: dict[str, Callable[..., Dataset]] = {
    "spots": images.spots,
    "noisy-spots": partial(images.spots, noise=0.02),
    "sphere": shapes.sphere,
    "ball": shapes.ball,
    "cube": shapes.cube,
    "gaussian": shapes.gaussian,
    "hamming-cube": shapes.hamming_cube,
}
_EXAMPLES: dict[str, Callable[[], Dataset]] = {
    "digits": images.digits,
    **_OF_ANY_DIMENSION,
    **{name: partial(manifold, name) for name in BENCHMARK},
}


def names() -> list[str]:
    """List the example data sets.

    Returns:
        The names that `load` takes.

    Example:
        >>> from uncurse import datasets
        >>> datasets.names()[:2]
        ['digits', 'spots']
    """
    return list(_EXAMPLES)


def load(name: str) -> Dataset:
    """Make an example data set, at its default size and seed.

    Args:
        name: One of `names()`. The spots and the shapes may end in a dimension, as "cube-20" does.

    Returns:
        The `Dataset`.

    Raises:
        ValueError: The name is unknown, or the dimension is outside its range.

    Example:
        >>> from uncurse import datasets
        >>> datasets.load("cube-20")
        Dataset(cube: 2,500×20, dimension 20)
    """
    stem, _, dimension = name.rpartition("-")
    if stem in _OF_ANY_DIMENSION and dimension.isdecimal():
        if int(dimension) > _MOST_DIMENSIONS:
            raise ValueError(f"An example has at most {_MOST_DIMENSIONS:,} dimensions, not {dimension}.")
        return _OF_ANY_DIMENSION[stem](dimension=int(dimension))
    if name not in _EXAMPLES:
        raise ValueError(f"There is no example {name!r}. Choose from: {', '.join(_EXAMPLES)}.")
    return _EXAMPLES[name]()
