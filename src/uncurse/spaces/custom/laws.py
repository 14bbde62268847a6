"""Holds a user's function to what its `Metric` declares."""

from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse.spaces.base import Geometry, Space, warn
from uncurse.spaces.metric import NotAMetricError, UndeclaredMetricWarning

_SAMPLE = 12  # items, which give 220 triples for 66 calls
_REVERSED = 3  # of them are also measured the other way round, and against themselves
_REMEDY = (
    "Pass triangle=False if it is symmetric, or else the function bare; or raise Metric's rtol if this is "
    "only its rounding."
)
_HILBERT_REMEDY = "Drop hilbert=True, or raise Metric's rtol if this is only its rounding."


def vet(space: Any, rng: np.random.Generator) -> None:
    """Check the `Objects` under a declared function on a sample; for a bare one, say how to declare it."""
    if space.symmetric:
        _check_sample(space, space.geometry or Geometry(rtol=space.declared.rtol), rng)
        return
    warn(
        "A bare function promises nothing, so each query calls it for every item. If it is a true metric, "
        "pass metric=uncurse.Metric(function) to skip most calls; if it is only symmetric, add "
        'triangle=False. Otherwise method="scan" silences this.',
        UndeclaredMetricWarning,
    )


def _check_sample(space: Any, geometry: Geometry, rng: np.random.Generator) -> None:
    ids = np.sort(rng.choice(len(space), min(len(space), _SAMPLE), replace=False)).astype(np.int32)
    is_measured = np.triu(np.ones((len(ids), len(ids)), bool), 1)
    matrix = np.zeros(is_measured.shape)
    if len(ids) > 1:
        rows, columns = np.nonzero(is_measured)
        matrix[rows, columns] = space.measure(space.items, ids[rows], ids[columns])
        if space.declared.lower_bound is not None:
            bounds = space.lower_bounds(space.items, ids[rows], ids[columns])
            for pair in np.flatnonzero(bounds > matrix[rows, columns])[:1]:
                row, column = rows[pair], columns[pair]
                raise broken_lower_bound(
                    space, space.items, ids[row], ids[column], matrix[row, column], bounds[pair]
                )
    if len(ids):
        rows, columns = np.tril_indices(min(len(ids), _REVERSED))
        matrix[rows, columns] = space.measure_anew(space.items, ids[rows], ids[columns])
        is_measured[rows, columns] = True
    matrix = np.where(is_measured, matrix, matrix.T)
    typical = typical_distance(matrix)
    slack = geometry.rtol * (matrix + typical)

    with np.errstate(invalid="ignore"):  # infinite distances are allowed, and show nothing
        for (a,) in np.argwhere((matrix.diagonal() > geometry.rtol * typical) & space.declared.triangle)[:1]:
            raise _refusal(space, f"it puts {{}} at {matrix[a, a]:g} from itself", ids[a])
        for a, b in np.argwhere(matrix - matrix.T > slack + slack.T)[:1]:
            fault = f"it is {matrix[a, b]:g} from {{}} to {{}}, but {matrix[b, a]:g} back"
            raise _refusal(space, fault, ids[a], ids[b])
        if not space.declared.triangle:
            return
        longest, shortest = matrix + slack, np.where(np.isinf(matrix), np.inf, matrix - slack)
        for a, b, c in np.argwhere(shortest[:, None, :] > longest[:, :, None] + longest)[:1]:
            raise broken_triangle(space, ids[a], ids[b], ids[c])
    if geometry.hilbert and len(ids):
        squares = (matrix / typical) ** 2
        if not np.isfinite(squares).all():
            raise not_hilbert(space, "some of their distances are infinite", *ids)
        gram = (squares[0] + squares[:, :1] - squares) / 2
        if np.linalg.eigvalsh(gram)[0] < -4 * len(ids) * geometry.rtol * (squares.max() + 1):
            raise not_hilbert(space, "no Euclidean points have the distances that they have", *ids)


def typical_distance(distances: Array) -> float:
    """Return the scale of absolute errors: near 0, no function keeps its relative precision."""
    usable = distances[(distances > 0) & (distances < np.inf)]
    return float(np.quantile(usable, 0.5, method="lower")) if usable.size else 1.0


def broken_triangle(space: Space[Any], *triple: int) -> NotAMetricError:
    """Describe three items of which one side is known to be longer than the other two together."""
    ids = np.array(triple, np.int32)
    sides = space.measure(space.items, ids, np.roll(ids, -1))
    turn = -int(sides.argmax())
    (direct, last, first), (start, end, middle) = np.roll(sides, turn), np.roll(ids, turn)
    fault = f"it is {direct:.9g} from {{}} to {{}}, but only {first:.9g} + {last:.9g} by way of {{}}"
    return _refusal(space, f"{fault}, against the triangle inequality", start, end, middle)


def broken_bound(
    space: Space[Any], queries: Any, row: int, item: int, distance: float, bound: float
) -> NotAMetricError:
    verdict = f"is not a metric. {_REMEDY}"
    if space.geometry is not None and space.geometry.hilbert:
        verdict = f"does not embed in Euclidean space. {_HILBERT_REMEDY}"
    query, other = space.describe_query(queries, row), space.describe_item(item)
    return NotAMetricError(
        f"The function puts {query} at {distance:.9g} from {other}, "
        f"but their distances to the pivots prove at least {bound:.9g}. So it {verdict}",
        (int(row), int(item)) if queries is space.items else (int(item),),
    )


def broken_lower_bound(
    space: Space[Any], queries: Any, row: int, item: int, distance: float, bound: float
) -> NotAMetricError:
    query, other = space.describe_query(queries, row), space.describe_item(item)
    return NotAMetricError(
        f"lower_bound gives {bound:.6g} for {query} and {other}, but their distance is {distance:.6g}. "
        "Mend it, or raise Metric's rtol if this is only its rounding.",
        (int(row), int(item)) if queries is space.items else (int(item),),
    )


def not_hilbert(space: Space[Any], evidence: str, *ids: int) -> NotAMetricError:
    items = tuple(map(int, ids))
    return NotAMetricError(
        f"The function does not embed in Euclidean space, as items {', '.join(map(str, items))} show: "
        f"{evidence}. {_HILBERT_REMEDY}",
        items,
    )


def _refusal(space: Space[Any], fault: str, *ids: int) -> NotAMetricError:
    message = f"The function is not a metric: {fault.format(*map(space.describe_item, ids))}. {_REMEDY}"
    return NotAMetricError(message, tuple(map(int, ids)))
