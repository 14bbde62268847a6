"""The filter in a saved index: the name of its method, and the state that the method saves."""

from typing import Any

from uncurse._native.threads import Team
from uncurse.search.engine import saved_state
from uncurse.search.engine.filter import KeptFilter
from uncurse.search.methods.edit_distance import state as edit_distance
from uncurse.search.methods.edit_distance.filter import BitParallelScan
from uncurse.search.methods.inverted_index import state as inverted_index
from uncurse.search.methods.inverted_index.filter import InvertedIndex
from uncurse.search.methods.kd_tree import state as kd_tree
from uncurse.search.methods.kd_tree.filter import KDTree
from uncurse.search.methods.pivots import state as pivots
from uncurse.search.methods.pivots.filter import PivotFilter
from uncurse.search.methods.popcount import state as popcount
from uncurse.search.methods.popcount.filter import PopcountScan
from uncurse.search.methods.quantized_lists import state as quantized_lists
from uncurse.search.methods.quantized_lists.filter import QuantizedLists
from uncurse.search.methods.uniform_quantization import state as uniform_quantization
from uncurse.search.methods.uniform_quantization.filter import UniformQuantization
from uncurse.spaces.base import Space

# Files hold these names, so they never change.
METHODS: dict[str, tuple[type, Any]] = {
    "quantized_lists": (QuantizedLists, quantized_lists),
    "uniform_quantization": (UniformQuantization, uniform_quantization),
    "kd_tree": (KDTree, kd_tree),
    "inverted_index": (InvertedIndex, inverted_index),
    "popcount": (PopcountScan, popcount),
    "edit_distance": (BitParallelScan, edit_distance),
    "pivots": (PivotFilter, pivots),
}


def describe(built: KeptFilter, price: float, space: Space[Any]) -> dict[str, Any]:
    """Describe a filter on this space in plain values. `price` is that of its next build."""
    name, module = next((name, module) for name, (kind, module) in METHODS.items() if type(built) is kind)
    return {
        "method": name,
        "version": module.VERSION,
        "geometry": {} if space.geometry is None else space.geometry._asdict(),
        "price": float(price),
        "state": module.save(built),
    }


def restore(saved: Any, space: Space[Any], team: Team) -> tuple[KeptFilter, float] | None:
    """Return the filter and its price, or None if it is to be built anew. Raise if it is damaged."""
    if saved is not None and "parts" in saved:
        saved = _from_format_1(saved)
    if saved is None or saved["method"] not in METHODS:
        return None
    _, module = METHODS[saved["method"]]
    # The bounds of a function that is now declared otherwise may not hold.
    is_declared_alike = all(
        getattr(space.geometry, name, None) == value for name, value in saved["geometry"].items()
    )
    if saved["version"] > module.VERSION or not is_declared_alike:
        return None
    saved_state.require(len(space), "arrays")
    return module.restore(space, saved["state"], team), saved_state.number(saved, "price")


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
