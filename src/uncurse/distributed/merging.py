"""Combines the answers of shards, which come in order of id, so that ties fall as on one machine."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse.search.results import Matches, Neighbors, Pairs


def _end_to_end(parts: Sequence[Any], *names: str) -> dict[str, Any]:
    return {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}


def _rows(found: Matches) -> Array:
    return np.arange(len(found)).repeat(np.diff(found.offsets))


def merged(k: int | None, *parts: Matches) -> Matches:
    if len(parts) == 1:
        return parts[0]
    whole, rows = _end_to_end(parts, "indices", "distances"), np.concatenate(list(map(_rows, parts)))
    keys = np.empty(
        len(rows), complex
    )  # which sort by both parts at once, and quickly where they run in order
    keys.real, keys.imag = rows, whole["distances"]
    order, offsets = keys.argsort(kind="stable"), np.sum([part.offsets for part in parts], axis=0)
    if k is not None:
        order = order[np.arange(len(order)) - offsets[rows[order]] < k]
        offsets = np.r_[0, np.diff(offsets).clip(max=k).cumsum()]
    evaluations = np.sum([part.evaluations for part in parts], axis=0)
    return Matches(offsets, whole["indices"][order], whole["distances"][order], evaluations)


def nearest(k: int, first: int, items: int, *parts: Matches) -> Neighbors:
    found = merged(k, *parts)
    indices, distances = (each.reshape(len(found), k) for each in (found.indices, found.distances))
    return Neighbors(indices, distances, found.evaluations, first + np.arange(len(found)), items)


def numbered(k: int | None, first: int, *parts: Matches) -> Matches:
    return replace(merged(k, *parts), query_labels=first + np.arange(len(parts[0])))


def total(*counts: Array) -> Array:
    return np.sum(counts, axis=0)


def paired(start: int, items: int, own: Pairs, *later: Matches) -> Pairs:
    """A shard's own pairs, and its items' matches in the later shards."""
    left = np.concatenate([own.left, *(start + _rows(found) for found in later)])
    right = np.concatenate([own.right, *(found.indices for found in later)])
    order, distances = np.lexsort((right, left)), _end_to_end([own, *later], "distances")["distances"]
    evaluations = own.evaluations + sum(int(found.evaluations.sum()) for found in later)
    return Pairs(left[order], right[order], distances[order], evaluations, items)


def concatenated(pieces: Sequence[Any]) -> Any:
    first = pieces[0]
    if isinstance(first, Neighbors):
        return replace(first, **_end_to_end(pieces, "indices", "distances", "evaluations", "query_ids"))
    if isinstance(first, Matches):
        offsets = np.r_[0, np.concatenate([np.diff(piece.offsets) for piece in pieces]).cumsum()]
        return Matches(offsets, **_end_to_end(pieces, "indices", "distances", "evaluations"))
    if isinstance(first, Pairs):
        evaluations = sum(piece.evaluations for piece in pieces)
        return replace(first, **_end_to_end(pieces, "left", "right", "distances"), evaluations=evaluations)
    return np.concatenate(pieces)
