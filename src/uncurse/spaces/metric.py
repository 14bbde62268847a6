"""How users declare what their own distance function guarantees."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any


@dataclass(frozen=True)
class Metric:
    """Declares `function(a, b)` a true metric, so that an index may skip most calls to it.

    That is: it is symmetric, 0 from an item to itself, and obeys the triangle inequality. The index checks
    this on samples and refuses a function that fails, but no sample can prove it.

    Args:
        function: Takes two items and returns their distance. If Numba compiled it, it runs in threads.
        hilbert: The metric embeds in Euclidean space, which gives far tighter bounds. Euclidean, kernel,
            Hellinger and Jensen–Shannon distances do; Manhattan, edit and earth mover's distances don't.
        batch: `function(a, many)` returns the distances from `a` to each of `many`.
        rtol: The relative error of a distance. The default, 40 units in the last place of a float32,
            suits sums of thousands of terms in that type.

    Raises:
        TypeError: `function` can't be called.
        ValueError: `rtol` is negative, or above 0.1.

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

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise TypeError(f"Metric takes a function, not {self.function!r}.")
        if not 0 <= self.rtol <= 0.1:
            raise ValueError(f"rtol must be between 0 and 0.1, not {self.rtol!r}.")

    def __call__(self, a: Any, b: Any) -> Any:
        return self.function(a, b)


class NotAMetricError(ValueError):
    """A function broke what its `Metric` declares. `items` are the ids of the items that show it."""

    def __init__(self, message: str, items: tuple[int, ...]) -> None:
        super().__init__(message, items)
        self.items = items

    def __str__(self) -> str:
        return str(self.args[0])


class UndeclaredMetricWarning(UserWarning):
    """A function was passed bare, so every query calls it for every item."""
