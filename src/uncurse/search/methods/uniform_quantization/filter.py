"""The Manhattan and Chebyshev filter: every coordinate is clipped to a box and rounded to one of 256 levels.

Clipping brings no two items further apart, and each item's rounding error e is measured, so
distance ≥ step · (distance between the codes − e(query) − e(item)).
"""

from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from uncurse._native import Array
from uncurse._native.cpu import BYTE_DOT, add_byte_distances
from uncurse._native.jit import bound, kernel
from uncurse._native.simd import (
    F32,
    I8,
    I32,
    I64,
    Code,
    Memory,
    Value,
    Variable,
    aligned,
    at_most,
    emitted,
    lowest_bit,
)
from uncurse._native.threads import Team
from uncurse.search.engine.block_scan import Screen, capacity, sweep_blocks
from uncurse.search.engine.job import Job
from uncurse.search.engine.lone import Candidates, Lone, Refiner, Step, streaming_step
from uncurse.search.engine.shortlist import SPARE, Shortlist, enlist
from uncurse.search.engine.units import Units, to_bound, to_scaled_radius
from uncurse.search.planning.machine import MACHINE, Machine
from uncurse.spaces.dense.minkowski import ChebyshevVectors
from uncurse.spaces.dense.rows import STORED_TYPES, Rows, row_sum, spaced_sample
from uncurse.spaces.dense.vectors import Vectors

_LANES = BYTE_DOT.lanes // 2  # items in a register, at eight coordinates each
BLOCK = _LANES * BYTE_DOT.registers
_QUERIES = 4  # in a tile
MAX_WIDTH = 1 << 20
_LARGEST_LONE = 1 << 23  # bytes; among more, a lone query gains from threads
_SAMPLE = 512
_within = at_most(BLOCK)


def sweep_cost(items: int, width: int, machine: Machine) -> float:
    return items * (machine.swept_item + machine.grid_byte * width)


class Codes(NamedTuple):
    words: Array  # int64, eight coordinates each: (rows, words) or, for the items, (blocks, words, BLOCK)
    errors: Array  # float32, in steps; infinitely negative for padding, which so never hits


class UniformQuantization:
    method = "codes"

    def __init__(self, space: Vectors, corner: Array, scale: float, codes: Codes) -> None:
        assert space.geometry is not None
        self._space, self._by_largest = space, isinstance(space, ChebyshevVectors)
        self.corner, self.scale, self.codes = corner, scale, codes
        self._units = Units.of(space.geometry, scale)

    @classmethod
    def build(cls, space: Vectors, team: Team) -> Self:
        blocks, words = -(-len(space) // BLOCK), -(-space.width // 8)
        items = Codes(aligned((blocks, words, BLOCK), np.int64), np.empty(blocks * BLOCK, np.float32))
        built = cls(space, *_choose_box(space.items), items)

        def fill(part: slice) -> None:
            rows = slice(part.start * BLOCK, part.stop * BLOCK)
            codes = built._encode(space.take(space.items, rows), BLOCK)
            items.words[part] = codes.words.reshape(-1, BLOCK, words).transpose(0, 2, 1)
            items.errors[rows] = codes.errors

        at_once = max((1 << 19) // (BLOCK * (8 * words + 32)), 1)
        team.run(fill, team.split(blocks, most=at_once, least=at_once))
        return built

    @property
    def nbytes(self) -> int:
        return self.corner.nbytes + self.codes.words.nbytes + self.codes.errors.nbytes

    def describe(self) -> str:
        return f"8-bit codes of all {self._space.width:,} coordinates, on one grid"

    def _encode(self, rows: Rows, multiple: int) -> Codes:
        padded = -(-len(rows.bytes) // multiple) * multiple
        codes = Codes(
            np.zeros((padded, self.codes.words.shape[1]), np.int64), np.full(padded, -np.inf, np.float32)
        )
        _round_rows(rows, self.corner, self.scale, self._by_largest, codes)
        return codes

    def search(self, job: Job) -> None:
        def screen_of(job: Job, queries: slice) -> Screen:
            codes = self._encode(job.space.take(job.queries, queries), _QUERIES)
            return partial(_screen, *self._screen_arguments(codes, job.collector.thresholds))

        sweep_blocks(job, BLOCK, sweep_cost(BLOCK, self._space.width, MACHINE), screen_of)

    join = search

    def _screen_arguments(self, codes: Codes, thresholds: Array) -> tuple[Any, ...]:
        scratch = np.zeros(len(codes.errors), np.float32), np.empty((_QUERIES, BLOCK), np.float32)
        return codes, thresholds, self._units, self.codes, self._by_largest, *scratch

    def lone_step(self, lone: Lone) -> Step | None:
        if self.nbytes > _LARGEST_LONE:
            return None
        codes, candidates = self._encode(lone.query, _QUERIES), Candidates.of(lone, capacity(lone.k))
        encode = bound(_round_rows, lone.query, self.corner, self.scale, self._by_largest, codes)
        screen = bound(
            _screen,
            *self._screen_arguments(codes, lone.answer.thresholds),
            candidates.shortlist,
            later=(0, 0),
        )
        scan = streaming_step(lone, Refiner.of(self._space, lone), candidates, len(self._space), screen)

        def step(allowed: Array) -> bool:
            encode()
            return scan(allowed)

        return step


def _choose_box(items: Rows) -> tuple[Array, float]:
    """Choose the box's lowest corner, and the number of levels in a unit of length."""
    dtype, size = STORED_TYPES[items.kind], len(items.bytes)
    width = items.bytes.shape[1] // dtype.itemsize
    if dtype.itemsize == 1:  # bytes are their own codes
        return np.full(width, float(np.iinfo(dtype).min)), 1.0
    count = min(size, _SAMPLE, max((1 << 19) // width, 32))
    sample = np.sort(spaced_sample(items, count).T.copy(), axis=1)
    low, high = sample[:, count // 100], sample[:, count - 1 - count // 100]  # outliers are left outside
    side = float(1.25 * (high - low).max() or (sample[:, -1] - sample[:, 0]).max() or 1)
    side = max(side, 1e-300)
    return (low + high - side) / 2, 255 / side


@emitted("float64")
def _round_row(code: Code, rows: Any, row: Value, corner: Memory, scale: Value, out: Memory) -> Value:
    def write_and_miss(values: Value, column: Value) -> Value:
        exact = ((values - corner.load(column, values.lanes)) * scale).max(0).min(255)
        nearest, level = exact.rounded()
        out.view(I8).store(column, level.to(I8))
        return (exact - nearest).abs()

    return row_sum(code, rows, row, corner.shape[0], write_and_miss)


@kernel
def _round_rows(rows: Rows, corner: Array, scale: float, by_largest: bool, codes: Codes) -> None:
    for row in range(len(rows.bytes)):
        missed = _round_row(rows, row, corner, scale, codes.words[row])
        error = min(missed, 0.5) if by_largest else missed
        codes.errors[row] = 1.001 * error + 1e-12 * corner.size  # for the rounding of `exact`, and of float32


def _keep_largest(largest: Value, items: Value, query: Value) -> Value:
    return largest.view(I8).unsigned_max(items.view(I8).unsigned_distance(query.view(I8))).view(I64)


def _largest_byte(words: Value) -> Value:
    for bits in (32, 16, 8):
        words = words.view(I8).unsigned_max(words.shift_right(bits).view(I8)).view(I64)
    return words & 0xFF


@emitted("int64")
def _compare(
    code: Code,
    queries: Any,
    first: Value,
    items: Any,
    block: Value,
    by_largest: Value,
    limits: Memory,
    out: Memory,
) -> Value:
    """Write a tile's distances between codes, less the items' errors. Gives the mask of slots that hit."""
    strips, slots = range(0, BLOCK, _LANES), [first + slot for slot in range(_QUERIES)]
    totals = [[Variable(code.constant(0, I64, _LANES)) for _ in strips] for _ in slots]
    for largest, add in ((False, add_byte_distances), (True, _keep_largest)):
        with code.when(by_largest.compare("==", largest)):
            for word in code.range(0, items.words.shape[1]):
                items.words[block + 1][word].prefetch((first / _QUERIES & len(strips) - 1) * _LANES)
                loaded = [items.words[block][word].load(strip, _LANES) for strip in strips]
                for slot, row in zip(slots, totals, strict=True):
                    query = queries.words[slot].load(word).splat(_LANES)
                    for total, strip in zip(row, loaded, strict=True):
                        total.value = add(total.value, strip, query)
            for total in (total for row in totals for total in row if largest):
                total.value = _largest_byte(total.value)

    hits, errors = code.constant(0, I64), items.errors.load(block * BLOCK, BLOCK)
    for place, (slot, row) in enumerate(zip(slots, totals, strict=True)):
        bounds = Value.join([total.value for total in row]).to(I32).to(F32) - errors
        out[place].store(0, bounds)
        hits |= bounds.compare("<=", limits.load(slot)).mask().compare("!=", 0).to(I64, signed=False) << place
    return hits


@kernel
def _screen(
    queries: Codes,
    thresholds: Array,
    units: Units,
    items: Codes,
    by_largest: bool,
    limits: Array,
    bounds: Array,
    shortlist: Shortlist,
    item: int,
    stop: int,
) -> tuple[int, int]:
    for slot in range(limits.size):
        scaled_radius = (
            to_scaled_radius(thresholds[shortlist.rows[slot]], units) if slot < shortlist.rows.size else 0.0
        )
        limits[slot] = min(scaled_radius, 2.0**40) + queries.errors[slot]
    stop = min(stop, item + BLOCK * (1 + 2**28 // (BLOCK * queries.words.size)))  # a chance to stop
    waiting, longest = 0, 0
    while item < stop and longest + BLOCK + SPARE <= shortlist.ids.shape[1]:
        for first in range(0, limits.size, _QUERIES):
            hits = _compare(queries, first, items, item // BLOCK, by_largest, limits, bounds)
            while hits:
                place = lowest_bit(hits)
                hits &= hits - 1
                slot, mask = first + place, _within(bounds[place], 0, limits[first + place])
                while mask:
                    lane = lowest_bit(mask)
                    mask &= mask - 1
                    bound = to_bound(bounds[place, lane] - queries.errors[slot], units)
                    waiting, longest = waiting + 1, max(longest, enlist(shortlist, slot, item + lane, bound))
        item += BLOCK
    return item, waiting
