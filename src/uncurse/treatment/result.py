"""What `treat` returns."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse._text import printable
from uncurse.measures import plots
from uncurse.measures.results import Result, figure, plain
from uncurse.spaces.transforms.transform import Transform
from uncurse.treatment.answers import CLASSES, NUMBER

if TYPE_CHECKING:
    from pandas import DataFrame

_LISTED, _SHOWN = 6, 5
_WIDTH = 100  # characters
_MATTERS = 0.25  # of the largest weight


@dataclass(frozen=True, repr=False)
class Trial(Result):
    """One representation that `treat` tried.

    Attributes:
        name: Its stages and its metric, in words.
        metric: Its metric.
        error: Its cross-validated error among the rows that the choice was made on. The best is flattered.
    """

    name: str
    metric: str
    error: float

    def __str__(self) -> str:
        return f"{self.name}: {figure(self.error)}"


@dataclass(frozen=True, repr=False, eq=False)
class Cure(Result):
    """A fitted representation, and the evidence for it. `Index(data, treatment=cure)` searches through it.

    Attributes:
        name: Its stages and its metric, in words.
        metric: The metric to compare transformed rows by.
        changed: Whether something clearly helped. If not, `transform` only turns a table into numbers.
        task: "classification" (the share wrong), "regression" (RMSE) or "columns" (the share of hidden
            columns' variance that is left unexplained).
        k: The number of neighbours that predict.
        error: The error on rows that took no part in choosing the treatment, or in the fit that was tested.
        error_untreated: The same without the treatment.
        error_blind: The same for a guess that uses no neighbour: the commonest class, or the mean.
        n_tested: The number of those rows.
        trials: Each `Trial`, best first.
        columns: The names of the data's columns, or their numbers.
        weights: How much each column tells of the target, from 0 to 1. Without a target, how much of it
            neighbours predict; NaN for any that was never hidden.
        useful_columns: The columns with over a quarter of the largest weight, best first.
        noise_columns: The columns that did no better than chance.

    Example:
        >>> import uncurse
        >>> data = uncurse.datasets.cube(300, 10).data
        >>> uncurse.treat(data, data[:, 3] > 0.5).useful_columns
        [3]
    """

    name: str
    metric: str
    changed: bool
    task: str
    k: int
    error: float
    error_untreated: float
    error_blind: float
    n_tested: int
    trials: list[Trial]
    columns: list[Any]
    weights: Array
    _transform: Transform = field(repr=False)
    _workers: int = field(repr=False)

    @property
    def useful_columns(self) -> list[Any]:
        return [
            self.columns[place]
            for place in np.argsort(-self.weights, kind="stable")
            if self.weights[place] > _MATTERS
        ]

    @property
    def noise_columns(self) -> list[Any]:
        return [self.columns[place] for place in np.flatnonzero(self.weights == 0)]

    @property
    def quantity(self) -> str:
        """The name of what the errors measure, such as "5-NN error"."""
        names = {CLASSES: f"{self.k}-NN error", NUMBER: f"{self.k}-NN RMSE"}
        return names.get(self.task, "unexplained share of hidden columns")

    def format(self, error: float) -> str:
        """Spell an error for people to read.

        Args:
            error: An error of this result.

        Returns:
            Three significant digits for regression, and otherwise a percentage.

        Example:
            >>> import uncurse
            >>> uncurse.treat(uncurse.datasets.cube(60, 2).data, [0, 1] * 30, quick=True).format(0.1234)
            '12.3%'
        """
        return figure(error) if self.task == NUMBER else f"{error:.1%}"

    def transform(self, data: Any) -> Any:
        """Put rows into the chosen representation. Each result depends on its own row alone.

        Args:
            data: Rows like the data's, without the target. A frame's columns are matched by name.

        Returns:
            A float64 matrix with a row for each. It is sparse if the data was, unless it is projected.

        Raises:
            ValueError: The rows are not like the data's.

        Example:
            >>> import uncurse
            >>> data = uncurse.datasets.cube(300, 10).data
            >>> len(uncurse.treat(data, data[:, 3] > 0.5).transform(data[:2]))
            2
        """
        return self._transform.apply(data, Team(self._workers), "rows")

    def __str__(self) -> str:
        before, after = self.format(self.error_untreated), self.format(self.error)
        tested = f"On {self.n_tested:,} rows that were held out, the {self.quantity}"
        if self.changed:
            lines = [
                f"Treatment: {self.name}; the best of {len(self.trials)} tried.",
                f"{tested} goes from {before} to {after}.",
            ]
        else:
            lines = [
                f"None of {len(self.trials) - 1} treatments clearly helps, so nothing is changed.",
                f"{tested} is {before}.",
            ]
        if self._transform.recalls_targets:
            lines.append("The forest knows these rows' targets, so only new rows show how well it works.")
        for what, names in (("Columns that matter", self.useful_columns), ("Noise", self.noise_columns)):
            if names:
                rest = f", and {len(names) - _LISTED:,} more" * (len(names) > _LISTED)
                lines.append(
                    f"{what}: {', '.join(printable(str(name)[:40]) for name in names[:_LISTED])}{rest}"
                )
        return "\n".join(textwrap.fill(line, _WIDTH, subsequent_indent="    ") for line in lines)

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to plain values, for JSON.

        Returns:
            The attributes by name, without the fitted transform.

        Example:
            >>> import uncurse
            >>> uncurse.treat(uncurse.datasets.cube(300, 3)).to_dict()["changed"]
            False
        """
        return super().to_dict() | {
            name: plain(getattr(self, name)) for name in ("useful_columns", "noise_columns")
        }

    def to_frame(self) -> DataFrame:
        """Return the trials as a pandas frame.

        Returns:
            A frame with the columns name, metric and error, best first.

        Raises:
            ImportError: pandas is not installed.

        Example:
            >>> import uncurse
            >>> list(uncurse.treat(uncurse.datasets.cube(300, 3)).to_frame())
            ['name', 'metric', 'error']
        """
        import pandas

        return pandas.DataFrame([trial.to_dict() for trial in self.trials])

    def plot(self, ax: Any = None) -> Any:
        """Draw the errors of the best trials, and of the untreated data.

        Args:
            ax: The Matplotlib axes to draw on; by default new ones.

        Returns:
            The axes.

        Example:
            >>> import uncurse
            >>> uncurse.treat(uncurse.datasets.cube(300, 3)).plot().figure.savefig("plot.png")
        """
        unit = 1 if self.task == NUMBER else 100
        ax = plots.axes(ax, f"{self.quantity}{', %' * (unit == 100)}, cross-validated", "")
        untreated = next(trial for trial in self.trials if trial.name.startswith("untreated"))
        shown = list(dict.fromkeys([*self.trials[:_SHOWN], untreated]))
        for place, trial in enumerate(shown):
            color = (
                plots.MODEL
                if trial.name == self.name
                else plots.BASELINE
                if trial is untreated
                else plots.DATA
            )
            ax.barh(place + 0.2, unit * trial.error, 0.3, color=color)
            ax.annotate(
                textwrap.shorten(trial.name, 72, placeholder="…"),
                (0, place),
                (3, 1),
                textcoords="offset points",
                size=8,
            )
        ax.set(yticks=[], ylim=(len(shown) - 0.4, -0.6))
        return ax
