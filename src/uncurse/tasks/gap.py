"""Proposes a radius for duplicates: a gap in the distances that the intrinsic dimension makes improbable."""

import math

import numpy as np

from uncurse._native import Array
from uncurse.measures.dimension.ties import shell_edges

NEIGHBORS = 20
_WIDTH = 1.25  # the ratio of a gap's ends
_WIDTH_IF_TIED = 2.9  # so that the steps from 1 edit to 2, or within a grid, are no gaps
_MOST_INSIDE = 0.02  # of the pairs below it
_EXCESS = 20  # times as many pairs lie below it as chance would put there
_SURPRISE = 14  # minus the logarithm of the chance of such a gap, were there no kinds of pair
_CANDIDATES = 400


def gap_in(distances: Array) -> float | None:
    """Find a radius within the last gap among the neighbour distances of distinct items."""
    distances = distances[distances[:, -1] > 0]
    lengths = np.sort(distances[distances > 0])
    half = distances.shape[1] // 2
    if half < 3 or not len(lengths):
        return None
    dimension = math.log(2) / max(
        np.median(np.log(distances[:, -1] / np.maximum(distances[:, half - 1], 1e-300))), 1e-3
    )
    width = _WIDTH if shell_edges(distances[:: len(distances) // 2000 + 1]) is None else _WIDTH_IF_TIED

    # A gap starts at a distance that occurs. Try those before the longest steps, and a spread of the rest.
    longest = np.argsort(-np.diff(np.log(lengths)))[:_CANDIDATES]
    starts = np.unique(lengths[np.r_[longest, np.geomspace(1, len(lengths), _CANDIDATES).astype(int) - 1]])
    reaches = np.sort(distances[:: len(distances) // 5000 + 1, -1])
    radius, settled, widest, explained = None, 0, 0.0, 0
    for start in starts[starts * width < np.median(reaches)]:
        below, end = lengths.searchsorted([start, start * width], "right")
        steps = np.diff(np.log(inside := lengths[below - 1 : end + 1]))
        # A gap goes on while few pairs join it. Any further gap must be earned by the pairs since.
        goes_on = below - settled <= _MOST_INSIDE * (settled - explained)
        count = below - (explained if goes_on else settled)
        by_chance = distances.size * np.mean(np.minimum(start / reaches, 1) ** dimension)
        # Each pair is listed twice. In real data's crowded spots, distances thin out as in few dimensions.
        surprise = count / 2 * min(dimension, 2 + dimension / 4) * max(math.log(width), steps.max())
        if end - below > _MOST_INSIDE * count or count < _EXCESS * by_chance or surprise < _SURPRISE:
            continue
        if not goes_on:
            explained, settled, widest = settled, below, 0
        if steps.max() > widest:
            widest, radius = steps.max(), float(np.sqrt(inside[steps.argmax() : steps.argmax() + 2]).prod())
    return radius
