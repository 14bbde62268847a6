"""`load`: opens a saved index."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from uncurse._native.threads import Progress, Team
from uncurse.search import arguments
from uncurse.search.arguments import MAX_RESULTS
from uncurse.search.index import Index
from uncurse.search.store.saving import container


def load(
    path: str | os.PathLike[str],
    metric: Callable[..., Any] | None = None,
    items: Any = None,
    *,
    workers: int = -1,
    processes: int = 1,
    max_results: int = MAX_RESULTS,
    progress: Progress | bool | None = None,
    rebuild: bool | None = None,
) -> Index:
    """Open a saved index. Every byte of the file is checked, and nothing in it is run.

    A large file is mapped into memory. If it is then overwritten, the next call raises an error.

    Args:
        path: A file that `Index.save` or `uncurse build` wrote.
        metric: Your own function or `Metric` again, if the index has one. It is checked on stored distances.
        items: The items again, in order of id, if they had no plain form to be saved in.
        workers: As for `Index`.
        processes: As for `Index`.
        max_results: As for `Index`.
        progress: As for `Index`.
        rebuild: True ignores the saved filter and graph, which are then built anew when queries pay for them.

    Returns:
        The `Index`, with its ids, its labels and its filter.

    Raises:
        ValueError: The file is damaged or of a later format, or the metric or the items are not those saved.
        OSError: The file can't be read.

    Example:
        >>> import uncurse
        >>> uncurse.Index(["ash", "beech"]).save("trees.uncurse")
        >>> uncurse.load("trees.uncurse").knn("beach", k=1).indices
        array([[1]])
    """
    with container.opened(Path(path), Team(arguments.thread_count(workers, "workers"))) as saved:
        if rebuild:
            saved = saved | {"filter": None, "approximation": None}
        return Index._restored(saved, metric, items, (workers, processes, max_results, progress))
