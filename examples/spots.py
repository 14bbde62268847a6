"""Images of 1,024 pixels and 1 to 8 dimensions: learning follows the dimension, and noise hides it.

Run `python examples/spots.py`. It prints two tables, of means over three seeds, and draws spots.png.
"""

import matplotlib.pyplot as plt
import numpy as np

from uncurse import datasets, intrinsic_dimension, learning_curve

DIMENSIONS, SEEDS = (1, 2, 4, 8), (0, 1, 2)
SIZES = [125, 250, 500, 1000, 2000, 4000]
TARGET_SPREAD = np.sqrt(0.5)


def learning(d, seed):
    rng = np.random.default_rng([seed, d, 0])
    train, test = datasets.spots(4000, d, rng=rng), datasets.spots(500, d, rng=rng)
    pixels, parameters = (
        learning_curve(items, train.target, k=5, sizes=SIZES, test=(queries, test.target), dimension=d)
        for items, queries in ((train.data, test.data), (train.parameters, test.parameters))
    )
    distances, errors = pixels.neighbor_distances, pixels.errors / TARGET_SPREAD
    row = [*distances[[0, -1]], pixels.distance_slope, parameters.distance_slope]
    return [*row, *errors[[0, -1]], pixels.slope, parameters.slope], [distances, errors]


def dimensions(d, seed):
    clean, noisy = (datasets.spots(2000, d, noise=noise, rng=[seed, d, 1]) for noise in (0, 0.02))
    classic = [
        intrinsic_dimension(data, method="levina-bickel", unbiased=unbiased).value
        for data in (clean.parameters, clean, noisy)
        for unbiased in (False, True)
    ]
    default = intrinsic_dimension(noisy)
    return [*classic, default.value], default.profile


def print_table(names, columns, digits):
    print(f"{'d':<44}" + "".join(f"{d:>10}" for d in DIMENSIONS))
    for name, row in zip(names, np.transpose(columns), strict=True):
        print(f"{name:<44}" + "".join(f"{value:>10.{digits}f}" for value in row))
    print()


figure, axes = plt.subplots(1, 3, figsize=(11, 3.3), layout="constrained")
learned, measured = [], []
for d in DIMENSIONS:
    rows, curves = zip(*(learning(d, seed) for seed in SEEDS), strict=True)
    learned.append(np.mean(rows, axis=0))
    for ax, curve in zip(axes, np.mean(curves, axis=0), strict=False):
        ax.loglog(SIZES, curve, ".-", label=f"d = {d}")
    rows, profiles = zip(*(dimensions(d, seed) for seed in SEEDS), strict=True)
    measured.append(np.mean(rows, axis=0))
    (line,) = axes[2].loglog(profiles[0].neighbors, profiles[0].dimensions, ".-")
    axes[2].axhline(rows[0][-1], color=line.get_color(), linestyle=":")

parts = (", n = 125", ", n = 4,000", ", slope", ", slope on the parameters")
print_table([name + part for name in ("nearest distance", "relative RMSE") for part in parts], learned, 4)
forms = [
    f"Levina-Bickel, {form}, k - {less}" for form in ("parameters", "pixels", "noisy") for less in (1, 2)
]
print_table([*forms, "the default, noisy"], measured, 3)

for ax, title in zip(axes, ("Nearest distance", "Relative RMSE of 5-NN"), strict=False):
    ax.set(xlabel="training images", title=title, xticks=SIZES, xticklabels=SIZES)
    ax.minorticks_off()
axes[2].set(xlabel="neighbours", title="Noisy profile, and estimate (dotted)")
figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center")
figure.savefig("spots.png", dpi=90)
