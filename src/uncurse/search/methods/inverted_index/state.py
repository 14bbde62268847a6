"""The saved state of an inverted index, which is the same on every CPU."""

from typing import Any

import numpy as np

from uncurse._native.threads import Team
from uncurse.search.engine import saved_state as saved
from uncurse.search.methods.inverted_index.filter import InvertedIndex, Postings, padded, sizes_and_rounding
from uncurse.spaces.base import Space
from uncurse.spaces.sparse.space import SparseRows

VERSION = 1
_LISTS = ("columns", "offsets", "items", "values", "common_places", "common")


def save(built: InvertedIndex) -> dict[str, Any]:
    return {name: getattr(built.postings, name) for name in _LISTS} | {"lengths": built.lengths}


def restore(space: Space[Any], state: saved.State, team: Team) -> InvertedIndex:
    rows = saved.of_kind(space, SparseRows)
    columns = saved.array(state, "columns", np.int64, None)
    items = saved.indices(state, "items", np.int32, None, stop=len(space))
    offsets = saved.indices(state, "offsets", np.int64, len(columns) + 1, stop=len(items) + 1)
    saved.require(np.diff(offsets) >= 0, "offsets")
    values = saved.array(state, "values", np.float64, len(items))
    common = saved.array(state, "common", np.float64, None, padded(len(space)))
    places = saved.indices(state, "common_places", np.int64, len(columns), start=-1, stop=len(common))
    lengths = saved.indices(state, "lengths", np.int64, len(columns), stop=len(space) + 1)
    postings = Postings(columns, offsets, items, values, places, common, *sizes_and_rounding(rows))
    return InvertedIndex(rows, postings, lengths)
