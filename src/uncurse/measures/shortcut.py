"""What a stated recall would buy, from a graph that is built and calibrated on a sample."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from uncurse.measures.results import Result
from uncurse.measures.subject import Subject
from uncurse.search.api import promise
from uncurse.search.store.snapshot import Snapshot

RECALL = 0.99
_SAMPLE = 30_000


@dataclass(frozen=True, repr=False, eq=False)
class Shortcut(Result):
    """What a query would cost with a recall of 0.99, by the planner's cost model.

    Attributes:
        speedup: The gain of a lone query over exact search, in the sample. It grows with the data.
        n_sampled: The number of items in the sample.
    """

    speedup: float
    n_sampled: int

    @property
    def helps(self) -> bool:
        return self.speedup > 1

    def __str__(self) -> str:
        among = f"Among {self.n_sampled:,} items, a recall of {RECALL}"
        if not self.helps:
            return f"{among} would be no quicker than exact search."
        return (
            f"{among} would make a lone query about {self.speedup:,.{int(self.speedup < 10)}f} times as fast."
        )


def shortcut(subject: Subject, k: int) -> Shortcut | None:
    """Calibrate a graph of a sample, if the metric has one. The subject's own index is left as it was."""
    if subject.space.opaque or subject.given.family != "vectors":
        return None
    rng = np.random.default_rng(0)
    state = subject.thinned_here(_SAMPLE, rng).index._whole()
    sample = Snapshot.of(
        state.newest, state.preferences._replace(method="auto", pivots=None, rng=rng)
    ).unwatched()
    approximator = sample.segments[0].approximator
    if approximator.kept is None:
        return None
    return Shortcut(approximator.lone_cost / promise.calibrated_cost(sample, k, RECALL), sample.size)
