"""Concentration on spheres: nearly all of one lies near any equator, and all distances are alike.

Run `python examples/spheres.py`. It prints the mean distances and draws spheres.png.
"""

import matplotlib.pyplot as plt
import numpy as np

from uncurse import concentration, datasets, theory

figure, (left, middle, right) = plt.subplots(1, 3, figsize=(11, 3.3), layout="constrained")

angles = np.linspace(0, 1.2, 100)
for d in (3, 10, 20):
    points = datasets.sphere(2000, d).data
    geodesic = concentration(np.arccos(np.clip(points @ points.T, -1, 1)), metric="precomputed")
    (line,) = left.plot(angles, theory.sphere_concentration(angles, d), label=f"d = {d}")
    left.plot(angles, theory.sphere_concentration_bound(angles, d), ":", color=line.get_color())
    left.plot(geodesic.epsilons[::3], geodesic.alphas[::3], ".", color=line.get_color())

print(f"{'coordinates':>11}{'in full':>10}{'exact':>8}{'on two':>10}{'exact':>8}")
for width in (10, 20, 50, 100):
    points, row = datasets.sphere(2000, width - 1).data, f"{width:>11}"
    for ax, kept in ((middle, width), (right, 2)):
        found = concentration(points[:, :kept])
        ax.stairs(found.shares / np.diff(found.edges), found.edges, label=f"{width} coordinates")
        row += f"{found.mean:>10.3f}{theory.mean_sphere_distance(width, projected_to=kept):>8.3f}"
    print(row)

left.set(xlabel="angle ε", xlim=(0, 1.2), title="α(ε): exact, measured (dots), bound (dotted)")
middle.set(xlabel="distance", xlim=(0, 2), title="Distances in full")
right.set(xlabel="distance", xlim=(0, 2), title="Projected on two coordinates")
left.legend()
right.legend()
figure.savefig("spheres.png", dpi=90)
