"""Each library behind the same three calls. Creating a contender builds its index."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from benchmarks.datasets import Matrix

THREADS = 2


class Uncurse:
    def __init__(self, items: Matrix, *, prepare: bool = True) -> None:
        import uncurse

        self.index = uncurse.Index(items, workers=THREADS)
        if prepare:
            self.index.prepare()

    def knn(self, queries: Matrix, k: int) -> Any:
        return self.index.knn(queries, k).distances

    def matches(self, queries: Matrix, radius: float) -> int:
        return len(self.index.range(queries, radius).indices)

    def graph(self, items: Matrix, k: int) -> Any:
        return self.index.knn_graph(k).distances


class Peer:
    knn: Callable[[Matrix, int], Any]

    def graph(self, items: Matrix, k: int) -> Any:
        batches = np.array_split(items, len(items) // 2000)  # FAISS is slower on all of them at once
        return np.vstack([self.knn(batch, k + 1)[:, 1:] for batch in batches])


class Faiss(Peer):
    def __init__(self, recipe: str, items: Matrix) -> None:
        import faiss

        self.index = faiss.index_factory(items.shape[1], recipe.format(width=items.shape[1]))
        self.index.train(items)
        self.index.add(items)
        if "IVF" in recipe:
            faiss.extract_index_ivf(self.index).nprobe = 128  # every list, so it is exact

    def knn(self, queries: Matrix, k: int) -> Any:
        return np.sqrt(np.abs(self.index.search(queries, k)[0]))

    def matches(self, queries: Matrix, radius: float) -> int:
        return len(self.index.range_search(queries, radius**2)[1])


class ScikitLearn(Peer):
    def __init__(self, items: Matrix) -> None:
        from sklearn.neighbors import NearestNeighbors

        # Trees, which it picks for few coordinates, take their threads from n_jobs.
        self.index = NearestNeighbors(n_jobs=THREADS if len(items) > 10_000 else None).fit(items)

    def knn(self, queries: Matrix, k: int) -> Any:
        return self.index.kneighbors(queries, k)[0]

    def matches(self, queries: Matrix, radius: float) -> int:
        return sum(map(len, self.index.radius_neighbors(queries, radius)[1]))


PANORAMAS = ["FAISS Panorama", "FAISS IVF Panorama"]
CONTENDERS: dict[str, Callable[[Matrix], Any]] = {
    "uncurse": Uncurse,
    "uncurse, unprepared": partial(Uncurse, prepare=False),
    "FAISS Flat": partial(Faiss, "Flat"),
    "FAISS Panorama": partial(Faiss, "PCA{width},FlatL2Panorama8"),
    "FAISS IVF Panorama": partial(Faiss, "PCA{width},IVF128,FlatPanorama8"),
    "scikit-learn": ScikitLearn,
}
