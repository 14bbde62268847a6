"""Importance sampling collapses onto one particle, unless their number grows exponentially.

Particles come from a standard normal prior, and each coordinate is observed once with unit noise.
Run `python examples/particles.py`. It prints the largest weights and draws particles.png.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy.special import softmax

from uncurse import theory

DIMENSIONS = np.array([1, 2, 4, 8, 16, 32, 64, 128, 256])
COUNTS = (100, 1000, 10_000)
VARIANCE = 2.5  # of the log-likelihood, for each coordinate

rng = np.random.default_rng(0)


def largest_weight(particles, d, trials=200):
    """A particle's squared miss is non-central χ², about an observation of variance 2."""
    offsets = 2 * rng.chisquare(d, (trials, 1))
    return softmax(-rng.noncentral_chisquare(d, offsets, (trials, particles)) / 2, axis=1).max(axis=1).mean()


weights = np.array([[largest_weight(count, d) for count in COUNTS] for d in DIMENSIONS])
print(f"{'d':>4}" + "".join(f"{count:>10,}" for count in COUNTS) + f"{'variance':>10}")
for d, row in zip(DIMENSIONS, weights, strict=True):
    print(f"{d:>4}" + "".join(f"{weight:>10.3f}" for weight in row) + f"{VARIANCE * d:>10.1f}")
print(f"By the normal rule, d = 32 takes {theory.particles_needed(VARIANCE * 32):.0e} particles.")

figure, ax = plt.subplots(figsize=(6, 3.3), layout="constrained")
ax.semilogx(DIMENSIONS, weights, ".-", label=[f"{count:,} particles" for count in COUNTS])
ax.set(xlabel="dimension", ylabel="largest weight, on average", ylim=(0, 1), title="Weight collapse")
ax.legend()
figure.savefig("particles.png", dpi=90)
