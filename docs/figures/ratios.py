"""Draws ratios.png from the tables of benchmarks.md."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

HERE = Path(__file__).parent
# A bar's title, and the first cell of its row and its column in the tables.
BARS = [
    ("English words, edit distance · RapidFuzz", "English, k = 10", 1),
    ("Molecules, Tanimoto · FPSim2", "molecules, 500 queries, k = 10", 1),
    ("TF-IDF documents · scikit-learn", "TF-IDF of WordNet's definitions, 2,000 queries", 1),
    ("Fashion-MNIST, 2,000 queries · FAISS", "2,000 queries", 1),
    ("MiniLM embeddings, whole graph · FAISS", "build plus the whole 10-NN graph", 2),
    ("MiniLM embeddings, 2,000 queries · FAISS", "2,000 queries", 2),
    ("Gaussian noise, 2,000 queries · FAISS", "2,000 queries", 4),
    ("Fashion-MNIST, exact spanning tree · quitefastmst", "Fashion-MNIST, 20,000", 1),
    ("Time series, time warping · wildboar", "Crop, 23,800 × 46, window 5, 200 queries, k = 10", 3),
    ("MiniLM embeddings, recall 0.99 · SymphonyQG", "MiniLM, 2,000 queries at 0.99", 1),
    ("A million tokens, recall 0.99, one a call · SymphonyQG", "a million tokens, one a call at 0.99", 1),
    ("Places, exact spanning tree · quitefastmst", "GeoNames, 235,000 × 2", 1),
    ("256-bit codes · FAISS", "256-bit codes, 2,000 queries", 1),
    ("GloVe, one query a call · FAISS", "one query a call", 3),
    ("Places in the plane, whole graph · k-d trees", "GeoNames in the plane, build and 10-NN graph", 1),
    ("Random workloads, the median · fastest peer", "every draw", 5),
    ("Random workloads, the worst · fastest peer", "every draw", 3),
    ("A small job on the command line · FAISS script", "10,000 × 64, 100 queries", 1),
    ("GloVe, building alone · FAISS Panorama", "build, against FAISS Panorama", 3),
    ("Indexing 1,000 vectors for one query · FAISS", "1,000 × 32", 1),
]

lines = (HERE.parent / "benchmarks.md").read_text(encoding="utf-8").splitlines()
rows = {cells[0]: cells for line in reversed(lines) if (cells := line.strip("| ").split(" | "))}  # first wins
ratios, titles = zip(
    *sorted((float(re.search(r"([\d.]+)x", rows[row][column])[1]), title) for title, row, column in BARS),
    strict=True,
)

figure, ax = plt.subplots(figsize=(8.4, 5.4), layout="constrained")
colors = ["#2166ac" if ratio >= 1 else "#b2182b" for ratio in ratios]
bars = ax.barh(titles, [ratio - 1 for ratio in ratios], left=1, color=colors, height=0.68)
ax.bar_label(bars, [f"{ratio:.2g}×" if ratio < 100 else f"{ratio:.0f}×" for ratio in ratios], padding=3)
ax.axvline(1, color="black", linewidth=0.8)
ax.set(
    xscale="log", xlim=(min(ratios) / 2.6, max(ratios) * 2.4), xlabel="the peer's time over ours (log scale)"
)
ax.set_xticks([0.3, 1, 3, 10, 30, 100], ["0.3×", "equal", "3×", "10×", "30×", "100×"])
ax.minorticks_off()
ax.margins(y=0.015)
ax.tick_params(axis="y", length=0)
ax.spines[["top", "right", "left"]].set_visible(False)
figure.savefig(HERE / "ratios.png", dpi=130)
