"""Draws worlds, and records the statistics that the estimator sees of each."""

import numpy as np
from joblib import Parallel, delayed

from calibration.worlds import structured_world, world
from uncurse.measures.dimension.auto.levels import FEWEST_ITEMS, survey
from uncurse.measures.dimension.auto.statistics import describe
from uncurse.measures.duplicates import take_census
from uncurse.measures.subject import Subject

BATCH = 1000
_GENERIC = 60  # batches; later ones are of structured worlds


def observe(seed):
    """A world's dimension, kind and statistics; None if too few of its points differ."""
    made, rng = (
        (world if seed < _GENERIC * BATCH else structured_world)(seed),
        np.random.default_rng([seed, 2]),
    )
    subject = Subject.of(made.data, made.metric, made.metric_params, 1)
    subject = take_census(subject, rng).cleaned(subject)
    if len(subject) < FEWEST_ITEMS:
        return None
    return seed, made.dimension, made.kind, *describe(survey(subject, rng), rng)


def _batch(number, path):
    if not path.exists():
        rows = filter(None, map(observe, range(number * BATCH, (number + 1) * BATCH)))
        names = ("seeds", "dimensions", "kinds", "readings", "clues")
        np.savez(path, **dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True)))


def simulate(batches, folder):
    """The columns of all batches. Those already in `folder` are not drawn again."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{number}.npz" for number in range(batches)]
    Parallel(-1, verbose=10)(delayed(_batch)(*each) for each in enumerate(paths))
    files = [dict(np.load(path)) for path in paths]
    return {name: np.concatenate([file[name] for file in files]) for name in files[0]}
