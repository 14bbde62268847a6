"""The inner loop: a few queries against one block of items, all in registers.

With q and x the decoded points, e their errors and r the query's scaled radius, an item is a hit unless

    |q|² + |x|² − 2·step(q)·step(x)·(code(q)·code(x))  >  (r + e(q) + e(x))².

No distance matrix is written: only queries with a hit leave a record.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.cpu import BYTE_DOT, add_word_products
from uncurse._native.simd import F32, I32, I64, Code, Memory, Value, Variable, aligned, emitted
from uncurse.search.engine.quantization import encode
from uncurse.search.methods.quantized_lists.table import BLOCK, ERROR, SQUARE, STEP, TERMS

QUERIES = BYTE_DOT.queries
_LANES, _STRIPS = BYTE_DOT.lanes, range(0, BLOCK, BYTE_DOT.lanes)
RADIUS, _BIAS = TERMS, TERMS + 1


class Scratch(NamedTuple):
    """One thread's scratch holds its queries' codes, those that visit the current cell, and their hits."""

    codes: Array  # int32 (slots + 1, padded width / 4, or / 2); the last slot never hits
    terms: Array  # float32 (slots + 1, TERMS + 2)
    anchors: Array  # what each slot is coded around at present, plus 1
    active_slots: Array  # the slots that visit the current cell
    item_radii: Array  # float32 (BLOCK,); 0 unless the sweep is two-sided
    hits: Array  # int64 (records, 2): a slot, and the mask of its hits in the current block
    partials: Array  # float32 (records, BLOCK): for each record in `hits`, squared distances less |q|²


def empty_scratch(queries: int, padded_width: int, is_fine: bool) -> Scratch:
    records = queries + QUERIES
    terms = np.zeros((queries + 1, TERMS + 2), np.float32)
    terms[queries, SQUARE] = np.inf
    return Scratch(
        np.empty((queries + 1, padded_width // (2 if is_fine else 4)), np.int32),
        terms,
        np.zeros(queries, np.int64),
        np.empty(records, np.int64),
        np.empty(BLOCK, np.float32),
        np.empty((records, 2), np.int64),
        np.empty((records, BLOCK), np.float32)
        if queries < QUERIES
        else aligned((records, BLOCK), np.float32),
    )


@emitted()
def encode_query(
    code: Code, scratch: Any, slot: Value, point: Memory, anchor: Memory, error: Value, is_fine: Value
) -> None:
    step, square, error, total = encode(
        code, point, anchor, error, BYTE_DOT.query_levels, is_fine, scratch.codes[slot]
    )
    terms = scratch.terms[slot]
    terms.store(STEP, step * -2)
    terms.store(SQUARE, square)
    terms.store(ERROR, error)
    terms.view(I32).store(_BIAS, (total * -BYTE_DOT.item_offset).where(~is_fine, 0))


def _dots(code: Code, items: Memory, is_fine: Value, scratch: Any, slots: list[Value]) -> list[list[Value]]:
    """Multiply each slot's code by a block's, in one register for each strip of items."""
    biases = [scratch.terms[slot].view(I32).load(_BIAS).splat(_LANES) for slot in slots]
    sums = [[Variable(bias) for _ in _STRIPS] for bias in biases]
    for add, is_used in ((BYTE_DOT.add, ~is_fine), (add_word_products, is_fine)):
        for group in code.range(0, items.shape[0].where(is_used, 0)):
            strips = [items[group].load(strip, _LANES) for strip in _STRIPS]
            for slot, row in zip(slots, sums, strict=True):
                query = scratch.codes[slot].load(group).splat(_LANES)
                for total, strip in zip(row, strips, strict=True):
                    total.value = add(total.value, strip, query)
    return [[total.value for total in row] for row in sums]


def _strips(values: Memory) -> list[Value]:
    return [values.load(strip, _LANES) for strip in _STRIPS]


def _partials(items: Memory, query: Memory, dots: list[Value]) -> list[Value]:
    """Squared distances between codes, less |q|²."""
    strips = zip(dots, _strips(items[STEP]), _strips(items[SQUARE]), strict=True)
    return [(dot.to(F32) * step).fma(query.load(STEP), square) for dot, step, square in strips]


def _may_hit(items: Memory, queries: list[Memory], partials: list[list[Value]]) -> Value:
    """Test each lane's smallest distance and largest error: a third of the work, and mostly false."""
    errors, room = reduce(Value.max, _strips(items[ERROR])), []
    for query, row in zip(queries, partials, strict=True):
        limit = errors + query.load(RADIUS)
        room.append(limit.fma(limit, -reduce(Value.min, row)) - query.load(SQUARE))
    return reduce(Value.max, room).compare(">=", 0).mask().compare("!=", 0)


def _record(items: Memory, scratch: Any, slot: Value, partials: list[Value], place: Value) -> Value:
    """Always write a record, and give 1 if it is to stay: a branch here would often be mispredicted."""
    query, hits = scratch.terms[slot], []
    strips = zip(_STRIPS, partials, _strips(items[ERROR]), _strips(scratch.item_radii), strict=True)
    for strip, partial, error, item_radius in strips:
        limit = (item_radius + query.load(ERROR)).max(query.load(RADIUS)) + error
        hits.append(partial.compare("<=", limit.fma(limit, -query.load(SQUARE))))
        scratch.partials[place].store(strip, partial)
    mask = Value.join(hits).mask()
    scratch.hits[place].store(0, slot)
    scratch.hits[place].store(1, mask)
    return mask.compare("!=", 0).to(I64, signed=False)


@emitted()
def prefetch_share(code: Code, table: Any, block: Value, share: Value, shares: Value) -> None:
    """Start loading a part of a block. Spread over the previous block's tiles, this hides the memory."""
    codes, terms = table.codes[block], table.terms[block]
    size = codes.shape[0] * BLOCK
    for offset in code.range(share * 16, size, shares * 16):
        codes.prefetch(offset)
    for offset in code.range(share * 16, code.index(TERMS * BLOCK), shares * 16):
        terms.prefetch(offset)


def _tile(count: int) -> Callable[..., Any]:
    def compare(
        code: Code, table: Any, block: Value, scratch: Any, first: Value, two_sided: Value, records: Value
    ) -> Value:
        slots = [scratch.active_slots.load(first + place) for place in range(count)]
        items, queries = table.terms[block], [scratch.terms[slot] for slot in slots]
        dots = _dots(code, table.codes[block], table.is_fine, scratch, slots)
        partials = [_partials(items, query, row) for query, row in zip(queries, dots, strict=True)]
        written = Variable(records)
        with code.when(_may_hit(items, queries, partials) | two_sided):
            for slot, row in zip(slots, partials, strict=True):
                written.value += _record(items, scratch, slot, row, written.value)
        return written.value

    return emitted("int64")(compare)


# Each takes (table, block, scratch, first active slot, two-sided, records so far) and gives the records now.
compare_tile, compare_one = _tile(QUERIES), _tile(1)
