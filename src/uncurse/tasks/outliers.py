"""`outliers`: items that lie unusually far from their neighbours."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._text import plural
from uncurse.measures.frames import set_aside
from uncurse.measures.subject import MetricChoice
from uncurse.search import arguments
from uncurse.tasks import oddness
from uncurse.tasks.items import items_of, names_of
from uncurse.tasks.results import ByItem

_FEWEST_ITEMS = 10


@dataclass(frozen=True, repr=False, eq=False)
class Outliers(ByItem):
    """What `outliers` found. Arrays other than `flagged` have a value for each item, in the order of `ids`.

    Attributes:
        ids: The ids of the items.
        names: Their labels, or None.
        scores: Higher is more outlying. 0 is typical, and 1 is one spread of the ordinary items above that.
        p_values: The chance that an ordinary item scores as high, if the scores' tail is exponential.
        flagged: The ids of the items that are too outlying for chance, worst first.
        k: The number of neighbours that each item was judged by.
    """

    scores: Array
    p_values: Array
    flagged: Array
    k: int

    def __str__(self) -> str:
        if not len(self.flagged):
            worst = self.scores.argmax()
            return (
                f"None of the {len(self.ids):,} items is more outlying than chance allows. "
                f"The highest score is {self.scores[worst]:.1f}, for {self._listed(self.ids[[worst]])}."
            )
        count = plural(len(self.flagged), "outlier")
        return f"{count} among {len(self.ids):,} items: {self._listed(self.flagged)}"

    def columns(self, entries: Array) -> dict[str, Array]:
        return {
            "item": self._items(entries),
            "score": self.scores[entries],
            "p_value": self.p_values[entries],
            "flagged": self._flags(entries, self.flagged),
        }

    def plot(self, ax: Any = None) -> Any:
        """Draw the histogram of the scores, with the flagged items marked.

        Args:
            ax: The Matplotlib axes to draw on; by default new ones.

        Returns:
            The axes.

        Example:
            >>> import uncurse
            >>> uncurse.outliers(uncurse.datasets.cube(300, 5)).plot().figure.savefig("plot.png")
        """
        return self._histogram(ax, "outlier score", self.scores, self.flagged)


def outliers(
    data: Any,
    metric: MetricChoice = None,
    *,
    k: int | None = None,
    false_share: float = 0.1,
    exclude_same: Any = None,
    recall: float = 1,
    metric_params: Mapping[str, Any] | None = None,
    workers: int = -1,
) -> Outliers:
    """Score each item by how far its neighbours lie, both outright and against their own neighbours.

    Args:
        data: Whatever `Index` takes, or an `Index`, which brings its own metric and threads.
        metric: A metric, as `Index` takes it; by default the usual one for the data.
        k: The number of neighbours; by default from 10 to 50, by the number of items. Outliers that
            resemble each other are found if they are fewer than this.
        false_share: The share of the flags that may be false (Benjamini and Hochberg 1995). Where there
            are no outliers, it is the chance of any flag.
        exclude_same: A group for each item, or the name of that column of a data frame. Items of one group
            are not each other's neighbours.
        recall: Below 1, neighbours are found approximately, which is quicker on large data.
        metric_params: Keyword arguments of the metric.
        workers: The number of threads; -1 means every core that is allowed.

    Returns:
        `Outliers`.

    Raises:
        NotApplicableError: There are fewer than 10 items, or the metric is "dot".
        ValueError: An argument is invalid, or the data holds values that the metric cannot measure.

    Example:
        >>> import uncurse
        >>> data = uncurse.datasets.gaussian(500, 5).data
        >>> data[7] += 20
        >>> uncurse.outliers(data).flagged
        array([7])
    """
    if not 0 < false_share < 1:
        raise ValueError(f"false_share must be above 0 and below 1, not {false_share!r}.")
    data, exclude_same = set_aside(data, exclude_same=exclude_same)
    subject = items_of(data, metric, metric_params, workers).excluding(exclude_same, None)
    subject.require(_FEWEST_ITEMS, "Finding outliers")
    k = usual_k(len(subject), 1) if k is None else arguments.whole_number(k, "k")
    graph = subject.graph(k, np.arange(len(subject)), arguments.recall(recall))

    scores, statistics = oddness.scored(subject, graph)
    is_blank = oddness.rare_blanks(subject)
    scores[is_blank] = scores.max()
    chances, is_flagged = oddness.tested(statistics, is_blank, false_share)
    flagged, (ids, names) = np.flatnonzero(is_flagged), names_of(subject)
    flagged = flagged[np.argsort(-scores[flagged], kind="stable")]
    return Outliers(ids, names, scores, chances, ids[flagged], graph.ids.shape[1])


def usual_k(items: int, factor: float = 2) -> int:
    return int(np.clip(factor * math.sqrt(items), 10, 50))
