"""`label_errors`: items whose class their neighbours contradict."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse.datasets.dataset import Dataset
from uncurse.measures.frames import set_aside
from uncurse.measures.subject import MetricChoice, NotApplicableError
from uncurse.measures.targets import checked_column, interpret
from uncurse.search import arguments
from uncurse.tasks.items import items_of, names_of
from uncurse.tasks.outliers import usual_k
from uncurse.tasks.results import ByItem
from uncurse.tasks.votes import judge_labels

_FEWEST_ITEMS = 20


@dataclass(frozen=True, repr=False, eq=False)
class LabelErrors(ByItem):
    """What `label_errors` found. Arrays other than `flagged` have a value for each item, as `ids` has.

    Attributes:
        ids: The ids of the items.
        names: Their labels, or None.
        scores: The chance that each item's class is wrong.
        given: The class that each was given.
        suggested: Its likeliest class: another one, if it is flagged.
        flagged: The ids of the items whose class is more likely wrong than right, worst first.
        error_rate: The estimated share of wrong classes.
    """

    scores: Array
    given: Array
    suggested: Array
    flagged: Array
    error_rate: float

    def __str__(self) -> str:
        if not len(self.flagged):
            return f"None of the {len(self.ids):,} labels is more likely wrong than right."
        count = (
            f"{len(self.flagged):,} of {len(self.ids):,} labels {'is' if len(self.flagged) == 1 else 'are'}"
        )
        return f"{count} more likely wrong than right: {self._listed(self.flagged)}"

    def columns(self, entries: Array) -> dict[str, Array]:
        own = {"score": self.scores, "given": self.given, "suggested": self.suggested}
        return {
            "item": self._items(entries),
            **{name: each[entries] for name, each in own.items()},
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
            >>> uncurse.label_errors(uncurse.datasets.digits()).plot().figure.savefig("plot.png")
        """
        return self._histogram(ax, "chance that the label is wrong", self.scores, self.flagged)


def label_errors(
    data: Any,
    target: Any = None,
    metric: MetricChoice = None,
    *,
    k: int | None = None,
    exclude_same: Any = None,
    recall: float = 1,
    metric_params: Mapping[str, Any] | None = None,
    workers: int = -1,
) -> LabelErrors:
    """Find the items whose class is probably wrong, and suggest a better one.

    Args:
        data: Whatever `Index` takes, or an `Index`, which brings its own metric and threads.
        target: The class of each item, or the name of that column of a data frame; by default a `Dataset`'s.
        metric: A metric, as `Index` takes it; by default the usual one for the data.
        k: The number of neighbours that vote; by default from 10 to 50, by the number of items.
        exclude_same: A group for each item, or the name of that column of a data frame. Items of one group
            are not each other's neighbours.
        recall: Below 1, neighbours are found approximately, which is quicker on large data.
        metric_params: Keyword arguments of the metric.
        workers: The number of threads; -1 means every core that is allowed.

    Returns:
        `LabelErrors`.

    Raises:
        NotApplicableError: There are fewer than 20 items or 2 classes, the metric is "dot", or the index's
            treatment holds a forest that has seen the labels.
        ValueError: An argument is invalid, or the target holds measurements rather than classes.

    Example:
        >>> import uncurse
        >>> classes = ["low"] * 20 + ["high"] * 20
        >>> classes[5] = "high"
        >>> found = uncurse.label_errors([*range(20), *range(100, 120)], classes)
        >>> found.flagged, found.suggested[5]
        (array([5]), 'low')
    """
    target = data.target if target is None and isinstance(data, Dataset) else target
    if target is None:
        raise ValueError("label_errors needs a target: the class of each item.")
    data, target, exclude_same = set_aside(data, target=target, exclude_same=exclude_same)
    subject = items_of(data, metric, metric_params, workers).excluding(exclude_same, None)
    subject.require_unseen_targets()
    given = checked_column(target, subject.labels)
    if given.dtype.kind == "f" and np.any(given % 1):
        raise ValueError(
            f"The target holds {given[given % 1 > 0][0]}, but classes are text or whole numbers."
        )
    subject.require(_FEWEST_ITEMS, "Finding wrong labels")
    classes = interpret(given, "classification").values
    if not classes.any():
        raise NotApplicableError("The target has one class alone, so no label can be told to be wrong.")
    k = usual_k(len(subject)) if k is None else arguments.whole_number(k, "k")
    verdicts = judge_labels(subject.graph(k, np.arange(len(subject)), arguments.recall(recall)), classes)

    (ids, names), is_flagged = names_of(subject), verdicts.chances > 0.5
    examples = given[np.unique(classes, return_index=True)[1]]
    flagged = np.argsort(-verdicts.chances, kind="stable")[: is_flagged.sum()]
    suggested = np.where(is_flagged, examples[verdicts.suggested], given)
    return LabelErrors(ids, names, verdicts.chances, given, suggested, ids[flagged], verdicts.error_rate)
