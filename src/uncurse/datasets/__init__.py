"""Data of known intrinsic dimension. Each generator gives a `Dataset`, the same one for the same `rng`."""

from uncurse.datasets.catalog import load, names
from uncurse.datasets.dataset import Dataset
from uncurse.datasets.images import digits, spots
from uncurse.datasets.manifolds import BENCHMARK, manifold
from uncurse.datasets.shapes import ball, cube, gaussian, hamming_cube, sphere

__all__ = [
    "BENCHMARK",
    "Dataset",
    "ball",
    "cube",
    "digits",
    "gaussian",
    "hamming_cube",
    "load",
    "manifold",
    "names",
    "sphere",
    "spots",
]
