"""What queries with known answers show of an approximation's recall. docs/approximate.md derives the bound.

Each record is one query: how many of its true neighbours were missed at each level of effort, how many it
has, and a cheap *statistic* of its answer, by which other queries are told to be like it. A miss changes the
statistic, so answers are only compared with those of the same effort. An infinite effort is exact search.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from uncurse._native import Array

LEVELS = 14
ONE_SIDED_95 = 1.645
_MOST_RECORDS = 12_000
_QUANTILES = np.array([0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.97, 0.995])
DRIFT = 3.6  # standard deviations


class Curve(NamedTuple):
    """The share of true neighbours that is missed at each level, and how well that is known.

    Misses come in clumps, as a hard query has several. So they are counted as clumps of a measured size,
    whose number is about Poisson, and the square root of a rate then has a constant variance.
    """

    rates: Array
    clumps: Array  # the share of all the neighbours that one clump is
    records: float  # how many equally weighted records they are worth

    def upper(self, deviations: float, queries: Array) -> Array:
        """Bound the share missed by so many new queries. One clump is added to those seen."""
        spread = np.sqrt(self.clumps * (1 + self.records / queries))
        return np.minimum(np.sqrt(self.rates + self.clumps) + deviations / 2 * spread, 1) ** 2


class Sample(NamedTuple):
    """The statistics of some queries' answers, and the effort that gave them."""

    statistics: Array
    level: float = math.inf

    @property
    def column(self) -> int:
        """The column of the records' statistics that these are compared with."""
        return int(min(self.level, LEVELS))


@dataclass(frozen=True)
class Evidence:
    misses: Array  # (records, LEVELS)
    sizes: Array
    statistics: Array  # (records, LEVELS + 1): at each level, and then exactly
    is_own: Array  # the query was the user's, and not a held-out item

    def __len__(self) -> int:
        return len(self.sizes)

    def extended(self, later: Evidence) -> Evidence:
        columns = zip(self.columns().values(), later.columns().values(), strict=True)
        return Evidence(*(np.concatenate(each)[-_MOST_RECORDS:] for each in columns))

    def columns(self) -> dict[str, Array]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    @cached_property
    def reference(self) -> Reference:
        return Reference.of(self.statistics)

    @cached_property
    def audited(self) -> int:
        return int(self.is_own.sum())

    @cached_property
    def top_tenths(self) -> Array:
        """The statistic that a tenth of the records exceed, at each level."""
        return np.sort(self.statistics, axis=0)[len(self) * 9 // 10]

    @cached_property
    def plain_curve(self) -> Curve:
        return self._weighted(np.ones(len(self)))

    def curve(self, sample: Sample) -> Curve:
        """Return the curve for queries like this sample. Records that are like them count for more."""
        if not self.reference.is_unlike(sample):
            return self.plain_curve
        edges = self.reference.edges
        asked, known = _shares(sample.statistics, edges), self.reference.shares[sample.column]
        weights = np.divide(asked, known, out=np.zeros(len(known)), where=known > 0)
        curve = self._weighted(weights[edges.searchsorted(self.statistics[:, sample.column])])
        # Nothing is known of queries that no record is like, so they count as missing everything.
        return curve._replace(rates=curve.rates + asked[known == 0].sum())

    def _weighted(self, weights: Array) -> Curve:
        sizes = self.sizes * weights
        if not (total := sizes.sum()):
            return Curve(np.ones(LEVELS), np.ones(LEVELS), 1)
        misses = self.misses * weights[:, np.newaxis]
        sums, squares = misses.sum(axis=0), np.einsum("ij,ij->j", misses, misses)
        # A level with few misses borrows the clumps of the lowest, and that one those of a query that fails.
        failure = (sizes * sizes).sum() / total
        borrowed = (squares[0] + failure**2) / (sums[0] + failure)
        clumps = (squares + borrowed**2) / (sums + borrowed)
        return Curve(sums / total, clumps / total, float(total / failure))

    def excess_of(self, audit: Evidence) -> float:
        """Count the standard deviations by which an audit misses more, at any level, than these foretell."""
        if not audit.sizes.any():
            return 0
        foretold, found = self.curve(Sample(audit.statistics[:, -1])), audit.plain_curve
        clumps = np.minimum(foretold.clumps * foretold.records, found.clumps * found.records)
        excess = np.sqrt(found.rates) - np.sqrt(foretold.rates + foretold.clumps)
        return float(np.max(2 * excess / np.sqrt(clumps / foretold.records + clumps / found.records)))


class Reference(NamedTuple):
    """The distribution of some queries' statistics, in bins that are narrow in the tails."""

    edges: Array
    shares: Array  # (levels, bins); the last level stands for any higher one
    size: int

    @classmethod
    def of(cls, statistics: Array) -> Reference:
        """Take a row for each query, with a column for each level."""
        edges = np.unique(np.sort(statistics[:, -1])[(_QUANTILES * len(statistics)).astype(int)])
        return cls(edges, np.array([_shares(column, edges) for column in statistics.T]), len(statistics))

    def is_unlike(self, sample: Sample, deviations: float = DRIFT) -> bool:
        """Tell whether it falls on the two sides of some edge in other shares than chance explains."""
        if not len(statistics := sample.statistics):
            return False
        level, sizes = min(sample.level, len(self.shares) - 1), np.array([[self.size], [len(statistics)]])
        lower, upper = self.shares[math.floor(level)], self.shares[math.ceil(level)]
        shares = [lower + level % 1 * (upper - lower), _shares(statistics, self.edges)]
        below = np.cumsum(shares, axis=1)[:, :-1] * sizes
        counts = np.maximum([below, sizes - below], 1e-9)
        expected = counts.sum(axis=1, keepdims=True) * (sizes / sizes.sum())
        likelihood_ratios = 2 * (counts * np.log(counts / expected)).sum(axis=(0, 1))
        return bool(likelihood_ratios.max() > deviations**2)


def _shares(statistics: Array, edges: Array) -> Array:
    return np.bincount(edges.searchsorted(statistics), minlength=len(edges) + 1) / len(statistics)


def crossing(bounds: Array, allowed: float) -> float | None:
    """Return the least level from which the bounds are within what is allowed, between two if need be."""
    if not len(within := np.flatnonzero(bounds <= allowed)):
        return None
    if not (level := int(within[0])):
        return 0.0
    # Misses fall ever more slowly, so the straight line between two levels lies above them.
    return level - float((allowed - bounds[level]) / (bounds[level - 1] - bounds[level]))


def at_level(values: Array, level: float) -> float:
    return float(np.interp(level, np.arange(LEVELS), values))
