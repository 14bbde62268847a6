"""The filter for series saves no arrays: it only copies the items, which is done again on loading."""

from typing import Any

from uncurse._native.threads import Team
from uncurse.search.engine import saved_state as saved
from uncurse.search.methods.warping.filter import WarpingFilter
from uncurse.spaces.base import Space
from uncurse.spaces.series.space import WarpedSeries

VERSION = 1


def save(built: WarpingFilter) -> dict[str, Any]:
    return {}


def restore(space: Space[Any], state: saved.State, team: Team) -> WarpingFilter:
    return WarpingFilter(saved.of_kind(space, WarpedSeries))
