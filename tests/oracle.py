"""The right answers, by a float64 scan. Imports nothing from the package."""

import numpy as np
from rapidfuzz import distance as edits
from rapidfuzz import process
from scipy.sparse import coo_array, issparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances

P = 1.7  # of "minkowski"


_EDITS = {
    "levenshtein": edits.Levenshtein,
    "indel": edits.Indel,
    "damerau": edits.DamerauLevenshtein,
    "osa": edits.OSA,
    "hamming": edits.Hamming,
}
# What the peers' formulas lose by cancelling, on the tests' data.
_CANCELLED = {"mahalanobis": 1e-9, "hellinger": 1e-15, "jensenshannon": 3e-8, "haversine": 1e-7, "dot": 1e-12}
_POWERS = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf, "minkowski": P}


def distances(items, queries, metric="euclidean"):
    """A queries × items matrix."""
    if isinstance(items, list) and items and isinstance(items[0], str | bytes):
        return process.cdist(queries, items, scorer=_EDITS[metric].distance).astype(float)
    if isinstance(items, list) and items and isinstance(items[0], set | frozenset):
        return np.array([[len(a ^ b) / (len(a | b) or 1) for b in items] for a in queries])
    items, queries = (
        np.asarray(rows.toarray() if issparse(rows) else rows, np.float64) for rows in (items, queries)
    )
    items, queries = (
        rows.reshape(len(rows), np.prod(rows.shape[1:], dtype=int)) for rows in (items, queries)
    )
    if metric in _POWERS:
        return _norms_of_differences(items, queries, _POWERS[metric])
    return globals()[f"_{metric}"](items, queries)


def _cosine(items, queries):
    item_lengths, query_lengths = (np.linalg.norm(rows, axis=1, keepdims=True) for rows in (items, queries))
    with np.errstate(invalid="ignore"):
        chords = _norms_of_differences(items / item_lengths, queries / query_lengths, 2)
    return np.where((query_lengths == 0) | (item_lengths.T == 0), 1, chords**2 / 2)


def _correlation(items, queries):
    shifted = (rows - rows[:, -1:] for rows in (items, queries))
    return _cosine(*(rows - rows.mean(axis=1, keepdims=True) for rows in shifted))


def _mahalanobis(items, queries):
    return cdist(queries, items, "mahalanobis", VI=np.linalg.inv(np.atleast_2d(np.cov(items.T))))


def _hellinger(items, queries):
    return _norms_of_differences(
        *(np.sqrt(rows / rows.sum(axis=1, keepdims=True) / 2) for rows in (items, queries)), 2
    )


def _jensenshannon(items, queries):
    return np.nan_to_num(cdist(queries, items, "jensenshannon"))  # it takes the root of a rounded 0


def _haversine(items, queries):
    return 6371.0088 * haversine_distances(np.radians(queries), np.radians(items))


def _tanimoto(items, queries):
    least, most = (each(queries[:, None], items).sum(axis=2) for each in (np.minimum, np.maximum))
    return (most - least) / np.where(most, most, 1)


def _dot(items, queries):
    return -np.einsum("qd,id->qi", queries, items)


def _hamming(items, queries):
    return np.round(cdist(queries, items, "hamming") * items.shape[1])


def _jaccard(items, queries):
    return cdist(queries != 0, items != 0, "jaccard")


def _norms_of_differences(items, queries, p):
    rows = [np.linalg.norm(items - query, p, axis=1) for query in queries]
    return np.array(rows).reshape(len(queries), len(items))


def _slack(truth, metric):
    """How far two float64 routines may differ. Normalising rounds each coordinate, which a cosine feels."""
    if metric in ("cosine", "correlation"):
        return 1e-12 * truth + 1e-14 * np.sqrt(truth) + 1e-29
    return 1e-12 * np.abs(truth) + _CANCELLED.get(metric, 0)


def _check_row(ids, found, truth, metric):
    """Distinct items, at their true distances, in the order of (distance, id)."""
    assert len(set(ids.tolist())) == len(ids)
    assert (np.abs(found - truth[ids]) <= _slack(truth[ids], metric)).all()
    assert (np.lexsort((ids, found)) == np.arange(len(ids))).all()


def check_knn(hits, truth, k, metric="euclidean", *, exact_ties=False):
    """`truth` is infinite for items that a query may not find."""
    columns = min(k, np.isfinite(truth).sum(axis=1).min(initial=truth.shape[1]))
    assert hits.indices.shape == hits.distances.shape == (len(truth), columns)
    assert (hits.indices.dtype, hits.distances.dtype) == (np.int64, np.float64)
    for ids, found, row in zip(hits.indices, hits.distances, truth, strict=True):
        _check_row(ids, found, row, metric)
        best = np.argsort(row, kind="stable")[:columns]
        assert (np.abs(found - row[best]) <= _slack(row[best], metric)).all()
        if exact_ties:
            assert ids.tolist() == best.tolist()


def check_range(matches, truth, radius, metric="euclidean", *, exact_ties=False):
    assert len(matches) == len(truth)
    for (ids, found), row, limit in zip(matches, truth, np.broadcast_to(radius, len(truth)), strict=True):
        _check_row(ids, found, row, metric)
        assert (found <= limit).all()
        must_find = row + (0 if exact_ties else _slack(row, metric)) <= limit
        assert set(np.flatnonzero(must_find).tolist()) <= set(ids.tolist())


def check_pairs(pairs, truth, radius, metric="euclidean", *, exact_ties=False):
    found = list(zip(pairs.left.tolist(), pairs.right.tolist(), strict=True))
    assert found == sorted(set(found))
    assert (pairs.left < pairs.right).all()
    assert (pairs.distances <= radius).all()
    expected = truth[pairs.left, pairs.right]
    assert (np.abs(pairs.distances - expected) <= _slack(expected, metric)).all()
    must_find = np.triu(truth + (0 if exact_ties else _slack(truth, metric)) <= radius, 1)
    must_find[pairs.left, pairs.right] = False
    assert not must_find.any()


def without_self(truth):
    return truth + np.diag(np.full(len(truth), np.inf))


def groups(pairs):
    links = coo_array((np.ones(len(pairs)), (pairs.left, pairs.right)), shape=(pairs.n_items,) * 2)
    return connected_components(links, directed=False)[1].astype(np.int64)


def warped(a, b, window=None):
    """Dynamic time warping by the textbook's table. The window is at least the difference in length."""
    a, b = (np.reshape(each, (len(each), -1)) for each in (a, b))
    window = max(len(a) + len(b) if window is None else window, abs(len(a) - len(b)))
    squares, table = ((a[:, None] - b) ** 2).sum(axis=2).tolist(), [[0.0] + [np.inf] * len(b)]
    for i, costs in enumerate(squares):
        table.append(row := [np.inf] * (len(b) + 1))
        for j in range(max(i - window, 0), min(i + window + 1, len(b))):
            row[j + 1] = costs[j] + min(table[i][j], table[i][j + 1], row[j])
    return table[-1][-1] ** 0.5


def wrapped(items, queries, periods, p):
    """Distances the shorter way round. A period of 0 doesn't wrap."""
    gaps, periods = np.abs(queries[:, None] - items), np.where(periods, periods, np.inf)
    return np.linalg.norm(np.minimum(gaps % periods, periods - gaps % periods), p, axis=2)
