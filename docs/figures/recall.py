"""Draws recall.png from recall.json, which `python -m benchmarks --tables approximate` writes."""

import json
from pathlib import Path

import matplotlib.pyplot as plt

HERE = Path(__file__).parent
SETS = ("Fashion-MNIST", "MiniLM", "GloVe", "a million tokens")
STYLES = {"uncurse": "#2166ac", "SymphonyQG": "#b2182b", "SVS": "#e08214", "ScaNN": "#777777"}

curves = json.loads((HERE / "recall.json").read_text(encoding="utf-8"))
figure, axes = plt.subplots(1, len(SETS), figsize=(10.5, 3.2), sharey=True, layout="constrained")
for name, ax in zip(SETS, axes, strict=True):
    for who in curves[name]:
        recalls, speeds = zip(*curves[name][who], strict=True)
        ax.plot([1 - each for each in recalls], speeds, "o-", color=STYLES[who], label=who, markersize=4)
    ax.set(title=name, xscale="log", yscale="log", xlim=(0.13, 0.0017), xlabel="recall achieved")
    ax.set_xticks([0.1, 0.03, 0.01, 0.003], ["0.9", "0.97", "0.99", "0.997"])
    ax.set_yticks([3e3, 1e4, 3e4, 1e5, 3e5], ["3,000", "10,000", "30,000", "100,000", "300,000"])
    ax.minorticks_off()
    ax.grid(color="#eeeeee")
    ax.spines[["top", "right"]].set_visible(False)
axes[0].set_ylabel("queries a second, on 2 cores")
axes[0].legend(frameon=False, loc="upper right")
figure.savefig(HERE / "recall.png", dpi=120)
