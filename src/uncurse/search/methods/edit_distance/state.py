"""The bit-parallel scan saves no arrays: it only rearranges the items, which is done again on loading."""

from typing import Any

from uncurse._native.threads import Team
from uncurse.search.engine import saved_state as saved
from uncurse.search.methods.edit_distance.filter import BitParallelScan
from uncurse.search.methods.edit_distance.table import MAX_LENGTH
from uncurse.spaces.base import Space
from uncurse.spaces.strings.space import Strings

VERSION = 1


def save(built: BitParallelScan) -> dict[str, Any]:
    return {}


def restore(space: Space[Any], state: saved.State, team: Team) -> BitParallelScan:
    strings = saved.of_kind(space, Strings)
    saved.require(strings.longest <= MAX_LENGTH, "lanes")
    return BitParallelScan(strings, team)
