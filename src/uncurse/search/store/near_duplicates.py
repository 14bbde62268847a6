"""Finds large balls of items that lie very close together.

No filter can tell such items apart from afar, so a join would handle every pair of them. But the ends of a
few random pairs lead to every ball that holds a sizeable share of all pairs.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.search.engine.job import measure_together
from uncurse.spaces.base import Space

_FEWEST_ITEMS = 1024
_ITEMS_A_PAIR = 16  # one pair is drawn for so many items
_LEAST_PAIRS_AN_ITEM = (
    64  # a ball with fewer pairs than this, for each item of the space, is not worth a pass
)
_MOST_MISSES = 2
_TIGHT = 2.0**-10  # of a long distance: quantised coordinates resolve little that is finer
_ROUNDING = 1e-6


class Ball(NamedTuple):
    """Some items around one of them. Lengths are in the space's true metric, and allow for rounding."""

    members: Array  # ascending
    least: Array  # no item of the space is nearer to the centre than this,
    most: Array  # or further from it than this

    def lower_bounds(self) -> Array:
        """Bound the length from each member to any other item, and from each other item to any member."""
        bounds, others = self.least - self.most[self.members].max(), self.least.copy()
        others[self.members] = np.inf
        bounds[self.members] = others.min() - self.most[self.members]
        return bounds


def crowded_balls(space: Space[Any], radius: float | None, team: Team) -> Iterator[Ball]:
    """Yield disjoint balls of this radius, or else of a tiny one, that hold many items each."""
    if space.geometry is None or space.opaque or len(space) < _FEWEST_ITEMS:
        return
    geometry, everyone = space.geometry, np.arange(len(space), dtype=np.int32)
    left, right = np.random.default_rng(0).choice(everyone, (2, len(space) // _ITEMS_A_PAIR))
    drawn = measure_together(space, space.items, left, right, team)
    if radius is None:
        radius = geometry.reported(_TIGHT * geometry.true_metric(np.quantile(drawn, 0.9, method="lower")))
    centres = left[(drawn <= radius) & (left != right)].tolist()
    is_free, misses, slack = np.ones(len(space), bool), 0, 4 * geometry.true_metric(geometry.slack)
    for centre in centres if len(centres) > _MOST_MISSES else ():
        if not is_free[centre]:
            continue
        distances = measure_together(space, space.items, np.full_like(everyone, centre), everyone, team)
        members = np.flatnonzero(is_free & (distances <= radius))
        if len(members) ** 2 >= _LEAST_PAIRS_AN_ITEM * len(space):
            is_free[members], lengths = False, geometry.true_metric(distances)
            yield Ball(members, lengths * (1 - _ROUNDING) - slack, lengths * (1 + _ROUNDING) + slack)
        elif (misses := misses + 1) == _MOST_MISSES:
            return
