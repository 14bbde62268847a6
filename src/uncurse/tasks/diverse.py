"""`diverse`: a sample that covers the data."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse.measures.subject import MetricChoice
from uncurse.search import arguments
from uncurse.search.engine import farthest_first
from uncurse.tasks.items import items_of


def diverse(
    data: Any,
    count: int,
    metric: MetricChoice = None,
    *,
    start: Any = 0,
    metric_params: Mapping[str, Any] | None = None,
    workers: int = -1,
) -> Array:
    """Choose items one by one, each the farthest from all that were chosen before it.

    Under a true metric, no other choice of as many leaves every item within half the distance of one.

    Args:
        data: Whatever `Index` takes, or an `Index`, which brings its own metric and threads.
        count: How many to choose; all the items, if they are fewer.
        metric: A metric, as `Index` takes it; by default the usual one for the data.
        start: The place of the first item to choose, or a list of several, such as those labelled already.
        metric_params: Keyword arguments of the metric.
        workers: The number of threads; -1 means every core that is allowed.

    Returns:
        The ids, in the order of choosing, as an int64 array. Ties go to the lower id.

    Raises:
        ValueError: An argument is invalid, or the data holds values that the metric cannot measure.

    Example:
        >>> import uncurse
        >>> uncurse.diverse([0, 1, 2, 6, 10], 3)
        array([0, 4, 3])
    """
    subject = items_of(data, metric, metric_params, workers)
    count = min(arguments.whole_number(count, "count", least=0), len(subject))
    everyone = np.arange(len(subject))
    given = list(dict.fromkeys(arguments.item_ids(start, len(subject)).tolist())) if count else []
    chosen = farthest_first.traverse(
        np.full(len(subject), np.inf), count, lambda item: subject.distances(item, everyone), given
    )
    return subject.own_ids(np.array([item for item, _ in chosen], np.int64)).astype(np.int64)
