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
    """Without a target, `errors` are the neighbour distances."""

    task: str  # "classification" (the share wrong), "regression" (RMSE) or "distance"
    k: int
    sizes: Array
    errors: Array
    slope: float  # of the errors, by least squares on log–log axes
    neighbor_distances: Array  # the mean distance to the nearest item
    distance_slope: float
    dimension: float
    expected_slope: float  # −1 / dimension
    floor: float  # the fitted error with unlimited data
    _law: power_law.PowerLaw = field(repr=False)

    @property
    def _power(self) -> int:
        """Squared errors add, so it is they that have a floor."""
        return 2 if self.task == "regression" else 1

    def error_at(self, n: float) -> float:
        """The fitted error with so many items."""
        return self._quantiles(n, [0.5])[0]

    def interval_at(self, n: float) -> tuple[float, float]:
        """A 95% interval for `error_at`, as far as the curve keeps its form."""
        low, high = self._quantiles(n, [0.025, 0.975])
        return low, high

    def samples_for(self, error: float) -> float:
        """The items that would bring the error down to this: infinity, with a warning, below the floor."""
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
        return np.minimum(errors, 1 if self.task == "classification" else np.inf).tolist()

    def format(self, error: float) -> str:
        if self.task != "classification":
            return figure(error)
        return f"{error:.1%}" if error >= 0.01 else percent(error)

    @property
    def quantity(self) -> str:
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
        sizes = [int(self.sizes[-1]) * times for times in (2, 10, 100)]
        ahead = [{"n": n, "error": self.error_at(n), "interval": list(self.interval_at(n))} for n in sizes]
        return super().to_dict() | {"extrapolation": ahead}

    def plot(self, ax: Any = None) -> Any:
        """Draw the curve and its extrapolation on these Matplotlib axes, or on new ones, and return them."""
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
