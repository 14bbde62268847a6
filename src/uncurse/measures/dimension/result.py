"""What `intrinsic_dimension` returns."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from uncurse._native import Array
from uncurse.measures import plots
from uncurse.measures.results import Result, figure, plural


@dataclass(frozen=True, repr=False, eq=False)
class Profile(Result):
    """Dimension against scale, from the nearest neighbours outwards.

    Attributes:
        radii: The typical distance at each scale.
        neighbors: The number of items that lie that near.
        growth: The exponent with which that number grows. In high dimensions it is below the dimension.
        dimensions: The dimension of the sphere on which it grows as fast.
    """

    radii: Array
    neighbors: Array
    growth: Array
    dimensions: Array

    def __str__(self) -> str:
        rows = zip(self.radii, self.neighbors, self.dimensions, strict=True)
        lines = [f"{figure(radius):>10}{count:>12,.0f}{figure(value):>11}" for radius, count, value in rows]
        return "\n".join([f"{'distance':>10}{'neighbours':>12}{'dimension':>11}", *lines])

    def plot(self, ax: Any = None) -> Any:
        """Draw dimension against distance.

        Args:
            ax: The Matplotlib axes to draw on; by default new ones.

        Returns:
            The axes.
        """
        ax = plots.axes(ax, "distance", "dimension", log="xy")
        ax.plot(self.radii, self.dimensions, "o-", color=plots.DATA, label="at this scale")
        return ax


@dataclass(frozen=True, repr=False, eq=False)
class Dimension(Result):
    """An estimate of intrinsic dimension. Only "auto" has an interval, a verdict and a profile.

    Attributes:
        value: The estimate, which `float` also gives.
        method: The name of the estimator.
        n_items: The number of items, with those that were left out.
        duplicates: The number of items that were left out as they repeat another.
        strays: The number of items that were left out as they lie far from all the rest.
        interval: The 95% interval, bias included. It ends at infinity for a lower bound.
        kind: "stable", "noise", "no plateau" or "lower bound".
        verdict: The same, in a sentence or two.
        noise_scale: The distance below which noise decides who is a neighbour, if there is one.
        profile: The dimension at each scale.

    Example:
        >>> import uncurse
        >>> result = uncurse.intrinsic_dimension(uncurse.datasets.sphere(500, 3), method="mle")
        >>> round(result.value), result.method, result.interval
        (3, 'mle', None)
    """

    value: float
    method: str
    n_items: int
    duplicates: int
    strays: int
    interval: tuple[float, float] | None = None
    kind: str | None = None
    verdict: str | None = None
    noise_scale: float | None = None
    profile: Profile | None = None

    def __float__(self) -> float:
        return self.value

    @property
    def summary(self) -> str:
        """The value and its interval, in words."""
        if self.interval is None:
            return f"{figure(self.value)} by {self.method}"
        low, high = self.interval
        if high == math.inf:
            return f"at least {figure(low)}"
        return f"{figure(self.value)} (95% interval {figure(low)} to {figure(high)})"

    def __str__(self) -> str:
        lines = [f"Intrinsic dimension: {self.summary}"]
        if self.verdict is not None:
            lines.append(f"Verdict: {self.verdict}")
        counts = {"duplicate": self.duplicates, "far outlier": self.strays}
        if left_out := [plural(count, kind) for kind, count in counts.items() if count]:
            lines.append(f"Left out: {' and '.join(left_out)}, of {self.n_items:,} items.")
        return "\n".join(lines)

    def plot(self, ax: Any = None) -> Any:
        """Draw the profile and the estimate.

        Args:
            ax: The Matplotlib axes to draw on; by default new ones.

        Returns:
            The axes.

        Raises:
            ValueError: The method was not "auto", or the items are all equal, so there is no profile.

        Example:
            >>> import uncurse
            >>> uncurse.intrinsic_dimension(uncurse.datasets.sphere(500, 3)).plot().figure.savefig("plot.png")
        """
        if self.profile is None or self.interval is None:
            raise ValueError('Only method="auto" has a profile to plot, and only where items differ.')
        ax = self.profile.plot(ax)
        low, high = self.interval
        ax.axhline(self.value, color=plots.MODEL, label="estimate")
        if high < math.inf:
            ax.axhspan(low, high, color=plots.MODEL, alpha=0.15, linewidth=0, label="95% interval")
        if self.noise_scale is not None:
            ax.axvline(self.noise_scale, color=plots.BASELINE, linestyle=":", label="noise ends")
        bottom, top = ax.get_ylim()
        ax.set_ylim(min(bottom, self.value / 2), max(top, self.value * 2))
        ax.legend(frameon=False)
        return ax
