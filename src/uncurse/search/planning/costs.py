"""The cost model, in nanoseconds of one core.

The constants were fitted on one CPU, and only their ratios matter. No clock is read, so the same calls
make the same choices every time.
"""

from typing import Any

from uncurse.spaces.base import Space
from uncurse.spaces.dense.vectors import EuclideanSpace, Vectors

CURSED = 0.9  # of a scan's cost: a filter that takes more is not worth using
ALIGNMENT_STEP = 4  # one symbol of a query against a block of strings
QUERY = 1000  # collecting one query's answer, which only the tree makes cheaper
_LOCATING = 1200  # finding a query's cells, and coding it for each


def sweep(items: float, width: int) -> float:
    """Comparing one query's code with these items', in a batch."""
    return items * (width + 6) / 450


def fetch(space: Space[Any]) -> float:
    """Shortlisting and measuring one item that is not in the cache."""
    return 100 + space.cost + space.nbytes / len(space) / 24


def project(coordinates: int, width: int) -> float:
    return coordinates * width / 60


def direct_scan(space: Space[Any], queries: int, wanted: int, *, is_mutual: bool) -> float:
    """Less the distances to the neighbours, which any other way measures too, and a pair at a time."""
    rows = queries / 2 if is_mutual else queries
    if rows < 8 or space.batch_cost is None:
        return rows * (QUERY + len(space) * space.cost * (1 if rows < 8 else 1.6))
    # Offers come in no order here, and mutual ones from one thread at a time.
    spared = queries * wanted * (1.7 * space.cost - (90 if is_mutual else 25))
    loading = 5 * len(space) * space.cost
    return max(loading + rows * (QUERY + len(space) * space.batch_cost) - spared, 0)


def vectorized_item(space: Vectors, queries: float) -> float:
    return (1 + space.width / 14) * -(-queries // 128) + -(-queries // 8) * (0.6 + space.width / 6)


def vectorized_scan(space: Vectors, queries: float) -> float:
    return 15e3 + queries * (QUERY + 5 * space.width) + len(space) * vectorized_item(space, queries)


def coded_scan(space: EuclideanSpace, queries: float, *, is_fine: bool = False) -> float:
    size = space.width * (1 + is_fine)
    encoding = 90e3 + 800 * space.width + len(space) * (18 + (space.width + size) / 5)
    return encoding + queries * (QUERY + sweep(len(space), size + 40))


def quantization_error(space: Vectors, wanted: int) -> float:
    """What a query measures in vain under 8-bit codes. Distances concentrate as coordinates multiply."""
    return (wanted + 10) * space.width / 1000 * space.cost


def kept_codes(space: Vectors, queries: float) -> float:
    """Before it is known how many coordinates and cells they spare."""
    return queries * (QUERY + sweep(len(space), space.width) / 2)


def unsaved(space: Space[Any], method: str, queries: int, *, is_mutual: bool) -> float:
    """The part of a scan's cost that stays once the filter is built."""
    if method == "tree":
        return 0
    has_cells = method == "codes" and isinstance(space, EuclideanSpace)
    return queries * (QUERY + has_cells * _LOCATING / (1 + is_mutual))


def build(space: EuclideanSpace, cells: int) -> float:
    axes = min(space.width, 1024)
    width = min(space.width, 64 + space.width // 4)
    tuning = 1e6 + 2 * project(space.width, axes) * min(len(space), 6000) + 0.1 * axes**3
    each = 200 + space.width + 2 * project(space.width, width) + project(width, cells)
    return tuning + cells * 100e3 + len(space) * each


def grid_encoding(space: Vectors) -> float:
    return 60e3 + 800 * space.width + len(space) * (8 + space.width / 2)


def grid_scan(space: Vectors, queries: float) -> float:
    return grid_encoding(space) + queries * (2 * QUERY + sweep(len(space), space.width + 40))


def pivot_query(space: Space[Any], items: int, pivots: Any, survivors: Any) -> Any:
    """The pivots, a pass over the table, and the items that it leaves: as a share of a direct scan."""
    return ((pivots + survivors) * (space.cost + 15) + items * (1 + pivots / 30)) / (items * space.cost)


def pivot_pilots(items: int) -> float:
    """Trying a growing table on sample queries. Beside a built-in distance, this is most of a build."""
    return 24 * min(max(items / 64, 8), 256) * (60e3 + 2 * items)


def coded_query(space: Vectors, wanted: int) -> float:
    """All told, in a large batch, on data of few dimensions."""
    swept = sweep(len(space), space.width + 40)
    return 3500 + 150 * wanted + (min(swept / 6, 2000) if isinstance(space, EuclideanSpace) else 1.5 * swept)


def tree_build(space: Vectors, items: int) -> float:
    return 100e3 + items * max(60, 10 * space.width - 40)


def tree_query(space: Vectors, wanted: int, leaves: float) -> float:
    return 300 + 40 * wanted + leaves * (25 + 3 * space.width)


def postings_query(items: int, lengths: Any) -> float:
    """`lengths` are those of the columns' lists. A query is taken to use each as often as an item does."""
    return QUERY + 0.3 * items + float(lengths @ lengths.clip(0, items / 8)) / items


def postings_scan(space: Space[Any], queries: int) -> float:
    """Listing the items of only those columns that the queries use."""
    return 150e3 + space.nbytes / 4 * (1 - 0.6 / (1 + queries / 30)) + queries * (QUERY + 2 * len(space))


def popcount_sweep(items: float, bits: int) -> float:
    return items * (bits + 64) / 2500


def keyed_join(space: Space[Any], entries: Any, meetings: Any) -> Any:
    return 12 * entries + (15 + space.cost) * meetings


def one_pass_build(space: Space[Any]) -> float:
    """Of a filter that only rearranges the items."""
    return 100e3 + space.nbytes * {"bits": 0.25, "sparse": 0.6}.get(space.family, 2)
