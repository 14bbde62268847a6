"""What `Index.spanning_tree` returns."""

from dataclasses import dataclass

import numpy as np

from uncurse._native import Array
from uncurse.search.engine import boruvka
from uncurse.search.plan import Plan, Recall
from uncurse.search.results import Table


@dataclass(frozen=True, repr=False, eq=False)
class SpanningTree(Table):
    """The edges of a minimum spanning tree, lightest first.

    Attributes:
        left: The lower id of each edge's ends, as an int64 array.
        right: The higher one.
        distances: Each edge's weight: its length, or the larger core distance of its ends if that is more.
        core_distances: For each of `ids`, the radius that holds `min_samples` items, itself included.
        ids: The ids of the items, ascending.
        labels: The items' labels by id, or None.
        plan: What ran for the k-NN graph that the tree grew from.
        recall: That graph's share of the true neighbours, as a `Recall`.
    """

    left: Array
    right: Array
    distances: Array
    core_distances: Array
    ids: Array
    labels: Array | None
    plan: Plan
    recall: Recall

    def __len__(self) -> int:
        return len(self.distances)

    def __repr__(self) -> str:
        return f"SpanningTree({len(self.ids):,} items, total weight {self.distances.sum():.6g})"

    def columns(self, entries: Array) -> dict[str, Array]:
        ends = {"left": self.left[entries], "right": self.right[entries]}
        named = {name: ids if self.labels is None else self.labels[ids] for name, ids in ends.items()}
        return named | {"distance": self.distances[entries]}

    def linkage(self) -> Array:
        """Return the single-linkage hierarchy, as `scipy.cluster.hierarchy` takes it.

        Returns:
            A row for each merge: its two clusters, its height and its size. Leaves are places in `ids`.

        Example:
            >>> import uncurse
            >>> uncurse.Index([0, 1, 5]).spanning_tree().linkage()
            array([[0., 1., 1., 2.],
                   [2., 3., 4., 3.]])
        """
        places = np.zeros(self.ids.max(initial=0) + 1, np.int32)
        places[self.ids] = np.arange(len(self.ids))
        left, right = places[self.left], places[self.right]
        return boruvka.linkage(len(self.ids), boruvka.Edges(left, right, self.distances))
