"""The three norms that filters sum for themselves. A *key* is the norm, or for the Euclidean its square."""

import math
from collections.abc import Callable
from typing import TypeGuard

from uncurse._native.simd import Value
from uncurse.spaces.dense.minkowski import ChebyshevVectors, ManhattanVectors
from uncurse.spaces.dense.vectors import EuclideanSpace, Vectors

Add = Callable[[Value, Value], Value]  # (key so far, difference along one axis)

# By power. Each keeps a NaN: `max` gives its argument unless the comparison holds.
ADDERS: dict[float, Add] = {
    2: lambda key, difference: difference.fma(difference, key),
    1: lambda key, difference: key + difference.abs(),
    math.inf: lambda key, difference: key.max(difference.abs()),
}


def has_norm(space: object) -> TypeGuard[Vectors]:
    """Tell whether one of these norms of the difference between two rows bounds the space's distance."""
    return isinstance(space, EuclideanSpace | ManhattanVectors | ChebyshevVectors)


def power_of(space: Vectors) -> float:
    return 2.0 if isinstance(space, EuclideanSpace) else space.power
