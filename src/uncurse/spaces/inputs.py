"""Takes items out of the containers of other libraries, without importing any of them."""

from collections.abc import Iterator, Sequence, ValuesView
from typing import Any

import numpy as np

from uncurse.datasets.dataset import Dataset, Layout
from uncurse.spaces.packing import Bits

_PLAIN = frozenset({np.ndarray, list, str, Bits})
_DEEPEST = 8  # levels of nesting; a stack of colour videos has five


def unwrapped(values: Any) -> Any:
    """Return items in a form that the spaces know.

    An AnnData becomes a `Dataset`, which brings its names along. A tensor becomes an array, and an iterator
    becomes a list. Anything else is returned as it is.
    """
    if type(values) in _PLAIN:
        return values
    if isinstance(values, Iterator | ValuesView):
        return list(values)
    if hasattr(values, "obs_names") and hasattr(values, "X"):
        return _from_anndata(values)
    return _from_tensor(values) if hasattr(values, "requires_grad") else values


def bare(values: Any) -> Any:
    """Return the data of a `Dataset`, or any other values as they are."""
    return values.data if isinstance(values, Dataset) else values


def is_sparse(values: Any) -> bool:
    """Tell whether these are SciPy's sparse rows. AnnData's dense views have a `toarray` too."""
    return hasattr(values, "tocsr")


def require_collection(values: Any, role: str) -> None:
    """Refuse an object that NumPy would unpack for ever, or into something other than its items."""
    inner = values
    for _ in range(_DEEPEST):
        is_indexed = hasattr(inner, "__getitem__") and hasattr(inner, "__len__")
        if not is_indexed or hasattr(inner, "__array__") or isinstance(inner, str | bytes) or not len(inner):
            return
        if not isinstance(inner, Sequence) and hasattr(inner, "__iter__"):
            if inner is not values and isinstance(inner, dict):
                return  # the caller names the row that holds it
            break
        inner = inner[0]
    raise TypeError(
        f"Expected rows of numbers as the {role}, but found a {type(inner).__name__}. "
        "Pass an array, a data frame, a sparse matrix or a list."
    )


def _from_anndata(cells: Any) -> Dataset:
    if (matrix := cells.X) is None:
        raise ValueError("This AnnData has no X. Pass one of its layers, or a matrix of its obsm.")
    matrix = matrix.to_memory() if hasattr(matrix, "to_memory") else matrix  # it is backed by a file
    return Dataset(
        "AnnData",
        matrix if is_sparse(matrix) else np.asarray(matrix),
        labels=np.array(cells.obs_names, object),
        layout=Layout(columns=list(cells.var_names)),
    )


def _from_tensor(tensor: Any) -> Any:
    tensor = tensor.detach().cpu()
    if tensor.is_floating_point() and tensor.element_size() < 4:  # NumPy has no bfloat16 or float8
        tensor = tensor.float()
    if "sparse" not in str(tensor.layout):
        return tensor.numpy()
    from scipy.sparse import coo_array

    entries = tensor.to_sparse_coo().coalesce()
    return coo_array((entries.values().numpy(), tuple(entries.indices().numpy())), tuple(tensor.shape))
