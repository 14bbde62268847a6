"""The items by length, in blocks. A lane is 16, 32 or 64 bits: as narrow as its items allow.

A symbol has a code of up to six bits, and a *plane* holds one of those bits for every place of every item.
Beyond 64 symbols the rarer ones share codes, which can only shorten a distance.
"""

from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.cpu import WORKING_BYTES
from uncurse._native.jit import kernel
from uncurse._native.simd import I64, Code, IntType, Memory, Value, Variable, aligned, emitted
from uncurse._native.threads import Team
from uncurse.spaces.strings.alignment import STRIP
from uncurse.spaces.strings.texts import Texts, read_symbol, symbol_at

MAX_LENGTH = 1 << 15
CODES = 64  # and one more, for a symbol that no item has
LANE_BITS = (16, 32, 64)
OFFSET, BITS, STRIPS, FIRST, COUNT, SHORTEST, LONGEST = range(7)
LENGTHS, LAST_ROWS, PLANES = range(3)  # a block's vectors: the planes of each strip follow
_AHEAD = 12  # items


class Table(NamedTuple):
    vectors: Array  # uint8, (vectors, WORKING_BYTES)
    blocks: Array  # (blocks, 7): its first vector, its lane, …
    ids: Array  # the items in order of length
    codes: Array  # of each symbol; the last is that of any later one
    planes: int


def build_table(texts: Texts, team: Team) -> Table:
    lengths = texts.spans[:, 1]
    ids = np.argsort(lengths.astype(np.uint16), kind="stable").astype(np.int32)
    lengths = lengths[ids]
    edges = [*LANE_BITS[:-1], *range(STRIP, lengths[-1] + 2 * STRIP, STRIP)]
    parts, start = [], 0
    for edge, stop in zip(edges, np.searchsorted(lengths, edges, side="right").tolist(), strict=True):
        bits = min(edge, STRIP)
        firsts = np.arange(start, stop, 8 * WORKING_BYTES // bits)
        ends = np.minimum(firsts + 8 * WORKING_BYTES // bits, stop)
        columns = (0, bits, edge // bits, firsts, ends - firsts, lengths[firsts], lengths[ends - 1])
        parts.append(np.column_stack(np.broadcast_arrays(*columns)))
        start = stop
    blocks, counts = np.concatenate(parts), np.zeros(texts.symbols + 1, np.int64)
    _count_symbols(texts, counts)
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    codes = np.where(counts, np.where(ranks < CODES, ranks, CODES // 2 + ranks % (CODES // 2)), CODES).astype(
        np.uint8
    )
    planes = max(int(codes[counts > 0].max(initial=0)).bit_length(), 1)
    sizes = PLANES + planes * blocks[:, STRIPS]
    blocks[:, OFFSET] = sizes.cumsum() - sizes
    table = Table(aligned((int(sizes.sum()), WORKING_BYTES), np.uint8), blocks, ids, codes, planes)
    runs = team.share_out(len(blocks), 3 * float(lengths.sum() + 10 * len(lengths)) / len(blocks))
    team.run(lambda run: _fill(texts, run.start, run.stop, table), runs)
    return table


@kernel
def _count_symbols(texts: Texts, counts: Array) -> None:
    for start, length in texts.spans:
        for place in range(length):
            counts[symbol_at(texts, start, place)] += 1


def _write_lane(code: Code, vector: Memory, bits: Value, lane: Value, value: Value) -> None:
    for element in map(IntType, LANE_BITS):
        with code.when(bits.compare("==", element.width)):
            vector.view(element).store(lane, value.to(element))


_store_lane = emitted()(_write_lane)


@emitted()
def _store_strip(
    code: Code, table: Any, vector: Value, bits: Value, lane: Value, texts: Any, start: Value, count: Value
) -> None:
    planes, shifts = Variable(code.constant(0, I64, 8)), code.lane_numbers(8)
    for place in code.range(0, count):
        symbol_code = table.codes.load(read_symbol(texts, start, place)).to(I64, signed=False)
        planes.value |= ((symbol_code.splat(8) >> shifts) & 1) << place
    for plane in code.range(0, table.planes):
        _write_lane(code, table.vectors[vector + plane], bits, lane, planes.value.lane(plane))


@emitted()
def _prefetch(code: Code, texts: Any, ids: Memory, place: Value) -> None:
    """Start loading a later item's symbols, and the span of one after that: lengths shuffle the items."""
    near, far = (ids.load((place + ahead).min(ids.shape[0] - 1)) for ahead in (_AHEAD, 2 * _AHEAD))
    texts.spans[far].prefetch(0)
    start = texts.spans[near].load(0)
    texts.bytes.prefetch(start)
    texts.bytes.prefetch(start + texts.spans[near].load(1).min(STRIP) * texts.step)


@kernel
def _fill(texts: Texts, first: int, stop: int, table: Table) -> None:
    for block in table.blocks[first:stop]:
        offset, bits = block[OFFSET], block[BITS]
        for lane in range(8 * WORKING_BYTES // bits):  # spare lanes repeat the last item
            _prefetch(texts, table.ids, block[FIRST] + lane)
            start, length = texts.spans[table.ids[block[FIRST] + min(lane, block[COUNT] - 1)]]
            in_last = length - (block[STRIPS] - 1) * STRIP
            _store_lane(table.vectors[offset + LENGTHS], bits, lane, length)
            _store_lane(table.vectors[offset + LAST_ROWS], bits, lane, ~(-2 << in_last - 1) if in_last else 0)
            for strip in range(block[STRIPS]):
                vector, count = offset + PLANES + strip * table.planes, min(length - strip * STRIP, STRIP)
                _store_strip(table, vector, bits, lane, texts, start + strip * STRIP * texts.step, count)
