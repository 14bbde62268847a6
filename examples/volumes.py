"""A ball's volume flees to its rim, and a cube's to its corners: the formulas, and a Monte Carlo check.

Run `python examples/volumes.py`. It prints a table and draws volumes.png.
"""

import matplotlib.pyplot as plt
import numpy as np

from uncurse import datasets, theory

DIMENSIONS = np.array([2, 3, 5, 10, 20, 50, 100, 1024])
POINTS = 20_000

in_core = np.array(
    [np.mean(np.linalg.norm(datasets.ball(POINTS, d).data, axis=1) < 0.95) for d in DIMENSIONS]
)
in_ball = np.array(
    [np.mean(np.linalg.norm(datasets.cube(POINTS, d).data - 0.5, axis=1) < 0.5) for d in DIMENSIONS]
)

print(f"{'d':>5}{'inside 95%':>13}{'sampled':>10}{'log10(ball/cube)':>19}{'sampled':>10}")
for d, core, ball in zip(DIMENSIONS, in_core, in_ball, strict=True):
    sampled = f"{np.log10(ball):.3f}" if ball else "none"
    exact_core, exact_ball = theory.core_share(0.95, d), theory.ball_share(d, log10=True)
    print(f"{d:>5}{exact_core:>13.4g}{core:>10.4f}{exact_ball:>19.3f}{sampled:>10}")

figure, ax = plt.subplots(figsize=(6, 3.3), layout="constrained")
d = np.geomspace(1, 200, 200)
for label, exact, sampled in (
    ("of a ball, within 95% of its radius", theory.core_share(0.95, d), in_core),
    ("of a cube, within its ball", theory.ball_share(d), in_ball),
):
    (line,) = ax.semilogx(d, exact, label=label)
    ax.plot(DIMENSIONS[:-1], sampled[:-1], "o", color=line.get_color())
ax.set(
    xlabel="dimension",
    ylabel="share of the volume",
    ylim=(-0.03, 1.25),
    title="Formula, and Monte Carlo (dots)",
)
ax.legend()
figure.savefig("volumes.png", dpi=90)
