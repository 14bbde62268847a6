"""Checks on the arguments of a search."""

from numbers import Integral, Real
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import MAX_THREADS, process_cores
from uncurse.spaces.base import Space

MAX_ITEMS = 2**31 - 1  # kernels hold ids as int32
MAX_RESULTS = 250_000_000  # 4 GB of ids and distances


def whole_number(value: Any, name: str, *, least: int | None = 1) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if least is not None and value < least:
        raise ValueError(f"{name} must be at least {least}, not {value}.")
    return int(value)


def recall(value: Any) -> float:
    if not isinstance(value, Real) or isinstance(value, bool):
        raise TypeError(f"recall must be a number, such as 0.99, not {value!r}.")
    if not 0 < float(value) <= 1:
        raise ValueError(f"recall must be a share above 0 and at most 1, such as 0.99, not {value}.")
    return float(value)


def one_of(value: Any, choices: tuple[str, ...], name: str) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"Unknown {name} {value!r}. Choose from: {', '.join(choices)}.")


def thread_count(value: Any, name: str) -> int:
    """Check a number of threads. −1 stays as it is, for a `Team` to count the cores when it needs them."""
    count = whole_number(value, name, least=None)
    if count < 1 and count != -1:
        raise ValueError(f"{name} must be at least 1, or -1 for every core, not {count}.")
    return min(count, MAX_THREADS)


def core_count(value: Any, name: str) -> int:
    count = thread_count(value, name)
    return process_cores() if count == -1 else count


def thresholds(radius: Any, name: str, queries: int, space: Space[Any], *, inclusive: bool = True) -> Array:
    """Return the largest distance that each query accepts, in a new array."""
    return threshold(radius_of_each(radius, name, queries, signed=space.signed), space, inclusive)


def radius_of_each(radius: Any, name: str, queries: int, *, signed: bool = False) -> Array:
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
    return np.full(queries, radii, np.float64)


def threshold[Radius: (float, Array)](radius: Radius, space: Space[Any], inclusive: bool) -> Radius:
    """Turn a valid radius, or an array of them, into the largest distance that it accepts."""
    if space.radius_slack:  # a radius of 0 stays 0
        radius = radius + np.minimum(radius / 2, space.radius_slack) * (1 if inclusive else -1)
    return radius if inclusive else np.nextafter(radius, -np.inf)


def join_threshold(radius: Any, space: Space[Any], *, inclusive: bool) -> float:
    if np.ndim(radius):
        raise TypeError("The radius of pairs must be a single number.")
    return float(thresholds(radius, "radius", 1, space, inclusive=inclusive)[0])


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
    """Check a count of pivots, which stops at the number of items, or a list of their ids."""
    if np.ndim(value) == 0:
        chosen: int | list[int] = min(whole_number(value, "pivots"), items)
    else:
        chosen = list(dict.fromkeys(item_ids(value, items, "pivots").tolist()))
        if not chosen:
            raise ValueError("The list of pivots is empty.")
    if (count := chosen if isinstance(chosen, int) else len(chosen)) > most:
        raise ValueError(f"An index takes at most {most:,} pivots, not {count:,}.")
    return chosen


def mask(where: Any, ids: int) -> Array:
    allowed = np.array(where)  # a copy, which no other thread can change during the search
    if allowed.dtype == object and set(map(type, allowed.flat)) <= {bool, np.bool_}:  # pandas's own booleans
        allowed = allowed.astype(bool)
    elif allowed.dtype == object and allowed.shape == (ids,):
        row = next(row for row, each in enumerate(allowed) if not isinstance(each, bool | np.bool_))
        raise ValueError(f"where must be a boolean for each id, but row {row} holds {allowed[row]!r}.")
    if allowed.dtype != bool or allowed.shape != (ids,):
        raise ValueError(
            f"where must be a boolean for each of the {ids:,} ids given so far, "
            f"not values of type {allowed.dtype} and shape {allowed.shape}."
        )
    return allowed
