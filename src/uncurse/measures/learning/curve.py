"""What `learning_curve` returns."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse.measures import plots
from uncurse.measures.learning import power_law
from uncurse.measures.results import Result, figure, percent
from uncurse.spaces.base import warn


@dataclass(frozen=True, repr=False, eq=False)
class LearningCurve(Result):
    """The error against the number of items, as `learning_curve` returns it.

    Attributes:
        task: "classification" (the share wrong), "regression" (RMSE) or "distance".
        k: The number of neighbours that predict.
        sizes: The numbers of items that were tried.
        errors: The error at each size. Without a target, these are the neighbour distances.
        slope: The slope of the errors, by least squares on log–log axes.
        neighbor_distances: The mean distance to the nearest item, at each size.
        distance_slope: The slope of those distances.
        dimension: The intrinsic dimension.
        expected_slope: The slope that it suggests, −1 / dimension.
        floor: The fitted error with unlimited data.
        blind_error: The error of always guessing the commonest class, or the mean; None without a target.

    Example:
        >>> import uncurse
        >>> data = uncurse.datasets.cube(500, 2)
        >>> curve = uncurse.learning_curve(data, dimension=2)
        >>> curve.error_at(5000) < curve.error_at(500) < curve.error_at(50)
        True
    """

    task: str
    k: int
    sizes: Array
    errors: Array
    slope: float
    neighbor_distances: Array
    distance_slope: float
    dimension: float
    expected_slope: float
    floor: float
    blind_error: float | None
    _law: power_law.PowerLaw = field(repr=False)

    @property
    def _power(self) -> int:
        """The power of the error that the law is fitted to. Squared errors add, so they have the floor."""
        return 2 if self.task == "regression" else 1

    def error_at(self, n: float) -> float:
        """Predict the error with a given number of items.

        Args:
            n: The number of items.

        Returns:
            The median of the fitted errors.

        Raises:
            ValueError: `n` is below 1.

        Example:
            >>> import uncurse
            >>> curve = uncurse.learning_curve(uncurse.datasets.cube(500, 2), dimension=2)
            >>> curve.error_at(5000) < curve.error_at(500)
            True
        """
        return self._quantiles(n, [0.5])[0]

    def interval_at(self, n: float) -> tuple[float, float]:
        """Give a 95% interval for `error_at`, which holds as far as the curve keeps its form.

        Args:
            n: The number of items.

        Returns:
            The lower and upper ends.

        Raises:
            ValueError: `n` is below 1.

        Example:
            >>> import uncurse
            >>> curve = uncurse.learning_curve(uncurse.datasets.cube(500, 2), dimension=2)
            >>> low, high = curve.interval_at(5000)
            >>> low <= curve.error_at(5000) <= high
            True
        """
        low, high = self._quantiles(n, [0.025, 0.975])
        return low, high

    def samples_for(self, error: float) -> float:
        """Predict how many items would bring the error down to a given level.

        Args:
            error: The error to reach.

        Returns:
            The number of items; or infinity, with a `DataWarning`, if the error is below the fitted floor.

        Raises:
            ValueError: `error` is negative or NaN.

        Example:
            >>> import uncurse
            >>> curve = uncurse.learning_curve(uncurse.datasets.cube(500, 2), dimension=2)
            >>> curve.samples_for(curve.error_at(500) / 2) > 1000
            True
        """
        if not error >= 0:
            raise ValueError(f"error must be a number, and not negative, not {error!r}.")
        size = self._law.size_for(error**self._power)
        if size == math.inf:
            warn(
                f"No amount of data reaches an error of {error:g}: the curve levels off at a fitted floor of "
                f"{self.floor:.3g}. That takes better features, or another model."
            )
        return math.ceil(size) if size < 2**53 else size

    def _quantiles(self, n: float, levels: list[float]) -> list[float]:
        if not n >= 1:
            raise ValueError(f"n must be at least 1, not {n!r}.")
        errors = np.quantile(self._law.losses(n), levels) ** (1 / self._power)
        if n >= self.sizes[-1]:  # the law has no curve through an error of 0
            errors = np.where(np.less_equal(levels, 0.5), np.minimum(errors, self.errors[-1]), errors)
        return np.minimum(errors, 1 if self.task == "classification" else np.inf).tolist()

    def format(self, error: float) -> str:
        """Spell an error for people to read.

        Args:
            error: An error of this curve.

        Returns:
            A percentage for classification, and otherwise three significant digits.

        Example:
            >>> import uncurse
            >>> curve = uncurse.learning_curve(uncurse.datasets.cube(500, 2), dimension=2)
            >>> curve.format(0.012345)
            '0.0123'
        """
        if self.task != "classification":
            return figure(error)
        return f"{error:.1%}" if error >= 0.01 else percent(error)

    @property
    def quantity(self) -> str:
        """The name of what the errors measure, such as "5-NN error"."""
        names = {"classification": f"{self.k}-NN error", "regression": f"{self.k}-NN RMSE"}
        return names.get(self.task, "nearest distance")

    def __str__(self) -> str:
        more = 10 * int(self.sizes[-1])
        low, high = map(self.format, self.interval_at(more))
        return (
            f"The {self.quantity} is {self.format(self.errors[-1])} with {self.sizes[-1]:,} items, "
            f"and would be {self.format(self.error_at(more))} ({low} to {high}) with {more:,}.\n"
            f"Its slope is {self.slope:.3f}; "
            f"dimension {figure(self.dimension)} suggests {self.expected_slope:.3f}."
        )

    def to_dict(self) -> dict[str, Any]:
        """Convert the curve to plain values, for JSON.

        Returns:
            The attributes, and under "extrapolation" the errors with 2, 10 and 100 times the items.

        Example:
            >>> import uncurse
            >>> curve = uncurse.learning_curve(uncurse.datasets.cube(500, 2), dimension=2)
            >>> curve.to_dict()["sizes"]
            [31, 62, 125, 250, 500]
        """
        sizes = [int(self.sizes[-1]) * times for times in (2, 10, 100)]
        ahead = [{"n": n, "error": self.error_at(n), "interval": list(self.interval_at(n))} for n in sizes]
        return super().to_dict() | {"extrapolation": ahead}

    def plot(self, ax: Any = None) -> Any:
        """Draw the curve and its extrapolation.

        Args:
            ax: The Matplotlib axes to draw on; by default new ones.

        Returns:
            The axes.

        Example:
            >>> import uncurse
            >>> curve = uncurse.learning_curve(uncurse.datasets.cube(500, 2), dimension=2)
            >>> curve.plot().figure.savefig("plot.png")
        """
        unit = 100 if self.task == "classification" else 1
        ax = plots.axes(
            ax, "items", self.quantity + ", %" * (unit == 100), log="xy" if self.errors.all() else "x"
        )
        ahead = np.geomspace(self.sizes[-1], 30 * self.sizes[-1], 20)
        low, middle, high = unit * np.transpose([self._quantiles(n, [0.025, 0.5, 0.975]) for n in ahead])
        ax.plot(self.sizes, unit * self.errors, "o-", color=plots.DATA, label="measured", zorder=3)
        ax.plot(ahead, middle, color=plots.MODEL, label="extrapolated")
        ax.fill_between(ahead, low, high, color=plots.MODEL, alpha=0.15, linewidth=0)
        ideal = unit * self.errors[-1] * (self.sizes / self.sizes[-1]) ** self.expected_slope
        ax.plot(self.sizes, ideal, ":", color=plots.BASELINE, label="slope −1/d")
        ax.legend(frameon=False)
        return ax
