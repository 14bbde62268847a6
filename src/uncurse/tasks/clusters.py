"""`clusters`: HDBSCAN on the exact spanning tree."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._text import plural
from uncurse.measures.results import percent
from uncurse.measures.subject import MetricChoice
from uncurse.search import arguments
from uncurse.search.tree import SpanningTree
from uncurse.tasks.hierarchy import NOISE, Selection, condense, flat_clusters
from uncurse.tasks.items import items_of, names_of
from uncurse.tasks.results import ByItem


@dataclass(frozen=True, repr=False, eq=False)
class Clusters(ByItem):
    """The clusters that `clusters` found. Arrays have a value for each item, in the order of `ids`.

    Attributes:
        ids: The ids of the items.
        names: Their labels, or None.
        labels: Each item's cluster, numbered from 0 in the order of their first items; −1 is noise.
        probabilities: How firmly each belongs to its cluster, from 0 for noise to 1.
        tree: The `SpanningTree` that they were cut from.
    """

    labels: Array
    probabilities: Array
    tree: SpanningTree = field(repr=False)

    @property
    def sizes(self) -> Array:
        """The number of items in each cluster."""
        return np.bincount(self.labels[self.labels != NOISE])

    def __str__(self) -> str:
        sizes, noise = self.sizes, percent(float(np.mean(self.labels == NOISE)))
        spread = f", of {sizes.min():,} to {sizes.max():,} items" if len(sizes) else ""
        return (
            f"{plural(len(sizes), 'cluster')}{spread}; {noise} of the {len(self.labels):,} items are noise."
        )

    def columns(self, entries: Array) -> dict[str, Array]:
        return {
            "item": self._items(entries),
            "cluster": self.labels[entries],
            "probability": self.probabilities[entries],
        }


def clusters(
    data: Any,
    min_cluster_size: int = 5,
    min_samples: int | None = None,
    metric: MetricChoice = None,
    *,
    selection: str = "eom",
    epsilon: float = 0,
    max_cluster_size: int | None = None,
    allow_single_cluster: bool = False,
    recall: float = 1,
    metric_params: Mapping[str, Any] | None = None,
    workers: int = -1,
) -> Clusters:
    """Find clusters of any shape and density by HDBSCAN, exactly, in all the data's dimensions.

    Args:
        data: Whatever `Index` takes, or an `Index`, which brings its own metric and threads.
        min_cluster_size: The fewest items that make a cluster; at least 2.
        min_samples: The number of items, itself included, whose radius is an item's sparseness; by default
            `min_cluster_size`. A larger one calls more items noise.
        metric: A metric, as `Index` takes it; by default the usual one for the data.
        selection: "eom" keeps the most stable clusters, and "leaf" the finest.
        epsilon: Clusters that lie nearer than this are merged.
        max_cluster_size: The most items that "eom" allows in a cluster.
        allow_single_cluster: Whether all the data may be one cluster.
        recall: Below 1, neighbours are found approximately, which is quicker on large data.
        metric_params: Keyword arguments of the metric.
        workers: The number of threads; -1 means every core that is allowed.

    Returns:
        `Clusters`.

    Raises:
        ValueError: An argument is invalid, or there are fewer than 2 or than `min_samples` items.

    Example:
        >>> import uncurse
        >>> uncurse.clusters([0, 1, 2, 50, 51, 52, 200], min_cluster_size=3).labels
        array([ 0,  0,  0,  1,  1,  1, -1])
    """
    least = arguments.whole_number(min_cluster_size, "min_cluster_size", least=2)
    chosen = checked_selection(selection, epsilon, max_cluster_size, allow_single_cluster)
    subject = items_of(data, metric, metric_params, workers)
    subject.require(2, "Clustering")
    tree = subject.index.spanning_tree(least if min_samples is None else min_samples, recall=recall)
    ids, names = names_of(subject)
    own = (
        tree
        if tree.ids[-1] == ids[-1]
        else replace(tree, left=ids[tree.left], right=ids[tree.right], ids=ids, labels=None)
    )
    return Clusters(ids, names, *flat_clusters(condense(tree.linkage(), least), chosen), own)


def checked_selection(method: str, epsilon: float, max_size: int | None, allow_single: bool) -> Selection:
    arguments.one_of(method, ("eom", "leaf"), "selection")
    if not epsilon >= 0:
        raise ValueError(f"epsilon must be a number, and not negative, not {epsilon!r}.")
    most = np.inf if max_size is None else arguments.whole_number(max_size, "max_cluster_size")
    return Selection(method, float(epsilon), most, bool(allow_single))
