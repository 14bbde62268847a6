"""Searches a precomputed sparse graph: a stored entry is a neighbour, even at 0, and an absent one is not."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from uncurse._native import Array
from uncurse.search import arguments

_ROUNDING = 1e-6  # of the largest distance, or of 1: what `1 - Z @ Z.T` may fall below 0 by in float32


def check_distances(matrix: Any) -> None:
    """Refuse negative and missing distances, in words that scikit-learn's users know."""
    values = matrix.data if issparse(matrix) else matrix
    if values.min(initial=0) >= 0:
        return
    is_valid = values >= -_ROUNDING * values.max(initial=1, where=np.isfinite(values))
    if not is_valid.all():
        place = int(is_valid.argmin())
        row, column = (
            (np.searchsorted(matrix.indptr, place, "right") - 1, matrix.indices[place])
            if issparse(matrix)
            else divmod(place, matrix.shape[1])
        )
        problem = "Negative values" if values.flat[place] < 0 else "NaN"
        raise ValueError(
            f"{problem} in data passed as precomputed distances: "
            f"row {row}, column {column} holds {values.flat[place]}."
        )


class GraphSearch:
    """Answers from the rows of a graph. Queries of None are the graph's own rows, without its diagonal."""

    def __init__(self, graph: Any) -> None:
        if graph.shape[0] != graph.shape[1]:
            raise ValueError(f"A precomputed matrix must be square, but this has shape {graph.shape}.")
        self._graph = graph.copy()

    def __len__(self) -> int:
        return self._graph.shape[0]

    def nearest(self, queries: Any, k: int, recall: float) -> tuple[Array, Array]:
        return nearest(self._rows(queries), k)

    def within(self, queries: Any, radius: Any, recall: float) -> tuple[Array, Array, Array]:
        return within(self._rows(queries), radius)

    def _rows(self, queries: Any) -> Any:
        if queries is None:
            graph = self._graph
            offsets, distances, ids = _kept(graph, graph.indices != _row_numbers(graph))
            return csr_array((distances, ids, offsets), graph.shape)
        if issparse(queries):
            return queries
        rows, columns = queries.shape  # a dense row has every sample for a neighbour
        entries = queries.ravel(), np.tile(np.arange(columns), rows), np.arange(rows + 1) * columns
        return csr_array(entries, queries.shape)


def nearest(graph: Any, k: int) -> tuple[Array, Array]:
    """Return the distances and ids of each row's k least entries."""
    counts = np.diff(graph.indptr)
    if counts[row := int(counts.argmin())] < k:
        raise ValueError(
            f"{k} neighbors per samples are required, but row {row} of the precomputed graph has only "
            f"{counts[row]}. Lower n_neighbors, or compute the graph with more neighbours."
        )
    graph, places = _ascending(graph), graph.indptr[:-1, np.newaxis] + np.arange(k)
    return graph.data[places], graph.indices[places].astype(np.int64)


def within(graph: Any, radius: Any) -> tuple[Array, Array, Array]:
    """Return the offsets, distances and ids of each row's entries within the radius."""
    graph, limits = _ascending(graph), arguments.radius_of_each(radius, "radius", graph.shape[0])
    return _kept(graph, graph.data <= limits[_row_numbers(graph)])


def _row_numbers(graph: Any) -> Array:
    return np.arange(graph.shape[0]).repeat(np.diff(graph.indptr))


def _ascending(graph: Any) -> Any:
    """Copy a graph, with each row ordered by distance and then by id."""
    graph = graph.sorted_indices()
    distances, counts = np.maximum(graph.data, 0, dtype=np.float64), np.diff(graph.indptr)
    if counts.min() == counts.max():  # many short sorts are quicker than one long one
        by_row = distances.reshape(len(counts), counts[0]).argsort(kind="stable")
        order = (by_row + graph.indptr[:-1, np.newaxis]).ravel()
    else:
        order = np.lexsort((distances, _row_numbers(graph)))
    return csr_array((distances[order], graph.indices[order], graph.indptr), graph.shape)


def _kept(graph: Any, is_kept: Array) -> tuple[Array, Array, Array]:
    offsets = np.r_[0, is_kept.cumsum()][graph.indptr]
    return offsets, graph.data[is_kept], graph.indices[is_kept].astype(np.int64)
