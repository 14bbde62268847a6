"""The two searches that the estimate rests on: near neighbours, and neighbours up to a third of the data."""

import math
from typing import NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse.measures.dimension.neighborhoods import Neighborhoods
from uncurse.measures.subject import Subject

FEWEST_ITEMS = 10
WHOLE = 4096  # items; up to so many, nothing is drawn at random
MOST_CALIBRATED = 50_000  # items; finer scales serve the profile alone
NEIGHBORS = 64
_COARSEST = 192
_LONGEST_STEP = 32


class Centers(NamedTuple):
    """How many items each kind of statistic looks around. More of them only make it steadier."""

    near: int = 1024  # among more than `WHOLE` items
    far: int = 192
    spectra: int = 64


class Level(NamedTuple):
    """Some ranks of a search. Every tenth neighbour stands for the neighbours among a tenth of the items."""

    search: Neighborhoods
    ranks: Array

    @property
    def distances(self) -> Array:
        return self.search.distances(self.search.k)[:, self.ranks - 1]


class Survey(NamedTuple):
    searches: list[Neighborhoods]  # from all the items to the fewest
    fine: Level
    middle: Level
    coarse: Level


def nearest(subject: Subject, rng: np.random.Generator, centers: int = Centers().near) -> Neighborhoods:
    """Search around every item of small data, unless distances are slow, and else around a sample."""
    count = len(subject) if len(subject) <= subject.afford(WHOLE, centers) else centers
    return Neighborhoods(subject, subject.sample(count, rng), NEIGHBORS, rng)


def survey(near: Neighborhoods, centers: Centers = Centers()) -> Survey:  # noqa: B008
    """Go on from the search of all the items to the larger scales."""
    subject, rng, searches = near.subject, near.rng, [near]
    finest = min(len(subject), MOST_CALIBRATED)
    steps = math.ceil(math.log(len(subject) / finest, _LONGEST_STEP))
    for size in np.geomspace(len(subject), finest, steps + 1).round().astype(int).tolist()[1:]:
        searches.append(nearest(subject := subject.thinned(size, rng), rng, centers.near))
    near, part = searches[-1], subject.thinned(WHOLE, rng)
    count = centers.far if len(part) <= centers.near else part.afford(centers.far, centers.far // 4)
    around = np.sort(near.centers[evenly(near, count)]) if part is subject else part.sample(count, rng)
    far = Neighborhoods(part, around, max(NEIGHBORS, len(part) * NEIGHBORS // _COARSEST), rng)

    ranks, coarsest = np.arange(1, near.k + 1), min(finest, _COARSEST)
    ranks = ranks[: far.k]  # exclusions may leave fewer
    middle, coarse = (
        Level(far, np.minimum(ranks * len(part) // size, ranks * far.k // len(ranks)))
        for size in (math.isqrt(finest * coarsest), coarsest)
    )
    return Survey([*searches, far], Level(near, ranks), middle, coarse)


def evenly(search: Neighborhoods, count: int) -> Array:
    """Choose rows at even steps from the densest neighbourhood to the sparsest, whatever the items' order."""
    order = np.argsort(search.graph.distances.mean(axis=1), kind="stable")
    count = min(count, len(order))
    return order[(2 * np.arange(count) + 1) * len(order) // (2 * count)]
