"""Reduces Arrow's many types to the few that tables tell apart."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

from uncurse._native import Array
from uncurse.io.source import FileError

_SPARK_VECTOR = ["type", "size", "indices", "values"]


def plain(cells: Any) -> Any:
    """Return a column without dictionaries or extension types around its text, numbers and lists."""
    import pyarrow as pa
    from pyarrow import types

    kind = cells.type
    if types.is_dictionary(kind):
        return plain(pa.chunked_array([_decoded(chunk) for chunk in cells.chunks] or [[]]))
    if types.is_string(kind) or types.is_string_view(kind):
        return cells.cast(pa.large_string())
    if types.is_binary_view(kind):
        return cells.cast(pa.large_binary())
    if types.is_float16(kind):
        return cells.cast(pa.float32())
    if _is_list(kind) and types.is_string_view(kind.value_type):
        return cells.cast(pa.large_list(pa.large_string()))
    if isinstance(kind, pa.BaseExtensionType) and _is_list(kind.storage_type):
        return pa.chunked_array([_tensors(chunk) for chunk in cells.chunks] or [[]])
    if types.is_struct(kind) and [field.name for field in kind] == _SPARK_VECTOR:
        return pa.chunked_array([_spark_vectors(chunk) for chunk in cells.chunks] or [[]])
    return cells


def _decoded(chunk: Any) -> Any:
    import pyarrow as pa

    return plain(pa.chunked_array([chunk.dictionary])).combine_chunks().take(chunk.indices)


def _tensors(chunk: Any) -> Any:
    """Return tensors as nested lists, with their axes in the order that their type declares."""
    import pyarrow as pa

    if not isinstance(chunk.type, pa.FixedShapeTensorType):
        return chunk.storage
    shape, size = chunk.type.shape, chunk.storage.type.list_size
    values = chunk.storage.values.slice(chunk.offset * size, len(chunk) * size)
    if permutation := chunk.type.permutation:
        order = np.arange(len(values)).reshape(-1, *shape).transpose(0, *(axis + 1 for axis in permutation))
        values, shape = values.take(order.ravel()), order.shape[1:]
    for length in shape[:0:-1]:
        values = pa.FixedSizeListArray.from_arrays(values, length)
    return pa.FixedSizeListArray.from_arrays(values, shape[0] if shape else 1, mask=chunk.is_null())


def _spark_vectors(chunk: Any) -> Any:
    """Return Spark ML's vectors as lists. Spark stores each row as dense or sparse, whichever is shorter."""
    import pyarrow as pa

    _, sizes, indices, values = chunk.flatten()
    if indices.null_count == len(chunk):
        return values
    rows = values.to_pylist()
    for row, (size, places) in enumerate(zip(sizes.to_pylist(), indices.to_pylist(), strict=True)):
        if places is not None:
            entries = dict(zip(places, rows[row], strict=True))
            rows[row] = [entries.get(place, 0.0) for place in range(size)]
    return pa.array(rows, values.type)


def _is_list(kind: Any) -> bool:
    from pyarrow import types

    return types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)


def innermost(kind: Any) -> tuple[Any, int]:
    """Return the type inside any lists, and how many lists deep it lies."""
    depth = 0
    while _is_list(kind):
        kind, depth = kind.value_type, depth + 1
    return kind, depth


def is_numeric(kind: Any) -> bool:
    from pyarrow import types

    return (
        types.is_integer(kind) or types.is_floating(kind) or types.is_boolean(kind) or types.is_decimal(kind)
    )


def whole(decimals: Any) -> Any:
    """Return decimals that have no fraction as int64, or else as uint64."""
    with contextlib.suppress(ValueError):
        return decimals.cast("int64")
    return decimals.cast("uint64")


def labels(cells: Any) -> Array:
    """Return whole numbers with all their digits, and other cells as Python's objects."""
    from pyarrow import types

    kind = cells.type
    if types.is_decimal(kind) and kind.scale == 0:  # Python's integers are the same type in every batch.
        return np.fromiter((None if cell is None else int(cell) for cell in cells.to_pylist()), object)
    if is_numeric(kind) and not cells.null_count:
        with contextlib.suppress(ValueError):
            return cells.cast("uint64" if types.is_uint64(kind) else "int64").to_numpy()
    return np.fromiter(cells.to_pylist(), object)


def side_by_side(columns: list[Any], dtype: Any) -> Array:
    """Return columns of numbers as a matrix, with one copy of each value."""
    matrix = np.empty((len(columns[0]), len(columns)), dtype, order="F")
    for place, values in enumerate(columns):
        chunks = [chunk.to_numpy(zero_copy_only=False) for chunk in values.chunks]
        np.concatenate(chunks or [[]], out=matrix[:, place], casting="unsafe")
    return matrix


def stacked(lists: Any, place: Callable[[int], str]) -> Array:
    """Return a column of lists, nested or not, as one array. `place` names a row's cell in an error."""
    import pyarrow.compute as pc
    from pyarrow import types

    shape = [len(lists)]
    while _is_list(lists.type):
        widths = pc.list_value_length(lists).fill_null(0).to_numpy()
        for odd in np.flatnonzero(widths != widths[:1])[:1]:
            row = odd * shape[0] // len(widths)
            raise FileError(
                f"{place(row)} has {widths[odd]} values, but the first has {widths[0]}. "
                "Correct it, or compare other columns with --columns"
            )
        lists = pc.list_flatten(lists)
        shape.append(widths.max(initial=0))
    if types.is_decimal(lists.type):
        lists = whole(lists) if lists.type.scale == 0 else lists.cast("string").cast("float64")
    return lists.to_numpy().reshape(shape)


def each_stacked(lists: Any, place: Callable[[int], str]) -> list[Array]:
    """Return a column of lists that may differ in length as an array for each."""
    import pyarrow.compute as pc

    ends = pc.list_value_length(lists).fill_null(0).to_numpy().cumsum()
    steps = stacked(pc.list_flatten(lists), lambda step: place(int(ends.searchsorted(step, "right"))))
    return np.split(steps, ends)[:-1]
