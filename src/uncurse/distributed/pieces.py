"""An answer that stays on the workers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from operator import methodcaller
from typing import Any

from uncurse._native import Array
from uncurse.distributed.merging import concatenated
from uncurse.search.api.limits import check_size
from uncurse.search.results import Matches, Neighbors, Pairs, Table


def _entries(piece: Any) -> int:
    return piece.entries if isinstance(piece, Table) else piece.size  # counts are an array


@dataclass(frozen=True, repr=False)
class Pieces:
    """Consecutive pieces of an answer, each a Dask future. Iterating brings one at a time to the client.

    Attributes:
        futures: The future of each piece, in order.
    """

    futures: list[Any]
    _limit: int
    _named: Callable[[Any], Any]

    def __iter__(self) -> Iterator[Any]:
        return (self._named(future.result()) for future in self.futures)

    def __repr__(self) -> str:
        return f"Pieces({len(self.futures):,} futures)"

    def entries(self) -> int:
        """Count the rows of the answer. This waits until it is complete.

        Returns:
            The number of neighbours, matches, pairs or counts.

        Example:
            >>> index = ShardedIndex(da.from_array(np.array([[0], [1], [5], [9]]), chunks=2))
            >>> index.knn_graph(k=2).entries()
            8
        """
        client = self.futures[0].client
        return sum(client.gather(client.map(_entries, self.futures)))

    def compute(self) -> Neighbors | Matches | Pairs | Array:
        """Bring the whole answer to the client.

        Returns:
            What `Index` gives for the same call.

        Raises:
            ResultTooLargeError: The answer would pass `max_results`.

        Example:
            >>> index = ShardedIndex(da.from_array(np.array([[0], [1], [5], [9]]), chunks=2))
            >>> len(index.pairs(radius=4).compute())
            3
        """
        check_size(self.entries(), self._limit, "Iterate over its pieces, or use to_dask_dataframe()")
        return self._gathered()

    def to_dask_dataframe(self) -> Any:
        """Return the answer as a Dask frame, which stays on the workers.

        Returns:
            A frame with the columns of `to_frame`, and ids rather than labels.

        Example:
            >>> index = ShardedIndex(da.from_array(np.array([[0], [1], [5], [9]]), chunks=2))
            >>> float(index.knn_graph(k=1).to_dask_dataframe().distance.max().compute())
            4.0
        """
        from dask import dataframe

        return dataframe.from_delayed(self.futures[0].client.map(methodcaller("to_frame"), self.futures))

    def _gathered(self) -> Any:
        return self._named(concatenated(self.futures[0].client.gather(self.futures)))
