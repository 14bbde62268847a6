"""Divides rows so that copies, groups and neighbours in time stay on one side."""

from typing import NamedTuple

import numpy as np
import xxhash

from uncurse._native import Array
from uncurse.search.engine.exclusions import GROUP, TIME, Exclusions
from uncurse.spaces.inputs import is_sparse
from uncurse.spaces.transforms.steps import Matrix

_BY_CHANCE = 0.05  # the share of new rows that would equal an old one
_BLOCKS = 20  # of consecutive rows


class Sides(NamedTuple):
    groups: Array  # a number for each row, in random order: rows with the same one are never parted
    times: Array
    window: int

    @classmethod
    def of(cls, rows: Matrix, exclusions: Exclusions | None, rng: np.random.Generator) -> "Sides":
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        count = rows.shape[0]
        keys, times, window = [_copies(rows)], np.arange(count), 0
        if exclusions is not None:
            times, window = exclusions.items[:, TIME], exclusions.window
            keys += [exclusions.items[:, GROUP], np.arange(count) * (_BLOCKS if window else count) // count]
        firsts = [np.take(*np.unique(key, return_index=True, return_inverse=True)[1:]) for key in keys]
        links = coo_array(
            (np.ones(count * len(keys)), (np.tile(np.arange(count), len(keys)), np.concatenate(firsts))),
            (count, count),
        )
        total, groups = connected_components(links, directed=False)
        return cls(rng.permutation(total)[groups], times, window)

    def folds(self, ids: Array, count: int) -> list[tuple[Array, Array]]:
        """Cut some rows into about equal parts. Return, for each, the rows to learn from and its own."""
        _, back, sizes = np.unique(self.groups[ids], return_inverse=True, return_counts=True)
        parts = ((sizes.cumsum() - sizes / 2) * count // len(ids))[back]
        tested = [ids[parts == part] for part in np.unique(parts)]
        return [(self._apart(np.setdiff1d(ids, each), each), each) for each in tested]

    def _apart(self, ids: Array, others: Array) -> Array:
        times, theirs = self.times[ids].astype(np.int64), self.times[others]
        return ids[
            theirs.searchsorted(times + self.window, "right") == theirs.searchsorted(times - self.window)
        ]


def _copies(rows: Matrix) -> Array:
    """Give equal rows one key; unless they have so few values that new rows would repeat old ones too."""
    if is_sparse(rows):
        keys = rows @ np.random.default_rng(0).standard_normal(rows.shape[1])
        some = rows[:2000][:, np.argsort(-np.bincount(rows.indices, minlength=rows.shape[1]))[:200]].toarray()
    else:
        keys = np.fromiter(
            (xxhash.xxh3_64_intdigest((row + 0).tobytes()) for row in rows), np.uint64, len(rows)
        )
        some = rows[:: len(rows) // 2000 + 1]
    chance = float(len(keys))
    for column in some.T:
        counts = np.unique(column, return_counts=True)[1]
        if (
            chance := chance * float(counts @ (counts - 1)) / max(len(column) * (len(column) - 1), 1)
        ) < _BY_CHANCE:
            return keys
    return np.arange(len(keys))
