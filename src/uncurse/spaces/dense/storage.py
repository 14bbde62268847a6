"""Copies a matrix into the smallest type that holds it exactly.

Pixels and counts often come as floats, and float32 as float64; and measuring a candidate costs what its
row takes to load. The odd row that does not fit is spilled, so that it widens no other.
"""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from uncurse import _scratch
from uncurse._native import Array
from uncurse._native.threads import Team
from uncurse.spaces.dense.rows import Rows, as_rows, squared_lengths, stored_type, typed

_PIECE_BYTES = 1 << 19  # copied and then measured while still in the cache
_NARROW_TYPES = [np.dtype(name) for name in ("u1", "i1", "f4")]
_SAMPLE = 16  # rows, of which one may not fit
_MOST_SPILLED = 0.01  # of the rows


class _TooNarrowError(Exception):
    pass


def store(array: Array, width: int, team: Team, *, copy: bool) -> tuple[Rows, Array]:
    """Store rows as kernels read them, with their squared lengths. Without `copy`, copy only if need be."""
    for dtype in _narrower_types(array) if copy else []:
        with contextlib.suppress(_TooNarrowError):
            return _store_narrowed(array, width, dtype, Team(team.size))
    dtype = stored_type(array.dtype)
    if not copy and array.dtype == dtype and array.flags.c_contiguous:
        return _fill(array.reshape(len(array), width), array, lambda piece: None, team)
    kept = _scratch.empty(array.shape, dtype, source=array)
    return _fill(
        kept.reshape(len(array), width), array, lambda piece: np.copyto(kept[piece], array[piece]), team
    )


def concatenate(batches: Sequence[Rows]) -> Rows:
    """Join batches of rows in the first one's type, if that holds the others exactly."""
    matrices = [typed(rows) for rows in batches]
    whole = _scratch.empty(
        (sum(map(len, matrices)), matrices[0].shape[1]), matrices[0].dtype, source=matrices[0]
    )
    stops = np.cumsum([len(matrix) for matrix in matrices])
    for matrix, stop in zip(matrices, stops, strict=True):
        target = whole[stop - len(matrix) : stop]
        if matrix.dtype == whole.dtype:
            target[:] = matrix
        elif len(matrix) and len(_copy(matrix, target)):
            whole = np.concatenate(matrices, dtype=stored_type(np.result_type(*matrices)))
            break
    joined = as_rows(whole)._replace(factors=np.concatenate([rows.factors for rows in batches]))
    if not any(rows.spill_places.max(initial=-1) >= 0 for rows in batches):
        return joined
    places, spills = np.full(len(whole), -1, np.int32), list[Array]()
    for rows, stop in zip(batches, stops, strict=True):
        if len(spilled := np.flatnonzero(rows.spill_places >= 0)):
            places[stop - len(rows.bytes) + spilled] = sum(map(len, spills)) + np.arange(len(spilled))
            spills.append(rows.spill[rows.spill_places[spilled]].view(np.float64))
    return joined._replace(spill=as_rows(np.concatenate(spills)).bytes, spill_places=places)


def _fill(matrix: Array, source: Array, write: Callable[[slice], None], team: Team) -> tuple[Rows, Array]:
    (count, width), rows, squares = matrix.shape, as_rows(matrix), np.empty(len(matrix))
    piece_rows = max(_PIECE_BYTES // (width * source.itemsize), 16)

    def fill(part: slice) -> None:
        for start in range(part.start, part.stop, piece_rows):
            stop = min(start + piece_rows, part.stop)
            write(slice(start, stop))
            squared_lengths(rows, start, stop, width, squares)

    if count <= piece_rows:
        fill(slice(0, count))
    else:
        team.run(fill, team.split(count, most=32 * piece_rows, least=8 * piece_rows))
    return rows, squares


def _store_narrowed(array: Array, width: int, dtype: np.dtype[Any], team: Team) -> tuple[Rows, Array]:
    kept, misfits = _scratch.empty(array.shape, dtype, source=array), list[int]()

    def write(piece: slice) -> None:
        misfits.extend((piece.start + _copy(array[piece], kept[piece])).tolist())
        if len(misfits) > _MOST_SPILLED * len(array):
            raise _TooNarrowError

    rows, squares = _fill(kept.reshape(len(array), width), array, write, team)
    if not misfits:
        return rows, squares
    spilled, squares[misfits] = store(array[misfits].astype(np.float64), width, team, copy=False)
    places = np.full(len(array), -1, np.int32)
    places[misfits] = np.arange(len(misfits))
    return rows._replace(spill=spilled.bytes, spill_places=places), squares


def _narrower_types(array: Array) -> list[np.dtype[Any]]:
    if array.nbytes <= _PIECE_BYTES:
        return []
    sample = array[:: max(len(array) // _SAMPLE, 1)]
    smaller = (dtype for dtype in _NARROW_TYPES if dtype.itemsize < stored_type(array.dtype).itemsize)
    return [dtype for dtype in smaller if len(_copy(sample, np.empty(sample.shape, dtype))) <= 1]


def _copy(source: Array, target: Array) -> Array:
    """Copy, and return the rows that came out changed."""
    with np.errstate(all="ignore"):
        target[...] = source
    differs = (target != source).reshape(len(source), -1)
    return np.flatnonzero(differs.any(axis=1)) if differs.any() else np.empty(0, np.intp)
