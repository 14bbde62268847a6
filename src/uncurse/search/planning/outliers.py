"""Out-of-distribution queries: the odd one in a batch that lies far from the data, where codes bound nothing.

A pilot of a few queries misses it. So a job gives it up once it has cost what a precise scan would, and
all such queries are then scanned together.
"""

from typing import cast

import numpy as np

from uncurse.search.engine.budgets import QueryBudget
from uncurse.search.engine.collectors import Nearest
from uncurse.search.engine.filter import Filter
from uncurse.search.engine.job import Job
from uncurse.search.engine.reduced import as_filters_see
from uncurse.search.methods.brute_force.direct import QuantizedScan
from uncurse.search.methods.quantized_lists.filter import QuantizedLists
from uncurse.search.methods.uniform_quantization.filter import UniformQuantization
from uncurse.search.planning import costs
from uncurse.search.planning.scans import FEWEST_REHEARSED, ROUGH, is_coded, precise_enough, scans
from uncurse.spaces.dense.vectors import Vectors

_USUALLY_MEASURED = 8  # items for each neighbour, at most


def budget(chosen: Filter, job: Job) -> QueryBudget | None:
    """Return the hook that gives up costly queries, if any is due. `job` is the one that the filter sees."""
    if len(job) < FEWEST_REHEARSED or job.collector.k is None or not is_coded(job.space):
        return None
    if not isinstance(chosen, QuantizedLists | UniformQuantization | QuantizedScan):
        return None
    space = cast(Vectors, job.space)
    scan = len(space) * costs.vectorized_item(space, 128) / 128
    return QueryBudget(_USUALLY_MEASURED * (job.collector.k + 50) + scan / costs.fetch(space))


def search_again(job: Job, given_up: dict[int, float]) -> None:
    """Replace what the queries given up have found. Their collector must hold nothing from another job."""
    collector, rows = cast(Nearest, job.collector), np.array(sorted(given_up), np.int32)
    thresholds = np.array([given_up[row] for row in rows.tolist()])
    again = as_filters_see(theirs := job.subset(rows, thresholds))
    cheapest, *others = (option for option in scans(again.space, again) if option.precision != ROUGH)
    precise_enough(cheapest, others, again).search(again)

    found = cast(Nearest, theirs.collector).matches(theirs.team)
    owners, ids = rows.repeat(np.diff(found.offsets)), found.indices.astype(np.int32)
    is_other = (owners != ids) | (not job.joining)
    collector.restart(rows, thresholds)
    collector.offer(owners[is_other], ids[is_other], found.distances[is_other], False)
    collector.evaluations[rows] = len(job.space) - job.joining
