"""What neighbours are to predict, and how wrong they are."""

from typing import NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse.measures.targets import Target

CLASSES, NUMBER, COLUMNS = "classification", "regression", "columns"
_SHUFFLES = 6


class Answers(NamedTuple):
    task: str
    values: Array  # classes, numbers, or rows of hidden columns

    @classmethod
    def of(cls, target: Target) -> "Answers":
        return cls(NUMBER if target.classes is None else CLASSES, target.values)

    def at(self, ids: Array | slice) -> "Answers":
        return self._replace(values=self.values[ids])

    def matrix(self, most: int = 64) -> Array:
        """Return a column for each common class, or the standardised number."""
        if self.task == CLASSES:
            common = np.argsort(-np.bincount(self.values), kind="stable")[:most]
            return (self.values[:, np.newaxis] == common).astype(float)
        return ((self.values - self.values.mean()) / (self.values.std() or 1))[:, np.newaxis]


class Outcome(NamedTuple):
    errors: Array  # for each row: 1 if it is wrong, or a squared error
    losses: Array  # the same, but a close vote counts in part, which makes comparisons steadier
    blind: Array  # the errors of a guess that uses no neighbour
    by_chance: Array  # the losses if each row had the neighbours of another
    by_column: Array | None = None  # the share of each hidden column's variance that is explained


def outcome(truth: Answers, known: Answers, neighbors: Array) -> Outcome:
    """Predict each row's answer from its neighbours' answers, nearest first."""
    values, k = truth.values, neighbors.shape[1]
    if truth.task == CLASSES:
        votes = known.values[neighbors]
        support = sum(votes == votes[:, [place]] for place in range(k))
        errors = votes[np.arange(len(votes)), np.argmax(support, axis=1)] != values

        def losses(classes: Array) -> Array:
            is_right = votes == classes[:, np.newaxis]
            margins = (is_right.sum(axis=1) - np.max(support * ~is_right, axis=1)) / k
            return np.clip(0.5 - 1.25 * margins, 0, 1)

        blind, shuffle = values != np.bincount(known.values).argmax(), np.random.default_rng(0).permutation
        by_chance = np.mean([losses(shuffle(values)) for _ in range(_SHUFFLES)], axis=0)
        return Outcome(errors.astype(float), losses(values), blind.astype(float), by_chance)
    center = known.values.mean(axis=0)
    values, guesses = values - center, sum(known.values[column] for column in neighbors.T) / k - center
    if truth.task == NUMBER:
        return Outcome(
            errors := (guesses - values) ** 2,
            errors,
            values**2,
            values.var() + (guesses - values.mean()) ** 2,
        )
    # Noisy guesses are best shrunk. Without that, neighbours that merely lie near the middle would win.
    squares = (guesses * np.clip(np.sum(guesses * values) / (np.sum(guesses**2) or 1), 0, 1) - values) ** 2
    variances = np.mean(values**2, axis=0)
    errors, blind = (each.mean(axis=1) / (variances.mean() or 1) for each in (squares, values**2))
    varies = np.ptp(values, axis=0) > 0
    explained = np.divide(variances - squares.mean(axis=0), variances, np.zeros_like(variances), where=varies)
    return Outcome(errors, errors, blind, blind, explained)
