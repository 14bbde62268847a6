"""Draws bounds.png. Needs Matplotlib."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.spatial.distance import cdist

items = np.random.default_rng(3).random((700, 2))
query, radius = np.array([[0.6, 0.58]]), 0.09
pivots = np.array([[0.06, 0.1], [0.93, 0.36]])
to_pivots, from_query = cdist(items, pivots), cdist(query, pivots)[0]


def apex(first, second):
    """The point with these distances to the two pivots: along their line, and the height above it."""
    base = np.linalg.norm(pivots[1] - pivots[0])
    along = (first**2 - second**2 + base**2) / (2 * base)
    return np.column_stack([along, np.sqrt(first**2 - along**2)])


gaps = np.abs(to_pivots - from_query)
panels = [
    ("One pivot", 1, gaps[:, 0], True),
    ("Two pivots", 2, gaps.max(axis=1), True),
    ("Two as a simplex", 2, cdist(apex(*to_pivots.T), apex(*from_query))[:, 0], False),
]
figure, axes = plt.subplots(1, 3, figsize=(11, 4.3), layout="constrained")
is_answer = cdist(items, query)[:, 0] <= radius
for plot, (title, count, bounds, has_rings) in zip(axes, panels, strict=True):
    is_left = bounds <= radius
    plot.scatter(*items[~is_left].T, s=7, color="0.8", label="discarded unseen")
    plot.scatter(*items[is_left & ~is_answer].T, s=12, color="#e08214", label="measured in vain")
    plot.scatter(*items[is_answer].T, s=12, color="#2166ac", label="the answer")
    plot.scatter(*pivots[:count].T, s=70, marker="s", color="black", label="pivot")
    plot.scatter(*query.T, s=110, marker="*", color="black", label="query")
    plot.add_patch(plt.Circle(query[0], radius, fill=False, color="#2166ac"))
    for pivot, distance in zip(pivots[: count * has_rings], from_query, strict=False):
        for ring in (distance - radius, distance + radius):
            plot.add_patch(plt.Circle(pivot, ring, fill=False, color="0.4", linestyle="--", linewidth=0.8))
    if not has_rings:
        plot.axline(*pivots, color="0.4", linestyle="--", linewidth=0.8)
    plot.set(title=f"{title}: {is_left.sum()} of {len(items)} measured", aspect=1, xlim=(0, 1), ylim=(0, 1))
    plot.set(xticks=[], yticks=[])
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
figure.savefig(Path(__file__).with_suffix(".png"), dpi=110)
