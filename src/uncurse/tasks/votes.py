"""The chance that each label is wrong, from the neighbours' labels.

The model: an item's true class follows its neighbours' weighted votes, and a share of the labels is then
changed at random. The weights, the votes' sharpness and that share are fitted by the labels' likelihood.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit

from uncurse._native import Array
from uncurse.measures.subject import Graph

_SHARPNESSES = 1, 2, 4, 7  # how far a vote's logarithm falls from the nearest neighbour to the last
_MOST_FITTED = 10_000  # items
_ROUNDS = 2


class Verdicts(NamedTuple):
    chances: Array  # that the label is wrong
    suggested: Array  # the likeliest other class
    error_rate: float


def judge_labels(graph: Graph, classes: Array) -> Verdicts:
    squares = np.square(graph.distances / (graph.distances.max() or 1))
    spans = squares[:, -1:] - squares[:, :1]
    remoteness = (squares - squares[:, :1]) / np.maximum(spans, 1e-12)
    priors, trust = np.bincount(classes) / len(classes), np.ones(len(classes))
    some = slice(None, None, -(-len(classes) // _MOST_FITTED))

    def votes(rows: slice, sharpness: float) -> csr_array:
        weights = np.exp(-sharpness * remoteness[rows]) * trust[graph.ids[rows]]
        starts = np.arange(len(weights) + 1) * weights.shape[1]
        tally = csr_array(
            (weights.ravel(), classes[graph.ids[rows]].ravel(), starts), (len(weights), len(priors))
        )
        tally.sum_duplicates()
        return tally

    fits = {each: _fit(votes(some, each), classes[some]) for each in _SHARPNESSES}
    sharpness = max(fits, key=lambda each: fits[each][0])
    settings = fits[sharpness][1]
    for round_ in range(_ROUNDS):  # a doubtful label's vote counts for less in the next round
        if round_:
            settings = _fit(votes(some, sharpness), classes[some])[1]
        tally = votes(slice(None), sharpness)
        right, wrong = _likelihoods(_Tally.of(tally, classes), settings)
        trust = np.maximum(right / (right + wrong), 0.05)
    tally.data[tally.indices == classes.repeat(np.diff(tally.indptr))] = 0
    commonest = np.argsort(-priors, kind="stable")[:2]
    suggested = np.where(
        tally.sum(axis=1) > 0,
        np.ravel(tally.argmax(axis=1)),
        commonest[(classes == commonest[0]).astype(int)],
    )
    return Verdicts(wrong / (right + wrong), suggested, float(expit(settings[2])))


class _Tally(NamedTuple):
    votes: Array  # those of each row's classes, end to end
    starts: Array
    own: Array  # each row's votes for its label
    classes: int

    @classmethod
    def of(cls, tally: csr_array, classes: Array) -> "_Tally":
        is_own = tally.indices == classes.repeat(np.diff(tally.indptr))
        own = np.add.reduceat(tally.data * is_own, tally.indptr[:-1])
        return cls(tally.data, tally.indptr[:-1], own, tally.shape[1])


def _likelihoods(tally: _Tally, settings: Array) -> tuple[Array, Array]:
    """Return the chances of each label by being right, and by being changed to that."""
    (power, smoothing), rate = np.exp(settings[:2]), expit(settings[2])
    base = smoothing**power
    totals = np.add.reduceat((tally.votes + smoothing) ** power - base, tally.starts) + tally.classes * base
    own = np.minimum((tally.own + smoothing) ** power / totals, 1 - 1e-12)
    return (1 - rate) * own, rate * (1 - own) / (tally.classes - 1)


def _fit(votes: csr_array, classes: Array) -> tuple[float, Array]:
    from scipy.optimize import minimize

    tally = _Tally.of(votes, classes)

    def cost(settings: Array) -> float:
        # Where classes overlap, errors and overlap explain the labels alike. Few errors are then preferred.
        return -np.log(np.add(*_likelihoods(tally, settings))).mean() + 20 * expit(settings[2]) / len(classes)

    best = minimize(
        cost, [0.3, -2, -3.5], method="L-BFGS-B", bounds=[(-0.5, 1.5), (-7, 3), (-9, 0)], tol=1e-5
    )
    return -best.fun, best.x
