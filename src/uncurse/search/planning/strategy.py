"""What a method declares to the planner: what it supports and costs, how it is built, and what it saves."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import IntEnum
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.search.engine.filter import Filter, KeptFilter
from uncurse.search.engine.job import Job
from uncurse.search.engine.saved_state import State
from uncurse.search.planning.machine import Machine
from uncurse.search.planning.request import Request
from uncurse.spaces.base import Space

# Given points, k and a mask as a job has it, this returns the places and distances of the k nearest.
PointSearch = Callable[[Array, int, Array], tuple[Array, Array]]


class Preferences(NamedTuple):
    """What the user has said about methods and threads."""

    method: str
    pivots: Any
    selection: str
    rng: np.random.Generator
    threads: int
    new_team: Callable[..., Team]  # for an activity, whose progress it reports, and if it `may_be_slow`
    searcher_of: Callable[[Array], PointSearch]  # indexes points, for a method that makes its own

    @property
    def asked(self) -> str | None:
        """The user's choice in words, or None if the planner is free."""
        if self.method != "auto":
            return f'method="{self.method}"'
        return None if self.pivots is None else "a choice of pivots"

    @property
    def after_a_change(self) -> Preferences:
        """These preferences once items have come or gone. Of chosen pivots, only their number then holds."""
        return self if np.ndim(self.pivots) == 0 else self._replace(pivots=len(self.pivots))

    @property
    def automatic(self) -> Preferences:
        """The preferences for some of the items, whose planner is free unless it is only to scan."""
        return self if self.method == "scan" or not self.asked else self._replace(method="auto", pivots=None)


class Precision(IntEnum):
    """What a strategy's bounds are computed from. Only a pilot tells whether a coarse one suits the data."""

    BYTES, WORDS, FULL = range(3)


class Estimate(NamedTuple):
    build: float  # nanoseconds
    query: float  # for all of a request's queries
    memory: float = 0  # bytes
    least_query: float = math.inf  # on data of few dimensions, if that is less


class Strategy[Items: Space[Any]](ABC):
    """One way to search one space. It is built anew for each call that it serves."""

    name: ClassVar[str]  # as a plan shows it
    method: ClassVar[str] = "scan"  # the value of `Index(method=...)` that it belongs to
    precision = Precision.FULL
    is_kept: ClassVar[bool] = False  # its filter outlives the call
    is_speculative: ClassVar[bool] = False  # its estimate is its best case, which `tried` has to confirm
    is_stopgap: ClassVar[bool] = (
        False  # a speculative one that is no match for a kept filter, once that is built
    )

    def __init__(self, space: Items, preferences: Preferences) -> None:
        self.space, self.preferences = space, preferences

    @classmethod
    @abstractmethod
    def supports(cls, space: Space[Any]) -> bool:
        """Tell whether it can search this space at all."""

    def serves(self, request: Request) -> bool:
        """Tell whether it can answer this request."""
        return True

    @abstractmethod
    def estimate(self, request: Request, machine: Machine) -> Estimate: ...

    @abstractmethod
    def build(self, request: Request, team: Team) -> Filter: ...

    def tried(self, job: Job, request: Request, rival: float) -> Filter | None:
        """Return a speculative strategy's filter, unless a pilot shows it to cost more than `rival`."""
        return self.build(request, job.team)


class SavedState(Protocol):
    """A method's module `state`."""

    VERSION: int  # a file with a later one has its filter built anew

    def save(self, built: Any) -> dict[str, Any]: ...

    def restore(self, space: Space[Any], state: State, team: Team) -> KeptFilter:
        """Raise ValueError unless kernels could safely run on the state."""


class KeptStrategy[Items: Space[Any]](Strategy[Items]):
    """A strategy whose filter is built once, kept for later calls, and saved with the index."""

    is_kept = True
    saved_as: ClassVar[str]  # files hold this name, so it never changes
    state: SavedState
    needs: ClassVar[str] = ""  # a sentence for a user who asks for it on a space that it doesn't support
    takes_pivots: ClassVar[bool] = False

    filter: KeptFilter | None = None

    @classmethod
    def is_default(cls, space: Space[Any]) -> bool:
        """Tell whether "auto" may keep it for a space that it supports."""
        return True

    @abstractmethod
    def build_cost(self, machine: Machine) -> float: ...

    @abstractmethod
    def query_cost(self, request: Request, machine: Machine) -> float: ...

    @abstractmethod
    def built_for(self, queries: float, team: Team) -> KeptFilter:
        """Build the best filter for so many queries."""

    def known_cost(self, request: Request, machine: Machine) -> float:
        """Estimate a request by all that building has shown."""
        return self.query_cost(request, machine)

    def growth_cost(self) -> float:
        """Return what scanning must waste before a built filter is built further."""
        return math.inf

    def adopt(self, restored: KeptFilter, growth_cost: float) -> None:
        self.filter = restored

    def objection(self, radius: float) -> str | None:
        """Say why the built filter would not beat a scan at this radius, or return None if it would."""
        return None

    def estimate(self, request: Request, machine: Machine) -> Estimate:
        return Estimate(self.build_cost(machine), self.query_cost(request, machine), self.space.nbytes)

    def build(self, request: Request, team: Team) -> KeptFilter:
        return self.built_for(request.passes, team)


def answer_cost(request: Request, machine: Machine) -> float:
    """Estimate the cost of collecting a request's answer."""
    return request.size * (machine.query + (request.k or 0) * machine.neighbor)


def refinement_cost(space: Space[Any], request: Request, machine: Machine) -> float:
    """Estimate what any filter costs after its bounds: measuring the neighbours, and collecting them."""
    return answer_cost(request, machine) + request.size * (request.k or 0) * machine.refinement * space.cost


def candidate_cost(space: Space[Any], machine: Machine) -> float:
    """Estimate the cost of shortlisting and measuring one item that is not in the cache."""
    return machine.candidate + space.cost + machine.candidate_byte * space.nbytes / len(space)
