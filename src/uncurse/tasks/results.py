"""What the results of all tasks share: a row for each item."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._text import printable, python_values
from uncurse.measures import plots
from uncurse.measures.results import Result
from uncurse.search.results import Table

_LISTED = 5


@dataclass(frozen=True, repr=False, eq=False)
class ByItem(Result, Table):
    ids: Array = field(repr=False)  # of the items, ascending; they have gaps only after `Index.remove`
    names: Array | None = field(repr=False)  # their labels, in that order

    @property
    def entries(self) -> int:
        return len(self.ids)

    def _items(self, places: Array) -> Array:
        return (self.ids if self.names is None else self.names)[places]

    def _flags(self, places: Array, flagged: Array) -> Array:
        return np.isin(self.ids[places], flagged).astype(int)

    def _histogram(self, ax: Any, name: str, scores: Array, flagged: Array) -> Any:
        ax, edges = plots.axes(ax, name, "items", log="y"), np.histogram_bin_edges(scores, 50)
        ax.hist(scores, edges, color=plots.DATA, label="all")
        ax.hist(scores[self.ids.searchsorted(flagged)], edges, color=plots.MODEL, label="flagged")
        ax.set_ylim(bottom=0.7)
        ax.legend(frameon=False)
        return ax

    def _listed(self, ids: Array) -> str:
        names = python_values(self._items(self.ids.searchsorted(ids[:_LISTED])))
        return ", ".join(printable(repr(name)[:40]) for name in names) + ", …" * (len(ids) > _LISTED)
