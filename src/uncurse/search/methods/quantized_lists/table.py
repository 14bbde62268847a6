"""The table of codes, which take 8 bits a coordinate, or 16 if they are *fine*.

A point is held as anchor + step·code. Its cell gives the anchor, so tight clusters get fine codes. The step
is its own, so an outlier coarsens no other code. How far that is from the point is measured: its error.
"""

from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.cpu import BYTE_DOT
from uncurse._native.jit import kernel
from uncurse._native.simd import I8, I32, Code, Memory, Value, aligned, emitted
from uncurse.search.engine.quantization import encode
from uncurse.search.engine.saved_state import block_starts
from uncurse.search.planning.machine import MACHINE

BLOCK = BYTE_DOT.block
MAX_WIDTH = 1 << 20

# The float32 terms that go with each code.
STEP, SQUARE, ERROR = range(3)
TERMS = 3
PADDING_TERMS = (0, np.inf, 0)  # which put a place that has no item at infinity

_ITEM_OFFSET = BYTE_DOT.item_offset
_TERM_BYTES = 6  # the test of an item's terms takes as long as so many bytes of its code


def sweep_cost(items: float, size: int) -> float:
    """Estimate comparing a query's code, of so many bytes, with these items' codes, in a batch."""
    return items * (size + _TERM_BYTES) * MACHINE.tuned_byte


class Table(NamedTuple):
    """Items in cell order, in blocks. The last block of each cell is padded with items at infinity."""

    codes: Array  # int32 (blocks, width / 4, BLOCK): four coordinates of each item together, or two
    terms: Array  # float32 (blocks, TERMS, BLOCK)
    ids: Array  # int32 (blocks, BLOCK)
    starts: Array  # each cell's first block, and the number of blocks
    anchors: Array  # float32 (anchors, padded width)
    cell_anchors: Array  # which one each cell's items are coded around
    is_fine: bool

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self[:-1])


def code_words(width: int, is_fine: bool) -> int:
    """Count the int32 words of one item's code."""
    return -(-width // (2 if is_fine else 4))


def empty_table(cell_sizes: Array, width: int, anchors: Array, cell_anchors: Array, is_fine: bool) -> Table:
    starts = block_starts(cell_sizes, BLOCK)
    blocks = int(starts[-1])
    terms = aligned((blocks, TERMS, BLOCK), np.float32)
    terms[:] = np.array(PADDING_TERMS, np.float32)[:, np.newaxis]
    codes = aligned((blocks, code_words(width, is_fine), BLOCK), np.int32)
    codes[starts[1:] - 1] = 0  # padding is saved too, and must not hold what was in that memory before
    return Table(codes, terms, np.zeros((blocks, BLOCK), np.int32), starts, anchors, cell_anchors, is_fine)


@emitted()
def _store_item(
    code: Code,
    table: Any,
    block: Value,
    lane: Value,
    point: Memory,
    anchor: Memory,
    error: Value,
    scratch: Memory,
) -> None:
    terms = encode(code, point, anchor, error, 127, table.is_fine, scratch)
    for term in range(TERMS):
        table.terms[block][term].store(lane, terms[term])
    offset = code.constant(0, I8).where(table.is_fine, _ITEM_OFFSET)
    for group in code.range(0, table.codes.shape[1]):
        table.codes[block][group].store(lane, (scratch.view(I8).load(group * 4, 4) + offset).view(I32))


@kernel
def store_items(
    table: Table, position: int, ids: Array, points: Array, errors: Array, anchor: Array, scratch: Array
) -> None:
    """Encode points into consecutive places of the table; `scratch` holds two bytes for each coordinate."""
    for row in range(ids.size):
        block, lane = (position + row) // BLOCK, (position + row) % BLOCK
        table.ids[block, lane] = ids[row]
        _store_item(table, block, lane, points[row], anchor, errors[row], scratch)
