"""The saved state of quantised lists. Another kind of CPU re-blocks the codes, and changes their offset."""

from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.cpu import BYTE_DOT
from uncurse._native.simd import aligned
from uncurse._native.threads import Team
from uncurse.search.engine import saved_state as saved
from uncurse.search.engine.projection import Projection, SubspaceProjection, padded
from uncurse.search.methods.quantized_lists.cells import Cells
from uncurse.search.methods.quantized_lists.filter import QuantizedLists
from uncurse.search.methods.quantized_lists.sweeper import Codes
from uncurse.search.methods.quantized_lists.table import BLOCK, PADDING_TERMS, TERMS, Table, code_words
from uncurse.spaces.base import Space
from uncurse.spaces.dense.vectors import EuclideanSpace

VERSION = 1
_SUBSPACE = ("axes", "upward", "kept", "relative_error")


def save(built: QuantizedLists) -> dict[str, Any]:
    projection, table = built.codes.projection, built.codes.table
    return {
        "origin": projection.origin,
        "scale": projection.scale,
        **{name: getattr(projection, name, None) for name in _SUBSPACE},
        **built.codes.cells._asdict(),
        "sizes": built.codes.sizes,
        "codes": table.codes,
        "terms": table.terms,
        "ids": table.ids,
        "anchors": table.anchors,
        "cell_anchors": table.cell_anchors,
        "is_fine": bool(table.is_fine),
        "item_offset": BYTE_DOT.item_offset,
    }


def restore(space: Space[Any], state: saved.State, team: Team) -> QuantizedLists:
    projection = _projection(saved.of_kind(space, EuclideanSpace), state)
    sizes = saved.indices(state, "sizes", np.int64, None, stop=len(space) + 1)
    saved.require(sizes.sum() == len(space), "sizes")
    cells = _cells(state, len(sizes), padded(projection.width))
    return QuantizedLists(Codes(projection, cells, _table(state, sizes, projection.width), sizes))


def _projection(space: EuclideanSpace, state: saved.State) -> Projection:
    origin, scale = saved.finite(state, "origin", np.float64, space.width), saved.scale(state)
    if state["axes"] is None:
        return Projection(space, origin, scale)
    kept = int(saved.number(state, "kept", 1, space.width + 1))
    axes = saved.finite(state, "axes", np.float32, space.width, padded(kept))
    upward = saved.finite(state, "upward", np.float32, padded(kept) if len(state["upward"]) else 0)
    error = saved.number(state, "relative_error", 0, 1)
    return SubspaceProjection(space, origin, scale, axes, upward, kept, error)


def _cells(state: saved.State, count: int, width: int) -> Cells:
    """Restore the cells. Their values only decide which are visited, so none can mislead a kernel."""
    return Cells(
        centres=saved.array(state, "centres", np.float32, count, width),
        weights=saved.array(state, "weights", np.float32, width, count),
        stages=saved.array(state, "stages", np.uint8, count, count),
        **{name: saved.array(state, name, np.float32, count, count) for name in ("margins", "slopes")},
        **{
            name: saved.array(state, name, np.float32, count)
            for name in ("squares", "lengths", "radii", "max_errors")
        },
    )


def _table(state: saved.State, sizes: Array, width: int) -> Table:
    block, is_fine, items = saved.saved_block(state["ids"]), state["is_fine"], int(sizes.sum())
    saved.require(isinstance(is_fine, bool) and state["item_offset"] in (0, 128), "codes")
    blocks = int(saved.block_starts(sizes, block)[-1])
    codes = saved.array(state, "codes", np.int32, blocks, code_words(width, is_fine), block)
    terms = saved.array(state, "terms", np.float32, blocks, TERMS, block)
    ids = saved.indices(state, "ids", np.int32, blocks, block, stop=items)
    filled = saved.is_filled(sizes, block)
    saved.require_each_once(ids[filled], items)
    # An infinitely negative square would be a hit even for the query that pads a tile, which has no slot.
    saved.require(terms.min() >= 0, "terms")
    padded_blocks, lanes = np.divmod(np.flatnonzero(~filled), block)
    saved.require(terms[padded_blocks, :, lanes] == PADDING_TERMS, "terms")
    anchors = saved.array(state, "anchors", np.float32, None, padded(width))
    cell_anchors = saved.indices(state, "cell_anchors", np.int64, len(sizes), stop=len(anchors))

    codes = saved.reblocked(codes, sizes, BLOCK)
    if not is_fine and state["item_offset"] != BYTE_DOT.item_offset:  # adding 128 flips a byte's top bit
        flipped = aligned(codes.shape, np.int32)
        np.bitwise_xor(codes.view(np.uint8), 128, out=flipped.view(np.uint8))
        codes = flipped
    terms = saved.reblocked(terms, sizes, BLOCK, PADDING_TERMS)
    ids = saved.reblocked(ids[:, np.newaxis], sizes, BLOCK).reshape(-1, BLOCK)
    return Table(codes, terms, ids, saved.block_starts(sizes, BLOCK), anchors, cell_anchors, is_fine)
