"""Combines the answers of shards, which come in order of id, so that ties fall as on one machine."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.search.api.searching import combined
from uncurse.search.engine.collectors import Nearest, Within
from uncurse.search.plan import Recall, pooled
from uncurse.search.results import Matches, Neighbors, Pairs


def _end_to_end(parts: Sequence[Any], *names: str) -> dict[str, Any]:
    return {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}


def _recall(parts: Sequence[Any]) -> Recall:
    return pooled([part.recall for part in parts], [part.entries for part in parts])


def rows_of_matches(found: Matches) -> Array:
    return np.arange(len(found), dtype=np.int32).repeat(np.diff(found.offsets))


def merged(k: int | None, *parts: Matches) -> Matches:
    """Offer the shards' answers to a collector, as one machine does with its segments."""
    if len(parts) == 1:
        return parts[0]
    thresholds = np.full(len(parts[0]), np.inf if k != 0 else -np.inf)
    collector = Within(thresholds, lambda entries: None) if k is None else Nearest(thresholds, k)
    for part in parts:
        collector.offer(rows_of_matches(part), part.indices.copy(), part.distances.copy(), False)
    evaluations = np.sum([part.evaluations for part in parts], axis=0)
    return replace(
        collector.matches(Team(1)),
        evaluations=evaluations,
        plan=combined([part.plan for part in parts]),
        recall=_recall(parts),
    )


def nearest(k: int, first: int, items: int, *parts: Matches) -> Neighbors:
    found = merged(k, *parts)
    indices, distances = (each.reshape(len(found), k) for each in (found.indices, found.distances))
    return Neighbors(
        indices,
        distances,
        found.evaluations,
        first + np.arange(len(found)),
        items,
        plan=found.plan,
        recall=found.recall,
    )


def numbered(k: int | None, first: int, *parts: Matches) -> Matches:
    return replace(merged(k, *parts), query_labels=first + np.arange(len(parts[0])))


def total(*counts: Array) -> Array:
    return np.sum(counts, axis=0)


def paired(start: int, items: int, own: Pairs, *later: Matches) -> Pairs:
    """Combine a shard's own pairs, and its items' matches in the later shards."""
    left = np.concatenate([own.left, *(np.int64(start) + rows_of_matches(found) for found in later)])
    right = np.concatenate([own.right, *(found.indices for found in later)])
    order, distances = np.lexsort((right, left)), _end_to_end([own, *later], "distances")["distances"]
    evaluations = own.evaluations + sum(int(found.evaluations.sum()) for found in later)
    return Pairs(
        left[order],
        right[order],
        distances[order],
        evaluations,
        items,
        plan=combined([own.plan, *(each.plan for each in later)]),
        recall=_recall([own, *later]),
    )


def concatenated(pieces: Sequence[Any]) -> Any:
    first = pieces[0]
    if isinstance(first, Neighbors):
        return replace(
            first,
            **_end_to_end(pieces, "indices", "distances", "evaluations", "query_ids"),
            recall=_recall(pieces),
        )
    if isinstance(first, Matches):
        offsets = np.r_[0, np.concatenate([np.diff(piece.offsets) for piece in pieces]).cumsum()]
        return Matches(
            offsets,
            **_end_to_end(pieces, "indices", "distances", "evaluations"),
            plan=first.plan,
            recall=_recall(pieces),
        )
    if isinstance(first, Pairs):
        evaluations = sum(piece.evaluations for piece in pieces)
        return replace(
            first,
            **_end_to_end(pieces, "left", "right", "distances"),
            evaluations=evaluations,
            recall=_recall(pieces),
        )
    return np.concatenate(pieces)
