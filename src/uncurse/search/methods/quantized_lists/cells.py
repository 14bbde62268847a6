"""Groups points in cells, and bounds a query's distance to everything in a cell."""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import helper, kernel
from uncurse.search.engine.projection import LEAST_ERROR, ROUNDOFF, squared_length

NEAREST, NEAR, FAR = range(3)  # the stages of a query's visits
_NEAR_CELLS = 8
_LLOYD_ROUNDS = 5
_LEAST_ROUNDING_ERROR = np.float32(LEAST_ERROR**2)


class Cells(NamedTuple):
    """A point's *score* for a cell is its squared distance to the centre, less its own squared length."""

    centres: Array  # float32 (cells, padded width)
    weights: Array  # point @ weights + squares gives the scores
    squares: Array
    lengths: Array
    radii: Array  # no member is further from its centre
    max_errors: Array  # no member's point has a larger error
    margins: Array  # [h, c]: every member of c scores at least this much more for h than for c
    slopes: Array  # [h, c]: 1 / (2 · distance between the centres), rounded down
    stages: Array  # [h, c]: when a query whose nearest cell is h visits c

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self)


def _stages(ranks: Array) -> Array:
    return (ranks > 0).astype(np.uint8) + (ranks >= min(_NEAR_CELLS, max(len(ranks) // 4, 1)))


def runs(count: int, padded_width: int) -> Cells:
    """Make cells of consecutive items, around the origin. They bound nothing, and cost nothing."""
    numbers = np.arange(count, dtype=np.int16)
    stages = _stages((numbers - numbers[:, np.newaxis]) % count)
    vector, table = np.empty(0, np.float32), np.empty((0, 0), np.float32)
    return Cells(
        np.zeros((count, padded_width), np.float32),
        table,
        vector,
        vector,
        vector,
        vector,
        table,
        table,
        stages,
    )


def around(centres: Array) -> Cells:
    """Make empty cells around these centres."""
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
    """Return the same centres without members, for one thread to `admit` points to."""
    radii, max_errors = np.zeros((2, len(cells.centres)), np.float32)
    return cells._replace(radii=radii, max_errors=max_errors, margins=np.full_like(cells.slopes, 2.0**100))


def united(parts: list[Cells]) -> Cells:
    """Return the cells that hold the members of all the parts."""
    return parts[0]._replace(
        radii=reduce(np.maximum, [part.radii for part in parts]),
        max_errors=reduce(np.maximum, [part.max_errors for part in parts]),
        margins=np.ascontiguousarray(reduce(np.minimum, [part.margins for part in parts]).T),
    )


def _scores(points: Array, weights: Array, squares: Array) -> tuple[Array, Array]:
    """Return each point's scores, and its nearest cell, which is where it scores least."""
    scores = points @ weights
    scores += squares
    return scores, scores.argmin(axis=1)


def admit(cells: Cells, points: Array, errors: Array) -> Array:
    """Find each point's nearest cell, and widen its bounds to hold it. Margins are [c, h] until `united`."""
    scores, nearest_cells = _scores(points, cells.weights, cells.squares)
    _widen(cells, points, errors, nearest_cells, scores)
    return nearest_cells


def locate(cells: Cells, points: Array, errors: Array) -> tuple[Array, Array]:
    """Return each point's nearest cell, and a lower bound on its distance to the members of every cell."""
    if not cells.radii.size:
        return np.zeros(len(points), np.intp), np.zeros((len(points), len(cells.centres)), np.float32)
    scores, nearest_cells = _scores(points, cells.weights, cells.squares)
    turn_into_lower_bounds(cells, points, errors, nearest_cells, scores)
    return nearest_cells, scores


@helper
def _rounding(points: Array) -> np.float32:
    """Bounds the relative error of a float32 dot product of points, and of the few steps that follow."""
    return np.float32(1.1 * (points.shape[1] + 16) * ROUNDOFF)


@helper
def _rounding_error(rounding: np.float32, centre_length: np.float32, point_length: np.float32) -> np.float32:
    """Bound the rounding error of a score."""
    return rounding * centre_length * (centre_length + point_length + point_length) + _LEAST_ROUNDING_ERROR


@kernel
def _widen(cells: Cells, points: Array, errors: Array, nearest_cells: Array, scores: Array) -> None:
    rounding = _rounding(points)
    for row in range(nearest_cells.size):
        nearest_cell, row_scores, square = nearest_cells[row], scores[row], squared_length(points[row])
        length, margins = np.float32(math.sqrt(square)), cells.margins[nearest_cells[row]]
        nearest_score = row_scores[nearest_cell] + _rounding_error(
            rounding, cells.lengths[nearest_cell], length
        )
        radius = math.sqrt(max(nearest_score + square * (1 + rounding), 0.0))
        cells.radii[nearest_cell] = max(cells.radii[nearest_cell], radius * (1 + rounding))
        cells.max_errors[nearest_cell] = max(cells.max_errors[nearest_cell], errors[row] * (1 + rounding))
        for cell in range(row_scores.size):
            margins[cell] = min(
                margins[cell],
                row_scores[cell] - _rounding_error(rounding, cells.lengths[cell], length) - nearest_score,
            )


@kernel
def turn_into_lower_bounds(
    cells: Cells, points: Array, errors: Array, nearest_cells: Array, scores: Array
) -> None:
    rounding = _rounding(points)
    for row in range(nearest_cells.size):
        nearest_cell, row_scores, square = nearest_cells[row], scores[row], squared_length(points[row])
        length, least_square = np.float32(math.sqrt(square)), np.float32(square * (1 - rounding))
        error = np.float32(errors[row] * (1 + rounding))
        nearest_score = row_scores[nearest_cell] + _rounding_error(
            rounding, cells.lengths[nearest_cell], length
        )
        margins, slopes = cells.margins[nearest_cell], cells.slopes[nearest_cell]
        for cell in range(row_scores.size):
            score = row_scores[cell] - _rounding_error(rounding, cells.lengths[cell], length)
            beyond_ball = math.sqrt(max(score + least_square, np.float32(0))) - cells.radii[cell]
            beyond_plane = (score - nearest_score + margins[cell]) * slopes[cell]
            row_scores[cell] = max(beyond_ball, beyond_plane) - (cells.max_errors[cell] + error)


def k_means(sample: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Find the centres and spreads of up to `count` cells. Rough ones do, as bounds are measured."""
    centres = sample[rng.choice(len(sample), count, replace=False)]
    least = len(sample) / count / 4
    for remaining in reversed(range(_LLOYD_ROUNDS)):
        _, nearest_cells = _scores(sample, -2 * centres.T, np.einsum("ij,ij->i", centres, centres))
        sizes = np.bincount(nearest_cells, minlength=len(centres))
        members = np.split(sample[nearest_cells.argsort()], sizes.cumsum()[:-1])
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


def locality_order(centres: Array) -> Array:
    """Order centres so that near ones stay together. Queries sorted by cell then share most visits."""
    if len(centres) <= 4:
        return np.arange(len(centres))
    offsets = centres - centres.mean(axis=0)
    along = offsets @ offsets[0]
    for _ in range(3):  # towards the principal axis
        along = offsets @ (along / (np.abs(along).max() or 1) @ offsets)
    return np.concatenate(
        [half[locality_order(centres[half])] for half in np.array_split(along.argsort(), 2)]
    )
