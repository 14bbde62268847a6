"""Rows of 8-bit codes, each in whole cache lines, and the squared distances that they estimate.

A row ends with two float32 terms, its step and its square.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.cpu import BYTE_DOT
from uncurse._native.jit import kernel
from uncurse._native.simd import F32, I1, I8, I16, I32, I64, Code, Memory, Value, Variable, aligned, emitted
from uncurse.search.engine.quantization import encode

LINE = 64  # bytes
TERM_BYTES = 8
TOGETHER = 4  # rows that are estimated at once, so a list of nodes needs so many spare places
STEP, SQUARE, BIAS, ERROR, TERMS = range(5)
_WORDS = BYTE_DOT.lanes
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Query(NamedTuple):
    code: Array  # int32, four signed bytes each, with zeros where a row has its terms
    terms: Array  # float32: −2 · step, the square, as an int32 what undoes the rows' offset, and the error

    @classmethod
    def empty(cls, size: int) -> "Query":
        return cls(aligned((size // 4,), np.int32), np.zeros(TERMS, np.float32))


def _set_terms(query: Any, step: Value, square: Value, total: Value) -> None:
    query.terms.store(STEP, step * -2)
    query.terms.store(SQUARE, square)
    query.terms.view(I32).store(BIAS, total * -BYTE_DOT.item_offset)


def row_terms(rows: Memory, node: Value) -> Value:
    """Load a row's step and square, as two lanes."""
    return rows[node].view(F32).load(rows.shape[1] / 4 - 2, 2)


@emitted()
def encode_query(code: Code, query: Any, point: Memory, origin: Memory, error: Value) -> None:
    levels, is_fine = BYTE_DOT.query_levels, code.constant(0, I1)
    step, square, error, total = encode(code, point, origin, error, levels, is_fine, query.code)
    _set_terms(query, step, square, total)
    query.terms.store(ERROR, error)


@emitted()
def project(code: Code, framed: Any, axes: Memory, point: Memory) -> None:
    """Multiply a query, as a code of all its coordinates, by axes of 8 bits."""
    strips = range(0, LINE, _WORDS)
    for first in code.range(0, point.shape[0], LINE):
        bias, nothing = framed.terms.view(I32).load(BIAS).splat(_WORDS), code.constant(0, I32, _WORDS)
        sums = [[Variable(start) for _ in strips] for start in (bias, nothing)[: _WORDS // 8 or 1]]
        for word in code.range(0, axes.shape[0], len(sums)):
            for place, totals in enumerate(sums):
                levels = framed.code.load(word + place).splat(_WORDS)
                for strip, total in zip(strips, totals, strict=True):
                    total.value = BYTE_DOT.add(
                        total.value, axes[word + place].load(first + strip, _WORDS), levels
                    )
        for strip, *totals in zip(strips, *sums, strict=True):
            dots = functools.reduce(Value.__add__, [total.value for total in totals])
            point.store(first + strip, dots.to(F32) * (framed.terms.load(STEP) * -0.5))


@emitted("float32")
def _encode_row(code: Code, row: Memory, point: Memory, origin: Memory, error: Value) -> Value:
    step, square, error, _ = encode(code, point, origin, error, 127, code.constant(0, I1), row)
    for column in code.range(0, row.shape[0], LINE):
        row.store(column, row.load(column, LINE) + BYTE_DOT.item_offset)
    row.view(F32).store(row.shape[0] / 4 - 2, step)
    row.view(F32).store(row.shape[0] / 4 - 1, square)
    return error


@kernel
def encode_rows(points: Array, origin: Array, errors: Array, rows: Array, hashes: Array) -> None:
    """Round each point, whose last coordinates are 0, into a row. Its error grows by the rounding."""
    for row in range(len(rows)):
        errors[row], mixed = _encode_row(rows[row], points[row], origin, errors[row]), np.uint64(0)
        for word in range(rows.shape[1] // 8):
            mixed = (mixed ^ (mixed >> np.uint64(29)) ^ _word(rows[row], word)) * _MIXER
        hashes[row] = mixed


@emitted("uint64")
def _word(code: Code, row: Memory, place: Value) -> Value:
    return row.view(I64).load(place)


@emitted()
def take_as_query(code: Code, query: Any, rows: Memory, node: Value) -> None:
    """Turn a row into a query. Where the CPU's products could saturate, its code is halved."""
    size, is_halved = rows.shape[1], BYTE_DOT.query_levels < 127
    totals, places = Variable(code.constant(0, I32, 16)), code.lane_numbers(LINE).to(I8)
    for column in code.range(0, size, LINE):
        levels = rows[node].load(column, LINE) - BYTE_DOT.item_offset
        if is_halved:  # towards the even level, so that the code neither grows nor drifts
            levels = (levels >> 1) + (levels & (levels >> 1) & 1)
        levels = levels.where(places.compare("<", (size - TERM_BYTES - column).min(LINE).to(I8)), 0)
        query.code.view(I8).store(column, levels)
        wide = levels.view(I16)
        pairs = (((wide << 8) >> 8) + (wide >> 8)).view(I32)
        totals.value += ((pairs << 16) >> 16) + (pairs >> 16)
    terms = row_terms(rows, node)
    _set_terms(query, terms.lane(STEP) * (1 + is_halved), terms.lane(SQUARE), totals.value.reduce())


@emitted()
def estimate(code: Code, query: Any, rows: Memory, nodes: Memory, count: Value, out: Memory) -> None:
    """Estimate the squared distances to the first `count` nodes. Spare places must hold nodes too."""
    for first in code.range(0, count, TOGETHER):
        some = [nodes.load(first + place) for place in range(TOGETHER)]
        sums = [Variable(code.constant(0, I32, _WORDS)) for _ in some]
        for word in code.range(0, query.code.shape[0], _WORDS):
            levels = query.code.load(word, _WORDS)
            for node, total in zip(some, sums, strict=True):
                total.value = BYTE_DOT.add(total.value, rows[node].view(I32).load(word, _WORDS), levels)
        dots = Value.sums([total.value for total in sums]) + query.terms.view(I32).load(BIAS)
        terms = Value.join([row_terms(rows, node) for node in some])
        squares = terms.every(2, SQUARE) + query.terms.load(SQUARE)
        out.store(first, (dots.to(F32) * terms.every(2, STEP)).fma(query.terms.load(STEP), squares).max(0))


@emitted()
def prefetch_rows(code: Code, rows: Memory, nodes: Memory, count: Value) -> None:
    for place in code.range(0, count):
        row = rows[nodes.load(place)]
        for column in code.range(0, rows.shape[1], LINE):
            row.prefetch(column)
