"""Scores recipes on folds. A chain of stages is fitted once for all the recipes that start with it."""

import warnings
from typing import NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team, serial_blas
from uncurse.search.index import Index
from uncurse.spaces.base import DataWarning
from uncurse.spaces.inputs import is_sparse
from uncurse.spaces.transforms import steps
from uncurse.spaces.transforms.steps import Matrix, Step
from uncurse.treatment.answers import COLUMNS, Answers, Outcome, outcome
from uncurse.treatment.candidates import Candidate, is_like_counts

Chain = tuple[Candidate, ...]
_MOST_HIDDEN = 400  # columns that are predicted
_HIDDEN_NEIGHBORS = 10


class Recipe(NamedTuple):
    chain: Chain = ()
    metric: str = "euclidean"

    def then(self, *more: Candidate, metric: str = "euclidean") -> "Recipe":
        return Recipe((*self.chain, *more), metric)

    def __str__(self) -> str:
        return ", ".join([*filter(None, map(str, self.chain)), self.metric])


class Fitted(NamedTuple):
    steps: list[Step]
    known: Matrix
    asked: Matrix


class Fold:
    """Some rows to learn from, and others to predict."""

    def __init__(self, known: Matrix, asked: Matrix, answers: Answers, truth: Answers, k: int) -> None:
        self.answers, self.truth, self.k = answers, truth, k
        self.hidden = np.empty(0, int)
        self._fitted: dict[Chain, Fitted] = {(): Fitted([], known, asked)}

    @classmethod
    def hiding(cls, known: Matrix, asked: Matrix, is_hidden: Array) -> "Fold":
        """Set some columns aside as the answers. They count alike, by their ranks."""
        from scipy.stats import rankdata

        hidden, shown = np.flatnonzero(is_hidden), np.flatnonzero(~is_hidden)
        if len(hidden) > _MOST_HIDDEN:
            used = np.asarray((known[:, hidden] != 0).sum(axis=0)).ravel()
            hidden = np.sort(hidden[np.argsort(-used, kind="stable")[:_MOST_HIDDEN]])
        parts = [each[:, hidden].toarray() if is_sparse(each) else each[:, hidden] for each in (known, asked)]
        ranks = rankdata(np.vstack(parts), axis=0).astype(np.float32)
        ranks -= (len(ranks) + 1) / 2
        ranks /= np.maximum(ranks.std(axis=0), 1e-9)
        if is_like_counts(known):
            # A cell's depth or a text's length predicts all its counts, but says nothing of what it is.
            sizes = np.log1p(np.concatenate([np.ravel(each.sum(axis=1)) for each in (known, asked)]))
            trends = np.linalg.qr(np.vander(sizes - sizes.mean(), 3, increasing=True))[0].astype(np.float32)
            ranks -= trends @ (trends.T @ ranks)
        answers, truth = (Answers(COLUMNS, each) for each in np.split(ranks, [known.shape[0]]))
        fold = cls(known[:, shown], asked[:, shown], answers, truth, _HIDDEN_NEIGHBORS)
        fold.hidden = hidden
        return fold

    def fitted(self, chain: Chain) -> Fitted:
        if chain not in self._fitted:
            before = self.fitted(chain[:-1])
            stage = chain[-1].fit(before.known, self.answers)
            known, asked = (steps.run(stage, each) for each in before[1:])
            self._fitted[chain] = Fitted([*before.steps, *stage], known, asked)
        return self._fitted[chain]

    def keep_only(self, chains: list[Chain]) -> None:
        """Free the rows of every chain that none of these starts with."""
        self._fitted = {
            chain: each
            for chain, each in self._fitted.items()
            if any(kept[: len(chain)] == chain for kept in chains)
        }

    def outcome(self, recipe: Recipe, workers: int) -> Outcome:
        _, known, asked = self.fitted(recipe.chain)
        neighbors = Index(known, recipe.metric, workers=workers).knn(asked, self.k).indices
        return outcome(self.truth, self.answers, neighbors)


class Bench:
    def __init__(self, folds: list[Fold], team: Team) -> None:
        self.folds, self.team = folds, team
        self.outcomes: dict[Recipe, Outcome] = {}

    def rows(self, recipe: Recipe) -> Matrix:
        """Return the first fold's rows under a recipe, to see what may follow it."""
        return self.folds[0].fitted(recipe.chain).known

    def loss(self, recipe: Recipe) -> float:
        return float(self.outcomes[recipe].losses.mean())

    def ranked(self, recipes: list[Recipe], share: float = 0) -> list[Recipe]:
        """Score the recipes, and return them best first. They are `share` of all the work."""
        new = [each for each in dict.fromkeys(recipes) if each not in self.outcomes]
        found: dict[tuple[Fold, Recipe], Outcome] = {}

        def run(fold: Fold) -> None:
            for recipe in new:
                found[fold, recipe] = fold.outcome(recipe, max(self.team.size // len(self.folds), 1))
                self.team.advance(share / len(new) / len(self.folds))

        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DataWarning)  # of rows of zeros, in a trial that may be dropped
            if len(self.folds) == 1:
                run(self.folds[0])
            else:
                with serial_blas:
                    self.team.run(run, self.folds)
        for recipe in new:
            *by_row, by_column = zip(*(found[fold, recipe] for fold in self.folds), strict=True)
            explained = None if by_column[0] is None else np.concatenate(by_column)
            self.outcomes[recipe] = Outcome(*map(np.concatenate, by_row), explained)  # type: ignore[call-arg]
        return sorted(dict.fromkeys(recipes), key=self.loss)

    def keep_only(self, recipes: list[Recipe]) -> None:
        for fold in self.folds:
            fold.keep_only([(), *(each.chain for each in recipes)])
