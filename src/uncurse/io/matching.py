"""Makes queries from a file comparable with the items."""

from collections import Counter
from dataclasses import replace

from uncurse.datasets.dataset import Dataset, Layout
from uncurse.io.scaling import standardized
from uncurse.io.source import FileError


def matched(queries: Dataset, items: Layout) -> Dataset:
    """Return the queries with the items' columns, in their order, and with their standardisation."""
    names, wanted = queries.layout.columns, items.columns
    if names and wanted and names != wanted:
        # A table's reader has chosen its columns by name already, whatever their case.
        data = queries.data if queries.layout.is_table else queries.data[:, _places(names, wanted)]
        if hasattr(data, "sort_indices"):
            data.sort_indices()
        queries = replace(queries, data=data, layout=queries.layout._replace(columns=wanted))
    return queries if items.scales is None else standardized(queries, items)


def _places(names: list[str], wanted: list[str]) -> list[int]:
    counts, wanted_counts = Counter(names), Counter(wanted)
    if missing := [name for name in wanted if name not in counts]:
        raise FileError(
            f"it lacks {len(missing):,} of the items' {len(wanted):,} columns, such as {missing[0]!r}"
        )
    for name in wanted:
        if counts[name] > 1 or wanted_counts[name] > 1:
            raise FileError(
                f"several columns are named {name!r}, so they can't be matched. Make the names unique"
            )
    places = {name: place for place, name in enumerate(names)}
    return [places[name] for name in wanted]
