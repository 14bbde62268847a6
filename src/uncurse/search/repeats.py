"""Finds items that are repeated many times. Every pair of them ties, so no filter can discard one.

Ties go to the lower id. So of equal items only the first k + 1 are ever among anyone's k nearest others, and
each later one has just the neighbours of the last of those.
"""

from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse.spaces.base import Space

_FEWEST_ITEMS, _FEWEST_COPIES = 4096, 128
_ONE_IN = 64  # is sampled


def stand_ins(space: Space[Any], k: int) -> Array | None:
    """For each item, itself, or the earlier equal one whose neighbours it has. None if few have one."""
    if len(space) < _FEWEST_ITEMS:
        return None
    sample = (
        np.random.default_rng(0).choice(len(space), len(space) // _ONE_IN, replace=False).astype(np.int32)
    )
    if (forms := space.forms(sample)) is None:
        return None
    _, firsts, counts = np.unique(_as_keys(forms), return_index=True, return_counts=True)
    if not len(common := sample[firsts[counts > (_FEWEST_COPIES + k) // _ONE_IN + 1]]):
        return None

    # Equal items are equally far from any one, which narrows them down without a copy of all.
    everyone = np.arange(len(space), dtype=np.int32)
    reach = space.measure(space.items, np.full(len(space), sample[0]), everyone)
    suspects = everyone[np.isin(reach, reach[common])]
    keys = _as_keys(space.forms(suspects))
    order = keys.argsort(kind="stable")
    ranks = np.arange(len(order)) - np.searchsorted(keys[order], keys[order])
    everyone[suspects[order]] = suspects[order[np.arange(len(order)) - np.maximum(ranks - k, 0)]]
    return everyone if ranks.max() > k else None


def _as_keys(forms: Any) -> Array:
    return np.ascontiguousarray(forms).view(f"V{forms.shape[1] * forms.itemsize}")[:, 0]
