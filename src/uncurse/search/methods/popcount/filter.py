"""The filter for bits: words are interleaved across items, so one instruction counts for many items.

With a and b ones, of which s are shared, two rows differ in a + b − 2s places. Only the words in which the
query has a one are read. Where that is all of them, the differing bits are counted directly.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.cpu import BYTE_DOT, COUNTED_LANE
from uncurse._native.jit import bound, kernel
from uncurse._native.simd import F32, I32, Code, Memory, Value, Variable, aligned, emitted, lowest_bit
from uncurse._native.threads import Team
from uncurse.search.engine.block_scan import Screen, capacity, count_every_pair, sweep_blocks
from uncurse.search.engine.job import Job
from uncurse.search.engine.lone import Candidates, Lone, Refiner, Step, streaming_step
from uncurse.search.engine.shortlist import SPARE, Shortlist, enlist
from uncurse.search.engine.top_k import CUTOFF, NO_ITEM
from uncurse.search.planning.machine import MACHINE, Machine
from uncurse.spaces.bits.space import BitRows, jaccard

_BLOCK = BYTE_DOT.block
_RUN = 2**COUNTED_LANE.width // COUNTED_LANE.width - 1  # words, whose counts cannot overflow a lane
_LARGEST_LONE = 1 << 23  # bytes; among more, a lone query gains from threads and from skipping its zeros
_TILE_BYTES = 1 << 14  # of items, which stay in the nearest cache while each query passes over them


def sweep_cost(items: int, bits: int, machine: Machine) -> float:
    return items * (bits + 64) * machine.counted_bit  # the test of an item costs as much as two more words


class _Columns(NamedTuple):
    words: Array  # int32, (blocks, words, _BLOCK)
    counts: Array  # float32; NaN for padding


class _Queries(NamedTuple):
    offsets: Array
    places: Array  # of the words that are not 0,
    words: Array  # and those words
    counts: Array
    tests: Array  # float32: the weight and the least score of `_compare`


class PopcountScan:
    method = "codes"

    def __init__(self, space: BitRows, team: Team) -> None:
        self._space, self._words = space, -(-space.bits // 32)
        blocks = -(-len(space) // _BLOCK)
        counts = np.pad(
            space.items.counts.astype(np.float32), (0, -len(space) % _BLOCK), constant_values=np.nan
        )
        self._columns = _Columns(aligned((blocks, self._words, _BLOCK), np.int32), counts)
        rows = space.items.words.view(np.int32)
        parts = team.share_out(blocks, _BLOCK * self._words)
        team.run(lambda part: _transpose(rows, part.start, part.stop, self._columns.words), parts)

    @property
    def nbytes(self) -> int:
        return self._columns.words.nbytes + self._columns.counts.nbytes

    def describe(self) -> str:
        return f"the words of {_BLOCK} items, interleaved"

    def search(self, job: Job) -> None:
        def screen_of(job: Job, queries: slice) -> Screen:
            words = job.queries.words[queries].view(np.int32)
            slots, places = np.nonzero(words)
            offsets = np.searchsorted(slots, np.arange(len(words) + 1))
            sparse = _Queries(
                offsets,
                places.copy(),
                words[slots, places],
                job.queries.counts[queries],
                np.empty((len(words), 2), np.float32),
            )
            screen = partial(_screen, sparse, self._columns, self._space.is_share, np.empty(_BLOCK, np.int32))
            return lambda shortlist, *run: screen(*job.limits(shortlist.rows), shortlist, *run)

        sweep_blocks(job, _BLOCK, sweep_cost(_BLOCK, self._space.bits, MACHINE), screen_of, exact=True)
        count_every_pair(job)

    join = search

    def lone_step(self, lone: Lone) -> Step | None:
        if self._space.nbytes > _LARGEST_LONE:
            return None
        items = len(self._space)
        words = lone.query.words.view(np.int32)[0, : self._words]
        answer = lone.answer
        query = _Queries(
            np.array([0, len(words)]),
            np.arange(len(words)),
            words,
            lone.query.counts,
            np.empty((1, 2), np.float32),
        )
        # A cutoff is an id, so it rules out a tie only where ids are places.
        cutoffs = answer.lists.states[0, CUTOFF:] if lone.ids is None else np.array([NO_ITEM])
        candidates = Candidates.of(lone, capacity(lone.k))
        arguments = (
            query,
            self._columns,
            self._space.is_share,
            np.empty(_BLOCK, np.int32),
            answer.thresholds,
            cutoffs,
        )
        screen = bound(_screen, *arguments, candidates.shortlist, later=(0, 0))
        scan = streaming_step(lone, Refiner.of(None, lone), candidates, items, screen)

        def step(allowed: Array) -> bool:
            answer.evaluations[0] += items
            return scan(allowed)

        return step


@kernel
def _transpose(rows: Array, first: int, stop: int, out: Array) -> None:
    for block in range(first, stop):
        for lane in range(_BLOCK):
            row = rows[min(block * _BLOCK + lane, len(rows) - 1)]
            for word in range(out.shape[1]):
                out[block, word, lane] = row[word]


@emitted("int64")
def _compare(
    code: Code, queries: Any, slot: Value, items: Any, block: Value, weight: Value, least: Value, out: Memory
) -> Value:
    """Return the mask of the items with s − weight·b ≥ least, and write their s.

    With a negative weight, s is minus the Hamming distance. Then b, a third of a hash's bytes, is not read.
    """
    total, scores = Variable(code.constant(0, I32, _BLOCK)), Variable(code.constant(0, F32, _BLOCK))
    for comparison, is_direct in (("<", True), (">=", False)):
        with code.when(weight.compare(comparison, 0)):
            for first in code.range(queries.offsets.load(slot), stop := queries.offsets.load(slot + 1), _RUN):
                counts = Variable(code.constant(0, I32, _BLOCK).view(COUNTED_LANE))
                for place in code.range(first, stop.min(first + _RUN)):
                    words = items.words[block][queries.places.load(place)].load(0, _BLOCK)
                    word = queries.words.load(place)
                    counts.value += (
                        (words ^ word if is_direct else words & word).view(COUNTED_LANE).count_ones()
                    )
                ones = counts.value.summed_into(I32)
                total.value = total.value - ones if is_direct else total.value + ones
            scores.value = total.value.to(F32)
            if not is_direct:
                scores.value = items.counts.load(block * _BLOCK, _BLOCK).fma(-weight, scores.value)
    mask = scores.value.compare(">=", least).mask()
    with code.when(mask.compare("!=", 0)):
        out.store(0, total.value)
    return mask


@kernel
def _screen(
    queries: _Queries,
    items: _Columns,
    as_share: bool,
    shared: Array,
    thresholds: Array,
    cutoffs: Array,
    shortlist: Shortlist,
    item: int,
    stop: int,
) -> tuple[int, int]:
    stop = min(stop, item + _BLOCK * (1 + 2**29 // (_BLOCK * (queries.words.size + 1))))  # a chance to stop
    nearly_full, waiting, longest = shortlist.ids.shape[1] - SPARE, 0, 0
    tile = max(_TILE_BYTES // (4 * _BLOCK * items.words.shape[1]), 1)
    for slot, threshold in enumerate(thresholds):
        if as_share:  # s ≥ (a + b)·(1 − t)/(2 − t), a little loosened for float32
            share = max(1 - threshold, 0.0) / (2 - min(threshold, 1.0)) * (1 - 2.0**-20)
            queries.tests[slot, 0], queries.tests[slot, 1] = share, share * queries.counts[slot]
        else:
            most = np.floor(min(threshold, 1e9)) - (cutoffs[slot] < item)
            if queries.offsets[slot + 1] - queries.offsets[slot] == items.words.shape[1]:  # none is skipped
                queries.tests[slot, 0], queries.tests[slot, 1] = -1, -most
            else:
                queries.tests[slot, 0], queries.tests[slot, 1] = 0.5, (queries.counts[slot] - most) / 2
    while item < stop and longest + _BLOCK <= nearly_full:
        first = item // _BLOCK
        end = min(first + min(tile, (nearly_full - longest) // _BLOCK), -(-stop // _BLOCK))
        for slot in range(thresholds.size):
            threshold = thresholds[slot]
            ones = queries.counts[slot]
            weight = queries.tests[slot, 0]
            least = queries.tests[slot, 1]
            for block in range(first, end):
                mask = _compare(queries, slot, items, block, weight, least, shared)
                while mask:
                    lane = lowest_bit(mask)
                    mask &= mask - 1
                    other = block * _BLOCK + lane
                    if np.isnan(items.counts[other]):
                        break
                    total = ones + np.int64(items.counts[other])
                    differing = total - 2 * shared[lane] if weight >= 0 else -shared[lane]
                    bound = jaccard(differing, total) if as_share else differing
                    if bound < threshold or other <= cutoffs[slot]:
                        waiting, longest = waiting + 1, max(longest, enlist(shortlist, slot, other, bound))
        item = end * _BLOCK
    return item, waiting
