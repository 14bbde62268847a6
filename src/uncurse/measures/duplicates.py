"""Finds repeated items and far outliers from distances alone, whatever the metric."""

from typing import NamedTuple

import numpy as np

from uncurse._native import Array
from uncurse.measures.subject import Subject
from uncurse.spaces.tables.space import TableRows

_ROUNDING = 1e-10  # of a typical distance
_OUTLYING = 10  # times as far from the middle as 99% of the items
_MOST_SPLITS = 48
_PROBES = 128
_CLOSEST = 1e-4  # of a typical distance to a neighbour
_CHANCE = 1e-4


class Census(NamedTuple):
    originals: Array  # for each item, the first item that it equals
    distinct: Array  # the ids of the originals
    outliers: Array  # those of them that lie far from all the rest
    vague: Array = np.empty(0, int)  # those that lack the cells that would set them apart from some other

    @property
    def duplicates(self) -> int:
        return len(self.originals) - len(self.distinct)

    @property
    def kept(self) -> Array:
        """The ids of the items that are neither duplicates, nor outliers, nor vague."""
        return np.setdiff1d(self.distinct, np.union1d(self.outliers, self.vague), assume_unique=True)

    def cleaned(self, subject: Subject) -> Subject:
        """Return the subject without its duplicates and outliers."""
        return subject.subset(self.kept)


def take_census(subject: Subject, rng: np.random.Generator) -> Census:
    given, everyone = subject.unrestricted(), np.arange(len(subject))
    subject = given.for_finding_copies()
    if len(subject) < 2:
        return Census(everyone, everyone, everyone[:0])
    some = subject.sample(9, rng)
    middle = int(some[subject.between(some).sum(axis=1).argmin()])
    radii = subject.distances(middle, everyone)
    typical = np.median(radii[radii > 0]) if radii.any() else 0.0
    originals = _first_equals(subject, radii, _ROUNDING * typical)
    distinct = np.flatnonzero(originals == everyone)
    originals = distinct[_first_near_equals(subject, distinct, rng)][np.searchsorted(distinct, originals)]
    distinct = np.flatnonzero(originals == everyone)

    radii = radii[distinct]
    bulk = np.sort(radii)[-1 - max(len(radii) // 100, 1)] if len(radii) > 10 else np.inf
    return Census(originals, distinct, distinct[radii > _OUTLYING * bulk], _vague(given, distinct))


def _vague(subject: Subject, distinct: Array) -> Array:
    if not isinstance(subject.space, TableRows) or len(distinct) < 2:
        return distinct[:0]
    if not len(places := np.flatnonzero(subject.space.has_gaps[distinct])):
        return places
    nearest = subject.subset(distinct).index.knn_graph(1, ids=places).distances[:, 0]
    return distinct[places[nearest == 0]]


def _first_equals(subject: Subject, radii: Array, tolerance: float) -> Array:
    """Equal items are equally far from any item. So split by that, and then by each group's first member."""
    originals = np.arange(len(subject))
    ids, groups = originals.copy(), np.zeros(len(subject), np.int64)
    for _ in range(_MOST_SPLITS):
        if not len(ids):
            return originals
        order = np.argsort(radii)
        order = order[np.argsort(groups[order], kind="stable")]
        ids, radii, groups = ids[order], radii[order], groups[order]
        is_start = np.r_[True, (np.diff(radii) > tolerance) | (np.diff(groups) != 0)]
        groups = np.cumsum(is_start) - 1
        leaders = np.minimum.reduceat(ids, np.flatnonzero(is_start))[groups]
        ids, groups, leaders = (column[ids != leaders] for column in (ids, groups, leaders))
        radii = subject.distances(leaders, ids)
        is_equal = radii <= tolerance
        originals[ids[is_equal]] = leaders[is_equal]
        ids, groups, radii = (column[~is_equal] for column in (ids, groups, radii))
    if len(ids):  # items that are all equally far apart do not split
        ids = np.sort(ids)
        originals[ids] = ids[_first_within(subject.subset(ids), tolerance)]
    return originals


def _first_within(subject: Subject, tolerance: float) -> Array:
    labels = subject.groups(tolerance)
    return np.unique(labels, return_index=True)[1][labels]


def _first_near_equals(subject: Subject, distinct: Array, rng: np.random.Generator) -> Array:
    """Copies that float32 rounding has parted lie far closer than chance ever brings two items.

    How close that is depends on the dimension: on a curve, chance brings them very close.
    """
    everyone = np.arange(len(distinct))
    if len(distinct) <= 20:
        return everyone
    subject = subject.subset(distinct)
    distances = subject.graph(20, subject.sample(_PROBES, rng)).distances
    nearer, farther = np.median(distances[:, [9, 19]], axis=0)
    if nearer == 0:
        return everyone
    inverse_dimension = np.log2(farther / nearer)
    tolerance = nearer * min(_CLOSEST, (_CHANCE / (10 * len(distinct))) ** inverse_dimension)
    return everyone if distances.min() > tolerance else _first_within(subject, tolerance)
