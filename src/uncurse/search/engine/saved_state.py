"""What each method's `state` module uses to check its saved state, and to fit it to this CPU.

Kernels check no bounds, so restoring must refuse all that could lead one astray. It need not prove that the
bounds are true: checksums guard against accidents. Every check raises ValueError.
"""

import math
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.simd import aligned

State = Mapping[str, Any]  # arrays and plain values, by name


def require(is_sound: Any, name: str) -> None:
    if not np.all(is_sound):
        raise ValueError(f"the saved filter has unsound {name}")


def of_kind[Kind](space: object, *kinds: type[Kind]) -> Kind:
    """Return the space, which must be of a kind that the method serves."""
    if not isinstance(space, kinds):
        raise ValueError("the saved filter is for another kind of data")
    return space


def array(state: State, name: str, dtype: type, *shape: int | None) -> Array:
    """Return an array as kernels take it, without a copy. A length of None may be any."""
    value = state[name]
    require(isinstance(value, np.ndarray) and value.dtype == dtype and value.ndim == len(shape), name)
    require([expected in (None, length) for expected, length in zip(shape, value.shape, strict=True)], name)
    require(value.flags.c_contiguous and value.flags.aligned, name)
    return np.asarray(value)


def indices(state: State, name: str, dtype: type, *shape: int | None, stop: int, start: int = 0) -> Array:
    """Return an array whose values all lie in `range(start, stop)`."""
    value = array(state, name, dtype, *shape)
    require(not value.size or (start <= value.min() and value.max() < stop), name)
    return value


def finite(state: State, name: str, dtype: type, *shape: int | None) -> Array:
    require(np.isfinite(value := array(state, name, dtype, *shape)), name)
    return value


def number(state: State, name: str, least: float = 0, most: float = math.inf) -> float:
    require(isinstance(value := state[name], int | float) and least <= value <= most, name)
    return float(value)


def scale(state: State) -> float:
    """Return the factor from a space's lengths to a filter's, which is positive and finite."""
    return number(state, "scale", math.ulp(0), sys.float_info.max)


def require_each_once(ids: Array, items: int) -> None:
    """Require that ids, which are in range, name every item once. Threads may each take some as queries."""
    is_named = np.zeros(items, bool)
    is_named[ids] = True
    require(ids.size == items and is_named.all(), "ids")


def block_starts(sizes: Array, block: int) -> Array:
    """Return the first block of each run of items, and then the number of blocks. Runs share no block."""
    return np.concatenate([[0], np.cumsum(-(-sizes // block))]).astype(np.int64)


def is_filled(sizes: Array, block: int) -> Array:
    """Tell, for each lane of each block, whether it holds an item and not padding."""
    starts, is_partial = block_starts(sizes, block), sizes % block > 0
    filled = np.ones((starts[-1], block), bool)
    filled[starts[1:][is_partial] - 1] = np.arange(block) < (sizes[is_partial] % block)[:, np.newaxis]
    return filled


def reblocked(blocks: Array, sizes: Array, block: int, padding: Any = 0) -> Array:
    """Lay runs of items out in blocks of another size. The axes are blocks, each item's values, and lanes."""
    if blocks.shape[2] == block:
        return blocks
    filled = is_filled(sizes, block)
    out = aligned((len(filled), blocks.shape[1], block), blocks.dtype)
    by_lane = out.transpose(0, 2, 1)
    by_lane[~filled] = padding
    by_lane[filled] = blocks.transpose(0, 2, 1)[is_filled(sizes, blocks.shape[2])]
    return out


def saved_block(blocks: Any) -> int:
    """Return the size of the blocks that an array was saved in, which is its last axis."""
    require(isinstance(blocks, np.ndarray) and blocks.ndim > 1 and 1 <= blocks.shape[-1] <= 1024, "blocks")
    return int(blocks.shape[-1])
