"""However pivots are chosen, a query's cost tends to n as the intrinsic dimension grows, and only then.

Each query asks for the range of its own nearest neighbour, among n = 300·d items, with 32 pivots.
Run `python examples/pivot_theorem.py`. It prints cost / n and draws pivot_theorem.png.
"""

import matplotlib.pyplot as plt
import numpy as np

from uncurse import Index, datasets, forecast

SELECTIONS = ("random", "farthest", "incremental")
SPACES = {
    "Spheres": (datasets.sphere, "euclidean", (4, 8, 12, 16, 24, 32, 48, 64)),
    "Balls": (datasets.ball, "euclidean", (4, 8, 12, 16, 24, 32, 48, 64)),
    "Hamming cubes": (datasets.hamming_cube, "manhattan", (16, 20, 24, 32, 48, 64, 96, 128)),
}
QUERIES, PIVOTS = 200, 32


def cost(points, metric, selection):
    queries, items = points[:QUERIES], points[QUERIES:]
    index = Index(items, metric, method="pivots", pivots=PIVOTS, pivot_selection=selection)
    radii = index.knn(queries, k=1).distances[:, 0]
    return index.range(queries, radii).evaluations.mean() / len(items)


def simple(n, width, metric):
    """As wide, but of 3 dimensions: a ball turned at random, or the sides of planes that it lies on."""
    points = datasets.ball(n, 3).data @ np.random.default_rng(0).standard_normal((3, width))
    return points > np.linspace(-1, 1, width) if metric == "manhattan" else points


figure, axes = plt.subplots(1, 3, figsize=(11, 3.3), sharey=True, layout="constrained")
labels = [*SELECTIONS, "forecast", "3 dimensions, as wide"]
for ax, (name, (draw, metric, dimensions)) in zip(axes, SPACES.items(), strict=True):
    print(f"\n{name}\n{'d':>4}  " + "  ".join(labels))
    rows = []
    for d in dimensions:
        points = draw(300 * d + QUERIES, d).data
        row = [cost(points, metric, selection) for selection in SELECTIONS]
        row.append(forecast(points[QUERIES:], metric, k=1, pivots=PIVOTS, sample=2000).fraction)
        rows.append([*row, cost(simple(*points.shape, metric), metric, "incremental")])
        print(
            f"{d:>4}"
            + "".join(f"{share:>{len(label) + 2}.3f}" for share, label in zip(rows[-1], labels, strict=True))
        )
    for label, column, style in zip(labels, np.transpose(rows), (".-", ".-", ".-", "k:", "s-"), strict=True):
        ax.plot(dimensions, column, style, label=label, markersize=4)
    ax.set(xlabel="d", title=name)
axes[0].set(ylabel="cost / n")
axes[0].legend(loc="center right")
figure.savefig("pivot_theorem.png", dpi=90)
