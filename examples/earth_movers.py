"""Find similar digits under the earth mover's distance, and count the calls that pivots save.

Run `python examples/earth_movers.py [QUERIES]`. Each distance solves an assignment problem.
"""

import sys
import time

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits

import uncurse

GRAINS = 100
PIXELS = np.indices((8, 8)).reshape(2, -1).T
BETWEEN_PIXELS = cdist(PIXELS, PIXELS)


def as_grains(image):
    """The image's ink as equal grains: the pixel that each one lies on."""
    return np.searchsorted(image.cumsum() / image.sum(), (np.arange(GRAINS) + 0.5) / GRAINS)


def earth_movers(one, other):
    """How far the grains must travel, on average, to turn one image into the other."""
    journeys = BETWEEN_PIXELS[one][:, other]
    return journeys[linear_sum_assignment(journeys)].mean()


def main(count=300):
    digits = load_digits()
    piles = [as_grains(image) for image in digits.data]
    items, queries = piles[count:], piles[:count]

    calls = 0

    def counted(one, other):
        nonlocal calls
        calls += 1
        return earth_movers(one, other)

    start = time.perf_counter()
    index = uncurse.Index(items, metric=uncurse.Metric(counted))
    hits = index.knn(queries, k=1)
    seconds = time.perf_counter() - start

    checked = uncurse.Index(items, metric=earth_movers, method="scan").knn(queries[:2], k=1)
    assert (checked.indices == hits.indices[:2]).all()

    scan = len(queries) * len(items)
    accuracy = np.mean(digits.target[count:][hits.indices[:, 0]] == digits.target[:count])
    print(index.explain())
    print(f"A query took {hits.evaluations.mean():,.0f} calls, where a scan takes {len(items):,}.")
    print(f"With the build: {calls:,} calls in {seconds:.0f} s, {calls / scan:.0%} of a scan's {scan:,}.")
    print(f"The nearest image shows the same digit for {accuracy:.0%} of the queries.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
