"""Strings, bits, sparse rows and few coordinates, each against the library made for it.

A contest gives, for each side, a function that sets it up and returns the work to time. The work returns
distances, which must agree.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

import uncurse
from benchmarks import datasets
from benchmarks.contenders import THREADS
from benchmarks.harness import alone, best_of, duration, print_table

Work = Callable[[], Any]
Sides = dict[str, Callable[[], Work]]
OURS = "uncurse"


def _index(items: Any, metric: str) -> uncurse.Index:
    return uncurse.Index(items, metric, workers=THREADS)


def _ours(items: Any, metric: str, queries: Any, k: int, radius: float | None = None) -> Work:
    index = _index(items, metric).prepare()
    return lambda: (index.knn(queries, k) if radius is None else index.range(queries, radius)).distances


def _strings(name: str, k: int, radius: int | None = None, count: int = 1000) -> Sides:
    from rapidfuzz import distance, process

    if name == "unrelated":
        letters = np.random.default_rng(0).choice(list("ACGT"), (2100, 1500))
        lines = ["".join(row[: 1300 + number % 200]) for number, row in enumerate(letters)]
    else:
        lines = datasets.lines(name)
    items, queries = lines[count:], lines[:count]

    def peer() -> Work:
        matcher = process.Matcher(items, distance.Levenshtein.distance)
        if radius is None:
            return lambda: matcher.topk(queries, k=k, workers=THREADS).scores
        return lambda: matcher.within(queries, score_cutoff=radius, workers=THREADS).scores

    return {OURS: partial(_ours, items, "levenshtein", queries, k, radius), "RapidFuzz": peer}


def _string_pairs(name: str) -> Sides:
    import symscan

    items = [line for line in datasets.lines(name) if line.isascii()]  # symscan takes no other
    return {
        OURS: lambda: lambda: _index(items, "levenshtein").pairs(2).distances,
        "symscan": lambda: lambda: symscan.get_neighbors_within(items, max_distance=2)[2],
    }


def _codes() -> Sides:
    items, queries = (np.packbits(rows[:, :256] > 0, axis=1) for rows in datasets.minilm())

    def peer() -> Work:
        import faiss

        (index := faiss.IndexBinaryFlat(256)).add(items)
        return lambda: index.search(queries, 10)[0]

    return {
        OURS: partial(_ours, uncurse.Bits(items), "hamming", uncurse.Bits(queries), 10),
        "FAISS BinaryFlat": peer,
    }


def _hash_pairs() -> Sides:
    """Random hashes, a tenth of which are others with up to six bits changed."""
    rng = np.random.default_rng(0)
    hashes = rng.integers(2**64, size=1_000_000, dtype=np.uint64)
    flips = (np.uint64(1) << rng.integers(64, size=(6, 100_000), dtype=np.uint64)) * (
        rng.random((6, 100_000)) < 0.6
    )
    hashes[:100_000] = hashes[-100_000:] ^ np.bitwise_xor.reduce(flips)

    def peer(tables: int) -> Any:
        import faiss

        index = faiss.IndexBinaryMultiHash(64, tables, 64 // tables)
        codes = hashes.view(np.uint8).reshape(-1, 8)
        index.nflip = 4 // tables
        index.add(codes)
        offsets, distances, ids = index.range_search(codes, 5)
        return distances[ids > np.repeat(np.arange(len(codes)), np.diff(offsets.astype(np.int64)))]

    # With 2, 4 or 5 tables it is slower.
    return {
        OURS: lambda: lambda: _index(uncurse.Bits(hashes), "hamming").pairs(4).distances,
        "FAISS MultiHash": lambda: partial(peer, 3),
    }


def _molecules(similarity: float | None, *, singly: bool = False) -> Sides:
    from FPSim2 import FPSim2Engine

    engine = FPSim2Engine(str(datasets.morgan()))
    queries = {smiles: engine.load_query(smiles) for smiles in datasets.lines("moses_test_smiles")[:500]}
    engine.load_query = lambda smiles, **_: queries[smiles]  # neither side is timed making fingerprints

    def ours() -> Work:
        index = _index(uncurse.Bits(engine.fps[:, 1:-1]), "jaccard").prepare()
        rows = uncurse.Bits(np.array(list(queries.values()))[:, 1:-1])
        batches = [rows[row] for row in range(len(rows))] if singly else [rows]
        search = index.knn if similarity is None else partial(index.range, radius=1 - similarity)
        return lambda: np.concatenate([search(batch).distances.ravel() for batch in batches])

    def peer() -> Work:
        search = (
            partial(engine.top_k, k=10, threshold=0)
            if similarity is None
            else partial(engine.similarity, threshold=similarity)
        )
        if singly:
            return lambda: (
                1 - np.concatenate([search(smiles, n_workers=THREADS)["coeff"] for smiles in queries])
            )
        pool = ThreadPoolExecutor(THREADS)
        return lambda: 1 - np.concatenate([found["coeff"] for found in pool.map(search, queries)])

    return {OURS: ours, "FPSim2": peer}


def _documents(stop_words: str | None) -> Sides:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.neighbors import NearestNeighbors

    rows = TfidfVectorizer(stop_words=stop_words).fit_transform(
        np.random.default_rng(0).permutation(np.array(datasets.wordnet(), object))
    )
    rows = rows[np.diff(rows.indptr) > 0]
    items, queries = rows[2000:], rows[:2000]

    def peer(metric: str) -> Work:
        index = NearestNeighbors(metric=metric, n_jobs=THREADS).fit(items)
        return lambda: (found := index.kneighbors(queries, 10)[0]) * (1 if metric == "cosine" else found / 2)

    return {
        OURS: partial(_ours, items, "cosine", queries, 10),
        "scikit-learn": partial(peer, "cosine"),
        "scikit-learn, Euclidean": partial(peer, "euclidean"),
    }


def _places() -> Any:
    path = datasets.need(datasets.DATA / "geonames_latlon.npy", "put geonames_latlon.npy in $UNCURSE_DATA")
    return np.random.default_rng(0).permutation(np.load(path))


def _graph(width: int, count: int = 0) -> Sides:
    from pykdtree.kdtree import KDTree
    from scipy.spatial import cKDTree

    points = np.random.default_rng(0).random((count, width)) if count else _places()
    return {
        OURS: lambda: lambda: _index(points, "euclidean").knn_graph(10).distances,
        "cKDTree": lambda: (
            lambda: cKDTree(points, balanced_tree=False).query(points, 11, workers=THREADS)[0][:, 1:]
        ),
        "pykdtree": lambda: lambda: KDTree(points).query(points, 11)[0][:, 1:],
    }


def _globe() -> Sides:
    from sklearn.neighbors import NearestNeighbors

    queries, items = np.split(_places(), [20_000])

    def peer() -> Work:
        tree = NearestNeighbors(algorithm="ball_tree", metric="haversine", n_jobs=THREADS).fit(
            np.radians(items)
        )
        return lambda: 6371.0088 * tree.kneighbors(np.radians(queries), 10)[0]

    return {OURS: partial(_ours, items, "haversine", queries, 10), "BallTree": peer}


_WORDS = {"English": "english", "Dutch": "sisap_dutch", "CDR3": "vdjdb_cdr3"}
_SEARCHES = {"k = 10": (10,), "k = 1": (1,), "r = 2": (0, 2)}
TABLES: dict[str, dict[str, Callable[[], Sides]]] = {
    "strings": {
        **{
            f"{title}, {search}": partial(_strings, name, *how)
            for title, name in _WORDS.items()
            for search, how in _SEARCHES.items()
        },
        **{f"{title}, all pairs within 2": partial(_string_pairs, name) for title, name in _WORDS.items()},
        **{f"16S, 100 queries, k = {k}": partial(_strings, "rrna16s_gold", k, count=100) for k in (1, 10)},
        "unrelated DNA, 100 queries, k = 1": partial(_strings, "unrelated", 1, count=100),
    },
    "bits": {
        "256-bit codes, 2,000 queries": _codes,
        "a million hashes, all pairs within 4": _hash_pairs,
        "molecules, 500 queries, k = 10": partial(_molecules, None),
        "molecules, 500 queries, similarity ≥ 0.7": partial(_molecules, 0.7),
        "molecules, one query a call, k = 10": partial(_molecules, None, singly=True),
    },
    "sparse": {
        "TF-IDF, 2,000 queries": partial(_documents, None),
        "the same without stop words": partial(_documents, "english"),
    },
    "points": {
        "GeoNames in the plane, build and graph": partial(_graph, 2),
        "uniform, 500,000 × 3, build and graph": partial(_graph, 3, 500_000),
        "uniform, 100,000 × 8, build and graph": partial(_graph, 8, 100_000),
        "GeoNames, haversine, 20,000 queries": _globe,
    },
}


def _time(table: str, title: str, side: int) -> tuple[str, float, Any] | None:
    sides = list(TABLES[table][title]().items())
    if side >= len(sides):
        return None
    name, set_up = sides[side]
    work = set_up()
    if name == OURS:
        work()  # compiles
    seconds, distances = best_of(work, patience=2)
    return name, seconds, np.sort(distances, axis=None)


def run(table: str) -> None:
    rows = []
    for title in TABLES[table]:
        timings: list[Any] = []
        try:
            while timing := alone(
                _time, table, title, len(timings), environment={"RAYON_NUM_THREADS": str(THREADS)}
            ):
                timings.append(timing)
        except datasets.MissingDataError as remedy:
            rows.append([title, f"skipped: {remedy}", ""])
            continue
        (_, ours, distances), *peers = timings
        for name, _, theirs in peers:
            np.testing.assert_allclose(distances, theirs, rtol=1e-6, atol=1e-6, err_msg=f"{title}: {name}")
        name, seconds, _ = min(peers, key=lambda timing: timing[1])
        rows.append([title, f"**{seconds / ours:.1f}x** {duration(ours)}", f"{name} {duration(seconds)}"])
    print_table(table.capitalize(), ["Work", "Speed-up, and our time", "Fastest peer"], rows)
