"""The order in which the shards are asked, so that one answer can bound the search for the others."""

from typing import Any

from uncurse.distributed import merging
from uncurse.distributed.shard import Question, Shard
from uncurse.distributed.shards import Shards

_ROUGH = 0.7  # the recall of a round that only bounds the next
Blocks = list[tuple[slice, Any]]  # the numbers of some queries, and their future


class Rounds:
    """Submits one call's searches. Blocks of queries, questions that were sent, and answers are futures."""

    def __init__(self, shards: Shards, masks: list[Any] | None = None) -> None:
        self._shards, self._masks = shards, masks or [None] * len(shards)

    def search(self, number: int, block: Any, asked: Any, bound: Any = None) -> Any:
        start = self._shards.starts[number]
        return self._shards.at(number, Shard.search, start, block, asked, self._masks[number], bound)

    def count(self, number: int, block: Any, asked: Any) -> Any:
        return self._shards.at(number, Shard.count, block, asked, self._masks[number])

    def nearest(self, blocks: Blocks, question: Question, columns: int | None) -> list[Any]:
        """Search each block on one shard first, in turn, so that all shards work in both rounds."""
        shards, pieces = self._shards, []
        for number, (rows, block) in enumerate(blocks):
            lead, asked = number % len(shards), shards.sent(question.about(rows))
            if question.recall == 1 or len(shards) == 1:
                parts = self.after_lead(lead, self.search(lead, block, asked), block, asked)
            else:
                parts = self._after_a_rough_round(block, question.about(rows), asked)
            if columns is None:
                pieces.append(shards.anywhere(merging.numbered, question.k, rows.start, *parts))
            else:
                pieces.append(
                    shards.anywhere(merging.nearest, columns, rows.start, shards.starts[-1], *parts)
                )
        return pieces

    def after_lead(self, lead: int, first: Any, block: Any, asked: Any) -> list[Any]:
        """Return every shard's answer. That of the lead shard, which comes first, bounds the others."""
        numbers = range(len(self._shards))
        return [first if each == lead else self.search(each, block, asked, first) for each in numbers]

    def _after_a_rough_round(self, block: Any, question: Question, asked: Any) -> list[Any]:
        """Return every shard's answer within the k-th distances of a rough one.

        A shard's recall then counts only the neighbours that matter, however the data is sorted.
        """
        numbers, roughly = range(len(self._shards)), self._shards.sent(question._replace(recall=_ROUGH))
        parts = (self.search(each, block, roughly) for each in numbers)
        rough = self._shards.anywhere(merging.merged, question.k, *parts)
        return [self.search(each, block, asked, rough) for each in numbers]
