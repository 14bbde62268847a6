"""Fits the projection whose points the graph's rows hold, and codes the items."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from uncurse import _pca
from uncurse._native import Array
from uncurse._native.cpu import BYTE_DOT
from uncurse._native.simd import aligned
from uncurse._native.threads import Team
from uncurse.search.engine.projection import SubspaceProjection, padded
from uncurse.search.engine.sampling import choose_frame, clip_outliers, draw
from uncurse.search.engine.units import Units
from uncurse.search.methods.graph.codes import LINE, TERM_BYTES, encode_rows
from uncurse.spaces.dense.vectors import EuclideanSpace

MAX_SIZE, SAMPLED_ROWS = 1024, 4096
_SAMPLE_BYTES = 64 << 20
_QUERIES, _K, _RANK = 128, 10, 14
_RETAINED = 0.985  # of a sample's k nearest, which must come within that rank


class Projecting(NamedTuple):
    """What a kernel needs to project a query. Axes of 8 bits stay in the cache, and are exact enough."""

    origin: Array
    scale: float
    axes: Array  # int32 (padded coordinates / 4, size): four coordinates of each axis together, as bytes
    zeros: Array


@dataclass(frozen=True)
class Coding:
    projection: SubspaceProjection  # its axes are padded to the size of a row

    @property
    def size(self) -> int:
        return self.projection.axes.shape[1]

    @cached_property
    def units(self) -> Units:
        return Units.of(self.projection.space.geometry, self.projection.scale)

    @cached_property
    def projecting(self) -> Projecting:
        projection, step = self.projection, float(np.abs(self.projection.axes).max()) / 127 or 1
        levels = np.zeros((padded(len(projection.axes)), self.size), np.int16)
        levels[: len(projection.axes)] = np.rint(projection.axes / step)
        axes = aligned((len(levels) // 4, self.size), np.int32)
        together = (
            (levels + BYTE_DOT.item_offset).astype(np.uint8).reshape(-1, 4, self.size).transpose(0, 2, 1)
        )
        axes.view(np.uint8).reshape(together.shape)[:] = together
        zeros = np.zeros(max(self.size, len(levels)), np.float32)
        return Projecting(projection.origin, projection.scale * step, axes, zeros)

    def encoded(self, team: Team, share: float) -> tuple[Array, Array, Array]:
        """Return each item's row, how far that is from its projection at most, and its hash."""
        space, at_once, zeros = self.projection.space, self.projection.rows_at_once, self.projecting.zeros
        rows = aligned((len(space), self.size), np.uint8)
        errors, hashes = np.empty(len(space), np.float32), np.empty(len(space), np.uint64)

        def fill(start: int) -> None:
            part = slice(start, min(start + at_once, len(space)))
            points, own = self.projection(space.items, np.arange(part.start, part.stop, dtype=np.int32))
            encode_rows(points, zeros, own, rows[part], hashes[part])
            errors[part] = own
            team.advance(share * len(points) / len(space))

        # BLAS may round by the shape of a product, so these runs don't depend on the threads.
        team.run(fill, range(0, len(space), at_once))
        return rows, errors, hashes


def largest_size(width: int) -> int:
    """Return the bytes of the longest row. It has all coordinates up to 248, and then two thirds of them."""
    whole = -(-(width + TERM_BYTES) // LINE) * LINE
    return min(whole, max(4 * LINE, 2 * width // 3 // LINE * LINE), MAX_SIZE)


def fitted(space: EuclideanSpace, team: Team, rng: np.random.Generator) -> Coding:
    """Keep the fewest principal axes under which a sample's neighbours stay about the same."""
    frame, most = choose_frame(space), largest_size(space.width)
    count = min(SAMPLED_ROWS, max(_SAMPLE_BYTES // (4 * space.width), 256))
    sample = clip_outliers(draw(frame, count, team, rng))[:, : space.width]
    fitting = sample[_QUERIES:] if len(sample) > 2 * _QUERIES else sample
    axes = _pca.leading_axes(fitting - fitting.mean(axis=0), MAX_SIZE)
    team.check()
    size = most if len(sample) <= 2 * _QUERIES else _least_size(sample, axes[:, :most], most)
    projection = SubspaceProjection.onto(frame, axes[:, : size - TERM_BYTES], with_height=False, rng=rng)
    padding = (0, 0), (0, size - projection.axes.shape[1])
    return Coding(replace(projection, axes=np.pad(projection.axes, padding)))


def _least_size(sample: Array, axes: Array, most: int) -> int:
    def scores(points: Array) -> Array:
        return (
            np.einsum("ij,ij->i", points[_QUERIES:], points[_QUERIES:])
            - 2 * points[:_QUERIES] @ points[_QUERIES:].T
        )

    nearest, projected = scores(sample).argpartition(_K)[:, :_K], sample @ axes.astype(np.float32)
    for size in range(LINE, most, LINE):
        found = scores(projected[:, : size - TERM_BYTES])
        cuts = np.partition(found, _RANK)[:, [_RANK]]
        if np.mean(np.take_along_axis(found, nearest, 1) <= cuts) >= _RETAINED:
            return size
    return most
