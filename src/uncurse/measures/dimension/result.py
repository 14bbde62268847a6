"""What `intrinsic_dimension` returns."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import Any

from uncurse._native import Array
from uncurse._text import plural
from uncurse.measures import plots
from uncurse.measures.results import Result, figure, percent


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
class Part(Result):
    """Some items whose dimension differs from that of the others.

    Attributes:
        value: Their dimension.
        interval: Its interval, as `Dimension` has one.
        share: Their share of all the items.
        members: Their numbers, ascending.
    """

    value: float
    interval: tuple[float, float]
    share: float
    members: Array = field(repr=False)

    def __float__(self) -> float:
        return self.value

    def __str__(self) -> str:
        return f"{figure(self.value)} ({percent(self.share)} of them)"


@dataclass(frozen=True, repr=False, eq=False)
class Dimension(Result):
    """An estimate of intrinsic dimension. Only "auto" has an interval, a verdict and a profile.

    Attributes:
        value: The estimate, which `float` also gives. For a mixture it is the mean over the items.
        method: The name of the estimator.
        n_items: The number of items, with those that were left out.
        duplicates: The number of items that were left out as they repeat another.
        strays: The number of items that were left out as they lie far from all the rest.
        interval: A 95% interval, bias included, if `calibrated`; otherwise the range of what was measured.
            It ends at infinity for a lower bound.
        kind: "stable", "noise", "mixed", "no plateau" or "lower bound".
        verdict: The same, in a sentence or two.
        noise_scale: The distance below which noise decides who is a neighbour, if there is one.
        profile: The dimension at each scale.
        calibrated: Whether the interval is a 95% interval.
        parts: Each `Part` of a mixture, by rising dimension; or None for any other kind.
        notes: What else was recognised, in sentences. The last three attributes have the same as values.
        clump_size: The usual number of items in a clump, if they come in clumps.
        stride: If the rows follow a trajectory, the step between those that were used.
        values: "counts" or "binary", if the coordinates are such.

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
    calibrated: bool = False
    parts: list[Part] | None = None
    notes: tuple[str, ...] = ()
    clump_size: float | None = None
    stride: int | None = None
    values: str | None = None

    def __float__(self) -> float:
        return self.value

    @property
    def bounds(self) -> tuple[float, float]:
        """The interval, or the value twice for a method that has none."""
        return self.interval or (self.value, self.value)

    @property
    def interval_name(self) -> str:
        """What the interval is: "95% interval" or "range"."""
        return "95% interval" if self.calibrated else "range"

    @property
    def summary(self) -> str:
        """The value and its interval, in words."""
        if self.interval is None:
            return f"{figure(self.value)} by {self.method}"
        if self.parts:
            return " and ".join(figure(part.value) for part in self.parts)
        low, high = self.interval
        if high == math.inf:
            return f"at least {figure(low)}"
        return f"{figure(self.value)} ({self.interval_name} {figure(low)} to {figure(high)})"

    def __str__(self) -> str:
        lines = [f"Intrinsic dimension: {self.summary}"]
        if self.verdict is not None:
            lines.append(f"Verdict: {self.verdict}")
        lines += self.notes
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
        levels = [(part.value, part.interval) for part in self.parts or []] or [(self.value, self.interval)]
        for number, (value, (low, high)) in enumerate(levels):
            hidden = "_" * (number > 0)
            ax.axhline(value, color=plots.MODEL, label=f"{hidden}estimate")
            if high < math.inf:
                band = hidden + self.interval_name
                ax.axhspan(low, high, color=plots.MODEL, alpha=0.15, linewidth=0, label=band)
        if self.noise_scale is not None:
            ax.axvline(self.noise_scale, color=plots.BASELINE, linestyle=":", label="noise ends")
        bottom, top = ax.get_ylim()
        ax.set_ylim(min(bottom, self.value / 2), max(top, self.value * 2))
        ax.legend(frameon=False)
        return ax
