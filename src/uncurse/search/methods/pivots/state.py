"""The saved state of a pivot table, which is the same on every CPU. Restoring it measures no distance."""

import re
from typing import Any

import numpy as np

from uncurse._native.threads import Team
from uncurse.search.engine import saved_state as saved
from uncurse.search.methods.pivots.bound_matrix import padded
from uncurse.search.methods.pivots.classic import ClassicTable
from uncurse.search.methods.pivots.filter import PivotFilter
from uncurse.search.methods.pivots.pruning import Pruning, typical_bounds
from uncurse.search.methods.pivots.selection import MAX_PIVOTS
from uncurse.search.methods.pivots.simplex import AXES, SimplexTable
from uncurse.search.methods.pivots.table import PivotTable
from uncurse.spaces.base import Space

VERSION = 1
_ARRAYS = {
    ClassicTable.name: ("codes", "rows"),
    # Weights are kept, not solved for again: points fit only the very weights that they were made with.
    SimplexTable.name: ("squares", "points", "weights", "lengths", "pushes", "is_used"),
}
_SAMPLED = 16  # items whose bounds stand for all, where a state lacks the typical bound


def save(built: PivotFilter) -> dict[str, Any]:
    table, (survivors, typical_bound) = built.table, built.pruning or (None, None)
    return {
        "kind": table.name,
        "pivots": table.pivots,
        "scale": float(table.scale),
        **{name: getattr(table, name) for name in _ARRAYS[table.name]},
        "evaluations": built.evaluations,
        "survivors": survivors,
        "typical_bound": typical_bound,
    }


def from_format_1(parts: saved.State) -> dict[str, Any]:
    """Convert the flattened objects that a file of format 1 holds to a state, which is still unchecked."""
    table = parts["table"]
    kind = {"ClassicTable": ClassicTable.name, "SimplexTable": SimplexTable.name}[
        table["class"].split(":")[1]
    ]
    (evaluations,) = re.findall(r"built with ([\d,]+) distances", parts["_details"])
    return {
        "kind": kind,
        "pivots": table["pivots"],
        **{name: table[f"_{name}"] for name in ("scale", *_ARRAYS[kind])},
        "evaluations": int(evaluations.replace(",", "")),
        "survivors": parts["_survivors"],
        "typical_bound": None,
    }


def restore(space: Space[Any], state: saved.State, team: Team) -> PivotFilter:
    if space.geometry is None:
        raise ValueError("the saved filter has pivots, but its items have no true metric")
    kind = {each.name: each for each in (ClassicTable, SimplexTable)}[state["kind"]]
    table = kind(space, space.geometry)
    table.pivots = saved.indices(state, "pivots", np.int32, None, stop=len(space))
    saved.require(1 <= len(np.unique(table.pivots)) == len(table.pivots) <= MAX_PIVOTS, "pivots")
    table.set_scale(saved.scale(state))
    if isinstance(table, ClassicTable):
        _fill_classic(table, state)
    elif isinstance(table, SimplexTable):
        _fill_simplex(table, state)
    return PivotFilter(table, _pruning(table, state), int(saved.number(state, "evaluations")))


def _fill_classic(table: ClassicTable, state: saved.State) -> None:
    pivots, items = len(table.pivots), len(table.space)
    table.codes = saved.array(state, "codes", np.uint16, pivots, padded(items))
    table.rows = saved.array(state, "rows", np.uint16, items, pivots)


def _fill_simplex(table: SimplexTable, state: saved.State) -> None:
    """The large arrays may hold any values, since a bound that comes out as NaN is taken as 0."""
    pivots, items = len(table.pivots), len(table.space)
    table.squares = saved.array(state, "squares", np.float32, pivots, items)
    table.points = saved.array(state, "points", np.float32, AXES + pivots - 1, padded(items))
    table.weights = saved.finite(state, "weights", np.float64, pivots - 1, pivots - 1)
    table.lengths = saved.finite(state, "lengths", np.float64, pivots)
    table.pushes = saved.array(state, "pushes", np.float64, pivots)
    table.is_used = saved.array(state, "is_used", np.bool_, pivots)
    saved.require(table.is_used[0] and (table.pushes > 0).all(), "pivots")


def _pruning(table: PivotTable, state: saved.State) -> Pruning | None:
    if state["survivors"] is None:
        return None
    survivors = saved.number(state, "survivors", 0, len(table.space))
    if state["typical_bound"] is not None:
        return Pruning(survivors, saved.number(state, "typical_bound"))
    sample = np.arange(_SAMPLED) * len(table.space) // _SAMPLED
    return Pruning(survivors, float(np.median(typical_bounds(table, table.bounds_from(sample)))))
