"""Small pictures of items, where items are images."""

import math

import numpy as np

from uncurse._native import Array
from uncurse.measures.subject import Subject
from uncurse.spaces.dense.vectors import Vectors

_SMALLEST, _LARGEST = 8, 96  # pixels on a side


def find_image_shape(subject: Subject, given: tuple[int, ...] | None) -> tuple[int, ...] | None:
    space = subject.space
    if given is not None:
        if not (isinstance(space, Vectors) and math.prod(given) == space.width and _is_image(tuple(given))):
            raise ValueError(
                f"image_shape must be a row's (height, width) or (height, width, channels), not {given}."
            )
        return tuple(given)
    if not isinstance(space, Vectors) or not space.keeps_columns or len(subject) < 2:
        return None
    if len(space.item_shape) > 1:
        return (
            space.item_shape
            if _is_image(space.item_shape) and min(space.item_shape[:2]) >= _SMALLEST
            else None
        )
    side = math.isqrt(space.width)
    if side < _SMALLEST or side**2 != space.width:
        return None
    # In a flattened picture, a pixel is like the one a whole line on, and unlike that half a line on.
    rows = subject.coordinates(subject.sample(64, np.random.default_rng(0)))
    rows -= rows.mean(axis=0)
    same, beside, below = (
        np.sum(rows[:, lag:] * rows[:, : space.width - lag]) for lag in (0, side // 2, side)
    )
    return (side, side) if below > 0.3 * same and below > beside + 0.1 * same else None


def thumbnail(subject: Subject, item: int, shape: tuple[int, ...]) -> Array:
    """Make a small picture of an item, in grey or RGB values from 0 to 1."""
    step = -(-max(shape[:2]) // _LARGEST)
    pixels = subject.coordinates(np.array([item])).reshape(*shape[:2], -1)[::step, ::step, :3]
    # A blank has no range to stretch, and is shown black or white.
    pixels = (pixels - pixels.min()) / np.ptp(pixels) if np.ptp(pixels) else (pixels > 0).astype(float)
    return pixels[..., 0] if pixels.shape[2] == 1 else pixels


def _is_image(shape: tuple[int, ...]) -> bool:
    return min(shape, default=0) > 0 and (len(shape) == 2 or shape[2:] in ((1,), (3,), (4,)))
