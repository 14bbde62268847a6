"""Fits the planner's rates to this CPU: `python -m benchmarks.rates`, in a checkout installed with -e.

It times forced strategies on one thread, and finds the rates under which their own estimates come closest.
To fit another kernel that this CPU can run, narrow Numba by NUMBA_CPU_NAME and NUMBA_CPU_FEATURES.
"""

import json
import time
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import least_squares

from benchmarks import draws, plans
from benchmarks.wide import Work
from uncurse._native.cpu import BYTE_DOT
from uncurse.search.planning.machine import TABLE, Machine
from uncurse.search.planning.request import Request
from uncurse.search.planning.strategy import KeptStrategy, Strategy

_SEEDS = range(100_000, 100_160)  # far from those that any table draws
_LONGEST = 0.25  # seconds of one measurement
_PRIOR = 1.0  # how firmly a rate is held to its default, in measurements
_SHAPES = ("decaying", "noise", "manifold")  # on others, 8 bits may be too coarse, which a pilot finds out


class _Measurement(NamedTuple):
    strategy: Strategy[Any]
    request: Request
    part: str  # "build", "query" or "both"
    nanoseconds: float

    def estimated(self, machine: Machine) -> float:
        build, query, *_ = self.strategy.estimate(self.request, machine)
        return (build if self.part != "query" else 0) + (machine.call + query if self.part != "build" else 0)


class _Shape:
    """What estimates read of a space, without its items."""

    def __init__(self, space: Any) -> None:
        self._size = len(space)
        for name in ("width", "cost", "batch_cost", "nbytes", "bits", "usual_length"):
            setattr(self, name, getattr(space, name, None))

    def __len__(self) -> int:
        return self._size


def _nanoseconds(work: Any) -> float:
    start = time.perf_counter_ns()
    work()
    return time.perf_counter_ns() - start


def _measured(seed: int) -> Iterator[_Measurement]:
    drawn = draws.draw(seed)._replace(is_foreign=False, shape=_SHAPES[seed % len(_SHAPES)])
    if drawn.metric == "dot" or drawn.items * drawn.width > 3e7:
        return
    work = Work.of(drawn if drawn.kind == "vectors" else drawn._replace(shape="noise"))
    usual = type(plans.planner_of(plans.index_of(work, None)).kept)
    for kind in plans.serving(work):
        index, is_kept = plans.index_of(work, kind, 1), issubclass(kind, KeptStrategy)
        strategy = kind(plans.planner_of(index).space, index._state.preferences)
        request = plans.request_of(index, work)
        # How well pivots or a tree in many dimensions prune is for a pilot to find out, too.
        if kind.is_speculative or (is_kept and kind is not usual):
            continue
        if sum(strategy.estimate(request, Machine())[:2]) > _LONGEST * 1e9:
            continue
        builds, queries = [], []
        for _ in range(3):  # the first compiles
            index = plans.index_of(work, kind, 1)
            builds.append(_nanoseconds(index.prepare) if is_kept else 0)
            queries.append(_nanoseconds(partial(plans.search, index, work)))
        strategy.space = _Shape(strategy.space)
        request = request._replace(queries=None)
        if is_kept:
            yield _Measurement(strategy, request, "build", min(builds))
        yield _Measurement(strategy, request, "query" if is_kept else "both", min(queries))


def _errors(measurements: list[_Measurement], machine: Machine) -> Any:
    return np.log([each.estimated(machine) / each.nanoseconds for each in measurements])


def fit(measurements: list[_Measurement]) -> dict[str, float]:
    """Return the rates that the measurements bear on."""
    start, defaults = _errors(measurements, Machine()), Machine()._asdict()
    names = [
        name
        for name, rate in defaults.items()
        if (_errors(measurements, Machine(**{name: 2 * rate})) != start).any()
    ]

    def rates(logarithms: Any) -> dict[str, float]:
        return {name: defaults[name] * np.exp(each) for name, each in zip(names, logarithms, strict=True)}

    def residuals(logarithms: Any) -> Any:
        return np.r_[_errors(measurements, Machine(**rates(logarithms))), _PRIOR * logarithms]

    found = least_squares(residuals, np.zeros(len(names)), loss="soft_l1", f_scale=0.3)
    return {name: float(f"{rate:.3g}") for name, rate in rates(found.x).items()}


def main() -> None:
    measurements = [each for seed in _SEEDS for each in _measured(seed)]
    rates = fit(measurements)
    for title, machine in (("defaults", Machine()), ("fitted", Machine(**rates))):
        median, most = np.exp(np.quantile(np.abs(_errors(measurements, machine)), [0.5, 0.95]))
        print(f"{title}: half of {len(measurements)} are within {median:.2f}x, 95% within {most:.2f}x")
    table = json.loads(TABLE.read_text("utf-8")) | {BYTE_DOT.name: rates}
    TABLE.write_text(json.dumps(table, indent=1) + "\n", "utf-8")
    print(f"Wrote the rates of the {BYTE_DOT.name} kernel to {TABLE}.")


if __name__ == "__main__":
    main()
