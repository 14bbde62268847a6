"""Groups of linked items, as a forest in which each item points to an earlier one, or to itself.

Threads may look for roots while another links: they may then miss a link, but never see a false one.
"""

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper, kernel


def unlinked(items: int) -> Array:
    return np.arange(items, dtype=np.int32)


def link(parents: Array, left: Array, right: Array) -> None:
    _link(parents, left.astype(np.int32, copy=False), right.astype(np.int32, copy=False))


def labelled(parents: Array) -> Array:
    """Label each item's group. Labels count from 0, in the order of each group's first item."""
    while ((higher := parents[parents]) != parents).any():
        parents = higher
    return np.cumsum(parents == np.arange(len(parents)), dtype=np.int64)[parents] - 1


@helper
def _root(parents: Array, item: int) -> int:
    while parents[item] != item:
        item = parents[item]
    return item


@kernel
def _link(parents: Array, left: Array, right: Array) -> None:
    for pair in range(left.size):
        root = min(_root(parents, left[pair]), _root(parents, right[pair]))
        for end in (left[pair], right[pair]):
            item = end
            while parents[item] != root:  # which shortens both paths too
                parents[item], item = root, parents[item]


@kernel
def keep_unlinked(parents: Array, left: Array, right: Array) -> int:
    """Move the pairs that are not yet in one group to the front, and return how many they are."""
    kept = 0
    for pair in range(left.size):
        one, other = left[pair], right[pair]
        left[kept], right[kept] = one, other
        kept += _root(parents, one) != _root(parents, other)
    return kept
