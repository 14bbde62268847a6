"""The indexes in formats/1-pivots. Running this file under a release that writes format 1 saved them."""

import pickle
from pathlib import Path

import numpy as np

from uncurse import Index, Metric

FOLDER = Path(__file__).parent / "formats" / "1-pivots"
NOISE = np.random.default_rng(0).integers(0, 100, (128, 96), np.uint8)
POINTS = NOISE[:, :3].astype(float)


def manhattan(a, b):
    return np.abs(a.astype(float) - b).sum()


def euclidean(a, b):
    return np.sqrt(((a - b) ** 2).sum())


TABLES = {
    "classic": (POINTS, manhattan, False),
    "simplex": (POINTS, euclidean, True),
    "cursed": (NOISE, manhattan, False),
}

if __name__ == "__main__":
    for name, (items, function, hilbert) in TABLES.items():
        Index(items, Metric(function, hilbert=hilbert)).prepare().save(FOLDER / f"{name}.uncurse")
    Index(POINTS, method="tree").save(FOLDER / "tree.uncurse")
    indexes = [Index(POINTS, method=method) for method in ("pivots", "simplex", "codes")]
    (FOLDER / "indexes.pickle").write_bytes(pickle.dumps(indexes))
