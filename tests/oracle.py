"""The right answers, by a float64 scan. Imports nothing from the package."""

import numpy as np

P = 1.7  # of "minkowski"


def distances(items, queries, metric="euclidean"):
    """A queries × items matrix."""
    items, queries = (np.asarray(rows, np.float64) for rows in (items, queries))
    items, queries = (
        rows.reshape(len(rows), np.prod(rows.shape[1:], dtype=int)) for rows in (items, queries)
    )
    if metric != "cosine":
        p = {"euclidean": 2, "manhattan": 1, "chebyshev": np.inf, "minkowski": P}[metric]
        return _norms_of_differences(items, queries, p)
    item_lengths, query_lengths = (np.linalg.norm(rows, axis=1, keepdims=True) for rows in (items, queries))
    with np.errstate(invalid="ignore"):
        chords = _norms_of_differences(items / item_lengths, queries / query_lengths, 2)
    return np.where((query_lengths == 0) | (item_lengths.T == 0), 1, chords**2 / 2)


def _norms_of_differences(items, queries, p):
    rows = [np.linalg.norm(items - query, p, axis=1) for query in queries]
    return np.array(rows).reshape(len(queries), len(items))


def _slack(truth, metric):
    """How far two float64 routines may differ. Normalising rounds each coordinate, which a cosine feels."""
    return 1e-12 * truth + (1e-15 * np.sqrt(truth) + 1e-30 if metric == "cosine" else 0)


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
