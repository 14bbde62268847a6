"""The planner's choice beside every strategy that it could have chosen, on random workloads."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

import uncurse
from benchmarks import draws
from benchmarks.contenders import THREADS
from benchmarks.harness import alone, best_of, duration, print_table
from benchmarks.wide import Work
from uncurse.search.methods import STRATEGIES
from uncurse.search.planning.planner import Planner
from uncurse.search.planning.request import Request
from uncurse.search.planning.strategy import Strategy

_DRAWS = 120
_PATIENCE = 1.5  # times the planner's, after which a forced strategy has lost

Kind = type[Strategy[Any]]


class _TooSlowError(Exception):
    pass


def index_of(work: Work, kind: Kind | None, workers: int = THREADS, **options: Any) -> uncurse.Index:
    items = uncurse.Bits(work.items) if work.drawn.kind == "bits" else work.items
    index = uncurse.Index(items, work.drawn.metric, workers=workers, **options)
    if kind is not None:
        planner_of(index).force(kind)
    return index


def planner_of(index: uncurse.Index) -> Planner:
    return index._state.segments[0].planner


def search(index: uncurse.Index, work: Work) -> Any:
    if not work.drawn.queries:
        return index.knn_graph(work.drawn.k)
    queries = uncurse.Bits(work.queries) if work.drawn.kind == "bits" else work.queries
    return index.knn(queries, work.drawn.k) if work.radius is None else index.range(queries, work.radius)


def request_of(index: uncurse.Index, work: Work) -> Request:
    """Return as much of the work's request as an estimate reads."""
    if not work.drawn.queries:
        return Request.join("knn", index._state.newest, k=work.drawn.k)
    kind, k = ("knn", work.drawn.k) if work.radius is None else ("range", None)
    return Request(kind, None, work.drawn.queries, k)


def serving(work: Work) -> list[Kind]:
    planner = planner_of(index := index_of(work, None))
    fit = [kind for kind in STRATEGIES if kind.supports(planner.space)]
    return [
        kind for kind in fit if kind(planner.space, index._state.preferences).serves(request_of(index, work))
    ]


def is_done_within(seconds: float, work: Work, kind: Kind, workers: int = THREADS) -> bool:
    """Compile a strategy on a few items, and then run it until the time is up."""
    few = work._replace(items=work.items[:300], queries=work.queries[:30])
    search(index_of(few, kind, workers), few)
    deadline = time.perf_counter() + seconds

    def watch(activity: str, share: float) -> None:
        if time.perf_counter() > deadline:
            raise _TooSlowError

    try:
        search(index_of(work, kind, workers, progress=watch), work)
    except _TooSlowError:
        return False
    return True


def _seconds(work: Callable[[], Any]) -> float:
    return min(best_of(work, patience=0.15, most=7).seconds, best_of(work, most=1).seconds)


def _compare(seed: int) -> tuple[float, str, float, str]:
    """Return the time of the plan and its name, and those of the best forced strategy."""
    work = Work.of(draws.draw(seed))
    chosen = search(index_of(work, None), work).plan.strategy
    planned, forced = _seconds(lambda: search(index_of(work, None), work)), []
    for kind in serving(work):
        if kind.name == chosen or is_done_within(_PATIENCE * planned + 0.01, work, kind):
            forced.append((_seconds(lambda kind=kind: search(index_of(work, kind), work)), kind.name))
    return planned, chosen, *min(forced, default=(planned, chosen))


def _compare_all(seeds: range) -> list[tuple[float, str, float, str]]:
    return list(map(_compare, seeds))


def run(first_seed: int) -> None:
    found = alone(_compare_all, seeds := range(first_seed, first_seed + _DRAWS))
    ratios = np.array([planned / best for planned, _, best, _ in found])
    print_table(
        f"The plan's time over that of the best forced strategy, from seed {first_seed}",
        ["Workloads", "Median", "Under 1.5", "Worst"],
        [
            [
                str(len(ratios)),
                f"{np.median(ratios):.2f}",
                f"{np.mean(ratios < 1.5):.0%}",
                f"{ratios.max():.2f}",
            ]
        ],
    )
    rows = [
        [
            str(draws.draw(seed)._replace(interface="Index")),
            f"{chosen} {duration(planned)}",
            f"{name} {duration(best)}",
        ]
        for seed, (planned, chosen, best, name) in zip(seeds, found, strict=True)
        if planned > 1.3 * best
    ]
    print_table("Where the plan lost most", ["Work", "Plan", "Best"], rows)
