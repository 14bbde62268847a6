"""Chooses clusters from a single-linkage hierarchy, as HDBSCAN does (Campello, Moulavi and Sander 2013).

A *density* is 1 over a distance. The results are those of scikit-learn's HDBSCAN, up to ties.
"""

from typing import NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse._native.jit import kernel

NOISE = -1


class Selection(NamedTuple):
    method: str = "eom"  # or "leaf"
    epsilon: float = 0
    max_size: float = np.inf
    allow_single: bool = False


class Condensed(NamedTuple):
    """The clusters of at least the least size. The root is 0, and children come after their parent."""

    parents: Array
    births: Array  # the density at which each splits from its parent
    deaths: Array  # and at which its last items leave it
    sizes: Array
    stabilities: Array
    homes: Array  # for each item, the last cluster that it is in
    exits: Array  # and the density at which it leaves that


def condense(linkage: Array, min_size: int) -> Condensed:
    count = len(linkage) + 1
    homes, exits = np.zeros(2 * count - 1, np.int64), np.full(2 * count - 1, -1.0)
    tree = Condensed(np.zeros(count, np.int64), *np.zeros((4, count)), homes, exits)  # type: ignore[call-arg]
    with np.errstate(divide="ignore"):
        found = _condense(
            linkage[:, :2].astype(np.int64),
            1 / linkage[:, 2],
            np.r_[np.ones(count), linkage[:, 3]],
            min_size,
            tree,
        )
    return Condensed(*(each[:found] for each in tree[:5]), homes[:count], exits[:count])  # type: ignore[call-arg]


@kernel
def _condense(children: Array, densities: Array, sizes: Array, min_size: int, tree: Condensed) -> int:
    found, tree.sizes[0] = 1, sizes[-1]
    for merge in range(len(children) - 1, -1, -1):
        node, density = len(children) + 1 + merge, densities[merge]
        home = tree.homes[node]
        splits = min(sizes[children[merge, 0]], sizes[children[merge, 1]]) >= min_size
        for child in children[merge]:
            tree.homes[child], tree.exits[child] = home, tree.exits[node]
            if tree.exits[node] >= 0 or (sizes[child] >= min_size and not splits):
                continue
            if density > tree.births[home]:
                tree.stabilities[home] += (density - tree.births[home]) * sizes[child]
            tree.deaths[home] = max(tree.deaths[home], density)
            if splits:
                tree.parents[found], tree.births[found], tree.sizes[found] = home, density, sizes[child]
                tree.homes[child], found = found, found + 1
            else:
                tree.exits[child] = density
    return found


def flat_clusters(tree: Condensed, selection: Selection) -> tuple[Array, Array]:
    """Return each item's cluster, numbered in the order of their first items, and its strength in that."""
    is_chosen = _by_mass(tree, selection) if selection.method == "eom" else _leaves(tree)
    owners = _owners(tree, is_chosen)
    if selection.epsilon:
        owners = _owners(tree, _merged(tree, owners, selection))
    clusters = owners[tree.homes]
    if owners[0] == 0:  # the root has no birth, so only its densest items are members
        clusters[tree.exits < (1 / selection.epsilon if selection.epsilon else tree.deaths[0])] = NOISE
    members = np.flatnonzero(clusters != NOISE)
    _, firsts, back = np.unique(clusters[members], return_index=True, return_inverse=True)
    labels, strengths = np.full(len(clusters), NOISE), np.zeros(len(clusters))
    labels[members] = firsts.argsort().argsort()[back]
    exits, deaths = tree.exits[members], tree.deaths[clusters[members]]
    strengths[members] = np.divide(exits, deaths, out=np.ones(len(members)), where=exits < deaths)
    return labels, strengths


def _leaves(tree: Condensed) -> Array:
    return ~np.isin(np.arange(len(tree.parents)), tree.parents)


def _by_mass(tree: Condensed, selection: Selection) -> Array:
    """Mark each cluster that is at least as stable as the best choice among its descendants."""
    below, is_chosen = [0.0] * len(tree.parents), np.zeros(len(tree.parents), bool)
    rows = zip(
        range(len(below)), tree.parents.tolist(), tree.stabilities.tolist(), tree.sizes.tolist(), strict=True
    )
    for cluster, parent, stability, size in reversed(list(rows)):
        is_chosen[cluster] = is_best = stability >= below[cluster] and size <= selection.max_size
        below[parent] += stability if is_best else below[cluster]
    is_chosen[0] &= selection.allow_single
    return is_chosen


def _owners(tree: Condensed, is_chosen: Array) -> Array:
    """Give each cluster its highest chosen ancestor, which may be itself."""
    owners = np.where(is_chosen, np.arange(len(is_chosen)), NOISE).tolist()
    for cluster, parent in enumerate(tree.parents.tolist()):
        if owners[parent] != NOISE:
            owners[cluster] = owners[parent]
    return np.array(owners)


def _merged(tree: Condensed, owners: Array, selection: Selection) -> Array:
    """Replace each cluster that was born within epsilon by its first ancestor that was not."""
    targets = list(range(len(owners)))
    for cluster, (parent, birth) in enumerate(zip(tree.parents.tolist(), tree.births.tolist(), strict=True)):
        if birth * selection.epsilon > 1 and (parent or selection.allow_single):
            targets[cluster] = targets[parent]
    return np.isin(np.arange(len(owners)), np.take(targets, owners[owners != NOISE]))
