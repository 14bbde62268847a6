"""Coarser scales come from thinner samples: 64 neighbours among a tenth of the items reach as far as 640."""

import math

import numpy as np

from uncurse.measures.dimension.neighborhoods import Neighborhoods
from uncurse.measures.subject import Subject

FEWEST_ITEMS = 10
MOST_CALIBRATED = 50_000  # items; finer scales serve the profile alone
_COARSEST = 192
_NEIGHBORS = 64
_LONGEST_STEP = 32
_FINE_CENTERS, _COARSE_CENTERS = 1024, 256


def survey(subject: Subject, rng: np.random.Generator) -> list[Neighborhoods]:
    """List neighbourhoods from all the items down to the thinnest sample. The last three are calibrated."""
    finest = min(len(subject), MOST_CALIBRATED)
    coarsest = min(finest, _COARSEST)
    steps = math.ceil(math.log(len(subject) / finest, _LONGEST_STEP))
    sizes = np.geomspace(len(subject), finest, steps + 1).round().astype(int).tolist()
    levels: list[Neighborhoods] = []
    for size in [*sizes, math.isqrt(finest * coarsest), coarsest]:
        if levels and size == len(subject):
            levels.append(levels[-1])
            continue
        subject = subject.thinned(size, rng)
        centers = subject.sample(_FINE_CENTERS if size >= finest else _COARSE_CENTERS, rng)
        levels.append(Neighborhoods(subject, centers, _NEIGHBORS, rng))
    return levels
