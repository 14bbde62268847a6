"""Python sets under the Jaccard distance: sparse rows, with a column for each member."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Set
from itertools import chain, count, islice
from typing import Any

import numpy as np

from uncurse.spaces.base import QUERIES, require
from uncurse.spaces.sparse.metrics import JaccardSparse
from uncurse.spaces.sparse.space import MAX_COLUMNS, Entries, unpacked
from uncurse.spaces.strings.texts import as_list


class JaccardSets(JaccardSparse):
    family, _settings = "sets", ()
    _places: dict[Hashable, int]  # shared with the spaces of later items, and only ever added to
    _members: list[Hashable]  # the same, by place

    def originals(self) -> list[set[Hashable]]:
        counts, columns, _ = unpacked(self.items)
        members = map(self._members.__getitem__, columns.tolist())
        return [set(islice(members, size)) for size in counts.tolist()]

    @property
    def kind(self) -> str:
        return f"sets of about {self.usual_entries:,.0f} members, {self.metric}"

    def _matrix(self, values: Any, role: str) -> Any:
        from scipy.sparse import csr_array

        sets = [values] if role != "data" and isinstance(values, Set) else as_list(values, role, "sets")
        for row, members in enumerate(sets):
            if not isinstance(members, Collection) or isinstance(members, str | bytes | Mapping):
                raise TypeError(f"Row {row} of the {role} holds {repr(members)[:40]}, which is not a set.")
        if role == "data":
            self._places, self._members = {}, []
        # What only a query has gets a column for this call alone, from the end that no item reaches.
        numbers = count(MAX_COLUMNS - 1, -1) if role == QUERIES else count(len(self._places))
        known = self._places
        new = defaultdict[Hashable, int](numbers.__next__)
        members = chain.from_iterable(sets)
        places = (known[member] if member in known else new[member] for member in members)
        columns = np.fromiter(places if known else map(new.__getitem__, members), np.int32)
        if role != QUERIES:
            known.update(new)
            self._members += new
        offsets = np.r_[0, np.cumsum(np.fromiter(map(len, sets), np.int64, len(sets)))]
        return csr_array((np.ones(len(columns)), columns, offsets), (len(sets), MAX_COLUMNS))

    def _saved_items(self) -> dict[str, Any]:
        """Only the members of these items, numbered anew."""
        saved, members = super()._saved_items(), self._members
        used, places = np.unique(saved["entry_columns"], return_inverse=True)
        return saved | {
            "entry_columns": places.astype(np.int32),
            "members": [members[place] for place in used.tolist()],
        }

    def _restored_items(self, saved: Mapping[str, Any]) -> Entries:
        self._members = list(saved["members"])
        self._places = {member: place for place, member in enumerate(self._members)}
        require(len(self._places) == len(self._members) > saved["entry_columns"].max(initial=-1))
        return super()._restored_items(saved)

    @property
    def is_renumbered_when_saved(self) -> bool:
        return len(np.unique(self.items.columns[:-1])) < len(self._places)
