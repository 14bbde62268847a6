"""How users declare what their own distance function guarantees."""

import math
import os
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any


@dataclass(frozen=True)
class Metric:
    """Declares what `function(a, b)` guarantees, so that an index may skip most calls to it.

    By default it is a true metric: symmetric, 0 from an item to itself, and obeying the triangle inequality.
    The index checks this on samples and refuses a function that fails, but no sample can prove it.

    Args:
        function: Takes two items and returns their distance. If Numba compiled it, it runs in threads.
        hilbert: The metric embeds in Euclidean space, which gives far tighter bounds. Euclidean, kernel,
            Hellinger and Jensen–Shannon distances do; Manhattan, edit and earth mover's distances don't.
        batch: `function(a, many)` returns the distances from `a` to each of `many`.
        rtol: The relative error of a distance. The default, 40 units in the last place of a float32,
            suits sums of thousands of terms in that type.
        triangle: False declares that it is symmetric and nothing more, as time warping is.
        lower_bound: A cheap function, called as `function` is, whose value never exceeds the distance. A
            pair whose bound is too large is not measured. Each bound is checked against its distance.
        early_stop: `function(a, b, threshold)` may return any number above the threshold, such as
            infinity, once it knows the distance to be above it. The threshold may be infinite.
        memory: The most bytes in which an index remembers distances, so that it never pays for one twice.
            By default 512 MB for a Python function, and none for a compiled one without a `cache`.
        cache: A file that keeps the distances for later runs and other processes, by the items' content.

    Raises:
        TypeError: `function` or `lower_bound` can't be called.
        ValueError: `rtol` is negative or above 0.1, `memory` is negative, or `hilbert` lacks the triangle.

    Example:
        >>> import uncurse
        >>> gap = uncurse.Metric(lambda a, b: abs(len(a) - len(b)))
        >>> uncurse.Index(["a", "abcd", "abcdefgh"], gap).knn(["xyz"], k=1).indices.tolist()
        [[1]]
    """

    function: Callable[..., Any]
    _: KW_ONLY
    hilbert: bool = False
    batch: bool = False
    rtol: float = 5e-6
    triangle: bool = True
    lower_bound: Callable[..., Any] | None = None
    early_stop: bool = False
    memory: float | None = None
    cache: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise TypeError(f"Metric takes a function, not {self.function!r}.")
        if not 0 <= self.rtol <= 0.1:
            raise ValueError(f"rtol must be between 0 and 0.1, not {self.rtol!r}.")
        if not (self.lower_bound is None or callable(self.lower_bound)):
            raise TypeError(f"lower_bound must be a function of two items, not {self.lower_bound!r}.")
        if self.hilbert and not self.triangle:
            raise ValueError("A distance that embeds in Euclidean space obeys the triangle inequality.")
        if self.memory is not None and not self.memory >= 0:
            raise ValueError(f"memory must be a number of bytes, not {self.memory!r}.")
        if self.cache is not None and (self.memory == 0 or not isinstance(self.cache, str | os.PathLike)):
            raise ValueError(f"cache must be the name of a file, not {self.cache!r}, and needs some memory.")

    def __call__(self, a: Any, b: Any) -> Any:
        return self.function(a, b, math.inf) if self.early_stop else self.function(a, b)


class NotAMetricError(ValueError):
    """A function broke what its `Metric` declares. `items` are the ids of the items that show it."""

    def __init__(self, message: str, items: tuple[int, ...]) -> None:
        super().__init__(message, items)
        self.items = items

    def __str__(self) -> str:
        return str(self.args[0])


class UndeclaredMetricWarning(UserWarning):
    """A function was passed bare, so every query calls it for every item."""
