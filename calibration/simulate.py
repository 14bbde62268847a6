"""Draws worlds, and records what the estimator sees of each."""

from typing import NamedTuple

import joblib
import numpy as np

from calibration.worlds import world
from uncurse.measures.dimension.auto.levels import FEWEST_ITEMS, NEIGHBORS, Centers, survey
from uncurse.measures.dimension.auto.profile import profile_of
from uncurse.measures.dimension.auto.statistics import Statistics, describe
from uncurse.measures.dimension.neighborhoods import Neighborhoods
from uncurse.measures.dimension.result import Profile
from uncurse.measures.duplicates import take_census
from uncurse.measures.subject import Subject

BATCH = 500
_CENTERS = Centers(768, 48, 20)  # fewer than in use, which is quicker and errs towards doubt


class Observation(NamedTuple):
    dimension: float
    kind: int
    family: str
    noise: str
    items: int
    statistics: Statistics
    profile: Profile


def observe(seed):
    """Return what is seen of a world, or None if too few of its points differ."""
    made, rng = world(seed), np.random.default_rng([seed, 2])
    subject = Subject.of(made.data, made.metric, made.metric_params, 1)
    subject = take_census(subject, rng).cleaned(subject)
    if len(subject) < FEWEST_ITEMS:
        return None
    seen = survey(Neighborhoods(subject, subject.sample(_CENTERS.near, rng), NEIGHBORS, rng), _CENTERS)
    return Observation(*made[1:5], len(subject), describe(seen, _CENTERS.spectra), profile_of(seen.searches))


def batch(number):
    return list(filter(None, map(observe, range(number * BATCH, (number + 1) * BATCH))))


def simulate(batches, folder):
    """Return the observations of all batches. Those already in `folder` are not drawn again."""
    cached = joblib.delayed(joblib.Memory(folder, verbose=0).cache(batch))
    return [each for some in joblib.Parallel(-1, verbose=10)(map(cached, range(batches))) for each in some]
