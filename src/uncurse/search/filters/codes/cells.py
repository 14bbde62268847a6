"""Groups points in cells, and bounds a query's distance to everything in a cell."""

import math
from typing import NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import kernel
from uncurse.search.filters.codes.projection import LEAST_ERROR, ROUNDOFF, squared_length

# A k-NN query visits its own cell, then those that rank below each of these, then the rest, and settles
# its threshold in between.
_STAGE_RANKS = (1, 8, 64)
STAGES = len(_STAGE_RANKS) + 1
_LLOYD_ROUNDS = 5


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
    stages = np.zeros(ranks.shape, np.uint8)
    for rank in _STAGE_RANKS:
        if rank == 1 or 4 * rank <= len(ranks):  # a stage must leave enough cells to profit from it
            stages += ranks >= rank
    return stages


def runs(count: int, padded_width: int) -> Cells:
    """Cells of consecutive items, around the origin. They bound nothing, and cost nothing to make."""
    numbers = np.arange(count, dtype=np.int16)
    stages = _stages((numbers - numbers[:, np.newaxis]) % count)
    line, table = np.empty(0, np.float32), np.empty((0, 0), np.float32)
    return Cells(np.zeros((count, padded_width), np.float32), table, line, line, line, line, table, table, stages)


def around(centres: Array) -> Cells:
    """Empty cells around these centres; `enclose` must then be shown every member."""
    exact = centres.astype(np.float64)
    squares = np.einsum("ij,ij->i", exact, exact)
    sums = squares + squares[:, np.newaxis]
    spans = np.sqrt(np.maximum(sums - 2 * exact @ exact.T, 0) + 1e-9 * sums) + LEAST_ERROR
    np.fill_diagonal(spans, 0)
    ranks = np.empty(spans.shape, np.int16)
    np.put_along_axis(ranks, spans.argsort(axis=1), np.arange(len(centres)), axis=1)
    slopes = np.divide(0.4999, spans, where=spans > 0, out=np.zeros(spans.shape, np.float32))
    radii, blurs = np.zeros((2, len(centres)), np.float32)
    weights, margins = np.ascontiguousarray(-2 * centres.T), np.full(spans.shape, 2.0**60, np.float32)
    squares = squares.astype(np.float32)
    return Cells(centres, weights, squares, np.sqrt(squares), radii, blurs, margins, slopes, _stages(ranks))


def _score_doubt(cells: Cells) -> float:
    """Times c·(c + 2p), for a centre of length c and a point of length p, this bounds a score's error."""
    return 1.1 * (cells.centres.shape[1] + 16) * ROUNDOFF


def nearest_centres(points: Array, weights: Array, squares: Array) -> Array:
    scores = points @ weights
    scores += squares
    return scores.argmin(axis=1)


def enclose(cells: Cells, cell: int, points: Array, errors: Array) -> None:
    """Widen a cell's bounds to hold these points."""
    offsets = points - cells.centres[cell]
    rounding = 1 + _score_doubt(cells)
    radius = math.sqrt(np.einsum("ij,ij->i", offsets, offsets).max()) * rounding + LEAST_ERROR
    cells.radii[cell] = max(cells.radii[cell], radius)
    cells.blurs[cell] = max(cells.blurs[cell], errors.max() * rounding)
    # Scores are linear, so a member's scores are its offset's plus its centre's.
    scores = offsets @ cells.weights
    scores -= scores[:, [cell]]
    at_centre = cells.centres[cell] @ cells.weights + cells.squares
    doubts = _score_doubt(cells) * cells.lengths * (cells.lengths + 2 * (cells.lengths[cell] + radius))
    margins = scores.min(axis=0) + (at_centre - at_centre[cell]) - (doubts + doubts[cell])
    cells.margins[:, cell] = np.minimum(cells.margins[:, cell], margins)


def locate(cells: Cells, points: Array, errors: Array) -> tuple[Array, Array]:
    """Each point's home cell, and its *gap* to each cell: a lower bound on the distance to any member."""
    homes = np.zeros(len(points), np.int64)
    if not cells.radii.size:
        return homes, np.zeros((len(points), len(cells.centres)), np.float32)
    gaps = points @ cells.weights
    _find_gaps(cells, points, errors, _score_doubt(cells), homes, gaps)
    return homes, gaps


@kernel
def _find_gaps(cells: Cells, points: Array, errors: Array, doubt: float, homes: Array, gaps: Array) -> None:
    """Overwrite `gaps`, which arrives as `points @ weights`."""
    for row in range(homes.size):
        line, home, best = gaps[row], 0, np.float32(np.inf)
        for cell in range(line.size):
            score = line[cell] + cells.squares[cell]
            if score < best:
                home, best = cell, score
        homes[row] = home
        square = squared_length(points[row])
        twice, unit = np.float32(2 * math.sqrt(square)), np.float32(doubt)
        least_square, error = np.float32(square * (1 - doubt)), np.float32(errors[row] * (1 + doubt))
        best += unit * cells.lengths[home] * (cells.lengths[home] + twice)
        margins, slopes = cells.margins[home], cells.slopes[home]
        for cell in range(line.size):
            score = line[cell] + cells.squares[cell] - unit * cells.lengths[cell] * (cells.lengths[cell] + twice)
            beyond_ball = math.sqrt(max(score + least_square, np.float32(0))) - cells.radii[cell]
            beyond_plane = (score - best + margins[cell]) * slopes[cell]
            line[cell] = max(beyond_ball, beyond_plane) - (cells.blurs[cell] + error)


def k_means(sample: Array, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The centres and spreads of up to `count` cells. Rough ones do: bounds are measured, not assumed."""
    centres = sample[rng.choice(len(sample), count, replace=False)]
    least = len(sample) / count / 4
    for remaining in reversed(range(_LLOYD_ROUNDS)):
        homes = nearest_centres(sample, -2 * centres.T, np.einsum("ij,ij->i", centres, centres))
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
    spreads = [np.linalg.norm(members[c] - mean) / math.sqrt(sizes[c]) for c, mean in zip(kept, centres, strict=True)]
    return centres, np.array(spreads)
