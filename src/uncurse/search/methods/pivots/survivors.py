"""Counts what a table's first few pivots would leave of its items, without searching."""

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.search.methods.pivots import bound_matrix
from uncurse.search.methods.pivots.table import PivotTable


def survivors(table: PivotTable, queries: Array, thresholds: Array, stages: Array, team: Team) -> Array:
    """Return the mean items left, for each count of pivots in `stages` and each column of thresholds.

    `queries` are items, each with a row of thresholds. Neither a query nor a pivot counts as left.
    """
    counts = np.empty((len(stages), thresholds.shape[1], len(queries)))

    def count_survivors(part: slice) -> None:
        ids, slots = queries[part], np.arange(part.stop - part.start)
        matrix, positions = bound_matrix.blank_matrix(len(ids), len(table.space)), table.positions_of(ids)
        matrix.bounds[slots, ids] = np.inf
        scaled_radii = np.array(
            [bound_matrix.scaled_radii(column.copy(), table.units) for column in thresholds[part].T]
        )
        for stage, pivots in enumerate(stages):
            matrix.bounds[:, table.pivots[:pivots]] = np.inf
            table.tighten(matrix, slots, table.truncated(positions, pivots), scaled_radii.max(axis=0))
            counts[stage, :, part] = [
                bound_matrix.count_within(matrix, scaled_radius) for scaled_radius in scaled_radii
            ]

    team.run(
        count_survivors, team.split(len(queries), most=bound_matrix.queries_at_once(4 * len(table.space)))
    )
    return counts.mean(axis=2)
