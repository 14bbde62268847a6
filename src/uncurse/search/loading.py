"""`load`: opens a saved index."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from uncurse._native.threads import Progress, Team
from uncurse.search.api import arguments
from uncurse.search.api.limits import MAX_RESULTS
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
    """Open a saved index. The file is checked, and then mapped into memory. Nothing in it is run.

    Args:
        metric: Your own function or `Metric` again, if the index has one. It is checked on stored distances.
        items: The items again, in order of id, if they had no plain form to be saved in.
        rebuild: True ignores the saved filter, which is then built anew when queries pay for it.
    """
    with container.opened(Path(path), Team(arguments.core_count(workers, "workers"))) as saved:
        if rebuild:
            saved = saved | {"filter": None}
        return Index._restored(saved, metric, items, (workers, processes, max_results, progress))
