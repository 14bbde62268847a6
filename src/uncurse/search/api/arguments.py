"""Checks on the arguments of a search."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import MAX_THREADS, available_cores
from uncurse.datasets.dataset import Dataset


def whole_number(value: Any, name: str, *, least: int | None = 1) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if least is not None and value < least:
        raise ValueError(f"{name} must be at least {least}, not {value}.")
    return int(value)


def one_of(value: Any, choices: tuple[str, ...], name: str) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"Unknown {name} {value!r}. Choose from: {', '.join(choices)}.")


def core_count(value: Any, name: str) -> int:
    count = whole_number(value, name, least=None)
    if count < 1 and count != -1:
        raise ValueError(f"{name} must be at least 1, or -1 for every core, not {count}.")
    return min(available_cores() if count == -1 else count, MAX_THREADS)


def thresholds(
    radius: Any, name: str, queries: int, *, inclusive: bool = True, signed: bool = False
) -> Array:
    """The largest distance that each query accepts, in a new array."""
    radii = np.asarray(radius)
    if radii.dtype.kind not in "iuf":
        raise TypeError(f"{name} must be a number, or one number for each query, not {radius!r}.")
    if radii.shape not in ((), (queries,)):
        raise ValueError(
            f"{name} must be one number, or one for each of {queries} queries, not {radii.shape}."
        )
    if not (valid := radii >= (-np.inf if signed else 0)).all():
        row = int(np.argmin(valid))
        place = f" in row {row}" if radii.ndim else ""
        raise ValueError(
            f"{name} is {radii.flat[row]}{place}. It must be a number{', and not negative' * (not signed)}."
        )
    limits = np.full(queries, radii, np.float64)
    return limits if inclusive else np.nextafter(limits, -np.inf)


def single(radius: Any) -> None:
    if np.ndim(radius):
        raise TypeError("The radius of pairs must be a single number.")


def item_ids(ids: Any, items: int, name: str = "ids") -> Array:
    array = np.atleast_1d(list(ids) if isinstance(ids, set | frozenset) else ids)
    if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
        raise TypeError(
            f"{name} must be a list of whole numbers, not {array.ndim}-d values of type {array.dtype}."
        )
    if (unknown := (array < 0) | (array >= items)).any():
        raise ValueError(f"There is no item {array[unknown][0]} among {items:,}.")
    return array.astype(np.int64)


def pivots(value: Any, items: int, most: int) -> int | list[int]:
    """A count, which stops at the number of items, or distinct ids."""
    if np.ndim(value) == 0:
        chosen: int | list[int] = min(whole_number(value, "pivots"), items)
    else:
        chosen = list(dict.fromkeys(item_ids(value, items, "pivots").tolist()))
        if not chosen:
            raise ValueError("The list of pivots is empty.")
    if (count := chosen if isinstance(chosen, int) else len(chosen)) > most:
        raise ValueError(f"An index takes at most {most:,} pivots, not {count:,}.")
    return chosen


def one_each(values: Any, name: str, items: int) -> Array:
    """A copy of a column that has a value for each item."""
    is_array = hasattr(values, "__array__") or isinstance(values, str) or not isinstance(values, Iterable)
    column = np.array(values) if is_array else np.fromiter(values, object)
    if column.ndim == 2 and column.shape[1] == 1:
        column = column[:, 0]
    if column.shape != (items,):
        found = f"{len(column):,}" if column.ndim == 1 else f"shape {column.shape}"
        raise ValueError(f"{name} must have one value for each of {items:,} items, not {found}.")
    return column


def labels(given: Any, data: Any, items: int) -> Array | None:
    """By default those of a `Dataset`, or a pandas index that is more than the rows' numbers."""
    if given is None and isinstance(data, Dataset):
        given = data.labels
    elif given is None:
        given = getattr(data, "index", None)
        # A row of a frame has its columns as its index.
        if not hasattr(given, "to_numpy") or len(given) != items or np.array_equal(given, np.arange(items)):
            return None
    return None if given is None else one_each(given, "labels", items)


def mask(where: Any, ids: int) -> Array:
    allowed = np.array(where)  # a copy, which no other thread can change during the search
    if allowed.dtype != bool or allowed.shape != (ids,):
        raise ValueError(
            f"where must be a boolean for each of the {ids:,} ids given so far, "
            f"not values of type {allowed.dtype} and shape {allowed.shape}."
        )
    return allowed
