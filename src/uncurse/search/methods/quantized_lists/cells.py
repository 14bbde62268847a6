"""Groups points in cells, and bounds a query's distance to everything in a cell."""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper, kernel
from uncurse.search.methods.quantized_lists.projection import LEAST_ERROR, ROUNDOFF, squared_length

HOME, NEAR, FAR = range(3)  # the stages of a query's visits
_NEAR_CELLS = 8
_LLOYD_ROUNDS = 5
_LEAST_DOUBT = np.float32(LEAST_ERROR**2)


class Cells(NamedTuple):
    """A point's *score* for a cell is its squared distance to the centre, less its own squared length."""

    centres: Array  # float32 (cells, padded width)
    weights: Array  # point @ weights + squares gives the scores
    squares: Array
    lengths: Array
    radii: Array  # no member is further from its centre
    blurs: Array  # no member's point has a larger error
    margins: Array  # [h, c]: every member of c scores at least this much more for h than for c
    slopes: Array  # [h, c]: 1 / (2 · distance between the centres), rounded down
    stages: Array  # [h, c]: when a query at home in h visits c

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self)


def _stages(ranks: Array) -> Array:
    return (ranks > 0).astype(np.uint8) + (ranks >= min(_NEAR_CELLS, max(len(ranks) // 4, 1)))


def runs(count: int, padded_width: int) -> Cells:
    """Cells of consecutive items, around the origin. They bound nothing, and cost nothing to make."""
    numbers = np.arange(count, dtype=np.int16)
    stages = _stages((numbers - numbers[:, np.newaxis]) % count)
    line, table = np.empty(0, np.float32), np.empty((0, 0), np.float32)
    return Cells(
        np.zeros((count, padded_width), np.float32), table, line, line, line, line, table, table, stages
    )


def around(centres: Array) -> Cells:
    """Empty cells around these centres."""
    exact = centres.astype(np.float64)
    squares = np.einsum("ij,ij->i", exact, exact)
    sums = squares + squares[:, np.newaxis]
    spans = np.sqrt(np.maximum(sums - 2 * exact @ exact.T, 0) + 1e-9 * sums) + LEAST_ERROR
    np.fill_diagonal(spans, 0)
    ranks = np.empty(spans.shape, np.int16)
    np.put_along_axis(ranks, spans.argsort(axis=1), np.arange(len(centres)), axis=1)
    slopes = np.divide(0.4999, spans, where=spans > 0, out=np.zeros(spans.shape, np.float32))
    squares = squares.astype(np.float32)
    weights = np.ascontiguousarray(-2 * centres.T)
    return emptied(
        Cells(centres, weights, squares, np.sqrt(squares), squares, squares, slopes, slopes, _stages(ranks))
    )


def emptied(cells: Cells) -> Cells:
    """The same centres without members, for one thread to `admit` points to."""
    radii, blurs = np.zeros((2, len(cells.centres)), np.float32)
    return cells._replace(radii=radii, blurs=blurs, margins=np.full_like(cells.slopes, 2.0**100))


def united(parts: list[Cells]) -> Cells:
    """The cells that hold the members of all the parts."""
    return parts[0]._replace(
        radii=reduce(np.maximum, [part.radii for part in parts]),
        blurs=reduce(np.maximum, [part.blurs for part in parts]),
        margins=np.ascontiguousarray(reduce(np.minimum, [part.margins for part in parts]).T),
    )


def _scores(points: Array, weights: Array, squares: Array) -> tuple[Array, Array]:
    """Each point's scores, and its home: the cell where it scores least."""
    scores = points @ weights
    scores += squares
    return scores, scores.argmin(axis=1)


def admit(cells: Cells, points: Array, errors: Array) -> Array:
    """Find each point's home, and widen that cell's bounds to hold it. Margins are [c, h] until `united`."""
    scores, homes = _scores(points, cells.weights, cells.squares)
    _widen(cells, points, errors, homes, scores)
    return homes


def locate(cells: Cells, points: Array, errors: Array) -> tuple[Array, Array]:
    """Each point's home, and its *gap* to each cell: a lower bound on the distance to any member."""
    if not cells.radii.size:
        return np.zeros(len(points), np.intp), np.zeros((len(points), len(cells.centres)), np.float32)
    scores, homes = _scores(points, cells.weights, cells.squares)
    _turn_into_gaps(cells, points, errors, homes, scores)
    return homes, scores


@helper
def _rounding(points: Array) -> np.float32:
    """Bounds the relative error of a float32 dot product of points, and of the few steps that follow."""
    return np.float32(1.1 * (points.shape[1] + 16) * ROUNDOFF)


@helper
def _doubt(rounding: np.float32, centre_length: np.float32, point_length: np.float32) -> np.float32:
    """Bounds the error of a score."""
    return rounding * centre_length * (centre_length + point_length + point_length) + _LEAST_DOUBT


@kernel
def _widen(cells: Cells, points: Array, errors: Array, homes: Array, scores: Array) -> None:
    rounding = _rounding(points)
    for row in range(homes.size):
        home, line, square = homes[row], scores[row], squared_length(points[row])
        length, margins = np.float32(math.sqrt(square)), cells.margins[homes[row]]
        at_home = line[home] + _doubt(rounding, cells.lengths[home], length)
        radius = math.sqrt(max(at_home + square * (1 + rounding), 0.0))
        cells.radii[home] = max(cells.radii[home], radius * (1 + rounding))
        cells.blurs[home] = max(cells.blurs[home], errors[row] * (1 + rounding))
        for cell in range(line.size):
            margins[cell] = min(
                margins[cell], line[cell] - _doubt(rounding, cells.lengths[cell], length) - at_home
            )


@kernel
def _turn_into_gaps(cells: Cells, points: Array, errors: Array, homes: Array, scores: Array) -> None:
    rounding = _rounding(points)
    for row in range(homes.size):
        home, line, square = homes[row], scores[row], squared_length(points[row])
        length, least_square = np.float32(math.sqrt(square)), np.float32(square * (1 - rounding))
        error = np.float32(errors[row] * (1 + rounding))
        at_home = line[home] + _doubt(rounding, cells.lengths[home], length)
        margins, slopes = cells.margins[home], cells.slopes[home]
        for cell in range(line.size):
            score = line[cell] - _doubt(rounding, cells.lengths[cell], length)
            beyond_ball = math.sqrt(max(score + least_square, np.float32(0))) - cells.radii[cell]
            beyond_plane = (score - at_home + margins[cell]) * slopes[cell]
            line[cell] = max(beyond_ball, beyond_plane) - (cells.blurs[cell] + error)


def k_means(sample: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The centres and spreads of up to `count` cells. Rough ones do: bounds are measured, not assumed."""
    centres = sample[rng.choice(len(sample), count, replace=False)]
    least = len(sample) / count / 4
    for remaining in reversed(range(_LLOYD_ROUNDS)):
        _, homes = _scores(sample, -2 * centres.T, np.einsum("ij,ij->i", centres, centres))
        sizes = np.bincount(homes, minlength=len(centres))
        members = np.split(sample[homes.argsort()], sizes.cumsum()[:-1])
        kept = np.flatnonzero(sizes >= least)
        means = [members[cell].mean(axis=0) for cell in kept]
        if remaining:  # spend the centres that attracted too little on halving the largest cells
            for place in np.argsort(-sizes[kept])[: count - len(kept)]:
                nudge = (rng.choice(members[kept[place]]) - means[place]) / 64
                means.append(means[place] + nudge)
                means[place] -= nudge
        centres = np.array(means)
    spreads = [
        np.linalg.norm(members[c] - mean) / math.sqrt(sizes[c]) for c, mean in zip(kept, centres, strict=True)
    ]
    return centres, np.array(spreads)


def tour(centres: Array) -> Array:
    """An order that keeps near centres together, so that queries sorted by home share most cells."""
    if len(centres) <= 4:
        return np.arange(len(centres))
    offsets = centres - centres.mean(axis=0)
    along = offsets @ offsets[0]
    for _ in range(3):  # towards the principal axis
        along = offsets @ (along / (np.abs(along).max() or 1) @ offsets)
    return np.concatenate([half[tour(centres[half])] for half in np.array_split(along.argsort(), 2)])
