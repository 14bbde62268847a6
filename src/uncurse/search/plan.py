"""What an index says about its methods: what ran for one call, what that found, and what it holds."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, repr=False)
class Plan:
    """What ran for one call, and why. Every result has one, as its `plan`.

    Attributes:
        strategy: The name of the way that the items were searched, such as "k-d tree".
        method: The value of `Index(method=...)` that it belongs to, such as "tree". It is "scan" for a
            strategy that keeps nothing between calls, and "graph" for the one that a `recall` builds.
        reason: Why it was chosen, in words.
        fallback: The strategy for any query that goes over the budget, or None.
        budget: The most distances that a query may take before the fallback has it.
        given_up: How many queries went to the fallback.
        duplicates: How many items were passed over, as duplicates that could not enter the answer.
        others: The plans for other parts of the items: those added since the last merge, or in other shards.

    Example:
        >>> import uncurse
        >>> uncurse.Index([[0, 0], [3, 4]], method="tree").knn([1, 1], k=1).plan
        k-d tree: method="tree" was asked for.
    """

    strategy: str
    method: str
    reason: str
    fallback: str | None = None
    budget: float = math.inf
    given_up: int = 0
    duplicates: int = 0
    others: tuple[Plan, ...] = ()

    def __repr__(self) -> str:
        sentences = [f"{self.strategy}: {self.reason}"]
        if self.duplicates:
            sentences.append(f"It passed over {self.duplicates:,} duplicates.")
        if self.given_up:
            cause = f"took over {self.budget:,.0f} distances" if self.budget < math.inf else "were given up"
            sentences.append(f"{self.given_up:,} queries {cause}, and went to the {self.fallback}.")
        if self.others:
            sentences.append(
                f"Other items by: {', '.join(dict.fromkeys(each.strategy for each in self.others))}."
            )
        return " ".join(sentences)


@dataclass(frozen=True, repr=False)
class Recall:
    """The share of the true neighbours that an answer holds. Every result has one, as its `recall`.

    Attributes:
        estimate: The share that was found for queries like these, whose exact answers are known.
        lower: With 95% confidence, the share is at least this over the queries asked; or over a run of a
            few hundred like them, if they were fewer.
        audited: How many of your own queries, of this call or earlier ones, those figures rest on. The rest
            of the evidence is from held-out items. It is 0 for an exact answer, which needs none.

    Example:
        >>> import uncurse
        >>> uncurse.Index([[0, 0], [3, 4]]).knn([1, 1], k=1, recall=0.9).recall
        exact
    """

    estimate: float
    lower: float
    audited: int

    def __repr__(self) -> str:
        if self.lower == 1:
            return "exact"
        lower = math.floor(self.lower * 1e4) / 1e4
        audited = f"{self.audited:,} queries audited"
        return f"{self.estimate:.4f}, at least {lower:.4f} with 95% confidence ({audited})"


EXACT = Recall(1.0, 1.0, 0)


def pooled(recalls: Sequence[Recall], sizes: Sequence[int]) -> Recall:
    """Return the recall of an answer whose parts have these recalls and these sizes."""
    if not (total := sum(sizes)) or all(each == EXACT for each in recalls):
        return EXACT
    estimate = sum(each.estimate * size for each, size in zip(recalls, sizes, strict=True)) / total
    lower = sum(each.lower * size for each, size in zip(recalls, sizes, strict=True)) / total
    return Recall(estimate, lower, max(each.audited for each in recalls))


NOTHING_TO_SEARCH = Plan("none", "scan", "there were no items or no queries.")


@dataclass(frozen=True, repr=False)
class Explanation:
    """What an index holds at present, as `Index.explain` gives it.

    Attributes:
        items: How many items there are, of what kind, and under which metric.
        method: The method whose filter is built, or "scan" if none is in use.
        details: What that filter consists of.
        reason: Why it is built, or why it is not.
        data_bytes: The memory that the index's copy of the data takes.
        index_bytes: The memory of all that it keeps beyond that.
    """

    items: str
    method: str
    details: str
    reason: str
    data_bytes: int
    index_bytes: int

    def __repr__(self) -> str:
        return (
            f"Items:   {self.items}\n"
            f"Method:  {self.method}: {self.details}\n"
            f"Why:     {self.reason}\n"
            f"Memory:  {self.data_bytes / 1e6:,.2f} MB of data, {self.index_bytes / 1e6:,.2f} MB of index"
        )
