"""Random workloads: a kind of data, its size and shape, a metric and a query, all drawn from one seed."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

Generator = np.random.Generator

_MOST_VALUES = 1.3e8
MOST_ENTRIES = 1e7


def _noise(rng: Generator, *shape: int) -> Any:
    return rng.standard_normal(shape, np.float32)


def _decaying(rng: Generator, count: int, width: int) -> Any:
    return _noise(rng, count, width) / np.sqrt(1 + np.arange(width, dtype=np.float32) / 8)


def _manifold(rng: Generator, count: int, width: int) -> Any:
    latent = rng.integers(2, 20)
    return np.sin(rng.random((count, latent), np.float32) @ _noise(rng, latent, width))


def _clustered(rng: Generator, count: int, width: int) -> Any:
    centres = _noise(rng, int(2 ** rng.uniform(1, 8)), width) * np.float32(10 ** rng.uniform(0, 3))
    return centres[rng.integers(len(centres), size=count)] + _decaying(rng, count, width)


def _heavy_tailed(rng: Generator, count: int, width: int) -> Any:
    if rng.random() < 0.5:
        return _noise(rng, count, width) * np.exp(2 * _noise(rng, count, 1))
    return np.tan(np.float32(3.1415) * (rng.random((count, width), np.float32) - 0.5))


def _duplicated(rng: Generator, count: int, width: int) -> Any:
    rows, common = _decaying(rng, count, width), int(count ** rng.uniform(0, 0.7))
    is_copy = rng.random(count) < rng.uniform(0.5, 1)
    rows[is_copy] = rows[rng.integers(common, size=is_copy.sum())]
    return rows


SHAPES: dict[str, Callable[[Generator, int, int], Any]] = {
    "noise": _noise,
    "decaying": _decaying,
    "manifold": _manifold,
    "clustered": _clustered,
    "heavy-tailed": _heavy_tailed,
    "sorted": lambda rng, count, width: _noise(rng, count, width).cumsum(axis=0),
    "duplicated": _duplicated,
}
_METRICS = {
    "vectors": ["euclidean"] * 6 + ["cosine", "cosine", "dot", "manhattan", "chebyshev"],
    "strings": ["levenshtein"] * 3 + ["indel", "osa"],
    "bits": ["hamming"],
    "sparse": ["cosine", "euclidean"],
}


class Draw(NamedTuple):
    seed: int
    kind: str
    metric: str
    items: int
    width: int  # coordinates, symbols, bits or entries
    shape: str
    dtype: str
    queries: int  # 0 for all the items
    is_foreign: bool  # the queries come from another distribution
    k: int
    is_range: bool  # within a radius that holds about k items
    interface: str

    def __str__(self) -> str:
        form = self.dtype if self.kind == "vectors" else self.kind
        asked = f"{self.queries:,}{' foreign' * self.is_foreign}" if self.queries else "all"
        search = f"range of {self.k:,}" if self.is_range else f"k = {self.k:,}"
        return (
            f"{self.items:,} × {self.width:,} {self.shape} {form}, {self.metric}, "
            f"{asked} queries, {search}, {self.interface}"
        )

    @property
    def nanoseconds(self) -> float:
        """Very roughly, what a peer takes; it keeps the draws to about a second each."""
        pair = {
            "vectors": (self.width + 30) / (8 if self.metric in ("manhattan", "chebyshev") else 130),
            "strings": 3 + self.width**2 / 150,
            "bits": (self.width + 64) / 800,
            "sparse": 6 + self.width / 4,
        }[self.kind]
        met = self.items
        if self.kind == "vectors" and self.metric != "dot" and self.width <= 8:
            met, pair = min(met, 40 * self.k * 1.3**self.width), 3
        return (self.queries or self.items) * met * pair


def choice(rng: Generator, choices: list[Any]) -> Any:
    return choices[rng.integers(len(choices))]


def log_uniform(rng: Generator, least: int, most: int) -> int:
    """Draw a size, to two significant digits."""
    return round(float(f"{least * (most / least) ** rng.random():.2g}"))


def draw(seed: int) -> Draw:
    rng = np.random.default_rng(seed)
    one_of, spread = partial(choice, rng), partial(log_uniform, rng)
    kind = one_of(["vectors"] * 12 + ["strings", "strings", "bits", "sparse"])
    while True:
        width = spread(
            *{"vectors": (2, 4096), "strings": (5, 300), "bits": (8, 512), "sparse": (3, 200)}[kind]
        )
        items, queries = spread(100, 1_000_000), one_of([1, 10, 100, 1000, 10_000, 0, 0])
        drawn = Draw(
            seed,
            kind,
            one_of(_METRICS[kind]),
            items,
            width * 8 if kind == "bits" else width,
            one_of(list(SHAPES) if kind == "vectors" else ["noise", "clustered", "duplicated"]),
            one_of(["float32", "float32", "float64", "uint8"]),
            queries,
            bool(queries) and kind == "vectors" and rng.random() < 0.2,
            min(one_of([1, 10, 10, 100, 1000]), items // 2),
            bool(queries) and rng.random() < 0.15,
            one_of(["Index", "Index", "estimator"]) if kind in ("vectors", "sparse") else "Index",
        )
        values = (items + queries) * width * (1 if kind in ("vectors", "bits") else 12)
        fits = values <= _MOST_VALUES and (queries or items) * drawn.k <= MOST_ENTRIES
        # Most small draws would be over in a millisecond, and say little.
        if fits and drawn.nanoseconds < 1e9 and (drawn.nanoseconds + values / 2 > 5e6 or rng.random() < 0.05):
            return drawn._replace(interface="Index") if drawn.metric == "dot" else drawn


def _vectors(drawn: Draw, rng: Generator, count: int) -> Any:
    rows = SHAPES[drawn.shape](rng, count, drawn.width)
    if drawn.dtype == "uint8":
        low, high = np.quantile(rows[:: count // 1000 + 1], [0.001, 0.999])
        return ((rows - np.float32(low)) * np.float32(254 / (high - low or 1))).clip(1, 255).astype(np.uint8)
    return rows * np.float64(1.1) if drawn.dtype == "float64" else rows


def _symbols(drawn: Draw, rng: Generator, count: int, width: int, alphabet: int) -> Any:
    """Rows of symbols: unrelated, or copies of a few, changed a little or not at all."""
    rows = rng.integers(alphabet, size=(count, width), dtype=np.uint8 if alphabet <= 256 else np.int32)
    if drawn.shape == "noise":
        return rows
    copies = rows[rng.integers(int(count ** rng.uniform(0.2, 0.8)), size=count)]
    return np.where(
        rng.random((count, width if drawn.shape == "clustered" else 1), np.float32) < 0.8, copies, rows
    )


def _strings(drawn: Draw, rng: Generator, count: int) -> Any:
    rows = _symbols(drawn, rng, count, drawn.width * 5 // 4, rng.choice([4, 20, 26])) + 65
    cut = rows[:, :2].sum(axis=1) % (drawn.width // 2 + 1)  # so that copies have one length
    rows[np.arange(rows.shape[1]) >= (rows.shape[1] - cut)[:, np.newaxis]] = 0
    return rows.view(f"S{rows.shape[1]}")[:, 0].astype(str).astype(object)


def _sparse(drawn: Draw, rng: Generator, count: int) -> Any:
    from scipy.sparse import csr_matrix

    columns = (100_000 ** (_symbols(drawn, rng, count, drawn.width, 2**30) / 2**30)).astype(np.int32)  # Zipf
    entries = np.log(columns.ravel() + 1.0), columns.ravel(), np.arange(count + 1) * drawn.width
    (rows := csr_matrix(entries, shape=(count, 100_000))).sum_duplicates()
    return rows


def data(drawn: Draw) -> tuple[Any, Any]:
    """The items, in the order made, and the queries, which are the items themselves or are held out."""
    rng, count = np.random.default_rng([drawn.seed, 1]), drawn.items + drawn.queries
    if drawn.kind == "bits":
        rows = _symbols(drawn, rng, count, drawn.width // 8, 256)
    else:
        rows = {"vectors": _vectors, "strings": _strings, "sparse": _sparse}[drawn.kind](drawn, rng, count)
    order = rng.permutation(count)
    items, queries = rows[np.sort(order[drawn.queries :])], rows[order[: drawn.queries]]
    if drawn.is_foreign:
        spread = np.float32(items[:1000].std() * 10 ** rng.uniform(0, 1.5))
        foreign = (_noise(rng, *queries.shape) + 0.5) * spread
        queries = (foreign % 255 + 1 if drawn.dtype == "uint8" else foreign).astype(items.dtype)
    if drawn.kind == "strings":
        items, queries = items.tolist(), queries.tolist()
    return items, queries if drawn.queries else items
