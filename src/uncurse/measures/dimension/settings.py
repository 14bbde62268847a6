"""Checks the settings of named estimators, which their signatures declare."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from uncurse.measures.dimension.classic import ESTIMATORS
from uncurse.search import arguments

MOST_NEIGHBORS = 4096


class Estimator(NamedTuple):
    name: str
    run: Callable[..., Any]  # takes the neighbourhoods
    neighbors: int


def estimators(names: list[str], settings: Mapping[str, Any], *, local: bool) -> list[Estimator]:
    """Each setting goes to every one of the methods that has it."""
    chosen, unused = [], set(settings)
    for name in names:
        module = ESTIMATORS[name]
        function = module.local if local or not hasattr(module, "estimate") else module.estimate
        values = {}
        for key, declared in list(inspect.signature(function).parameters.items())[1:]:
            values[key] = _checked(name, declared, settings[key]) if key in settings else declared.default
        unused -= set(values)
        neighbors = int(np.max(values.get("k", 2))) + getattr(module, "EXTRA_NEIGHBORS", 0)
        chosen.append(Estimator(name, partial(function, **values), neighbors))
    if unused:
        raise TypeError(f"{min(unused)!r} is not a setting of {' or '.join(names) or 'auto'}.")
    return chosen


def _checked(method: str, declared: inspect.Parameter, value: Any) -> Any:
    if declared.annotation is bool:
        if not isinstance(value, bool | np.bool_):
            raise TypeError(f"{declared.name} must be True or False, not {value!r}.")
        return bool(value)
    if declared.annotation is float:
        if not isinstance(value, Real) or not 0 <= float(value) <= 0.5:
            raise ValueError(f"{declared.name} must be a number from 0 to 0.5, not {value!r}.")
        return float(value)

    needs_pair = declared.annotation == tuple[int, int]
    if np.ndim(value) == 0 and not needs_pair:
        ranks = arguments.whole_number(value, "k", least=3 if declared.annotation is int else 2)
    elif declared.annotation is int or np.shape(value) != (2,):
        wanted = "one number" if declared.annotation is int else "two ranks, such as (10, 20)"
        raise ValueError(f"The k of {method} is {wanted}, not {value!r}.")
    else:
        low = arguments.whole_number(value[0], "The first k", least=1 if needs_pair else 2)
        ranks = low, arguments.whole_number(value[1], "The second k", least=low + needs_pair)  # type: ignore[assignment]
    if np.max(ranks) > MOST_NEIGHBORS:
        raise ValueError(f"k may be at most {MOST_NEIGHBORS:,}, not {np.max(ranks):,}.")
    return ranks
