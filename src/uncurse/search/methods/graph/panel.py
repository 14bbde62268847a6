"""Compares many queries with a list of nodes: a block of queries fills the lanes, and rows stream past."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.cpu import BYTE_DOT
from uncurse._native.jit import helper
from uncurse._native.simd import F32, I32, Code, Memory, Value, Variable, aligned
from uncurse.search.methods.graph.codes import BIAS, SQUARE, STEP, TERM_BYTES, TERMS, Query, row_terms

BLOCK, LANES, TILE = BYTE_DOT.block, BYTE_DOT.lanes, BYTE_DOT.queries
_STRIPS = range(0, BLOCK, LANES)


class Panels(NamedTuple):
    codes: Array  # int32 (blocks, words, BLOCK)
    terms: Array  # float32 (blocks, TERMS, BLOCK)
    query: Query  # the one that is being placed

    @classmethod
    def empty(cls, queries: int, size: int) -> "Panels":
        blocks = -(-queries // BLOCK)
        codes = aligned((blocks, size // 4, BLOCK), np.int32)
        terms = np.zeros((blocks, TERMS, BLOCK), np.float32)
        return cls(codes, terms, Query.empty(size))


@helper
def place_query(panels: Panels, slot: int) -> None:
    codes, terms, lane = panels.codes[slot // BLOCK], panels.terms[slot // BLOCK], np.uint64(slot % BLOCK)
    for word in range(panels.query.code.size):
        codes[word, lane] = panels.query.code[word]
    for term in range(TERMS):
        terms[term, lane] = panels.query.terms[term]


def tile_of(nodes: Memory, first: Value) -> list[Value]:
    """Load a tile of nodes. Past the end of the list, the last is repeated."""
    return [nodes.load((first + place).min(nodes.shape[0] - 1)) for place in range(TILE)]


def tile_estimates(
    code: Code, panels: Any, block: Value, rows: Memory, tile: list[Value]
) -> Iterator[tuple[int, list[Value]]]:
    """Yield each strip of a block's queries, and its squared distances to each node of the tile."""
    codes, terms = panels.codes[block], panels.terms[block]
    biases = [terms[BIAS].view(I32).load(strip, LANES) for strip in _STRIPS]
    sums = [[Variable(bias) for bias in biases] for _ in tile]
    for word in code.range(0, codes.shape[0] - TERM_BYTES // 4):
        strips = [codes[word].load(strip, LANES) for strip in _STRIPS]
        for node, totals in zip(tile, sums, strict=True):
            levels = rows[node].view(I32).load(word).splat(LANES)
            for total, strip in zip(totals, strips, strict=True):
                total.value = BYTE_DOT.add(total.value, levels, strip)
    own = [row_terms(rows, node) for node in tile]
    for number, start in enumerate(_STRIPS):
        steps, squares = (terms[term].load(start, LANES) for term in (STEP, SQUARE))
        products = (totals[number].value.to(F32) * steps for totals in sums)
        yield (
            start,
            [
                each.fma(row.lane(STEP), squares + row.lane(SQUARE))
                for each, row in zip(products, own, strict=True)
            ],
        )
