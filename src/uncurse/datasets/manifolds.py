"""The 24 standard manifolds for testing dimension estimators, under scikit-dimension's names.

They come from Hein and Audibert (2005), Rozza et al. (2012) and Campadelli et al. (2015).
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy import cos, pi, sin

from uncurse._native import Array
from uncurse.datasets import shapes
from uncurse.datasets.dataset import Dataset, Seed, start

Draw = Callable[[np.random.Generator, int, int], Array]  # (rng, n, dimension)


def _of_unit_cube(embed: Callable[..., list[Array]]) -> Draw:
    return lambda rng, n, d: np.column_stack(embed(*rng.random((d, n))))


@_of_unit_cube
def _affine(*u: Array) -> list[Array]:
    matrix = np.array([[12, -5, 0], [5, 9, 0], [-5, -2, 10], [4, -9, -1], [11, -3, 0]]) / 10
    return list(4 * matrix @ np.array(u) + np.c_[[3, -1, 0, 0, 8]])


@_of_unit_cube
def _concentrated(a: Array, b: Array, c: Array, d: Array) -> list[Array]:
    wound = [b**2 * cos(2 * pi * a), c**2 * sin(2 * pi * a)]
    bent = [b + c + (b - d) ** 2, b - 2 * c + (a - d) ** 2, -b - 2 * c + (c - d) ** 2]
    return [*wound, *bent, a**2 - b**2 + c**2 - d**2]


@_of_unit_cube
def _helix(u: Array) -> list[Array]:
    t = 2 * pi * u
    return [(2 + cos(8 * t)) * cos(t), (2 + cos(8 * t)) * sin(t), sin(8 * t)]


@_of_unit_cube
def _helicoid(u: Array, v: Array) -> list[Array]:
    radius, t = 10 * pi * u, 10 * pi * v
    return [radius * cos(t), radius * sin(t), t / 2]


@_of_unit_cube
def _roll(u: Array, v: Array) -> list[Array]:
    t = 1.5 * pi * (1 + 2 * u)
    return [t * cos(t), 21 * v, t * sin(t)]


@_of_unit_cube
def _moebius(u: Array, v: Array) -> list[Array]:
    t, across = 2 * pi * u, v - 0.5
    return [(1 + across * cos(5 * t)) * cos(t), (1 + across * cos(5 * t)) * sin(t), across * sin(5 * t)]


@_of_unit_cube
def _s_curve(u: Array, v: Array) -> list[Array]:
    t = 3 * pi * (u - 0.5)
    return [sin(t), 2 * v, np.sign(t) * (cos(t) - 1)]


@_of_unit_cube
def _spiral(u: Array) -> list[Array]:
    t = 10 * pi * u
    return [100 * cos(t), 100 * sin(t), t, *np.zeros((10, len(u)))]


def _chained_discs(copies: int, rng: np.random.Generator, n: int, d: int) -> Array:
    u = rng.random((n, d))
    return np.tile((np.roll(u, -1, axis=1) * np.exp(2j * pi * u)).view(np.float64), copies)


def _cube_surface(rng: np.random.Generator, n: int, d: int) -> Array:
    points = rng.random((n, d + 1))
    axes, sides = np.divmod(np.arange(n) % (2 * d + 2), 2)
    points[np.arange(n), axes] = sides
    return points


def _beta(rng: np.random.Generator, n: int, d: int) -> Array:
    x = rng.beta(10, 0.5, (n, d))
    return np.tile(np.hstack([x * sin(cos(2 * pi * x)), x * cos(sin(2 * pi * x))]), 2)


def _tangents(rng: np.random.Generator, n: int, d: int) -> Array:
    x = rng.random((n, d))
    return np.tile(np.hstack([np.tan(x * cos(x[:, ::-1])), np.arctan(x[:, ::-1] * sin(x))]), 2)


def _paraboloid(rng: np.random.Generator, n: int, d: int) -> Array:
    waits = rng.exponential(size=(n, d + 1))
    burr = waits[:, :1] / (waits[:, :1] + waits[:, 1:])
    x = np.column_stack([burr, (burr**2).sum(axis=1)])
    return np.hstack([x, sin(x), x**2])


_MANIFOLDS: dict[str, tuple[int, Draw]] = {
    "M1_Sphere": (10, lambda rng, n, d: shapes.sphere(n, d, rng=rng).data),
    "M2_Affine_3to5": (3, _affine),
    "M3_Nonlinear_4to6": (4, _concentrated),
    "M4_Nonlinear": (4, partial(_chained_discs, 1)),
    "M5a_Helix1d": (1, _helix),
    "M5b_Helix2d": (2, _helicoid),
    "M6_Nonlinear": (6, partial(_chained_discs, 3)),
    "M7_Roll": (2, _roll),
    "M8_Nonlinear": (12, partial(_chained_discs, 3)),
    "M9_Affine": (20, lambda rng, n, d: rng.uniform(-2.5, 2.5, (n, d))),
    "M10a_Cubic": (10, _cube_surface),
    "M10b_Cubic": (17, _cube_surface),
    "M10c_Cubic": (24, _cube_surface),
    "M10d_Cubic": (70, _cube_surface),
    "M11_Moebius": (2, _moebius),
    "M12_Norm": (20, lambda rng, n, d: rng.standard_normal((n, d))),
    "M13a_Scurve": (2, _s_curve),
    "M13b_Spiral": (1, _spiral),
    "Mbeta": (10, _beta),
    "Mn1_Nonlinear": (18, _tangents),
    "Mn2_Nonlinear": (24, _tangents),
    "Mp1_Paraboloid": (3, _paraboloid),
    "Mp2_Paraboloid": (6, _paraboloid),
    "Mp3_Paraboloid": (9, _paraboloid),
}
BENCHMARK = tuple(_MANIFOLDS)


def manifold(name: str, n: int = 2500, *, rng: Seed = 0) -> Dataset:
    """Draw points of one of the standard manifolds for testing dimension estimators.

    Args:
        name: One of the names in `BENCHMARK`.
        n: The number of items.
        rng: A seed or a generator. The same seed gives the same items.

    Returns:
        A `Dataset` of `n` rows, whose `dimension` is the manifold's.

    Raises:
        ValueError: The name is unknown, or `n` is not a whole number of at least 1.

    Example:
        >>> from uncurse import datasets
        >>> datasets.manifold("M7_Roll", 100)
        Dataset(M7_Roll: 100×3, dimension 2)
    """
    if name not in _MANIFOLDS:
        raise ValueError(f"There is no manifold {name!r}. Choose from: {', '.join(BENCHMARK)}.")
    dimension, draw = _MANIFOLDS[name]
    return Dataset(name, draw(start(n, dimension, rng), n, dimension), dimension)
