"""Proposes the unmeasured pairs that are likeliest to be neighbours, from the pairs measured so far.

Two items that have both been measured against a third are a candidate pair, and that third is a landmark
close to them. A logistic model weighs what such items say. It is fitted anew after each round, so it learns
the distance at hand, and needs no triangle inequality.
"""

import math
from typing import NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper, kernel
from uncurse._native.threads import Team

# The features of a pair, with its distances in units of the radii of its ends, and their weights at first.
_PRIOR = {
    "constant": -2.0,
    "shared items": 0.3,
    "votes of near shared items": 1.0,
    "root mean square of their differences": -1.0,
    "largest difference": -0.5,
    "shortest detour": -0.5,
    "distance between the points": -0.7,
    "ratio of the radii": 0.0,
    "no shared item": 0.0,
    "mean of the longer legs": 0.0,
}
FEATURES = len(_PRIOR)
_FOLLOWED, _FOLLOWED_ON = 40, 48  # of an item's nearest measured ones, and of theirs
_COUNT, _VOTES, _SQUARES, _LARGEST, _DETOUR, _LEGS, _SUMS = range(7)
_SHRINKAGE, _NEWTON_STEPS, _MOST_FITTED = 2.0, 5, 40_000


class Known(NamedTuple):
    """Each item's measured others, nearest first."""

    starts: Array
    others: Array  # int32
    distances: Array
    radii: Array  # each item's k-th distance so far, which is positive and finite
    points: Array
    near: Array  # int32 (items, count): those with the nearest points
    spreads: Array  # the distance to the k-th nearest point


class Model:
    def __init__(self) -> None:
        self.weights = self._prior = np.array(list(_PRIOR.values()))
        self._features, self._outcomes = np.empty((0, FEATURES)), np.empty(0)

    def learn(self, features: Array, outcomes: Array) -> None:
        """Fit the latest rounds by Newton's method, with the weights drawn towards the first ones."""
        step = max(2 * len(outcomes) // _MOST_FITTED, 1)
        features, outcomes = features[::step], outcomes[::step]
        every, hits = np.vstack([self._features, features]), np.r_[self._outcomes, outcomes]
        self._features, self._outcomes, weights = features, outcomes, np.zeros(FEATURES)
        for _ in range(_NEWTON_STEPS):
            chances = 1 / (1 + np.exp(-(every @ weights).clip(-30, 30)))
            slope = every.T @ (hits - chances) - _SHRINKAGE * (weights - self._prior)
            curvature = (every.T * (chances * (1 - chances))) @ every + _SHRINKAGE * np.eye(FEATURES)
            weights = weights + np.linalg.solve(curvature, slope)
        self.weights = weights


def proposed(known: Known, model: Model, each: int, team: Team) -> tuple[Array, Array, Array]:
    """Return each item's best few candidates, or −1, with their scores and their features."""
    items = len(known.radii)
    others, scores = np.full((items, each), -1, np.int32), np.full((items, each), -np.inf)
    features = np.zeros((items, each, FEATURES), np.float32)

    def run(part: slice) -> None:
        most = _FOLLOWED * _FOLLOWED_ON + known.near.shape[1]
        scratch = (
            np.zeros(items, np.int32),
            np.empty(most, np.int32),
            np.empty((most, _SUMS)),
            np.empty(FEATURES),
        )
        _propose(known, part.start, part.stop, model.weights, *scratch, others, scores, features)

    team.run(run, team.split(items, most=1024))
    return others, scores, features


@helper
def _place_of(other: int, places: Array, listed: Array, sums: Array, count: int) -> int:
    """List a candidate if it is new, and return the count. `places` holds its place in the list, plus 1."""
    if places[other]:
        return count
    places[other], listed[count] = count + 1, other
    for column in range(_SUMS):
        sums[count, column] = 0
    sums[count, _DETOUR] = np.inf
    return count + 1


@helper
def _describe(known: Known, item: int, other: int, sums: Array, out: Array) -> None:
    mine, theirs, count, apart = known.radii[item], known.radii[other], sums[_COUNT], 0.0
    radius, has_shared = max(mine, theirs), count > 0
    for axis in range(known.points.shape[1]):
        apart += (known.points[item, axis] - known.points[other, axis]) ** 2
    out[0], out[1], out[2] = 1, math.log(1 + count), math.log(1 + sums[_VOTES])
    out[3] = min(math.sqrt(sums[_SQUARES] / count) / radius, 3) if has_shared else 0
    out[4] = min(sums[_LARGEST] / radius, 3)
    out[5] = math.log(min(max(sums[_DETOUR] / radius, 0.1), 30)) if has_shared else 0
    out[6] = math.log(min(max(math.sqrt(apart) / max(known.spreads[item], known.spreads[other]), 0.2), 30))
    out[7], out[8] = min(math.log(radius / min(mine, theirs)), 3), not has_shared
    out[9] = math.log(min(max(sums[_LEGS] / count / radius, 0.1), 30)) if has_shared else 0


@kernel
def _propose(
    known: Known,
    first: int,
    stop: int,
    weights: Array,
    places: Array,
    listed: Array,
    sums: Array,
    described: Array,
    others: Array,
    scores: Array,
    features: Array,
) -> None:
    starts, measured, distances, radii = known.starts, known.others, known.distances, known.radii
    for item in range(first, stop):
        places[item], count = -1, 0
        for other in measured[starts[item] : starts[item + 1]]:
            places[other] = -1
        for step in range(starts[item], min(starts[item + 1], starts[item] + _FOLLOWED)):
            shared, leg = measured[step], distances[step]
            for onward in range(starts[shared], min(starts[shared + 1], starts[shared] + _FOLLOWED_ON)):
                other, next_leg = measured[onward], distances[onward]
                if places[other] >= 0 and leg + next_leg < np.inf:
                    count = _place_of(other, places, listed, sums, count)
                    own, longer = sums[places[other] - 1], max(leg, next_leg)
                    own[_COUNT] += 1
                    own[_VOTES] += 1 / (1 + (longer / max(radii[item], radii[other])) ** 8)
                    own[_SQUARES] += (leg - next_leg) ** 2
                    own[_LARGEST], own[_DETOUR] = (
                        max(own[_LARGEST], abs(leg - next_leg)),
                        min(own[_DETOUR], leg + next_leg),
                    )
                    own[_LEGS] += longer
        for other in known.near[item]:
            count = _place_of(other, places, listed, sums, count)
        for place in range(count):
            _describe(known, item, listed[place], sums[place], described)
            score, worst = 0.0, 0
            for feature in range(FEATURES):
                score += weights[feature] * described[feature]
            for rank in range(scores.shape[1]):
                worst = rank if scores[item, rank] < scores[item, worst] else worst
            if score > scores[item, worst]:
                others[item, worst], scores[item, worst] = listed[place], score
                for feature in range(FEATURES):
                    features[item, worst, feature] = described[feature]
            places[listed[place]] = 0
        places[item] = 0
        for other in measured[starts[item] : starts[item + 1]]:
            places[other] = 0
