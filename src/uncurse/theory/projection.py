"""The Johnson–Lindenstrauss lemma: the width at which a random projection keeps all distances of n points.

The two forms' ε are not interchangeable: squared distances move about twice as far as distances.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from uncurse.theory.values import within


def jl_width_squared(n: ArrayLike, epsilon: ArrayLike) -> Any:
    """Find the width at which a random projection keeps all *squared* distances within 1 ± ε.

    Args:
        n: The number of points, at least 1.
        epsilon: The relative error ε of a squared distance, above 0 and below 1.

    Returns:
        The width, 4·ln(n) / (ε²/2 − ε³/3), rounded down as scikit-learn does.

    Raises:
        ValueError: An argument is outside its range.

    Example:
        >>> from uncurse import theory
        >>> print(theory.jl_width_squared(1000, 0.1))
        5920
    """
    epsilon = within(epsilon, "epsilon", 0, 1, ends=False)
    return (4 * np.log(within(n, "n", 1)) / (epsilon**2 / 2 - epsilon**3 / 3)).astype(np.int64)


def jl_width(n: ArrayLike, epsilon: ArrayLike, *, c: ArrayLike = 1) -> Any:
    """Find the width at which a random projection keeps all distances within 1 ± ε.

    That holds with probability 1 − 3/(2n) (Blum, Hopcroft and Kannan, Theorem 2.11).

    Args:
        n: The number of points, at least 1.
        epsilon: The relative error ε of a distance, above 0 and below 1.
        c: The constant that the theorem leaves open, above 0. A χ² tail gives about 1 as ε falls to 0.

    Returns:
        The width, 3·ln(n) / (c·ε²), rounded up.

    Raises:
        ValueError: An argument is outside its range.

    Example:
        >>> from uncurse import theory
        >>> print(theory.jl_width(1000, 0.1))
        2073
    """
    epsilon, c = within(epsilon, "epsilon", 0, 1, ends=False), within(c, "c", 0, ends=False)
    return np.ceil(3 * np.log(within(n, "n", 1)) / (c * epsilon**2)).astype(np.int64)
