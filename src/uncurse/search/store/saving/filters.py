"""The filter in a saved index: the name of its method, and the state that the method saves."""

from typing import Any

from uncurse._native.threads import Team
from uncurse.search.engine import saved_state
from uncurse.search.methods import STRATEGIES
from uncurse.search.methods.pivots import state as pivots
from uncurse.search.planning.planner import Planner
from uncurse.search.planning.registry import kept_kinds


def describe(planner: Planner) -> dict[str, Any] | None:
    """Describe a planner's filter in plain values, or return None if it has none."""
    if (kept := planner.kept) is None or kept.filter is None:
        return None
    geometry = planner.space.geometry
    return {
        "method": kept.saved_as,
        "version": kept.state.VERSION,
        "geometry": {} if geometry is None else geometry._asdict(),
        "price": float(kept.growth_cost()),
        "state": kept.state.save(kept.filter),
    }


def restore(saved: Any, planner: Planner, team: Team) -> None:
    """Give a planner its saved filter, unless that is to be built anew. Raise if it is damaged."""
    if saved is not None and "parts" in saved:
        saved = _from_format_1(saved)
    states, space = {kind.saved_as: kind.state for kind in kept_kinds(STRATEGIES)}, planner.space
    if saved is None or (state := states.get(saved["method"])) is None or saved["version"] > state.VERSION:
        return
    # The bounds of a function that is now declared otherwise may not hold.
    if all(getattr(space.geometry, name, None) == value for name, value in saved["geometry"].items()):
        saved_state.require(len(space), "arrays")
        planner.adopt(state.restore(space, saved["state"], team), saved_state.number(saved, "price"))


def _from_format_1(saved: dict[str, Any]) -> dict[str, Any] | None:
    """Only pivot tables are converted. They may have cost hours, and any other filter costs seconds."""
    if not saved["parts"]["class"].endswith(":PivotFilter"):
        return None
    geometry = saved["parts"]["table"]["geometry"]
    return {
        "method": "pivots",
        "version": 1,
        "geometry": {name: value for name, value in geometry.items() if name != "class"},
        "price": saved["price"],
        "state": pivots.from_format_1(saved["parts"]),
    }
