"""The items that a task works on."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse.measures.subject import MetricChoice, NotApplicableError, Subject


def items_of(data: Any, metric: MetricChoice, params: Mapping[str, Any] | None, workers: int) -> Subject:
    if hasattr(data, "_relay"):
        raise TypeError("This needs all the items in one place. Give it the data, or an Index.")
    subject = Subject.of(data, metric, params, workers)
    if subject.space.signed:
        raise NotApplicableError('An inner product is no distance. Use "cosine" or "euclidean".')
    return subject


def names_of(subject: Subject) -> tuple[Array, Array | None]:
    """Return the items' ids in the user's index, and their labels."""
    return subject.own_ids(np.arange(len(subject))).astype(np.int64), subject.labels.values
