"""A tree for one large batch, on data that has many coordinates but varies in few ways.

Readings of sensors and delay embeddings are like that. Only a pilot tells: on a sample, and then on all.
"""

from dataclasses import replace

import numpy as np

from uncurse.search.engine.job import EVERYTHING, Job
from uncurse.search.methods.kd_tree.filter import KDTree
from uncurse.search.planning import costs
from uncurse.spaces.dense.vectors import Vectors

_WIDEST, _MOST_VALUES = 64, 1 << 26  # it copies them in float64
_SAMPLE, _QUERIES = 2048, 24
_LEAST_REPAID = 12  # what the batch must cost, in pilots on the sample


def tree_that_pays(space: Vectors, job: Job) -> KDTree | None:
    if space.width > _WIDEST or len(space) * space.width > _MOST_VALUES:
        return None
    k, build = job.collector.k or 0, costs.tree_build(space, len(space))
    by_codes = len(job) * costs.coded_query(space, k)
    if by_codes < max(3 * build, _LEAST_REPAID * costs.tree_build(space, min(len(space), _SAMPLE))):
        return None
    if len(space) > _SAMPLE:
        sample = space.subset(np.arange(_SAMPLE) * len(space) // _SAMPLE)
        pilot = replace(job.subset(job.spaced_rows(_QUERIES)), space=sample, ids=None, allowed=EVERYTHING)
        leaves = KDTree.build(sample, job.team).visit(pilot)
        leaves *= (
            1 + leaves * np.log(len(space) / _SAMPLE) / 30
        )  # more of a sample lies at the edge, where boxes are few
        if build + len(job) * costs.tree_query(space, k, leaves) > by_codes:
            return None
    tree = KDTree.build(space, job.team)
    # Enough queries to include the odd outlier, which visits far more than the rest.
    tree.usual_leaves = tree.visit(job.subset(job.spaced_rows(max(len(job) // 200, _QUERIES))))
    return tree if len(job) * costs.tree_query(space, k, tree.usual_leaves) < by_codes else None
