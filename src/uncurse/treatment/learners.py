"""The stages that learn from a target."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse.spaces.inputs import is_sparse
from uncurse.spaces.transforms.steps import Forest, Join, Linear, Matrix, Scale, Step, run
from uncurse.treatment import components
from uncurse.treatment.answers import CLASSES, Answers
from uncurse.treatment.candidates import Candidate

MOST_MAPPED = 256  # columns
_MOST_VALUES = 1 << 21  # that the importances are found from
_MOST_GROWN = 20_000  # rows
_MOST_CLASSES = 128


def importances(rows: Matrix, answers: Answers) -> Array:
    """Score each column by how much more a forest gains from it than from a shuffled copy; at most 1."""
    rng = np.random.default_rng(0)
    if is_sparse(rows):  # a forest would try few of so many columns, so each is judged by itself
        centred = (known := answers.matrix()) - known.mean(axis=0)
        spreads = np.asarray(rows.multiply(rows).sum(axis=0)).ravel() - np.square(rows.sum(axis=0)) / len(
            known
        )
        scores = (
            np.square(rows.T @ centred).sum(axis=1)
            / np.maximum(spreads, 1e-300)
            / (centred.var(axis=0).sum() or 1)
        )
        scores = np.log(np.maximum(scores, 1))
    else:
        some = rng.permutation(len(rows))[: int(np.clip(_MOST_VALUES // rows.shape[1], 1000, 5000))]
        level = rows[some] - rows[some].mean(axis=0)  # trees work in float32
        level /= np.maximum(np.abs(level).max(axis=0), 1e-300)
        both = np.hstack([level, rng.permuted(level, axis=0)])
        share = min(0.3, 3 / np.sqrt(both.shape[1]))
        real, shuffled = np.split(_trees(both, answers.at(some), 32, share, 3).feature_importances_, 2)
        scores = np.maximum(real - (shuffled + shuffled.mean()) / 2 - shuffled.std(), 0)
    return scores / (scores.max() or 1)


def _trees(rows: Array, answers: Answers, count: int, share: Any, leaf: int) -> Any:
    from sklearn import ensemble

    kind = ensemble.ExtraTreesClassifier if answers.task == CLASSES else ensemble.ExtraTreesRegressor
    values = answers.values if answers.task == CLASSES else answers.matrix()[:, 0]
    if answers.task == CLASSES and values.max() >= _MOST_CLASSES:  # the rare ones share one number
        values = np.argsort(np.argsort(-np.bincount(values)))[values].clip(max=_MOST_CLASSES - 1)
    return kind(count, max_features=share, min_samples_leaf=leaf, random_state=0).fit(rows, values)


@dataclass(frozen=True)
class Importance(Candidate):
    name = "columns weighted by importance"

    def fit(self, rows: Matrix, answers: Answers) -> list[Step]:
        weights = np.sqrt(importances(rows, answers))
        return [Scale(np.zeros(len(weights)), weights if weights.any() else np.ones(len(weights)))]


@dataclass(frozen=True)
class Weights(Candidate):
    name = "learned weights"

    def fit(self, rows: Matrix, answers: Answers) -> list[Step]:
        weights = components.learn(rows, answers, is_diagonal=True, rate=0.15)
        return [Scale(np.zeros(len(weights)), weights)]


@dataclass(frozen=True)
class Map(Candidate):
    name = "a learned linear map"

    def fit(self, rows: Matrix, answers: Answers) -> list[Step]:
        matrix = components.learn(rows, answers, is_diagonal=False, rate=0.1)
        return [Linear(np.zeros(len(matrix)), matrix)]


@dataclass(frozen=True)
class Votes(Candidate):
    """Adds what a forest predicts as further columns, which sees what no linear map can."""

    is_mapped: bool  # the other columns pass through a learned map, which the forest may split on too

    def __str__(self) -> str:
        return "a learned linear map and " * self.is_mapped + "a forest's votes"

    def fit(self, rows: Matrix, answers: Answers) -> list[Step]:
        some = np.random.default_rng(0).permutation(len(rows))[:_MOST_GROWN]
        beside = Map().fit(rows, answers) if self.is_mapped else []
        votes: list[Step] = [Join([[], beside], [1.0, 1.0])] if self.is_mapped else []
        votes.append(_forest(run(votes, rows[some]), answers.at(some)))
        spreads = [np.sqrt(run(chain, rows[some[:2000]]).var(axis=0).sum()) or 1 for chain in (beside, votes)]
        return [Join([beside, votes], [float(1 / spread) for spread in spreads])]


def _forest(rows: Array, answers: Answers) -> Forest:
    share, leaf = ("sqrt", 1) if answers.task == CLASSES else (0.3, 3)
    trees = [each.tree_ for each in _trees(rows, answers, 80, share, max(leaf, len(rows) // 4000))]
    roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])], dtype=np.int32)
    nodes = [
        np.c_[tree.feature, tree.children_left + root, tree.children_right + root]
        for tree, root in zip(trees, roots, strict=True)
    ]
    thresholds, values = (
        np.concatenate([getattr(tree, name) for tree in trees]) for name in ("threshold", "value")
    )
    return Forest(roots, np.concatenate(nodes).astype(np.int32), thresholds, values[:, 0].astype(np.float32))
