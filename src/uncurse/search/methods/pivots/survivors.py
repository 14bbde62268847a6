"""Counts what a table's first few pivots would leave of its items, without searching."""

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.search.methods.pivots import bound_matrix as sheets
from uncurse.search.methods.pivots.table import PivotTable


def survivors(table: PivotTable, queries: Array, thresholds: Array, stages: Array, team: Team) -> Array:
    """For each count of pivots in `stages`, which ascend, and each column of thresholds: the mean items left.

    `queries` are items, each with a row of thresholds. Neither a query nor a pivot counts as left.
    """
    counts = np.empty((len(stages), thresholds.shape[1], len(queries)))

    def rehearse(part: slice) -> None:
        ids, lines = queries[part], np.arange(part.stop - part.start)
        sheet, positions = sheets.blank_sheet(len(ids), len(table.space)), table.positions_of(ids)
        sheet.bounds[lines, ids] = np.inf
        reaches = np.array([sheets.reaches(column.copy(), table.units) for column in thresholds[part].T])
        for stage, pivots in enumerate(stages):
            sheet.bounds[:, table.pivots[:pivots]] = np.inf
            table.tighten(sheet, lines, table.truncated(positions, pivots), reaches.max(axis=0))
            counts[stage, :, part] = [sheets.count_within(sheet, reach) for reach in reaches]

    team.run(rehearse, team.split(len(queries), most=sheets.lines_at_once(4 * len(table.space))))
    return counts.mean(axis=2)
