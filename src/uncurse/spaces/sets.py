"""Python sets under the Jaccard distance: sparse rows, with a column for each member."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping, Set
from itertools import chain, count
from typing import Any

import numpy as np

from uncurse.spaces.sparse import JaccardSparse
from uncurse.spaces.texts import as_list


class JaccardSets(JaccardSparse):
    def _describe(self, usual: float) -> str:
        return f"sets of about {usual:,.0f} members"

    def _matrix(self, values: Any, role: str) -> Any:
        from scipy.sparse import csr_array

        sets = [values] if role == "queries" and isinstance(values, Set) else as_list(values, role, "sets")
        for row, members in enumerate(sets):
            if not isinstance(members, Collection) or isinstance(members, str | bytes | Mapping):
                raise TypeError(f"Row {row} of the {role} holds {repr(members)[:40]}, which is not a set.")
        if role == "data":
            self._places: dict[Hashable, int] = {}
        # What only a query has gets a column for this call alone.
        new: dict[Hashable, int] = defaultdict(count(len(self._places)).__next__)
        known, members = self._places, chain.from_iterable(sets)
        places = (known[member] if member in known else new[member] for member in members)
        columns = np.fromiter(places if known else map(new.__getitem__, members), np.int32)
        if role == "data":
            self._places = dict(new)
        offsets = np.r_[0, np.cumsum(np.fromiter(map(len, sets), np.int64, len(sets)))]
        return csr_array((np.ones(len(columns)), columns, offsets), (len(sets), len(known) + len(new) + 1))
