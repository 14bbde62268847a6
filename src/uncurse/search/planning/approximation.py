"""What an approximate method declares. It promises nothing: its recall at each effort is measured."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, cast

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.search.engine.job import Job
from uncurse.search.engine.lone import Lone, Step
from uncurse.search.engine.saved_state import State
from uncurse.search.plan import Recall
from uncurse.search.planning.ledger import Key, Ledger
from uncurse.search.planning.machine import Machine
from uncurse.search.planning.planner import Planner
from uncurse.search.planning.request import Request
from uncurse.spaces.base import Space


class Approximation[Items: Space[Any]](ABC):
    """One way to search one space approximately, at any level of effort from 0 to `evidence.LEVELS` − 1."""

    name: ClassVar[str]  # as a plan shows it
    method: ClassVar[str]
    is_for_one_call: ClassVar[bool] = False  # what it builds is not kept
    handles_duplicates: ClassVar[bool] = True  # masses of equal items don't slow it

    def __init__(self, planner: Planner) -> None:
        self.planner, self.space = planner, cast(Items, planner.space)
        self.ledgers: dict[Key, Ledger] = {}  # what is known of its recall, for each kind of request
        self.wasted = 0.0  # the nanoseconds that it would have saved so far

    @classmethod
    @abstractmethod
    def supports(cls, planner: Planner) -> bool:
        """Tell whether it can search this planner's space."""

    @abstractmethod
    def serves(self, request: Request) -> bool: ...

    @property
    @abstractmethod
    def is_built(self) -> bool: ...

    @abstractmethod
    def build_cost(self, machine: Machine) -> float: ...

    @abstractmethod
    def usual_cost(self, request: Request, machine: Machine) -> float:
        """Estimate one query on data that suits the method, without the distances that it measures."""

    @abstractmethod
    def build(self, team: Team) -> None: ...

    @abstractmethod
    def search(self, job: Job, request: Request) -> tuple[Array, float]:
        """Hand the job the pairs that the request's effort finds, whatever the threads.

        Returns:
            The rows of the queries that it gave up, of which it has handed over no pair; and the
            nanoseconds of its own work, as the machine's rates put them.
        """

    def stand_ins(self) -> Array:
        """Tell which items, held out, are searched for just as new queries are. The others are no easier."""
        return np.ones(len(self.space), bool)

    def exact_scan(self) -> Callable[[Job], None] | None:
        """Return an exact search on what it has built, if it has one."""
        return None

    def scan_cost(self, queries: int, machine: Machine) -> float:
        """Estimate that search."""
        raise NotImplementedError


class SelfAudited[Items: Space[Any]](Approximation[Items]):
    """An approximation of one join, which raises its own effort until its own audit is content."""

    is_for_one_call = True
    reached: Recall | None = None  # after its search, unless that gave up

    @property
    def is_built(self) -> bool:
        return True

    def build_cost(self, machine: Machine) -> float:
        return 0

    def build(self, team: Team) -> None:
        """All its work is in the search."""


class KeptApproximation[Items: Space[Any]](Approximation[Items]):
    """An approximation that `prepare` builds. It is saved with the index, and outlives merges."""

    saved_as: ClassVar[str]  # files hold this name, so it never changes
    version: ClassVar[int]  # a file with a later one is opened without it

    @property
    @abstractmethod
    def nbytes(self) -> int: ...

    @abstractmethod
    def describe(self) -> str: ...

    @abstractmethod
    def lone_step(self, lone: Lone, level: float) -> Step: ...

    @abstractmethod
    def carrying_cost(self, machine: Machine) -> float: ...

    @abstractmethod
    def carry(self, earlier: Any, places: Array, team: Team) -> None:
        """Build from one of its own kind, each of whose items is now at the given place, or gone if −1."""

    @abstractmethod
    def saved(self) -> dict[str, Any]: ...

    @abstractmethod
    def restore(self, saved: State) -> None:
        """Raise ValueError unless kernels could safely run on the state."""
