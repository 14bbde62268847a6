"""An index whose shards live on the workers of a Dask cluster. It needs the `dask` extra."""

from uncurse.distributed.index import ShardedIndex
from uncurse.distributed.pieces import Pieces

__all__ = ["Pieces", "ShardedIndex"]
