"""The chance that each label is wrong, from the neighbours' labels.

An item's true class follows the votes of its nearest neighbours, of its wider neighbourhood, and of the
classes that are often found beside those. A share of the labels is then changed at random, and another share
to a class that is habitually mistaken for the true one. The votes' weights, their sharpness and both shares
are fitted by the labels' likelihood. Tallies are sparse, so there may be any number of classes.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from uncurse._native import Array
from uncurse._native.threads import Team, serial_blas
from uncurse.measures.subject import Graph

_FALLS = 7, 1.5  # of a vote's logarithm, from the first neighbour to the last: for near votes, and wide ones
_FITTED = 2000, 10_000  # items, in each round
_AT_ONCE = 50_000  # items
_LEAST_VOTE, _LEAST_LEAD, _LEAST_TRUST = 1e-4, 0.05, 0.02
_MOST_RELATED = 32  # classes, for each class
_SKEPTICISM = 10  # in items. Errors and overlap may explain the labels alike, and overlap is then preferred.
# Settings are the logarithms of the sharpness, of two weights of votes, and of the two shares of errors.
_START = 0.3, -2, -1, -3.7, -4.5
_BOUNDS = (-3, 1.5), (-6, 3), (-6, 3), (-9, -1.4), (-9, -1.4)


class Verdicts(NamedTuple):
    chances: Array  # that the label is wrong
    suggested: Array  # the likeliest other class
    error_rate: float


def judge_labels(graph: Graph, classes: Array) -> Verdicts:
    everyone, settings, chances = np.arange(len(classes)), np.array(_START), np.zeros(len(classes))
    shuffled = np.random.default_rng(0).permutation(everyone)
    for fitted in _FITTED:  # a doubtful label's vote counts for less in the next round
        poll = _Poll(graph, classes, np.maximum(1 - chances, _LEAST_TRUST))
        settings = poll.tally(shuffled[:fitted]).fit(settings)
        judged = [poll.tally(everyone[rows]).judge(settings) for rows in poll.pieces]
        chances, suggested = map(np.concatenate, zip(*judged, strict=True))
    return Verdicts(chances, suggested, float(np.exp(settings[3:]).sum()))


class _Poll:
    def __init__(self, graph: Graph, classes: Array, trust: Array) -> None:
        self._classes, self._count = classes, int(classes.max()) + 1
        unit, self.pieces = graph.distances.max() or 1, Team(1).split(len(classes), most=_AT_ONCE)
        votes = [self._votes(graph.ids[rows], graph.distances[rows] / unit, trust) for rows in self.pieces]
        self._near, self._wide = map(vstack, zip(*votes, strict=True))
        given, trusted = (self._by_class(classes[:, None], each) for each in (np.ones(len(trust)), trust))
        beside = self._wide.power(2).T @ trusted
        self._related = _largest(_shares(beside))
        # An item must not vouch for itself, so its own part in those counts is taken out again.
        self._own = trust * (_leading(self._wide).power(3) @ (1 / np.maximum(beside.sum(axis=1), 1e-30)))
        # A habit shows where the neighbours agree, and takes more than the one item that it would accuse.
        mistakes = csr_array(self._wide.power(4).T @ given)
        mistakes -= mistakes.multiply(self._by_class(np.arange(self._count)[:, None], np.ones(self._count)))
        mistakes.data = np.maximum(mistakes.data - 1, 0)
        self._habits = _shares(mistakes)

    def _votes(self, neighbors: Array, distances: Array, trust: Array) -> list[csr_array]:
        """Return each class's share of some items' near votes, and of their wide ones."""
        squares = np.square(distances, dtype=np.float32)
        remoteness = (squares - squares[:, :1]) / np.maximum(squares[:, -1:] - squares[:, :1], 1e-12)
        classes, trust = self._classes[neighbors], trust[neighbors]
        return [_shares(self._by_class(classes, np.exp(-fall * remoteness) * trust)) for fall in _FALLS]

    def _by_class(self, classes: Array, values: Array) -> csr_array:
        starts = np.arange(len(classes) + 1) * classes.shape[1]
        matrix = csr_array((values.ravel(), classes.ravel(), starts), (len(classes), self._count), copy=True)
        matrix.sum_duplicates()
        return matrix

    def tally(self, items: Array) -> "_Tally":
        wide, given = self._wide[items], self._classes[items]
        related = _leading(wide) @ self._related
        # Another class than the given one is always listed, to stand for all that are not.
        listed = wide + related + self._by_class(np.c_[given, given == 0], np.ones((len(items), 2)))
        sizes, columns = np.diff(listed.indptr), listed.indices
        rows = np.arange(len(items)).repeat(sizes)
        votes = np.array([each[rows, columns] for each in (self._near[items], wide, related)], np.float32)
        is_given, by_chance = columns == given[rows], 1 / (self._count - 1)
        votes[2, is_given] = np.maximum(votes[2, is_given] - self._own[items], 0)
        has_habit = self._habits.sum(axis=1)[columns] > 0
        by_habit = np.where(has_habit, self._habits[columns, given[rows]], by_chance)
        changes = np.where(is_given, -1, [np.full(len(rows), by_chance), by_habit]).astype(np.float32)
        return _Tally(votes, changes, is_given, columns, sizes, self._count)


class _Tally(NamedTuple):
    """Holds an entry for each item and each class that it may have, item by item."""

    votes: Array  # near, wide and related
    changes: Array  # what each kind of error adds to the chance that this class gets the given label
    is_given: Array
    classes: Array
    sizes: Array  # the entries of each item
    all_classes: int

    def _sums(self, values: Array) -> Array:
        return np.add.reduceat(values, self.sizes.cumsum() - self.sizes)

    def _model(self, settings: Array) -> tuple[Array, Array, Array, Array]:
        """Return the mixed votes; each entry's chance, before and with the label; and each label's chance."""
        sharpness, wide, related, *rates = np.exp(settings).tolist()
        mixed = np.array([1, wide, related], np.float32) @ self.votes + _LEAST_VOTE
        odds, unlisted = mixed**sharpness, (self.all_classes - self.sizes) * _LEAST_VOTE**sharpness
        totals = self._sums(odds) + unlisted
        priors = odds / totals.repeat(self.sizes)
        joint = priors * (self.is_given + np.array(rates, np.float32) @ self.changes)
        return (
            mixed,
            priors,
            joint,
            self._sums(joint) + unlisted / totals * sum(rates) / (self.all_classes - 1),
        )

    def _cost(self, settings: Array) -> tuple[float, Array]:
        """Return minus the penalised log-likelihood of an item, and its gradient."""
        mixed, priors, joint, likelihoods = self._model(settings)
        values, inverses = np.exp(settings), (1 / likelihoods).repeat(self.sizes)
        surprises = values[0] * (joint * inverses - priors)
        unlisted = (1 - self._sums(priors)) / likelihoods
        by_rate = self.changes @ (priors * inverses) + unlisted.sum() / (self.all_classes - 1) - _SKEPTICISM
        slopes = np.r_[
            surprises @ np.log(mixed / _LEAST_VOTE),
            values[1:3] * (self.votes[1:] @ (surprises / mixed)),
            values[3:] * by_rate,
        ]
        cost = _SKEPTICISM * values[3:].sum() - np.log(likelihoods).sum()
        return cost / len(self.sizes), -slopes / len(self.sizes)

    def fit(self, start: Array) -> Array:
        from scipy.optimize import minimize

        with serial_blas:
            return minimize(self._cost, start, jac=True, method="L-BFGS-B", bounds=_BOUNDS, tol=1e-6).x

    def judge(self, settings: Array) -> tuple[Array, Array]:
        _, _, joint, likelihoods = self._model(settings)
        others = csr_array(
            (np.where(self.is_given, -1, joint) + 2, self.classes, np.r_[0, self.sizes.cumsum()])
        )
        return np.clip(1 - joint[self.is_given] / likelihoods, 0, 1), np.ravel(others.argmax(axis=1))


def _shares(matrix: csr_array) -> csr_array:
    """Scale each row to sum to 1."""
    matrix = csr_array(matrix, copy=True)
    matrix.data /= np.maximum(matrix.sum(axis=1), 1e-30).repeat(np.diff(matrix.indptr))
    return matrix


def _leading(votes: csr_array) -> csr_array:
    return votes.multiply(votes >= _LEAST_LEAD)


def _largest(matrix: csr_array) -> csr_array:
    """Keep the few largest entries of each row."""
    rows = np.arange(matrix.shape[0]).repeat(np.diff(matrix.indptr))
    order = np.lexsort((-matrix.data, rows))
    matrix.data[order[np.arange(len(rows)) - matrix.indptr[rows] >= _MOST_RELATED]] = 0
    matrix.eliminate_zeros()
    return matrix
