"""How odd each item is, and how likely an ordinary item is to be as odd."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from uncurse._native import Array
from uncurse.measures.subject import Graph, Subject
from uncurse.spaces.dense.hamming import HammingVectors
from uncurse.spaces.dense.periodic import PeriodicVectors
from uncurse.spaces.dense.vectors import Vectors

_LOCAL, _RESIDUAL = 0.25, 0.25  # their weights in the score; the distance itself has the rest
_NARROWEST = 16  # coordinates, for a row to be judged by them
_PREDICTING = 8  # neighbours
_MOST_SAMPLED = 4000  # rows, for the columns' spreads
_VALUES_AT_ONCE = 1 << 17
_TAIL = 0.25, 0.05, 0.01, 0.002  # the shares of the items between which the tail's decay is measured
_FEWEST_BEYOND = 15  # items, for a deeper stretch of the tail to count
_LEAST_DECAY = 0.3
_RARELY_BLANK = 0.01  # of the items
_ROUNDS = 3


def scored(subject: Subject, graph: Graph) -> tuple[Array, list[Array]]:
    """Return the scores, and the statistics by which an item may be flagged."""
    # Copies would put their neighbours infinitely far away by comparison, so no radius is far below usual.
    radii = graph.distances.mean(axis=1)
    logs = _softened_logs(radii)
    outright, local = _standardized(logs), _standardized(logs - logs[graph.ids].mean(axis=1))
    residual = _standardized(_softened_logs(_residuals(subject, graph))) if _is_wide(subject) else outright
    scores = _standardized((1 - _LOCAL - _RESIDUAL) * outright + _LOCAL * local + _RESIDUAL * residual)
    return scores, [scores if _is_wide(subject) else outright, residual]


def _softened_logs(lengths: Array) -> Array:
    return np.log(lengths + (np.quantile(lengths[lengths > 0], 0.1) / 2 if lengths.any() else 1))


def _standardized(values: Array) -> Array:
    low, middle, high = np.quantile(values, [0.16, 0.5, 0.84])
    return (values - middle) / max((high - low) / 2, values.std() / 4, 1e-6)


def _is_wide(subject: Subject) -> bool:
    """Tell whether the items are long dense rows of values that can be averaged."""
    if isinstance(space := subject.space, PeriodicVectors | HammingVectors):
        return False
    return isinstance(space, Vectors) and space.width >= _NARROWEST


def _pieces(subject: Subject) -> Iterator[slice]:
    step = max(_VALUES_AT_ONCE // (subject.width or 1), 1)
    return (slice(start, start + step) for start in range(0, len(subject), step))


def _residuals(subject: Subject, graph: Graph) -> Array:
    """Measure how badly its neighbours predict each row, with every column in the unit of its own errors.

    A distance hardly notices values where there should be none, such as in the margin of an image.
    """

    def errors(rows: slice) -> Array:
        nearest = graph.ids[rows, :_PREDICTING].T
        return np.abs(subject.coordinates(rows) - sum(map(subject.coordinates, nearest)) / len(nearest))

    sampled = errors(slice(None, None, -(-len(subject) // _MOST_SAMPLED)))
    spreads = np.sqrt(np.square(sampled / (unit := sampled.max() or 1)).mean(axis=0)) * unit
    weights = np.divide(1, spreads, np.zeros_like(spreads), where=spreads > 1e-9 * unit)
    return np.concatenate([errors(rows) @ weights for rows in _pieces(subject)])


def rare_blanks(subject: Subject) -> Array:
    """Mark the rows that hold one value throughout. They lie amid the data, so no distance shows them."""
    if not _is_wide(subject):
        return np.zeros(len(subject), bool)
    pieces = map(subject.coordinates, _pieces(subject))
    is_blank = np.concatenate([(rows == rows[:, :1]).all(axis=1) for rows in pieces])
    return is_blank & (is_blank.mean() <= _RARELY_BLANK)


def tested(statistics: list[Array], is_certain: Array, false_share: float) -> tuple[Array, Array]:
    """Return each item's p-value, and whether it is flagged (Benjamini and Hochberg 1995)."""
    is_flagged = is_certain
    for _ in range(_ROUNDS):  # the worst items thicken the tail, so it is measured again without them
        chances = np.min([_tail_chances(each, each[~is_flagged]) for each in statistics], axis=0)
        chances[is_certain] = 0
        ordered = np.sort(chances)
        passing = ordered[ordered <= false_share * np.arange(1, len(ordered) + 1) / len(ordered)]
        is_flagged = chances <= passing.max(initial=-1)
        if is_flagged.mean() > 0.5:
            break
    return chances, is_flagged


def _tail_chances(values: Array, ordinary: Array) -> Array:
    """Extend each stretch of the tail exponentially, and take the lowest chance."""
    logs = np.zeros(len(values))
    for upper, lower in pairwise(_TAIL):
        if (beyond := lower * len(ordinary)) >= _FEWEST_BEYOND or upper == _TAIL[0]:
            start, end = np.quantile(ordinary, [1 - upper, 1 - lower])
            decay = max((end - start) / math.log(upper / lower), _LEAST_DECAY) * (1 + 0.8 / math.sqrt(beyond))
            logs = np.minimum(logs, np.where(values > start, math.log(upper) + (start - values) / decay, 0))
    return np.exp(logs)
