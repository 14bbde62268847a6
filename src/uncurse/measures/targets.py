"""What a user wants to predict: a class, or a number."""

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse.search import arguments
from uncurse.search.store.labels import Labels

TASKS = ("classification", "regression")
_MOST_CLASSES = 20  # of whole numbers, or the root of the number of items if that is more


class Target(NamedTuple):
    values: Array  # numbers, or places in `classes`
    classes: list[Any] | None  # None for regression


def checked_column(target: Any, items: Labels, name: str = "target") -> Array:
    """Copy a value for each item, none of which may be missing. A pandas Series is aligned by label."""
    column = items.one_each(target, name)
    if column.dtype == object:
        is_missing = [
            value is None or (value == value) is False or str(value) == "<NA>" for value in column.tolist()
        ]
        if not any(is_missing) and all(isinstance(value, Real) for value in column):
            return checked_column(np.array(column.tolist()), items, name)
    else:
        is_missing = list(~np.isfinite(column)) if column.dtype.kind == "f" else []
    if any(is_missing):
        row = is_missing.index(True)
        raise ValueError(f"Row {row} of the {name} holds {column[row]}. Drop such rows, or fill them.")
    return column


def interpret(column: Array, task: str | None = None) -> Target:
    """Text, and whole numbers that take few values, are classes."""
    is_numeric = column.dtype.kind in "biuf"
    if task is None:
        is_few = is_numeric and len(np.unique(column)) <= max(_MOST_CLASSES, math.sqrt(len(column)))
        task = "classification" if not is_numeric or (is_few and not np.any(column % 1)) else "regression"
    arguments.one_of(task, TASKS, "task")
    if task == "regression":
        if not is_numeric:
            raise TypeError(f"Regression needs numbers, but the target holds {str(column[0])!r}.")
        return Target(column.astype(np.float64), None)
    places: dict[Any, int] = {}
    return Target(
        np.array([places.setdefault(value, len(places)) for value in column.tolist()]), list(places)
    )
