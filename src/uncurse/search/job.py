"""One call's work: where a filter's candidates meet the space and the collector."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.search.collectors import Collector
from uncurse.search.shortlist import Shortlist, pick
from uncurse.spaces.base import Space

_NANOSECONDS_AT_ONCE = 50e6  # of measuring between two chances to stop


@dataclass(slots=True)
class Job:
    space: Space[Any]
    queries: Any  # a batch of the space
    collector: Collector
    team: Team
    joining: bool = False  # the queries are the items

    def __len__(self) -> int:
        return len(self.collector.thresholds)

    def evaluate(self, rows: Array, ids: Array, *, mutual: bool = False) -> None:
        """Measure these pairs of query and item, and offer them to the collector."""
        if len(rows) > 1 and len(rows) * self.space.cost > _NANOSECONDS_AT_ONCE:
            for half in (slice(len(rows) // 2), slice(len(rows) // 2, None)):
                self.evaluate(rows[half], ids[half], mutual=mutual)
        elif len(rows):
            self.team.check()
            self.collector.offer(rows, ids, self.space.measure(self.queries, rows, ids), mutual)

    def refine(self, shortlist: Shortlist, waiting: int, *, mutual: bool = False, fully: bool = True) -> None:
        """Work off a shortlist of `waiting` pairs, lowest bounds first, so that thresholds fall early.

        Unless `fully`, stop once they have: what is left may yet be ruled out by better candidates.
        """
        rows, ids = np.empty(waiting, np.int32), np.empty(waiting, np.int32)
        wanted = self.collector.wanted or waiting
        skip = self.collector.skip(joining=self.joining, mutual=mutual)
        while waiting:
            picked, waiting = pick(shortlist, self.collector.thresholds, wanted, mutual, skip, rows, ids)
            self.evaluate(rows[:picked], ids[:picked], mutual=mutual)
            if waiting and not fully:
                pick(shortlist, self.collector.thresholds, 0, mutual, skip, rows, ids)  # only drops
                return
            wanted *= 2
