"""Shares the queries out among threads, in groups of about one length."""

from functools import partial

import numpy as np

from uncurse._native import Array
from uncurse._native.cpu import WORKING_BYTES
from uncurse._native.jit import kernel
from uncurse._native.simd import aligned
from uncurse._native.threads import UNINTERRUPTED, WORTH_A_THREAD, Team
from uncurse.search.engine.block_scan import possible_pairs, queries_at_once, stream
from uncurse.search.engine.job import Job, measure_together
from uncurse.search.methods.edit_distance.screen import MOST_LANES, SCREENS, Scratch
from uncurse.search.methods.edit_distance.table import CODES, LONGEST, SHORTEST, STRIPS, build_table
from uncurse.search.planning.machine import MACHINE
from uncurse.spaces.strings.space import Strings
from uncurse.spaces.strings.texts import Texts, symbol_at

_QUERIES_AT_ONCE = 64
_LONG = 4096  # symbols


class BitParallelScan:
    method = "codes"

    def __init__(self, space: Strings, team: Team) -> None:
        self._space, self._table = space, build_table(space.items, team)
        blocks = self._table.blocks
        self._middles, self._strips = (blocks[:, SHORTEST] + blocks[:, LONGEST]) // 2, int(blocks[-1, STRIPS])
        # Symbols that share a code count as equal, and Damerau's distance is only bounded.
        self._is_exact = space.metric != "damerau" and bool((self._table.codes < CODES).sum() <= CODES)
        self._cost_a_symbol = MACHINE.alignment_step * float(blocks[:, STRIPS].sum())

    @property
    def nbytes(self) -> int:
        return self._middles.nbytes + sum(array.nbytes for array in self._table[:-1])

    def describe(self) -> str:
        return f"{len(self._table.blocks):,} blocks of items of about one length, a lane each"

    def search(self, job: Job) -> None:
        lengths, blocks = job.queries.spans[:, 1], len(self._table.blocks)
        if job.collector.k and lengths.mean() > _LONG and not job.exclusions.items.size:
            _guess_thresholds(job, job.collector.k + job.joining)
        order = np.argsort(lengths, kind="stable").astype(np.int32)
        compared, cost = np.zeros(len(job), np.int64), self._cost_a_symbol * (lengths.mean() + 1)
        longest_step = MACHINE.alignment_step * self._strips * (int(lengths[order[-1]]) + 1)
        most = min(max(int(UNINTERRUPTED / longest_step), 1), queries_at_once(job, cost, _QUERIES_AT_ONCE))
        groups = job.team.split(len(job), most=most, least=int(WORTH_A_THREAD / cost) + 1)
        # A lone group's threads each take every so many blocks.
        shares = (
            min(job.team.size, int(cost * len(job) / (4 * WORTH_A_THREAD)) + 1) if len(groups) == 1 else 1
        )
        job = job.unshared() if shares == 1 else job

        def search(part: tuple[slice, int]) -> None:
            rows = order[part[0]]
            route = np.argsort(
                np.abs(self._middles - lengths[rows[len(rows) // 2]]).clip(0, 2**16 - 1).astype(np.uint16),
                kind="stable",
            )
            scratch = self._scratch(job, rows, route[part[1] :: shares].copy())
            screen = partial(SCREENS[self._space.metric], self._table, scratch)
            stream(
                job,
                rows,
                slice(0, len(scratch.route)),
                lambda *rest: screen(*job.limits(rows), *rest),
                blocks,
                exact=self._is_exact,
            )
            with job.lock:
                compared[rows] += scratch.aligned

        job.team.run(search, [(group, share) for group in reversed(groups) for share in range(shares)])
        job.collector.evaluations[:] = np.minimum(compared, possible_pairs(job))

    join = search

    def _scratch(self, job: Job, rows: Array, route: Array) -> Scratch:
        lengths = job.queries.spans[rows, 1]
        offsets = np.r_[0, lengths.cumsum()]
        _encode(job.queries, rows, self._table.codes, codes := np.empty(offsets[-1], np.uint8))
        matches = aligned((self._strips, CODES + 1, WORKING_BYTES), np.uint8)
        matches[:, CODES] = 0
        edges = aligned(((int(lengths[-1]) + 2) * WORKING_BYTES // 4 * (self._strips > 1),), np.int64)
        used = np.flatnonzero(np.bincount(codes, minlength=CODES)[:CODES])
        skip = job.collector.skip(joining=job.joining, mutual=False)
        return Scratch(
            codes,
            offsets,
            used,
            route,
            skip,
            matches,
            edges,
            np.zeros(MOST_LANES, np.int32),
            np.zeros(len(rows), np.int64),
        )


def _guess_thresholds(job: Job, count: int) -> None:
    """Bound the answer by any few items. Without that, the first block would fill whole tables."""
    ids = np.flatnonzero(job.allowed) if len(job.allowed) else np.arange(len(job.space))
    if len(ids) < count:
        return
    rows, some = np.arange(len(job), dtype=np.int32), ids[:: len(ids) // count][:count].astype(np.int32)
    # One pair at a time is slow, unless the strings are alike and its band is narrow.
    if (
        len(ids) >= 8 * count
        or 16 * job.space.measure(job.queries, rows[-1:], some[:1])[0] < job.queries.spans[-1, 1]
    ):
        found = measure_together(
            job.space, job.queries, rows.repeat(count), np.tile(some, len(job)), job.team
        )
        beyond = found.reshape(-1, count).max(axis=1) + 1  # a tie with a threshold may lose to an earlier id
        np.minimum(job.collector.thresholds, beyond, out=job.collector.thresholds)


@kernel
def _encode(texts: Texts, rows: Array, codes: Array, out: Array) -> None:
    filled = 0
    for row in rows:
        for place in range(texts.spans[row, 1]):
            out[filled] = codes[min(symbol_at(texts, texts.spans[row, 0], place), codes.size - 1)]
            filled += 1
