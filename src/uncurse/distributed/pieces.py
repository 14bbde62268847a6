"""An answer that stays on the workers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from operator import methodcaller
from typing import Any

from uncurse.distributed.merging import concatenated
from uncurse.search.api.limits import check_size
from uncurse.search.results import Table


def _entries(piece: Any) -> int:
    return piece.entries if isinstance(piece, Table) else piece.size  # counts are an array


@dataclass(frozen=True, repr=False)
class Pieces:
    """Consecutive pieces of an answer, each a Dask future. Iterating brings one at a time to the client."""

    futures: list[Any]
    _limit: int
    _named: Callable[[Any], Any]

    def __iter__(self) -> Iterator[Any]:
        return (self._named(future.result()) for future in self.futures)

    def __repr__(self) -> str:
        return f"Pieces({len(self.futures):,} futures)"

    def entries(self) -> int:
        """How many rows the answer has. This waits for it."""
        client = self.futures[0].client
        return sum(client.gather(client.map(_entries, self.futures)))

    def compute(self) -> Any:
        """The whole answer on the client, as `Index` gives it."""
        check_size(self.entries(), self._limit, "Iterate over its pieces, or use to_dask_dataframe()")
        return self._gathered()

    def to_dask_dataframe(self) -> Any:
        """With the columns of `to_frame`, and ids rather than labels."""
        from dask import dataframe

        return dataframe.from_delayed(self.futures[0].client.map(methodcaller("to_frame"), self.futures))

    def _gathered(self) -> Any:
        return self._named(concatenated(self.futures[0].client.gather(self.futures)))
