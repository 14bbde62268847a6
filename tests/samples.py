"""Data of every kind, in shapes that strain a filter. Each takes a generator and a number of rows."""

import numpy as np
from scipy.sparse import csr_array


def _clusters(rng, rows):
    return 1e3 * rng.standard_normal((5, 20))[rng.integers(5, size=rows)] + rng.standard_normal((rows, 20))


def _outlier(rng, rows):
    points = rng.standard_normal((rows, 24), np.float32)
    points[[3, -3]] *= 1e6
    return points


VECTORS = {
    "noise": lambda rng, rows: rng.standard_normal((rows, 37), np.float32),
    "manifold": lambda rng, rows: np.sin(rng.random((rows, 2)) @ rng.standard_normal((2, 90)) + 1),
    "clusters": _clusters,
    "lattice": lambda rng, rows: rng.integers(1, 4, (rows, 5), np.uint8),
    "offset": lambda rng, rows: rng.standard_normal((rows, 12)) + 1e7,
    "heavy tails": lambda rng, rows: rng.standard_cauchy((rows, 9)),
    "outlier": _outlier,
    "sorted line": lambda rng, rows: np.sort(rng.random((rows, 1)) + 1, axis=0),
}


def _counts(rng, rows):
    counts = rng.poisson(rng.gamma(0.6, 2, (rows, 11)))
    counts[:, 0] += 1
    return counts


def _places(rng, rows):
    """Towns in clusters, some at the poles and on the date line."""
    places = rng.uniform([-90, -180], [90, 180], (rows, 2))
    places[::2] = places[1:41:2][rng.integers(20, size=len(places[::2]))] + rng.normal(
        0, 0.5, places[::2].shape
    )
    return np.clip(places * 1.02, [-90, -180], [90, 180])


def _bits(width, density):
    def draw(rng, rows):
        parents = rng.random((30, width)) < density * rng.random((30, 1))
        return parents[rng.integers(30, size=rows)] ^ (rng.random((rows, width)) < 1.5 / width)

    return draw


def _sparse(commonest):
    def draw(rng, rows):
        values = rng.choice([-2, -1, 0.3, 1, 2], (rows, 80)) * (
            rng.random((rows, 80)) < np.geomspace(commonest, 0.002, 80)
        )
        return csr_array(values)

    return draw


def _strings(alphabet, longest):
    """Families of strings, whose members differ by a few edits of every kind."""

    def draw(rng, rows):
        parents = [
            rng.choice(list(alphabet), length).tolist() for length in rng.integers(longest + 1, size=25)
        ]
        strings = []
        for parent in rng.integers(25, size=rows):
            letters = list(parents[parent])
            for _ in range(rng.integers(4 + longest // 10)):
                at, new = rng.integers(len(letters) + 1), alphabet[rng.integers(len(alphabet))]
                pair = letters[at : at + 2]
                letters[at : at + 2] = [[new, *pair], pair[1:], [new, *pair[1:]], pair[::-1]][rng.integers(4)]
            strings.append("".join(letters))
        return strings

    return draw


OTHERS = {
    "vectors": {name: VECTORS[name] for name in ("noise", "lattice")},
    "counts": {"counts": _counts},
    "places": {"towns": _places},
    "bits": {"hashes": _bits(64, 1), "odd width": _bits(13, 1), "fingerprints": _bits(700, 0.05)},
    "sets": {
        "baskets": lambda rng, rows: [set(rng.zipf(1.5, rng.integers(6)).tolist()) for _ in range(rows)]
    },
    "sparse": {"with common columns": _sparse(0.9), "mostly unrelated": _sparse(0.01)},
    "strings": {
        "short": _strings("abc", 8),
        "every lane": _strings("abcdeé東\U0001f600\0", 70),
        "many symbols": _strings("".join(map(chr, range(0x4E00, 0x4F00))), 20),
        "long": _strings("ACGT", 210),
    },
}


def embeddings(rng, rows, width=48, topics=12):
    """Overlapping topics in a dozen dimensions, with noise in all: easy for a graph, but not trivial."""
    fixed = np.random.default_rng(1)
    latent = fixed.standard_normal((topics, 14))[rng.integers(topics, size=rows)] + rng.standard_normal(
        (rows, 14)
    )
    return (latent @ fixed.standard_normal((14, width)) + rng.standard_normal((rows, width))).astype(
        np.float32
    )
