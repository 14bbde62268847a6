"""The popcount scan saves no arrays: it only transposes the items, which is done again on loading."""

from typing import Any

from uncurse._native.threads import Team
from uncurse.search.engine import saved_state as saved
from uncurse.search.methods.popcount.filter import PopcountScan
from uncurse.spaces.base import Space
from uncurse.spaces.bits.space import BitRows

VERSION = 1


def save(built: PopcountScan) -> dict[str, Any]:
    return {}


def restore(space: Space[Any], state: saved.State, team: Team) -> PopcountScan:
    return PopcountScan(saved.of_kind(space, BitRows), team)  # type: ignore[type-abstract]
