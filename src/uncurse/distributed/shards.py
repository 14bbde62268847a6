"""The shards as the client sees them: where each lies, and which ids it holds."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import dask
import numpy as np
from distributed import Future, worker_client

from uncurse._mapped import FileChangedError
from uncurse._native import Array
from uncurse.distributed.shard import Shard, Summary, joined
from uncurse.io.read import read
from uncurse.io.source import STANDARD_INPUT, Source


def blocks_of(collection: Any) -> list[Any]:
    """Return the delayed blocks of a Dask array or bag, each with whole items."""
    if hasattr(collection, "rechunk"):
        whole_rows = collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))
        return list(whole_rows.to_delayed().ravel())
    if not hasattr(collection, "fold"):
        raise TypeError(
            f"Expected a Dask array, a Dask bag or a path, not a {type(collection).__name__}. "
            "Convert it with dask.array.from_array, dask.bag.from_sequence or .to_dask_array()."
        )
    return [dask.delayed(list)(block) for block in collection.to_delayed()]


def _from_file(
    path: str, reading: Mapping[str, Any], options: dict[str, Any], count: int, number: int
) -> Shard:
    return Shard(read(path, part=(number, count), **reading), number, options)


def _subset(shard: Shard, places: Array, number: int, options: dict[str, Any]) -> Shard:
    return Shard(shard.data.part(places), number, options)


def _as_client(task: tuple[Callable[[Shards], Any], list[Any], tuple[Any, ...]]) -> Any:
    work, keys, settings = task
    with worker_client() as client:  # which frees this thread for the tasks that it asks for
        return work(Shards(client, [Future(key, client) for key in keys], *settings))


def _verified(work: Callable[..., Any], source: str, digest: int, shard: Shard, *arguments: Any) -> Any:
    """Run work on a shard, unless Dask has made it again from a source that has changed."""
    if shard.digest != digest:
        raise FileChangedError(source)
    shard.check()
    return work(shard, *arguments)


class Shards:
    """Each is a future that Dask can compute again, so a lost worker costs only time. None is empty."""

    def __init__(
        self,
        client: Any,
        futures: list[Any],
        options: dict[str, Any],
        source: str,
        summaries: list[Summary] | None = None,
    ) -> None:
        summaries = summaries or client.gather(client.map(Shard.summary, futures))
        self.futures = [future for future, summary in zip(futures, summaries, strict=True) if summary.size]
        if not self.futures:
            raise ValueError("The data has no items, and a sharded index needs some.")
        self._source, self._summaries = source, [summary for summary in summaries if summary.size]
        sizes, labelled, targeted, _ = zip(*self._summaries, strict=True)
        self.client, self.options, self.starts = client, options, np.cumsum([0, *sizes]).tolist()
        self._has = {"labels": any(labelled), "target": all(targeted)}
        self.locate()

    @classmethod
    def of_file(
        cls, client: Any, name: str, count: int | None, reading: Mapping[str, Any], options: dict[str, Any]
    ) -> Shards:
        if name == STANDARD_INPUT:
            raise ValueError("Workers can't read standard input. Give a file that they all see.")
        name = str(Path(name).absolute()) if Source.named(name).path.exists() else name
        count = count or max(sum(client.nthreads().values()), 1)
        make = partial(_from_file, name, reading, options, count)
        return cls(client, client.map(make, range(count), pure=False), options, name)

    @classmethod
    def of_collection(cls, client: Any, collection: Any, options: dict[str, Any]) -> Shards:
        make = dask.delayed(partial(Shard, options=options), pure=False)
        shards = [make(block, number) for number, block in enumerate(blocks_of(collection))]
        return cls(client, client.compute(shards), options, "The source of the Dask collection")

    def __len__(self) -> int:
        return len(self.futures)

    def locate(self) -> None:
        """Find the shards' workers before a search, as a shard may have been made anew elsewhere."""
        holders = self.client.who_has(self.futures)
        self._workers = [list(holders.get(future.key, ())) or None for future in self.futures]

    def at(self, number: int, work: Callable[..., Any], *arguments: Any) -> Any:
        """Return the future of `work(shard, …)`, which runs where the shard is while that worker lives."""
        workers = self._workers[number]
        task = partial(_verified, work, self._source, self._summaries[number].digest)
        return self.client.submit(
            task,
            self.futures[number],
            *arguments,
            workers=workers,
            allow_other_workers=bool(workers),
            pure=False,
        )

    def anywhere(self, work: Callable[..., Any], *arguments: Any) -> Any:
        return self.client.submit(work, *arguments, pure=False)

    def from_a_worker(self, work: Callable[[Shards], Any]) -> Any:
        """Return what `work` gives for these shards, with a worker as their client."""
        keys = [future.key for future in self.futures]
        return self.anywhere(
            _as_client, self.sent((work, keys, (self.options, self._source, self._summaries)))
        ).result()

    def sent(self, value: Any) -> Any:
        """Make a future of a value. Unlike scattered data it outlives a worker, and Dask leaves it whole."""
        return self.anywhere(_Sealed(value).open)

    def split(self, ids: Array) -> Iterator[tuple[int, Array, Array]]:
        """Yield, for each shard with some of `ids`, its number, where they stand, and their places in it."""
        numbers = np.searchsorted(self.starts, ids, side="right") - 1
        order = np.argsort(numbers, kind="stable")
        for number, some in enumerate(np.split(order, np.searchsorted(numbers[order], range(1, len(self))))):
            if len(some) or (number == 0 and not len(ids)):
                yield number, some, ids[some] - self.starts[number]

    def items(self, ids: Array) -> Any:
        """Return the future of these items, as the user gave them."""
        parts = list(self.split(ids))
        order = np.argsort(np.concatenate([some for _, some, _ in parts]))
        return self.anywhere(
            joined, order, *(self.at(number, Shard.items, places) for number, _, places in parts)
        )

    def subset(self, ids: Array) -> Shards:
        futures = [
            self.at(number, _subset, places, number, self.options) for number, _, places in self.split(ids)
        ]
        return Shards(self.client, futures, self.options, self._source)

    def column(self, name: str) -> Array | None:
        if not self._has[name]:
            return None
        parts = [self.at(number, Shard.column, name, self.starts[number]) for number in range(len(self))]
        return np.concatenate(self.client.gather(parts))


class _Sealed:
    def __init__(self, value: Any) -> None:
        self._value = value

    def open(self) -> Any:
        return self._value
