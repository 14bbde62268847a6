"""Chooses the projection from a sample. Nothing here affects answers, only speed."""

import math
from collections.abc import Iterator

import numpy as np

from uncurse import _pca
from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.search.engine.projection import (
    LEAST_ERROR,
    Projection,
    SubspaceProjection,
    projection_error,
)
from uncurse.search.engine.quantization import LONGEST
from uncurse.search.engine.sampling import choose_frame, clip_outliers, draw
from uncurse.search.methods.quantized_lists.table import sweep_cost
from uncurse.search.planning.machine import MACHINE
from uncurse.search.planning.strategy import candidate_cost
from uncurse.spaces.dense.vectors import EuclideanSpace

_SAMPLE_BYTES = 64 << 20
_FITTED_ROWS, _PILOT_ROWS, _PILOT_QUERIES = 4096, 2048, 128
MAX_AXES, SAMPLED_ROWS = 1024, _FITTED_ROWS + _PILOT_ROWS
_FEWEST_TUNED = 256
_LEAST_SWEPT = 3000  # items: cells are visited whole, and the query is coded for each
# Among more items, bounds leave more for each neighbour than the pilot can show, so narrower codes don't pay.
_MOST_FORESEEN = 1_000_000
_CELL_RANK = 16  # a cell holds about so many of the pilot's rows
_MEASURED_NEIGHBOURS = 14  # a 10-NN query measures this many even if its bounds are perfect
_FINE_PREMIUM = 1.5  # for twice the memory
_ROTATED_CODE_ERROR = 0.006  # of a point's length


def choose_projection(
    space: EuclideanSpace, team: Team, rng: np.random.Generator
) -> tuple[Projection, bool, float]:
    """Choose the projection that makes a 10-NN query cheapest, judged on held-out items.

    With it come whether its codes are to be fine, and the share of the items whose cells such a query
    is expected to visit.
    """
    frame = choose_frame(space)
    if len(space) < _FEWEST_TUNED:
        return frame, False, 1.0
    rows = min(_PILOT_ROWS + min(16 * space.width, _FITTED_ROWS), max(_SAMPLE_BYTES // (4 * space.width), 64))
    sample = clip_outliers(draw(frame, rows, team, rng))[:, : space.width]
    held_out = min(_PILOT_ROWS, len(sample) // 2)
    axes = _pca.leading_axes(sample[held_out:] - sample[held_out:].mean(axis=0), MAX_AXES)
    team.check()
    pilot = _Pilot(space, sample[:held_out])
    rough, fine = (pilot.cost_of_all_coordinates(is_fine=is_fine) for is_fine in (False, True))
    best, choice = min(rough, _FINE_PREMIUM * fine), None
    for width, with_height, cost in pilot.costs_on(axes):
        if cost < best:
            best, choice = cost, (width, with_height)
    if choice is None:
        return frame, best < rough, pilot.visited_share
    width, with_height = choice
    return (
        SubspaceProjection.onto(frame, axes[:, : width - with_height], with_height=with_height, rng=rng),
        False,
        pilot.visited_share,
    )


class _Pilot:
    """Searches a sample in NumPy, to foretell how many items each projection would leave to be measured."""

    def __init__(self, space: EuclideanSpace, points: Array) -> None:
        self._space, self._points = space, points.astype(np.float64)  # far clusters would cancel in float32
        self._squares = np.einsum("ij,ij->i", self._points, self._points)
        self._distances = self._squared_distances(self._points, self._squares)
        self._rank = max(round(10 * len(points) / len(space)), 1)
        ranked = np.maximum(
            np.sort(np.partition(self._distances, _CELL_RANK, axis=1)[:, : _CELL_RANK + 1]), 0
        )
        self._radii = np.sqrt(ranked[:, self._rank - 1])
        # Cells are skipped from about twice the radius on.
        self.visited_share = float(np.mean(self._distances <= 4 * ranked[:, [self._rank - 1]]))
        # Codes are taken around a cell's centre where that is nearer than the origin, and are so much finer.
        self._fineness = np.sqrt(
            np.minimum(ranked[:, _CELL_RANK] / (self._squares[: len(ranked)] + LEAST_ERROR), 1)
        )

    @staticmethod
    def _squared_distances(points: Array, squares: Array) -> Array:
        queries = min(_PILOT_QUERIES, len(points) // 4)
        distances = (-2 * points[:queries]) @ points[queries:].T
        distances += squares[queries:]
        distances += squares[:queries, np.newaxis]
        return distances

    def _cost(self, width: int, squared_bounds: Array, code_errors: Array, projection_bounds: Array) -> float:
        queries = len(squared_bounds)
        scaled_radii = self._radii + 2 * (
            self._fineness * code_errors[:queries] + projection_bounds[:queries]
        )
        per_neighbour = np.count_nonzero(squared_bounds <= scaled_radii[:, np.newaxis] ** 2) / (
            queries * self._rank
        )
        sweeping = sweep_cost(
            self.visited_share * min(len(self._space), _MOST_FORESEEN) + _LEAST_SWEPT, width
        )
        return sweeping + _MEASURED_NEIGHBOURS * per_neighbour * candidate_cost(self._space, MACHINE)

    def cost_of_all_coordinates(self, *, is_fine: bool) -> float:
        width = self._space.width
        steps = np.sqrt(self._squares) / LONGEST if is_fine else np.abs(self._points).max(axis=1) / 127
        return self._cost(
            width * (1 + is_fine),
            self._distances,
            steps * math.sqrt(width / 12),
            projection_error(1, 1) * np.sqrt(self._squares),
        )

    def costs_on(self, axes: Array) -> Iterator[tuple[int, bool, float]]:
        """Yield (width, with height, cost), from wide to narrow, until narrowing no longer pays."""
        coordinates, lengths = self._space.width, np.sqrt(self._squares)
        projected, best = self._points @ axes, np.inf
        width = axes.shape[1]
        while width >= 8:
            inside = projected[:, :width]
            squares = np.einsum("ij,ij->i", inside, inside)
            bounds = self._squared_distances(inside, squares)
            projection_bound = projection_error(coordinates, width) * lengths
            errors = _ROTATED_CODE_ERROR * np.sqrt(squares)
            cost = self._cost(width, bounds, errors, projection_bound) + MACHINE.product * coordinates * width
            yield width, False, cost
            if cost > 1.25 * best:
                return
            best = min(best, cost)
            if width < coordinates:
                heights = np.sqrt(
                    np.maximum(self._squares - squares, 2 * projection_bound * lengths + LEAST_ERROR)
                )
                bounds += (heights[: len(bounds), np.newaxis] - heights[len(bounds) :]) ** 2
                cost = self._cost(
                    width, bounds, errors, projection_bound + 2 * projection_bound * lengths / heights
                )
                yield width, True, cost + MACHINE.product * coordinates * width
            step = 4 if width <= 64 else 1 << (width - 1).bit_length() - 3  # four widths to an octave
            width = (width - 1) // step * step
