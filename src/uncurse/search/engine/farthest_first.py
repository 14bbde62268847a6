"""Farthest-first traversal (Gonzalez 1985), which chooses pivots and diverse samples alike."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from uncurse._native import Array


def traverse(
    isolation: Array, count: int, distances_from: Callable[[int], Array], given: Sequence[int] = ()
) -> Iterator[tuple[int, Array]]:
    """Yield items with their distances to all: first those given, and then the farthest from all so far.

    `isolation` holds each item's distance to the nearest that was chosen, or −1 once it is chosen itself.
    """
    for place in range(count):
        item = given[place] if place < len(given) else int(isolation.argmax())
        np.minimum(isolation, column := distances_from(item), out=isolation)
        isolation[item] = -1
        yield item, column
