"""Small indexes of every family. `python tests/released.py` saves them, once for each format."""

from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from uncurse import Bits, Index, Metric
from uncurse.search.store.saving.container import VERSION

ROWS = (np.arange(24).reshape(8, 3) * 7 % 11).astype(np.float32)
WORDS = ["one", "two", "three", "東京", "", "tree"]
FUNCTION = Metric(lambda a, b: abs(a[0] - b[0]) + (a[1] != b[1]))


def _changed(items, metric=None, **options):
    def make():
        index = Index(
            items,
            metric,
            labels=list("abcdefgh")[: items.shape[0] if hasattr(items, "shape") else len(items)],
            **options,
        )
        index.remove(1)
        return index

    return make


CASES = {
    "cosine": (_changed(ROWS, "cosine"), ROWS, None),
    "minkowski": (_changed(ROWS, "minkowski", metric_params={"p": 3}), ROWS, None),
    "mahalanobis": (_changed(ROWS, "mahalanobis", metric_params={"VI": np.diag([1.0, 4, 16])}), ROWS, None),
    "haversine": (_changed(ROWS[:, :2], "haversine"), ROWS[:, :2], None),
    "dot": (_changed(ROWS, "dot"), ROWS, None),
    "bits": (_changed(Bits([1, 2, 255, 2**63])), Bits([3]), None),
    "strings": (_changed(WORDS, "osa"), WORDS, None),
    "sets": (_changed([{1, "a"}, {"b"}, {(1, 2), "a"}, set()]), [{"a", (1, 2)}], None),
    "sparse": (_changed(csr_array(ROWS * (ROWS > 4)), "manhattan"), ROWS, None),
    "matrix": (_changed(ROWS @ ROWS.T, "precomputed"), ROWS @ ROWS.T, None),
    "objects": (_changed([(1, "a"), (2, "b"), (4.5, "a"), (9, b"c")], FUNCTION), [(3, "a")], FUNCTION),
}

if __name__ == "__main__":
    (folder := Path(__file__).parent / "formats" / str(VERSION)).mkdir(parents=True)
    for name, (make, _, _) in CASES.items():
        make().save(folder / f"{name}.uncurse")
